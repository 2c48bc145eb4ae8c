"""The tools that take a map or a survey alike: hot spots, and comparison."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from radmap_core.errors import OptionError
from radmap_core.files import FilePath
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapInput, MapOutput, ModelOptions, Seed
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.zoning import GPS_SUFFIXES

if TYPE_CHECKING:
    from radmap_core.geo.layer import Layer
    from radmap_core.geo.map import Map


def _refuse_survey_options(name: str, options: Mapping[str, Any]) -> None:
    for key in sorted(options.keys() - {"seed", "device"}):
        if options[key]:
            raise OptionError(f"--{key.replace('_', '-')} is for a survey, and {name} is a map: drop it.")


@tool("Assess", "Hot spots", "hotspots flight.csv --limit limit.tif -o spots.gpx")
def hotspots(
    source: Annotated[
        Any,
        Parameter("layer", "Survey or map", "A survey gives the sounder test and limit; any map will do."),
    ],
    *,
    significance: Annotated[
        float,
        Parameter(
            "number",
            "Significance",
            "How far a hot spot must stand above its surroundings. Below 5, noise may be listed.",
            unit="σ",
            minimum=3,
            advanced=True,
        ),
    ] = 5.0,
    output: Annotated[
        FilePath | None,
        Parameter("vector_output", "Hot spots", "Points, the most significant first.", suffixes=GPS_SUFFIXES),
    ] = None,
    limit: Annotated[
        FilePath | None,
        Parameter(
            "raster_output",
            "Detection limit",
            "From a survey, the weakest point source that it would find; from a map, the lowest peak.",
            suffixes=(".tif", ".tiff"),
        ),
    ] = None,
    **options: Unpack[ModelOptions],
) -> "Layer":
    """List the places that stand out from their surroundings, and map the weakest that could have been found.

    A survey is mapped as reconstruct would, and its readings are also searched for point sources, which a map
    can blur away. Save as GPX or KML for a handheld GPS.
    """
    from radmap_core.assess.hotspots import find_hotspots
    from radmap_core.assess.levels import is_map, name_of, open_map
    from radmap_core.mapping.choice import best_fit
    from radmap_core.mapping.job import open_job

    if is_map(source):
        _refuse_survey_options(name_of(source), options)
        return find_hotspots(open_map(source), significance)
    job = open_job(source, options)
    return find_hotspots(job.draw(*best_fit(job)), significance, job)


@tool("Assess", "Compare", "compare before.tif after.tif -o difference.tif")
def compare(
    first: MapInput,
    second: Annotated[Any, Parameter("layer", "Second map or ground readings", "On any grid, in any CRS.")],
    *,
    resolution: Annotated[
        float | None,
        Parameter(
            "number",
            "Resolution",
            "The finest detail to compare. The higher survey's height, or the larger cell, if left out.",
            unit="m",
            minimum=0,
            maximum=100_000,
            advanced=True,
        ),
    ] = None,
    value: Annotated[
        str | None,
        Parameter(
            "text", "Value column", "Of ground readings. Found by its name if left out.", advanced=True
        ),
    ] = None,
    crs: Annotated[
        Any, Parameter("crs", "CRS of x and y", "Of ground readings that state none.", advanced=True)
    ] = None,
    seed: Seed = 0,
    output: MapOutput = None,
) -> "Map":
    """Tell how alike two maps are, or a map and ground readings, and mark where they differ.

    Both are brought to one grid, height and resolution. The bands are the difference (second minus first),
    its sigma, and change (+1 or -1 where the errors cannot explain it); then the difference and change that
    are left once the overall gain and offset are taken out, which is the view for two different detectors.
    """
    from radmap_core.assess.comparison import compare_pair
    from radmap_core.assess.levels import is_map, name_of, open_map
    from radmap_core.assess.matching import match_maps, match_readings

    source, options = open_map(first), {"value": value, "crs": crs}
    names = f"{name_of(first)} and {name_of(second, 'the second input')}"
    if is_map(second):
        _refuse_survey_options(name_of(second), options)
        return compare_pair(match_maps(source, open_map(second), names, resolution, seed))
    if resolution is not None:
        raise OptionError("--resolution is for two maps, as readings are compared cell by cell: drop it.")
    return compare_pair(match_readings(source, second, options, names))
