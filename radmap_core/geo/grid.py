"""A raster's cells on the Earth."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from pyproj import CRS
from rasterio.warp import Resampling, reproject

from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import in_true_metres, metric_crs, project
from radmap_core.physics.lattice import Array, Lattice

MAX_CELLS = 200_000_000
# GDAL resamples only between known systems, so local frames borrow one.
_ANY_METRIC = CRS.from_epsg(3857)


@dataclass(frozen=True)
class Grid:
    transform: Affine
    shape: tuple[int, int]
    crs: CRS | None

    @classmethod
    def of(cls, lattice: Lattice, crs: CRS | None) -> "Grid":
        if lattice.rows * lattice.columns > MAX_CELLS:
            raise OptionError(
                f"Cells of {lattice.cell:g} m make a map of {lattice.rows:,} × {lattice.columns:,}, above "
                f"the limit of {MAX_CELLS:,} cells: raise --cell-size or give a smaller --extent."
            )
        return cls(Affine(lattice.cell, 0, lattice.west, 0, -lattice.cell, lattice.north), lattice.shape, crs)

    @property
    def lattice(self) -> Lattice:
        """The cells of a grid that is its own `metric()`."""
        return Lattice(self.transform.c, self.transform.f, self.transform.a, *self.shape)

    def outline(self) -> tuple[Array, Array]:
        """Points along the edge, close enough to survive a projection."""
        along = np.linspace(0, 1, 17)
        column = np.concatenate([along, np.ones(17), along[::-1], np.zeros(17)]) * self.shape[1]
        row = np.concatenate([np.zeros(17), along, np.ones(17), along[::-1]]) * self.shape[0]
        return self.xy(row, column)

    def xy(self, row: Array, column: Array) -> tuple[Array, Array]:
        """Coordinates at fractional rows and columns, counted from the corner."""
        a, b, c, d, e, f = self.transform[:6]
        return a * column + b * row + c, d * column + e * row + f

    def metric(self) -> "Grid":
        """This grid if it has square, north-up cells in true metres, else the nearest one that does."""
        a, b, _, d, e, _ = self.transform[:6]
        middle = np.array([0, 1, 0]) + self.shape[0] / 2, np.array([0, 0, 1]) + self.shape[1] / 2
        x, y = self.xy(*middle)
        if b == d == 0 and a > 0 and np.isclose(a, -e, rtol=1e-9) and in_true_metres(self.crs, x[0], y[0]):
            return self
        crs = metric_crs(x, y, self.crs)
        x, y = project(x, y, self.crs, crs)
        cell = float(f"{np.hypot(x[1:] - x[0], y[1:] - y[0]).min():.3g}")
        x, y = project(*self.outline(), self.crs, crs)
        return Grid.of(Lattice.covering(x.min(), y.min(), x.max(), y.max(), cell), crs)

    def resample(self, values: Array, target: "Grid", how: Resampling = Resampling.bilinear) -> Array:
        """`values` on another grid, NaN where this one has none."""
        if target == self:
            return values
        if (self.crs is None) != (target.crs is None):
            raise InputError("One raster is in a local frame and the other is not: give both the same kind.")
        result = np.full(target.shape, np.nan, np.float32)
        reproject(
            values.astype(np.float32),
            result,
            src_transform=self.transform,
            src_crs=self.crs or _ANY_METRIC,
            src_nodata=np.nan,
            dst_transform=target.transform,
            dst_crs=target.crs or _ANY_METRIC,
            dst_nodata=np.nan,
            resampling=how,
        )
        return result
