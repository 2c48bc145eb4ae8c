"""What the network sees.

A case is a rate, which sets the scale, and inputs that do not change when every count is multiplied. The
network gives the logarithm of dose over rate, so ten times the counts give ten times the dose.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import cKDTree

from radmap_core.dose.ground import MESH, mesh_means
from radmap_core.dose.one_metre import one_metre_view
from radmap_core.geo.grid import Grid
from radmap_core.mapping.coverage import covered, reach
from radmap_core.mapping.job import Job
from radmap_core.methods.base import Readings, height_gain
from radmap_core.physics.lattice import Array, Lattice

_BLURS = (0.25, 0.5, 1.0, 2.0)  # in flight heights


@dataclass(frozen=True)
class Recipe:
    """How a model's inputs are made, and what a survey must have for that."""

    features: str  # "paper" or "terrain"
    windows: list[str]
    unit: str
    reference_height: float
    cell: float
    kernel: str
    mu: float
    background: float
    relief: bool
    canopy: bool
    reading: dict[str, Any]  # the options by which the training log was read, such as its dead time
    canopy_share: float = 1.0  # of the footprint's canopy attenuation, that this detector's total count meets


@dataclass(frozen=True)
class Cases:
    x: Array
    y: Array
    rate: Array  # at the reference height
    inputs: Array  # a row a case
    contrast: Array  # how much the rate varies nearby, relative to itself
    height: Array  # of the nearest reading
    total: Array  # its rate

    def __getitem__(self, rows: Any) -> "Cases":
        return Cases(*(getattr(self, column.name)[rows] for column in fields(self)))


def _shares(windows: Array) -> Array:
    """The spectrum's shape, a row a window. The root evens out counting noise, and allows an empty window."""
    windows = windows.clip(0)
    return np.sqrt(windows / np.maximum(windows.sum(0), 1e-30))


def paper_cases(job: Job, readings: Readings) -> Cases:
    """The windows and the height, averaged on the mesh."""
    columns = np.array([readings.value, readings.height, *np.transpose(np.asarray(job.loaded.windows))])
    means = mesh_means(readings.x, readings.y, columns, MESH)
    x, y, total, height = means[:4]
    rate = total / height_gain(Readings(x, y, total, height), job.context)
    inputs = np.column_stack([*_shares(means[4:]), np.log(height)])
    return Cases(x, y, rate, inputs, np.zeros(len(x)), height, total)


def working_job(job: Job, recipe: Recipe) -> Job:
    """The job on the model's own cells, with a margin, so that the inputs do not depend on the map's grid."""
    lattice, cell = job.grid.lattice, recipe.cell
    if not math.isclose(lattice.cell, cell):
        lattice = Lattice.covering(*lattice.bounds, cell)
    lattice = lattice.padded(math.ceil(2 * recipe.reference_height / cell))
    grid = Grid.of(lattice, job.grid.crs)
    return replace(job, grid=grid, output_grid=grid, context=replace(job.context, lattice=lattice))


@dataclass(frozen=True)
class Surroundings:
    """The inversion and the terrain as layers on a lattice, from which cases are taken at any points."""

    lattice: Lattice
    seen: Array
    rate: Array
    contrast: Array
    layers: list[Array]
    readings: Readings
    settings: dict[str, Any]

    @classmethod
    def of(cls, job: Job, recipe: Recipe, readings: Readings) -> "Surroundings":
        lattice, context = job.grid.lattice, job.context
        seen = covered(readings, lattice, reach(readings, context.spacing) + 2 * lattice.cell)
        fit = job.fit("mlem", canopy_share=recipe.canopy_share)
        ground = fit.map(lattice, seen).value
        rate = one_metre_view(lattice, context.kernel, seen)(ground)
        least = max(1e-4 * float(rate[seen].mean()), 1e-30)
        level = np.log(np.maximum(rate, least))

        def blur(values: Array, heights: float) -> Array:
            return gaussian_filter(values, heights * recipe.reference_height / lattice.cell, mode="nearest")

        def near_readings(values: Array) -> Array:
            inside = lattice.holds(readings.x, readings.y)
            cells = np.ravel_multi_index(
                lattice.index(readings.x[inside], readings.y[inside]), lattice.shape, "clip"
            )
            return blur(np.bincount(cells, values[inside], seen.size).reshape(lattice.shape), 1.0)

        layers = [np.log(np.maximum(blur(rate, width), least)) - level for width in _BLURS]
        terrain = context.site.terrain(lattice)
        water = np.zeros(lattice.shape) if terrain.water is None else terrain.water
        layers += [water, blur(water, 0.25)]
        if recipe.canopy and terrain.canopy is not None:
            layers += [terrain.canopy, *(blur(terrain.canopy, width) for width in _BLURS[:3])]
        if recipe.relief and terrain.elevation is not None:
            elevation = terrain.elevation.astype(float)
            layers += [elevation - blur(elevation, width) for width in (0.5, 2.0)]
            layers.append(np.hypot(*np.gradient(elevation, lattice.cell)))
        if (windows := job.loaded.windows) is not None:
            layers += list(_shares(np.array([near_readings(window) for window in windows.T])))
        contrast = np.sqrt(blur((level - blur(level, 0.5)) ** 2, 0.5))
        return cls(lattice, seen, np.exp(level), contrast, layers, readings, fit.settings)

    def at(self, x: Array, y: Array) -> Cases:
        rate, contrast, *inputs = (
            self.lattice.sample(v, x, y) for v in (self.rate, self.contrast, *self.layers)
        )
        height, total = nearest_reading(self.readings, x, y)
        return Cases(x, y, rate, np.column_stack([*inputs, np.log(height)]), contrast, height, total)


def nearest_reading(readings: Readings, x: Array, y: Array) -> tuple[Array, Array]:
    """The height and rate of the reading nearest each point."""
    nearest = readings[cKDTree(readings.xy).query(np.column_stack([x, y]))[1]]
    return np.asarray(nearest.height), nearest.value
