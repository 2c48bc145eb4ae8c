"""Ordinary kriging of any values with a known variogram."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import cdist

from radmap_core.errors import OptionError
from radmap_core.methods.kriging.patches import Patch, Patches
from radmap_core.methods.kriging.variogram import Variogram
from radmap_core.methods.threads import in_threads
from radmap_core.physics.lattice import Array

_PAIRS = 60_000  # of targets and readings at a time, which fit a core's cache
_PRIOR_READINGS = 8  # the weight of the survey-wide sill against a patch's own


class OrdinaryKriging:
    """`values` are means of `count` readings each, at the distinct positions `xy`.

    With `adapts`, each patch scales the variogram to the scatter of its own readings, so variances grow
    where the field is rough. And no estimate falls below the patch's lowest reading, as negative weights
    would make it do around a hot spot.
    """

    def __init__(
        self,
        xy: Array,
        values: Array,
        count: Array,
        variogram: Variogram,
        neighbours: int,
        adapts: bool,
        line: Array | None = None,
    ) -> None:
        self.xy, self.values, self.variogram, self.adapts = xy, values, variogram, adapts
        self.count, self.line = count, line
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
        matrix = variogram.matrix(
            cdist(xy, xy), self.count[rows], None if self.line is None else self.line[rows]
        )
        factor, failed = dpotrf(matrix.T, lower=1, overwrite_a=1)
        if failed:
            raise OptionError("The variogram is too smooth for readings this close: give a larger --nugget.")
        whiten = dtrtri(factor, lower=1, overwrite_c=1)[0]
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
        if self.adapts:
            np.maximum(result[:, 0], self.values[rows].min(), out=result[:, 0])
        return result
