"""What a reader makes of a file: its table, and whatever its format says about it."""

from dataclasses import dataclass, field

import pandas as pd
from pyproj import CRS

from radmap_core.errors import InputError
from radmap_core.physics.lattice import Array
from radmap_core.survey.survey import Spectra

MAX_ROWS = 30_000_000
MAX_CELLS = 500_000_000  # rows × columns
MAX_BYTES = 4_000_000_000  # of a table in text
MAX_MARKUP_BYTES = 1_000_000_000  # of XML, JSON or a workbook, unpacked


@dataclass
class Log:
    frame: pd.DataFrame
    name: str
    roles: dict[str, str] = field(default_factory=dict)  # columns whose meaning the format fixes
    units: dict[str, str] = field(default_factory=dict)  # by column, where its name does not hold one
    points: tuple[Array, Array] | None = None  # the geometry of a layer
    crs: CRS | None = None  # of `points`, or of the columns x and y
    flags: Array | None = None
    spectra: Spectra | None = None
    decimal: str = ""  # the decimal mark, where the file shows it
    on_ground: bool = False
    reduced: bool = False  # its dose rates are given at the ground
    counts_per_unit: dict[str, float] = field(default_factory=dict)  # of columns worked out from counts


def check_size(name: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{name} is above the limit of {limit:,} {what}: split it, or drop what is not needed."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    check_size(name, rows, MAX_ROWS, "rows")
    check_size(name, rows * columns, MAX_CELLS, "cells (rows × columns)")
