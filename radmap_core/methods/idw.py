"""Inverse-distance weighting of the height-corrected readings."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.base import Context, Estimate, Readings
from radmap_core.methods.geometry import merge_positions
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.methods.threads import in_threads
from radmap_core.physics.lattice import Array, Lattice

_PAIRS = 250_000  # of cells and readings at a time
_TOUCHING = 1e-12  # m²: a point this near a reading takes its value


class InverseDistance:
    """Σ wᵢvᵢ / Σ wᵢ with wᵢ = dᵢ^−power, over the nearest positions. Readings at one position count once."""

    def __init__(self, readings: Readings, context: Context, power: float, neighbours: int) -> None:
        self.readings, self.context, self.power = readings, context, power
        self.heights = HeightCorrection.of(readings, context)
        self.xy, self.values, _ = merge_positions(readings.xy, readings.value / self.heights.gain(readings))
        self.neighbours = min(neighbours, len(self.xy))
        self.tree = cKDTree(self.xy, 32, balanced_tree=False, compact_nodes=False)
        self.settings: dict[str, Any] = {
            "power": power,
            "neighbours": self.neighbours,
            "height_exponent": self.heights.exponent,
        }

    def _nearest(self, xy: Array, count: int) -> tuple[Array, Array]:
        distance, index = self.tree.query(xy, count)
        return distance.reshape(len(xy), count), index.reshape(len(xy), count)

    def _at(self, xy: Array) -> Array:
        distance, index = self._nearest(xy, self.neighbours)
        weight = np.maximum(distance**2, _TOUCHING) ** (-self.power / 2)
        return np.vecdot(weight, self.values[index]) / weight.sum(1)

    def _in_squares(self, centres: Array, offsets: Array, candidates: int) -> tuple[Array, Array]:
        """Values for squares of cells, and where they are sure to be exact.

        Searching the tree is the slow part, so a square's cells choose among the readings nearest its centre.
        """
        distance, index = self._nearest(centres, candidates)
        east, north = ((self.xy[index, axis] - centres[:, [axis]]).astype(np.float32) for axis in (0, 1))
        along = offsets.astype(np.float32)[:, None]
        across, down = (east[:, None] - along) ** 2 + _TOUCHING, (north[:, None] + along) ** 2
        square = (down[:, :, None] + across[:, None]).reshape(len(centres), -1, candidates)
        ordered = np.sort(square, axis=2)  # vectorised, and so quicker than a partition
        last = ordered[:, :, self.neighbours - 1, None]
        weight = ordered[:, :, :1] / square
        if self.power != 2:
            weight **= np.float32(self.power / 2)
        weight *= square <= last
        sums = weight @ np.stack([self.values[index], np.ones(index.shape)], axis=2, dtype=np.float32)
        searched = distance[:, -1:] if candidates < len(self.xy) else np.inf
        exact = np.sqrt(last[:, :, 0]) + np.hypot(offsets, offsets[:, None]).ravel() <= searched
        return sums[:, :, 0] / sums[:, :, 1], exact

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        sample = self.xy[:: max(len(self.xy) // 200, 1)]
        radius = np.median(self._nearest(sample, self.neighbours)[0][:, -1])
        side = int(np.clip(0.8 * radius / lattice.cell, 1, 16))
        candidates = min(self.neighbours if side == 1 else 5 * self.neighbours // 2 + 16, len(self.xy))
        offsets = (np.arange(side) - (side - 1) / 2) * lattice.cell
        rows, columns = (-(-length // side) for length in lattice.shape)
        value = np.zeros((rows * side, columns * side), np.float32)
        padded = np.zeros(value.shape, bool)
        padded[: lattice.rows, : lattice.columns] = wanted
        squares, needed = (each.reshape(rows, side, columns, side).swapaxes(1, 2) for each in (value, padded))
        x, y = Lattice(lattice.west, lattice.north, lattice.cell * side, rows, columns).centres()

        def fill(chunk: Array) -> None:
            where = np.divmod(chunk, columns)
            centres = np.column_stack([x[where], y[where]])
            values, exact = self._in_squares(centres, offsets, candidates)
            square, cell = np.nonzero(~exact & needed[where].reshape(exact.shape))
            shift = np.column_stack([offsets[cell % side], -offsets[cell // side]])
            values[square, cell] = self._at(centres[square] + shift)
            squares[where] = values.reshape(-1, side, side)

        used = np.flatnonzero(np.any(np.any(needed, 2), 2))
        list(in_threads(fill, _chunks(used, side * side * candidates), "Interpolating"))
        return Estimate(value[: lattice.rows, : lattice.columns])

    def predict(self, points: Readings) -> Estimate:
        from radmap_core.methods import kriging

        parts = in_threads(self._at, _chunks(points.xy, self.neighbours), "Interpolating")
        value = np.concatenate(list(parts)) * self.heights.gain(points)
        # IDW has no model of its errors. Under kriging's, a guess errs by σ and by its offset from the mean.
        kriged = kriging.fit(self.readings, self.context).predict(points)
        assert kriged.sigma is not None
        return Estimate(value, np.hypot(kriged.sigma, value - kriged.value))


def _chunks(items: Array, pairs_each: int) -> list[Array]:
    return np.array_split(items, max(min(len(items) * pairs_each // _PAIRS, len(items)), 1))


def fit(readings: Readings, context: Context, power: float = 2.0, neighbours: int = 12) -> InverseDistance:
    return InverseDistance(readings, context, power, neighbours)
