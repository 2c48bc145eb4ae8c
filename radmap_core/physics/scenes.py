"""A simulated aerial survey, with the truth that it was flown over."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from radmap_core.physics.flights import Flight, Track, fly
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.grounds import Landscape
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.terrain import SiteInMemory, Terrain

_FINER = 2  # the truth is drawn on finer cells than the map's, so that no method inverts its own lattice
_USUAL_FLIGHT, _PLAIN = Flight(), Kernel()


@dataclass(frozen=True)
class Scene:
    lattice: Lattice  # of the surveyed area
    site: SiteInMemory  # finer, and wider on every side
    ground: Array  # on the site's lattice, in cps at the flight's height
    flight: Flight

    def on_cells(self, values: Array) -> Array:
        """The mean, over each cell of the surveyed area, of values on the site's lattice."""
        rows, columns = self.lattice.shape
        margin = (self.site.lattice.rows - _FINER * rows) // 2
        return values[margin:-margin, margin:-margin].reshape(rows, _FINER, columns, _FINER).mean((1, 3))

    @property
    def truth(self) -> Array:
        return self.on_cells(self.ground)

    def rate(self, track: Track, kernel: Kernel = _PLAIN) -> Array:
        """The expected cps along a track."""
        site = self.site
        footprint = Footprint(
            site.lattice, track.x, track.y, track.height, self.flight.height, site.whole, kernel
        )
        return footprint.forward(torch.tensor(self.ground, dtype=torch.float32)).numpy() * track.gain

    def survey(self, seed: int = 0, background: float = 0.0, kernel: Kernel = _PLAIN) -> tuple[Track, Array]:
        """The track as logged, and the counts in each second."""
        rng = np.random.default_rng([seed, 1])
        track = fly(self.flight, self.lattice.bounds, rng)
        counts = rng.poisson(np.maximum(self.rate(track, kernel), 0) + background).astype(float)
        slip = rng.normal(0, self.flight.position_error, (2, len(counts)))
        return replace(track, x=track.x + slip[0], y=track.y + slip[1]), counts


def make_scene(
    lattice: Lattice,
    flight: Flight = _USUAL_FLIGHT,
    kind: str = "mixed",
    *,
    level: float = 3000.0,
    slope: float = 0.0,
    river: bool = True,
    detail: float | None = None,
    seed: int = 0,
) -> Scene:
    """Ground of one of `grounds.KINDS`, usually of `level` cps, on hills of a typical `slope`."""
    wide = lattice.padded(int(np.clip(8 * flight.height / lattice.cell, 4, 40)))
    fine = Lattice(wide.west, wide.north, wide.cell / _FINER, wide.rows * _FINER, wide.columns * _FINER)
    landscape = Landscape(fine, detail or lattice.cell, np.random.default_rng([seed, 0]))
    water = landscape.water() if river else None
    ground = level * landscape.contamination(kind, water)
    return Scene(
        lattice, SiteInMemory(fine, Terrain(landscape.hills(slope) if slope else None, water)), ground, flight
    )
