"""The physics-aware U-Net as published, with its ablations as settings.

It knows 10 m cells seen from 30 m over flat ground. The paper leaves the hot spots' sizes open: here they
follow from the corpus's peakiness, the median ratio of a ground's maximum to its mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.signal import fftconvolve
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss, softplus

from radmap_core.errors import InputError
from radmap_core.methods.base import Readings, height_gain
from radmap_core.methods.tiles import Solution, Tile
from radmap_core.methods.unet.network import UNet
from radmap_core.methods.unet.recipe import Loss
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.grounds import Landscape
from radmap_core.physics.lattice import Array, Lattice

LATTICE, HEIGHT = Lattice(0, 640, 10, 64, 128), 30.0
_SPARSE, _IDW, _LAND, _MEASURED, _WATER = range(5)
_CHANNELS = {
    "no-water": [_SPARSE, _IDW, _MEASURED],
    "no-idw": [_SPARSE, _LAND, _MEASURED, _WATER],
    "plain": [_SPARSE, _MEASURED],
}


@cache
def aerial_field(device: torch.device | None = None) -> Footprint:
    """The operator to the rate above every cell."""
    x, y = LATTICE.centres()
    return Footprint(LATTICE, x.ravel(), y.ravel(), HEIGHT, HEIGHT, device=device)


def rasterised(lattice: Lattice, x: Array, y: Array, values: Array) -> tuple[Array, Array]:
    """The mean value in each cell, 0 where there is none, and which cells have one."""
    cell = np.ravel_multi_index(lattice.index(x, y), lattice.shape, mode="clip")
    total, count = (
        np.bincount(cell, w, lattice.rows * lattice.columns).reshape(lattice.shape) for w in (values, None)
    )
    return total / np.maximum(count, 1), count > 0


def inverse_distance(sparse: Array, measured: Array) -> Array:
    """Power 2, from every measured cell."""
    down, across = (np.arange(1 - side, side) ** 2 for side in sparse.shape)
    weights = 1 / np.maximum(down[:, None] + across, 1)
    total, weight = (fftconvolve(each.astype(float), weights, "same") for each in (sparse, measured))
    return np.where(measured, sparse, total / weight)


def channels(sparse: Array, measured: Array, water: Array) -> tuple[Array, float]:
    """The five inputs, and the largest reading, which they are divided by."""
    scale = max(float(sparse.max()), 1e-30)
    layers = [
        sparse / scale,
        inverse_distance(sparse, measured) / scale,
        np.where(water, 0.3, 0.5),
        measured,
        water,
    ]
    return np.array(layers, np.float32), scale


def _hot_spots(sharpness: float, rng: np.random.Generator) -> tuple[Array, float]:
    """5 to 15 Gaussians, and the background under them. Sharper ones are narrower and more unequal."""
    count = rng.integers(5, 16)
    amplitude = np.exp(1.2 * sharpness * rng.standard_normal(count))
    width = 14 * 0.2**sharpness * rng.uniform(0.5, 1.5, (count, 1))
    down, across = (
        np.exp(-(((np.arange(n) - rng.uniform(0, n, (count, 1))) / width) ** 2) / 2) for n in LATTICE.shape
    )
    return (down.T * amplitude) @ across, 0.3 * float(amplitude.mean())


@cache
def _sharpness(peakiness: float) -> float:
    def excess(sharpness: float) -> float:
        grounds = (_hot_spots(sharpness, np.random.default_rng(seed)) for seed in range(200))
        return (
            float(np.median([(spots.max() + floor) / (spots.mean() + floor) for spots, floor in grounds]))
            - peakiness
        )

    return brentq(excess, -0.3, 1.5, xtol=0.005)


@dataclass(frozen=True)
class PaperRecipe:
    samples: int = 1000
    epochs: int = 30
    ablation: str = "none"
    peakiness: float = 5.2
    name: str = "paper"
    largest_gradient = float("inf")

    @property
    def held_out(self) -> int:
        return max(self.samples // 5, 1)

    @property
    def _inputs(self) -> list[int]:
        return _CHANNELS.get(self.ablation, list(range(5)))

    def network(self) -> nn.Module:
        return UNet(len(self._inputs), (16, 32, 64), 1, groups=8, gates=self.ablation == "attention")

    def learning_rate(self, progress: float) -> float:
        return 1e-3

    def sample(self, number: int) -> Tensor:
        """The five inputs, the ground and its aerial field."""
        rng = np.random.default_rng([1, number])
        water = Landscape(LATTICE, LATTICE.cell, rng).water() >= 0.5
        spots, background = _hot_spots(_sharpness(self.peakiness), rng)
        ground = spots * ~water + background
        ground = torch.tensor(ground / ground.max(), dtype=torch.float32)
        aerial = aerial_field().forward(ground).view(LATTICE.shape)
        measured = rng.random(LATTICE.shape) < rng.uniform(0.1, 0.9)
        inputs, scale = channels(aerial.numpy() * measured, measured, water)
        # The targets share the inputs' scale, which is the only one known when the network is applied.
        return torch.cat([torch.from_numpy(inputs), torch.stack([ground, aerial]) / scale])

    def ground(self, network: nn.Module, inputs: Tensor) -> Tensor:
        output = network(inputs[:, self._inputs])[:, 0]
        return output if self.ablation == "linear-head" else softplus(output)

    def loss(self, device: torch.device) -> Loss:
        def loss(network: nn.Module, batch: Tensor, rng: torch.Generator) -> Tensor:
            ground = self.ground(network, batch)
            surface = smooth_l1_loss(ground, batch[:, 5])
            if self.ablation in ("no-forward-loss", "plain"):
                return surface
            return surface + 2 * smooth_l1_loss(aerial_field(device)(ground), batch[:, 6].flatten(1))

        return loss

    def check(self, readings: Readings) -> None:
        assert readings.height is not None
        height = float(np.median(readings.height))
        if not HEIGHT / 2 <= height <= 2 * HEIGHT:
            raise InputError(
                f"The paper's network knows only flights near {HEIGHT:g} m, not at {height:.0f} m: "
                "leave out --model to use the shipped network."
            )

    def solve(self, networks: Sequence[nn.Module], tile: Tile) -> Solution:
        readings, context = tile.readings, tile.context
        sparse, measured = rasterised(
            tile.lattice, readings.x, readings.y, readings.value / height_gain(readings, context)
        )
        water = np.zeros_like(measured) if tile.terrain.water is None else tile.terrain.water >= 0.5
        inputs, scale = channels(sparse, measured, water)
        batch = torch.as_tensor(inputs[None], device=next(networks[0].parameters()).device)
        ground = torch.stack([self.ground(network, batch)[0] for network in networks]).mean(0)
        return Solution(scale * ground.clamp(min=0).cpu().numpy())
