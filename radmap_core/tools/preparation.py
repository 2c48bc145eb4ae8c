"""The tools that make logs and sites ready for mapping."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from radmap_core.files import FilePath
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import GridOptions, MapOutput
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import WATER_WIDTH, WINDOWS, DatumOptions, SurveyInput, SurveyOptions

if TYPE_CHECKING:
    from radmap_core.geo.layer import Layer
    from radmap_core.geo.map import Map

PointsOutput = Annotated[
    FilePath | None,
    Parameter(
        "vector_output", "Points", "The layer to write.", suffixes=(".gpkg", ".csv", ".geojson", ".shp")
    ),
]


class RasterizeOptions(SurveyOptions, GridOptions, total=False):
    pass


@tool("Prepare", "Prepare a survey", "prepare flight1.csv flight2.csv --dem dem.tif --level -o survey.gpkg")
def prepare(
    survey: SurveyInput,
    *,
    fit_lag: Annotated[
        bool, Parameter("flag", "Fit the lag", "Find the detector's lag and correct it.", advanced=True)
    ] = False,
    windows: Annotated[list[str] | None, replace(WINDOWS, advanced=True)] = None,
    output: PointsOutput = None,
    **options: Unpack[SurveyOptions],
) -> "Layer":
    """Turn logs into one clean point layer, with quality flags, corrections and flight lines.

    Every row is kept, and the column `flag` says why a row would be left out of a map: clear it to take the
    row back, or type anything there to leave a row out. Every tool opens the layer, or a selection from it,
    and corrects nothing twice.
    """
    from radmap_core.survey.prepare import prepared_layer

    return prepared_layer(survey, {**options, "windows": windows}, fit_lag)


@tool("Prepare", "Add height above ground", "altitude flight.csv --dem dem.tif -o heights.gpkg")
def altitude(
    survey: SurveyInput,
    *,
    dem: Annotated[Any, Parameter("raster", "Terrain (DEM)", "Ground elevation, in any CRS.")],
    output: PointsOutput = None,
    **options: Unpack[DatumOptions],
) -> "Layer":
    """Add each row's height above the ground, from its altitude and a DEM.

    The rows keep their order and their columns, and gain `ground_elevation` and `height`, in metres.
    """
    from radmap_core.survey.prepare import layer_with_heights

    return layer_with_heights(survey, {**options, "dem": dem})


@tool("Prepare", "Mean and count per cell", "rasterize flight.csv --cell-size 20 -o cells.tif")
def rasterize(survey: SurveyInput, *, output: MapOutput = None, **options: Unpack[RasterizeOptions]) -> "Map":
    """Average the readings in each cell, with no interpolation and no height correction.

    Band 1 is the mean, nodata where a cell has no reading, and band 2 the number of readings.
    """
    from radmap_core.mapping.cells import cell_means

    return cell_means(survey, options)


@tool("Prepare", "Water mask", "water-mask rivers.shp --water-width 15 --like dem.tif -o water.tif")
def water_mask(
    water: Annotated[Any, Parameter("vector", "Rivers and lakes", "Polygons or centre lines, in any CRS.")],
    *,
    water_width: Annotated[float | str | None, WATER_WIDTH] = None,
    output: MapOutput = None,
    **options: Unpack[GridOptions],
) -> "Map":
    """Give the share of each cell that is water, from polygons or from centre lines with a width.

    Every tool takes the result as --water.
    """
    from radmap_core.mapping.cells import water_fractions

    return water_fractions(water, water_width, options)
