"""ML-EM through the footprint, stopped where more detail would only be noise.

    λ_j ← λ_j / Σ_i C_ij · Σ_i C_ij y_i / (C λ)_i

Each step starts from a point extrapolated in log λ (Nesterov), so k steps go about as far as k²/8 plain ones.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.geometry import ring_probes
from radmap_core.methods.mosaic import Mosaic
from radmap_core.methods.tiles import Solution, Tile
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.lattice import Array
from radmap_core.physics.terrain import ENRICHMENT, ENRICHMENT_SIGMA, WOOD

MOST_STEPS = 200
_NUDGE = 0.003  # of the readings, to measure how closely the fit follows them
_TOLERANCE = 1.02  # by which the error on held-out lines may exceed its lowest
_LINE_SHARE = 0.3  # of the variance of the lines' own errors, that the fit must leave unexplained
_FAINT = 1e-3  # cells that are seen less than this, against the best seen, hardly move
_SHARE_SIGMA = 0.3  # of the canopy's attenuation, before the readings are seen
_THINNER, _THINNEST = 0.7, 0.5  # shares of that attenuation: one to probe with, and the least allowed


@dataclass(frozen=True)
class Folds:
    """What the twin runs lack."""

    held_out: Array  # a row of marks for each twin
    half: Array | None = None  # 2 × line + the half of it that a reading is in, when lines are held out

    @classmethod
    def of(cls, readings: Readings) -> "Folds":
        """Four sets of every fourth line or, with too few lines, of every eighth patch of the track."""
        assert readings.height is not None
        if (
            readings.line is not None
            and (line := np.unique(readings.line, return_inverse=True)[1]).max() >= 5
        ):
            offsets = [axis - (np.bincount(line, axis) / np.bincount(line))[line] for axis in readings.xy.T]
            return cls(line % 4 == np.arange(4)[:, None], 2 * line + (max(offsets, key=np.var) > 0))
        column, row = ((readings.xy - readings.xy.min(0)) // (2 * np.median(readings.height))).T
        sets = (column + 3 * row) % 8 == np.arange(1, 8, 2)[:, None]
        return cls(sets[(sets.mean(1) > 0) & (sets.mean(1) < 0.5)])

    def unseen(self, residuals: Array) -> Array:
        """Each reading's residual in the twin that lacks it, from the rows of the full run and the twins."""
        if not len(self.held_out):
            return residuals[0]
        return (residuals[2:] * self.held_out).sum(0)[self.held_out.any(0)]

    def line_variance(self, unseen: Array) -> float:
        """Of the error that both halves of a line share, which real ground seldom imitates."""
        if self.half is None:
            return 0.0
        size = 2 * (self.half.max() // 2 + 1)
        means = np.bincount(self.half, unseen, size) / np.bincount(self.half, minlength=size).clip(1)
        return float(np.median(means[::2] * means[1::2])) / 0.455  # the median of a squared normal


def iterate(
    footprint: Footprint, values: Array, start: Array, folds: Folds, seed: int = 0, steps: int | None = None
) -> tuple[Array, int, float]:
    """The ground, the steps taken from the relative strengths `start`, and the variance of an unseen
    reading over its rate.

    Generalised cross-validation picks the step, with the fit's degrees of freedom measured on a twin whose
    readings are nudged at random. That trusts each reading's error to be its own. So the other twins must
    still predict their held-out lines about as well as they ever did, and the fit must not have explained
    away the errors that those lines show.
    """

    def tensor(array: Array) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=footprint.device)

    scale = float(np.abs(values).mean())
    if not scale:
        return np.zeros(start.shape), 0, 0.0
    # Readings net of background may dip below 0; a constant added to both sides keeps the ratio sound.
    shift = max(-float(values.min()) / scale, 0) + 1e-3
    shifted = values / scale + shift
    variance = tensor(np.maximum(shifted, 0.1))
    nudge = tensor(np.random.default_rng(seed).choice([-_NUDGE, _NUDGE], len(values))) * variance.sqrt()
    used = tensor(np.vstack([np.ones((2, len(values))), ~folds.held_out]))
    readings = tensor(shifted).repeat(len(used), 1)
    readings[1] += nudge
    sensitivity = footprint.adjoint(used).clamp(min=0)
    sensitivity += _FAINT * sensitivity.amax((1, 2), keepdim=True)
    first = tensor(start)
    level = (readings - shift).mul(used).sum(1) / (footprint.forward(first) * used).sum(1)
    logs = before = (first * level.clamp(min=1e-3)[:, None, None]).log()

    best, lowest, least_missed = (start, 0, 0.0), np.inf, np.inf
    for step in feedback.steps(range((MOST_STEPS if steps is None else steps) + 1), "ML-EM"):
        ahead = logs + step / (step + 3) * (logs - before)
        ground = ahead.clamp(-30, 30).exp()
        expected = footprint.forward(ground).clamp(min=0) + shift
        residuals = ((expected - readings) / variance.sqrt()).cpu().numpy()
        freedom = float(((expected[1] - expected[0]) / nudge).mean().clamp(0, 0.99))
        misfit, unseen = float(np.mean(residuals[0] ** 2)), folds.unseen(residuals)
        score = misfit / (1 - freedom) ** 2
        missed = float(np.abs(unseen).mean())  # not squared, so that one hot spot has no say
        least_missed = min(least_missed, missed)
        sound = missed <= _TOLERANCE * least_missed and misfit >= _LINE_SHARE * folds.line_variance(unseen)
        if steps is not None or not step or (score < lowest and sound):
            noise = scale * max(float(np.mean(unseen**2)), score)
            best, lowest = (scale * ground[0].cpu().numpy(), step, noise), score
        elif step > 1.3 * best[1] + 8:
            break
        gain = 1 + footprint.adjoint(used * (readings / expected - 1)) / sensitivity
        logs, before = ahead + gain.clamp(0.2, 5).log(), logs
    return best


