"""Coordinate systems. None stands for a local frame in metres."""

from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from radmap_core.errors import InputError, OptionError
from radmap_core.physics.lattice import Array

WGS84 = CRS.from_epsg(4326)
_SCALE_TOLERANCE = 0.005


def parse_crs(text: Any) -> CRS | None:
    if isinstance(text, str) and text.strip().lower() == "local":
        return None
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise OptionError(
            f"--crs {text} is no coordinate system: give a code such as EPSG:32654, or 'local'."
        ) from None


def project(x: Array, y: Array, source: CRS | None, target: CRS | None) -> tuple[Array, Array]:
    if source == target:
        return x, y
    if source is None or target is None:
        raise InputError("One input is in a local frame and another is not: give all of them the same kind.")
    return Transformer.from_crs(source, target, always_xy=True).transform(x, y)


def in_true_metres(crs: CRS | None, x: float, y: float) -> bool:
    """Whether a step of 1 near (x, y) is a metre on the ground, in any direction."""
    if crs is None:
        return True
    if not crs.is_projected:
        return False
    longitude, latitude = project(x + np.array([0, 1, 0]), y + np.array([0, 0, 1]), crs, WGS84)
    metres = WGS84.get_geod().line_lengths(longitude[[1, 0, 2]], latitude[[1, 0, 2]])  # type: ignore[union-attr]
    return bool(np.all(np.abs(np.asarray(metres) - 1) < _SCALE_TOLERANCE))


def metric_crs(x: Array, y: Array, crs: CRS | None) -> CRS | None:
    """`crs` if it is in true metres at these points, else the UTM zone of their middle."""
    middle = np.argsort(x, kind="stable")[len(x) // 2]
    if in_true_metres(crs, x[middle], y[middle]):
        return crs
    longitude, latitude = project(x[[middle]], y[[middle]], crs, WGS84)
    zone = int((longitude[0] + 180) // 6) % 60 + 1
    return CRS.from_epsg((32600 if latitude[0] >= 0 else 32700) + zone)
