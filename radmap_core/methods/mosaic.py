"""Joins the solutions of overlapping tiles into one fit, without seams."""

from typing import Any

import numpy as np
import torch
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree

from radmap_core.methods.base import Context, Estimate, Readings, height_gain
from radmap_core.methods.tiles import Solution, Solver, Tile, solve_tiles
from radmap_core.physics.device import one_thread
from radmap_core.physics.fields import ErrorSpectrum, wavenumbers
from radmap_core.physics.lattice import Array, Lattice

_LEAST_WEIGHT = 1e-6  # a tile still answers for its margin where no other does
_UNSEEN_DOUBT = 0.5  # the relative σ of the part of a large cell that no tile reaches


def _weight(tile: Tile, x: Array, y: Array) -> Array:
    """1 inside the core, fading to nothing by the middle of the overlap."""
    weight = np.ones(np.shape(x))
    for position, side in zip(tile.core.position(x, y), tile.core.shape, strict=True):
        inside = np.minimum(position + 0.5, side - 0.5 - position)
        weight *= np.sin(np.pi / 2 * np.clip(0.5 + inside / tile.overlap, 0, 1)) ** 2
    return weight + _LEAST_WEIGHT


def _shared_cells(lattice: Lattice, tile: Tile) -> tuple[tuple[slice, slice], Lattice] | None:
    west, south, east, north = tile.lattice.bounds
    row, column = lattice.position(np.array([west, east]), np.array([north, south]))
    top, bottom = np.clip(np.ceil(row), 0, lattice.rows).astype(int).tolist()
    left, right = np.clip(np.ceil(column), 0, lattice.columns).astype(int).tolist()
    if top >= bottom or left >= right:
        return None
    return (slice(top, bottom), slice(left, right)), lattice.window(top, left, bottom - top, right - left)


def _resampled(values: Array, source: Lattice, target: Lattice) -> Array:
    """Positive values on cells that are no larger, by a smooth surface."""
    if target.cell > 0.99 * source.cell:
        return source.sample(values, *target.centres())
    logs = np.log(np.maximum(values, 1e-30), dtype=float)
    # A surface through the cells' means has other means itself, most of all at a peak.
    quarters = np.meshgrid(*((np.arange(2 * side) - 0.5) / 2 for side in source.shape), indexing="ij")
    means = (
        np.exp(map_coordinates(logs, quarters, mode="nearest")).reshape(source.rows, 2, -1, 2).mean((1, 3))
    )
    return np.exp(
        map_coordinates(2 * logs - np.log(means), source.position(*target.centres()), mode="nearest")
    )


def _averaged_share(errors: ErrorSpectrum | None, cell: float, parts: int) -> float:
    """The σ of the mean of parts × parts cells, as a share of theirs."""
    if errors is None or parts <= 1:
        return 1.0
    side = max(64, 4 * min(parts, 256))
    correlation = np.fft.irfft2(errors(wavenumbers((side, side), cell)))
    lags = np.abs(np.subtract.outer(np.arange(min(parts, 256)), np.arange(min(parts, 256)))).ravel()
    pairs = np.bincount(lags, minlength=side) / len(lags)
    return float(np.sqrt(max(pairs @ correlation @ pairs / correlation[0, 0], 0)))


