"""A box as users give it."""

import re
from collections.abc import Sequence

import numpy as np
from pyproj import CRS

from radmap_core.errors import OptionError
from radmap_core.geo.crs import parse_crs, project


def bounds_in(extent: str | Sequence[float], default: CRS | None, target: CRS | None) -> list[float]:
    """West, south, east and north in `target`, from "west,south,east,north [CRS]" or four numbers."""
    text = extent if isinstance(extent, str) else ",".join(map(str, extent))
    numbers, _, named = text.partition("[")
    try:
        west, south, east, north = map(float, re.split(r"[,;\s]+", numbers.strip()))
    except ValueError:
        raise OptionError(f"--extent {text} is not four numbers: give west,south,east,north.") from None
    x, y = np.meshgrid(np.linspace(west, east, 9), np.linspace(south, north, 9))
    x, y = project(x.ravel(), y.ravel(), parse_crs(named.strip()[:-1]) if named else default, target)
    if not (west < east and south < north and np.isfinite([x, y]).all()):
        raise OptionError(
            f"--extent {text} is no box in the survey's coordinates: give west,south,east,north."
        )
    return [x.min(), y.min(), x.max(), y.max()]
