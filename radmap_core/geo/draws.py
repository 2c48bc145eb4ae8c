"""Plausible maps, for questions that σ alone cannot answer: the σ of a sum, or the chance of a level."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from radmap_core.geo.map import Map
from radmap_core.physics.fields import ErrorSpectrum, random_fields
from radmap_core.physics.lattice import Array


def draw_maps(source: Map, count: int, seed: int = 0) -> Iterator[Array]:
    """Log-normal maps with the mean, σ and error spectrum of `source`, which lies on a metric grid."""
    if source.sigma is None:
        raise ValueError("A map without σ has no draws.")
    cell = source.grid.lattice.cell
    rng = np.random.default_rng(seed)
    # An estimate at or below 0 has no log-normal, so such a cell scatters about its value by σ all the same.
    scale = np.maximum(source.estimate, np.maximum(source.sigma / 10, 1e-30))
    shared = np.log1p(source.scale_error**2)
    local = np.maximum(np.log1p((source.sigma / scale) ** 2) - shared, 0)
    spread, centre = np.sqrt(local), -(local + shared) / 2
    errors = source.errors or ErrorSpectrum.smooth(3 * cell)
    for error in islice(random_fields(errors, source.grid.shape, cell, rng), count):
        calibration = np.sqrt(shared) * rng.standard_normal()
        yield source.estimate + scale * np.expm1(centre + spread * error + calibration)
