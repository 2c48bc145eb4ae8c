"""The tool that ranks methods on held-out readings."""

from typing import TYPE_CHECKING, Annotated, Unpack

from radmap_core.files import FilePath
from radmap_core.methods.catalog import METHODS
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import ModelOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.layer import Layer

BASELINE_NAMES = (
    "linear", "random-forest", "mlp", "mlp-ensemble",
    "plain-gp", "multi-kernel-gp", "poisson-kriging", "poisson-gp",
)  # fmt: skip


@tool(
    "Assess",
    "Validate methods",
    "validate flight.csv --methods gp,kriging,idw --plots scores.png -o scores.csv",
)
def validate(
    survey: SurveyInput,
    *,
    methods: Annotated[
        list[str] | str | None,
        Parameter(
            "texts",
            "Methods",
            "The survey's usual method, kriging and idw if left out. auto is reconstruct's choice.",
            choices=("auto", *METHODS, *BASELINE_NAMES, "all"),
        ),
    ] = None,
    split: Annotated[
        str | None,
        Parameter(
            "choice",
            "What to hold out",
            "Whole lines for a flight, and blocks otherwise, if left out.",
            choices=("random", "lines", "bands", "blocks"),
        ),
    ] = None,
    folds: Annotated[
        int,
        Parameter("integer", "Folds", "Parts, each held out once.", minimum=2, maximum=100, advanced=True),
    ] = 5,
    repeats: Annotated[
        int,
        Parameter(
            "integer", "Repeats", "Each has its own split and seed.", minimum=1, maximum=100, advanced=True
        ),
    ] = 1,
    buffer: Annotated[
        float | None,
        Parameter(
            "number",
            "Buffer",
            "No reading this near a held-out one is fitted. Bands default to the footprint's half-width.",
            unit="m",
            minimum=0,
            advanced=True,
        ),
    ] = None,
    blocks: Annotated[
        int,
        Parameter(
            "integer", "Blocks", "Along each side of the survey.", minimum=2, maximum=100, advanced=True
        ),
    ] = 4,
    scale: Annotated[
        str | None,
        Parameter(
            "choice",
            "Scale of the errors",
            "linear ranks by RMSE. log, the default on the ground, ranks by the MAE of log10(value + 1).",
            choices=("linear", "log"),
            advanced=True,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Parameter(
            "number",
            "Threshold",
            "For recovery and boundary F1, in the survey's unit. Its 90th percentile if left out.",
            advanced=True,
        ),
    ] = None,
    output: Annotated[
        FilePath | None, Parameter("file_output", "Scores", "The table of every metric.", suffixes=(".csv",))
    ] = None,
    plots: Annotated[
        FilePath | None,
        Parameter("file_output", "Plots", "The ranking, and predicted against measured.", suffixes=(".png",)),
    ] = None,
    residuals: Annotated[
        FilePath | None,
        Parameter(
            "vector_output",
            "Residuals",
            "Every held-out prediction, as points.",
            suffixes=(".gpkg", ".geojson", ".shp", ".csv"),
        ),
    ] = None,
    **options: Unpack[ModelOptions],
) -> "Layer":
    """Rank methods by how well they predict readings that they never saw.

    Each fold fits everything afresh. An aerial survey is scored in two frames: "direct" is each method's own
    prediction, and "footprint" takes its map as the ground and passes it through the detector's footprint.
    """
    from radmap_core.assess.ranking import rank_methods
    from radmap_core.mapping.job import open_job

    job = open_job(survey, options)
    return rank_methods(job, methods, split, folds, repeats, buffer, blocks, scale, threshold)
