"""Points, lines, polygons or a plain table as a tool's result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from radmap_core.errors import OutputError
from radmap_core.files import FilePath, written_whole
from radmap_core.geo.crs import WGS84, project
from radmap_core.result import Result
from radmap_core.version import VERSION

FORMAT_VERSION = 1
_COORDINATES = ({"x", "y"}, {"longitude", "latitude"}, {"lon", "lat"})


@dataclass
class Layer(Result):
    frame: pd.DataFrame  # a GeoDataFrame when it has geometry
    if_empty: str = field(default="Point", kw_only=True)  # the geometry that a file with no rows declares

    @property
    def crs(self) -> Any:
        return self.frame.crs if has_geometry(self.frame) else None

    def save(self, path: FilePath) -> None:
        """Write CSV, GeoPackage, GeoJSON, shapefile, GPX or KML, by the ending of `path`."""
        if Path(path).suffix.lower() != ".csv":
            from radmap_core.geo.vector_output import write_vector

            about = {"RADMAP_FORMAT": FORMAT_VERSION, "RADMAP_VERSION": VERSION, "RADMAP_TOOL": self.tool}
            write_vector(self.frame, Path(path), about | {"RADMAP_SETTINGS": self.settings}, self.if_empty)
            return
        table = _without_formulas(_with_coordinates(self.frame))
        with written_whole(path) as draft:
            table.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")

    def plot(self, axes: Any = None, **style: Any) -> Any:
        if has_geometry(self.frame):
            shown = next((name for name in ("predicted", "value", "height") if name in self.frame), None)
            return self.frame.plot(ax=axes, **({"column": shown, "legend": shown is not None} | style))
        if not self.frame.select_dtypes("number").size:
            raise OutputError("This table has neither positions nor numbers to draw: read its `frame`.")
        return self.frame.plot(ax=axes, **style)


def has_geometry(frame: pd.DataFrame) -> bool:
    return hasattr(type(frame), "active_geometry_name") and frame.active_geometry_name is not None


def point_frame(table: pd.DataFrame, x: Any, y: Any, crs: Any) -> pd.DataFrame:
    """`table` as a GeoDataFrame. A row with no position has no geometry."""
    import geopandas
    import numpy as np

    points = geopandas.points_from_xy(x, y)
    points[~(np.isfinite(x) & np.isfinite(y))] = None
    return geopandas.GeoDataFrame(table.drop(columns="geometry", errors="ignore"), geometry=points, crs=crs)


def _with_coordinates(frame: pd.DataFrame) -> pd.DataFrame:
    """Points become columns, in degrees where they can, unless the table has its own. Shapes become WKT."""
    if not has_geometry(frame):
        return frame
    shapes, table = frame.geometry, pd.DataFrame(frame.drop(columns=frame.geometry.name))
    if not shapes.geom_type.dropna().eq("Point").all():
        return table.assign(WKT=(shapes if frame.crs is None else shapes.to_crs(WGS84)).to_wkt())
    names = {str(name).lower() for name in table}
    x, y = shapes.x.to_numpy(), shapes.y.to_numpy()
    if frame.crs is None:
        return table if _COORDINATES[0] <= names else table.assign(x=x, y=y)
    if any(pair <= names for pair in _COORDINATES[1:]):
        return table
    longitude, latitude = project(x, y, frame.crs, WGS84)
    return table.assign(longitude=longitude.round(8), latitude=latitude.round(8))


def _as_text(cells: pd.Series) -> pd.Series:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    text = cells.astype(object).where(cells.notna(), "").astype(str)
    risky = text.str.match(r"\s*[=+\-@]|[\t\r]") & ~text.str.fullmatch(r"\s*[+-][\d.,]+([eE][+-]?\d+)?\s*")
    return text.where(~risky, "'" + text) if risky.any() else cells


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy(deep=False)
    for index, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            table.isetitem(index, _as_text(table.iloc[:, index]))
    return table.set_axis(_as_text(pd.Series(table.columns, dtype=object)).tolist(), axis=1)
