"""The shipped network's training cases: simulated surveys of every kind, each already inverted by `gp`."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from radmap_core import feedback
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.geometry import line_spacing
from radmap_core.methods.gp.inversion import Inversion
from radmap_core.methods.gp.posterior import Posterior
from radmap_core.methods.tiles import Solution, Tile, solve_tiles
from radmap_core.methods.unet.features import features
from radmap_core.physics.flights import Flight
from radmap_core.physics.grounds import log_uniform
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.scenes import Scene, make_scene
from radmap_core.physics.terrain import SiteInMemory

_SURVEYED, _RIM = 76, 4  # cells a side, and those kept around them
_KINDS = {
    "mixed": 0.72,
    "fallout": 0.12,
    "parcels": 0.05,
    "plumes": 0.05,
    "particles": 0.03,
    "ditches": 0.02,
    "uniform": 0.01,
}


def random_survey(number: int, side: int = _SURVEYED) -> tuple[Scene, Readings, Context]:
    """A survey from 5 to 300 m up, over any kind of ground, with the faults that real ones have."""
    rng = np.random.default_rng([2, number])

    def sometimes(chance: float, low: float, high: float) -> float:
        return log_uniform(rng, low, high) if rng.random() < chance else 0.0

    height = log_uniform(rng, 5, 300) if rng.random() < 0.6 else log_uniform(rng, 20, 100)
    spacing = height * (log_uniform(rng, 0.5, 1.6) if rng.random() < 0.75 else log_uniform(rng, 1.6, 10))
    cell = max(height / log_uniform(rng, 2.2, 5.2), spacing / rng.uniform(8, 14))
    flight = Flight(
        height,
        spacing,
        step=cell * log_uniform(rng, 0.9, 2.2),
        heading=rng.uniform(0, 180) if rng.random() < 0.6 else 0,
        wander=log_uniform(rng, 0.02, 0.2),
        sway=log_uniform(rng, 0.02, 0.15),
        gaps=sometimes(0.3, 0.03, 0.3),
        level_error=sometimes(0.25, 0.005, 0.06),
        drift_error=sometimes(0.25, 0.005, 0.05),
        position_error=height * sometimes(0.5, 0.005, 0.04),
    )
    lattice = Lattice(0, side * cell, cell, side, side)
    scene = make_scene(
        lattice,
        flight,
        str(rng.choice(list(_KINDS), p=list(_KINDS.values()))),
        level=log_uniform(rng, 1000, 15000) if rng.random() < 0.75 else log_uniform(rng, 20, 50000),
        slope=sometimes(0.25, 0.04, 0.3),
        river=rng.random() < 0.7,
        detail=cell * log_uniform(rng, 0.75, 1.5),
        seed=10**6 + number,
    )
    track, counts = scene.survey(number)
    readings = Readings(track.x, track.y, counts, track.height, track.time, track.line, np.maximum(counts, 1))
    site = scene.site
    if rng.random() < 0.15:  # the user has no map of the river
        site = SiteInMemory(site.lattice, replace(site.whole, water=None))
    return scene, readings, Context(lattice, line_spacing(readings.xy), height, site, device="cpu")


def case(number: int) -> Array:
    """The features, then log(truth / inversion), and the weight of that cell's relative error."""
    scene, readings, context = random_survey(number)
    kept, layers = scene.lattice.padded(_RIM), []

    def describe(tile: Tile) -> Solution:
        posterior = Posterior(Inversion(tile))
        truth = scene.site.lattice.sample(scene.ground, *tile.lattice.centres())
        # Halfway between relative and absolute errors: hard places count for more, but no scene for all.
        local = np.sqrt(gaussian_filter(posterior.sigma**2, 1))
        usual = np.median(local[posterior.surveyed > 0.5])
        weight = posterior.ground / (local**0.6 * usual**0.4) * np.maximum(posterior.surveyed, 0.4)
        row, column = tile.lattice.index(*kept.centres())
        whole = np.concatenate([features(posterior), [np.log(truth / posterior.ground).clip(-9, 9), weight]])
        layers.append(whole[:, row.clip(0, tile.lattice.rows - 1), column.clip(0, tile.lattice.columns - 1)])
        return Solution(posterior.ground)

    with feedback.listening(feedback.Quiet()):
        solve_tiles(describe, readings, context)
    return layers[0]
