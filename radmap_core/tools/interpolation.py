"""The tools that interpolate readings."""

from typing import TYPE_CHECKING, Annotated, Unpack

from radmap_core.errors import OptionError
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map

_MOST_NEIGHBOURS = 3000


@tool("Map", "Inverse distance weighting", "idw flight.csv --power 2 --neighbours 12 -o idw.tif")
def idw(
    survey: SurveyInput,
    *,
    power: Annotated[
        float,
        Parameter(
            "number", "Power", "The higher, the more the nearest readings count.", minimum=0, maximum=10
        ),
    ] = 2.0,
    neighbours: Annotated[
        int,
        Parameter(
            "integer", "Neighbours", "Positions used for each cell.", minimum=1, maximum=_MOST_NEIGHBOURS
        ),
    ] = 12,
    **options: Unpack[MapOptions],
) -> "Map":
    """Interpolate the height-corrected readings by inverse distance.

    The map is of the readings, so it keeps the blur of the detector's footprint. It has no σ band.
    """
    from radmap_core.mapping.job import open_job

    return open_job(survey, options).map("idw", power=power, neighbours=neighbours)


@tool("Map", "Kriging", "kriging flight.csv -o kriging.tif")
def kriging(
    survey: SurveyInput,
    *,
    variogram: Annotated[
        str,
        Parameter(
            "choice",
            "Variogram model",
            "exponential is the safest; matern and gaussian are smoother, and can overshoot.",
            choices=("exponential", "matern", "spherical", "gaussian"),
            advanced=True,
        ),
    ] = "exponential",
    range: Annotated[
        float | None,
        Parameter(
            "number",
            "Range",
            "With --partial-sill, fixes the variogram. Fitted if left out.",
            unit="m",
            minimum=0.001,
            advanced=True,
        ),
    ] = None,
    partial_sill: Annotated[
        float | None,
        Parameter(
            "number",
            "Partial sill",
            "A fixed variogram's sill less its nugget, in the value's unit squared.",
            minimum=1e-20,
            advanced=True,
        ),
    ] = None,
    nugget: Annotated[
        float | None,
        Parameter("number", "Nugget", "Of a fixed variogram: 0 if left out.", minimum=0, advanced=True),
    ] = None,
    scale: Annotated[
        str,
        Parameter(
            "choice",
            "Scale",
            "auto kriges logarithms if most values are skewed and the variogram is not fixed.",
            choices=("auto", "linear", "log"),
            advanced=True,
        ),
    ] = "auto",
    neighbours: Annotated[
        int | None,
        Parameter(
            "integer",
            "Neighbours",
            "Close readings in a neighbourhood, at most: 64 if left out. Farther ones are sampled too.",
            minimum=16,
            maximum=_MOST_NEIGHBOURS,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[MapOptions],
) -> "Map":
    """Interpolate the height-corrected readings by ordinary kriging.

    The variogram, its nugget and the level errors of flight lines are fitted. The map is of the readings, so
    it keeps the blur of the detector's footprint. Band 1 is the estimate and band 2 its standard deviation.
    """
    from radmap_core.mapping.job import open_job
    from radmap_core.methods.kriging.variogram import Variogram

    chosen: Variogram | str = variogram
    if range is not None and partial_sill is not None:
        chosen = Variogram(variogram, range, partial_sill, nugget or 0.0)
    elif (range, partial_sill, nugget) != (None, None, None):
        raise OptionError(
            "A fixed variogram needs both --range and --partial-sill: give both, or leave it to be fitted."
        )
    return open_job(survey, options).map("kriging", variogram=chosen, scale=scale, neighbours=neighbours)
