"""Simulated ground surveys as readings, and the error of their maps."""

import numpy as np
import pandas as pd

from radmap_core.methods.base import Context, Readings
from radmap_core.methods.geometry import line_spacing
from radmap_core.physics.lattice import Lattice
from radmap_core.physics.rooms import survey_room


def walked(room, detector=None, **route):
    walk = survey_room(room, detector, **route)
    return Readings(walk.x, walk.y, walk.value, time=walk.time)


def as_table(readings):
    return pd.DataFrame(
        {"time": readings.time, "x": readings.x, "y": readings.y, "dose_rate": readings.value}
    )


def context_of(readings, **known):
    lattice = Lattice.covering(*readings.xy.min(0), *readings.xy.max(0), 1.0)
    return Context(lattice, line_spacing(readings.xy), **known)


def map_and_truth(fit, room):
    lattice, truth = room.truth(room.width / 40)
    return fit.map(lattice, np.ones(lattice.shape, bool)), truth


def log_error(value, truth):
    return np.abs(np.log10((value + 1) / (truth + 1)))
