"""Rasters that need no method: the mean of the readings in each cell, and each cell's share of water."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import WGS84, metric_crs, project, same_frame
from radmap_core.geo.extent import lattice_over
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Band, Map
from radmap_core.mapping.layout import given_grid, lay_grid
from radmap_core.methods.geometry import line_spacing
from radmap_core.physics.lattice import Lattice
from radmap_core.survey.load import load_survey
from radmap_core.survey.prepare import moved_back


def cell_means(source: Any, options: Mapping[str, Any]) -> Map:
    like = given_grid(options)
    loaded = load_survey(source, options, like.metric().crs if like else None)
    readings = moved_back(loaded.readings, options["lag"]) if options.get("lag") else loaded.readings
    grid = like or lay_grid(loaded, line_spacing(readings.xy), options)
    x, y = project(readings.x, readings.y, loaded.crs, grid.crs)
    a, b, c, d, e, f = (~grid.transform)[:6]
    row, column = np.floor(d * x + e * y + f), np.floor(a * x + b * y + c)
    inside = (row >= 0) & (row < grid.shape[0]) & (column >= 0) & (column < grid.shape[1])
    if not inside.any():
        raise OptionError(
            f"{loaded.survey.name} has no reading on the grid: check --like, --extent and --crs."
        )
    cells, which, count = np.unique(
        (row * grid.shape[1] + column)[inside].astype(np.int64), return_inverse=True, return_counts=True
    )
    means, counts = np.full(grid.shape, np.nan, np.float32), np.zeros(grid.shape, np.float32)
    means.flat[cells], counts.flat[cells] = np.bincount(which, readings.value[inside]) / count, count
    return Map(
        grid,
        means,
        quantity="mean",
        unit=loaded.survey.unit,
        extra={"count": Band(counts)},
        settings={"background": loaded.background},
        figures={"readings": int(inside.sum()), "cells_with_readings": len(cells)},
    )


def _grid_over_water(source: Any, options: Mapping[str, Any]) -> Grid:
    from radmap_core.geo.water import describe

    own, (west, south, east, north) = describe(source)
    name = str(source) if not hasattr(source, "columns") else "The water layer"
    same_frame(name, own, WGS84)
    if not np.isfinite([west, south, east, north]).all():
        raise InputError(f"{name} holds no shapes: give a layer of rivers or lakes.")
    x, y = (axis.ravel() for axis in np.meshgrid(np.linspace(west, east, 5), np.linspace(south, north, 5)))
    crs = metric_crs(x, y, own)
    x, y = project(x, y, own, crs)
    cell = options.get("cell_size") or float(f"{max(np.ptp(x), np.ptp(y), 1) / 1000:.1g}")
    if options.get("extent") is not None:
        return Grid.of(lattice_over(options["extent"], cell, own, crs), crs)
    return Grid.of(Lattice.covering(x.min(), y.min(), x.max(), y.max(), cell), crs)


def water_fractions(source: Any, width: float | str | None, options: Mapping[str, Any]) -> Map:
    from radmap_core.geo.water import WaterShapes

    like = given_grid(options)
    grid = like.metric() if like else _grid_over_water(source, options)
    water = WaterShapes(source, grid.crs, width)
    if like is None and options.get("extent") is None:  # banks reach beyond the centre lines
        grid = Grid.of(Lattice.covering(*water.bounds_near(grid.lattice.bounds), grid.lattice.cell), grid.crs)
    if not water.touches(grid.lattice.bounds):
        raise InputError(f"{water.name} misses the grid: check its coordinate system, --like and --extent.")
    share = water.fraction(grid.lattice)
    area = float(share.sum(dtype=float) * grid.lattice.cell**2)
    figures = {"cell_size": grid.lattice.cell, "water_area_m2": area}
    return Map(grid, share, quantity="water_fraction", settings=dict(figures), figures=figures).on(
        like or grid
    )
