"""The scale that values are kriged on, and the way back from it."""

from dataclasses import dataclass

import numpy as np

from radmap_core.physics.lattice import Array

_SKEWED = 4  # how much longer the upper tail is than the lower; log-normal values then span a factor of 16


@dataclass(frozen=True)
class Scale:
    name: str = "linear"  # or "log"
    shift: float = 0.0  # lifts readings at or below 0 to where they have a logarithm

    @classmethod
    def of(cls, values: Array, name: str = "auto") -> "Scale":
        """Logarithms only when the bulk of the values is skewed: they would shrink a few lone peaks away."""
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
        if name == "linear" or (name == "auto" and not high - middle > _SKEWED * (middle - low) > 0):
            return cls()
        lowest = min(float(values.min()), 0.0)
        lifted = values[values > lowest] - lowest
        return cls("log", (float(np.quantile(lifted, 0.1)) / 4 if len(lifted) else 1.0) - lowest)

    def forward(self, values: Array) -> Array:
        return np.log(values + self.shift) if self.name == "log" else values

    def slope(self, values: Array) -> Array:
        return 1 / (values + self.shift) if self.name == "log" else np.ones_like(values)

    def back(self, mean: Array, scatter: Array, doubt: Array) -> tuple[Array, Array]:
        """The mean and σ in the readings' unit.

        On this scale, readings have the variance `scatter` about `mean`, and the estimate has `doubt`.
        """
        if self.name == "linear":
            return mean, np.sqrt(doubt)
        # Beyond this the mean would rest on a tail that no reading has shown, so only σ grows further.
        level = np.exp(mean + np.minimum(scatter, 2) / 2)
        return level - self.shift, level * np.sqrt(np.expm1(np.minimum(doubt, 9)))
