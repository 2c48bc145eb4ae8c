"""Zones, plans, comparisons and hot spots against a simulated truth, and the time of a report.

All but the report map with `gp`, so that their figures do not depend on the default method.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import RADMAP, Run, timed

_KINDS = ("fallout", "plumes", "parcels", "mixed")
_CRS = "EPSG:32633"


def _scene(kind: str, seed: int, side: float = 640, **flight: float) -> Any:
    from radmap_core.physics.flights import Flight
    from radmap_core.physics.lattice import Lattice
    from radmap_core.physics.scenes import make_scene

    lattice = Lattice(500_000, 5_500_000, 10, int(side / 10), int(side / 10))
    return make_scene(lattice, Flight(**flight), kind, river=False, seed=seed)


def _table(track: Any, counts: Any) -> Any:
    import pandas as pd

    columns = ("time", "x", "y", "height", "line")
    return pd.DataFrame({name: getattr(track, name) for name in columns} | {"cps": counts})


def _truth(scene: Any) -> Any:
    from pyproj import CRS

    from radmap_core.geo.grid import Grid
    from radmap_core.geo.map import Map

    return Map(Grid.of(scene.lattice, CRS(_CRS)), scene.truth)


def _mapped(scene: Any, survey: Any) -> Any:
    import radmap_core

    height = scene.flight.height
    return radmap_core.gp(survey, crs=_CRS, like=_truth(scene), reference_height=height)


def bench_zones(folder: Path) -> Iterator[Run]:
    """The share of the truly exceeding area inside the cautious boundary, and that boundary's size"""
    from rasterio.features import geometry_mask

    import radmap_core

    tops = (0.3, 0.1, 0.03)
    for kind in _KINDS:
        held, size = [], []
        for seed in range(15):
            site = radmap_core.simulate(kind=kind, size=640, height=30, cell_size=10, step=12, seed=seed)
            truth = site.truth.estimate
            ground = radmap_core.gp(site.survey, **site.site, like=site.truth, reference_height=30)
            levels = np.quantile(truth, 1 - np.array(tops))
            cautious = radmap_core.zones(ground, thresholds=levels).frame.query("kind == 'cautious'")
            for level, shape in zip(levels, cautious.geometry, strict=True):
                inside = geometry_mask([shape], truth.shape, ground.transform, invert=True)
                held.append(inside[truth >= level].mean())
                size.append(inside.sum() / np.sum(truth >= level))
        for index, top in enumerate(tops):
            shares, sizes = 100 * np.array(held[index::3]), np.array(size[index::3])
            figures = {"held %": shares.mean(), "least held %": shares.min(), "size": np.median(sizes)}
            figures |= {"sites at 95%": np.sum(shares >= 95), "sites within twice": np.sum(sizes <= 2)}
            yield Run(f"{kind}, top {top:.0%}", figures=figures)


def _flown(scene: Any, corners: Any, budget: float, seed: int) -> Any:
    """Readings along the first `budget` metres of a route."""
    from radmap_core.physics.flights import Track

    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(corners, axis=0).T))])
    at = np.arange(0, min(budget, along[-1]), scene.flight.step)
    x, y = (np.interp(at, along, axis) for axis in corners.T)
    ones = np.ones(len(at))
    track = Track(x, y, scene.flight.height * ones, 1e5 + np.arange(len(at)), 1000 * ones, ones)
    return _table(track, np.random.default_rng(seed).poisson(scene.rate(track)))


def _wrongly_zoned(scene: Any, level: float, *surveys: Any) -> float:
    import pandas as pd

    return np.sum((_mapped(scene, pd.concat(surveys)).estimate >= level) != (scene.truth >= level)) / 100


def bench_plan(folder: Path) -> Iterator[Run]:
    """Hectares wrongly zoned after 7 km of lines 150 m apart, and after more, planned or at random"""
    import radmap_core

    for seed, kind in enumerate(_KINDS * 2):
        scene = _scene(kind, seed, 1000, spacing=150)
        first, level = _table(*scene.survey(seed)), np.quantile(scene.truth, 0.9)
        before = _mapped(scene, first)
        west, south, east, north = scene.lattice.bounds
        at_random = np.random.default_rng(seed).uniform((west, south), (east, north), (2, 50, 2))
        figures = {"before": _wrongly_zoned(scene, level, first)}
        for km in (3, 6):
            plan = radmap_core.plan(before, thresholds=[level], budget=1000 * km)
            planned, *random = (
                _wrongly_zoned(scene, level, first, _flown(scene, route, plan.figures["length_m"], seed))
                for route in (plan.frame.get_coordinates().to_numpy(), *at_random)
            )
            figures |= {f"{km} km planned": planned, f"{km} km / random": planned / np.mean(random)}
        dense = replace(scene, flight=replace(scene.flight, spacing=30))
        figures["33 km of lines"] = _wrongly_zoned(scene, level, _table(*dense.survey(seed)))
        yield Run(f"{kind} {seed}", figures=figures)


