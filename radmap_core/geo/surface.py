"""One band of a raster in any CRS, sampled by windows at points of the working CRS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.windows import Window

from radmap_core import feedback, units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import project, same_frame, stated_crs
from radmap_core.geo.map import Map, opened_raster
from radmap_core.physics.lattice import Array

_TILE = 1024
_UNMARKED_VOIDS = (-9000, 32000)  # -9999, -32768 and the like, in files that name no nodata value


class Surface:
    def __init__(self, source: Any, working: CRS | None, role: str) -> None:
        if not isinstance(source, Map | str | Path):
            raise OptionError(f"The {role} is a {type(source).__name__}: give a raster file or a map.")
        self._source, self._working = source, working
        self.name = f"the {role}" if isinstance(source, Map) else str(source)
        with self._opened() as raster:
            self.crs, self._to_pixel = stated_crs(raster.crs), ~raster.transform
            self._shape, self._west = raster.shape, raster.bounds.left
            self._scale, self._offset = raster.scales[0], raster.offsets[0]
            self._band_unit = raster.units[0] or ""
        same_frame(self.name, self.crs, working)

    @contextmanager
    def _opened(self) -> Iterator[rasterio.DatasetReader]:
        if not isinstance(self._source, Map):
            with opened_raster(self._source) as raster:
                yield raster
            return
        held, (rows, columns) = self._source, self._source.grid.shape
        profile = {"crs": held.crs, "transform": held.transform, "dtype": "float32", "nodata": np.nan}
        with rasterio.MemoryFile() as memory, memory.open("MEM", columns, rows, 1, **profile) as raster:
            raster.write(held.estimate, 1)
            raster.units = (held.unit,)
            yield raster

    def in_metres(self, given: str | None) -> str:
        """Have elevations come in metres, from the unit that the file states or else `given`. Returns it."""
        axes = self.crs.axis_info if self.crs else []
        stated = units.parse(self._band_unit) or next(
            (units.parse(axis.unit_name) for axis in axes if axis.direction == "up"), ""
        )
        if not (stated or given) and axes and "foot" in axes[0].unit_name:
            raise OptionError(
                f"{self.name} is laid out in feet and states no unit for its elevations: give --dem-unit."
            )
        unit = stated or given or units.METRE
        metres = units.factor(unit, units.METRE)
        if metres is None:
            raise InputError(f"{self.name} holds {unit}, not elevations: give a terrain model.")
        if given and not np.isclose(units.factor(given, units.METRE) or 0, metres, rtol=1e-4):
            feedback.warn(f"{self.name} states that it is in {stated}, so --dem-unit does not apply to it.")
        self._scale, self._offset = self._scale * metres, self._offset * metres
        return unit

    def _pixels(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Fractional rows and columns, counted from the corner."""
        x, y = project(x, y, self._working, self.crs)
        a, b, c, d, e, f = self._to_pixel[:6]
        with np.errstate(invalid="ignore"):
            if self.crs is not None and self.crs.is_geographic:
                x = (x - self._west + 1) % 360 + self._west - 1
            return d * x + e * y + f, a * x + b * y + c

    def at(self, x: Array, y: Array, cell: float = 0.0, beyond: bool = False) -> Array:
        """Bilinear values, averaged over about `cell` metres; NaN in voids and, unless `beyond`, outside."""
        values = np.full(len(x), np.nan)
        row, column = self._pixels(x, y)
        known = np.isfinite(row) & np.isfinite(column)
        if not beyond:
            known &= (row >= 0) & (row <= self._shape[0]) & (column >= 0) & (column <= self._shape[1])
        which = np.flatnonzero(known)
        if not len(which):
            return values
        step = self.pixels_along(x[which[0]], y[which[0]], cell)
        row, column = row[which].clip(0, self._shape[0]), column[which].clip(0, self._shape[1])
        tile = (row // (_TILE * step)).astype(np.int64) << 32 | (column // (_TILE * step)).astype(np.int64)
        order = np.argsort(tile, kind="stable")
        with self._opened() as raster:
            for rows in np.split(order, np.flatnonzero(np.diff(tile[order])) + 1):
                values[which[rows]] = self._in_window(raster, row[rows], column[rows], step)
        return values * self._scale + self._offset

    def pixels_along(self, x: float, y: float, cell: float) -> int:
        """How many pixels fit along a cell."""
        row, column = self._pixels(np.array([x, x + cell]), np.array([y, y]))
        pixels = np.nan_to_num(np.hypot(np.diff(row), np.diff(column))[0])
        return int(np.clip(pixels + 1e-6, 1, min(self._shape)))

    def _in_window(self, raster: rasterio.DatasetReader, row: Array, column: Array, step: int) -> Array:
        spans = [
            (max(int(along.min() // step - 1) * step, 0), min(int(along.max() // step + 2) * step, size))
            for along, size in zip((row, column), self._shape, strict=True)
        ]
        shape = tuple(-(-(stop - start) // step) for start, stop in spans)
        pixels = raster.read(
            1, window=Window.from_slices(*spans), out_shape=shape, masked=True, resampling=Resampling.average
        )
        pixels = pixels.astype(float).filled(np.nan)
        scaled = pixels * self._scale + self._offset
        pixels[~((scaled > _UNMARKED_VOIDS[0] * min(self._scale, 1)) & (scaled < _UNMARKED_VOIDS[1]))] = (
            np.nan
        )
        row, column = (
            ((along - start) * size / (stop - start) - 0.5).clip(0, size - 1)
            for along, (start, stop), size in zip((row, column), spans, shape, strict=True)
        )
        return _bilinear(pixels, row, column)


def _bilinear(pixels: Array, row: Array, column: Array) -> Array:
    """Between the corners that are known, so that a void takes no more than its own area."""
    top, left = row.astype(np.intp), column.astype(np.intp)
    total, weights = np.zeros(len(row)), np.zeros(len(row))
    for down, share in ((0, 1 - (row - top)), (1, row - top)):
        for right, part in ((0, 1 - (column - left)), (1, column - left)):
            corner = pixels[
                (top + down).clip(max=len(pixels) - 1), (left + right).clip(max=pixels.shape[1] - 1)
            ]
            weight = np.where(np.isnan(corner), 0, share * part)
            total += weight * np.nan_to_num(corner)
            weights += weight
    return np.where(weights > 0.25, total / weights.clip(min=0.25), np.nan)
