"""Variograms. Their ranges mean what they do in PyKrige."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radmap_core.physics.lattice import Array

_JITTER = 1e-10  # of the sill: keeps a matrix without a nugget invertible


def _matern(h: Array) -> Array:
    """Of smoothness 3/2."""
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
    """γ(d) = nugget + sill · (1 − correlation(d / range)) for d > 0, plus the errors of flight lines."""

    model: str
    range: float  # m
    sill: float  # partial: without the nugget
    nugget: float
    # The variance of an error that a whole line shares. If it could drift, it would swallow compact sources.
    line_sill: float = 0.0

    def correlation(self, distance: Array) -> Array:
        return MODELS[self.model](distance * (1 / self.range))

    def matrix(self, distance: Array, count: Array, line: Array | None = None) -> Array:
        """The covariance, in sills, among means of `count` readings. Leading axes stack several such sets."""
        matrix = self.correlation(distance)
        if self.line_sill and line is not None:
            matrix += (line[..., None] == line[..., None, :]) * (self.line_sill / self.sill)
        np.einsum("...ii->...i", matrix)[...] += self.nugget / self.sill / count + _JITTER
        return matrix
