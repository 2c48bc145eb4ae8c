"""Results as layers that a GIS, a spreadsheet and a handheld GPS can all place."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pyproj import CRS

from radmap_core.geo.crs import WGS84, project
from radmap_core.geo.layer import Layer, point_frame
from radmap_core.physics.lattice import Array


def point_layer(table: pd.DataFrame | Mapping[str, Any], x: Array, y: Array, crs: CRS | None) -> Layer:
    frame = point_frame(pd.DataFrame(table), x, y, crs)
    if crs is None:
        return Layer(frame.assign(x=x, y=y))
    longitude, latitude = project(x, y, crs, WGS84)
    return Layer(frame.assign(latitude=latitude, longitude=longitude).round({"latitude": 7, "longitude": 7}))
