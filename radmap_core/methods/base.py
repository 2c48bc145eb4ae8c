"""The one shape of every method: `fit(readings, context, **settings)` gives a `Fit`."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

import numpy as np

from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.terrain import OpenGround, Site


@dataclass(frozen=True)
class Readings:
    """Readings in metres, or points at which to predict them."""

    x: Array
    y: Array
    value: Array  # net of any stated background, so it may dip below 0; NaN at points to predict
    height: Array | None = None  # above the ground; None when unknown or already reduced to the ground
    time: Array | None = None  # seconds on one clock; NaN where a row has no time
    line: Array | None = None  # whole numbers, shared by the readings of one flight line
    variance: Array | None = None  # from counting alone; None when the unit does not tell

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> "Readings":
        columns = (getattr(self, column.name) for column in fields(self))
        return Readings(*(None if column is None else column[rows] for column in columns))  # type: ignore[arg-type]

    @property
    def xy(self) -> Array:
        return np.column_stack([self.x, self.y])


@dataclass(frozen=True)
class Context:
    """All that a method may know beside the readings. It holds no measured value."""

    lattice: Lattice  # of the map that will be asked for
    spacing: float  # m between neighbouring lines, or between scattered readings
    reference_height: float | None = None  # set whenever the readings have heights
    site: Site = field(default_factory=OpenGround)
    kernel: Kernel = field(default_factory=Kernel)
    track: Readings | None = None  # every known position, held-out ones too, without values
    lag: float | None = None  # s, when the user states it
    unit: str = ""
    device: str | None = None
    seed: int = 0
    scheduler: str | None = None  # the address of a Dask scheduler that is to run the tiles


@dataclass(frozen=True)
class Estimate:
    value: Array
    sigma: Array | None = None
    errors: ErrorSpectrum | None = None  # of a map


class Fit(Protocol):
    settings: dict[str, Any]  # what was fitted, as JSON values, for the map's tags

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        """The map at the reference height. Cells that are not `wanted` may hold anything."""
        ...

    def predict(self, points: Readings) -> Estimate:
        """What the detector would read at each point, with the σ of such a reading, noise included."""
        ...


Method = Callable[[Readings, Context], Fit]


def height_gain(readings: Readings, context: Context) -> Array:
    """Each reading's rate over flat, even ground, as a share of the rate at the reference height."""
    if readings.height is None or context.reference_height is None:
        return np.ones(len(readings))
    return context.kernel.plane(readings.height) / context.kernel.plane(context.reference_height)
