"""Ordinary kriging of any values with a known variogram."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import cdist

from radmap_core.methods.kriging.patches import Patch, Patches
from radmap_core.methods.kriging.variogram import JITTER, Variogram
from radmap_core.methods.threads import in_threads
from radmap_core.physics.lattice import Array

_PAIRS = 60_000  # of targets and readings at a time, which fit a core's cache
_PRIOR_READINGS = 8  # the weight of the survey-wide sill against a patch's own


class OrdinaryKriging:
    """`values` are means of `count` readings each, at the distinct positions `xy`.

    With `adapts`, each patch scales the variogram to the scatter of its own readings. That changes the
    variances alone: they grow where the field is rough, as around hot spots.
    """

    def __init__(
        self, xy: Array, values: Array, count: Array, variogram: Variogram, neighbours: int, adapts: bool
    ) -> None:
        self.xy, self.values, self.variogram, self.adapts = xy, values, variogram, adapts
        self.noise = variogram.nugget / variogram.sill / count + JITTER
        self.patches = Patches(xy, neighbours)

    def at(self, targets: Array) -> Array:
        """Three rows: the estimate, its variance without the nugget, and the nugget."""
        patches = list(self.patches.holding(targets))
        sums = np.zeros((len(targets), 4))

        def solve(chunk: list[Patch]) -> list[Array]:
            parts = []
            for patch, rows in zip(chunk, self.patches.neighbourhoods(chunk), strict=True):
                points = targets[patch.targets]
                parts.append(self._solve(rows, points) * self.patches.weight(patch, points)[:, None])
            return parts

        chunks = [patches[start : start + 32] for start in range(0, len(patches), 32)]
        for parts, chunk in zip(in_threads(solve, chunks, "Kriging"), chunks, strict=True):
            for patch, part in zip(chunk, parts, strict=True):
                sums[patch.targets] += part
        return sums[:, :3].T / sums[:, 3]

    def _solve(self, rows: Array, targets: Array) -> Array:
        xy, variogram = self.xy[rows], self.variogram
        matrix = variogram.correlation(cdist(xy, xy))
        matrix.flat[:: len(rows) + 1] += self.noise[rows]
        whiten = dtrtri(dpotrf(matrix.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
        ones, white = whiten.sum(1), whiten @ self.values[rows]
        total = ones @ ones
        mean = ones @ white / total
        residual = white - mean * ones
        sill = variogram.sill
        if self.adapts:
            sill = (residual @ residual + _PRIOR_READINGS * sill) / (len(rows) - 1 + _PRIOR_READINGS)
        result = np.ones((len(targets), 4))
        result[:, 2] = sill * variogram.nugget / variogram.sill
        step = max(_PAIRS // len(rows), 64)
        for start in range(0, len(targets), step):
            part = slice(start, start + step)
            seen = variogram.correlation(cdist(targets[part], xy)) @ whiten.T
            result[part, 0] = mean + seen @ residual
            result[part, 1] = sill * np.maximum(1 - np.vecdot(seen, seen) + (1 - seen @ ones) ** 2 / total, 0)
        return result
