"""A tile's inversion as a `Solution`, with what was fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from radmap_core.methods.base import Readings, height_gain
from radmap_core.methods.gp.agreement import line_agreement
from radmap_core.methods.gp.inversion import Inversion
from radmap_core.methods.gp.model import CANOPY
from radmap_core.methods.gp.posterior import Posterior
from radmap_core.methods.gp.search import THRESHOLD
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.methods.tiles import Solution
from radmap_core.physics.lattice import Array
from radmap_core.physics.terrain import WATER_SHARE

_CANOPY_DOUBT = 0.5  # of the canopy term's prior σ
_LEAST_DOUBT = 0.01  # of a cell: the operator itself is no better
_SHARPENING = 2.0  # a strip stands out this much more on the ground than in the readings
_BACKGROUND_DOUBT = 0.6  # of a possible background
_BRIGHT_WATER, _DRIED_UP = 0.1, 0.6  # shares of the land's strength


@dataclass(frozen=True)
class Detector:
    """What a rate from the ground would be logged as, and the variance of that reading."""

    correction: HeightCorrection
    counting: tuple[float, float]  # the variance at no signal, and its rise with the rate
    relative_variance: float

    def __call__(self, points: Readings, rate: Array) -> tuple[Array, Array]:
        gain = self.correction.gain(points) / height_gain(points, self.correction.context)
        value = rate * gain * np.exp(self.relative_variance / 2)
        floor, rise = self.counting
        return value, floor + rise * value + self.relative_variance * value**2


def _detector(inversion: Inversion) -> Detector:
    model, state, prior = inversion.model, inversion.state, inversion.beliefs.prior
    factor, white = prior.counting_factor**2, prior.white**2
    single, rate = factor * inversion.observations.variance * inversion.tile.merged, state.rate
    rise = np.cov(single, rate, ddof=0)[0, 1] / (rate.var() + 1e-6 * rate.mean() ** 2 + 1e-30)
    rise = float(np.clip(rise, 0, single.mean() / (rate.mean() + 1e-30)))
    counting = float(single.mean() - rise * rate.mean()), rise
    shared = white + float(np.sum(prior.drifts**2))
    return Detector(model.correction, counting, shared)


def _possible_background(inversion: Inversion) -> float:
    """What the water reads beyond what water should: a background, or else shallows and mud."""
    model, state = inversion.model, inversion.state
    share = model.water_share(state.unknowns.coefficients)
    if not _BRIGHT_WATER < share < _DRIED_UP:
        return 0.0
    return float(np.average(state.diffuse, weights=model.water**4) * (1 - WATER_SHARE / share))


def _drift_nearby(inversion: Inversion) -> Array:
    """The root mean square of the lines' fitted gains around each cell, which may be the ground's."""
    tile, reach = inversion.tile, inversion.model.height_in_cells
    count, total = np.zeros((2, *tile.lattice.shape))
    where = tile.lattice.index(tile.readings.x, tile.readings.y)
    np.add.at(count, where, 1)
    np.add.at(total, where, inversion.state.unknowns.drift**2)
    return np.sqrt(gaussian_filter(total, reach) / (gaussian_filter(count, reach) + 1e-12))


def _settings(inversion: Inversion, detector: Detector) -> dict[str, float]:
    prior, state = inversion.beliefs.prior, inversion.state
    noise = prior.noise(inversion.observations.variance * inversion.tile.merged / state.rate**2)
    settings = {
        "prior_sigma": prior.sigma,
        "prior_length": prior.length * inversion.tile.lattice.cell,
        "prior_smoothness": prior.smoothness,
        "regional_sigma": prior.regional_sigma,
        "regional_length": prior.regional_length * inversion.tile.lattice.cell,
        "relative_noise": np.sqrt(np.median(noise)),
        "line_drift": np.linalg.norm(prior.drifts[:-1]),
        "largest_drift": np.abs(state.unknowns.drift).max(),
        "line_level": prior.line_level,
        "possible_background": _possible_background(inversion),
        "height_exponent": detector.correction.exponent,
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


def summarise(posterior: Posterior, ground: Array, sigma: Array) -> Solution:
    """`ground` and `sigma` are the posterior's own, or a refinement of them."""
    inversion = posterior.inversion
    height, field = inversion.model.height_in_cells, inversion.state.unknowns.field
    detector, agreement = _detector(inversion), line_agreement(inversion)
    # Detail that neighbouring lines do not confirm stays on the map, since it may be real. But it counts in
    # σ, and a new line is not expected to repeat it.
    unconfirmed = (1 - agreement) * (field - field.mean())
    # Forest may really hold more than the fields beside it, so the fitted canopy term stays in doubt.
    doubt = gaussian_filter(unconfirmed**2, height) + (_CANOPY_DOUBT * inversion.model.canopy) ** 2
    doubt += _LEAST_DOUBT**2 + (_SHARPENING * np.expm1(_drift_nearby(inversion))) ** 2
    variance = sigma**2 + doubt * ground**2 + (_BACKGROUND_DOUBT * _possible_background(inversion)) ** 2
    cleared = np.exp(-inversion.state.unknowns.coefficients[CANOPY] * inversion.model.canopy)
    as_seen = (
        ground + inversion.state.ground - posterior.ground + inversion.state.diffuse * np.expm1(-unconfirmed)
    )
    return Solution(
        (cleared * ground).astype(np.float32),
        (cleared * np.sqrt(variance)).astype(np.float32),
        posterior.error_spectrum(),
        np.hypot(posterior.rate_sigma(), gaussian_filter(unconfirmed, height)).astype(np.float32),
        detector,
        _sources(inversion),
        _settings(inversion, detector) | {"line_agreement": agreement},
        as_seen.astype(np.float32),
    )
