"""Scales on which skewed values are nearer to Gaussian, and the way back from them."""

from dataclasses import dataclass

import numpy as np

from radmap_core.physics.lattice import Array

SCALES = ("linear", "root", "log")


@dataclass(frozen=True)
class Scale:
    name: str = "linear"
    shift: float = 0.0  # lifts readings at or below 0 to where they have a root and a logarithm

    @classmethod
    def of(cls, name: str, values: Array) -> "Scale":
        if name == "linear":
            return cls()
        lowest = min(float(values.min()), 0.0)
        lifted = values[values > lowest] - lowest
        return cls(name, (float(np.quantile(lifted, 0.1)) / 4 if len(lifted) else 1.0) - lowest)

    def forward(self, values: Array) -> Array:
        if self.name == "linear":
            return values
        return (np.sqrt if self.name == "root" else np.log)(values + self.shift)

    def back(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The mean and σ, in the readings' unit, of what is Gaussian on this scale."""
        if self.name == "linear":
            return mean, np.sqrt(variance)
        if self.name == "root":
            square = np.maximum(mean, 0) ** 2
            return square + variance - self.shift, np.sqrt(variance * (4 * square + 2 * variance))
        variance = np.minimum(variance, 9)  # a factor of 20 already says that nothing is known
        level = np.exp(mean + variance / 2)
        return level - self.shift, level * np.sqrt(np.expm1(variance))
