"""The readings that a template is fitted to, and what each is worth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.base import Readings
from radmap_core.methods.geometry import position_groups
from radmap_core.methods.track import Hold, Track
from radmap_core.physics.lattice import Array

_SHARED_ERROR = 0.3  # the part of their error that readings from one spot have in common


def fresh(readings: Readings, track: Track | None, hold: Hold | None = None) -> Readings:
    """The readings in the order of time, without the rows that only repeat a held display."""
    if readings.time is None or track is None:
        return replace(readings, time=None)
    readings = readings[np.argsort(readings.time, kind="stable")]
    if hold is None or readings.time is None:
        return readings
    repeats = np.abs(np.diff(readings.time - hold.age(readings.time))) < hold.period / 2
    return readings[np.append(True, ~(repeats & (np.diff(readings.value) == 0)))]


def worth(place: Array, step: float) -> Array:
    """The weight of each reading: 1 when it is alone, and about 3 for all of a parked robot's together."""
    group = position_groups(np.column_stack([place.real, place.imag]), step)
    return 1 / (1 + _SHARED_ERROR * (np.bincount(group)[group] - 1))


@dataclass(frozen=True)
class Scales:
    step: float  # m between neighbouring readings of a moving detector
    span: float  # m across the survey
    floor: float  # readings are fitted as log(value + floor)

    @classmethod
    def of(cls, readings: Readings) -> "Scales":
        span = max(float(np.hypot(np.ptp(readings.x), np.ptp(readings.y))), 1e-3)
        if readings.time is None:
            rows = np.arange(0, len(readings), len(readings) // 5000 + 1)
            distance, index = cKDTree(readings.xy, balanced_tree=False).query(readings.xy[rows], [2])
            steps, first, second = distance[:, 0], readings.value[rows], readings.value[index[:, 0]]
        else:
            steps = np.hypot(np.diff(readings.x), np.diff(readings.y))
            first, second = readings.value[1:], readings.value[:-1]
        # Steps are weighted by their length, so that standing still does not count, up to that of a jump.
        steps = np.sort(steps[steps > 0]) if steps.any() else np.array([span])
        travelled = np.cumsum(steps.clip(max=np.quantile(steps, 0.95)))
        step = float(steps[np.searchsorted(travelled, travelled[-1] / 2)])
        return cls(step, span, _floor(readings.value, first, second))

    def level(self, value: Array) -> Array:
        return np.log(np.maximum(value, -self.floor / 2) + self.floor)


def _floor(value: Array, first: Array, second: Array) -> float:
    """About ten counts, in the survey's own unit: below that, a logarithm would magnify counting noise."""
    low = float(np.quantile(value[value > 0], 0.25)) if value.max() > 0 else 1.0
    total = np.abs(first) + np.abs(second)
    # Two Poisson readings a and b, of q a count, have (a − b)²/(a + b) = q·χ², whose median is 0.455·q.
    count = np.median((first - second)[total > 0] ** 2 / total[total > 0]) / 0.455 if total.any() else 0.0
    return float(np.clip(10 * count, 0.2 * low, 10 * low) - 2 * min(np.quantile(value, 0.005), 0))


def thinned(readings: Readings, scales: Scales, size: int) -> Readings:
    """At most `size` readings: some spread evenly over the ground, the others where readings are high."""
    if len(readings) <= size:
        return readings
    even = worth(readings.x + 1j * readings.y, scales.step)
    level = scales.level(readings.value)
    if readings.time is not None:  # by its neighbours, so that a reading is not picked for its own noise
        level = np.convolve(np.pad(level, 1, mode="edge"), [0.5, 0, 0.5], mode="valid")
    middle = np.median(level)
    high = even * (level - middle - 2 * np.median(np.abs(level - middle))).clip(0, 2) ** 2
    chance = even / even.sum() + 0.6 * high / max(high.sum(), 1e-300)
    for _ in range(6):
        chance = np.minimum(chance * size / chance.sum(), 1)
    return readings[np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0]
