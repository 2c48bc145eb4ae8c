"""Small simulated flights with their truth, as the methods take them."""

import numpy as np

from radmap_core.methods.base import Context, Readings
from radmap_core.physics.flights import Flight
from radmap_core.physics.lattice import Lattice
from radmap_core.physics.scenes import make_scene


def flown(kind, side=48, seed=0, flight=Flight(), **scenery):  # noqa: B008
    """The scene, its readings and their context, in cells of a third of the height."""
    cell = flight.height / 3
    scene = make_scene(Lattice(0, side * cell, cell, side, side), flight, kind, seed=seed, **scenery)
    return scene, *surveyed(scene, seed)


def surveyed(scene, seed=0, background=0.0):
    track, counts = scene.survey(seed, background)
    readings = Readings(track.x, track.y, counts, track.height, track.time, track.line, np.maximum(counts, 1))
    return readings, Context(
        scene.lattice, scene.flight.spacing, scene.flight.height, scene.site, device="cpu"
    )


def drawn(fit, lattice):
    return fit.map(lattice, np.ones(lattice.shape, bool))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
