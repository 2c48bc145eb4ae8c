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
_LEVEL_SIGMAS = 2.5  # a line that stands out by more shows the ground, and is not levelled away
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
        sums = np.zeros((4, len(targets)))

        def solve(chunk: list[Patch]) -> tuple[Array, Array]:
            parts = []
            for patch, rows in zip(chunk, self.patches.neighbourhoods(chunk), strict=True):
                points = targets.take(patch.targets, axis=0)
                parts.append(self._solve(rows, points, self.line) * self.patches.weight(patch, points))
            return np.concatenate([patch.targets for patch in chunk]), np.hstack(parts)

        chunks = [patches[start : start + 16] for start in range(0, len(patches), 16)]
        for where, weighted in in_threads(solve, chunks, "Kriging"):
            for total, part in zip(sums, weighted, strict=True):
                np.add.at(total, where, part)
        return sums[:3] / sums[3]

    def _solve(self, rows: Array, targets: Array, lines: Array | None) -> Array:
        """The three rows of `at` from one neighbourhood, and a fourth of ones."""
        xy, variogram = self.xy[rows], self.variogram
        line = None if lines is None else lines[rows]
        matrix = variogram.matrix(cdist(xy, xy), self.count[rows], line)
        factor, failed = dpotrf(matrix.T, lower=1, overwrite_a=1)
        if failed:
            raise OptionError("The variogram is too smooth for readings this close: give a larger --nugget.")
        whiten = dtrtri(factor, lower=1, overwrite_c=1)[0]
        ones, white = whiten.sum(1), whiten @ self.values[rows]
        total = ones @ ones
        mean = ones @ white / total
        residual = white - mean * ones
        sill = variogram.sill
        if line is not None:
            levels = (line[:, None] == line) @ (residual @ whiten) * (variogram.line_sill / sill)
            if np.abs(levels).max() > _LEVEL_SIGMAS * np.sqrt(variogram.line_sill):
                return self._solve(rows, targets, None)
        if self.adapts:
            sill = (residual @ residual + _PRIOR_READINGS * sill) / (len(rows) - 1 + _PRIOR_READINGS)
        result = np.ones((4, len(targets)))
        result[2] = sill * variogram.nugget / variogram.sill
        step = max(_PAIRS // len(rows), 64)
        for start in range(0, len(targets), step):
            part = slice(start, start + step)
            seen = variogram.correlation(cdist(targets[part], xy)) @ whiten.T
            result[0, part] = mean + seen @ residual
            result[1, part] = sill * np.maximum(1 - np.vecdot(seen, seen) + (1 - seen @ ones) ** 2 / total, 0)
        if self.adapts:
            np.maximum(result[0], self.values[rows].min(), out=result[0])
        return result
