"""Plausible maps, for questions that σ alone cannot answer: the σ of a sum, or the chance of a level.

Each cell is log-normal with the map's estimate as its mean and the map's σ. Cells are tied together by the
map's error spectrum, and by one factor that they all share, its scale error.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from radmap_core.geo.map import Map
from radmap_core.physics.fields import ErrorSpectrum, random_fields
from radmap_core.physics.lattice import Array


def _log_normal(estimate: Array, sigma: Array) -> tuple[Array, Array]:
    """The scale and log-variance v of each cell, which is estimate + scale·(exp(N(−v/2, v)) − 1)."""
    # An estimate at or below 0 has no log-normal, so such a cell scatters about its value by σ all the same.
    scale = np.maximum(estimate, np.maximum(sigma / 10, 1e-30))
    return scale, np.log1p((sigma / scale) ** 2)


def margin(estimate: Array, sigma: Array, level: Array | float) -> Array:
    """By how many σ each cell lies above `level`: Φ(margin) is its chance of reaching that level."""
    scale, variance = _log_normal(estimate, sigma)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        needed = np.log1p(np.maximum((level - estimate) / scale, -1))
        score = -(needed + variance / 2) / np.sqrt(variance)
    return np.where(variance == 0, np.where(estimate >= level, np.inf, -np.inf), score)


def exceedance(source: Map, level: float) -> Array:
    """The share of plausible maps in which each cell reaches `level`, in closed form."""
    from scipy.special import ndtr

    if source.sigma is None:
        raise ValueError("A map without σ gives no chances.")
    return ndtr(margin(source.estimate, source.sigma, np.float32(level)))  # type: ignore[arg-type]


def error_spectrum(source: Map) -> ErrorSpectrum:
    """The map's own, or for a map without one, errors that are alike over three cells."""
    return source.errors or ErrorSpectrum.smooth(3 * source.grid.lattice.cell)


def draw_maps(source: Map, count: int, seed: int = 0) -> Iterator[Array]:
    """Maps with the mean, σ and error spectrum of `source`, which lies on a metric grid."""
    if source.sigma is None:
        raise ValueError("A map without σ has no draws.")
    rng = np.random.default_rng(seed)
    scale, variance = _log_normal(source.estimate, source.sigma)
    shared = np.minimum(np.float32(np.log1p(source.scale_error**2)), variance)
    spread, shared_spread = np.sqrt(variance - shared), np.sqrt(shared)
    fields = random_fields(error_spectrum(source), source.grid.shape, source.grid.lattice.cell, rng)
    for error in islice(fields, count):
        calibration = shared_spread * rng.standard_normal()
        yield source.estimate + scale * np.expm1(spread * error + calibration - variance / 2)


def draws_to_make(source: Map) -> int:
    """Enough for a spread to be known within a tenth. A large map, which averages more cells, gets fewer."""
    return int(np.clip(1e8 / source.estimate.size, 20, 100))


def without_scale_error(source: Map) -> Map:
    """The map with only the errors that differ from place to place, for contrasts within it."""
    if source.sigma is None:
        return source
    local = np.maximum(source.sigma**2 - (source.scale_error * source.estimate) ** 2, 0)
    return replace(source, sigma=np.sqrt(local / (1 + source.scale_error**2)), scale_error=0.0)
