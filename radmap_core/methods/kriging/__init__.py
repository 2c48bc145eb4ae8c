"""Ordinary kriging of the height-corrected readings."""

from dataclasses import asdict
from typing import Any

import numpy as np

from radmap_core.methods.base import Context, Estimate, Readings, height_gain
from radmap_core.methods.geometry import merge_positions
from radmap_core.methods.kriging.ordinary import OrdinaryKriging
from radmap_core.methods.kriging.scale import Scale
from radmap_core.methods.kriging.variogram import Variogram, fit_variograms
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array, Lattice


class Kriging:
    def __init__(self, readings: Readings, context: Context, neighbours: int) -> None:
        self.context = context
        xy, values, count = merge_positions(readings.xy, readings.value / height_gain(readings, context))
        self.scale = Scale.of("root", values)
        z = self.scale.forward(values)
        variogram = Variogram("exponential", 10, 1, 1)
        if len(xy) > 3:
            rng = np.random.default_rng(0)
            sets = np.array([rng.permutation(len(xy))[:100] for _ in range(4)])
            variogram = fit_variograms(xy, z[:, None], count, sets, "exponential")[0]
        self.kriging = OrdinaryKriging(xy, z, count, variogram, neighbours, True)
        self.settings: dict[str, Any] = asdict(variogram)

    def _at(self, xy: Array) -> tuple[Array, Array]:
        mean, variance, nugget = self.kriging.at(xy)
        value, sigma = self.scale.back(mean, variance + nugget)
        return np.maximum(value, 0), sigma

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        x, y = lattice.centres()
        value, sigma = np.full((2, *lattice.shape), np.nan, np.float32)
        value[wanted], sigma[wanted] = self._at(np.column_stack([x[wanted], y[wanted]]))
        return Estimate(value, sigma, ErrorSpectrum.smooth(max(self.context.spacing, lattice.cell) / 2))

    def predict(self, points: Readings) -> Estimate:
        value, sigma = self._at(points.xy) * height_gain(points, self.context)
        return Estimate(value, sigma)


def fit(readings: Readings, context: Context, neighbours: int = 64) -> Kriging:
    return Kriging(readings, context, neighbours)
