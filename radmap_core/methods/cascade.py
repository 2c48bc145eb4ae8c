"""A cascade-correlation network for regression.

It starts as a ridge regression. Each new tanh unit sees the inputs and all earlier units, is trained to
follow what the output still gets wrong, and is then frozen.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from radmap_core.physics.lattice import Array

MAX_UNITS = 25
_PATIENCE = 4  # units in a row that bring no gain
_CANDIDATES, _STEPS, _RATE = 8, 80, 0.08
_DECAY, _RIDGE = 2e-3, 2e-2


@dataclass(frozen=True)
class Cascade:
    low: Array  # inputs are held to the range seen in training, so the output is bounded
    high: Array
    centre: Array
    spread: Array
    hidden: Array  # a row a unit: weights of 1, the inputs and the earlier units, then zeros
    output: Array  # weights of 1, the inputs and the units

    @property
    def units(self) -> int:
        return len(self.hidden)

    def signals(self, inputs: Array) -> Array:
        """1, the scaled inputs and each unit's activity, for every case."""
        known = 1 + len(self.centre)
        signals = np.ones((len(inputs), known + self.units))
        signals[:, 1:known] = (inputs.clip(self.low, self.high) - self.centre) / self.spread
        for column, weights in enumerate(self.hidden, known):
            signals[:, column] = np.tanh(signals[:, :column] @ weights[:column])
        return signals

    def strain(self, inputs: Array) -> Array:
        """By how much the output might have moved, had inputs beyond the training range not been held."""
        beyond = (inputs - inputs.clip(self.low, self.high)) / self.spread
        return np.linalg.norm(beyond * self.output[1 : 1 + len(self.centre)], axis=1)

    def __call__(self, inputs: Array) -> Array:
        return self.signals(inputs) @ self.output


def _ridge(signals: Array, target: Array, weight: Array) -> Array:
    penalty = np.diag([1e-12] + [_RIDGE] * (signals.shape[1] - 1))
    return np.linalg.solve((signals.T * weight) @ signals + penalty, (signals.T * weight) @ target)


def _best_candidate(signals: Array, error: Array, rng: np.random.Generator) -> Array:
    """The weights of the unit that covaries most with `error` (weighted, of mean 0), by Adam on a pool."""
    pool = rng.standard_normal((signals.shape[1], _CANDIDATES)) / np.sqrt(signals.shape[1])
    pace, size = np.zeros_like(pool), np.zeros_like(pool)
    for step in range(1, _STEPS + 1):
        activity = np.tanh(signals @ pool)
        slope = signals.T @ ((1 - activity**2) * error[:, None]) * np.sign(error @ activity) - _DECAY * pool
        pace, size = 0.9 * pace + 0.1 * slope, 0.99 * size + 0.01 * slope**2
        pool += _RATE * pace / (1 - 0.9**step) / (np.sqrt(size / (1 - 0.99**step)) + 1e-9)
    return pool[:, np.argmax(np.abs(error @ np.tanh(signals @ pool)))]


def linear(inputs: Array, target: Array, weight: Array) -> Cascade:
    """The network with no hidden unit."""
    varies = np.ptp(inputs, axis=0) > 1e-6
    spread = np.where(varies, inputs.std(0), 1)
    empty = np.zeros((0, 1 + inputs.shape[1]))
    network = Cascade(inputs.min(0), inputs.max(0), inputs.mean(0), spread, empty, np.zeros(0))
    return replace(network, output=_ridge(network.signals(inputs), target, weight / weight.sum()))


def _grown(
    network: Cascade, inputs: Array, target: Array, weight: Array, rng: np.random.Generator
) -> Cascade:
    signals = network.signals(inputs)
    error = target - signals @ network.output
    unit = _best_candidate(signals, weight * error / (np.sqrt(weight @ error**2) + 1e-12), rng)
    signals = np.column_stack([signals, np.tanh(signals @ unit)])
    hidden = np.pad(np.vstack([network.hidden, unit]), ((0, 0), (0, 1)))
    return replace(network, hidden=hidden, output=_ridge(signals, target, weight))


def grow(
    inputs: Array,
    target: Array,
    weight: Array,
    score: Callable[[Cascade], float],
    rng: np.random.Generator,
    units: int | None = None,
) -> Cascade:
    """Add units until `score`, taken on other cases, stops rising; or add exactly `units`."""
    weight = weight / weight.sum()
    best = network = linear(inputs, target, weight)
    record = score(best)
    while network.units < (min(best.units + _PATIENCE, MAX_UNITS) if units is None else units):
        network = _grown(network, inputs, target, weight, rng)
        if (now := score(network)) > record + 1e-4 * (1 - record):
            best, record = network, now
    return best if units is None else network
