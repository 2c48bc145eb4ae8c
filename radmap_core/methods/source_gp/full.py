"""The full model: any number of bare and collimated sources, read by a detector that lags."""

from typing import Any

import numpy as np

from radmap_core.methods.base import Context, Readings
from radmap_core.methods.lag import LONGEST_LAG, estimate_lag, track_of
from radmap_core.methods.source_gp.detector import BACKGROUND, LAG, LEFT, Detector, response_of
from radmap_core.methods.source_gp.findings import NO_SOURCE, REJECTED, describe
from radmap_core.methods.source_gp.fitting import Prior, Problem
from radmap_core.methods.source_gp.gate import judge
from radmap_core.methods.source_gp.model import SourceModel
from radmap_core.methods.source_gp.sample import Scales, fresh, thinned
from radmap_core.methods.source_gp.search import Search
from radmap_core.methods.source_gp.template import BARE, BEAM, CORE, HALF_ANGLE, PENUMBRA, Template
from radmap_core.methods.track import Hold

_SEARCHED, _FITTED = 600, 2500  # readings among which sources are sought, and to which they are fitted
_AIRBORNE = 3.0  # m, above which the height is what blunts a source's peak


def fit(readings: Readings, context: Context, most: int) -> tuple[SourceModel | None, dict[str, Any]]:
    """The model, if sources earn their place, and the findings either way."""
    track = track_of(readings, context)
    # Readings far apart in time were taken standing still, and not along the way between them.
    detector = Detector()
    if track and (track.interval <= LONGEST_LAG or context.lag):
        detector = Detector(track, Hold.of(readings))
    kept = fresh(readings, track, detector.hold)
    scales = Scales.of(kept)
    findings: dict[str, Any] = {"sources": [], "gate": NO_SOURCE}
    if scales.step * context.kernel.mu > 1:  # air would hide a source from all but one reading
        return None, findings
    prior = _prior(readings, context, scales, detector)

    def problem_of(size: int) -> Problem:
        sample = thinned(kept, scales, size)
        return Problem.of(sample, detector.exposure(sample), scales, prior)

    empty = Template(prior.common, mu=context.kernel.mu)
    template = Search(problem_of(_SEARCHED), empty, context.spacing).best(most)
    if not template.sources:
        return None, findings
    problem = problem_of(_FITTED)
    template = problem.solve(template, problem.scatter(template))
    if not (compact := _compact(template, problem)):
        return None, findings

    verdict, misfit = judge(template, problem)
    findings |= {"gate": verdict, "misfit": round(misfit, 4)}
    if verdict == REJECTED:
        return None, findings
    covariance = problem.covariance(template)
    model = SourceModel(kept, context, scales, template, covariance, detector)
    findings["sources"] = describe(template, covariance, compact, scales.step)
    model.settings |= findings | {"ambient": float(np.exp(template.common[BACKGROUND]))}
    if detector.track:
        response = response_of(template.common)
        figures = {
            "lag": response.lag + detector.mean_age,
            "lag_sigma": np.sqrt(covariance[LAG, LAG]),
            "counting_window": response.window,
            "time_constant": response.time_constant,
            "detector_offset": template.common[LEFT],
        }
        model.settings |= {key: round(float(value), 2) for key, value in figures.items()}
    return model, findings


def _prior(readings: Readings, context: Context, scales: Scales, detector: Detector) -> Prior:
    lag, lag_sigma = context.lag, 1e-4
    if lag is None:
        found = estimate_lag(readings, context)
        lag, lag_sigma = (found.seconds if found.error < 1.5 else 0.0), 3.0
    height = context.reference_height or 0.0
    core = max(0.3, scales.step / 2, height if height > _AIRBORNE else 0.0)
    ambient = max(np.quantile(readings.value, 0.15), scales.floor / 20)
    period = detector.period
    return Prior(
        common=np.array([np.log(ambient), lag - detector.mean_age, np.log(period), np.log(period / 3), 0]),
        common_sigma=np.array([1.5, lag_sigma, 0.6, 1, 0.1]),
        centre=complex(readings.x.mean(), readings.y.mean()),
        span=scales.span,
        strength=max(readings.value.max(), scales.floor) * core**2,
        core=core,
    )


def _compact(template: Template, problem: Problem) -> list[int]:
    """The sources that are points. A broad glow is scatter or contaminated ground: mapped, but no source."""
    numbers = []
    for number, source in enumerate(template.sources):
        widest = max(2.5, 4 * problem.prior.core)
        if len(source) == BARE and template.lights(number):
            widest = 3 * problem.prior.core
        elif len(source) == BEAM and source[PENUMBRA] < source[HALF_ANGLE] - np.log(5):
            widest = np.inf  # only a point casts so sharp an edge
        if np.exp(source[CORE]) < widest:
            numbers.append(number)
    return numbers
