"""Maps and flights with known answers, for the tools that assess them."""

import numpy as np
import pandas as pd
from pyproj import CRS

from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Map
from radmap_core.physics.fields import ErrorSpectrum, random_fields
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Lattice

UTM = "EPSG:32633"
WEST, SOUTH = 500_000, 5_500_000
LATTICE = Lattice(WEST, SOUTH + 800, 10, 80, 100)
GRID = Grid.of(LATTICE, CRS(UTM))
ERRORS = ErrorSpectrum.smooth(20)


def bell(east, north, width, lattice=LATTICE):
    x, y = lattice.centres()
    return np.exp(-((x - WEST - east) ** 2 + (y - SOUTH - north) ** 2) / (2 * width**2))


def made(values, share=None, grid=GRID, **fields):
    values = np.asarray(values, np.float32) + np.zeros(grid.shape, np.float32)
    return Map(grid, values, None if share is None else share * values, errors=ERRORS, **fields)


def measured(truth, share, seed, **fields):
    """A map whose errors are what it says they are."""
    error = next(random_fields(ERRORS, LATTICE.shape, LATTICE.cell, np.random.default_rng(seed)))
    return made(truth * np.exp(share * error), share, **fields)


def flight(rate=lambda x, y: 2000 + 0 * x, sources=(), seed=0, side=360, height=30.0):
    """Lines 30 m apart. `rate` is of metres from the corner; a source is (east, north, cps × m²)."""
    x, y = np.meshgrid(np.arange(0, side, 30.0), np.arange(0, side, 12.0), indexing="ij")
    y[1::2] = y[1::2, ::-1]
    x, y = x.ravel(), y.ravel()
    mean = rate(x, y)
    for east, north, strength in sources:
        slant = np.sqrt((x - east) ** 2 + (y - north) ** 2 + height**2)
        mean = mean + strength * Kernel()(slant, height / slant) / Kernel().plane(height)
    columns = {"x": WEST + x, "y": SOUTH + y, "height": height, "line": (x // 30).astype(int)}
    return pd.DataFrame(columns | {"cps": np.random.default_rng(seed).poisson(mean)})
