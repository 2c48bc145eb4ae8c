"""The grid of a map, from the grid options or from the survey itself."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from radmap_core.errors import OptionError
from radmap_core.geo.extent import lattice_over
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import read_grid
from radmap_core.mapping.coverage import reach
from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Lattice
from radmap_core.survey.load import Loaded


def given_grid(options: Mapping[str, Any]) -> Grid | None:
    if options.get("like") is None:
        return None
    if options.get("cell_size") is not None or options.get("extent") is not None:
        raise OptionError("--like already sets the cells and the extent: drop --cell-size and --extent.")
    return read_grid(options["like"])


def default_cell(readings: Readings, spacing: float) -> float:
    """A round size near a third of the height, which is about the finest detail that a survey holds."""
    height = 0.0 if readings.height is None else float(np.median(readings.height))
    detail = max(height / 3, spacing / 5) if height > 3 else spacing / 4
    detail = max(detail or 1.0, math.sqrt(np.ptp(readings.x) * np.ptp(readings.y) / 5e7), 0.02)
    decade = 10.0 ** math.floor(math.log10(detail))
    return round(max(step for step in (1, 2, 2.5, 5, 10) if step * decade <= 1.15 * detail) * decade, 6)


def lay_grid(loaded: Loaded, spacing: float, options: Mapping[str, Any]) -> Grid:
    readings = loaded.readings
    cell = options.get("cell_size") or default_cell(readings, spacing)
    if options.get("extent") is not None:
        return Grid.of(lattice_over(options["extent"], cell, loaded.survey.crs, loaded.crs), loaded.crs)
    margin = reach(readings, spacing) / 2
    low, high = readings.xy.min(0) - margin, readings.xy.max(0) + margin
    return Grid.of(Lattice.covering(low[0], low[1], high[0], high[1], cell), loaded.crs)
