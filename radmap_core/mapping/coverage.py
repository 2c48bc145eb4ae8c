"""Which ground a survey has seen."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array, Lattice

_BLOCK = 1024


def reach(readings: Readings, spacing: float) -> float:
    """Metres from a reading within which ground counts as seen: the footprint or the spacing."""
    # At twice the height, a source gives a fifth of what it gives straight below, before air takes its share.
    footprint = 2.0 if readings.height is None else 2 * float(np.median(readings.height))
    return max(footprint, spacing)


def covered(readings: Readings, lattice: Lattice, distance: float) -> Array:
    """The cells within `distance` of a cell that holds a reading."""
    radius = distance / lattice.cell + 0.5
    if radius > 64:  # cells this fine would need wide margins, and the edge is not known that well anyway
        factor = int(radius // 32)
        shape = (-(-side // factor) for side in lattice.shape)
        coarse = covered(
            readings, Lattice(lattice.west, lattice.north, lattice.cell * factor, *shape), distance
        )
        return coarse[np.ix_(*(np.arange(side) // factor for side in lattice.shape))]
    margin = int(radius) + 1
    seen = np.zeros(lattice.shape, bool)
    for where, block in lattice.blocks(_BLOCK):
        wide = block.padded(margin)
        inside = wide.holds(readings.x, readings.y)
        if inside.any():
            empty = np.ones(wide.shape, bool)
            row, column = wide.index(readings.x[inside], readings.y[inside])
            empty[row.clip(0, wide.rows - 1), column.clip(0, wide.columns - 1)] = False
            seen[where] = distance_transform_edt(empty)[margin:-margin, margin:-margin] <= radius
    return seen
