"""The U-Net, and its training."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from radmap_core.errors import OptionError
from radmap_core.files import FilePath
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import Device, MapOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map
    from radmap_core.methods.unet.model import Ensemble

_ABLATIONS = ("none", "no-forward-loss", "no-water", "no-idw", "plain", "linear-head", "attention")


@tool("Map", "U-Net inversion", "unet flight.csv --dem dem.tif --water river.shp -o ground.tif")
def unet(
    survey: SurveyInput,
    *,
    model: Annotated[
        Any, Parameter("file", "Model", "A file from train-unet. The shipped one if left out.", advanced=True)
    ] = None,
    **options: Unpack[MapOptions],
) -> "Map":
    """Invert an aerial survey with the physics-aware U-Net.

    The shipped network needs no training. It sharpens the Bayesian inversion where the readings point to
    edges, banks or ditches, and its map is then made to agree with the readings.
    """
    from radmap_core.mapping.job import open_job

    return open_job(survey, options).map("unet", model=model)


@tool("Map", "Train a U-Net", "train-unet --recipe paper --seeds 42,123,2026 -o paper.safetensors")
def train_unet(
    *,
    recipe: Annotated[
        str,
        Parameter(
            "choice",
            "Recipe",
            "refining is the shipped network's; paper is the published one.",
            choices=("refining", "paper"),
        ),
    ] = "refining",
    seeds: Annotated[
        Sequence[int] | str,
        Parameter(
            "numbers",
            "Seeds",
            "One network is trained for each, and their maps are averaged.",
            minimum=0,
            maximum=2**31,
        ),
    ] = "42",
    samples: Annotated[
        int | None,
        Parameter(
            "integer", "Simulated cases", "The recipe's own number if left out.", minimum=1, maximum=50_000
        ),
    ] = None,
    epochs: Annotated[
        int | None, Parameter("integer", "Epochs", "The recipe's own number if left out.", minimum=1)
    ] = None,
    ablation: Annotated[
        str | None,
        Parameter(
            "choice", "Ablation", "A variant of the paper's recipe.", choices=_ABLATIONS, advanced=True
        ),
    ] = None,
    peakiness: Annotated[
        float | None,
        Parameter(
            "number",
            "Peakiness",
            "The median ratio of maximum to mean in the paper's corpus: 5.2 if left out.",
            minimum=2.5,
            maximum=12,
            advanced=True,
        ),
    ] = None,
    device: Device = None,
    output: Annotated[
        FilePath | None,
        Parameter("file_output", "Model", "The model file to write.", suffixes=(".safetensors",)),
    ] = None,
) -> "Ensemble":
    """Train a U-Net on simulated surveys.

    The work so far is kept in a folder beside the output, named OUTPUT.checkpoints. After an interruption,
    the same command resumes from it; once the model is written, the folder is removed.
    """
    from radmap_core.methods.unet.recipe import named_recipe
    from radmap_core.methods.unet.training import forget, train
    from radmap_core.physics.device import pick_device

    if recipe != "paper" and (ablation not in (None, "none") or peakiness):
        raise OptionError("--ablation and --peakiness belong to the paper's recipe: add --recipe paper.")
    whole = [int(seed) for seed in (seeds.split(",") if isinstance(seeds, str) else seeds)]
    if not whole or len(set(whole)) < len(whole):
        raise OptionError("--seeds must be different whole numbers, such as 42,123,2026.")
    settings = {"samples": samples, "epochs": epochs}
    settings |= {"ablation": ablation, "peakiness": peakiness} if recipe == "paper" else {}  # type: ignore[dict-item]
    chosen = named_recipe(recipe, **{key: value for key, value in settings.items() if value is not None})
    folder = None if output is None else Path(f"{output}.checkpoints")
    ensemble = train(chosen, whole, pick_device(device), folder)
    ensemble.figures = {
        "parameters": sum(values.numel() for values in ensemble.networks[whole[0]].parameters()),
        "networks": len(whole),
        "held_out_loss": sum(losses[-1] for losses in ensemble.losses.values()) / len(whole),
    }
    if output is not None and folder is not None:
        ensemble.save(output)  # before the checkpoints go, so that a full disk loses no work
        forget(folder)
    return ensemble
