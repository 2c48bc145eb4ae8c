"""The tool that predicts readings."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from radmap_core.files import FilePath
from radmap_core.methods.catalog import METHODS
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import ModelOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.layer import Layer


@tool("Assess", "Predict readings", "predict flight.csv --at planned.csv --method kriging -o predicted.csv")
def predict(
    survey: SurveyInput,
    *,
    at: Annotated[
        Any, Parameter("survey", "Points", "Where to predict. Their heights and times are used, if given.")
    ],
    method: Annotated[
        str, Parameter("choice", "Method", "auto is reconstruct's choice.", choices=("auto", *METHODS))
    ] = "auto",
    output: Annotated[
        FilePath | None,
        Parameter(
            "vector_output",
            "Predictions",
            "The points' rows, in their order, with predicted and sigma.",
            suffixes=(".csv", ".gpkg", ".geojson", ".shp"),
        ),
    ] = None,
    **options: Unpack[ModelOptions],
) -> "Layer":
    """Predict what the detector would read at given points.

    A prediction includes the background, and its sigma includes the noise of one reading. Points without a
    height take the reference height. Every point gets an answer: far from the survey, one with a wide sigma.
    """
    from radmap_core.mapping.job import open_job
    from radmap_core.mapping.prediction import predict_at

    return predict_at(open_job(survey, options), at, method, options, str(output).lower().endswith(".csv"))
