"""Simulated flights: lines as pilots fly them, and the errors that they carry."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from radmap_core.physics.lattice import Array


@dataclass(frozen=True)
class Flight:
    height: float = 30.0  # m above the ground
    spacing: float = 30.0  # m between lines
    step: float = 12.0  # m between readings, which are a second apart
    heading: float = 0.0  # degrees from north
    wander: float = 0.05  # σ off the line, as a share of the spacing
    sway: float = 0.04  # σ of the height, as a share of it
    gaps: float = 0.0  # share of the readings that are lost, in stretches
    level_error: float = 0.0  # relative σ of the gain of each line
    drift_error: float = 0.0  # relative σ of a gain that drifts along a line
    position_error: float = 0.0  # m


@dataclass(frozen=True)
class Track:
    x: Array
    y: Array
    height: Array
    time: Array
    line: Array
    gain: Array


def _slow_noise(count: int, samples: float, rng: Generator) -> Array:
    """Unit noise that changes over about `samples` readings."""
    return gaussian_filter1d(rng.standard_normal(count), samples, mode="wrap") * np.sqrt(
        2 * np.sqrt(np.pi) * samples
    )


def fly(flight: Flight, bounds: tuple[float, float, float, float], rng: Generator) -> Track:
    """Back and forth over a box."""
    west, south, east, north = bounds
    turn = np.exp(-1j * np.radians(flight.heading))
    corners = (np.array([1 + 1j, 1 - 1j]) * (east - west) / 2).real + 1j * np.array([1, -1]) * (
        north - south
    ) / 2
    width, length = np.abs((corners / turn).real).max(), np.abs((corners / turn).imag).max()
    across, along = (
        (np.arange(count) - (count - 1) / 2) * gap
        for gap, count in (
            (flight.spacing, int(2 * width / flight.spacing) + 1),
            (flight.step, int(2 * length / flight.step) + 1),
        )
    )
    line = np.repeat(np.arange(len(across)), len(along))
    onward = (
        np.tile(along, len(across)) * (1 - 2 * (line % 2))
        + rng.uniform(-0.5, 0.5, len(across))[line] * flight.step
    )
    count, samples = len(line), max(3 * flight.height / flight.step, 2)
    place = (
        across[line] + flight.wander * flight.spacing * _slow_noise(count, 2 * samples, rng) + 1j * onward
    ) * turn
    x, y = place.real + (west + east) / 2, place.imag + (south + north) / 2
    height = flight.height * np.exp(flight.sway * _slow_noise(count, samples, rng))
    level = flight.level_error * rng.standard_normal(len(across))[line]
    gain = np.exp(level + flight.drift_error * _slow_noise(count, samples, rng))
    inside = (x >= west) & (x <= east) & (y >= south) & (y <= north)
    time = np.cumsum(inside) + 10.0 * line
    luck = _slow_noise(count, 2 * samples, rng)
    kept = inside & (luck >= np.quantile(luck, flight.gaps))
    return Track(x[kept], y[kept], height[kept], time[kept], line[kept], gain[kept])
