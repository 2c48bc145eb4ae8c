"""The sources that a fit found: as a message, as points, and as cones."""

from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.geo.grid import Grid
from radmap_core.methods.source_gp.findings import ADEQUATE, DOUBTFUL, NO_SOURCE, REJECTED
from radmap_core.result import Result

VERDICTS = {
    ADEQUATE: "a model of point sources fits the readings",
    DOUBTFUL: "a model of point sources explains most of the readings",
    REJECTED: "a model of point sources does not fit the readings",
    NO_SOURCE: "no point source stands out in the readings",
}
_PLACE = ["x", "y", "x_sigma", "y_sigma"]
_BEAM = ["direction", "direction_sigma", "half_angle", "half_angle_sigma"]
_NUMBERS = [*_PLACE, "strength", "strength_sigma", "core", *_BEAM, "leakage"]


def announce(settings: dict[str, Any], unit: str) -> None:
    for number, source in enumerate(settings["sources"], 1):
        text = (
            f"Source {number}: {source['kind']}, at x {source['x']:.2f} ± {source['x_sigma']:.2f} m, "
            f"y {source['y']:.2f} ± {source['y_sigma']:.2f} m, {source['strength']:,.4g} {unit}".rstrip()
        ) + " at 1 m"
        if "direction" in source:
            text += f", pointing {source['direction']:.0f}° from +x, half-angle {source['half_angle']:.0f}°"
        feedback.note(f"{text}.")
    if count := settings.get("unexplained_readings"):
        feedback.note(f"Readings far above the source model, kept in the map as small peaks: {count:,}.")
    if settings["gate"] == DOUBTFUL:
        feedback.warn(
            f"The readings differ from the source model by {10 ** settings['misfit'] - 1:.0%} beyond their "
            "noise, as with shielding or uneven ground: trust the map near the track, and check the sources."
        )


def source_layers(settings: dict[str, Any], grid: Grid, unit: str) -> dict[str, Result]:
    """The companions `sources` and `cones`, in the CRS of the metric `grid`. Cones end at its edge."""
    import geopandas as gpd
    import pandas as pd
    import shapely

    from radmap_core.geo.layer import Layer

    table = pd.DataFrame(settings["sources"], columns=["kind", *_NUMBERS])
    table = table.astype({"kind": "string"} | dict.fromkeys(_NUMBERS, float))
    table.insert(0, "source", np.arange(1, len(table) + 1))
    table = table.assign(unit=unit, gate=settings["gate"], misfit=float(settings.get("misfit", np.nan)))
    points = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table["x"], table["y"]), crs=grid.crs)

    beams, box = table[table["kind"] == "collimated"], shapely.box(*grid.lattice.bounds)
    cones = []
    for beam in beams.itertuples():
        apex = complex(beam.x, beam.y)
        length = 2 * shapely.hausdorff_distance(shapely.Point(beam.x, beam.y), box)
        angles = np.radians(beam.direction + beam.half_angle * np.linspace(-1, 1, 9))
        outline = np.append(apex, apex + length * np.exp(1j * angles))
        cones.append(shapely.Polygon(np.column_stack([outline.real, outline.imag])) & box)
    sectors = gpd.GeoDataFrame(
        beams[["source", "strength", "unit", *_BEAM, "gate"]], geometry=cones, crs=grid.crs
    )
    figures = {"sources": len(table), "gate": settings["gate"]}
    return {
        "sources": Layer(points, figures=figures),
        "cones": Layer(sectors, if_empty="Polygon", figures=figures),
    }
