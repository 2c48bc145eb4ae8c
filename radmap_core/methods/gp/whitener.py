"""A sparse stand-in for the inverse covariance of the log readings (Vecchia's approximation).

In a random order, each reading is regressed on its nearest forerunners; what is left is nearly white.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from radmap_core.methods.gp.observations import Observations
from radmap_core.methods.gp.prior import GroupCovariance, Prior
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array

_NEIGHBOURS = 20


def _forerunners(xy: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each reading and then its forerunners, and which of those places are really filled."""
    count = len(xy)
    order = rng.permutation(count)
    groups = np.repeat(np.arange(count)[:, None], _NEIGHBOURS + 1, axis=1)
    start = 1
    while start < count:
        stop = min(max(2 * start, 2 * _NEIGHBOURS), count)
        own = np.arange(start, stop)
        near = cKDTree(xy[order[:stop]]).query(xy[order[own]], np.arange(1, min(2 * _NEIGHBOURS, stop) + 1))[
            1
        ]
        near = np.take_along_axis(near, np.argsort(near >= own[:, None], axis=1, kind="stable"), 1)[
            :, :_NEIGHBOURS
        ]
        groups[own, 1 : 1 + near.shape[1]] = np.minimum(near, own[:, None])
        start = stop
    filled = groups < groups[:, :1]
    filled[:, 0] = True
    return order[groups], filled


class Whitener:
    def __init__(
        self, observations: Observations, kernel: Kernel, cell: float, rng: np.random.Generator
    ) -> None:
        groups, filled = _forerunners(observations.xy, rng)
        self.covariance = GroupCovariance(observations, groups, kernel, cell)
        self.kept = filled[:, :, None] & filled[:, None] | np.eye(_NEIGHBOURS + 1, dtype=bool)

    def matrix(self, prior: Prior, counting: Array) -> csr_array:
        """W, with Wᵀ·W close to the inverse covariance."""
        groups = self.covariance.groups
        rows = np.linalg.solve(self.covariance(prior, counting) * self.kept, np.eye(_NEIGHBOURS + 1)[0])
        rows /= np.sqrt(rows[:, :1])
        starts = groups.shape[1] * np.arange(len(groups) + 1)
        return csr_array((rows.ravel(), groups.ravel(), starts), shape=(len(groups), len(groups)))
