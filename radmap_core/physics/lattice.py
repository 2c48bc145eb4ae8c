"""Square cells in metres, north up, with values at cell centres."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Lattice:
    west: float
    north: float
    cell: float
    rows: int
    columns: int

    @classmethod
    def covering(cls, west: float, south: float, east: float, north: float, cell: float) -> "Lattice":
        """The smallest lattice on multiples of `cell` that holds the box."""
        first, top = math.floor(west / cell + 1e-6), math.ceil(north / cell - 1e-6)
        columns = math.ceil(east / cell - 1e-6) - first
        rows = top - math.floor(south / cell + 1e-6)
        return cls(first * cell, top * cell, cell, max(rows, 1), max(columns, 1))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        return self.west, self.north - self.rows * self.cell, self.west + self.columns * self.cell, self.north

    def centres(self) -> tuple[Array, Array]:
        """x and y of every cell, as read-only arrays of this shape."""
        x = self.west + (np.arange(self.columns) + 0.5) * self.cell
        y = self.north - (np.arange(self.rows) + 0.5) * self.cell
        return np.broadcast_to(x, self.shape), np.broadcast_to(y[:, None], self.shape)

    def position(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Fractional row and column: whole numbers at cell centres."""
        return (self.north - y) / self.cell - 0.5, (x - self.west) / self.cell - 0.5

    def index(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Row and column of the cell under each point. They may lie outside."""
        row, column = self.position(x, y)
        return np.floor(row + 0.5).astype(np.int64), np.floor(column + 0.5).astype(np.int64)

    def holds(self, x: Array, y: Array) -> Array:
        west, south, east, north = self.bounds
        return (x >= west) & (x < east) & (y > south) & (y <= north)

    def window(self, row: int, column: int, rows: int, columns: int) -> "Lattice":
        """The aligned lattice that starts at a cell of this one, inside or outside it."""
        return Lattice(self.west + column * self.cell, self.north - row * self.cell, self.cell, rows, columns)

    def padded(self, cells: int) -> "Lattice":
        return self.window(-cells, -cells, self.rows + 2 * cells, self.columns + 2 * cells)

    def blocks(self, size: int) -> list[tuple[tuple[slice, slice], "Lattice"]]:
        """Cut into blocks of at most `size` cells a side: the slices and the lattice of each."""
        return [
            (
                (slice(row, row + size), slice(column, column + size)),
                self.window(row, column, min(size, self.rows - row), min(size, self.columns - column)),
            )
            for row in range(0, self.rows, size)
            for column in range(0, self.columns, size)
        ]

    def sample(self, values: Array, x: Array, y: Array) -> Array:
        """Bilinear values at points; beyond the edge, the edge's."""
        from scipy.ndimage import map_coordinates

        return map_coordinates(values, self.position(x, y), order=1, mode="nearest")
