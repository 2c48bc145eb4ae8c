"""Hot spots as a ranked layer, with the limit that "none" has."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.assess.peaks import Spot, distinct, map_peaks
from radmap_core.assess.places import point_layer
from radmap_core.assess.relief import around
from radmap_core.assess.search import can_search, search_readings, strength_to_raise
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Map
from radmap_core.mapping.job import Job
from radmap_core.physics.kernels import kernel_of

_OBVIOUS = 10  # times the local level, or the faintest peak of the map if that is more


@dataclass
class Hotspots(Layer):
    def plot(self, axes: Any = None, **style: Any) -> Any:
        from matplotlib import pyplot

        axes, points = axes or pyplot.subplots()[1], self.frame.geometry
        axes.scatter(points.x, points.y, **{"facecolors": "none", "edgecolors": "black"} | style)
        for rank, point in enumerate(points, 1):
            axes.annotate(str(rank), (point.x, point.y), (5, 5), textcoords="offset points")
        axes.set_aspect("equal")
        return axes


def _listed(source: Map, least: float) -> list[Spot]:
    """The compact sources that the map's own method found."""
    height, kernel = source.reference_height or 1.0, kernel_of(source.settings)
    per_rate = kernel.plane(height) / kernel(np.array(1.0), np.array(1.0))
    fitted = [  # by the source model, which gives each as its rate at 1 m
        dict(s, width=s["core"], strength=s["strength"] * per_rate, z=s["strength"] / s["strength_sigma"])
        for s in source.settings.get("sources", ())
    ]
    blur = max(height, 2 * source.grid.lattice.cell)
    return [
        Spot(s["x"], s["y"], "compact", np.nan, np.nan, max(s["width"], blur), s["strength"], s["z"])
        for s in (*source.settings.get("compact_sources", ()), *fitted)
        if s["z"] >= least
    ]


def peak_and_base(source: Map, x: float, y: float, radius: float) -> tuple[float, float]:
    """The highest value within `radius`, and the median of the surroundings. NaN off the map."""
    lattice = source.grid.lattice
    row, column = map(int, lattice.index(np.array(x), np.array(y)))
    cells = max(round(radius / lattice.cell), 1)
    near, wide = (source.estimate[around(lattice.shape, row, column, n * cells)] for n in (1, 3))
    if min(row, column) < -cells or np.isnan(near).all():
        return np.nan, np.nan
    return float(np.nanmax(near)), float(np.nanmedian(wide))


def _on_map(spots: list[Spot], source: Map) -> Iterator[Spot]:
    for spot in spots:
        peak, base = peak_and_base(source, spot.x, spot.y, spot.radius)
        if np.isfinite(peak):
            yield replace(spot, peak=peak, base=base)


def _merged(compact: list[Spot], areas: list[Spot]) -> list[Spot]:
    """One entry for each thing. A compact source that is also a peak of the map takes that peak's extent."""
    spots = distinct(compact, 0)
    count = len(spots)
    for area in areas:
        gaps = [np.hypot(spot.x - area.x, spot.y - area.y) / spot.radius for spot in spots[:count]]
        if min(gaps, default=np.inf) > 1:
            spots.append(area)
            continue
        same = int(np.argmin(gaps))
        point = spots[same]
        # A very strong source is partly taken for ground, and then the map's peak holds more of it.
        whole = area.strength if area.strength > 2 * point.strength else point.strength
        kept = area if area.radius > point.radius else replace(point, strength=whole, at_edge=area.at_edge)
        spots[same] = replace(kept, z=max(area.z, point.z))
    return sorted(spots, key=lambda spot: -spot.z)


def find_hotspots(source: Map, least: float = 5.0, job: Job | None = None) -> Hotspots:
    """With the map's `job`, its readings are searched too, and the limit is a source's strength."""
    metric = source.on(source.grid.metric())
    areas, faintest = map_peaks(metric, least)
    compact, limit = _listed(metric, least), Map(metric.grid, faintest, unit=source.unit)
    searched = job and can_search(job) and search_readings(job, least, source.settings.get("lag") or 0.0)
    if job and searched:
        compact += sorted(searched[0], key=lambda spot: -spot.z)  # second, as the method places them better
        # Beside a beam the search is nearly blind, but a source that multiplies readings peaks in the map.
        obvious = _OBVIOUS * np.maximum(faintest, metric.estimate)
        obvious = strength_to_raise(job, metric.grid.lattice, obvious)
        weakest = np.fmin(job.grid.resample(searched[1], metric.grid), obvious)
        weakest[np.isnan(metric.estimate)] = np.nan
        limit = Map(metric.grid, weakest, unit=f"{source.unit}·m²".strip("·"))
    spots = _merged(list(_on_map(compact, metric)), areas)

    def column(name: str, kind: type = float) -> Any:
        return np.array([getattr(spot, name) for spot in spots], kind)

    def rounded(name: str) -> Any:  # short enough for the screen of a handheld GPS
        return np.array([float(f"{value:.4g}") for value in column(name)])

    rank = np.arange(1, len(spots) + 1)
    table = {"rank": rank, "name": np.array([f"HS{n:02}" for n in rank], str), "kind": column("kind", str)}
    table |= {"peak": rounded("peak"), "base": rounded("base"), "unit": np.full(len(spots), source.unit)}
    table |= {"radius_m": rounded("radius"), "strength": rounded("strength"), "z": column("z").round(1)}
    table |= {"at_edge": column("at_edge", bool)}
    limit.quantity = "detection_limit"
    limit.settings = {"limit_of": "point source strength" if searched else "peak above its surroundings"}
    typical = float(np.nanmedian(limit.estimate))
    if not spots:
        feedback.note(f"No hot spot. To be found, one would need a {limit.settings['limit_of']} of "
                      f"about {typical:.3g} {limit.unit}.")  # fmt: skip
    return Hotspots(
        point_layer(table, column("x"), column("y"), metric.crs).frame,
        figures={"hot_spots": len(spots), "median_limit": typical, "limit_unit": limit.unit},
        companions={"limit": limit.on(source.grid)},
    )
