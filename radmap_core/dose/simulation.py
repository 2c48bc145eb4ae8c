"""Simulated surveys as users would hand them in, with their truth."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pyproj import CRS

from radmap_core import units
from radmap_core.dose.one_metre import one_metre_view
from radmap_core.errors import OptionError, OutputError
from radmap_core.files import FilePath, written_whole
from radmap_core.geo.crs import WGS84, project
from radmap_core.geo.grid import Grid
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Map
from radmap_core.physics import rooms
from radmap_core.physics.flights import Flight, fly
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.result import Result

if TYPE_CHECKING:
    from radmap_core.physics.scenes import Scene

DOSE_PER_CPS = 2.8e-4  # µSv/h at 1 m for each cps at 50 m: the simulated detector's CD
NATURAL_DOSE = 0.05  # µSv/h
_UNDER_TREES = 0.85  # the dose rate in a forest, as a share of that over the same ground in the open
_METER_NOISE = 0.05
_CRS, _CORNER, _BASE = CRS.from_epsg(32633), (500_000.0, 5_500_000.0), 200.0  # an arbitrary place
_START = np.datetime64("2024-05-01T08:00:00")
_MOST_CELLS, _MOST_READINGS = 5_000_000, 2_000_000
_MARKER = "scene.json"
_FILES = {"survey": "survey.csv", "truth": "truth.tif", "dem": "dem.tif", "dsm": "dsm.tif"}
_FILES |= {"water": "river.shp", "ground": "ground.csv", "dose": "dose.tif"}


@dataclass
class Simulation(Result):
    """Each part can be handed to the tools as it is."""

    survey: pd.DataFrame
    truth: Map
    dem: Map | None = None
    dsm: Map | None = None
    water: Any = None  # a GeoDataFrame
    ground: pd.DataFrame | None = None  # the walk
    dose: Map | None = None  # the true dose rate at 1 m

    @property
    def site(self) -> dict[str, Any]:
        """The options that describe the site to a mapping tool."""
        if self.truth.crs is None:
            return {"crs": "local"}
        return {key: part for key in ("dem", "dsm", "water") if (part := getattr(self, key)) is not None}

    def save(self, path: FilePath) -> None:
        folder = Path(path)
        old = [file for name in _FILES.values() for file in _with_sidecars(folder / name) if file.exists()]
        if (old or (folder / _MARKER).exists()) and not _simulated(folder):
            raise OutputError(
                f"{folder} holds files that a simulation would replace: choose an empty folder."
            )
        with written_whole(folder / _MARKER) as draft:
            draft.write_text(json.dumps({"radmap_simulation": self.settings | self.figures}, indent=1))
            for key, name in _FILES.items():
                if (part := getattr(self, key)) is not None:
                    made = part if isinstance(part, Map) else Layer(part)
                    replace(made, tool=self.tool, settings=self.settings).save(draft.parent / name)
            for file in old:  # an earlier simulation's forest or walk would not match this one
                file.unlink()

    def plot(self, axes: Any = None, **style: Any) -> Any:
        """The truth, with the track over it."""
        axes = self.truth.plot(axes, **style)
        local = self.truth.crs is None
        x, y = (self.survey[name].to_numpy() for name in (("x", "y") if local else ("longitude", "latitude")))
        axes.plot(*project(x, y, None if local else WGS84, self.truth.crs), ",", color="white")
        return axes


def _with_sidecars(path: Path) -> list[Path]:
    return (
        [path.with_suffix(s) for s in (".shp", ".shx", ".dbf", ".prj", ".cpg")]
        if path.suffix == ".shp"
        else [path]
    )


def _simulated(folder: Path) -> bool:
    return (folder / _MARKER).is_file() and b'"radmap_simulation"' in (folder / _MARKER).read_bytes()


def _log(seconds: Array, x: Array, y: Array, **columns: Array) -> pd.DataFrame:
    longitude, latitude = project(x, y, _CRS, WGS84)
    time = np.datetime_as_string(_START + seconds.astype("timedelta64[s]"), timezone="UTC")
    return pd.DataFrame(
        {"time": time, "latitude": latitude.round(8), "longitude": longitude.round(8), **columns}
    )


def _river(water: Array, grid: Grid) -> Any:
    import geopandas
    from rasterio.features import shapes
    from shapely.geometry import shape

    wet = water > 0.5
    outlines = [shape(outline) for outline, _ in shapes(wet.astype(np.uint8), wet, transform=grid.transform)]
    return geopandas.GeoDataFrame(geometry=outlines, crs=_CRS) if outlines else None


def _walked(scene: "Scene", seed: int) -> tuple[pd.DataFrame, Map]:
    from radmap_core.physics.forests import wander

    fine, terrain, rng = scene.site.lattice, scene.site.whole, np.random.default_rng([seed, 3])
    factor = DOSE_PER_CPS * Kernel().plane(50.0) / Kernel().plane(scene.flight.height)
    dose = factor * one_metre_view(fine, Kernel())(scene.ground)
    if terrain.canopy is not None:
        dose *= np.where(terrain.canopy > 1, _UNDER_TREES, 1)
    dose += NATURAL_DOSE
    x, y = wander(scene.lattice, int(np.clip(np.prod(scene.lattice.shape) * 0.35, 300, 50_000)), rng)
    dry = np.full(len(x), True) if terrain.water is None else fine.sample(terrain.water, x, y) < 0.1
    read = fine.sample(dose, x, y) * np.exp(rng.normal(0, _METER_NOISE, len(x)))
    log = _log(np.arange(len(x)) * max(1, round(scene.lattice.cell / 2.5)), x, y, dose_rate=read.round(4))
    truth = Map(
        Grid.of(scene.lattice, _CRS),
        scene.on_cells(dose),
        None,
        "dose_rate",
        units.MICROSIEVERT_PER_HOUR,
        1.0,
    )
    return log[dry].reset_index(drop=True), truth


def _sides(size: Sequence[float]) -> tuple[float, float]:
    if len(size) > 2:
        raise OptionError("--size has more than two numbers: give a side, or width,depth.")
    return size[0], size[-1]


def _lattice(width: float, depth: float, cell: float, corner: tuple[float, float]) -> Lattice:
    rows, columns = round(depth / cell), round(width / cell)
    if min(rows, columns) < 4 or rows * columns > _MOST_CELLS:
        raise OptionError(f"A site of {width:g} × {depth:g} m in cells of {cell:g} m must have from 4 × 4 to "
                          f"{_MOST_CELLS:,} cells: change --size or --cell-size.")  # fmt: skip
    return Lattice(corner[0], corner[1] + rows * cell, cell, rows, columns)


def aerial(
    kind: str,
    size: Sequence[float],
    flight: Flight,
    *,
    cell: float | None,
    level: float,
    background: float,
    hills: float,
    river: bool,
    forest: bool,
    windows: bool,
    walk: bool,
    seed: int,
) -> Simulation:
    width, depth = _sides(size)
    lattice = _lattice(width, depth, cell or float(f"{flight.height / 4:.1g}"), _CORNER)
    if (
        width * depth / (flight.spacing * flight.step) > _MOST_READINGS
        or flight.spacing > min(width, depth) / 2
    ):
        raise OptionError(f"Lines {flight.spacing:g} m apart must cross the site at least twice, in at most "
                          f"{_MOST_READINGS:,} readings: change --size or --spacing.")  # fmt: skip
    from radmap_core.physics.forests import forested, window_rates
    from radmap_core.physics.scenes import make_scene

    scene = make_scene(lattice, flight, kind, level=level, slope=hills, river=river, seed=seed)
    scene = forested(scene, seed) if forest else scene
    if windows:
        rng = np.random.default_rng([seed, 1])
        track = fly(flight, lattice.bounds, rng)
        counts = rng.poisson(window_rates(scene, track, background))
        columns = {f"p{number}": row for number, row in enumerate(counts, 1)} | {"cps": counts.sum(0)}
    else:
        track, total = scene.survey(seed, background)
        columns = {"cps": total.astype(int)}

    fine, terrain = Grid.of(scene.site.lattice, _CRS), scene.site.whole
    elevation = _BASE + (np.zeros(fine.shape) if terrain.elevation is None else terrain.elevation)
    altitude = fine.lattice.sample(elevation, track.x, track.y) + track.height
    survey = _log(track.time, track.x, track.y, altitude=altitude.round(2), **columns)
    ground, dose = _walked(scene, seed) if walk else (None, None)
    return Simulation(
        survey,
        Map(Grid.of(lattice, _CRS), scene.truth, None, "ground", units.CPS, flight.height),
        Map(fine, elevation, None, "elevation", units.METRE),
        None
        if terrain.canopy is None
        else Map(fine, elevation + terrain.canopy, None, "surface", units.METRE),
        None if terrain.water is None else _river(terrain.water, fine),
        ground,
        dose,
        figures={"readings": len(survey), "cell_size": lattice.cell, "reference_height": flight.height},
    )


def room(kind: str, size: Sequence[float], cell: float | None, lag: float, seed: int) -> Simulation:
    width, depth = _sides(size)
    lattice = _lattice(width, depth, cell or float(f"{width / 80:.1g}"), (0.0, 0.0))
    place = rooms.make_room(kind, seed, width, depth)
    path = rooms.survey_room(place, rooms.Detector(delay=lag), seed)
    survey = pd.DataFrame({"time": path.time, "x": path.x, "y": path.y, "dose_rate": path.value}).round(4)
    truth = Map(
        Grid.of(lattice, None), place.rate(*lattice.centres()), None, "dose_rate", units.MICROSIEVERT_PER_HOUR
    )
    sources = [[round(float(emitter.x), 3), round(float(emitter.y), 3)] for emitter in place.emitters]
    return Simulation(
        survey, truth, figures={"readings": len(survey), "cell_size": lattice.cell, "sources": sources}
    )
