"""Inverse-distance weighting of the height-corrected readings."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.base import Context, Estimate, Readings, height_gain
from radmap_core.physics.lattice import Array, Lattice


class InverseDistance:
    def __init__(self, readings: Readings, context: Context, power: float, neighbours: int) -> None:
        self.context, self.power, self.neighbours = context, power, min(neighbours, len(readings))
        self.values = readings.value / height_gain(readings, context)
        self.tree = cKDTree(readings.xy)
        self.settings: dict[str, Any] = {"power": power, "neighbours": self.neighbours}

    def _at(self, xy: Array) -> Array:
        distance, index = self.tree.query(xy, np.arange(1, self.neighbours + 1), workers=-1)
        weight = np.maximum(distance, 1e-6) ** -self.power
        return (weight * self.values[index]).sum(1) / weight.sum(1)

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        x, y = lattice.centres()
        value = np.full(lattice.shape, np.nan, np.float32)
        value[wanted] = self._at(np.column_stack([x[wanted], y[wanted]]))
        return Estimate(value)

    def predict(self, points: Readings) -> Estimate:
        return Estimate(self._at(points.xy) * height_gain(points, self.context))


def fit(readings: Readings, context: Context, power: float = 2.0, neighbours: int = 12) -> InverseDistance:
    return InverseDistance(readings, context, power, neighbours)
