"""The prepared layer. All that it knows stands in its columns, so any selection from it stays whole."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pandas as pd

from radmap_core import feedback
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import WGS84, project
from radmap_core.geo.layer import point_frame
from radmap_core.survey.columns import Columns, channel_columns
from radmap_core.survey.interpret import flag_positions, place, timed
from radmap_core.survey.log import Log
from radmap_core.survey.merge import settle_dates
from radmap_core.survey.names import squeezed
from radmap_core.survey.survey import Flag, Survey
from radmap_core.survey.times import as_text

FORMAT_VERSION = 1
MARK = "radmap"  # the column that says what was done to the values
_CORRECTIONS = ("live_time", "dead_time", "detectors", "background", "level", "lag", "altitude_offset")
_OWN = ("time", "longitude", "latitude", "x", "y", "height", "altitude", "line", "flight", "live_time")


def _mark(survey: Survey) -> str:
    crs = "local" if survey.crs is None else ":".join(survey.crs.to_authority(min_confidence=90) or ())
    state = {"format": FORMAT_VERSION, "crs": crs, "of": survey.value_column, "datum": survey.datum}
    state |= {"reduced": survey.reduced, "ground": survey.carried}
    done = {key: 1 if value is True else value for key, value in survey.corrections.items()}
    return urlencode({key: 1 if v is True else v for key, v in state.items() if v} | done, safe=":")


def _whole_where_possible(labels: pd.Series) -> pd.Series:
    whole = labels.dtype.kind == "f" and not (labels.dropna() % 1).any() and not (labels.abs() > 1e15).any()
    return labels.astype("Int64") if whole else labels


def to_frame(survey: Survey, extra: Mapping[str, Any]) -> pd.DataFrame:
    """Every row as a point: our columns first, then the file's own."""
    settle_dates(survey)
    table, own = survey.table, {}
    x, y = table["x"].to_numpy(), table["y"].to_numpy()
    if "time" in table:
        own["time"] = as_text(table["time"].to_numpy()) if survey.dated else table["time"]
    if survey.crs is not None:
        own["longitude"], own["latitude"] = project(x, y, survey.crs, WGS84)
    if survey.crs is None or survey.crs.is_projected:
        own["x"], own["y"] = x, y
    own |= {"value": table["value"], "unit": survey.unit}
    own |= {name: table[name] for name in ("variance", "live_time", "height", "altitude") if name in table}
    own |= {name: _whole_where_possible(table[name]) for name in ("line", "flight") if name in table}
    labels = np.array(["", *(flag.label for flag in Flag if flag)])
    own |= {**extra, "flag": labels[table["flag"].to_numpy()], MARK: _mark(survey)}
    taken = {*own, *_OWN, "variance", "geometry", *channel_columns(list(survey.source))}
    theirs = [name for name in survey.source if name not in taken and str(name).lower().strip() not in taken]
    frame = pd.concat(
        [pd.DataFrame(own, index=table.index), survey.source[theirs].set_axis(table.index)], axis=1
    )
    return point_frame(frame, x, y, survey.crs).sort_index()


def _state(log: Log) -> dict[str, str]:
    states = [dict(parse_qsl(str(mark))) for mark in log.frame[MARK].dropna().unique()]
    if not states or not all(state.get("format", "").isdecimal() for state in states):
        raise InputError(f"{log.name} has a column {MARK!r} that `prepare` did not write: rename it.")
    if any(int(state["format"]) > FORMAT_VERSION for state in states):
        raise InputError(f"{log.name} was prepared by a newer RadMap: upgrade to open it.")
    if missing := [name for name in ("value", "unit", "flag") if name not in log.frame]:
        raise InputError(
            f"{log.name} is a prepared survey that has lost its column {missing[0]!r}: prepare it again."
        )
    kinds = {(state.get("reduced"), state.get("ground"), "background" in state) for state in states}
    if len(kinds) > 1 or log.frame["unit"].replace("", None).nunique() > 1:
        raise InputError(
            f"{log.name} mixes surveys that were prepared differently: give them as separate files."
        )
    return {key: value for state in states[::-1] for key, value in state.items()}


def _corrections(log: Log, state: dict[str, str], options: Mapping[str, Any]) -> dict[str, Any]:
    done = {key: float(pd.to_numeric(state[key], errors="coerce")) for key in _CORRECTIONS if key in state}
    if not np.isfinite(list(done.values())).all():
        raise InputError(f"{log.name} has a damaged column {MARK!r}: prepare the log again.")
    for key in ("dead_time", "background", "level", "lag", "altitude_offset"):
        asked, flag = options.get(key), "--" + key.replace("_", "-")
        if not asked or (key not in done and key != "dead_time"):
            continue
        same = key in done and (asked == "water" or pd.to_numeric(asked, errors="coerce") == done[key])
        if key == "lag" or not same:
            raise OptionError(
                f"{log.name} is already prepared: drop {flag}, or start again from the raw log."
            )
        feedback.note(f"{log.name} already has {flag} applied, so it is not applied again.")
    return done | {key: state[key] for key in state.keys() & {"windows"}}


def restore(log: Log, options: Mapping[str, Any], with_values: bool) -> Survey:
    """The Survey that `to_frame` was given. Rows keep their flags, as the user may have edited them."""
    state = _state(log)
    wanted = squeezed(str(options.get("value") or "value"))
    if with_values and wanted != "value" and not squeezed(state.get("of", "")).startswith(wanted):
        raise OptionError(f"{log.name} was prepared from {state.get('of', 'its spectra')}: drop --value, or "
                          "start again from the raw log.")  # fmt: skip
    roles = {role: role for role in _OWN} | dict.fromkeys(("date", "fix", "north_south", "east_west"), "")
    columns = Columns(replace(log, roles=roles), {})
    survey = timed(log, columns, {"height": options.get("height")})
    place(survey, columns, {"crs": state.get("crs") if log.points is None or log.crs is None else None})
    table, said = survey.table, log.frame["flag"].astype(object).fillna("").astype(str).str.strip()
    codes = {"": 0} | {flag.label: int(flag) for flag in Flag}
    flags = said.map(codes).fillna(int(Flag.MARKED_BY_USER)).to_numpy(np.int8)
    table["flag"] = np.where(table["flag"] > 0, table["flag"], flags * with_values).astype(np.int8)
    if with_values:
        for name in ("value", "variance", "live_time"):
            if name in log.frame:
                table[name] = columns.numbers(name)[0]
        flag_positions(survey)
        survey.flag(table["value"].isna().to_numpy(), Flag.NO_VALUE)
        survey.corrections = _corrections(log, state, options)
    survey.unit = next(
        (str(unit) for unit in log.frame["unit"].dropna().unique() if unit), options.get("unit") or ""
    )
    survey.reduced, survey.carried = "reduced" in state or bool(options.get("reduced")), "ground" in state
    survey.value_column, survey.datum, survey.prepared = state.get("of", ""), state.get("datum", ""), True
    return survey
