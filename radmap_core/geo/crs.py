"""Coordinate systems. None stands for a local frame in metres."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from radmap_core.errors import InputError, OptionError
from radmap_core.physics.lattice import Array

WGS84 = CRS.from_epsg(4326)
_SCALE_TOLERANCE = 0.005
_UTM_REACH = 6  # degrees of arc from its meridian at which a zone's scale is out by that much


def parse_crs(text: Any) -> CRS | None:
    if isinstance(text, str) and text.strip().lower() == "local":
        return None
    with suppress(CRSError):
        crs = CRS.from_user_input(text)
        if crs.is_projected or crs.is_geographic:
            return crs
    raise OptionError(f"--crs {text} is no coordinate system: give a code such as EPSG:32654, or 'local'.")


@lru_cache(maxsize=32)
def _transformer(source: CRS, target: CRS) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def project(x: Array, y: Array, source: CRS | None, target: CRS | None) -> tuple[Array, Array]:
    if source == target:
        return x, y
    if source is None or target is None:
        raise InputError("One input is in a local frame and another is not: give all of them the same kind.")
    return _transformer(source, target).transform(x, y)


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
    """`crs` if it is in true metres at these points, else the UTM zone of their middle.

    Points too far apart for one zone get an equidistant projection about their middle.
    """
    middle = np.argpartition(x, len(x) // 2)[len(x) // 2]
    if in_true_metres(crs, x[middle], y[middle]):
        return crs
    ends = [middle, x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    longitude, latitude = project(x[ends], y[ends], crs, WGS84)
    zone = int((longitude[0] + 180) // 6) % 60 + 1
    from_meridian = ((longitude - (6 * zone - 183) + 180) % 360 - 180) * np.cos(np.radians(latitude))
    if np.abs(from_meridian).max() > _UTM_REACH or abs(latitude[0]) > 84:
        return CRS(proj="aeqd", lon_0=round(longitude[0]), lat_0=round(latitude[0]), datum="WGS84")
    return CRS.from_epsg((32600 if latitude[0] >= 0 else 32700) + zone)


def same_frame(name: str, own: CRS | None, working: CRS | None) -> None:
    """Refuse a raster or layer that cannot be placed in the working CRS."""
    if own is None and working is not None:
        mend = "put its .prj file beside it" if name.lower().endswith(".shp") else "assign it one in a GIS"
        raise InputError(f"{name} has no coordinate system, so it cannot be placed: {mend}.")
    if own is not None and working is None:
        raise InputError(f"{name} has a coordinate system and the survey is in a local frame: give --crs.")


def stated_crs(text: Any) -> CRS | None:
    """The CRS that a file states; None where it states none, or one tied to no place on Earth."""
    crs = CRS.from_user_input(text) if text else None
    return None if crs is None or crs.is_engineering or crs.name.startswith("Undefined") else crs