def bench_compare(folder: Path) -> Iterator[Run]:
    """One ground from 30 m and from 80 m, as it was and with a 120 m parcel cleaned to a fifth"""
    import radmap_core
    from radmap_core.physics.kernels import Kernel

    for seed, kind in enumerate(_KINDS * 2):
        low = _scene(kind, seed)
        flight = replace(low.flight, height=80, spacing=60, heading=90)
        high = replace(low, flight=flight, ground=low.ground * Kernel().plane(80) / Kernel().plane(30))
        x, y = low.site.lattice.centres()
        parcel = (np.abs(x - 500_260) < 60) & (np.abs(y - 5_499_640) < 60)
        cleaned = replace(high, ground=np.where(parcel, high.ground / 5, high.ground))
        before = _mapped(low, _table(*low.survey(seed)))
        same, changed = (
            radmap_core.compare(before, radmap_core.gp(_table(*scene.survey(seed + 1)), crs=_CRS))
            for scene in (high, cleaned)
        )
        x, y = changed.grid.lattice.centres()
        gap = np.maximum(np.abs(x - 500_260), np.abs(y - 5_499_640))
        marks = np.nan_to_num(changed.extra["change"].values)
        figures = {key: same.figures[key] for key in ("gain", "ccc")}
        figures["marked ha"] = same.figures["higher_ha"] + same.figures["lower_ha"]
        figures["drop / least marked"] = (
            0.8 * low.ground[parcel].mean() / changed.figures["least_change_marked"]
        )
        figures["parcel marked %"] = 100 * np.mean(marks[gap < 60] < 0)
        figures["elsewhere ha"] = np.sum(marks[gap > 140] != 0) * changed.grid.lattice.cell**2 / 1e4
        yield Run(f"{kind} {seed}", figures=figures)


def _hotspots(survey: Any) -> Any:
    from radmap_core.assess.hotspots import find_hotspots
    from radmap_core.mapping.job import open_job

    job = open_job(survey, {"crs": _CRS})
    return find_hotspots(job.map("gp"), job=job)


def bench_hotspots(folder: Path) -> Iterator[Run]:
    """A point source at the detection limit, on the ground farthest from the highest reading"""
    for seed, kind in enumerate(("uniform", *_KINDS) * 2):
        scene = _scene(kind, seed)
        if kind == "uniform":
            scene = replace(scene, ground=np.full_like(scene.ground, 3000))
        survey = _table(*scene.survey(seed))
        clean = _hotspots(survey)
        top, limit = survey.loc[survey.cps.idxmax()], clean.companions["limit"]
        x = np.array([500_133.0 if top.x > 500_320 else 500_507.0])
        y = np.array([5_499_493.0 if top.y > 5_499_680 else 5_499_867.0])
        strength, fine = limit.grid.lattice.sample(limit.estimate, x, y)[0], scene.site.lattice
        ground = scene.ground.copy()
        ground[fine.index(x, y)] += strength / fine.cell**2
        seeded = _table(*replace(scene, ground=ground).survey(seed + 100))
        spots = _hotspots(seeded).frame
        miss = np.hypot(spots.geometry.x - x, spots.geometry.y - y)
        # A peak is false unless the true ground within its radius tops 1.5 times the ground about it.
        gaps = [np.hypot(*(np.array(fine.centres()).T - (p.x, p.y)).T) for p in spots.geometry]
        radii = np.maximum(spots["radius_m"], 30)
        real = [
            ground[gap < radius].max() > 1.5 * np.median(ground[gap < 3 * radius])
            for gap, radius in zip(gaps, radii, strict=True)
        ]
        found = spots[miss < 30]
        figures = {"listed without it": len(clean.frame), "listed": len(spots), "false": real.count(False)}
        figures["its rank"] = found["rank"].min() if len(found) else "missed"
        figures["adds % to a reading"] = 100 * _largest_rise(scene, ground, seed)
        yield Run(f"{kind} {seed}", figures=figures)


def _largest_rise(scene: Any, ground: Any, seed: int) -> float:
    track = scene.survey(seed + 100)[0]
    return float(np.max(replace(scene, ground=ground).rate(track) / scene.rate(track)) - 1)


def bench_report(folder: Path) -> Iterator[Run]:
    """The report of a calibrated survey of 2,200 readings, with terrain and water"""
    import radmap_core

    site = radmap_core.simulate(size=(1280, 620), height=30, step=12, walk=True, output=folder)
    layers = ["--dem", folder / "dem.tif", "--water", folder / "river.shp", "--ground", folder / "ground.csv"]
    run = timed("report", [*RADMAP, "report", folder / "survey.csv", *layers, "-o", folder / "report"])
    run.figures["readings"] = len(site.survey)
    yield run
