"""ML-EM through the footprint, stopped where more detail would only be noise.

    λ_j ← λ_j / Σ_i C_ij · Σ_i C_ij y_i / (C λ)_i

Each step starts from a point extrapolated in log λ (Nesterov), so k steps go about as far as k²/8 plain ones.
"""

from functools import partial

import numpy as np
import torch
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.mosaic import Mosaic
from radmap_core.methods.tiles import Solution, Tile
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.lattice import Array

MOST_STEPS = 200
_NUDGE = 0.003  # of the readings, to measure how closely the fit follows them
_TOLERANCE = 1.02  # by which the error on held-out lines may exceed its lowest
_FAINT = 1e-3  # cells that are seen less than this, against the best seen, hardly move


def iterate(
    footprint: Footprint,
    values: Array,
    start: Array,
    held_out: Array,
    seed: int = 0,
    steps: int | None = None,
) -> tuple[Array, int, float]:
    """The ground, the steps taken, and the variance of an unseen reading over its rate.

    It begins at the relative strengths `start`. Each row of `held_out` marks readings that a twin run lacks.
    Generalised cross-validation picks the step, with the fit's degrees of freedom measured on a twin whose
    readings are nudged at random. That trusts each reading's error to be its own, so the step is also held
    to where the other twins still predict their held-out lines about as well as they ever did.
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
    used = tensor(np.vstack([np.ones((2, len(values))), ~held_out]))
    readings = tensor(shifted).repeat(len(used), 1)
    readings[1] += nudge
    sensitivity = footprint.adjoint(used).clamp(min=0)
    sensitivity += _FAINT * sensitivity.amax((1, 2), keepdim=True)
    first = tensor(start)
    level = (readings - shift).mul(used).sum(1) / (footprint.forward(first) * used).sum(1)
    logs = before = (first * level.clamp(min=1e-3)[:, None, None]).log()

    best, lowest, lowest_unseen = (start, 0, 0.0), np.inf, np.inf
    for step in feedback.steps(range((MOST_STEPS if steps is None else steps) + 1), "ML-EM"):
        ahead = logs + step / (step + 3) * (logs - before)
        ground = ahead.clamp(-30, 30).exp()
        expected = footprint.forward(ground).clamp(min=0) + shift
        misfit = (expected - readings) ** 2 / variance
        freedom = float(((expected[1] - expected[0]) / nudge).mean().clamp(0, 0.99))
        score = float(misfit[0].mean()) / (1 - freedom) ** 2
        missed = misfit[2:][used[2:] == 0] if held_out.any() else misfit[0]
        unseen = float(missed.sqrt().mean())  # in absolute errors, so that one hot spot has no say
        lowest_unseen = min(lowest_unseen, unseen)
        if steps is not None or (score < lowest and unseen <= _TOLERANCE * lowest_unseen):
            best, lowest = (
                (scale * ground[0].cpu().numpy(), step, scale * max(float(missed.mean()), score)),
                score,
            )
        elif step > 1.3 * best[1] + 8:
            break
        gain = 1 + footprint.adjoint(used * (readings / expected - 1)) / sensitivity
        logs, before = ahead + gain.clamp(0.2, 5).log(), logs
    return best


def _held_out(readings: Readings) -> Array:
    """Two sets of every fourth line or, with too few lines, of every eighth patch of the track."""
    assert readings.height is not None
    if readings.line is not None and len((lines := np.unique(readings.line, return_inverse=True))[0]) >= 6:
        sets = lines[1] % 4 == np.array([[1], [3]])
    else:
        column, row = ((readings.xy - readings.xy.min(0)) // (2 * np.median(readings.height))).T
        sets = (column + 3 * row) % 8 == np.array([[1], [5]])
    return sets[(sets.mean(1) > 0) & (sets.mean(1) < 0.5)]


def _reading(noise: float, least: float, points: Readings, rate: Array) -> tuple[Array, Array]:
    return rate, noise * np.maximum(rate, least)


def solve(tile: Tile, steps: int | None = None) -> Solution:
    readings, context = tile.readings, tile.context
    # The update multiplies, so water that starts low stays low unless the readings insist.
    start = np.ones(tile.lattice.shape) if tile.terrain.water is None else tile.terrain.dryness()
    ground, taken, noise = iterate(
        tile.footprint(), readings.value, start, _held_out(readings), context.seed, steps
    )
    if readings.variance is not None and (total := np.abs(readings.value).sum()):
        noise = max(noise, float((readings.variance * tile.merged).sum() / total))
    # Held-out lines measure the error between lines. Farther out, the rate is hardly known.
    away = cKDTree(readings.xy).query(np.stack(tile.lattice.centres(), -1))[0] - context.spacing
    unknown = 0.5 * -np.expm1(-away.clip(0) / (2 * (context.reference_height or 1)))
    detector = partial(_reading, noise, 0.1 * float(np.abs(readings.value).mean()))
    return Solution(ground, rate_sigma=unknown, detector=detector, settings={"steps": taken})


def fit(readings: Readings, context: Context, steps: int | None = None) -> Mosaic:
    """The map has no σ: most of its error is detail that was never recovered, which ML-EM cannot size."""
    return Mosaic(partial(solve, steps=steps), readings, context)
