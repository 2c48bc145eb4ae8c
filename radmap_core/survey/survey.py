"""A survey: one row a reading, whatever file it came from."""

from dataclasses import dataclass

import pandas as pd
from pyproj import CRS


@dataclass
class Survey:
    """`table` has `x`, `y` and `value`, and may have `time` (UTC), `height`, `altitude`, `line` and
    `live_time`. `source` holds the file's own columns, row for row."""

    table: pd.DataFrame
    source: pd.DataFrame
    crs: CRS | None
    name: str
    unit: str = ""
    reduced: bool = False  # already reduced to the ground: never height-corrected or inverted
    on_ground: bool = False  # walked, driven or from a robot
