"""Which ground a survey has seen."""

import numpy as np

from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array, Lattice

WINDOW = 1024  # cells a side that are mapped at a time
_BLOCK = 512

Covered = tuple[tuple[slice, slice], Lattice, Array]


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
    margin = int(radius)
    wide = lattice.padded(margin)
    row, column = wide.index(readings.x, readings.y)
    inside = (row >= 0) & (row < wide.rows) & (column >= 0) & (column < wide.columns)
    visited, seen = np.zeros(wide.shape, bool), np.zeros(lattice.shape, bool)
    visited[row[inside], column[inside]] = True
    for where, _ in lattice.blocks(_BLOCK):
        around = visited[tuple(slice(part.start, part.stop + 2 * margin) for part in where)]
        if around.any():
            seen[where] = _within(around, radius)
    return seen


def covered_windows(readings: Readings, lattice: Lattice, distance: float) -> list[Covered]:
    """`covered` by windows, less those with no such cell: the slices, the lattice and the cells of each."""
    windows, places = [], Readings(readings.x, readings.y, readings.value)
    margin = int(1.1 * distance / lattice.cell) + 2
    for where, window in lattice.blocks(WINDOW):
        west, south, east, north = window.padded(margin).bounds
        if where[1].start == 0:
            strip = places[(places.y >= south) & (places.y <= north)]
        near = strip[(strip.x >= west) & (strip.x <= east)]
        if len(near) and (cells := covered(near, window, distance)).any():
            windows.append((where, window, cells))
    return windows


def _within(marked: Array, radius: float) -> Array:
    """The cells within `radius` of a marked one, less a margin of that width. A disc is a stack of strips."""
    margin = int(radius)
    rows, columns = (side - 2 * margin for side in marked.shape)
    strips, result = marked[:, margin : margin + columns].copy(), np.zeros((rows, columns), bool)
    width = 0
    for up in range(margin, -1, -1):
        while (width + 1) ** 2 + up**2 <= radius**2:
            width += 1
            for start in (margin - width, margin + width):
                strips |= marked[:, start : start + columns]
        for start in (margin - up, margin + up):
            result |= strips[start : start + rows]
    return result
