"""Ordinary kriging of the height-corrected readings."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.methods.base import Context, Estimate, Readings
from radmap_core.methods.geometry import merge_positions, position_groups
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.methods.kriging.fitting import FEW_READINGS, fit_variogram
from radmap_core.methods.kriging.ordinary import OrdinaryKriging
from radmap_core.methods.kriging.scale import Scale
from radmap_core.methods.kriging.variogram import Variogram
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array, Lattice

_LINE_ERROR = 0.1  # the most σ of a line's level, as a share of the median: more than that is the ground's
_BLOCK = 1024  # cells a side that are kriged at a time, which bounds the memory


class Kriging:
    def __init__(
        self,
        readings: Readings,
        context: Context,
        neighbours: int | None,
        scale: str,
        variogram: Variogram | str,
    ) -> None:
        self.context, self.heights = context, HeightCorrection.of(readings, context)
        gain = self.heights.gain(readings)
        corrected, group = readings.value / gain, position_groups(readings.xy)
        given = isinstance(variogram, Variogram)
        self.scale = Scale.of(corrected, "linear" if given and scale == "auto" else scale)
        scaled = self.scale.forward(corrected)
        xy, values, count = merge_positions(readings.xy, scaled, group)
        line = None
        on_ground = readings.height is not None and np.median(readings.height) <= 3
        if readings.line is not None and not (given or on_ground):
            line = np.full(len(xy), -np.inf)
            np.fmax.at(line, group, readings.line.astype(float))
        self.counting = 0.0  # the part of the nugget that is known to be no feature of the ground
        if readings.variance is not None:
            self.counting = float(np.median(readings.variance * (self.scale.slope(corrected) / gain) ** 2))
        if isinstance(variogram, str):
            tree = cKDTree(xy, balanced_tree=False)
            level = np.median(np.abs(corrected), keepdims=True)
            most = float((_LINE_ERROR * level * self.scale.slope(level))[0] ** 2)
            variogram = fit_variogram(tree, values, count, context.spacing, variogram, line, most)
            # Repeats at one position show the nugget directly, and the fit sees only their means.
            repeats = np.sum((scaled - values[group]) ** 2) / max(len(scaled) - len(xy), len(xy))
            variogram = replace(variogram, nugget=max(variogram.nugget, float(repeats)))
        neighbours = neighbours or (len(xy) if len(xy) <= FEW_READINGS else 64)
        self.kriging = OrdinaryKriging(
            xy, values, count, variogram, neighbours, not given, line, context.spacing
        )
        self.shortfall = self.kriging.shortfall()
        # A quantity that is negative on the whole is no rate, and has no floor.
        self.floor = 0.0 if corrected.mean() >= 0 else -np.inf
        self.typical = 0.0 if given else float(np.sqrt(np.mean(corrected**2)))
        self.settings: dict[str, Any] = {
            "variogram": asdict(variogram),
            "scale": self.scale.name,
            "shift": self.scale.shift,
            "neighbours": neighbours,
            "variance_factor": self.shortfall,
            "height_exponent": self.heights.exponent,
        }

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        value, sigma = np.zeros(lattice.shape, np.float32), np.zeros(lattice.shape, np.float32)
        blocks = [(where, block) for where, block in lattice.blocks(_BLOCK) if wanted[where].any()]
        for where, block in feedback.steps(blocks, "Kriging"):
            cells = wanted[where]
            mean, variance, nugget = self.kriging.at(
                np.column_stack([each[cells] for each in block.centres()])
            )
            doubt = self.shortfall * variance + np.maximum(nugget - self.counting, 0)
            level, spread = self.scale.back(mean, variance + nugget, doubt)
            value[where][cells], sigma[where][cells] = np.maximum(level, self.floor), spread
        return Estimate(value, sigma, ErrorSpectrum.smooth(max(self._error_length(), lattice.cell / 2)))

    def _error_length(self) -> float:
        """Errors are alike up to the wavelength at which the field's power sinks below that of the noise."""
        variogram, spacing, xy = self.kriging.variogram, max(self.context.spacing, 0.01), self.kriging.xy
        squares = position_groups(xy, spacing).max() + 1
        noise = (
            variogram.nugget * squares / self.kriging.count.sum() + 10 * variogram.line_sill
        ) * spacing**2
        length = variogram.range / 3
        # The exponential model's power falls as 2π · sill / (length · k³).
        smoothed = (noise * length / (2 * np.pi * variogram.sill)) ** (1 / 3)
        return float(min(np.hypot(smoothed, spacing / 4), length))

    def predict(self, points: Readings) -> Estimate:
        mean, variance, nugget = self.kriging.at(points.xy)
        noise = np.maximum(nugget, self.counting) + self.kriging.variogram.line_sill
        value, sigma = self.scale.back(mean, variance + nugget, self.shortfall * variance + noise)
        # A variogram fitted here says nothing of distant ground, which may differ by its whole level.
        near = max(self.context.spacing, self.context.reference_height or 1.0)
        remote = np.clip((self.kriging.patches.tree.query(points.xy)[0] / near - 2) / 20, 0, 1)
        sigma = np.hypot(sigma, remote * self.typical)
        gain = self.heights.gain(points)
        return Estimate(np.maximum(value, self.floor) * gain, sigma * gain)


def fit(
    readings: Readings,
    context: Context,
    neighbours: int | None = None,
    scale: str = "auto",
    variogram: Variogram | str = "exponential",
) -> Kriging:
    """`variogram` is used as it is, or names the model to fit."""
    return Kriging(readings, context, neighbours, scale, variogram)
