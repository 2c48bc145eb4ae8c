"""A box as users give it."""

import re
from collections.abc import Sequence

import numpy as np
from pyproj import CRS

from radmap_core.errors import OptionError
from radmap_core.geo.crs import parse_crs, project
from radmap_core.physics.lattice import Lattice


def lattice_over(
    extent: str | Sequence[float], cell: float, default: CRS | None, target: CRS | None
) -> Lattice:
    """Cells in `target` that cover "west,south,east,north [CRS]" or four numbers.

    A box that is already in `target` keeps its north-west corner.
    """
    text = extent if isinstance(extent, str) else ",".join(map(str, extent))
    numbers, _, named = text.partition("[")
    try:
        west, south, east, north = map(float, re.split(r"[,;\s]+", numbers.strip()))
    except ValueError:
        raise OptionError(f"--extent {text} is not four numbers: give west,south,east,north.") from None
    x, y = np.meshgrid(np.linspace(west, east, 9), np.linspace(south, north, 9))
    source = parse_crs(named.strip().removesuffix("]")) if named else default
    x, y = project(x.ravel(), y.ravel(), source, target)
    if not (west < east and south < north and np.isfinite([x, y]).all()):
        raise OptionError(
            f"--extent {text} is no box in the survey's coordinates: give west,south,east,north."
        )
    if source != target:
        return Lattice.covering(x.min(), y.min(), x.max(), y.max(), cell)
    return Lattice(west, north, cell, *Lattice.covering(0, 0, east - west, north - south, cell).shape)
