"""Rivers and lakes as the share of each cell that they cover."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.features import rasterize

from radmap_core import units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import project, same_frame, stated_crs
from radmap_core.geo.map import Map
from radmap_core.geo.surface import Surface
from radmap_core.geo.vectors import opened_layer, split_layer
from radmap_core.physics.lattice import Array, Lattice

Box = tuple[float, float, float, float]
_RASTERS = (".tif", ".tiff", ".vrt", ".img", ".asc")
_KINDS = ("Polygon", "LineString")
_SAMPLES = 8  # along each side of a cell
_BLOCK = 256
_READ_AHEAD = 2000  # m around a window, so that its neighbours need no second read


class WaterMask:
    """A raster of water fractions."""

    def __init__(self, source: Any, crs: CRS | None) -> None:
        self._surface = Surface(source, crs, "water mask")
        self.name = self._surface.name

    def fraction(self, lattice: Lattice) -> Array:
        x, y = (axis.ravel() for axis in lattice.centres())
        parts = min(self._surface.pixels_along(x[0], y[0], lattice.cell), 4)
        offsets = ((np.arange(parts) + 0.5) / parts - 0.5) * lattice.cell
        samples = (self._surface.at(x + dx, y + dy, lattice.cell / parts) for dx in offsets for dy in offsets)
        share = np.reshape(sum(map(np.nan_to_num, samples)), lattice.shape) / parts**2
        if share.min() < 0 or share.max() > 1.001:
            raise InputError(f"{self.name} has values outside 0 to 1, so it is no water mask: give polygons.")
        return share.clip(0, 1).astype(np.float32)

    def touches(self, box: Box) -> bool:
        lattice = Lattice.covering(*box, max(box[2] - box[0], box[3] - box[1]) / 256)
        x, y = (axis.ravel() for axis in lattice.centres())
        self.fraction(Lattice.covering(*box, 16 * lattice.cell))  # refuses a raster of anything else
        return bool(np.isfinite(self._surface.at(x, y)).any())


class WaterShapes:
    """Polygons, and centre lines with a width in metres or a column of widths."""

    def __init__(self, source: Any, crs: CRS | None, width: float | str | None = None) -> None:
        self._source, self._crs, self._width = getattr(source, "frame", source), crs, width
        self._held: tuple[Any, shapely.STRtree] | None = None
        self.name = str(source) if isinstance(source, str | Path) else "the water layer"
        self.own_crs = describe(source)[0]
        same_frame(self.name, self.own_crs, crs)

    def _features(self, box: Box) -> tuple[Array, dict[str, Any]]:
        """The shapes, in their own CRS, and the attributes, of at least what lies in the box."""
        if isinstance(self._source, pd.DataFrame):
            return self._source.geometry.to_numpy(), dict(self._source.items())
        from pyogrio.raw import read

        edge = shapely.get_coordinates(shapely.segmentize(shapely.box(*box), (box[2] - box[0]) / 16))
        x, y = project(edge[:, 0], edge[:, 1], self._crs, self.own_crs)
        window = (x.min(), y.min(), x.max(), y.max())
        if self.own_crs is not None and self.own_crs.is_geographic and np.ptp(x) > 180:
            window = (-360, y.min(), 360, y.max())
        with opened_layer(self._source, _KINDS) as (path, layer):
            meta, _, shapes, columns = read(
                path, layer=layer, force_2d=True, bbox=window if np.isfinite(window).all() else None
            )
        return shapely.from_wkb(shapes, on_invalid="fix"), dict(zip(meta["fields"], columns, strict=True))

    def _widths(self, columns: dict[str, Any], count: int) -> Array:
        names = {str(name).lower(): name for name in columns}
        wanted = str("width" if self._width is None else self._width).lower()
        if wanted not in names and "width_m" in names and self._width is None:
            wanted = "width_m"
        given = columns[names[wanted]] if wanted in names else [self._width] * count
        metres = units.factor(units.parse(wanted.rpartition("_")[2]), units.METRE) or 1
        return pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float) * metres

    def _tree(self, box: Box) -> shapely.STRtree:
        if self._held is not None and self._held[0].covers(shapely.box(*box)):
            return self._held[1]
        wide = shapely.box(*box).buffer(_READ_AHEAD, join_style="mitre")
        shapes, columns = self._features(wide.bounds)
        parts, owner = shapely.get_parts(shapes, return_index=True)
        parts = shapely.transform(
            parts, lambda x, y: project(x, y, self.own_crs, self._crs), interleaved=False
        )
        placed = np.isfinite(shapely.bounds(parts)).all(axis=1)
        kind = np.where(placed, shapely.get_dimensions(parts), 0)
        if (kind == 1).any():
            widths = self._widths(columns, len(shapes))[owner[kind == 1]]
            if not np.all(np.isfinite(widths) & (widths > 0)):
                raise OptionError(
                    f"{self.name} has centre lines with no width above 0: give --water-width, in metres or "
                    "as a column."
                )
            parts[kind == 1] = shapely.buffer(parts[kind == 1], widths / 2, quad_segs=4)
        self._held = wide, shapely.STRtree(parts[kind > 0])
        return self._held[1]

    def bounds_near(self, box: Box) -> Box:
        """The bounds of the water in and about a box."""
        shapes = self._tree(box).geometries
        return tuple(shapely.total_bounds(shapes)) if len(shapes) else box

    def touches(self, box: Box) -> bool:
        return len(self._tree(box).query(shapely.box(*box), "intersects")) > 0

    def fraction(self, lattice: Lattice) -> Array:
        tree, share = self._tree(lattice.bounds), np.zeros(lattice.shape, np.float32)
        for where, block in lattice.blocks(_BLOCK):
            near = tree.geometries[tree.query(shapely.box(*block.bounds))]
            if len(near):
                step = block.cell / _SAMPLES
                fine = rasterize(
                    near,
                    (block.rows * _SAMPLES, block.columns * _SAMPLES),
                    transform=Affine(step, 0, block.west, 0, -step, block.north),
                    dtype="uint8",
                )
                rows = fine.reshape(block.rows, _SAMPLES, -1).sum(1, dtype=np.uint8)
                share[where] = rows.reshape(*block.shape, _SAMPLES).sum(2, dtype=np.uint8) / _SAMPLES**2
        return share


def describe(source: Any) -> tuple[CRS | None, Box]:
    """The CRS and the bounds of a water layer."""
    source = getattr(source, "frame", source)
    if hasattr(source, "total_bounds"):
        return stated_crs(source.crs), tuple(source.total_bounds)
    if not isinstance(source, str | Path):
        raise OptionError(f"The water is a {type(source).__name__}: give a file or a GeoDataFrame.")
    from pyogrio import read_info

    with opened_layer(source, _KINDS) as (path, layer):
        info = read_info(path, layer=layer, force_total_bounds=True)
    return stated_crs(info["crs"]), info["total_bounds"] or (np.nan,) * 4


def open_water(source: Any, crs: CRS | None, width: float | str | None) -> WaterMask | WaterShapes:
    in_raster = isinstance(source, str | Path) and split_layer(source)[0].suffix.lower() in _RASTERS
    return WaterMask(source, crs) if in_raster or isinstance(source, Map) else WaterShapes(source, crs, width)
