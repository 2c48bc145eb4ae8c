"""The route, within a budget of metres, that passes the most ground whose zone is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.assess.levels import Level
from radmap_core.geo.draws import exceedance
from radmap_core.geo.map import Map
from radmap_core.physics.lattice import Array, Lattice

_MOST_CELLS = 250_000
_TRIES = (2000, 20_000)  # the fewest and most stops to try; between them, one for each swath of the budget
_CERTAIN = 0.005
_SETTLED = 0.5  # the share of the doubt that one stop removes straight below it
_SHARED_BY = (1, 5, 25)  # from staying near to ranging far: each is tried, and the best route kept
_WORTHWHILE = 0.002  # of the best stop's gain


def doubt(source: Map, levels: Sequence[Level]) -> Array:
    """Each cell's chance of lying on the other side of a threshold than it seems, summed over thresholds."""
    doubts = (0.5 - np.abs(exceedance(source, level.value) - 0.5) for level in levels)
    return np.asarray(sum(np.where(each > _CERTAIN, each, 0) for each in doubts))


def _legs(route: Array) -> Array:
    return np.abs(np.diff(route))


def _inserted(route: Array, stop: complex, pinned: bool) -> Array:
    """The route with `stop` where it adds least. A pinned route keeps its two ends."""
    reach = np.abs(route - stop)
    at_ends = (np.inf, np.inf) if pinned else (reach[0], reach[-1])
    added = np.concatenate([[at_ends[0]], reach[:-1] + reach[1:] - _legs(route), [at_ends[1]]])
    return np.insert(route, added.argmin(), stop)


def untangled(route: Array, pinned: bool) -> Array:
    """Reverse stretches for as long as that shortens the route (2-opt)."""
    # A free end is a leg of no length, to a point that is nowhere.
    path = route.copy() if pinned else np.concatenate([[np.nan], route, [np.nan]])
    improved = True
    while improved:
        improved = False
        for first in range(1, len(path) - 2):
            lasts, afters = path[first + 1 : -1], path[first + 2 :]
            legs = np.fmax(np.abs([afters - lasts, lasts - path[first - 1], afters - path[first]]), 0)
            saved = np.fmax(abs(path[first] - path[first - 1]), 0) + legs[0] - legs[1] - legs[2]
            if saved.max() > 1e-6:
                stretch = slice(first, first + 2 + saved.argmax())
                path[stretch], improved = path[stretch][::-1].copy(), True
    return path if pinned else path[1:-1]


def _tidied(route: Array, pinned: bool, swath: float) -> Array:
    """Untangled, and without the turns that are too small to change what is seen."""
    if len(route) <= 3:
        return route
    route = untangled(route, pinned)
    line = shapely.LineString(np.column_stack([route.real, route.imag])).simplify(swath / 3)
    return shapely.get_coordinates(line) @ [1, 1j]


def _coarse(values: Array, lattice: Lattice, cell: float) -> tuple[Array, Lattice]:
    factor = max(round(cell / lattice.cell), int(np.ceil(np.sqrt(values.size / _MOST_CELLS))))
    for axis in (0, 1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
    return values, Lattice(lattice.west, lattice.north, lattice.cell * factor, *values.shape)


@dataclass(frozen=True)
class _Errand:
    places: Array  # x + iy of each cell worth a stop
    gain: Array  # the doubt within a stop's sight there
    first: complex
    pinned: bool  # the route returns to `first`
    budget: float
    swath: float

    def route(self, shared_by: float) -> Array:
        """Add stops by the doubt that they settle for each metre, with the way there shared by so many."""
        places, swath, pinned = self.places, self.swath, self.pinned
        gain, floor = self.gain.copy(), _WORTHWHILE * self.gain.max()
        route, tangled = np.array([self.first] * (1 + pinned)), 0
        distance = np.abs(places - self.first)
        for _ in range(int(np.clip(self.budget / swath, *_TRIES))):
            best = np.argmax(np.where(gain > floor, gain / (distance / shared_by + 2 * swath), 0))
            if gain[best] <= floor:
                break
            longer = _inserted(route, places[best], pinned)
            if _legs(longer).sum() > self.budget and tangled > len(route) // 20:
                route, tangled = _tidied(route, pinned, swath), 0
                longer = _inserted(route, places[best], pinned)
            apart = np.abs(places - places[best])
            if _legs(longer).sum() > self.budget:
                gain[apart <= 2 * swath] = 0
                continue
            route, tangled, distance = longer, tangled + 1, np.minimum(distance, apart)
            gain *= 1 - _SETTLED * np.exp(-((apart / swath) ** 2) / 4)  # two bells overlap as one √2 wider
        return _tidied(route, pinned, swath)


def _settled(route: Array, risk: Array, lattice: Lattice, swath: float) -> float:
    """The doubt that a route passes, weighted by a bell about it."""
    along = np.concatenate([[0], _legs(route).cumsum()])
    points = np.interp(np.linspace(0, along[-1], int(2 * along[-1] / swath) + 2), along, route)
    cells = np.column_stack([axis[risk > 0] for axis in lattice.centres()])
    passed = cKDTree(np.column_stack([points.real, points.imag]))
    apart = passed.query(cells, distance_upper_bound=4 * swath)[0]
    return float(risk[risk > 0] @ np.exp(-((apart / swath) ** 2) / 2))


def plan_route(risk: Array, lattice: Lattice, budget: float, swath: float, start: complex | None) -> Array:
    """Waypoints as x + iy. With `start` the route leaves from there and returns, within the budget.

    A pass settles the doubt about it, by a bell whose standard deviation is `swath` metres.
    """
    risk, lattice = _coarse(risk.astype(float), lattice, swath / 2)
    swath = max(swath, lattice.cell)
    gain = ndimage.gaussian_filter(risk, swath / lattice.cell, mode="constant")
    worth = gain > _WORTHWHILE * gain.max()
    x, y = lattice.centres()
    places = x[worth] + 1j * y[worth]
    if not len(places):
        return places
    # A free route begins where the budget can reach the most doubt, not at one lonely cell.
    nearby = ndimage.uniform_filter(
        risk, int(min(budget / 4 / lattice.cell, max(risk.shape))) + 1, mode="constant"
    )
    first = places[np.argmax((gain * nearby)[worth])] if start is None else start
    errand = _Errand(places, gain[worth], first, start is not None, budget, swath)
    routes = [errand.route(shared_by) for shared_by in feedback.steps(_SHARED_BY, "Planning")]
    best = max(routes, key=lambda route: _settled(route, risk, lattice, swath))
    best = best[np.append(True, _legs(best) > 0)]
    return best[:0] if start is not None and len(best) <= 2 else best
