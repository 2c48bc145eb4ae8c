"""From a user's input and the survey options to readings in metres."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from radmap_core import feedback
from radmap_core.errors import InputError
from radmap_core.geo.crs import metric_crs, project
from radmap_core.geo.site import SurveySite
from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array
from radmap_core.survey import track
from radmap_core.survey.background import find_background
from radmap_core.survey.heights import settle_heights
from radmap_core.survey.interpret import flag_positions
from radmap_core.survey.lines import fill_from_nearest, lines_of
from radmap_core.survey.read import read_survey
from radmap_core.survey.survey import Flag, Survey
from radmap_core.survey.windows import window_rates


@dataclass
class Loaded:
    survey: Survey  # the rows that are kept, in the order of `readings`
    readings: Readings  # in `crs`, net of `background`, in an order that does not depend on the file's
    crs: CRS | None  # in true metres
    site: SurveySite
    background: float = 0.0
    windows: Array | None = None  # a row for each reading, when the option `windows` is given
    flags: dict[str, int] = field(default_factory=dict)  # rows by reason; only "saturated" ones are kept
    raw: Readings | None = None  # before levelling and background, when either is asked for
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def measured(self) -> Array:
        """What the detector read, with its background and before levelling."""
        return (self.raw or self.readings).value + self.survey.corrections.get("background", 0.0)

    def only(self, rows: Array) -> "Loaded":
        """These readings, with levelling and background fitted again on them alone."""
        rows = np.arange(len(self.readings))[rows]
        windows = None if self.windows is None else self.windows[rows]
        part = replace(
            self, survey=self.survey[rows], readings=(self.raw or self.readings)[rows], windows=windows
        )
        with feedback.listening(feedback.Quiet()):
            return _corrected(part)


def _corrected(loaded: Loaded) -> Loaded:
    """Apply the corrections that are asked for, and that the survey does not hold already."""
    survey, options, raw = loaded.survey, loaded.options, loaded.readings
    readings, background = raw, survey.corrections.get("background", 0.0)
    if options.get("level") and "level" not in survey.corrections:
        from radmap_core.survey.levelling import levelled

        readings = levelled(readings, survey.column("flight"), background)
    # A model knows its detector's usual background, which yields to the user's and to a prepared layer's.
    asked = options.get("usual_background") if options.get("background") is None else options["background"]
    if asked is not None and "background" not in survey.corrections:
        background = find_background(asked, readings, loaded.site, survey.name)
        readings = replace(readings, value=readings.value - background)
    return replace(loaded, readings=readings, background=background, raw=None if readings is raw else raw)


def summary(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {label}" for label, count in counts.items())


def _check_some_left(survey: Survey) -> None:
    if survey.usable.any():
        return
    flags, rows = set(survey.table["flag"]), summary(survey.counts())
    if Flag.NO_VALUE in flags:
        raise InputError(f"{survey.name} has no usable value ({rows}): check --value.")
    if flags & {Flag.NO_FIX, Flag.ZERO_POSITION}:
        raise InputError(f"{survey.name} has no valid fix ({rows}): give a --track to place it by time.")
    raise InputError(f"{survey.name} has no usable reading ({rows}): check the log.")


def in_metres(survey: Survey, crs: CRS | None) -> tuple[Array, Array]:
    """Positions in `crs`, NaN where a row has none or cannot be projected."""
    x, y = project(survey.table["x"].to_numpy(), survey.table["y"].to_numpy(), survey.crs, crs)
    lost = ~((np.abs(x) < 1e9) & (np.abs(y) < 1e9))
    survey.flag(lost, Flag.NO_FIX)
    return np.where(lost, np.nan, x), np.where(lost, np.nan, y)


def _working_crs(survey: Survey) -> CRS | None:
    """Chosen from the bulk of the readings, so that a stray fix has no say."""
    x, y = (survey.table[axis].to_numpy()[survey.usable] for axis in "xy")
    x, y = x[:: len(x) // 20_000 + 1], y[:: len(x) // 20_000 + 1]
    if survey.crs is None:
        return None
    east = (x - x[0] + 180) % 360 if survey.crs.is_geographic else x
    bulk = ~track.strays(east, y, 0)
    if not np.isfinite(project(x[bulk], y[bulk], survey.crs, CRS.from_epsg(4326))).all():
        raise InputError(f"{survey.name} has positions far outside {survey.crs.name}: check --crs.")
    return metric_crs(x[bulk], y[bulk], survey.crs)


def _label_lines(survey: Survey, x: Array, y: Array) -> None:
    table, usable = survey.table, survey.usable
    if survey.on_ground or ("line" in table and "flight" in table) or not (flights := track.flights(survey)):
        return
    if "line" not in table:
        table["line"] = lines_of(x, y, flights, usable)
    if "flight" not in table:
        flight = np.full(len(x), np.nan)
        for number, rows in enumerate(flights, 1):
            flight[rows] = number
        table["flight"] = fill_from_nearest(flight, np.isnan(flight) & usable, np.isfinite(flight), x, y)


def examine(
    source: Any, options: Mapping[str, Any], crs: CRS | None = None, with_values: bool = True
) -> tuple[Survey, Array, Array, SurveySite]:
    """Every row with its flag, height and line, in the canonical order; its x and y in metres; the site."""
    survey = read_survey(source, options, with_values)
    if not with_values:
        flag_positions(survey)
    survey = survey[track.canonical_order(survey)]
    if options.get("windows"):
        survey.flag(np.isnan(window_rates(survey, options["windows"]).sum(axis=1)), Flag.NO_VALUE)
    track.flag_duplicates(survey)
    _check_some_left(survey)
    if crs is None or survey.crs is None:
        crs = _working_crs(survey)
    x, y = in_metres(survey, crs)
    if not survey.usable.any():
        raise InputError(
            f"{survey.name} lies far outside the grid: check --crs, and for swapped coordinates."
        )
    if not survey.prepared:
        track.flag_jumps(survey, x, y)
    layers = (options.get(key) for key in ("dem", "dsm", "water", "dem_unit", "water_width"))
    site = SurveySite(crs, *layers)
    settle_heights(survey, x, y, site, options)
    _check_some_left(survey)
    _label_lines(survey, x, y)
    return survey, x, y, site


def _announce(survey: Survey) -> None:
    counts, kept = survey.counts(), int(survey.usable.sum())
    saturated = counts.pop(Flag.SATURATED.label, 0)
    message = f"{survey.name}: {kept:,} readings in {survey.unit or 'no stated unit (--unit gives one)'}"
    if counts:
        message += f"; {len(survey) - kept:,} left out ({summary(counts)})"
    if saturated:
        message += f"; {saturated:,} saturated and kept, where the true rate may be higher"
    (feedback.warn if counts or saturated else feedback.note)(message + ".")


def _readings(survey: Survey, x: Array, y: Array) -> Readings:
    time, line = survey.column("time"), None
    if time is not None and not track.orders_a_track(time[np.isfinite(time)]):
        time = None
    elif time is not None and "part" in survey.table and np.mean(np.diff(survey.table["part"]) != 0) > 0.1:
        time = None  # detectors that ran side by side trace no one track
    if "line" in survey.table:
        labels = survey.table["line"]
        line = pd.factorize(labels.where(labels != ""), sort=True)[0]
        line = fill_from_nearest(line, line < 0, line >= 0, x, y)
    height = None if survey.reduced else survey.column("height")
    columns = (x, y, survey.column("value"), height, time, line, survey.column("variance"))
    return Readings(*(None if column is None else np.array(column) for column in columns))  # type: ignore[arg-type]


def keep_usable(survey: Survey, x: Array, y: Array, site: SurveySite, options: Mapping[str, Any]) -> Loaded:
    """The corrected readings of an examined survey."""
    _announce(survey)
    usable = survey.usable
    kept = survey[usable]
    windows = window_rates(kept, options["windows"]) if options.get("windows") else None
    readings = _readings(kept, x[usable], y[usable])
    return _corrected(Loaded(kept, readings, site.crs, site, 0.0, windows, survey.counts(), None, options))


def load_survey(source: Any, options: Mapping[str, Any], crs: CRS | None = None) -> Loaded:
    """Read, flag and correct a survey. `crs` is the working CRS, when a given grid decides it."""
    return keep_usable(*examine(source, options, crs), options)


def load_points(source: Any, options: Mapping[str, Any], beside: Loaded) -> tuple[pd.DataFrame, Readings]:
    """Every row of `source` as it stands, and as points in the CRS and on the clock of `beside`.

    A row with no position, or under the ground, has NaN for x and y.
    """
    from radmap_core.survey.points import read_points

    survey = beside.survey
    own = {key: options.get(key) for key in ("crs", "height", "time_offset")}
    own |= {"crs": own["crs"] if survey.crs else "local", "date_order": survey.date_order, "lenient": True}
    points = read_survey(source, own, with_values=False)
    if (points.crs is None) != (survey.crs is None):
        raise InputError(
            f"Only one of {points.name} and {survey.name} is in a local frame: give both one kind."
        )
    return read_points(points, *in_metres(points, beside.crs), survey, beside.readings, beside.site)
