"""Ordinary kriging of any values with a known variogram."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import cdist

from radmap_core.errors import OptionError
from radmap_core.methods.geometry import line_spacing
from radmap_core.methods.kriging.patches import Patch, Patches
from radmap_core.methods.kriging.variogram import Variogram
from radmap_core.methods.threads import in_threads
from radmap_core.physics.lattice import Array

_PAIRS = 60_000  # of targets and readings at a time, which fit a core's cache
_LEVEL_SIGMAS = 2.5  # a line that stands out by more shows the ground, and is not levelled away
_PRIOR_READINGS = 1  # the weight of the survey-wide sill against the readings nearby


class OrdinaryKriging:
    """`values` are means of `count` readings each, at the distinct positions `xy`.

    With `adapts`, the variogram is scaled to the errors of the readings near each target, so variances grow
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
        spacing: float | None = None,
    ) -> None:
        self.xy, self.values, self.variogram, self.adapts = xy, values, variogram, adapts
        self.count, self.line = count, line
        self.patches = Patches(xy, neighbours)
        self.spacing = max(line_spacing(xy) if spacing is None else spacing, 0.01)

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

    def shortfall(self) -> float:
        """The factor, 1 or more, that the variances need for 2σ to hold 95% of the readings on unseen lines.

        Errors that drift along a line hide from a reading's neighbours, and show only from the next line.
        """
        if self.line is None:
            return 1.0
        rank = np.unique(self.line, return_inverse=True)[1]
        kept = rank % 4 != 1
        if rank.max() < 3 or min(kept.sum(), (~kept).sum()) < 40:
            return 1.0
        known = self.xy[kept], self.values[kept], self.count[kept]
        rest = OrdinaryKriging(*known, self.variogram, 32, self.adapts, self.line[kept], self.spacing)
        unseen = np.flatnonzero(~kept)[:: max((~kept).sum() // 150, 1)]
        mean, variance, nugget = rest.at(self.xy[unseen])
        excess = (mean - self.values[unseen]) ** 2 / 4 - nugget - self.variogram.line_sill
        return float(np.clip(np.quantile(excess / np.maximum(variance, 1e-300), 0.95), 1, 25))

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
        pull = residual @ whiten
        if line is not None:
            levels = (line[:, None] == line) @ pull * (variogram.line_sill / variogram.sill)
            if np.abs(levels).max() > _LEVEL_SIGMAS * np.sqrt(variogram.line_sill):
                return self._solve(rows, targets, None)
        # The sill that each reading's own leave-one-out error suggests, and a column to sum their weights.
        suggested = np.ones((len(rows), 2))
        suggested[:, 0] = pull**2 / np.einsum("ij,ij->j", whiten, whiten)
        result = np.ones((4, len(targets)))
        step = max(_PAIRS // len(rows), 64)
        for start in range(0, len(targets), step):
            part = slice(start, start + step)
            distance = cdist(targets[part], xy)
            seen = variogram.correlation(distance) @ whiten.T
            sill = variogram.sill
            if self.adapts and len(rows) > 3:
                local, weight = (np.exp(distance * (-2 / self.spacing)) @ suggested).T
                sill = (local + _PRIOR_READINGS * sill) / (weight + _PRIOR_READINGS)
            result[0, part] = mean + seen @ residual
            result[1, part] = sill * np.maximum(1 - np.vecdot(seen, seen) + (1 - seen @ ones) ** 2 / total, 0)
            result[2, part] = sill * (variogram.nugget / variogram.sill)
        if self.adapts:
            np.maximum(result[0], self.values[rows].min(), out=result[0])
        return result
