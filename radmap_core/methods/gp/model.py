"""From the unknowns to the readings.

    ground  = level · exp(field + banks + forest + canopy) · (1 − water · (1 − share)) + compact sources
    reading = exp(drift + height term) · footprint(ground)

The field and the drift are Gaussian processes. The other unknowns, the coefficients, are few. The canopy
term is what the operator gets wrong about trees, and is no part of the map. No background is fitted: only
water could show one, and shallow water shows the same, so taking it off could make the land seem too clean.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from scipy.special import exp1

from radmap_core.methods.base import height_gain
from radmap_core.methods.gp import blobs
from radmap_core.methods.gp.observations import Observations
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.methods.tiles import Tile
from radmap_core.physics.kernels import CANOPY_ATTENUATION
from radmap_core.physics.lattice import Array
from radmap_core.physics.terrain import ENRICHMENT, ENRICHMENT_SIGMA, WATER_SHARE, WOOD

# Coefficients are counted in their prior σ. These come first, and four for each source follow.
LEVEL, NEAR_BANK, FAR_BANK, CANOPY, FOREST, WATER = range(6)
FIXED = 6
_BANK_WIDTHS = (2.0, 5.0)  # cells
_BANK_SIGMA, _WATER_SIGMA, _LEVEL_SIGMA, _STRENGTH_SIGMA, _WIDTH_SIGMA = 0.4, 0.7, 2.0, 2.0, 0.7
_CANOPY_SIGMA = 0.4  # relative, of its attenuation: scattered photons pass trees more easily than direct ones


@dataclass(frozen=True)
class Unknowns:
    field: Array
    drift: Array
    coefficients: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.field, self.drift, self.coefficients))

    def towards(self, other: "Unknowns", share: float) -> "Unknowns":
        return Unknowns(*(own + share * (theirs - own) for own, theirs in zip(self, other, strict=True)))

    def dot(self, other: "Unknowns") -> float:
        return sum(float(np.vdot(own, theirs)) for own, theirs in zip(self, other, strict=True))


@dataclass(frozen=True)
class State:
    unknowns: Unknowns
    diffuse: Array  # the ground without its sources
    ground: Array
    gain: Array
    rate: Array  # the expected readings


def _canopy_depth(tile: Tile, height: float) -> Array:
    """The log of the factor by which endless forest, as tall as each cell's, would dim a reading."""
    if tile.terrain.canopy is None:
        return np.zeros(tile.lattice.shape, np.float32)
    air = tile.context.kernel.mu * height
    return np.log(exp1(air) / exp1(air + CANOPY_ATTENUATION * tile.terrain.canopy)).astype(np.float32)


