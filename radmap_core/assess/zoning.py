"""Where a map reaches each threshold: the best estimate, a cautious boundary, and what is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from rasterio.features import shapes
from scipy.special import ndtri

from radmap_core import feedback
from radmap_core.assess.levels import Level
from radmap_core.files import FilePath
from radmap_core.geo.draws import draw_maps, draws_to_make, exceedance
from radmap_core.geo.grid import Grid
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Band, Map
from radmap_core.physics.lattice import Array

_EQUAL_AREA = 6933


@dataclass
class Zones(Layer):
    def save(self, path: FilePath) -> None:
        named = Path(path).suffix.lower() == ".kml"  # its viewers list and label shapes by their name
        Layer.save(replace(self, frame=self.frame.assign(name=self.frame["zone"])) if named else self, path)

    def plot(self, axes: Any = None, **style: Any) -> Any:
        return self.frame.plot(ax=axes, **{"column": "zone", "legend": True} | style)


def cautious_cells(source: Map, level: float, chance: Array, confidence: float) -> Array:
    """The best estimate, and the likeliest cells that hold `confidence` of the area that reaches `level`.

    The area that they are expected to miss is kept to two thirds of what is allowed, since any one site
    departs from the expectation. At 95%, the least chance that gets a cell in lies between 2.5% and 10%.
    """
    assert source.sigma is not None
    rising, allowed = np.sort(chance[chance > 0]), 1 - confidence
    missed = np.cumsum(rising, dtype=float)
    cut = rising[np.searchsorted(missed, missed[-1] * allowed * 2 / 3)] if len(rising) else 1
    # A log-normal's chance falls again once σ dwarfs its mean, but knowing less must never clear a cell.
    within_reach = source.estimate + ndtri(max(1 - 2 * allowed, 0.5)) * source.sigma >= level
    return (chance >= np.clip(cut, allowed / 2, 2 * allowed)) | within_reach


def outline(cells: Array, grid: Grid) -> shapely.MultiPolygon:
    """The chosen cells as one valid shape."""
    found = shapes(cells.astype(np.uint8), cells, transform=grid.transform)
    parts = np.array([shapely.geometry.shape(shape) for shape, _ in found], object)
    broken = ~shapely.is_valid(parts)  # a ring may touch itself where cells meet at a corner
    parts[broken] = shapely.make_valid(parts[broken], method="structure")
    return shapely.MultiPolygon(list(shapely.get_parts(parts)))


def _area_ranges(source: Map, levels: Sequence[Level], seed: int) -> Array:
    """The 5th and 95th percentile of the area that reaches each level, in m²."""
    metric = source.on(source.grid.metric())
    count = draws_to_make(metric)
    draws = zip(
        feedback.steps(range(count), "Weighing the zones"), draw_maps(metric, count, seed), strict=True
    )
    cells = [[np.count_nonzero(draw >= level.value) for level in levels] for _, draw in draws]
    return np.quantile(cells, [0.05, 0.95], axis=0).T * metric.grid.lattice.cell**2


def _areas(frame: geopandas.GeoDataFrame, grid: Grid) -> Array:
    if grid.metric().crs == grid.crs:
        return frame.area.to_numpy()
    step = 16 * abs(grid.transform.determinant) ** 0.5  # long straight edges would not stay straight
    return frame.segmentize(step).to_crs(_EQUAL_AREA).area.to_numpy()


def probability_map(source: Map, levels: Sequence[Level], chances: Sequence[Array]) -> Map:
    others = {f"probability of {level}": Band(c) for level, c in zip(levels[1:], chances[1:], strict=True)}
    settings = {"thresholds": [level.value for level in levels], "threshold_unit": source.unit}
    return Map(source.grid, chances[0], quantity="probability", extra=others, settings=settings)


def find_zones(source: Map, levels: Sequence[Level], confidence: float = 0.95, seed: int = 0) -> Zones:
    """Nested zones, in the order to draw them. Without σ there are no cautious ones."""
    uncertain = source.sigma is not None
    chances = [exceedance(source, level.value) for level in levels] if uncertain else []
    ranges = _area_ranges(source, levels, seed) if uncertain else np.full((len(levels), 2), np.nan)
    known = np.isfinite(source.estimate)
    classes: list[tuple[dict[str, Any], Array]] = []
    for index, level in enumerate(levels):
        about = {"level": index + 1, "threshold": level.value, "meaning": level.meaning}
        if uncertain:
            cells = cautious_cells(source, level.value, chances[index], confidence)
            classes.append(({"zone": f"possibly {level} or more", "kind": "cautious"} | about, cells))
        about |= {"area_low": ranges[index, 0], "area_high": ranges[index, 1]}
        classes.append(({"zone": f"{level} or more", "kind": "best"} | about, source.estimate >= level.value))
    below = {"zone": f"below {levels[0]}", "kind": "below", "level": 0, "threshold": levels[0].value}
    classes.insert(0, (below, known & ~classes[0][1]))
    classes.append(({"zone": "not surveyed", "kind": "unsurveyed", "level": 0}, ~known))

    columns = ["zone", "kind", "level", "threshold", "unit", "meaning", "area_m2", "area_low", "area_high"]
    frame = geopandas.GeoDataFrame(
        [row | {"unit": source.unit} for row, _ in classes],
        columns=columns,
        geometry=[outline(cells, source.grid) for _, cells in classes],
        crs=source.crs,
    )
    frame["area_m2"] = _areas(frame, source.grid)
    frame["meaning"] = frame["meaning"].fillna("")
    return Zones(
        frame[~frame.is_empty].reset_index(drop=True),
        settings={"thresholds": [level.value for level in levels]},
        figures={f"{row.zone} (ha)": float(row.area_m2) / 1e4 for row in frame.itertuples()},
        companions={"probability": probability_map(source, levels, chances)} if uncertain else {},
    )
