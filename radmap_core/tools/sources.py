"""The tool for robot and walked surveys near sources."""

from typing import TYPE_CHECKING, Annotated, Unpack

from radmap_core.files import FilePath
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map

_SUFFIXES = (".gpkg", ".geojson", ".shp", ".csv")


@tool(
    "Map",
    "Sources and their field (source GP)",
    "source-gp robot.csv --crs local --sources sources.gpkg --cones cones.gpkg -o room.tif",
)
def source_gp(
    survey: SurveyInput,
    *,
    model: Annotated[
        str,
        Parameter(
            "choice",
            "Model",
            "full fits any number of bare and collimated sources, and the detector's lag; paper is the "
            "published method, with one collimated source.",
            choices=("full", "paper"),
            advanced=True,
        ),
    ] = "full",
    max_sources: Annotated[
        int,
        Parameter(
            "integer", "Most sources", "The readings decide how many.", minimum=1, maximum=20, advanced=True
        ),
    ] = 8,
    sources: Annotated[
        FilePath | None,
        Parameter(
            "vector_output",
            "Sources",
            "Points with strength, direction, half-angle, their σ, and the verdict on the fit.",
            suffixes=_SUFFIXES,
        ),
    ] = None,
    cones: Annotated[
        FilePath | None,
        Parameter("vector_output", "Beam cones", "A polygon for each collimated source.", suffixes=_SUFFIXES),
    ] = None,
    **options: Unpack[MapOptions],
) -> "Map":
    """Map a robot or walked survey by the point sources that it shows, and locate them.

    A physical model of the sources is fitted first, and a Gaussian process maps what it leaves. The map is in
    the survey's own unit and covers the room, not just the track. If no source stands out, or the model does
    not fit, the readings are only interpolated. Directions are degrees anticlockwise from +x, which is east.
    """
    from radmap_core import feedback
    from radmap_core.mapping.job import open_job
    from radmap_core.mapping.sources import VERDICTS

    result = open_job(survey, options).map("source-gp", model=model, max_sources=max_sources)
    if not result.settings["sources"]:
        feedback.warn(f"The map is an interpolation, because {VERDICTS[result.settings['gate']]}.")
    return result