class Model:
    def __init__(self, tile: Tile, observations: Observations) -> None:
        self.tile, self.footprint, self.shape = tile, tile.footprint(), tile.lattice.shape
        self.water = np.zeros(self.shape, np.float32) if tile.terrain.water is None else tile.terrain.water
        away = (
            distance_transform_edt(self.water < 0.5) if self.water.max() >= 0.5 else np.full(self.shape, 1e3)
        )
        self.banks = np.exp(-(np.minimum(away / np.array(_BANK_WIDTHS)[:, None, None], 7) ** 2)).astype(
            np.float32
        )
        self.banks *= _BANK_SIGMA
        self.canopy = _CANOPY_SIGMA * _canopy_depth(tile, float(np.median(observations.height)))
        self.wooded = np.zeros(self.shape, np.float32)
        if tile.terrain.canopy is not None:
            self.wooded += np.clip(tile.terrain.canopy / (2 * WOOD), 0, 1)
        self.open_rate, wet = self.forward(np.array([np.ones(self.shape), self.water]))
        self.open_rate = np.maximum(self.open_rate, 1e-6)
        self.correction = HeightCorrection.of(tile.readings, tile.context)
        self.height_term = np.log(
            self.correction.gain(tile.readings) / height_gain(tile.readings, tile.context)
        )
        dry = self.open_rate - wet * (1 - WATER_SHARE)
        floor = observations.offset / (6 * np.sqrt(len(observations)))
        self.level = max(
            float(np.median(observations.value / dry)), float(observations.value.mean()) / 3, floor
        )
        self.source_centres = np.zeros((0, 4))
        self.height_in_cells = float(np.median(observations.height)) / tile.lattice.cell
        reach = max(self.height_in_cells / 2, 1)
        self.source_sigmas = np.array([_STRENGTH_SIGMA, reach, reach, _WIDTH_SIGMA])

    def forward(self, ground: Array) -> Array:
        tensor = torch.as_tensor(ground, dtype=torch.float32, device=self.footprint.device)
        return self.footprint.forward(tensor).cpu().numpy().astype(float)

    def adjoint(self, rates: Array) -> Array:
        tensor = torch.as_tensor(rates, dtype=torch.float32, device=self.footprint.device)
        return self.footprint.adjoint(tensor).cpu().numpy()

    def nothing(self) -> Unknowns:
        """The prior's mean."""
        count = FIXED + self.source_centres.size
        return Unknowns(np.zeros(self.shape, np.float32), np.zeros(self.footprint.count), np.zeros(count))

    def sources(self, coefficients: Array) -> Array:
        return self.source_centres + coefficients[FIXED:].reshape(-1, 4) * self.source_sigmas

    def water_share(self, coefficients: Array) -> float:
        return float(WATER_SHARE * np.exp(_WATER_SIGMA * coefficients[WATER]))

    def state(self, unknowns: Unknowns) -> State:
        c = unknowns.coefficients
        logs = unknowns.field + np.tensordot(c[[NEAR_BANK, FAR_BANK]].astype(np.float32), self.banks, 1)
        logs += float(c[CANOPY]) * self.canopy
        logs += float(ENRICHMENT + ENRICHMENT_SIGMA * c[FOREST]) * self.wooded
        diffuse = self.level * np.exp(np.clip(logs + float(_LEVEL_SIGMA * c[LEVEL]), -25, 25))
        diffuse *= 1 - self.water * (1 - self.water_share(c))
        ground = diffuse + blobs.draw(self.sources(c), self.shape)
        gain = np.exp(unknowns.drift + self.height_term)
        rate = gain * np.maximum(self.forward(ground), 1e-6 * self.level)
        return State(unknowns, diffuse, ground, gain, rate)

    def log_slopes(self, coefficients: Array) -> Array:
        """The derivative of the log diffuse ground by each coefficient that acts on it."""
        share = self.water_share(coefficients)
        wet = _WATER_SIGMA * share * self.water / (1 - self.water * (1 - share))
        level, forest = np.full(self.shape, _LEVEL_SIGMA), ENRICHMENT_SIGMA * self.wooded
        return np.array([level, *self.banks, self.canopy, forest, wet], np.float32)

    def log_change(self, change: Unknowns, state: State) -> Array:
        """Of the diffuse ground, for a small change of the unknowns or a batch of them."""
        shared = change.coefficients[..., :FIXED].astype(np.float32)
        return change.field + np.tensordot(shared, self.log_slopes(state.unknowns.coefficients), 1)

    def coefficient_slopes(self, state: State) -> Array:
        """The relative change of each reading for each coefficient, [readings, coefficients]."""
        c, relative = state.unknowns.coefficients, state.gain / state.rate
        grounds = np.concatenate(
            [self.log_slopes(c) * state.diffuse, blobs.slopes(self.sources(c), self.shape)]
        )
        through = np.concatenate(
            [self.forward(grounds[start : start + 32]) for start in range(0, len(grounds), 32)]
        )
        through *= relative
        through[FIXED:] *= np.tile(self.source_sigmas, len(self.source_centres))[:, None]
        return through.T