class Mosaic:
    """The `Fit` of a method that solves tile by tile."""

    def __init__(self, solve: Solver, readings: Readings, context: Context) -> None:
        self.context, self.parts = context, solve_tiles(solve, readings, context)
        tile, self.typical = max(self.parts, key=lambda part: len(part[0].readings))
        self.settings: dict[str, Any] = {"working_cell": tile.lattice.cell, "tiles": len(self.parts)}
        for key, value in self.typical.settings.items():
            each = [part.settings[key] for _, part in self.parts if key in part.settings]
            self.settings[key] = float(f"{np.median(each):.4g}") if isinstance(value, float) else value
        if self.typical.sources is not None:
            self.settings["compact_sources"] = self._sources()

    def _sources(self) -> list[dict[str, float]]:
        """Each source once, from the tile that answers for its place."""
        found = [
            (number, source) for number, (_, part) in enumerate(self.parts) for source in part.sources or []
        ]
        x, y = (np.array([source[axis] for _, source in found]) for axis in "xy")
        owners = np.argmax([_weight(tile, x, y) * tile.lattice.holds(x, y) for tile, _ in self.parts], axis=0)
        return [source for (number, source), owner in zip(found, owners, strict=True) if number == owner]

    def _ground(self, tile: Tile, solution: Solution, window: Lattice) -> list[Array]:
        layers = [solution.ground] if solution.sigma is None else [solution.ground, solution.sigma]
        if window.cell > 0.99 * tile.lattice.cell or tile.terrain.water is None:
            return [_resampled(layer, tile.lattice, window) for layer in layers]
        # Shores are known more finely than the ground is.
        coarse, fine = tile.terrain.dryness(), self.context.site.terrain(window).dryness()
        return [_resampled(layer / coarse, tile.lattice, window) * fine for layer in layers]

    def _averaged(self, lattice: Lattice) -> Estimate:
        """Means over cells that hold several working cells, and may reach beyond every tile."""
        parts, total = round(lattice.cell / self.settings["working_cell"]), np.zeros((4, *lattice.shape))
        for tile, solution in self.parts:
            if not (inside := lattice.holds(*tile.lattice.centres())).any():
                continue
            x, y = (axis[inside] for axis in tile.lattice.centres())
            weight, share = _weight(tile, x, y), _averaged_share(solution.errors, tile.lattice.cell, parts)
            sigma = 0 if solution.sigma is None else share * solution.sigma[inside]
            layers = weight * solution.ground[inside], weight * sigma, weight, parts**-2
            where = lattice.index(x, y)
            for layer, values in zip(total, layers, strict=True):
                np.add.at(layer, where, values)
        with np.errstate(invalid="ignore"):
            value, sigma = total[:2] / total[2]
        sigma = np.hypot(sigma, _UNSEEN_DOUBT * value * np.maximum(1 - total[3], 0))
        return Estimate(value, None if self.typical.sigma is None else sigma, self.typical.errors)

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        if lattice.cell > 1.5 * self.settings["working_cell"]:
            return self._averaged(lattice)
        total = np.zeros((2 if self.typical.sigma is None else 3, *lattice.shape), np.float32)
        for tile, solution in self.parts:
            if shared := _shared_cells(lattice, tile):
                where, window = shared
                weight = _weight(tile, *window.centres())
                for layer, values in zip(total, [*self._ground(tile, solution, window), 1], strict=True):
                    layer[where] += weight * values
        with np.errstate(invalid="ignore"):
            value, *sigma = np.divide(total[:-1], total[-1], out=total[:-1])
        return Estimate(value, sigma[0] if sigma else None, self.typical.errors)

    @one_thread()
    def predict(self, points: Readings) -> Estimate:
        total, flat = np.zeros((3, len(points))), height_gain(points, self.context)
        for tile, solution in self.parts:
            if len(own := np.flatnonzero(tile.lattice.holds(points.x, points.y))):
                near, footprint = points[own], tile.footprint(points[own])
                seen = solution.ground if solution.as_seen is None else solution.as_seen
                ground = torch.tensor(seen, dtype=torch.float32, device=footprint.device)
                rate = footprint.forward(ground).cpu().numpy().astype(float).clip(min=0)
                spread = (
                    0
                    if solution.rate_sigma is None
                    else tile.lattice.sample(solution.rate_sigma, near.x, near.y)
                )
                value, noise = solution.detector(near, rate)
                sigma = np.sqrt((spread * rate) ** 2 + noise)
                total[:, own] += _weight(tile, near.x, near.y) * np.array([value, sigma, np.ones(len(own))])
        if (far := total[2] == 0).any():
            total[:, far] = *(flat[far] * each for each in self._beyond(points[far])), np.ones(far.sum())
        return Estimate(total[0] / total[2], total[1] / total[2])

    def _beyond(self, points: Readings) -> Array:
        """Where no tile reaches, the ground is like the nearest tile's, and hardly known."""
        middles = [tile.readings.xy.mean(0) for tile, _ in self.parts]
        usual = np.array([(part.ground.mean(), part.ground.std()) for _, part in self.parts])
        usual[:, 1] = np.hypot(*usual.T)
        return usual[cKDTree(middles).query(points.xy)[1]].T
