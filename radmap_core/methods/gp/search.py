"""Looks for compact sources in what the smooth ground leaves unexplained."""

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from radmap_core.methods.gp import blobs
from radmap_core.methods.gp.linear import Linear
from radmap_core.physics.lattice import Array

THRESHOLD = 5.0  # σ
_PROBES, _CANDIDATES = 32, 24


def strength_sigma(linear: Linear, rng: np.random.Generator) -> Array:
    """The σ with which the sum of a point source in each cell is known, by random probes."""
    probes = (linear.beliefs.whiten.T @ rng.choice([-1.0, 1.0], (len(linear.noise), _PROBES))).T
    information = np.mean(linear.model.adjoint(probes * linear.relative).astype(float) ** 2, axis=0)
    return (gaussian_filter(information, 0.8) + 1e-60) ** -0.5


def new_sources(linear: Linear, weights: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sources as `blobs` takes them, and the significance of each."""
    model, sigma = linear.model, strength_sigma(linear, rng)
    score = model.adjoint(weights * linear.relative) * sigma
    # Far outside the track every cell scores alike, and a source there could be of any strength.
    score[sigma > 4 * np.median(model.tile.lattice.sample(sigma, *model.tile.readings.xy.T)) * 3] = 0
    # Ground with sharp edges scores far from 0 in both directions; sources do so in one.
    least = max(THRESHOLD, -1.1 * float(score.min()))
    peaks = (score == maximum_filter(score, 2 * round(1.5 * model.height_in_cells) + 3)) & (
        score > 0.75 * least
    )
    row, column = np.nonzero(peaks)
    best = np.argsort(-score[peaks])[:_CANDIDATES]
    width = np.log(max(model.height_in_cells / 4, 0.3))
    sources = np.column_stack([np.zeros(len(best)), row[best], column[best], np.full(len(best), width)])
    if not len(sources):
        return sources, np.zeros(0)
    signals = (
        model.forward(np.array([blobs.draw(source[None], model.shape) for source in sources]))
        * linear.relative
    )
    information = (signals * linear.roughly_solved(signals)).sum(1)
    significance = signals @ weights / np.sqrt(information)
    kept = significance > least
    sources[kept, 0] = np.log(significance[kept] / np.sqrt(information[kept]))
    return sources[kept], significance[kept]