def _reading(noise: float, least: float, points: Readings, rate: Array) -> tuple[Array, Array]:
    return rate, noise * np.maximum(rate, least)


def _thinned(tile: Tile, share: float) -> Tile:
    assert tile.terrain.canopy is not None
    return replace(tile, terrain=replace(tile.terrain, canopy=share * tile.terrain.canopy))


def fitted_canopy_share(tile: Tile) -> float:
    """The share of the canopy's attenuation that these counts meet: scattered photons pass trees more easily.

    Readings are held against their neighbours. A wood may also hold more than the field beside it, but that
    does not grow with the height of its trees, so both are fitted.
    """
    readings, canopy = tile.readings, tile.terrain.canopy
    assert canopy is not None and readings.height is not None
    usable = readings.value > 0
    if usable.mean() < 0.9:
        return 1.0
    dry = np.ones(canopy.shape) * tile.terrain.dryness()

    def rates(share: float) -> Array:
        footprint = _thinned(tile, share).footprint()
        grounds = torch.tensor(np.array([dry, dry * (canopy > WOOD)]), dtype=torch.float32)
        return footprint.forward(grounds.to(footprint.device)).cpu().numpy().clip(1e-9)

    (even, wooded), (thinner, _) = rates(1.0), rates(_THINNER)
    slope = np.log(thinner / even) / (1 - _THINNER)
    level = np.log(readings.value.clip(1e-30) / even) - ENRICHMENT * wooded / even
    columns = np.column_stack([_SHARE_SIGMA * slope, ENRICHMENT_SIGMA * wooded / even, level])[usable]
    xy = readings.xy[usable]
    width = max(float(np.median(readings.height)), tile.context.spacing)
    columns -= columns[cKDTree(xy).query(xy[:, None] + width * ring_probes([1], [8]))[1]].mean(1)
    design, excess = columns[:, :2], columns[:, 2]
    scatter = np.mean((excess - design @ np.linalg.lstsq(design, excess)[0]) ** 2) + 1e-6
    # Readings within a footprint of each other share their errors, so they count as one.
    variance = scatter * len(xy) / len(np.unique(xy // (2 * width), axis=0))
    fitted = np.linalg.solve(design.T @ design + variance * np.eye(2), design.T @ excess)
    return float(np.clip(1 - _SHARE_SIGMA * fitted[0], _THINNEST, 1))


def solve(tile: Tile, steps: int | None = None, canopy_share: float | None = None) -> Solution:
    readings, context, settings = tile.readings, tile.context, {}
    if tile.terrain.canopy is not None and tile.terrain.canopy.max() > WOOD:
        settings["canopy_share"] = canopy_share or fitted_canopy_share(tile)
        tile = _thinned(tile, settings["canopy_share"])
    # The update multiplies, so water that starts low stays low unless the readings insist.
    start = np.ones(tile.lattice.shape) * tile.terrain.dryness()
    ground, taken, noise = iterate(
        tile.footprint(), readings.value, start, Folds.of(readings), context.seed, steps
    )
    if readings.variance is not None and (total := np.abs(readings.value).sum()):
        noise = max(noise, float((readings.variance * tile.merged).sum() / total))
    # Held-out lines measure the error between lines. Farther out, the rate is hardly known.
    away = cKDTree(readings.xy).query(np.stack(tile.lattice.centres(), -1))[0] - context.spacing
    unknown = 0.5 * -np.expm1(-away.clip(0) / (2 * (context.reference_height or 1)))
    detector = partial(_reading, noise, 0.1 * float(np.abs(readings.value).mean()))
    return Solution(ground, rate_sigma=unknown, detector=detector, settings=settings | {"steps": taken})


def fit(
    readings: Readings, context: Context, steps: int | None = None, canopy_share: float | None = None
) -> Mosaic:
    """The map has no σ: most of its error is detail that was never recovered, which ML-EM cannot size."""
    return Mosaic(partial(solve, steps=steps, canopy_share=canopy_share), readings, context)
