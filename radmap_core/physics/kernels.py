"""The rate at a detector from a square metre of ground, up to a constant.

A kernel takes the slant distance in metres and the sine of the ray's angle to the soil, as NumPy
arrays or torch tensors alike.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from radmap_core.physics.lattice import Array

AIR_ATTENUATION = 0.007  # per metre, an effective value for the total count
CANOPY_ATTENUATION = 0.061  # per metre of path through forest (Sasaki et al. 2021, equation 8)


def _library(values: Any) -> Any:
    if isinstance(values, np.ndarray | np.generic):
        return np
    import torch

    return torch


@dataclass(frozen=True)
class Kernel:
    """K = exp(−µd)/d². Over flat, endless ground it sums to 2π·E1(µh)."""

    mu: float = AIR_ATTENUATION

    def __call__(self, distance: Any, sine: Any) -> Any:
        return _library(distance).exp(-self.mu * distance) / distance**2

    def rings(self, height: float) -> tuple[Array, Array]:
        """Radii, and the signal of flat ground within each, out to where the rest is nothing."""
        edges = np.geomspace(height, height + 16 / self.mu, 513)
        distance = np.sqrt(edges[1:] * edges[:-1])
        signal = 2 * np.pi * self(distance, height / distance) * distance**2 * math.log(edges[1] / edges[0])
        return np.sqrt(np.maximum(edges**2 - height**2, 0)), np.concatenate([[0], np.cumsum(signal)])

    def plane(self, height: Array | float) -> Array:
        """The sum over flat, endless ground, at each height."""
        low, high = np.min(height), np.max(height)
        knots = np.geomspace(low, high, 2 + int(40 * math.log(high / low)))
        sums = [math.log(self.rings(knot)[1][-1]) for knot in knots]
        return np.exp(np.interp(height, knots, sums))

    def radius(self, height: float, share: float) -> float:
        """The radius on flat ground from within which `share` of the signal comes."""
        radii, signal = self.rings(height)
        return float(np.interp(share * signal[-1], signal, radii))


@dataclass(frozen=True)
class AirSoilKernel(Kernel):
    """The air and soil-angle terms for Cs-137 of Sasaki et al. 2021, equations 5 to 7."""

    mu: float = 0.010  # beyond 200 m

    def __call__(self, distance: Any, sine: Any) -> Any:
        library = _library(distance)
        air = distance.clip(max=200) ** -1.97 * library.exp(-self.mu * (distance - 200).clip(min=0))
        angle = library.rad2deg(library.arcsin(sine.clip(0, 1)))
        return air * (1 - 0.727 * library.exp(-(((angle + 35.2) / 34.5) ** 2)))


KERNELS = {"plain": Kernel, "air-soil": AirSoilKernel}


def kernel_of(settings: Mapping[str, Any]) -> Kernel:
    """The kernel that a tool's options, or a map's settings, name by `kernel` and `mu`."""
    kind = KERNELS[settings.get("kernel") or "plain"]
    return kind(settings["mu"]) if settings.get("mu") else kind()
