"""A planned route as layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
import shapely

from radmap_core import feedback
from radmap_core.assess.levels import Level
from radmap_core.assess.places import point_layer
from radmap_core.assess.planning import doubt, plan_route
from radmap_core.errors import OptionError
from radmap_core.geo.crs import WGS84, project
from radmap_core.geo.grid import Grid
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Map


@dataclass
class Waypoints(Layer):
    def plot(self, axes: Any = None, **style: Any) -> Any:
        from matplotlib import pyplot

        axes, points = axes or pyplot.subplots()[1], self.frame.geometry
        axes.plot(points.x, points.y, **{"marker": "."} | style)
        axes.set_aspect("equal")
        return axes


def _take_off(start: Sequence[float], source: Grid, metric: Grid, budget: float) -> complex:
    """The start in metres. Of the map's own CRS and degrees, only one can put it within reach."""
    if len(start) != 2:
        raise OptionError(f"--start has {len(start)} numbers: give x,y or longitude,latitude.")
    area = shapely.box(*metric.lattice.bounds)
    for crs in (source.crs, WGS84) if source.crs else (None,):
        x, y = project(np.array(start[:1]), np.array(start[1:]), crs, metric.crs)
        if np.isfinite([x, y]).all() and area.distance(shapely.Point(x[0], y[0])) < budget / 2:
            return complex(x[0], y[0])
    raise OptionError(
        f"--start {start[0]:.10g},{start[1]:.10g} is too far from the map to go and return within --budget: "
        "give x,y in the map's CRS or longitude,latitude, or raise the budget."
    )


def plan_waypoints(
    source: Map, levels: Sequence[Level], budget: float, start: Sequence[float] | None, height: float | None
) -> Waypoints:
    metric = source.on(source.grid.metric())
    lattice = metric.grid.lattice
    height = height or max(source.reference_height or 0, 3 * lattice.cell)
    home = None if start is None else _take_off(start, source.grid, metric.grid, budget)
    risk = doubt(metric, levels)
    # A pass sharpens the map as far to the side as it is high.
    route = plan_route(risk, lattice, budget, height, home)
    if not len(route):
        feedback.note("No boundary within reach is in doubt, so there is nothing to fly.")
    legs = np.abs(np.diff(route, prepend=route[:1]))
    order = np.arange(1, len(route) + 1)
    names = [f"WP{number:03}" for number in order]
    table = {"order": order, "name": names, "leg_m": legs.round(1), "distance_m": legs.cumsum().round(1)}
    lines = [shapely.linestrings(route.real, route.imag)] if len(route) > 1 else []
    line = geopandas.GeoDataFrame(
        {"name": "RadMap plan", "length_m": [legs.sum().round(1)] * len(lines)}, geometry=lines
    )
    return Waypoints(
        point_layer(table, route.real, route.imag, metric.crs).frame,
        settings={"thresholds": [level.value for level in levels], "height": height},
        figures={
            "waypoints": len(route),
            "length_m": float(legs.sum()),
            "in_doubt_ha": float(risk.sum()) * lattice.cell**2 / 1e4,
        },
        companions={"route": Layer(line.set_crs(metric.crs) if metric.crs else line, if_empty="LineString")},
    )
