"""The options that the mapping tools share."""

from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

from radmap_core.files import FilePath
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyOptions

MapInput = Annotated[Any, Parameter("raster", "Map", "A map from one of the mapping tools.")]
MapOutput = Annotated[
    FilePath | None, Parameter("raster_output", "Map", "The GeoTIFF to write.", suffixes=(".tif", ".tiff"))
]
Seed = Annotated[
    int, Parameter("integer", "Seed", "The same seed gives the same result.", minimum=0, advanced=True)
]
Device = Annotated[
    str | None,
    Parameter("text", "Device", "cpu, cuda or mps. A GPU is used when there is one.", advanced=True),
]


class GridOptions(TypedDict, total=False):
    cell_size: Annotated[
        float,
        Parameter(
            "number", "Cell size", "Chosen from the height and spacing if left out.", unit="m", minimum=0.001
        ),
    ]
    like: Annotated[
        Any, Parameter("raster", "Grid to match", "Take the cells and CRS of this raster.", advanced=True)
    ]
    extent: Annotated[
        str | Sequence[float],
        Parameter(
            "extent",
            "Extent",
            "west,south,east,north in the input's coordinates, or followed by a CRS such as [EPSG:4326].",
            advanced=True,
        ),
    ]


class ModelOptions(SurveyOptions, total=False):
    reference_height: Annotated[
        float,
        Parameter(
            "number",
            "Reference height",
            "The height that the map's values refer to. The survey's median if left out.",
            unit="m",
            minimum=0.1,
            maximum=2000,
            advanced=True,
        ),
    ]
    kernel: Annotated[
        str,
        Parameter(
            "choice",
            "Footprint kernel",
            "plain is exp(−µd)/d², the default; air-soil has the air and soil-angle terms for Cs-137.",
            choices=("plain", "air-soil"),
            advanced=True,
        ),
    ]
    mu: Annotated[
        float,
        Parameter(
            "number",
            "Air attenuation",
            "µ in the kernel: 0.007 if left out, or 0.010 for air-soil.",
            unit="1/m",
            minimum=0.001,
            maximum=0.1,
            advanced=True,
        ),
    ]
    device: Device
    seed: Seed
    scheduler: Annotated[
        str,
        Parameter(
            "text",
            "Dask scheduler",
            "The address of your Dask scheduler, to invert the tiles of a large survey on its workers.",
            advanced=True,
        ),
    ]


class MapOptions(ModelOptions, GridOptions, total=False):
    output: MapOutput
