"""The tools that work from thresholds: zones, and the flight that would settle them."""

from typing import TYPE_CHECKING, Annotated

from radmap_core.assess.presets import PRESETS
from radmap_core.errors import OptionError
from radmap_core.files import FilePath
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapInput, Seed
from radmap_core.tools.parameter import Parameter

if TYPE_CHECKING:
    from radmap_core.geo.layer import Layer

GPS_SUFFIXES = (".gpkg", ".gpx", ".kml", ".geojson", ".shp", ".csv")
Thresholds = Annotated[
    list[float] | None, Parameter("numbers", "Thresholds", "Levels in the map's unit, such as 0.23,3.8.")
]
Preset = Annotated[
    str | None,
    Parameter(
        "choice",
        "Preset",
        "Named thresholds; the first in the map's unit if none are given. "
        + " ".join(f"{name}: {', '.join(map(str, p.levels))} {p.unit}." for name, p in PRESETS.items()),
        choices=tuple(PRESETS),
    ),
]
RelativeError = Annotated[
    float | None,
    Parameter(
        "number",
        "Relative error",
        "The standard deviation of a map that has no sigma band.",
        unit="%",
        minimum=0,
        maximum=1000,
        advanced=True,
    ),
]
_NO_SIGMA = "{} has no sigma band, which {}: map with gp or kriging, or give --relative-error."


@tool("Assess", "Zones", "zones dose.tif --preset japan --probability chance.tif -o zones.gpkg")
def zones(
    map: MapInput,
    *,
    thresholds: Thresholds = None,
    preset: Preset = None,
    confidence: Annotated[
        float,
        Parameter(
            "number",
            "Confidence",
            "The share of the ground that truly reaches a threshold that its cautious boundary must hold.",
            unit="%",
            minimum=50,
            maximum=99.99,
            advanced=True,
        ),
    ] = 95.0,
    relative_error: RelativeError = None,
    seed: Seed = 0,
    output: Annotated[
        FilePath | None,
        Parameter(
            "vector_output",
            "Zones",
            "Polygons with their areas.",
            suffixes=(".gpkg", ".geojson", ".kml", ".shp", ".csv"),
        ),
    ] = None,
    probability: Annotated[
        FilePath | None,
        Parameter(
            "raster_output",
            "Probability",
            "The chance of reaching each threshold, one band each.",
            suffixes=(".tif", ".tiff"),
        ),
    ] = None,
) -> "Layer":
    """Outline the ground that reaches each threshold, with a best estimate and a cautious boundary.

    Zones are nested: each holds all ground at or above its threshold. "below" is the ground outside the
    lowest cautious boundary. Ground that the survey did not see is "not surveyed", and never counts as below.
    """
    from radmap_core import feedback
    from radmap_core.assess.levels import against_levels, name_of, open_map
    from radmap_core.assess.zoning import find_zones

    source, levels = against_levels(open_map(map, relative_error), name_of(map), thresholds, preset)
    if source.sigma is None and probability:
        raise OptionError(_NO_SIGMA.format(name_of(map), "--probability needs (zones alone do not)"))
    if source.sigma is None:
        feedback.warn(_NO_SIGMA.format(name_of(map), "leaves the zones without a cautious boundary"))
    return find_zones(source, levels, confidence / 100, seed)


@tool("Assess", "Plan the next flight", "plan dose.tif --preset japan --budget 5000 -o waypoints.gpx")
def plan(
    map: MapInput,
    *,
    budget: Annotated[
        float, Parameter("number", "Budget", "The longest route to fly or walk.", unit="m", minimum=1)
    ],
    thresholds: Thresholds = None,
    preset: Preset = None,
    start: Annotated[
        list[float] | None,
        Parameter(
            "numbers",
            "Take-off point",
            "x,y in the map's CRS, or longitude,latitude. The route then leaves from there and returns.",
        ),
    ] = None,
    height: Annotated[
        float | None,
        Parameter(
            "number",
            "Height",
            "Of the planned flight: it sets how close two passes may be. The survey's if left out.",
            unit="m",
            minimum=0.1,
            maximum=2000,
            advanced=True,
        ),
    ] = None,
    relative_error: RelativeError = None,
    output: Annotated[
        FilePath | None,
        Parameter("vector_output", "Waypoints", "In the order to fly.", suffixes=GPS_SUFFIXES),
    ] = None,
    route: Annotated[
        FilePath | None,
        Parameter("vector_output", "Route", "The same waypoints as one line.", suffixes=GPS_SUFFIXES[:-1]),
    ] = None,
) -> "Layer":
    """Find the route, within a budget of metres, that best settles the uncertain zone boundaries.

    The route knows nothing of obstacles, airspace or the dose to whoever follows it: check it before use.
    """
    from radmap_core.assess.levels import against_levels, name_of, open_map
    from radmap_core.assess.waypoints import plan_waypoints

    source, levels = against_levels(open_map(map, relative_error), name_of(map), thresholds, preset)
    if source.sigma is None:
        raise OptionError(_NO_SIGMA.format(name_of(map), "plan needs to tell what is uncertain"))
    return plan_waypoints(source, levels, budget, start, height)
