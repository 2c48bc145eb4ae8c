"""What the template leaves: noise that varies from place to place, and a smooth field."""

from dataclasses import asdict

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.geometry import position_groups
from radmap_core.methods.kriging.fitting import fit_variogram
from radmap_core.methods.kriging.ordinary import OrdinaryKriging
from radmap_core.physics.lattice import Array

_OUTLIER, _EXCESS = 3.0, 4.0  # σ


def fit_variances(causes: Array, residual: Array, weight: Array) -> Array:
    """The shares c ≥ 0 under which residuals of variance c @ causes are most likely, if heavy-tailed."""
    share = np.mean(residual**2) / np.maximum(causes.mean(1), 1e-12) / len(causes) + 1e-12
    for _ in range(40):
        variance = share @ causes
        square = residual**2 * 6 / (5 + residual**2 / variance)  # Student's t with 5 degrees of freedom
        gain = (causes @ (weight * square / variance**2)) / np.maximum(causes @ (weight / variance), 1e-300)
        share = share * gain + 1e-12
    return 1.4 * share  # so that 2σ holds 94% of such a t; the smooth field adds the rest


class ResidualField:
    """A Matérn 3/2 process through residuals of unequal variance, merged in squares of `cell` metres."""

    def __init__(
        self, place: Array, residual: Array, variance: Array, cell: float, robust: bool = True
    ) -> None:
        if robust:
            residual = residual.clip(-_OUTLIER * np.sqrt(variance), _OUTLIER * np.sqrt(variance))
        group = position_groups(np.column_stack([place.real, place.imag]), cell)
        precision = np.median(variance) / variance
        count = np.bincount(group, precision)
        x, y, mean = (
            np.bincount(group, precision * each) / count for each in (place.real, place.imag, residual)
        )
        xy = np.column_stack([x, y])
        self.variogram = fit_variogram(cKDTree(xy), mean, count, 4 * cell, "matern")
        self.kriging = OrdinaryKriging(xy, mean, count, self.variogram, 96, robust)
        self.settings = {f"residual_{key}": value for key, value in asdict(self.variogram).items()}

    def at(self, place: Array) -> Array:
        """Three rows: the field, its variance, and the nugget."""
        return self.kriging.at(np.column_stack([place.real, place.imag]))


class Excesses:
    """Readings far above both the template and the smooth field. A robust fit passes over them, but each may
    be a small hot spot, so it stays in the map as a peak of about `width` metres, with a wide σ around it."""

    def __init__(
        self, place: Array, residual: Array, variance: Array, field: ResidualField, width: float
    ) -> None:
        least = np.maximum(_EXCESS * np.sqrt(variance), np.log(1.5))
        rows = np.flatnonzero(residual > least)
        excess = residual[rows] - (field.at(place[rows])[0] if len(rows) else 0)
        kept = excess > least[rows]
        self.excess, self.width = excess[kept], width
        self.tree = cKDTree(np.column_stack([place.real[rows[kept]], place.imag[rows[kept]]]))

    def at(self, place: Array) -> tuple[Array, Array]:
        """What to add to the log of the rate, and to its variance."""
        reach = 6 * self.width
        distance, index = self.tree.query(
            np.column_stack([place.real, place.imag]), 4, distance_upper_bound=reach
        )
        excess, square = np.append(self.excess, 0)[index], (distance / self.width) ** 2
        return (excess * np.exp(-square)).max(1), (excess * np.exp(-square / 8) / 3).max(1) ** 2
