"""The DEM, DSM and water under a survey, read by windows in the working CRS."""

from typing import Any

import numpy as np
from pyproj import CRS

from radmap_core.errors import InputError, OptionError
from radmap_core.geo.surface import Surface
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.terrain import Terrain

MOST_IMPOSSIBLE = 0.1  # the share of readings that may be off the terrain or at an impossible height
_NEAR = 500  # m from a survey within which water counts as part of its site
_TALLEST_CANOPY = 130  # m


class SurveySite:
    def __init__(
        self,
        crs: CRS | None,
        dem: Any = None,
        dsm: Any = None,
        water: Any = None,
        dem_unit: str | None = None,
        water_width: float | str | None = None,
    ) -> None:
        self.crs = crs
        self.dem = None if dem is None else Surface(dem, crs, "DEM")
        self.dsm = None if dsm is None else Surface(dsm, crs, "DSM")
        self.water = None
        self._level = 0.0  # of windows that lie wholly in a void
        if self.dem is None and self.dsm is not None:
            raise OptionError("--dsm gives the canopy only beside the ground under it: give --dem too.")
        self.dem_unit = None if self.dem is None else self.dem.in_metres(dem_unit)
        if self.dsm is not None:
            self.dsm.in_metres(dem_unit or (None if self.dem_unit == "m" else self.dem_unit))
        if water is not None:
            from radmap_core.geo.water import open_water

            self.water = open_water(water, crs, water_width)

    def elevation_at(self, x: Array, y: Array) -> Array:
        """Metres above the DEM's datum; NaN off the DEM."""
        return np.full(len(x), np.nan) if self.dem is None else self.dem.at(x, y)

    def check(self, x: Array, y: Array, ground: Array, name: str) -> None:
        """Refuse a DSM or water that does not fit the readings at (x, y), over these elevations."""
        if np.isfinite(ground).any():
            self._level = float(np.nanmedian(ground))
        if self.dsm is not None:
            some = slice(None, None, len(x) // 5000 + 1)
            canopy = self.dsm.at(x[some], y[some]) - ground[some]
            if np.mean(np.isnan(canopy) & np.isfinite(ground[some])) > MOST_IMPOSSIBLE:
                raise InputError(f"{self.dsm.name} misses much of {name}: give a DSM that covers the survey.")
            if np.mean((canopy < -5) | (canopy > _TALLEST_CANOPY)) > MOST_IMPOSSIBLE:
                raise InputError(
                    f"{self.dsm.name} lies {np.nanmedian(canopy):.0f} m above the DEM, which no canopy does: "
                    "give tree-top elevations on the DEM's datum, and check --dem-unit."
                )
        box = x.min() - _NEAR, y.min() - _NEAR, x.max() + _NEAR, y.max() + _NEAR
        if self.water is not None and not self.water.touches(box):
            raise InputError(
                f"{self.water.name} misses the survey, with no water within {_NEAR} m of it: check its "
                "coordinate system, or drop --water."
            )

    def terrain(self, lattice: Lattice) -> Terrain:
        elevation = canopy = None
        if self.dem is not None:
            x, y = (axis.ravel() for axis in lattice.centres())
            ground = self.dem.at(x, y, lattice.cell, beyond=True).reshape(lattice.shape)
            if self.dsm is not None:
                above = self.dsm.at(x, y, lattice.cell, beyond=True).reshape(lattice.shape) - ground
                canopy = np.nan_to_num(above).clip(min=0).astype(np.float32)
            elevation = self._filled(ground).astype(np.float32)
        return Terrain(elevation, None if self.water is None else self.water.fraction(lattice), canopy)

    def _filled(self, ground: Array) -> Array:
        void = np.isnan(ground)
        if void.all() or not void.any():
            return np.nan_to_num(ground, nan=self._level)
        from scipy.ndimage import distance_transform_edt

        return ground[tuple(distance_transform_edt(void, return_distances=False, return_indices=True))]
