"""Point layers, in a file or in memory, and plain DataFrames."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radmap_core.errors import InputError
from radmap_core.geo.crs import stated_crs
from radmap_core.geo.layer import has_geometry
from radmap_core.geo.vectors import opened_layer
from radmap_core.survey.formats.archives import check_unpacked
from radmap_core.survey.formats.header import distinct
from radmap_core.survey.log import MAX_BYTES, Log, check_shape


def from_frame(frame: pd.DataFrame, name: str) -> Log:
    check_shape(name, *frame.shape)
    timed = isinstance(frame.index, pd.DatetimeIndex) and (frame.index.name or "time") not in frame
    frame = frame.reset_index(names=frame.index.name or "time") if timed else frame.reset_index(drop=True)
    if frame.columns.has_duplicates:
        frame = frame.set_axis(distinct(list(map(str, frame.columns))), axis=1)
    if not has_geometry(frame):
        return Log(frame, name)
    import shapely

    shapes = frame.geometry.to_numpy()
    if np.any(odd := (shapely.get_dimensions(shapes) > 0) | (shapely.get_num_geometries(shapes) > 1)):
        raise InputError(
            f"{name} has a {shapes[odd][0].geom_type} in row {odd.argmax() + 1}: give single points."
        )
    xyz = np.full((len(frame), 3), np.nan)
    coordinates, rows = shapely.get_coordinates(shapes, include_z=True, return_index=True)
    xyz[rows] = coordinates
    if np.any(np.nan_to_num(xyz[:, 2])) and not any(str(c).lower().startswith(("alt", "ele")) for c in frame):
        frame = frame.assign(altitude=xyz[:, 2])
    return Log(frame, name, points=(xyz[:, 0], xyz[:, 1]), crs=stated_crs(frame.crs))


def read(path: Path, options: Mapping[str, Any]) -> Log:
    import pyogrio

    source = str(path)
    if path.suffix.lower() == ".zip":
        check_unpacked(path, MAX_BYTES)
    if path.suffix.lower() == ".gpx":
        with opened_layer(f"{path}|layername=track_points", ("Point",)) as (file, layer):
            if pyogrio.read_info(file, layer=layer, force_feature_count=True)["features"]:
                source = f"{path}|layername={layer}"
    with opened_layer(source, ("Point",)) as (file, layer), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about measures in the geometry, and mixed time zones
        info = pyogrio.read_info(file, layer=layer)
        check_shape(str(path), info["features"], len(info["fields"]))
        frame = pyogrio.read_dataframe(file, layer=layer, on_invalid="ignore")
    return from_frame(frame.dropna(axis=1, how="all") if path.suffix.lower() == ".gpx" else frame, str(path))
