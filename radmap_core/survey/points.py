"""Points at which to predict, made to match the survey beside them."""

import numpy as np
import pandas as pd

from radmap_core import feedback
from radmap_core.geo.site import SurveySite
from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array
from radmap_core.survey import track
from radmap_core.survey.interpret import HIGHEST, flag_positions
from radmap_core.survey.lines import lines_of
from radmap_core.survey.survey import Flag, Survey


def _heights(points: Survey, x: Array, y: Array, survey: Survey, usual: float, site: SurveySite) -> Array:
    height = points.column("height")
    offset = survey.corrections.get("altitude_offset")
    if "altitude" in points.table and site.dem is not None and height is None and not survey.on_ground:
        height = points.table["altitude"].to_numpy() + (offset or 0) - site.elevation_at(x, y)
    height = np.full(len(x), np.nan) if height is None else height
    points.flag((height < 0) | (height > HIGHEST), Flag.IMPOSSIBLE_HEIGHT)
    if missing := np.sum(np.isnan(height) & points.usable):
        feedback.note(
            f"{points.name}: {missing:,} points with no height are put at the survey's {usual:.3g} m."
        )
    return np.nan_to_num(height, nan=usual).clip(0.1, HIGHEST)


def _lines(points: Survey, x: Array, y: Array, survey: Survey, known: Array) -> Array:
    """A line of the survey keeps its number, and every other gets a new one."""
    if "line" in points.table:
        labels = points.table["line"]
        numbers = pd.Series(known, survey.table["line"].to_numpy())
        numbers = labels.map(numbers[~numbers.index.duplicated()]).to_numpy(float)
        new = known.max() + 2 + pd.factorize(labels, sort=True)[0]
        return np.where(np.isnan(numbers), new, numbers).astype(np.int64)
    order = track.canonical_order(points)
    ordered, found = points[order], np.empty(len(x))
    found[order] = lines_of(x[order], y[order], track.flights(ordered), ordered.usable)
    return known.max() + 1 + np.nan_to_num(found).astype(np.int64)


def read_points(
    points: Survey, x: Array, y: Array, survey: Survey, readings: Readings, site: SurveySite
) -> tuple[pd.DataFrame, Readings]:
    """The rows as they stand, and the points with whichever of height, time and line the readings have."""
    if points.crs is not None:
        flag_positions(points)
    height = time = line = None
    if readings.height is not None:
        height = _heights(points, x, y, survey, float(np.median(readings.height)), site)
    if readings.time is not None:
        same_clock = "time" in points.table and points.dated == survey.dated
        time = points.table["time"].to_numpy(copy=True) if same_clock else np.full(len(x), np.nan)
    if readings.line is not None:
        line = _lines(points, x, y, survey, readings.line)
    x, y = (np.where(points.usable, axis, np.nan) for axis in (x, y))
    return points.source, Readings(x, y, np.full(len(x), np.nan), height, time, line)
