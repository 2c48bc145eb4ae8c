"""Where a log's rows are, and in which coordinate system."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pyproj import CRS

from radmap_core import feedback, units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import WGS84, parse_crs
from radmap_core.physics.lattice import Array
from radmap_core.survey.columns import Columns, listed

Positions = tuple[Array, Array, CRS | None]
_ROBOT_AXES = ("px", "posex")


def _pair(columns: Columns, first: str, second: str) -> tuple[Any, Any] | None:
    pair = columns.first(first), columns.first(second)
    return None if None in pair else pair


def has_positions(columns: Columns) -> bool:
    return bool(columns.log.points or _pair(columns, "longitude", "latitude") or _pair(columns, "x", "y"))


def _ask_for_crs(name: str, x: Array, y: Array) -> OptionError:
    degrees = not (np.any(np.abs(x) > 360) or np.any(np.abs(y) > 90))
    return OptionError(
        f"{name} has x and y but no coordinate system: give --crs, such as "
        f"{'EPSG:4326 for degrees' if degrees else 'EPSG:32654'}, or --crs local for a frame in metres."
    )


def _degrees(columns: Columns, column: Any, role: str, negative: str) -> Array:
    """Signed degrees, where the hemisphere stands in a column of its own or in the header."""
    degrees = columns.numbers(column, angles=True)[0]
    marks = negative[0], negative
    far_side = np.full(len(degrees), columns.names[column].remark.removeprefix("deg") in marks)
    if (side := columns.first(role)) is not None:
        far_side |= columns.log.frame[side].astype(str).str.strip().str.lower().isin(marks).to_numpy()
    return np.where(far_side, -np.abs(degrees), degrees)


def _from_columns(columns: Columns, given: Any) -> Positions:
    name, crs = columns.log.name, columns.log.crs if given is None else parse_crs(given)
    degrees, plane = _pair(columns, "longitude", "latitude"), _pair(columns, "x", "y")
    known = given is not None or crs is not None
    geographic = crs is not None and crs.is_geographic
    if plane and not (degrees and (geographic or not known)):
        x, y = (columns.numbers(axis, geographic)[0] for axis in plane)
        if not known and columns.names[plane[0]].key not in _ROBOT_AXES:
            raise _ask_for_crs(name, x, y)
        metres = units.factor(columns.names[plane[0]].unit, units.METRE)
        if metres and not geographic:
            scale = metres / (crs.axis_info[0].unit_conversion_factor if crs else 1)
            # "ft" is as often the US survey foot, and then the CRS says which.
            x, y = (x, y) if abs(scale - 1) < 1e-4 else (x * scale, y * scale)
        return x, y, crs
    if degrees is None:
        raise InputError(
            f"{name} has no latitude and longitude, or x and y, among its columns "
            f"({listed(list(columns.names))}): name them so, or give a --track to join by time."
        )
    if known and crs is None:
        raise OptionError(f"{name} has latitude and longitude, so it is in no local frame: drop --crs local.")
    x, y = (
        _degrees(columns, degrees[0], "east_west", "west"),
        _degrees(columns, degrees[1], "north_south", "south"),
    )
    if known and not geographic and np.mean(np.abs(x) > 360) > 0.5:  # metres under the names of degrees
        return x, y, crs
    return x, y, crs if geographic else WGS84


def _in_range(name: str, x: Array, y: Array) -> tuple[Array, Array]:
    """Degrees, with NaN for the few that are off the Earth."""
    off = (np.abs(x) > 360) | (np.abs(y) > 90)
    if off.sum() > max(0.5 * np.sum(np.isfinite(x) & (x != 0)), 0):
        row = off.argmax()
        swapped = abs(x[row]) <= 90 and abs(y[row]) <= 360
        mend = (
            "latitude and longitude look swapped, so exchange the two columns' names"
            if swapped
            else "give decimal degrees, or --crs if these are metres"
        )
        raise InputError(
            f"{name} has latitude {y[row]:g} and longitude {x[row]:g} in data row {row + 1}: {mend}."
        )
    x = np.where(off, np.nan, np.where(x > 180, x - 360, x))
    return x, np.where(off, np.nan, y)


def read_positions(columns: Columns, options: Mapping[str, Any]) -> Positions:
    """A layer's geometry and CRS come before any column, and before --crs unless that is 'local'."""
    log, given = columns.log, options.get("crs")
    if log.points is None:
        x, y, crs = _from_columns(columns, given)
    else:
        (x, y), crs = log.points, log.crs if given is None else parse_crs(given)
        if log.crs is None and given is None:
            raise _ask_for_crs(log.name, x, y)
        if log.crs is not None and crs is not None and crs != log.crs:
            feedback.note(f"{log.name} states its own coordinate system, so --crs does not apply to it.")
            crs = log.crs
    if crs is not None and crs.is_geographic:
        x, y = _in_range(log.name, x, y)
    return x, y, crs
