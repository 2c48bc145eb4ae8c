"""Several files as one survey, and a detector's log placed on a separate track."""

from dataclasses import replace

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import WGS84, project
from radmap_core.survey.log import check_shape
from radmap_core.survey.rates import interval
from radmap_core.survey.survey import Flag, Spectra, Survey
from radmap_core.survey.times import DAY, as_text

_LONGEST_GAP = 5  # in a track, as a multiple of its usual step: across a longer one, positions are unknown


def settle_dates(survey: Survey) -> None:
    if survey.doubt:
        raise OptionError(f"In {survey.name}, {survey.doubt}: give --date-order day-first or month-first.")


def _check_alike(first: Survey, other: Survey) -> None:
    pair = f"{first.name} and {other.name}"
    if units.factor(other.unit, first.unit) is None:
        both = " and ".join(survey.unit or "no stated unit" for survey in (first, other))
        raise InputError(f"{pair} are in {both}, which do not convert: map them apart, or give --unit.")
    if (first.crs is None) != (other.crs is None):
        raise InputError(f"Only one of {pair} is in a local frame: map them apart.")
    for what, differs in (
        ("reduced to the ground", first.reduced != other.reduced),
        ("prepared", first.prepared != other.prepared),
        (
            "corrected for background",
            ("background" in first.corrections) != ("background" in other.corrections),
        ),
    ):
        if differs:
            raise InputError(f"Only one of {pair} is {what}: treat both alike, or map them apart.")


def _spectra(surveys: list[Survey]) -> Spectra | None:
    """Kept only when every file has the same channels."""
    first, found = surveys[0].spectra, [survey.spectra for survey in surveys if survey.spectra]
    if first is None or len(found) < len(surveys) or len({one.counts.shape[1] for one in found}) > 1:
        return None
    if not all(np.array_equal(one.edges, first.edges) for one in found):  # type: ignore[arg-type]
        return None
    return Spectra(np.concatenate([one.counts for one in found]), first.edges)


def merge(surveys: list[Survey]) -> Survey:
    """In the unit of the first file. Lines and flights of different files stay apart."""
    first = surveys[0]
    if len(surveys) == 1:
        return first
    name = f"{first.name} and {len(surveys) - 1} more"
    check_shape(name, sum(map(len, surveys)), max(survey.source.shape[1] for survey in surveys))
    crs = first.crs if all(survey.crs == first.crs for survey in surveys) else WGS84
    tables = []
    for part, survey in enumerate(surveys):
        _check_alike(first, survey)
        table, scale = survey.table.assign(part=part), units.factor(survey.unit, first.unit) or 1
        table["x"], table["y"] = project(table["x"].to_numpy(), table["y"].to_numpy(), survey.crs, crs)
        table["value"] *= scale
        if "variance" in table:
            table["variance"] *= scale**2
        tables.append(table)
    for role in ("line", "flight"):
        labels = [set(table[role].dropna().unique()) for table in tables if role in table]
        if (
            sum(map(len, labels)) > len(set().union(*labels))
            or len({t[role].dtype for t in tables if role in t}) > 1
        ):
            for part, table in enumerate(tables, 1):
                if role in table:
                    table[role] = [f"{part}-{label}".removesuffix(".0") for label in table[role]]
    # A column that some file lacks would leave that file's rows looking faulty.
    partial = [
        role for role in ("line", "flight", "variance", "live_time") if not all(role in t for t in tables)
    ]
    return replace(
        first,
        table=pd.concat(tables, ignore_index=True).drop(columns=partial, errors="ignore"),
        source=pd.concat([pd.DataFrame(survey.source) for survey in surveys], ignore_index=True),
        crs=crs,
        name=name,
        carried=all(survey.carried for survey in surveys),
        spectra=_spectra(surveys),
        datum=max(survey.datum for survey in surveys),
        dated=all(survey.dated for survey in surveys if "time" in survey.table),
        doubt=max(survey.doubt for survey in surveys),
        corrections={key: value for survey in surveys[::-1] for key, value in survey.corrections.items()},
    )


def _span(survey: Survey) -> str:
    ends = np.array([survey.table["time"].min(), survey.table["time"].max()])
    return " to ".join(as_text(ends.round()) if survey.dated else (f"{end:g} s" for end in ends))


def join_track(survey: Survey, track: Survey) -> None:
    """Give each reading the position, and any height or altitude, that the track had at its time."""
    for one in (survey, track):
        if "time" not in one.table:
            raise InputError(f"{one.name} has no times, so the log and its track cannot be joined: add them.")
        settle_dates(one)
    fixes = (
        track.table[track.usable & track.table["time"].notna()].drop_duplicates("time").sort_values("time")
    )
    if len(fixes) < 2:
        raise InputError(f"{track.name} has fewer than two valid fixes with a time: give another track.")
    known, time = fixes["time"].to_numpy(), survey.table["time"].to_numpy()
    if track.dated and not survey.dated and not np.any(time > 2 * DAY):  # the log has the time of day alone
        time = time + np.round((np.median(known) - np.nanmedian(time)) / DAY) * DAY
    after = np.searchsorted(known, time).clip(1, len(known) - 1)
    gap = max(_LONGEST_GAP * (interval(known) or 0), 10)
    inside = (time >= known[0]) & (time <= known[-1])
    inside &= (known[after] - known[after - 1] <= gap) | np.isin(time, known)
    # A logger may run long before and after a flight, but then it covers the track.
    covers = np.sum((known >= np.nanmin(time)) & (known <= np.nanmax(time))) > 0.9 * len(known)
    if inside.mean() < 0.5 and not (covers and inside.any()):
        raise InputError(
            f"{survey.name} ({_span(survey)}) and the track {track.name} ({_span(track)}) hardly overlap in "
            "time: give --time-offset if the detector's clock is not in UTC."
        )
    geographic = track.crs is not None and track.crs.is_geographic
    for role in ("x", "y", "height", "altitude"):
        if role in fixes and (role in "xy" or role not in survey.table):
            turns = geographic and role == "x"
            along = np.unwrap(fixes[role].to_numpy(), period=360) if turns else fixes[role].to_numpy()
            placed = np.where(inside, np.interp(time, known, along), np.nan)
            survey.table[role] = (placed + 180) % 360 - 180 if turns else placed
    survey.table["time"] = time
    survey.table["flag"] = survey.table["flag"].replace(int(Flag.NO_FIX), 0).astype(np.int8)
    # The track, not the detector's make, now says how it was carried.
    survey.crs, survey.datum, survey.dated, survey.carried = track.crs, track.datum, track.dated, False
