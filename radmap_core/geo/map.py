"""A map, and its GeoTIFF."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from pyproj import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from radmap_core.errors import InputError
from radmap_core.files import FilePath, written_whole
from radmap_core.geo.blocks import BLOCK, WholeOnUse, filled_blocks
from radmap_core.geo.grid import MAX_CELLS, Grid
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array
from radmap_core.result import Result
from radmap_core.version import VERSION

FORMAT_VERSION = 1
SURVEYED = "surveyed"  # a band of a map that reaches beyond its survey: 1 where the ground was seen
_PACKING = {"compress": "deflate", "zlevel": 1, "predictor": 3, "interleave": "band", "bigtiff": "if_safer"}
_PACKING |= {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "sparse_ok": True}


@dataclass(frozen=True)
class Band:
    values: Array
    unit: str = ""


@dataclass
class Map(Result):
    """An estimate for each cell, NaN where nothing is known.

    `quantity` names band 1: "ground" (the rate that flat, endless ground of that strength gives at the
    reference height), "readings" (interpolated, so still blurred), "dose_rate", "deposition" and so on.
    """

    grid: Grid
    estimate: WholeOnUse[Array] = WholeOnUse()  # noqa: RUF009
    sigma: WholeOnUse[Array | None] = WholeOnUse(optional=True)  # noqa: RUF009
    quantity: str = "estimate"
    unit: str = ""
    reference_height: float | None = None
    errors: ErrorSpectrum | None = None
    scale_error: float = 0.0  # the relative σ that all cells share, as from a calibration; part of `sigma`
    extra: dict[str, Band] = field(default_factory=dict)

    @property
    def transform(self) -> Affine:
        return self.grid.transform

    @property
    def crs(self) -> CRS | None:
        return self.grid.crs

    @property
    def bands(self) -> dict[str, Band]:
        return self._bands(self.estimate, self.sigma)

    def _bands(self, estimate: Any, sigma: Any) -> dict[str, Band]:
        second = {} if sigma is None else {"sigma": Band(sigma, self.unit)}
        return {self.quantity: Band(estimate, self.unit), **second, **self.extra}

    @property
    def surveyed(self) -> dict[str, Band]:
        """The band that a map made from this one must keep, if it has it."""
        return {name: band for name, band in self.extra.items() if name == SURVEYED}

    def on(self, grid: Grid) -> "Map":
        """This map resampled to another grid."""
        if grid == self.grid:
            return self
        return replace(
            self,
            grid=grid,
            estimate=self.grid.resample(self.estimate, grid),
            sigma=None if self.sigma is None else self.grid.resample(self.sigma, grid),
            extra={name: Band(self.grid.resample(b.values, grid), b.unit) for name, b in self.extra.items()},
        )

    def save(self, path: FilePath) -> None:
        bands = self._bands(vars(self)["estimate"], vars(self)["sigma"])  # blocks stay blocks
        profile = {"height": self.grid.shape[0], "width": self.grid.shape[1], "count": len(bands)}
        profile |= {"crs": self.crs, "transform": self.transform, "dtype": "float32", "nodata": np.nan}  # type: ignore[dict-item]
        # A local map with 1 m cells and its corner at (0, 0) is saved rightly, though rasterio doubts it.
        quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
        with quiet, rasterio.MemoryFile() as memory, written_whole(path) as draft:
            with memory.open(driver="GTiff", num_threads="all_cpus", **profile, **_PACKING) as tif:
                for number, band in enumerate(bands.values(), 1):
                    for row, column, block in filled_blocks(band.values):
                        window = Window(column, row, *block.shape[::-1])
                        tif.write(block.astype(np.float32, copy=False), number, window=window)
                tif.descriptions = tuple(bands)
                tif.units = tuple(band.unit for band in bands.values())
                tif.update_tags(**self._tags())
            # GDAL can lose a write error when it closes a file, so Python does the writing.
            draft.write_bytes(memory.getbuffer())
        # Statistics and overviews that a GIS made for an earlier map of this name would show for this one.
        for ending in (".aux.xml", ".ovr"):
            Path(f"{path}{ending}").unlink(missing_ok=True)

    def _tags(self) -> dict[str, str]:
        model = {
            "reference_height": self.reference_height,
            "scale_error": self.scale_error,
            "errors": self.errors and asdict(self.errors),
        }
        return {
            "RADMAP_FORMAT": str(FORMAT_VERSION),
            "RADMAP_VERSION": VERSION,
            "RADMAP_TOOL": self.tool,
            "RADMAP_SETTINGS": json.dumps(self.settings, ensure_ascii=False),
            "RADMAP_MODEL": json.dumps(model),
        }

    def plot(self, axes: Any = None, **style: Any) -> Any:
        """Draw band 1 with Matplotlib, and return the axes."""
        from radmap_core.geo.plot import plot_map

        return plot_map(self, axes, **style)


@contextmanager
def opened_raster(path: FilePath) -> Iterator[rasterio.DatasetReader]:
    try:
        with rasterio.open(path) as dataset:
            yield dataset
    except RasterioError as error:
        cause = "is no readable raster" if Path(path).exists() else "does not exist"
        raise InputError(f"{path} {cause}: give a GeoTIFF or another raster that GDAL reads.") from error


def grid_of(dataset: rasterio.DatasetReader) -> Grid:
    return Grid(dataset.transform, dataset.shape, CRS.from_user_input(dataset.crs) if dataset.crs else None)


def read_grid(source: "Map | FilePath") -> Grid:
    if isinstance(source, Map):
        return source.grid
    with opened_raster(source) as dataset:
        return _within_limit(grid_of(dataset), source)


def _within_limit(grid: Grid, path: FilePath) -> Grid:
    if grid.shape[0] * grid.shape[1] > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells: clip or coarsen it.")
    return grid


def read_map(source: "Map | FilePath") -> Map:
    """A map that RadMap wrote, or band 1 of any other raster."""
    if isinstance(source, Map):
        return source
    with opened_raster(source) as tif:
        grid, tags, unit = _within_limit(grid_of(tif), source), tif.tags(), tif.units[0] or ""
        if "RADMAP_FORMAT" not in tags:
            values = tif.read(1, masked=True, out_dtype="float32").filled(np.nan)
            return Map(grid, values * tif.scales[0] + tif.offsets[0], unit=unit)
        if int(tags["RADMAP_FORMAT"]) > FORMAT_VERSION:
            raise InputError(f"{source} was written by RadMap {tags['RADMAP_VERSION']}: upgrade to open it.")
        values = tif.read(masked=True, out_dtype="float32").filled(np.nan)
        names = [name or f"band_{number}" for number, name in enumerate(tif.descriptions, 1)]
        bands = {name: Band(v, u or "") for name, v, u in zip(names, values, tif.units, strict=True)}
    model = json.loads(tags["RADMAP_MODEL"])
    errors = model["errors"] and ErrorSpectrum(**{key: tuple(v) for key, v in model["errors"].items()})
    estimate, sigma = bands.pop(names[0]).values, bands.pop("sigma", None)
    return Map(
        grid,
        estimate,
        sigma.values if sigma else None,
        quantity=names[0],
        unit=unit,
        reference_height=model["reference_height"],
        errors=errors,
        scale_error=model["scale_error"],
        extra=bands,
        tool=tags["RADMAP_TOOL"],
        settings=json.loads(tags["RADMAP_SETTINGS"]),
    )
