"""Looks for compact sources in what the smooth ground leaves unexplained."""

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from radmap_core.methods.gp import blobs
from radmap_core.methods.gp.linear import Linear
from radmap_core.physics.lattice import Array

THRESHOLD = 5.0  # σ
_WIDE = 3.0  # times the usual width
_PROBES, _CANDIDATES = 32, 24


def strength_sigma(linear: Linear, rng: np.random.Generator) -> Array:
    """The σ with which the sum of a point source in each cell is known, by random probes."""
    probes = (linear.beliefs.whiten.T @ rng.choice([-1.0, 1.0], (len(linear.noise), _PROBES))).T
    information = np.mean(linear.model.adjoint(probes * linear.relative).astype(float) ** 2, axis=0)
    return (gaussian_filter(information, 0.8) + 1e-60) ** -0.5


def score(linear: Linear, weights: Array, sigma: Array) -> Array:
    """By how many σ the readings ask for a point source at each cell."""
    return linear.model.adjoint(weights * linear.relative) * sigma


def new_sources(
    linear: Linear, weights: Array, plumes: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Sources as `blobs` takes them, away from `plumes`, and the significance of each."""
    model, sigma = linear.model, strength_sigma(linear, rng)
    scores = score(linear, weights, sigma)
    # Far outside the track every cell scores alike, and a source there could be of any strength.
    scores[sigma > 12 * np.median(model.tile.lattice.sample(sigma, *model.tile.readings.xy.T))] = 0
    # Ground with sharp edges scores far from 0 in both directions; sources do so in one.
    least = max(THRESHOLD, -1.1 * float(scores.min()))
    peaks = (scores == maximum_filter(scores, 2 * round(1.5 * model.height_in_cells) + 3)) & (
        scores > 0.75 * least
    )
    for place in plumes:
        peaks[np.hypot(*(np.indices(model.shape) - place[:, None, None])) < model.height_in_cells] = False
    row, column = np.nonzero(peaks)
    best = np.argsort(-scores[peaks])[:_CANDIDATES]
    width = np.log(max(model.height_in_cells / 4, 0.3))
    sources = np.column_stack([np.zeros(len(best)), row[best], column[best], np.full(len(best), width)])
    if not len(sources):
        return sources, np.zeros(0)
    wide = sources + np.array([0, 0, 0, np.log(_WIDE)])
    shapes = np.array([blobs.draw(source[None], model.shape) for source in (*sources, *wide)])
    signals = model.forward(shapes) * linear.relative
    information = (signals * linear.roughly_solved(signals)).sum(1).reshape(2, -1)
    significance, as_wide = (signals @ weights).reshape(2, -1) / np.sqrt(information)
    # What a wide shape explains better is the top of a plume, and belongs to the field.
    kept = (significance > least) & (significance > as_wide)
    sources[kept, 0] = np.log(significance[kept] / np.sqrt(information[0, kept]))
    return sources[kept], significance[kept]
