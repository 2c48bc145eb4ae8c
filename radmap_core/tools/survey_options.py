"""The options of every tool that takes a survey."""

from typing import Annotated, Any, TypedDict

from radmap_core.tools.parameter import Parameter

SurveyInput = Annotated[Any, Parameter("survey", "Survey", "The log file or point layer.")]


class SurveyOptions(TypedDict, total=False):
    value: Annotated[str, Parameter("column", "Value column", "The readings. Found by its name if left out.")]
    height: Annotated[
        float | str, Parameter("text", "Height above ground", "A number, or a column of heights.", unit="m")
    ]
    dem: Annotated[Any, Parameter("raster", "Terrain (DEM)", "Ground elevation, in any CRS.")]
    water: Annotated[Any, Parameter("vector", "Rivers and lakes", "Water polygons, in any CRS.")]
    dsm: Annotated[Any, Parameter("raster", "Surface (DSM)", "Tree-top elevation.", advanced=True)]
    crs: Annotated[
        Any,
        Parameter(
            "crs",
            "CRS of x and y",
            "Such as EPSG:32654, or 'local' for metres in a robot's frame.",
            advanced=True,
        ),
    ]
    lag: Annotated[
        float,
        Parameter(
            "number",
            "Detector lag",
            "How late readings are logged. Fitted if left out.",
            unit="s",
            minimum=-60,
            maximum=60,
            advanced=True,
        ),
    ]
