"""Compact sources, which no smooth field can hold: round Gaussians on the lattice.

A source is four numbers: the log of its sum over the cells, its row, its column, and the log of its σ in cells.
"""

import numpy as np
from scipy.special import ndtr

from radmap_core.physics.lattice import Array

_NARROWEST = 0.3  # cells; a narrower source would have no gradient for its position


def _profiles(centre: Array, log_width: Array, size: int) -> tuple[Array, Array, Array]:
    """Each source's share in each row or column, and its slopes by the centre and by the log width."""
    own = np.exp(log_width)[:, None]
    width = np.hypot(own, _NARROWEST)
    edges = np.clip((np.arange(size + 1) - 0.5 - centre[:, None]) / width, -7, 7)
    density = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    return np.diff(ndtr(edges)), -np.diff(density) / width, -np.diff(density * edges) * (own / width) ** 2


def draw(sources: Array, shape: tuple[int, int]) -> Array:
    """The ground of `sources`, [count, 4]."""
    strength, row, column, log_width = sources.T
    return (_profiles(row, log_width, shape[0])[0].T * np.exp(strength)) @ _profiles(
        column, log_width, shape[1]
    )[0]


def slopes(sources: Array, shape: tuple[int, int]) -> Array:
    """The ground's derivative by each number of each source, [4 × count, rows, columns]."""
    strength, row, column, log_width = sources.T
    down = (np.array(_profiles(row, log_width, shape[0])) * np.exp(strength)[:, None]).astype(np.float32)[
        ..., None
    ]
    across = np.array(_profiles(column, log_width, shape[1]), np.float32)[:, :, None]
    each = (
        down[0] * across[0],
        down[1] * across[0],
        down[0] * across[1],
        down[2] * across[0] + down[0] * across[2],
    )
    return np.stack(each, 1).reshape(-1, *shape)
