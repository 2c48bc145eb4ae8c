"""Surveys small enough to map many times in a test."""

import numpy as np
import pandas as pd
from pyproj import Transformer

from radmap_core.methods.base import Context, Readings
from radmap_core.methods.geometry import line_spacing
from radmap_core.physics.lattice import Lattice

UTM = "EPSG:32618"
WEST, SOUTH = 590_000, 4_510_000
SPOT = WEST + 225, SOUTH + 155  # in the north-east of the flight, at the centre of a 10 m cell
HEIGHT = 20


def lawn(lines, spacing, step, length, jitter=0.03, seed=0):
    """Positions along lines that run north, and the line of each."""
    line, along = np.meshgrid(np.arange(lines), np.arange(0, length + step / 2, step), indexing="ij")
    xy = np.column_stack([line.ravel() * spacing, along.ravel()]).astype(float)
    return xy + np.random.default_rng(seed).normal(0, jitter * step, xy.shape), line.ravel()


def flight():
    """Ten lines at 20 m over 1,000 cps of even ground and one point source, in UTM."""
    x, y = (lawn(10, 30, 10, 200)[0] + [WEST + 15, SOUTH + 5]).T
    slant = np.sqrt((x - SPOT[0]) ** 2 + (y - SPOT[1]) ** 2 + HEIGHT**2)
    rate = 1000 + 4000 * (HEIGHT / slant) ** 2 * np.exp(-0.007 * (slant - HEIGHT))
    return pd.DataFrame({"x": x, "y": y, "height": HEIGHT, "cps": np.random.default_rng(1).poisson(rate)})


def in_crs(table, crs):
    x, y = Transformer.from_crs(UTM, crs, always_xy=True).transform(table.x, table.y)
    moved = table.assign(x=x, y=y)
    return moved.rename(columns={"x": "longitude", "y": "latitude"}) if crs == "EPSG:4326" else moved


def readings_at(xy, value=np.nan, **columns):
    return Readings(xy[:, 0], xy[:, 1], np.broadcast_to(value, len(xy)).astype(float), **columns)


def context_of(readings, cell=10):
    low, high = readings.xy.min(0), readings.xy.max(0)
    reference = None if readings.height is None else float(np.median(readings.height))
    return Context(Lattice.covering(*low, *high, cell), line_spacing(readings.xy), reference)


def mapped(method, readings, cell=10, **settings):
    """A method's map of the readings' box, and the x and y of its cells."""
    context = context_of(readings, cell)
    estimate = method(readings, context, **settings).map(
        context.lattice, np.ones(context.lattice.shape, bool)
    )
    return estimate, *context.lattice.centres()
