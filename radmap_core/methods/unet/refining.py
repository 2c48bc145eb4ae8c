"""The shipped recipe: a network that sharpens the inversion, and then is made to agree with the readings."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from radmap_core.methods.base import Readings
from radmap_core.methods.gp.inversion import Inversion
from radmap_core.methods.gp.posterior import Posterior
from radmap_core.methods.gp.summary import summarise
from radmap_core.methods.tiles import Solution, Tile
from radmap_core.methods.unet import features
from radmap_core.methods.unet.network import UNet
from radmap_core.methods.unet.recipe import Loss
from radmap_core.physics.lattice import Array

_CROP = 56
_RIM = 30.0  # the network has half its say where a source adds one part in this many
_SLACK = 4.0  # on the readings' variance: the inversion follows their noise, and the network need not
_WIDEST = 6.0  # times the inversion's σ
_OUTLIER = 5.0  # beyond this many σ, an error counts in proportion rather than squared


def _corrections(network: nn.Module, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The logs of the refined ground and of its σ, over the inversion's ground.

    The change is counted in the inversion's σ, so the network cannot draw what the readings rule out.
    """
    change, doubt = network(inputs[:, : features.COUNT]).unbind(1)
    log_sigma = inputs[:, features.RELATIVE_SIGMA] - 2
    return (change * log_sigma.exp().clamp(max=1)).clamp(-4, 4), log_sigma + doubt.clamp(-3, 4)


def _turned(maps: Tensor, way: int) -> Tensor:
    """One of the eight symmetries of a square. The first five are their own inverses."""
    maps = maps.flip([axis for axis, flipped in ((-1, way & 1), (-2, way & 2)) if flipped])
    return maps.mT if way & 4 else maps


def _agreeing(posterior: Posterior, diffuse: Array) -> Array:
    """`diffuse`, less the part of its change from the inversion that the readings would clearly notice."""
    linear, state = copy(posterior.linear), posterior.inversion.state
    linear.noise = _SLACK * linear.noise
    noticed = linear.model.forward(diffuse - state.diffuse) * linear.relative
    excess = linear.spread(linear.pull(linear.solve(noticed, 0.2)))
    return diffuse * np.exp(-np.clip(linear.model.log_change(excess, state), -1, 1))


def _recalibrated(relative_sigma: Array, contrast: Array) -> Array:
    """On unseen simulations the network's σ varies too little, and is too narrow on hot cells."""
    stretch = 0.23 * (np.log(relative_sigma) + 2.5).clip(-1.5, 1)
    fitted = relative_sigma * np.exp(stretch + 0.46 * np.log(contrast).clip(0, 1) - 0.16)
    # Texture of a few percent is invisible from the air, so a σ that small is widened instead.
    return np.maximum(fitted, np.minimum(1.25 * relative_sigma, 0.02))


@dataclass(frozen=True)
class RefiningRecipe:
    samples: int = 1600
    epochs: int = 120
    name: str = "refining"
    largest_gradient = 1.0

    @property
    def held_out(self) -> int:
        return max(self.samples // 16, 1)

    def network(self) -> nn.Module:
        network = UNet(features.COUNT, (32, 48, 64, 96), 2)
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        for values in network.head.parameters():
            nn.init.zeros_(values)  # training starts from the inversion as it is
        return network

    def learning_rate(self, progress: float) -> float:
        return 1.2e-3 * min(progress / 0.02, (1 + math.cos(math.pi * progress)) / 2 + 0.005)

    def sample(self, number: int) -> Tensor:
        from radmap_core.methods.unet.corpus import case

        return torch.tensor(case(number), dtype=torch.float16)

    def loss(self, device: torch.device) -> Loss:
        def loss(network: nn.Module, batch: Tensor, rng: torch.Generator) -> Tensor:
            corners = torch.randint(batch.shape[-1] - _CROP + 1, (len(batch), 2), generator=rng).tolist()
            ways = torch.randint(8, (len(batch),), generator=rng).tolist()
            crops = (
                case[:, top : top + _CROP, left : left + _CROP]
                for case, (top, left) in zip(batch, corners, strict=True)
            )
            batch = torch.stack([_turned(crop, way) for crop, way in zip(crops, ways, strict=True)])
            change, log_sigma = _corrections(network, batch)
            error, nothing = change.exp() - batch[:, -2].exp(), torch.zeros_like(change)
            accuracy = huber_loss(error * batch[:, -1], nothing, delta=_OUTLIER)
            calibration = huber_loss(error.detach() / log_sigma.exp(), nothing, delta=_OUTLIER)
            return accuracy + 0.15 * (
                calibration + (log_sigma - batch[:, features.RELATIVE_SIGMA] + 2).mean()
            )

        return loss

    def check(self, readings: Readings) -> None:
        """Any survey will do: the network sees only ratios, and the readings have the last word."""

    def solve(self, networks: Sequence[nn.Module], tile: Tile) -> Solution:
        posterior = Posterior(Inversion(tile))
        inputs = torch.as_tensor(
            features.features(posterior)[None], device=next(networks[0].parameters()).device
        )
        views = [
            _turned(torch.cat(_corrections(network, _turned(inputs, way))), way).exp()
            for network in networks
            for way in (0, 3)
        ]
        factor, relative_sigma = torch.stack(views).mean(0).cpu().numpy()
        # The network has seen no ground far outside a survey, so there the inversion stands.
        trust = np.minimum(10 * posterior.density, 1)
        # Compact sources are already as sharp as the readings allow, and are left alone with their rims.
        diffuse = posterior.inversion.state.diffuse
        away = diffuse / (diffuse + _RIM * gaussian_filter(posterior.compact, 1))
        # Where the network is far less sure than the inversion, what it draws is a guess, such as a ditch.
        sure = np.minimum(2 * posterior.sigma / (posterior.ground * relative_sigma), 1)
        ground = _agreeing(posterior, diffuse * factor ** (trust * away * sure)) + posterior.compact
        contrast = ground / np.median(ground[posterior.surveyed > 0.5])
        own_sigma = posterior.ground * _recalibrated(relative_sigma, contrast)
        sigma = np.minimum(own_sigma, _WIDEST * posterior.sigma) ** trust * posterior.sigma ** (1 - trust)
        return summarise(posterior, ground, sigma)
