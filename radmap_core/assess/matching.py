"""Two maps, or a map and ground readings, brought to one grid, one height and one resolution."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from rasterio.warp import Resampling

from radmap_core import feedback, units
from radmap_core.assess.blur import FWHM, seen_from, smoothed
from radmap_core.assess.metrics import robust_line
from radmap_core.dose.ground import load_on_foot
from radmap_core.errors import InputError
from radmap_core.geo.crs import project
from radmap_core.geo.draws import draw_maps, draws_to_make, without_scale_error
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Map
from radmap_core.physics.kernels import kernel_of
from radmap_core.physics.lattice import Array, Lattice

_FEWEST_CELLS = 3
_TRIAL_WIDTHS = (0.7, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11)  # cells


@dataclass
class Side:
    """One of the two on the common grid, NaN wherever either has no value."""

    values: Array
    sigma: Array | None  # without the scale error
    unit: str
    scale_error: float = 0.0

    def times(self, factor: float) -> "Side":
        sigma = None if self.sigma is None else self.sigma * factor
        return replace(self, values=self.values * factor, sigma=sigma)


@dataclass
class Pair:
    grid: Grid
    first: Side
    second: Side
    resolution: float  # m, as a full width at half maximum
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if factor := units.factor(self.second.unit, self.first.unit):
            self.second = replace(self.second.times(factor), unit=self.first.unit)


def _blur_height(source: Map) -> float | None:
    """The height whose footprint still blurs the map, if the map tells."""
    return {"ground": 0.0, "readings": source.reference_height}.get(source.quantity)


def _height_factor(source: Map, height: float | None, unit: str) -> float:
    """What turns the map's rates into those at `height` over flat, even ground, to set beside `unit`.

    Between different quantities the gain takes the heights in, and so stays a calibration factor.
    """
    alike = not (source.unit and unit) or units.factor(source.unit, unit)
    if not (alike and height and source.reference_height):
        return 1.0
    kernel = kernel_of(source.settings)
    return float(kernel.plane(height) / kernel.plane(source.reference_height))


def _common_grid(first: Grid, second: Grid) -> Grid | None:
    """The overlap, in the first's CRS and the coarser cells."""
    x, y = project(*second.outline(), second.crs, first.crs)
    own = first.lattice
    west, south = max(own.bounds[0], x.min()), max(own.bounds[1], y.min())
    east, north = min(own.bounds[2], x.max()), min(own.bounds[3], y.max())
    if not (west < east and south < north):
        return None
    cell = max(own.cell, second.lattice.cell)
    box = Lattice.covering(west - own.west, south - own.north, east - own.west, north - own.north, cell)
    return Grid.of(replace(box, west=box.west + own.west, north=box.north + own.north), first.crs)


def _regridder(source: Map, other: Map, grid: Grid) -> Callable[[Array], Array]:
    """From the source's cells to the common ones, with the other's footprint if that is the wider."""
    cell, low, high = source.grid.lattice.cell, _blur_height(source), _blur_height(other)
    how = Resampling.average if grid.lattice.cell > 1.5 * cell else Resampling.bilinear

    def regrid(values: Array) -> Array:
        if low is not None and high is not None and high > 1.05 * low:
            values = seen_from(values, cell, kernel_of(other.settings), low, high)
        return source.grid.resample(values, grid, how)

    return regrid


def _extra_widths(first: Array, second: Array) -> tuple[float, float]:
    """The smoothing, in cells, that makes the sharper of two maps most like the other."""
    known = np.isfinite(first)
    first, second = smoothed(first, 1.5), smoothed(second, 1.5)  # or smoothing would win by removing noise

    def misfit(a: Array, b: Array) -> float:
        gain, offset = robust_line(a[known], b[known])
        return float(np.mean(np.abs(b - gain * a - offset)[known]))

    trials = {(0.0, 0.0): 0.7 * misfit(first, second)}  # it must earn its place
    for width in _TRIAL_WIDTHS:
        if width < min(first.shape) / 8:
            trials[width, 0.0] = misfit(smoothed(first, width), second)
            trials[0.0, width] = misfit(first, smoothed(second, width))
    return min(trials, key=trials.__getitem__)


