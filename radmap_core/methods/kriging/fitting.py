"""A variogram from the readings, by restricted maximum likelihood over small sets of them.

Each set mixes a reading's nearest neighbours with others up to eight line spacings away, so both the
nugget and the differences between lines count. The work does not grow with the survey.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.geometry import ring_probes
from radmap_core.methods.kriging.variogram import Variogram
from radmap_core.physics.lattice import Array

FEW_READINGS = 256  # up to which one set, and one neighbourhood, holds them all
_SET_SIZE = 48
_PROBES = ring_probes([0.3, 0.7, 1.2, 2, 4, 8], [4, 6, 8, 8, 8, 6])
_LEAST = -20  # log₂ of the smallest nugget, in sills

Point = tuple[float, ...]


def _sets(tree: cKDTree, values: Array, spacing: float) -> Array:
    """Rows of indices: evenly spread sets, and one on the highest reading, which must not pass for noise."""
    if tree.n <= FEW_READINGS:
        return np.arange(tree.n)[None]
    spread = np.arange(np.clip(tree.n // 100, 24, 96))
    centres = tree.data[[*((spread * 0.618034 + 0.3) % 1 * tree.n).astype(int), values.argmax()]]
    near, far = tree.query(centres, _SET_SIZE)[1], tree.query(centres[:, None] + spacing * _PROBES)[1]
    return np.array(
        [list(dict.fromkeys([*a[:6], *b, *a]))[:_SET_SIZE] for a, b in zip(near, far, strict=True)]
    )


def _descend(cost: Callable[[Point], float], point: Point) -> Point:
    """A compass search."""
    valley = np.array([1, -1, -1][: len(point)])
    for step in (2, 1, 0.5):
        while True:
            moves = [
                tuple(np.add(point, sign * move)) for move in step * np.eye(len(point)) for sign in (1, -1)
            ]
            # A longer range with less nugget is nearly the same model, so the valley runs that way.
            moves += [tuple(np.add(point, way * valley)) for way in (step, -step)]
            best = min(moves, key=cost)
            if not cost(best) < cost(point) - 0.05:
                break
            point = best
    return point


def fit_variogram(
    tree: cKDTree,
    values: Array,
    count: Array,
    spacing: float,
    model: str,
    line: Array | None = None,
    most_line_sill: float = np.inf,
) -> Variogram:
    """The variogram of `values`, which are means of `count` readings each at the distinct points of `tree`.

    The sill is that of a typical set: `OrdinaryKriging` adapts it to rougher ground.
    """
    sets = _sets(tree, values, spacing)
    size = sets.shape[1]
    points = tree.data[sets] @ np.array([1, 1j])
    distance = np.abs(points[:, :, None] - points[:, None, :])
    known = values[sets] - values[sets].mean(1, keepdims=True)
    spread, widest = known.std(), float(distance.max()) or 1.0
    if size < 4 or spread <= 1e-9 * np.abs(values).max():
        return Variogram(model, widest, max(spread**2, 1e-30), spread**2)
    lines = line[sets] if line is not None and len(np.unique(line[sets])) > 3 else None
    # With these two rows below the matrix, its Cholesky factor holds their whitened forms.
    bordered = np.zeros((len(sets), size + 2, size + 2))
    bordered[:, -2, :size], bordered[:, -1, :size] = 1, known / spread
    bordered[:, [-2, -1], [-2, -1]] = 1e30

    def variogram(point: Point, sill: float = 1.0) -> Variogram:
        length, *ratios = np.exp2(point).tolist()
        return Variogram(model, widest * length, sill, *(sill * ratio for ratio in ratios))

    @cache
    def likelihood(point: Point) -> tuple[float, float]:
        """−2 log L, and the typical sill."""
        if point[0] > 2 or min(point[1:]) < _LEAST or max(point[1:]) > 6:
            return np.inf, 0.0
        bordered[:, :size, :size] = variogram(point).matrix(distance, count[sets], lines)
        factor = np.linalg.cholesky(bordered)
        ones, white = factor[:, -2, :size], factor[:, -1, :size]
        total = np.vecdot(ones, ones)
        sills = (np.vecdot(white, white) - np.vecdot(ones, white) ** 2 / total) / (size - 1)
        volume = 2 * np.log(factor.diagonal(0, 1, 2)[:, :size]).sum() + np.log(total).sum()
        typical = max(np.median(sills), 1e-6 * sills.mean()) * spread**2
        return len(sets) * (size - 1) * np.log(sills.mean()) + volume, float(typical)

    def cost(point: Point) -> float:
        misfit, sill = likelihood(point)
        return misfit if variogram(point, sill).line_sill <= most_line_sill else np.inf

    starts = product((-7, -5, -3, -1), (-8, -2), *([] if lines is None else [(_LEAST, -6)]))
    best = _descend(cost, min(starts, key=cost))
    return variogram(best, likelihood(best)[1])
