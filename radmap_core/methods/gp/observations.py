"""Readings as the inversion weighs them: their counting noise, and the errors that a flight line shares."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.spatial import cKDTree

from radmap_core.methods.base import Readings
from radmap_core.methods.tiles import Tile
from radmap_core.physics.lattice import Array

# A line's gain drifts over these many heights of track. The last is the level of the whole line.
DRIFT_LENGTHS = (2.0, 10.0, 1e6)
_NEAR, _WIDE = 9, 80  # readings over which a variance is averaged: usually, and under few counts
_FEW_COUNTS = 2.0
_UNKNOWN_NOISE = 0.02  # where the search starts when the unit tells nothing of the counts


def _along_lines(readings: Readings) -> tuple[Array, Array]:
    """Each reading's line, and its metres along it. Without lines or times, each reading stands alone."""
    time = readings.time
    timed = time is not None and np.isfinite(time).all() and np.ptp(time) > 0
    if readings.line is None and not timed:
        return np.arange(len(readings)), np.zeros(len(readings))
    line = (
        np.zeros(len(readings), int)
        if readings.line is None
        else np.unique(readings.line, return_inverse=True)[1]
    )
    along = np.zeros(len(readings))
    for own in np.split(np.argsort(line, kind="stable"), np.cumsum(np.bincount(line))[:-1]):
        xy = readings.xy[own]
        order = np.argsort(time[own] if timed and time is not None else xy[:, np.ptp(xy, axis=0).argmax()])
        along[own[order[1:]]] = np.cumsum(np.hypot(*np.diff(xy[order], axis=0).T))
    return line, along


def _nearest(readings: Readings, count: int, rows: Array | slice = slice(None)) -> Array:
    """Each reading itself, and then its neighbours."""
    return cKDTree(readings.xy).query(readings.xy[rows], np.arange(1, min(count, len(readings)) + 1))[1]


def _counting_variance(tile: Tile, scale: float) -> Array:
    """A few counts say little about their own variance, and weighing by it would pull the map down."""
    readings, around = tile.readings, _nearest(tile.readings, _NEAR)
    assert readings.variance is not None
    single = readings.variance * tile.merged
    shared = single[around].mean(1)
    if len(few := np.flatnonzero(readings.value[around].mean(1) ** 2 < _FEW_COUNTS * shared)):
        shared[few] = single[_nearest(readings, _WIDE, few)].mean(1)
    shared /= tile.merged
    return np.where(readings.value**2 > 400 * shared, readings.variance, shared) + (1e-4 * scale) ** 2


def _guessed_variance(tile: Tile, scale: float) -> Array:
    """In proportion to the gross rate, and no less than the scatter between the nearest readings."""
    value, around = tile.readings.value, _nearest(tile.readings, _NEAR)
    gross = (np.abs(value)[around].mean(1) + 0.05 * scale + 4 * max(-float(value.min()), 0)) / tile.merged
    scatter = (value - value[around[:, :3]].mean(1)) ** 2 / gross
    # The square of white noise about a mean of three has a median of 0.3 times its variance.
    return gross * max(_UNKNOWN_NOISE**2 * scale, float(np.median(scatter)) / 0.3)


@dataclass(frozen=True)
class Observations:
    xy: Array
    height: Array
    value: Array
    variance: Array  # from counting, up to a factor that is fitted
    counted: bool  # whether that factor should be 1
    offset: float  # log(value + offset) is close to normal, also for a few counts or a net value below 0
    line: Array
    along: Array  # in heights

    @classmethod
    def of(cls, tile: Tile) -> "Observations":
        readings = tile.readings
        assert readings.height is not None
        value, scale = readings.value, float(np.abs(readings.value).mean()) or 1e-6
        estimate = _guessed_variance if readings.variance is None else _counting_variance
        variance = estimate(tile, scale)
        offset = 6 * float(np.sqrt(np.quantile(variance, 0.2))) + 2 * max(-float(value.min()), 0)
        line, along = _along_lines(readings)
        counted = readings.variance is not None
        return cls(
            readings.xy,
            readings.height,
            value,
            variance,
            counted,
            offset,
            line,
            along / np.median(readings.height),
        )

    def __len__(self) -> int:
        return len(self.value)

    def drift_correlations(self, groups: Array) -> list[Array]:
        """Between the members of each group, for each drift length."""
        line, along = self.line[groups], self.along[groups].astype(np.float32)
        same = line[:, :, None] == line[:, None, :]
        squared = (along[:, :, None] - along[:, None, :]) ** 2
        return [same * np.exp(np.maximum(squared * (-1.5 / length**2), -30)) for length in DRIFT_LENGTHS]

    def drift_factor(self, sigmas: Array) -> csr_array:
        """Z with Z·Zᵀ close to the covariance of the drifts: straight pieces between knots on each line."""
        factors = []
        for length, sigma in zip(DRIFT_LENGTHS, sigmas, strict=True):
            knot, share = np.divmod(self.along / length, 1)
            first = self.line * (int(knot.max()) + 2) + knot.astype(int)
            columns = np.unique(np.column_stack([first, first + 1]).ravel(), return_inverse=True)[1]
            weights = np.column_stack([1 - share, share])
            weights *= sigma / np.linalg.norm(weights, axis=1, keepdims=True)
            factors.append(csr_array((weights.ravel(), columns, 2 * np.arange(len(self) + 1))))
        return hstack(factors, format="csr")