def _side(source: Map, regrid: Callable[[Array], Array], known: Array, width: float, seed: int) -> Side:
    def bring(values: Array) -> Array:
        return smoothed(np.where(known, regrid(values), np.nan), width)

    side = Side(bring(source.estimate), None, source.unit, source.scale_error)
    local = without_scale_error(source)
    if local.sigma is not None:
        count = draws_to_make(source)
        draws = zip(feedback.steps(range(count), "Comparing"), draw_maps(local, count, seed), strict=True)
        variance = sum((bring(draw) - side.values) ** 2 for _, draw in draws) / count
        # The share of the variance that survives varies slowly, so smoothing it steadies the estimate.
        whole = np.maximum(bring(local.sigma**2), 1e-30)
        side.sigma = np.sqrt(whole * smoothed(variance / whole, max(2 * width, 1)))
    return side


def match_maps(first: Map, second: Map, names: str, resolution: float | None, seed: int) -> Pair:
    first, second = (source.on(source.grid.metric()) for source in (first, second))
    apart = InputError(f"{names} share no surveyed ground: check their coordinate systems.")
    grid = _common_grid(first.grid, second.grid)
    if grid is None:
        raise apart
    regrids = _regridder(first, second, grid), _regridder(second, first, grid)
    a, b = regrids[0](first.estimate), regrids[1](second.estimate)
    known = np.isfinite(a) & np.isfinite(b)
    if known.sum() < _FEWEST_CELLS:
        raise apart
    cell, extra = grid.lattice.cell, (0.0, 0.0)
    if _blur_height(first) is None or _blur_height(second) is None:
        extra = _extra_widths(np.where(known, a, np.nan), np.where(known, b, np.nan))
    if resolution is None:
        resolution = max(first.reference_height or 0, second.reference_height or 0, cell)
    shared = np.sqrt(max(resolution**2 - cell**2, 0)) / FWHM / cell
    factor = _height_factor(second, first.reference_height, first.unit)
    return Pair(
        grid,
        _side(first, regrids[0], known, np.hypot(shared, extra[0]), seed),
        _side(second, regrids[1], known, np.hypot(shared, extra[1]), seed + 1).times(factor),
        float(np.hypot(max(resolution, cell), max(extra) * cell * FWHM)),
        {"height_factor": factor, "extra_smoothing": [width * cell * FWHM for width in extra]},
    )


def match_readings(source: Map, table: Any, options: Mapping[str, Any], names: str) -> Pair:
    """The map beside the mean reading in each cell that holds one. The map is brought to 1 m."""
    source = without_scale_error(whole := source.on(source.grid.metric()))
    ground = load_on_foot(table, {**options, "crs": options["crs"] if source.crs else "local"}, source.crs)
    lattice, readings = source.grid.lattice, ground.readings
    inside = lattice.holds(readings.x, readings.y)
    cells = np.ravel_multi_index(lattice.index(readings.x[inside], readings.y[inside]), lattice.shape, "clip")
    count = np.bincount(cells, minlength=source.estimate.size).reshape(lattice.shape)
    known = (count > 0) & np.isfinite(source.estimate)
    if known.sum() < _FEWEST_CELLS:
        raise InputError(f"{names} share fewer than {_FEWEST_CELLS} cells: check their coordinate systems.")
    total = np.bincount(cells, readings.value[inside], count.size).reshape(lattice.shape)
    factor = _height_factor(source, 1.0, ground.survey.unit)
    mapped = Side(np.where(known, source.estimate, np.nan), source.sigma, source.unit, whole.scale_error)
    # A spot reading strays from its cell's mean by more than it can tell, so its σ is left to the scatter.
    measured = Side(np.where(known, total / np.maximum(count, 1), np.nan), None, ground.survey.unit)
    return Pair(source.grid, mapped.times(factor), measured, lattice.cell, {"height_factor": factor})
