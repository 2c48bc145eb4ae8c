"""Writing a layer through GDAL, whole or not at all."""

import io
import json
import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from radmap_core.errors import OutputError
from radmap_core.files import written_whole
from radmap_core.geo.crs import WGS84

_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".shp": "ESRI Shapefile", ".gpx": "GPX", ".kml": "KML"}
# What a GIS or an earlier file of the same name left beside it, and would apply to the new one.
_STALE = {".shp": (".qix", ".sbn", ".sbx", ".qpj"), ".gpkg": (".gpkg-wal", ".gpkg-shm")}
_GPX_FIELDS = ("name", "desc", "cmt")


def _distinct(frame: pd.DataFrame) -> pd.DataFrame:
    """Column names that differ in more than their case, and that are not GDAL's own."""
    taken, names = {"fid", "geom"}, []
    for column in reversed(frame.columns):  # what a tool adds comes last, and keeps its name
        name = str(column)
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        names.append(name)
    return frame.set_axis(names[::-1], axis=1)


def _for_gpx(frame: Any) -> tuple[Any, dict[str, Any]]:
    """GPX has waypoints, routes and tracks, and a few fields: the other columns go into the description."""
    others = [name for name in frame if name not in (*_GPX_FIELDS, frame.geometry.name)]
    described = frame[[name for name in frame if name not in others]].copy()
    if others and "desc" not in frame:
        rows = frame[others].itertuples(index=False)
        described["desc"] = [
            "; ".join(f"{name}: {cell}" for name, cell in zip(others, row, strict=True)) for row in rows
        ]
    described = described[~(described.geometry.isna() | described.geometry.is_empty)]
    kinds = set(described.geom_type)
    if kinds <= {"Point"} or kinds == {"LineString"}:
        return described, {"geometry_type": kinds.pop() if kinds else "Point"}
    shapes = described.geometry.to_numpy()
    if (shapely.get_dimensions(shapes) == 0).any():
        raise OutputError("GPX cannot hold points and shapes in one layer: choose .gpkg.")
    outlines = [shape.boundary if shapely.get_dimensions(shape) == 2 else shape for shape in shapes]
    described = described.set_geometry(outlines, crs=frame.crs)
    return described, {"geometry_type": "MultiLineString", "promote_to_multi": True}


def _prepared(frame: Any, path: Path, about: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The frame as this format takes it, and the options that put `about` in the file."""
    suffix, text = path.suffix.lower(), json.dumps(about, ensure_ascii=False)
    if suffix == ".gpkg":
        tags = {
            key: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for key, v in about.items()
        }
        return frame, {"layer_metadata": tags, "dataset_options": {"VERSION": "1.2"}}
    if getattr(frame, "active_geometry_name", None) is None:
        raise OutputError(f"{path} needs positions, and this table has none: choose .csv.")
    if suffix == ".shp":
        return frame, {}
    if frame.crs is None:
        raise OutputError(
            f"{path} holds only degrees, and this layer is in a local frame: choose .gpkg or .csv."
        )
    frame = frame.to_crs(WGS84)
    if suffix == ".geojson":
        return frame, {"layer_options": {"FOREIGN_MEMBERS_COLLECTION": text}}
    if suffix == ".kml":
        return frame, {"dataset_options": {"NameField": "name"}}
    frame, options = _for_gpx(frame)
    return frame, options | {"dataset_options": {"METADATA_DESCRIPTION": text, "CREATOR": "RadMap"}}


def write_vector(frame: pd.DataFrame, path: Path, about: dict[str, Any], if_empty: str) -> None:
    suffix = path.suffix.lower()
    if suffix not in _DRIVERS:
        raise OutputError(f"{path} has no known ending: use .csv, {', '.join(_DRIVERS)}.")
    if getattr(frame, "active_geometry_name", None) and frame.geom_type.eq("LinearRing").any():
        # pyogrio crashes on a ring, which WKB turns into a line.
        frame = frame.set_geometry(shapely.from_wkb(frame.geometry.to_wkb().to_numpy()), crs=frame.crs)
    frame, options = _prepared(_distinct(frame), path, about)
    if frame.empty and getattr(frame, "active_geometry_name", None):
        options = {"geometry_type": if_empty} | options
    layer = re.sub(r"^(?=gpkg|sqlite_)", "_", path.stem)
    with written_whole(path) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about a missing CRS, and the short names of a shapefile
        try:
            if suffix == ".shp":
                pyogrio.write_dataframe(frame, draft, driver=_DRIVERS[suffix], **options)
                if len(pyogrio.read_dataframe(draft.with_suffix(".shp"))) != len(frame):
                    raise OSError("it came out incomplete")
            else:  # GDAL can lose a write error when it closes a file, so Python does the writing
                memory = io.BytesIO()
                pyogrio.write_dataframe(frame, memory, layer=layer, driver=_DRIVERS[suffix], **options)
                draft.write_bytes(memory.getbuffer())
        except (DataSourceError, DataLayerError) as error:
            raise OSError(str(error).splitlines()[0]) from error
    local = (".prj",) if suffix == ".shp" and frame.crs is None else ()
    for stale in (*_STALE.get(suffix, ()), *local):
        path.with_suffix(stale).unlink(missing_ok=True)
