"""The tools that turn rates into dose rate at 1 m, and that into deposit."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack

from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapInput, MapOptions, MapOutput, Seed
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import Crs, SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map

Ground = Annotated[Any, Parameter("survey", "Ground readings", "Dose rates read at 1 m on the same site.")]
DATE = "as year-month-day."


class GroundOptions(TypedDict, total=False):
    ground_value: Annotated[
        str,
        Parameter(
            "text", "Ground column", "Of the ground readings. Found by its name if left out.", advanced=True
        ),
    ]
    ground_unit: Annotated[
        str,
        Parameter("text", "Ground unit", "Of ground readings that state none; else µSv/h.", advanced=True),
    ]


class FlatSourceOptions(GroundOptions, MapOptions, total=False):
    pass


class DoseRateOptions(GroundOptions, total=False):
    crs: Crs
    seed: Seed
    output: MapOutput


def _name(source: Any) -> str:
    return str(source) if isinstance(source, str | PathLike) else "The map"


@tool(
    "Convert",
    "Flat-source model",
    "fsm flight.csv --cd 0.00028 --af 0.0061 --reference-height 50 -o dose.tif",
)
def fsm(
    survey: SurveyInput,
    *,
    cd: Annotated[
        float | None,
        Parameter("number", "CD", "µSv/h at 1 m for each cps at the reference height.", minimum=1e-12),
    ] = None,
    af: Annotated[
        float | None,
        Parameter("number", "AF", "How fast the rate falls with height.", unit="1/m", minimum=0, maximum=0.1),
    ] = None,
    ground: Ground = None,
    hover: Annotated[
        Any,
        Parameter("survey", "Hover", "Readings over one spot at several heights, to fit AF.", advanced=True),
    ] = None,
    hover_dose: Annotated[
        float | None,
        Parameter(
            "number",
            "Dose rate under the hover",
            "At 1 m, to fit CD.",
            unit="µSv/h",
            minimum=1e-6,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[FlatSourceOptions],
) -> "Map":
    """Convert each reading to the dose rate at 1 m as if the ground were flat and even, and krige it.

    Dose rate = (rate − background) · CD · exp(AF · (height − reference height)). CD and AF belong to a
    detector and have no default: give them, or have them fitted from ground readings or from a hover.
    """
    from radmap_core.dose.flat_source import flat_source_map
    from radmap_core.mapping.job import open_job

    job = open_job(survey, options)
    return flat_source_map(job, options, cd=cd, af=af, ground=ground, hover=hover, hover_dose=hover_dose)


@tool("Convert", "Dose rate at 1 m", "dose-rate ground.tif --ground walk.csv -o dose.tif")
def dose_rate(
    map: MapInput,
    *,
    factor: Annotated[
        float | None,
        Parameter(
            "number", "Factor", "µSv/h at 1 m for each unit of the map, on even ground.", minimum=1e-12
        ),
    ] = None,
    ground: Ground = None,
    calibration_error: Annotated[
        float | None,
        Parameter(
            "number",
            "Calibration error",
            "The relative σ of the factor (0.1 if left out) or of the ground meter (0 if left out).",
            minimum=0,
            maximum=1,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[DoseRateOptions],
) -> "Map":
    """Take a ground map to the dose rate at 1 m, by a factor or by ground readings.

    The map is seen through the footprint of a meter at 1 m, and its σ is carried along. With ground
    readings, the RMSE and the quartiles of the relative deviation are reported for held-out blocks.
    """
    from radmap_core.dose.dose_rate import dose_rate_map
    from radmap_core.geo.map import read_map

    return dose_rate_map(
        read_map(map),
        _name(map),
        factor=factor,
        ground=ground,
        calibration_error=calibration_error,
        options=options,
    )


@tool("Convert", "Deposition", "deposition dose.tif --mix fukushima --date 2011-03-15 -o deposit.tif")
def deposition(
    map: Annotated[Any, Parameter("raster", "Dose-rate map", "At 1 m, in µSv/h, µGy/h or µR/h.")],
    *,
    background: Annotated[
        float | None,
        Parameter(
            "number",
            "Natural background",
            "In the map's unit. If left out, 0.04 µSv/h less any that is off already.",
            minimum=0,
        ),
    ] = None,
    mix: Annotated[
        Sequence[str] | str,
        Parameter("texts", "Nuclide mix", "Activity ratios, such as Cs-137=1,Cs-134=0.9, or 'fukushima'."),
    ] = "Cs-137",
    date: Annotated[
        Any, Parameter("text", "Date of the result", f"The day to decay to, {DATE} The survey's if left out.")
    ] = None,
    measured: Annotated[
        Any, Parameter("text", "Date of the survey", f"If the map does not hold it, {DATE}", advanced=True)
    ] = None,
    mix_date: Annotated[
        Any,
        Parameter(
            "text",
            "Date of the mix",
            f"When its ratios held, {DATE} The survey's if left out.",
            advanced=True,
        ),
    ] = None,
    coefficient: Annotated[
        Sequence[str] | None,
        Parameter(
            "texts",
            "Dose coefficients",
            "Air kerma rate at 1 m per deposit, such as Cs-137=0.00173. Built in for Cs-137 and Cs-134.",
            unit="(µGy/h)/(kBq/m²)",
            advanced=True,
        ),
    ] = None,
    coefficient_error: Annotated[
        float,
        Parameter(
            "number",
            "Coefficient error",
            "Its relative σ: depth in soil varies.",
            minimum=0,
            maximum=1,
            advanced=True,
        ),
    ] = 0.3,
    unit: Annotated[
        str | None,
        Parameter("text", "Unit of the map", "uSv/h or uGy/h, for a raster that states none.", advanced=True),
    ] = None,
    output: MapOutput = None,
) -> "Map":
    """Turn the dose rate at 1 m into activity on the ground, at any date.

    Natural background is taken off, sievert is converted to gray, and the rest is shared among the nuclides
    of the mix. Band 1 is their sum, and a mix adds a band for each. Only radioactive decay is applied.
    """
    from radmap_core.dose.deposition import Deposit, deposition_map
    from radmap_core.geo.map import read_map

    deposit = Deposit([mix] if isinstance(mix, str) else mix, coefficient or (), mix_date, measured, date)
    return deposition_map(
        read_map(map),
        _name(map),
        deposit,
        background=background,
        coefficient_error=coefficient_error,
        unit=unit,
    )
