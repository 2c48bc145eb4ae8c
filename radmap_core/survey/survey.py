"""A survey: one row a reading, whatever file it came from."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from radmap_core.physics.lattice import Array


class Flag(IntEnum):
    """What is wrong with a row. Every flag but the last leaves its row out."""

    NONE = 0
    DAMAGED_LINE = 1
    CUT_OFF = 2
    NO_FIX = 3
    ZERO_POSITION = 4
    UNCONVERGED = 5
    NO_VALUE = 6
    DUPLICATE = 7
    POSITION_JUMP = 8
    TAKE_OFF_OR_LANDING = 9
    OFF_THE_DEM = 10
    IMPOSSIBLE_HEIGHT = 11
    MARKED_BY_USER = 12
    SATURATED = 13

    @property
    def label(self) -> str:
        return (
            self.name.lower().replace("_", " ").replace("take off", "take-off").replace("the dem", "the DEM")
        )


@dataclass(frozen=True)
class Spectra:
    counts: Array  # a row for each reading
    edges: Array | None = None  # keV, one more than there are channels


@dataclass
class Survey:
    """`source` holds the file's own columns, and `table` what they mean, row for row.

    `table` has `x`, `y`, `value` and `flag`. It may have `time` (seconds, since 1970 in UTC when `dated`),
    `height` and `altitude` (m), `line`, `flight`, `live_time` (s) and `variance` (from counting).
    Its index is the row's place in the input, and `part` the number of its file when there are several.
    """

    table: pd.DataFrame
    source: pd.DataFrame
    crs: CRS | None
    name: str
    unit: str = ""
    reduced: bool = False  # already reduced to the ground: never height-corrected or inverted
    on_ground: bool = False  # walked, driven or from a robot
    carried: bool = False  # its format says that it is
    spectra: Spectra | None = None
    value_column: str = ""
    decimal: str = ""  # the decimal mark of the texts in `source`
    datum: str = ""  # of `altitude`, where its name tells: "ellipsoid" or "take-off"
    vague_height: str = ""  # the column of `height`, where its name does not say what it counts from
    dated: bool = False
    date_order: str | None = None  # "day-first" or "month-first", where dates needed one
    doubt: str = ""  # why the dates may be wrong, which matters only where they are written or joined
    prepared: bool = False  # its flags and corrections come from `prepare`, and stand
    corrections: dict[str, Any] = field(default_factory=dict)  # those that `table` already holds

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: Array) -> "Survey":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return replace(self, table=self.table.copy(deep=False), corrections=dict(self.corrections))
        return replace(
            self,
            table=self.table.take(rows),
            source=self.source.take(rows),
            spectra=self.spectra and replace(self.spectra, counts=self.spectra.counts[rows]),
            corrections=dict(self.corrections),
        )

    def column(self, name: str) -> Array | None:
        return self.table[name].to_numpy() if name in self.table else None

    @property
    def usable(self) -> Array:
        flag = self.table["flag"].to_numpy()
        return (flag == Flag.NONE) | (flag == Flag.SATURATED)

    def flag(self, rows: Array, flag: Flag) -> None:
        """Flag those of `rows`, a mask or row numbers, that are still usable."""
        chosen = np.zeros(len(self), bool)
        chosen[rows] = True
        if chosen.any():
            self.table["flag"] = np.where(chosen & self.usable, np.int8(flag), self.table["flag"].to_numpy())

    def counts(self) -> dict[str, int]:
        """How many rows carry each flag."""
        rows = np.bincount(self.table["flag"].to_numpy())
        return {Flag(flag).label: int(count) for flag, count in enumerate(rows) if flag and count}
