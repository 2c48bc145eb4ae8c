"""The summits of a surface, and the saddle that parts each from higher ground."""

import numpy as np
from scipy import ndimage

from radmap_core.physics.lattice import Array

_EIGHT = np.ones((3, 3), bool)


def summits(values: Array) -> tuple[Array, Array]:
    """The flat index of each local maximum, and its saddle's height: NaN where nothing higher adjoins it."""
    known = np.isfinite(values)
    order = np.argsort(np.where(known, values, -np.inf), axis=None, kind="stable")
    rank = np.empty(values.shape, np.int32)
    rank.flat[order] = np.arange(values.size)
    # Cells go by their rank from here on. Each points to its highest neighbour, and so at last to a summit.
    summit = ndimage.maximum_filter(rank, 3).ravel()[order]
    while not np.array_equal(higher := summit[summit], summit):
        summit = higher
    pairs = [(rank[:, :-1], rank[:, 1:]), (rank[:-1], rank[1:])]
    pairs += [(rank[:-1, :-1], rank[1:, 1:]), (rank[:-1, 1:], rank[1:, :-1])]
    holes, passes = values.size - known.sum(), []
    for here, there in pairs:
        border = (summit[here] != summit[there]) & (np.minimum(here, there) >= holes)
        sides = np.sort([summit[here[border]], summit[there[border]]], axis=0)
        passes.append(np.vstack([np.minimum(here[border], there[border]), sides]))
    every = np.hstack(passes)
    every = every[:, np.argsort(-every[0], kind="stable")]
    highest = np.sort(np.unique(every[1].astype(np.int64) * values.size + every[2], return_index=True)[1])

    tops = np.flatnonzero(summit == np.arange(values.size))
    parent = {top: top for top in tops[tops >= holes].tolist()}
    saddle = dict.fromkeys(parent, -1)
    for height, *ends in every[:, highest].T.tolist():
        for side in (0, 1):
            while parent[ends[side]] != ends[side]:
                parent[ends[side]] = parent[parent[ends[side]]]
                ends[side] = parent[ends[side]]
        low, high = sorted(ends)
        if low != high:
            parent[low], saddle[low] = high, height
    at = np.array(list(saddle.values()), int)
    return order[list(saddle)], np.where(at < 0, np.nan, values.ravel()[order[at]])


def around(shape: tuple[int, ...], row: int, column: int, reach: int) -> tuple[slice, slice]:
    return (
        slice(max(row - reach, 0), min(row + reach + 1, shape[0])),
        slice(max(column - reach, 0), min(column + reach + 1, shape[1])),
    )


def crown(values: Array, row: int, column: int, level: float) -> tuple[tuple[slice, slice], Array]:
    """The cells above `level` that join a summit, in a window that leaves room for their surroundings."""
    reach = 4
    while True:
        window = around(values.shape, row, column, reach)
        label = ndimage.label(values[window] > level, _EIGHT)[0]
        own = row - window[0].start, column - window[1].start
        cells = label == label[own]
        needed = max(np.abs(np.argwhere(cells) - own).max() + 1, 3 * np.sqrt(cells.sum() / np.pi) + 2)
        if needed <= reach or reach >= max(values.shape):
            return window, cells
        reach = int(max(needed + 1, 1.4 * reach))
