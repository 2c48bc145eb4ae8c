"""The search for point sources in the readings themselves, and the weakest that it could have found."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from radmap_core.assess.matched import Patch, Samples
from radmap_core.assess.peaks import Spot
from radmap_core.assess.validation import seen_by_detector
from radmap_core.geo.grid import Grid
from radmap_core.mapping.coverage import covered, reach
from radmap_core.mapping.job import Job
from radmap_core.methods.base import Readings, height_gain
from radmap_core.methods.lag import track_of
from radmap_core.methods.threads import in_threads
from radmap_core.physics.lattice import Array, Lattice

_CORE, _PATCH, _NEARBY = 140, 320, 25  # samples
_FEWEST = 30
_MOST_PLACES = 1500  # in one patch; more are thinned


def detector_height(job: Job) -> float:
    return 1.0 if job.readings.height is None else float(np.median(job.readings.height))


def can_search(job: Job) -> bool:
    """Whether the detector's distance from the ground is known, and its values are as it read them."""
    survey = job.loaded.survey
    return survey.on_ground or (job.readings.height is not None and not survey.reduced)


def _even_ground(job: Job, readings: Readings) -> Array:
    """What each reading would be over ground of one strength."""
    context = job.context
    terrain = context.site.terrain(context.lattice)
    if job.loaded.survey.on_ground or (terrain.water is None and terrain.elevation is None):
        return height_gain(readings, context)
    land = np.ones(context.lattice.shape) * terrain.dryness()
    return seen_by_detector(context, land, readings)


def _samples(job: Job, lag: float) -> Samples:
    readings, height = job.readings, detector_height(job)
    if lag and (track := track_of(readings, job.context)):
        readings = track.moved(readings, lag)
    value = readings.value + job.loaded.background
    # Near 0 a log would blow noise up, so low rates are lifted to a few times their scatter.
    low = value <= np.median(value)
    scatter = np.quantile(np.abs(np.diff(value))[low[1:]], 0.9) / 2.3 if low[1:].any() else 0.0
    lift = max(4 * scatter - np.quantile(value, 0.1), scatter - value.min(), 0)
    lift += 1e-9 * (np.abs(value).max() or 1)
    table = pd.DataFrame({"x": readings.x, "y": readings.y, "value": value + lift})
    table["height"] = height if readings.height is None else readings.height
    table["even"] = np.log(_even_ground(job, readings))
    table["line"] = 0 if readings.line is None else readings.line
    cells = table.groupby([table["line"].to_numpy(), *(readings.xy // (height / 2)).T])
    x, y, value, heights, even, line = cells.mean().to_numpy().T
    xy = np.column_stack([x, y])
    nearby = cKDTree(xy).query(xy, np.arange(min(_NEARBY, len(xy))) + 1)[1]
    return Samples(xy, value, np.median(value[nearby], axis=1), heights, cells.size().to_numpy(), line, even)


def _cores(xy: Array, rows: Array) -> Iterator[Array]:
    """Compact groups of samples, by halving the longer side."""
    if len(rows) <= _CORE:
        yield rows
        return
    order = np.argsort(xy[rows, np.ptp(xy[rows], axis=0).argmax()], kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from _cores(xy, half)


def search_readings(job: Job, least: float, lag: float = 0.0) -> tuple[list[Spot], Array] | None:
    """Point sources, and the limit on the job's grid in map unit × m². None for too few readings."""
    samples, context, height = _samples(job, lag), job.context, detector_height(job)
    if len(samples.xy) < _FEWEST:
        return None
    cell = max(height / 3, context.spacing / 8, context.lattice.cell)
    lattice = Lattice.covering(*context.lattice.bounds, cell).padded(1)
    wanted = covered(job.readings, lattice, reach(job.readings, context.spacing) + 2 * cell)
    grid = np.column_stack([axis[wanted] for axis in lattice.centres()])
    tree, cores = cKDTree(samples.xy), list(_cores(samples.xy, np.arange(len(samples.xy))))
    owner = np.empty(len(samples.xy), int)
    for number, core in enumerate(cores):
        owner[core] = number
    cells_of = pd.DataFrame({"core": owner[tree.query(grid)[1]]}).groupby("core").indices
    plane = float(context.kernel.plane(context.reference_height or height))
    limit = np.full(len(grid), np.nan)

    def search(number: int) -> list[Spot]:
        core, own = cores[number], cells_of.get(number, np.empty(0, int))
        gap = cKDTree(samples.xy[core])
        near = tree.query(samples.xy[core].mean(0), np.arange(min(3 * _PATCH, tree.n)) + 1)[1]
        near = np.union1d(near, core)
        rows = near[np.argsort(gap.query(samples.xy[near])[0], kind="stable")[:_PATCH]]
        # Every sample is a candidate too, or a source just outside the core would be placed in it.
        thinned = own[:: len(own) // _MOST_PLACES + 1]
        places = np.vstack([grid[thinned], samples.xy[rows]])
        finds, limits = Patch(samples[rows], places, context.kernel, plane).search(least)
        limit[own] = limits[cKDTree(places).query(grid[own])[1]]
        spots = []
        for find in finds:
            x, y = places[find.place]
            nearest = tree.query([x, y])[1]
            if gap.query(samples.xy[nearest])[0] <= height:
                spots.append(Spot(x, y, "compact", np.nan, np.nan, height, find.strength, find.z))
        return spots

    spots = [spot for found in in_threads(search, range(len(cores)), "Searching") for spot in found]
    values = np.full(lattice.shape, np.nan, np.float32)
    values[wanted] = limit
    return spots, Grid.of(lattice, job.grid.crs).resample(values, job.grid)


def strength_to_raise(job: Job, lattice: Lattice, rise: Array) -> Array:
    """The source, in each cell, that adds `rise` to the nearest reading."""
    known, height = np.isfinite(rise), detector_height(job)
    places = np.column_stack([axis[known] for axis in lattice.centres()])
    slant = np.hypot(cKDTree(job.readings.xy).query(places)[0], height)
    kernel, strength = job.context.kernel, np.full(rise.shape, np.nan)
    plane = kernel.plane(job.context.reference_height or height)
    strength[known] = rise[known] * plane / np.maximum(kernel(slant, height / slant), 1e-20)
    return strength
