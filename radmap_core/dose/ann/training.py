"""Pairing a survey with ground readings, and growing the networks on the pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

from radmap_core import feedback
from radmap_core.dose.ann.features import Cases, Recipe, Surroundings, paper_cases, working_job
from radmap_core.dose.ann.model import ENOUGH_CASES, Calibration, Model, bins_of, net_rate
from radmap_core.dose.flat_source import aerial_readings
from radmap_core.dose.ground import MESH, GroundReadings, agreement, load_ground, shared_error, unexplained
from radmap_core.errors import InputError, OptionError
from radmap_core.mapping.coverage import covered, reach
from radmap_core.mapping.job import open_job
from radmap_core.mapping.layout import default_cell
from radmap_core.methods import cascade
from radmap_core.physics.lattice import Array

LEAST_CASES = 30
_MOST_CASES = 20_000  # beyond this, more cases only cost time
_TEST_SHARE = 0.3
_SITE_ERROR = 0.05  # an allowance, in relative σ, for differences between sites that one site cannot show
_CANOPY_SHARES = (1.0, 0.75, 0.55, 0.35)


def paired_cases(
    survey: Any,
    ground: Any,
    features: str,
    windows: Sequence[str],
    options: Mapping[str, Any],
    canopy_shares: Sequence[float] = _CANOPY_SHARES,
) -> tuple[Recipe, Cases, GroundReadings]:
    if features == "paper" and not windows:
        raise OptionError(
            "--features paper needs spectral windows: give --windows, or use --features terrain."
        )
    job = open_job(survey, {**options, "windows": windows})
    readings, context, loaded = aerial_readings(job), job.context, job.loaded
    recipe = Recipe(
        features,
        list(windows),
        loaded.survey.unit,
        float(context.reference_height or 1.0),
        default_cell(readings, context.spacing),
        options.get("kernel") or "plain",
        context.kernel.mu,
        loaded.background,
        relief=features == "terrain" and options.get("dem") is not None,
        canopy=features == "terrain" and options.get("dsm") is not None,
        reading={key: options[key] for key in ("dead_time", "kev_per_channel") if options.get(key)}
        | {key: value for key, value in loaded.survey.corrections.items() if key == "dead_time"},
    )
    if features == "paper":
        cases = paper_cases(job, readings)
        walk = load_ground(ground, options, loaded.crs, MESH)
        cases = cases[cases.rate > 0]
        walk, partner = walk.beside(cases.x, cases.y, MESH, LEAST_CASES)
        return recipe, cases[partner], walk
    walk = load_ground(ground, options, loaded.crs, min(MESH, recipe.cell))
    job = working_job(job, recipe)
    lattice = job.grid.lattice
    seen = covered(readings, lattice, reach(readings, context.spacing) / 2)
    walk = walk.where(lattice.sample(seen.astype(float), walk.x, walk.y) > 0.5, LEAST_CASES)
    trials = []
    for share in feedback.steps(canopy_shares if recipe.canopy else (1.0,), "Inverting"):
        trial = replace(recipe, canopy_share=share)
        with feedback.listening(feedback.Quiet()):
            cases = Surroundings.of(job, trial, readings).at(walk.x, walk.y)
        trials.append((_linear_loss(cases, walk.dose, walk.folds()), trial, cases))
    # Where the walk cannot tell the shares apart, the largest is the one that does not under-report a forest.
    lowest = min(loss for loss, _, _ in trials)
    return next((trial, cases, walk) for loss, trial, cases in trials if loss <= 1.03 * lowest)


def _weights(dose: Array) -> Array:
    """Halfway between relative and absolute errors, as hot ground matters most."""
    return np.minimum(dose, np.quantile(dose, 0.98))


def _linear_loss(cases: Cases, dose: Array, fold: Array, background: float = 0.0) -> float:
    """How badly the network without hidden units does on held-out blocks."""
    target, weight, total = np.log(dose / net_rate(cases.rate, background)), _weights(dose), 0.0
    for out in (fold == k for k in np.unique(fold)):
        network = cascade.linear(cases.inputs[~out], target[~out], weight[~out])
        total += weight[out] @ (network(cases.inputs[out]) - target[out]) ** 2
    return float(total)


def _background(cases: Cases, dose: Array, fold: Array) -> float:
    """The rate that gives no dose, when held-out blocks clearly show one.

    Left in, a detector's own background would lower the factor of a cool site and under-report a hot one.
    """
    levels = np.linspace(0, 0.95, 20) * np.quantile(cases.rate, 0.05)
    losses = np.array([_linear_loss(cases, dose, fold, level) for level in levels])
    return float(levels[losses.argmin()]) if losses.min() < 0.95 * losses[0] else 0.0


def _correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-300))


def _spreads(predicted: Array, measured: Array, contrast: Array) -> tuple[float, float]:
    """The two parts of the relative σ, scaled so that 95% of the held-out cases lie within 2σ."""
    squares = (measured / predicted - 1) ** 2
    design = np.column_stack([np.ones(len(contrast)), contrast**2])
    parts = nnls(design, squares.clip(max=np.quantile(squares, 0.98)))[0] + (
        np.median(squares) / 4 + 1e-12,
        0,
    )
    shape = np.sqrt(design @ parts)
    widening = unexplained(predicted * shape, predicted * shape + measured - predicted)
    return float(widening * np.sqrt(parts[0])), float(widening * np.sqrt(parts[1]))


@threadpool_limits.wrap(1, "blas")  # the matrices are too small to gain from threads
def train(
    recipe: Recipe, cases: Cases, walk: GroundReadings, seed: int = 0, units: int | None = None
) -> Model:
    """`paper` grows one network on a random 70% of the cases; `terrain` one for each fold of blocks."""
    rng = np.random.default_rng(seed)
    bins = np.sort(bins_of(cases.height, cases.total, walk.dose))
    if len(bins) < ENOUGH_CASES:
        feedback.warn(f"Only {len(bins)} training cases: the error settles from about {ENOUGH_CASES}.")
    if _correlation(np.log(cases.rate), np.log(walk.dose)) < min(0.3, 3 / np.sqrt(len(bins))):
        raise InputError(
            f"{walk.name} does not follow the survey's rate, so nothing can be learned: "
            "check its positions, and include both hot and cool ground."
        )
    kept = np.sort(rng.permutation(len(bins))[:_MOST_CASES])
    cases, dose, fold = cases[kept], walk.dose[kept], walk.folds()[kept]
    splits = [fold == k for k in np.unique(fold)]
    if recipe.features == "paper":
        splits = [rng.permutation(len(dose)) < _TEST_SHARE * len(dose)]
    weight, background = _weights(dose), _background(cases, dose, fold)
    rate = net_rate(cases.rate, background)
    target, networks, predicted = np.log(dose / rate), [], np.full(len(dose), np.nan)
    for out in feedback.steps(splits, "Growing networks"):

        def score(network: cascade.Cascade, out: Array = out) -> float:
            return _correlation(rate[out] * np.exp(network(cases.inputs[out])), dose[out])

        networks.append(cascade.grow(cases.inputs[~out], target[~out], weight[~out], score, rng, units))
        predicted[out] = rate[out] * np.exp(networks[-1](cases.inputs[out]))

    gain = float(
        dose.sum() / (rate @ np.exp(np.mean([network(cases.inputs) for network in networks], axis=0)))
    )
    tested = np.isfinite(predicted)
    predicted, measured = gain * predicted[tested], dose[tested]
    spreads = _spreads(predicted, measured, cases.contrast[tested])
    shared = float(np.hypot(shared_error(predicted, measured, fold[tested]), _SITE_ERROR))
    calibration = Calibration(walk.unit, background, gain, *spreads, shared)
    figures: dict[str, Any] = {
        "features": recipe.features,
        "training_cases": len(bins),
        "hidden_units": [network.units for network in networks],
        **({"canopy_share": recipe.canopy_share} if recipe.canopy else {}),
        "held_out_r": _correlation(predicted, measured),
    }
    if figures["held_out_r"] < 0.5:
        feedback.warn(
            f"The model follows held-out readings of {walk.name} poorly: try --features terrain with --dsm."
        )
    held_out = np.array([predicted, measured])
    return Model(
        recipe, calibration, networks, bins, held_out, figures=figures | agreement(predicted, measured)
    )
