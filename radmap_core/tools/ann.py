"""The tools of the neural conversion."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from radmap_core.files import FilePath
from radmap_core.tools.conversion import Ground, GroundOptions
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapOptions, ModelOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import WINDOWS, SurveyInput

if TYPE_CHECKING:
    from radmap_core.dose.ann.model import Model
    from radmap_core.geo.map import Map


class TrainingOptions(GroundOptions, ModelOptions, total=False):
    pass


@tool(
    "Convert",
    "Train a neural conversion",
    "train-ann flight.csv --ground walk.csv --dem dem.tif --windows p1,p2,p3,p4 -o model.safetensors",
)
def train_ann(
    survey: SurveyInput,
    *,
    ground: Ground,
    windows: Annotated[Sequence[str] | None, WINDOWS] = None,
    features: Annotated[
        str,
        Parameter(
            "choice",
            "Features",
            "paper is one reading's windows and height; terrain adds the inversion, canopy and relief.",
            choices=("terrain", "paper"),
        ),
    ] = "terrain",
    hidden_units: Annotated[
        int | None,
        Parameter(
            "integer",
            "Hidden units",
            "Grown while the fit gains, if left out.",
            minimum=0,
            maximum=100,
            advanced=True,
        ),
    ] = None,
    output: Annotated[
        FilePath | None, Parameter("file_output", "Model", "The model to write.", suffixes=(".safetensors",))
    ] = None,
    **options: Unpack[TrainingOptions],
) -> "Model":
    """Learn one detector's conversion to the dose rate at 1 m, from a survey and ground readings under it.

    A cascade-correlation network is grown until its correlation with held-out ground readings stops rising.
    The terrain features also work without a DSM, and with total counts alone.
    """
    from radmap_core.dose.ann.training import paired_cases, train

    pairs = paired_cases(survey, ground, features, windows or (), options)
    return train(*pairs, seed=options.get("seed", 0), units=hidden_units)


@tool("Convert", "Neural conversion", "ann flight.csv --model model.safetensors --dem dem.tif -o dose.tif")
def ann(
    survey: SurveyInput,
    *,
    model: Annotated[Any, Parameter("file", "Model", "From train-ann, for the same detector.")],
    windows: Annotated[
        Sequence[str] | None,
        Parameter(
            "texts", "Spectral windows", "The model's windows, if they have other names here.", advanced=True
        ),
    ] = None,
    **options: Unpack[MapOptions],
) -> "Map":
    """Map the dose rate at 1 m with a trained model.

    The bands are the dose rate, its σ, and the number of training cases with a similar height, total count
    and dose rate: 200 or more mark a well-supported cell. A site hotter than any in training is not capped.
    """
    from radmap_core.dose.ann.applying import ann_map
    from radmap_core.dose.ann.model import read_model

    return ann_map(survey, read_model(model), windows or (), options)
