"""What a simulated site gains for work on dose rates: forest, spectral windows and a walk."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from radmap_core.physics.flights import Track
from radmap_core.physics.grounds import Landscape
from radmap_core.physics.kernels import AirSoilKernel, Kernel
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.scenes import Scene

_KEPT_BY_TREES = 1.3  # forest holds more fallout than open ground
_BACKGROUND_SHARES = np.array([0.66, 0.16, 0.13, 0.05])


def _with_canopy(scene: Scene, canopy: Array | None) -> Scene:
    return replace(scene, site=replace(scene.site, whole=replace(scene.site.whole, canopy=canopy)))


def forested(scene: Scene, seed: int) -> Scene:
    """The scene with woods on about 40% of its land: 8 to 20 m tall, and at most 60% of the flight height."""
    landscape = Landscape(scene.site.lattice, scene.lattice.cell, np.random.default_rng([seed, 2]))
    water = scene.site.whole.water
    cover = np.clip((landscape.field(20, 2) - 0.25) * 12, 0, 1) * (1 if water is None else water == 0)
    trees = np.clip(14 + 3 * landscape.field(10, 1.5), 8, 20) * min(1, 0.03 * scene.flight.height)
    return replace(
        _with_canopy(scene, cover * trees), ground=scene.ground * (1 + (_KEPT_BY_TREES - 1) * cover)
    )


def window_rates(scene: Scene, track: Track, background: float) -> Array:
    """The expected cps of scattered caesium, direct caesium and two natural windows, a row each.

    Neither caesium window follows the default kernel, so that no inversion meets its own physics: direct
    photons get the air and soil-angle terms, and scattered ones pass air and trees more easily.
    """
    canopy = scene.site.whole.canopy
    thinned = _with_canopy(scene, None if canopy is None else 0.75 * canopy)
    scattered, direct = 0.68 * thinned.rate(track, Kernel(0.0055)), 0.32 * scene.rate(track, AirSoilKernel())
    caesium = np.pad(np.maximum([scattered, direct], 0), ((0, 2), (0, 0)))
    return caesium + background * _BACKGROUND_SHARES[:, None]


def wander(lattice: Lattice, count: int, rng: Generator) -> tuple[Array, Array]:
    """A winding path of `count` steps of half a cell, which turns back at the edges."""
    heading = rng.uniform(0, 2 * np.pi) + np.cumsum(gaussian_filter1d(rng.normal(0, 0.15, count), 3))
    path = np.cumsum(np.exp(1j * heading)) * lattice.cell / 2
    west, south, east, north = lattice.bounds

    def folded(along: Array, low: float, high: float) -> Array:
        return low + np.abs((along + rng.uniform(0, high - low)) % (2 * (high - low)) - (high - low))

    return folded(path.real, west, east), folded(path.imag, south, north)
