"""Compact sources, which no smooth field can hold: round Gaussians on the lattice.

A source is four numbers: the log of its sum over the cells, its row and column, and the log of its σ.
"""

import numpy as np
from scipy.ndimage import correlate1d
from scipy.special import ndtr

from radmap_core.physics.lattice import Array

_NARROWEST = 0.25  # cells; a narrower source would have no gradient for its position
# Summing a source into cells, and spreading each sum over its cell again, widens it by a variance of 1/6.
_NARROWING = np.array([-1, 14, -1]) / 12


def width(sources: Array) -> Array:
    return np.hypot(np.exp(sources[:, 3]), _NARROWEST)


def _profiles(sources: Array, axis: int, size: int, as_seen: bool) -> Array:
    """Each source's share in each row or column, and its slopes by the centre and by the log width."""
    sigma = width(sources)[:, None]
    edges = np.clip((np.arange(size + 1) - 0.5 - sources[:, 1 + axis, None]) / sigma, -7, 7)
    density = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    profiles = np.diff([ndtr(edges), -density / sigma, -density * edges * (1 - (_NARROWEST / sigma) ** 2)])
    return correlate1d(profiles, _NARROWING, mode="constant") if as_seen else profiles


def draw(sources: Array, shape: tuple[int, int], as_seen: bool = True) -> Array:
    """The ground of `sources`, [count, 4]: as the footprint operator must see it, or as means over cells."""
    down, across = (_profiles(sources, axis, size, as_seen)[0] for axis, size in enumerate(shape))
    return (down.T * np.exp(sources[:, 0])) @ across


def slopes(sources: Array, shape: tuple[int, int]) -> Array:
    """The derivative of the ground as seen by each number of each source, [4 × count, rows, columns]."""
    down, across = (
        _profiles(sources, axis, size, True).astype(np.float32) for axis, size in enumerate(shape)
    )
    down, across = (down * np.exp(sources[:, :1], dtype=np.float32))[..., None], across[:, :, None]
    each = (
        down[0] * across[0],
        down[1] * across[0],
        down[0] * across[1],
        down[2] * across[0] + down[0] * across[2],
    )
    return np.stack(each, 1).reshape(-1, *shape)
