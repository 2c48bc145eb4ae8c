"""What lies under the detector."""

from dataclasses import dataclass
from typing import Protocol

from radmap_core.physics.lattice import Array, Lattice

WATER_SHARE = 0.03  # of what land would give: water shields its bed, and flowing water carries fallout off
# The log of what a wood holds against the open ground beside it: trees catch fallout, and to expect that
# errs on the high side.
ENRICHMENT, ENRICHMENT_SIGMA = 0.25, 0.3
WOOD = 2.0  # m of canopy


@dataclass(frozen=True)
class Terrain:
    """Values for each cell of a lattice, without holes. None stands for flat, dry or bare."""

    elevation: Array | None = None  # m
    water: Array | None = None  # share of the cell, 0 to 1
    canopy: Array | None = None  # m above the ground

    def dryness(self) -> Array | float:
        """The strength expected of each cell, as a share of dry land's."""
        return 1.0 if self.water is None else 1 - self.water * (1 - WATER_SHARE)


class Site(Protocol):
    def terrain(self, lattice: Lattice) -> Terrain: ...


class OpenGround:
    """A flat, dry, bare site."""

    def terrain(self, lattice: Lattice) -> Terrain:
        return Terrain()


@dataclass(frozen=True)
class SiteInMemory:
    """A site held as arrays, such as a simulated one."""

    lattice: Lattice
    whole: Terrain

    def terrain(self, lattice: Lattice) -> Terrain:
        layers = (self.whole.elevation, self.whole.water, self.whole.canopy)
        x, y = lattice.centres()
        return Terrain(*(None if layer is None else self.lattice.sample(layer, x, y) for layer in layers))
