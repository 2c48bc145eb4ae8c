"""Flat survey blocks of any size, quick to make, with the true ground and the true readings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from scipy.signal import fftconvolve

from radmap_core.physics.fields import matern, random_fields
from radmap_core.physics.lattice import Array, Lattice

CRS = "EPSG:32654"
CELL = 10.0
_TAIL = 70  # cells of the footprint on each side


@dataclass
class Block:
    survey: Path  # a CSV
    lattice: Lattice
    height: float
    ground: Array
    readings: Array  # what the detector would read above each cell, without noise

    @property
    def options(self) -> list[object]:
        """The survey and its grid, as RadMap takes them."""
        extent = ",".join(map(str, self.lattice.bounds))
        return [self.survey, "--crs", CRS, "--height", self.height, "--cell-size", CELL, "--extent", extent]

    def shapefile(self) -> Path:
        """The survey as SAGA and GDAL read it best."""
        import geopandas

        path, table = self.survey.with_suffix(".shp"), pd.read_csv(self.survey)
        if not path.exists():
            points = geopandas.points_from_xy(table.x, table.y)
            geopandas.GeoDataFrame(table[["cps"]].astype(float), geometry=points, crs=CRS).to_file(path)
        return path

    def errors(self, path: Path, inverted: bool = False) -> dict[str, float]:
        """A map's RMSE in cps against the true ground and, if it interpolates, the true readings."""
        with rasterio.open(path) as raster:
            values = raster.read(1, masked=True).filled(np.nan)[:: 1 if raster.transform.e < 0 else -1]
        truths = {"RMSE, ground": self.ground} | ({} if inverted else {"RMSE, readings": self.readings})
        return {name: float(np.sqrt(np.mean((values - truth) ** 2))) for name, truth in truths.items()}


def write_survey(path: Path, x: Array, y: Array, rate: Array, line: Array, rng: np.random.Generator) -> Path:
    table = {"x": x.round(2), "y": y.round(2), "line": line, "cps": rng.poisson(rate)}
    pd.DataFrame(table).to_csv(path, index=False)
    return path


def make_block(folder: Path, side: int, lines: int, per_line: int, height: float) -> Block:
    """A square of `side` cells of patchy fallout, flown along `lines` lines."""
    rng = np.random.default_rng(side)
    lattice = Lattice(500_000, 4_150_000, CELL, side, side)
    field = next(random_fields(matern(150, 1.5), lattice.padded(_TAIL).shape, CELL, rng))
    ground = 2000 * np.exp(0.8 * field)
    offsets = np.arange(-_TAIL, _TAIL + 1) * CELL
    slant = np.sqrt(offsets**2 + offsets[:, None] ** 2 + height**2)
    kernel = np.exp(-0.007 * slant) / slant**2
    readings = fftconvolve(ground, (kernel / kernel.sum()).astype(np.float32), "valid")
    line, step = np.divmod(np.arange(lines * per_line), per_line)
    along = (np.where(line % 2, per_line - 1 - step, step) + rng.uniform(0.3, 0.7, len(line))) / per_line
    across = (line + 0.5 + 0.08 * np.sin(step / 9 + line**2)) / lines
    x, y = lattice.west + across * side * CELL, lattice.north - along * side * CELL
    survey = write_survey(folder / f"block-{side}.csv", x, y, lattice.sample(readings, x, y), line, rng)
    return Block(survey, lattice, height, ground[_TAIL:-_TAIL, _TAIL:-_TAIL], readings)


def small_block(folder: Path) -> Block:
    return make_block(folder, 100, 33, 67, 30)


def large_block(folder: Path) -> Block:
    return make_block(folder, 1000, 100, 1000, 60)


def huge_block(folder: Path) -> Block:
    return make_block(folder, 3162, 316, 3165, 60)


def corridor(folder: Path, degrees: float) -> Path:
    """Five lines of 100 km, 100 m apart, at a bearing."""
    line, step = np.divmod(np.arange(50_000), 10_000)
    place = (step * 10 + 100j * line) * np.exp(1j * np.radians(90 - degrees)) + 450_000 + 4_100_000j
    rate = 2000 * np.exp(np.sin(step / 70) * np.cos(step / 311 + line / 4))
    return write_survey(folder / "corridor.csv", place.real, place.imag, rate, line, np.random.default_rng(0))
