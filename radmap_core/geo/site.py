"""The DEM, DSM and water under a survey, read by windows in the working CRS."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyproj import CRS
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling
from scipy.ndimage import distance_transform_edt

from radmap_core.geo.grid import Grid
from radmap_core.geo.map import opened_raster
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.terrain import Terrain


def _surface(source: Any, grid: Grid) -> Array:
    target = {"crs": grid.crs, "transform": grid.transform, "height": grid.shape[0], "width": grid.shape[1]}
    with (
        opened_raster(source) as raster,
        WarpedVRT(raster, resampling=Resampling.bilinear, dtype="float32", nodata=np.nan, **target) as warped,
    ):
        values = warped.read(1)
    return values[
        tuple(distance_transform_edt(np.isnan(values), return_distances=False, return_indices=True))
    ]


@dataclass
class SurveySite:
    crs: CRS | None
    dem: Any = None
    dsm: Any = None
    water: Any = None

    def elevation_at(self, x: Array, y: Array) -> Array:
        lattice = Lattice.covering(x.min(), y.min(), x.max(), y.max(), 10).padded(2)
        return lattice.sample(_surface(self.dem, Grid.of(lattice, self.crs)), x, y)

    def terrain(self, lattice: Lattice) -> Terrain:
        grid = Grid.of(lattice, self.crs)
        elevation = None if self.dem is None else _surface(self.dem, grid)
        canopy = None if self.dsm is None else np.maximum(_surface(self.dsm, grid) - elevation, 0)
        water = None
        if self.water is not None:
            import geopandas
            from rasterio.features import rasterize

            shapes = geopandas.read_file(self.water).to_crs(self.crs).geometry
            shape = (lattice.rows * 4, lattice.columns * 4)
            fine = rasterize(shapes, shape, transform=grid.transform * grid.transform.scale(0.25))
            water = fine.reshape(lattice.rows, 4, lattice.columns, 4).mean((1, 3), dtype=np.float32)
        return Terrain(elevation, water, canopy)
