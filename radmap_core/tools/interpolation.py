"""The tools that interpolate readings."""

from typing import TYPE_CHECKING, Annotated, Unpack

from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map

Neighbours = Annotated[int, Parameter("integer", "Neighbours", "Readings used for each cell.", minimum=1)]


@tool("Map", "Inverse distance weighting", "idw flight.csv --power 2 --neighbours 12 -o idw.tif")
def idw(
    survey: SurveyInput,
    *,
    power: Annotated[float, Parameter("number", "Power", "Of the distance.", minimum=0, maximum=10)] = 2.0,
    neighbours: Neighbours = 12,
    **options: Unpack[MapOptions],
) -> "Map":
    """Interpolate the height-corrected readings by inverse distance."""
    from radmap_core.mapping.job import open_job

    return open_job(survey, options).map("idw", power=power, neighbours=neighbours)


@tool("Map", "Kriging", "kriging flight.csv -o kriging.tif")
def kriging(survey: SurveyInput, **options: Unpack[MapOptions]) -> "Map":
    """Interpolate the height-corrected readings by ordinary kriging."""
    from radmap_core.mapping.job import open_job

    return open_job(survey, options).map("kriging")
