"""Rasters that hold only their blocks with values, so that a corridor costs by its area and not its box."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from radmap_core.physics.lattice import Array

BLOCK = 256  # cells a side, in memory and in a GeoTIFF
T = TypeVar("T")


def filled_blocks(values: "Array | Blocks") -> Iterator[tuple[int, int, Array]]:
    """The first row and column, and the values, of each block that is not all NaN."""
    if isinstance(values, Blocks):
        yield from values.held
        return
    for row in range(0, values.shape[0], BLOCK):
        for column in range(0, values.shape[1], BLOCK):
            block = values[row : row + BLOCK, column : column + BLOCK]
            if not np.isnan(block).all():
                yield row, column, block


class Blocks:
    """A float32 raster that is NaN wherever nothing has been put."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.held: list[tuple[int, int, Array]] = []

    def put(self, where: tuple[slice, slice], values: Array) -> None:
        """Fill a window that starts on a block's corner."""
        top, left = (part.start for part in where)
        self.held += [(top + r, left + c, block.astype(np.float32)) for r, c, block in filled_blocks(values)]

    def whole(self) -> Array:
        values = np.full(self.shape, np.nan, np.float32)
        for row, column, block in self.held:
            values[row : row + BLOCK, column : column + BLOCK] = block
        return values


class WholeOnUse(Generic[T]):
    """A dataclass field that may be given `Blocks`, and is an array to whoever reads it."""

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, instance: Any, values: "T | Blocks") -> None:
        vars(instance)[self.name] = values

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:  # the dataclass asks for a default
            if not self.optional:
                raise AttributeError(self.name)
            return None  # type: ignore[return-value]
        if isinstance(held := vars(instance)[self.name], Blocks):
            vars(instance)[self.name] = held.whole()
        return vars(instance)[self.name]
