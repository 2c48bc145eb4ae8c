"""A tile's inversion as a `Solution`: σ from draws of its error, and what was fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from radmap_core.methods.base import Readings, height_gain
from radmap_core.methods.gp import blobs
from radmap_core.methods.gp.inversion import Inversion
from radmap_core.methods.gp.model import BACKGROUND, HEIGHT
from radmap_core.methods.gp.prior import transfer
from radmap_core.methods.gp.search import THRESHOLD, strength_sigma
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.methods.tiles import Solution
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array

_DRAWS = 16


@dataclass(frozen=True)
class Detector:
    """What a rate from the ground would be logged as, and the variance of that reading."""

    correction: HeightCorrection
    slope: float
    background: float
    counting: tuple[float, float]  # the variance at no signal, and its rise with the rate
    relative_variance: float

    def __call__(self, points: Readings, rate: Array) -> tuple[Array, Array]:
        gain = (self.correction.gain(points) / height_gain(points, self.correction.context)) ** self.slope
        value = rate * gain + self.background
        floor, rise = self.counting
        return value, floor + rise * np.maximum(value, 0) + self.relative_variance * value**2


def _detector(inversion: Inversion) -> Detector:
    model, state, prior = inversion.model, inversion.state, inversion.beliefs.prior
    factor, white = np.exp(2 * prior.logs[3:5])
    single, rate = (
        factor * inversion.observations.variance * inversion.tile.merged,
        np.maximum(state.expected, 0),
    )
    rise = np.cov(single, rate, ddof=0)[0, 1] / (rate.var() + 1e-6 * rate.mean() ** 2 + 1e-30)
    rise = float(np.clip(rise, 0, single.mean() / (rate.mean() + 1e-30)))
    c = state.unknowns.coefficients
    counting = float(single.mean() - rise * rate.mean()), rise
    shared = white + float(np.sum(prior.drifts**2))
    return Detector(
        model.correction,
        float(1 + c[HEIGHT]),
        float(model.background_sigma * c[BACKGROUND]),
        counting,
        shared,
    )


def _settings(inversion: Inversion, detector: Detector) -> dict[str, float]:
    prior, state = inversion.beliefs.prior, inversion.state
    sigma, length, smoothness = prior.field
    noise = prior.noise(inversion.observations.variance * inversion.tile.merged / state.rate**2)
    settings = {
        "prior_sigma": sigma,
        "prior_length": length * inversion.tile.lattice.cell,
        "prior_smoothness": smoothness,
        "relative_noise": np.sqrt(np.median(noise)),
        "line_drift": np.hypot(*prior.drifts[:2]),
        "line_level": prior.drifts[2],
        "fitted_background": detector.background,
        "height_exponent": 1 + (detector.correction.exponent - 1) * detector.slope,
        "water_share": inversion.model.water_share(state.unknowns.coefficients),
        "source_threshold": THRESHOLD,
    }
    return {key: float(value) for key, value in settings.items()}


def _sources(inversion: Inversion) -> list[dict[str, float]]:
    lattice = inversion.tile.lattice
    return [
        {
            "x": round(lattice.west + (column + 0.5) * lattice.cell, 2),
            "y": round(lattice.north - (row + 0.5) * lattice.cell, 2),
            "strength": float(f"{np.exp(strength) * lattice.cell**2:.4g}"),
            "width": round(float(np.exp(width)) * lattice.cell, 2),
            "z": round(significance, 1),
        }
        for (strength, row, column, width), significance in zip(
            inversion.model.sources(inversion.state.unknowns.coefficients).tolist(),
            inversion.significance.tolist(),
            strict=True,
        )
    ]


def summarise(inversion: Inversion) -> Solution:
    model, state, tile, linear = inversion.model, inversion.state, inversion.tile, inversion.linear()
    errors, c = linear.errors(_DRAWS, inversion.rng), state.unknowns.coefficients
    logs = errors.field + np.tensordot(
        errors.coefficients[:, :BACKGROUND].astype(np.float32), model.log_slopes(c), 1
    )
    # Few draws give a noisy variance, and the true one changes slowly.
    log_variance = gaussian_filter(np.mean(logs**2, axis=0), max(0.6 * model.height_in_cells, 1))
    compact = np.array([blobs.draw(model.sources(c + each), model.shape) for each in errors.coefficients])
    compact -= state.ground - state.diffuse
    sigma = np.sqrt(state.diffuse**2 * np.expm1(np.minimum(log_variance, 4)) + np.mean(compact**2, axis=0))
    absolute = state.diffuse * logs + compact

    height = model.height_in_cells * tile.lattice.cell
    blur = transfer(tile.context.kernel, height, tile.lattice.cell, inversion.filtered.k)
    rates = inversion.filtered(np.concatenate([state.ground[None], absolute]), blur)
    rate_variance = np.mean((rates[1:] / np.maximum(rates[0], 1e-3 * state.ground)) ** 2, axis=0)

    source_sigma = strength_sigma(linear, inversion.rng)
    row, column = tile.lattice.index(tile.readings.x, tile.readings.y)
    surveyed = np.zeros(model.shape)
    surveyed[row, column] = 1
    surveyed = gaussian_filter(
        surveyed, max(model.height_in_cells, tile.context.spacing / tile.lattice.cell / 2)
    )
    surveyed = np.clip(2 * surveyed / np.median(surveyed[row, column]) - 1, 0, 1)
    detector = _detector(inversion)
    return Solution(
        state.ground.astype(np.float32),
        sigma.astype(np.float32),
        ErrorSpectrum.of(absolute / sigma * surveyed, tile.lattice.cell),
        np.sqrt(gaussian_filter(rate_variance, 1)).astype(np.float32),
        detector,
        (source_sigma * tile.lattice.cell**2).astype(np.float32),
        _sources(inversion),
        _settings(inversion, detector),
    )
