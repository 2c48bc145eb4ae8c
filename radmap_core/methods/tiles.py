"""Cuts an inversion into overlapping tiles, on cells that suit the survey, and runs them.

A method supplies `solve(tile) -> Solution`; `methods.mosaic.Mosaic` joins the solutions into one fit.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.threads import in_threads
from radmap_core.physics.device import one_thread, pick_device
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.terrain import OpenGround, Terrain

CORE = 256  # cells along the side of a tile, before its overlap
_SMALLEST_CORE = 32


@dataclass(frozen=True)
class Tile:
    """One self-contained piece of work: it can travel to another machine."""

    lattice: Lattice  # holds the readings, and a margin of the ground that they see
    readings: Readings  # at most one for each pass over a cell
    merged: Array  # how many logged readings each stands for
    terrain: Terrain
    context: Context
    core: Lattice  # the cells that this tile answers for
    overlap: int  # cells beyond the core from which it takes readings

    def footprint(self, points: Readings | None = None) -> Footprint:
        points, context = points or self.readings, self.context
        assert context.reference_height is not None
        height = context.reference_height if points.height is None else points.height
        device = pick_device(context.device)
        return Footprint(
            self.lattice,
            points.x,
            points.y,
            height,
            context.reference_height,
            self.terrain,
            context.kernel,
            device,
        )


def _plain_reading(points: Readings, rate: Array) -> tuple[Array, Array]:
    return rate, np.zeros(len(points))


@dataclass
class Solution:
    """Arrays are on the tile's lattice."""

    ground: Array
    sigma: Array | None = None
    errors: ErrorSpectrum | None = None
    rate_sigma: Array | None = None  # relative σ of the noise-free rate above each cell
    # From the ground's rate at points to the reading there and the variance of its noise. It must pickle.
    detector: Callable[[Readings, Array], tuple[Array, Array]] = _plain_reading
    sources: list[dict[str, float]] | None = None  # compact ones, each with x and y, if they were looked for
    settings: dict[str, Any] = field(default_factory=dict)
    as_seen: Array | None = None  # the ground from which to predict readings, where that differs


Solver = Callable[[Tile], Solution]


def working_lattice(readings: Readings, context: Context) -> Lattice:
    """Cells near a third of the height, over the readings. They are whole parts or multiples of the map's."""
    assert readings.height is not None
    asked = context.lattice
    ratio = asked.cell / max(float(np.quantile(readings.height, 0.4)) / 3, context.spacing / 10)
    cell = asked.cell / round(ratio) if ratio > 1.5 else asked.cell * max(1, round(0.85 / ratio))
    aligned = Lattice(asked.west, asked.north, cell, 1, 1)
    row, column = aligned.index(readings.x, readings.y)
    return aligned.window(int(row.min()), int(column.min()), int(np.ptp(row)) + 1, int(np.ptp(column)) + 1)


def _merged(readings: Readings, lattice: Lattice) -> tuple[Readings, Array]:
    """Average the readings of one line that share a cell and a height, such as those of a hover."""
    assert readings.height is not None
    keys = [*lattice.index(readings.x, readings.y), np.round(np.log(readings.height) / 0.15)]
    keys += [] if readings.line is None else [readings.line]
    order = np.lexsort(keys)
    first = np.concatenate([[True], np.any([np.diff(key[order]) != 0 for key in keys], axis=0)])
    group = np.empty(len(order), int)
    group[order] = np.cumsum(first) - 1
    count = np.bincount(group)

    def mean(values: Array | None) -> Any:
        return None if values is None else np.bincount(group, values) / count

    leaders = readings[order[first]]
    variance = None if readings.variance is None else mean(readings.variance) / count
    x, y, value, height = map(mean, (readings.x, readings.y, readings.value, readings.height))
    return replace(leaders, x=x, y=y, value=value, height=height, variance=variance), count


def _plans(readings: Readings, context: Context, size: int) -> list[Callable[[], Tile]]:
    """A maker for each tile that has readings, so that terrain is read only when its turn comes."""
    assert readings.height is not None
    whole = working_lattice(readings, context)
    height = float(np.median(readings.height))
    sight = max(context.kernel.radius(height, 0.85), 1.5 * context.spacing, 2.2 * height)
    margin = max(math.ceil(sight / whole.cell), 6)
    readings, merged = _merged(readings, whole)
    row, column = whole.index(readings.x, readings.y)
    rows, columns = (-(-side // -(-side // size)) for side in whole.shape)
    overlap = min(margin + margin // 2, size)
    order = np.argsort(row, kind="stable")
    portable = replace(context, site=OpenGround(), track=None)

    def make(top: int, left: int, own: Array) -> Tile:
        spans = row[own], column[own]
        box = whole.window(*(int(s.min()) for s in spans), *(int(np.ptp(s)) + 1 for s in spans)).padded(
            margin
        )
        core = whole.window(top, left, rows, columns)
        return Tile(box, readings[own], merged[own], context.site.terrain(box), portable, core, overlap)

    plans: list[Callable[[], Tile]] = []
    for top in range(0, whole.rows, rows):
        band = order[slice(*np.searchsorted(row[order], [top - overlap, top + rows + overlap]))]
        in_band = (row[band] >= top) & (row[band] < top + rows)
        for left in (np.unique(column[band[in_band]] // columns) * columns).tolist():
            near = (column[band] >= left - overlap) & (column[band] < left + columns + overlap)
            plans.append(partial(make, top, left, np.sort(band[near])))
    return plans


def _run(solve: Solver, plans: list[Callable[[], Tile]], context: Context) -> Iterator[tuple[Tile, Solution]]:
    def work(plan: Callable[[], Tile]) -> tuple[Tile, Solution]:
        tile = plan()
        with feedback.listening(feedback.Quiet()):
            return tile, solve(tile)

    if context.scheduler:
        from radmap_core.methods.cluster import on_cluster

        yield from on_cluster(solve, [plan() for plan in plans], context.scheduler)
    elif len(plans) > 1 and pick_device(context.device).type == "cpu":
        with one_thread():
            yield from in_threads(work, plans, "Inverting")
    else:
        with one_thread():
            for plan in feedback.steps(plans, "Inverting"):
                tile = plan()
                yield tile, solve(tile)


def solve_tiles(solve: Solver, readings: Readings, context: Context) -> list[tuple[Tile, Solution]]:
    """Solve every tile. When a GPU runs out of memory, start again with smaller ones."""
    size = CORE
    while True:
        try:
            return list(_run(solve, _plans(readings, context, size), context))
        except RuntimeError as error:  # MPS has no error class of its own
            if "out of memory" not in str(error) or size <= _SMALLEST_CORE:
                raise
            size //= 2
            feedback.note(f"The device ran out of memory: trying tiles of {size} cells.")
