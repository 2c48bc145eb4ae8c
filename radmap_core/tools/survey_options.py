"""The options of every tool that takes a survey."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, TypedDict

from radmap_core.tools.parameter import Parameter

_advanced = partial(Parameter, advanced=True)

SurveyInput = Annotated[
    Any, Parameter("survey", "Survey", "The log file or point layer. Several are merged.")
]
WINDOWS = Parameter(
    "texts",
    "Spectral windows",
    "Columns such as p1,p2,p3,p4, or edges in keV to cut from the spectra, such as 50,450,900,1400,2800.",
)
Crs = Annotated[
    Any, _advanced("crs", "CRS of x and y", "Such as EPSG:32654, or 'local' for metres in a robot's frame.")
]
WATER_WIDTH = Parameter("text", "River width", "Of centre lines: a number, or a column.", unit="m")


class PositionOptions(TypedDict, total=False):
    crs: Crs
    track: Annotated[
        Any, _advanced("file", "Track", "A GPX or CSV track that places a log with no positions, by time.")
    ]
    time_offset: Annotated[
        float,
        _advanced(
            "number", "Clock offset", "Added to the log's times to make UTC: -32400 for Japan.", unit="s"
        ),
    ]
    date_order: Annotated[
        str,
        _advanced(
            "choice", "Date order", "For dates such as 4/5/2011.", choices=("day-first", "month-first")
        ),
    ]


class DatumOptions(PositionOptions, total=False):
    dem_unit: Annotated[
        str, _advanced("choice", "DEM unit", "Of a DEM and DSM that state none; else m.", choices=("m", "ft"))
    ]
    altitude_offset: Annotated[
        float,
        _advanced(
            "number",
            "Altitude offset",
            "Added to altitudes to put them on the DEM's datum. Estimated if the log starts on the ground.",
            unit="m",
        ),
    ]
    takeoff: Annotated[
        str | Sequence[float],
        _advanced("text", "Take-off point", "longitude,latitude or x,y, when altitudes count from take-off."),
    ]


class SurveyOptions(DatumOptions, total=False):
    value: Annotated[str, Parameter("column", "Value column", "The readings. Found by its name if left out.")]
    height: Annotated[
        float | str, Parameter("text", "Height above ground", "A number, or a column of heights.", unit="m")
    ]
    dem: Annotated[Any, Parameter("raster", "Terrain (DEM)", "Ground elevation, in any CRS.")]
    water: Annotated[
        Any, Parameter("vector", "Rivers and lakes", "Polygons, centre lines or a water mask, in any CRS.")
    ]
    water_width: Annotated[float | str, replace(WATER_WIDTH, advanced=True)]
    dsm: Annotated[Any, _advanced("raster", "Surface (DSM)", "Tree-top elevation.")]
    unit: Annotated[str, _advanced("text", "Unit", "Of values whose file states none, such as cps or µSv/h.")]
    reduced: Annotated[
        bool,
        _advanced(
            "flag", "Already reduced to the ground", "Such values are never height-corrected or inverted."
        ),
    ]
    background: Annotated[
        float | str,
        _advanced("text", "Background", "A number to take off the readings, or 'water' to measure it there."),
    ]
    dead_time: Annotated[
        float, _advanced("number", "Dead time", "After each count.", unit="µs", minimum=0, maximum=10_000)
    ]
    lag: Annotated[
        float,
        _advanced(
            "number",
            "Detector lag",
            "How late readings are logged. Fitted if left out.",
            unit="s",
            minimum=-60,
            maximum=60,
        ),
    ]
    level: Annotated[bool, _advanced("flag", "Level the lines", "Even out lines and flights that disagree.")]
    kev_per_channel: Annotated[
        float,
        _advanced(
            "number", "Channel width", "Of spectra with no energy calibration.", unit="keV", minimum=0.01
        ),
    ]
