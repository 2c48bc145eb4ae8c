"""Variograms, and their fit by restricted maximum likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radmap_core.physics.lattice import Array

JITTER = 1e-10  # of the sill: keeps a matrix without a nugget invertible


def _matern(h: Array) -> Array:
    h = h * 4.744
    return (1 + h) * np.exp(-h)


# The correlation at a distance given in ranges. At one range it is 0 (spherical), or about 5%.
MODELS: dict[str, Callable[[Array], Array]] = {
    "exponential": lambda h: np.exp(-3 * h),
    "matern": _matern,
    "spherical": lambda h: np.where(h < 1, 1 - h * (1.5 - 0.5 * h * h), 0),
    "gaussian": lambda h: np.exp(-((1.75 * h) ** 2)),
}


@dataclass(frozen=True)
class Variogram:
    """γ(d) = nugget + sill · (1 − correlation(d / range)) for d > 0. `sill` is the partial sill."""

    model: str
    range: float  # m
    sill: float
    nugget: float

    def correlation(self, distance: Array) -> Array:
        return MODELS[self.model](distance / self.range)


def fit_variograms(xy: Array, values: Array, count: Array, sets: Array, model: str) -> list[Variogram]:
    """The most likely variogram for each column of `values`, which are means of `count` readings each.

    `sets` holds rows of indices. Each set counts as independent, with a mean of its own.
    """
    points = xy[sets, 0] + 1j * xy[sets, 1]
    distance = np.abs(points[:, :, None] - points[:, None, :])
    # Scaling by √count makes the nugget a multiple of the identity, so one eigensystem serves every nugget.
    root = np.sqrt(count[sets])[:, :, None]
    known = values[sets] - values[sets].mean(1, keepdims=True)
    known = np.concatenate([root, root * known], axis=2)
    freedom = sets.size - len(sets)
    ratios = np.geomspace(1e-6, 100, 49)
    closest = np.median(np.partition(distance, 1, axis=2)[:, :, 1])
    ranges = np.geomspace(2 * closest, 4 * distance.max(), 12)
    cost, sill = np.empty((2, len(ranges), len(ratios), values.shape[1]))
    for step, length in enumerate(ranges):
        strength, basis = np.linalg.eigh(MODELS[model](distance / length) * root * root.mT)
        ones, z = np.split(basis.mT @ known, [1], axis=2)
        weight = 1 / (np.maximum(strength, 0)[:, None, :] + ratios[:, None])
        total = weight @ ones**2
        misfit = (weight @ z**2 - (weight @ (ones * z)) ** 2 / total).sum(0)
        sill[step] = np.maximum(misfit / freedom, 1e-300)
        cost[step] = freedom * np.log(sill[step]) + (
            np.log(total) - np.log(weight).sum(2, keepdims=True)
        ).sum(0)
    fitted = []
    for column in range(values.shape[1]):
        step, ratio = np.unravel_index(cost[..., column].argmin(), cost.shape[:2])
        best = float(sill[step, ratio, column])
        fitted.append(Variogram(model, float(ranges[step]), best, best * float(ratios[ratio])))
    return fitted
