"""Trained networks with their recipe, and their file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from radmap_core.errors import InputError
from radmap_core.files import FilePath
from radmap_core.methods.tiles import Solution, Tile
from radmap_core.methods.unet.recipe import Recipe, named_recipe
from radmap_core.methods.unet.tensor_file import read_tensors, under, write_tensors
from radmap_core.physics.device import pick_device
from radmap_core.result import Result
from radmap_core.version import VERSION

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("shipped.safetensors")


@dataclass
class Ensemble(Result):
    """One network for each seed. Their maps are averaged."""

    recipe: Recipe
    networks: dict[int, nn.Module]
    losses: dict[int, list[float]]  # held out, after each epoch

    def solve(self, tile: Tile) -> Solution:
        device = pick_device(tile.context.device)
        with torch.no_grad():
            return self.recipe.solve([network.to(device) for network in self.networks.values()], tile)

    def save(self, path: FilePath) -> None:
        tensors = {
            f"{seed}.{name}": values
            for seed, network in self.networks.items()
            for name, values in network.state_dict().items()
        }
        header = {"format": FORMAT_VERSION, "version": VERSION, "recipe": asdict(self.recipe)}  # type: ignore[call-overload]
        write_tensors(
            path, tensors, header | {"seeds": list(self.networks), "losses": list(self.losses.values())}
        )

    def plot(self, axes: Any = None, **style: Any) -> Any:
        """The held-out loss of each seed."""
        from matplotlib import pyplot

        axes = axes or pyplot.subplots(layout="constrained")[1]
        for seed, losses in self.losses.items():
            axes.plot(range(1, len(losses) + 1), losses, label=f"seed {seed}", **style)
        axes.set(xlabel="epoch", ylabel="held-out loss")
        axes.legend()
        return axes


def read_ensemble(source: "Ensemble | FilePath") -> Ensemble:
    if isinstance(source, Ensemble):
        return source
    try:
        tensors, header = read_tensors(source)
        if header["format"] > FORMAT_VERSION:
            raise InputError(f"{source} was written by RadMap {header['version']}: upgrade to use it.")
        recipe = named_recipe(**header["recipe"])
        networks = {seed: recipe.network() for seed in header["seeds"]}
        for seed, network in networks.items():
            network.load_state_dict(under(f"{seed}.", tensors))
        return Ensemble(
            recipe, networks, dict(zip(networks, header["losses"], strict=True)), tool="train-unet"
        )
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = "is no U-Net model" if Path(source).exists() else "does not exist"
        raise InputError(f"{source} {cause}: give a file that train-unet wrote.") from error
