"""What training needs to know of a way to make a network."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from radmap_core.methods.base import Readings
from radmap_core.methods.tiles import Solution, Tile

Loss = Callable[[nn.Module, Tensor, torch.Generator], Tensor]


class Recipe(Protocol):
    """A frozen dataclass of JSON values, which travels in the model's file."""

    @property
    def name(self) -> str: ...
    @property
    def samples(self) -> int: ...
    @property
    def epochs(self) -> int: ...
    @property
    def held_out(self) -> int: ...

    @property
    def largest_gradient(self) -> float: ...

    def network(self) -> nn.Module: ...

    def sample(self, number: int) -> Tensor:
        """One simulated case, [layers, rows, columns]. It depends on nothing but its number."""
        ...

    def loss(self, device: torch.device) -> Loss:
        """The loss of a network on a batch of cases."""
        ...

    def learning_rate(self, progress: float) -> float: ...

    def check(self, readings: Readings) -> None:
        """Refuse a survey that such a network would map wrongly."""
        ...

    def solve(self, networks: Sequence[nn.Module], tile: Tile) -> Solution: ...


def named_recipe(name: str, **settings: Any) -> Recipe:
    if name == "paper":
        from radmap_core.methods.unet.paper import PaperRecipe

        return PaperRecipe(**settings)
    from radmap_core.methods.unet.refining import RefiningRecipe

    return RefiningRecipe(**settings)
