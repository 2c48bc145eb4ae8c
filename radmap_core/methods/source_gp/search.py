"""How many sources the readings show, and of which kind."""

from dataclasses import replace
from itertools import islice, product

import numpy as np

from radmap_core.methods.source_gp.fitting import BEAM_SHAPE, Problem
from radmap_core.methods.source_gp.template import (
    BARE,
    BEAM,
    CORE,
    DIRECTION,
    HALF_ANGLE,
    LEAKAGE,
    PENUMBRA,
    SKIRT,
    STRENGTH,
    Template,
    X,
    Y,
    source_rate,
)
from radmap_core.physics.lattice import Array

_RISE = np.log(2)  # a source lifts at least three readings by this much
_NEIGHBOURS = 6
_STARTS = 4  # of a beam, that are fitted
_CUT = 0.75  # of the misfit, that may remain after adding a source within another's beam
_MARGIN = 0.12  # by which sources must predict better than no source: rough ground comes near by chance
_NEAR = 4  # gaps between passes, within which one source may be patching another


class _Neighbours:
    def __init__(self, distance: Array, step: float) -> None:
        self.rows = np.argsort(distance, axis=1)[:, :_NEIGHBOURS]
        closeness = (np.take_along_axis(distance, self.rows, 1) + step / 2) ** -2.0
        self.closeness = closeness / closeness.sum(1, keepdims=True).clip(1e-300)

    def surprise(self, residual: Array, weight: Array) -> float:
        """The log of the mean error when residuals are predicted by the best share of their neighbours'."""
        around = (self.closeness * residual[self.rows]).sum(1)
        errors = np.abs(residual - np.linspace(0, 1, 6)[:, None] * around) @ weight
        return float(np.log(errors.min() / weight.sum() + 0.005))


class Search:
    """Adds sources one at a time where readings exceed the template, and keeps the best-scoring set."""

    def __init__(self, problem: Problem, empty: Template, spacing: float) -> None:
        self.problem, self.empty = problem, empty
        place = problem.exposure.centres(empty.common)
        distance = np.abs(place[:, None] - place)
        np.fill_diagonal(distance, np.inf)
        step = problem.scales.step
        self.near = _Neighbours(distance, step)
        self.gap = min(max(spacing, 4 * step), problem.scales.span / 8)
        self.far = _Neighbours(np.where(distance < self.gap, np.inf, distance), step)

    def score(self, template: Template) -> float:
        """The negative log-likelihood of what other residuals cannot predict, plus a price per parameter.

        The others are a reading's nearest, and those of the next pass. A smooth patch is as well told by
        them, so it earns a source nothing.
        """
        residual, weight = self.problem.residual(template), self.problem.weight
        residual = residual - np.median(residual)
        near, far = (each.surprise(residual, weight) for each in (self.near, self.far))
        count = weight.sum()
        price = 0.5 * np.log(count) * sum(len(source) + 2 for source in template.sources)
        return float(count * (near + far / 2 + _MARGIN * bool(template.sources)) + price)

    def best(self, most: int) -> Template:
        best = current = self.empty
        while len(current.sources) < most and (grown := self._grown(current)):
            falling = self.problem.misfit(grown) < 0.87 * self.problem.misfit(current)
            if falling and len(grown.sources) in (2, 3):
                for _ in grown.sources:
                    grown = self._renewed(grown, 0)
            best, current = min(best, grown, key=self.score), grown
            # One of several crossing beams explains little by itself, so the search looks ahead.
            if len(current.sources) - len(best.sources) >= (4 if falling else 2):
                break
        return self._shaken(self._pruned(best))

    def _shaken(self, template: Template) -> Template:
        """Sharp edges catch on single readings. Blur each beam, slide it along its axis, and fit again."""
        scatter = self.problem.scatter(template)
        for number, slide in product(range(len(template.sources)), (-2, 0, 2)):
            source = template.sources[number].copy()
            if len(source) == BEAM:
                shift = slide * self.problem.scales.step * np.exp(1j * source[DIRECTION])
                source[:2] += shift.real, shift.imag
                source[CORE], source[PENUMBRA] = np.log(self.problem.prior.core), source[HALF_ANGLE] - 1.2
                sources = (*template.sources[:number], source, *template.sources[number + 1 :])
                trial = self.problem.solve(replace(template, sources=sources), scatter, 40)
                template = min(template, trial, key=lambda each: self.problem.cost(each, scatter))
        return template

    def _renewed(self, template: Template, number: int) -> Template:
        """An early source was fitted to a field that still held the later ones: seek it anew."""
        return min(template, self._grown(template.without(number)) or template, key=self.score)

    def _pruned(self, template: Template) -> Template:
        for number in reversed(range(len(template.sources))):
            if len(template.sources) == 1:
                break
            rest = self._refined(template.without(number))
            # Within a beam, or as a further beam, this source could be patching the errors of the others.
            beams = len(template.sources[number]) == BEAM and BEAM in map(len, rest.sources)
            slight = self.problem.misfit(template) > _CUT * self.problem.misfit(rest)
            patch = slight and (beams or template.lights(number))
            if patch or self._crowds(template, number, rest) or self.score(rest) < self.score(template):
                template = rest
        return template

    def _crowds(self, template: Template, number: int, rest: Template) -> bool:
        """Whether this source only helps a neighbour to mimic a patch of ground, or a wandering GNSS fix."""
        source, problem = template.sources[number], self.problem
        if np.exp(source[CORE]) > 3 * problem.prior.core:  # a glow, as of scatter
            return False
        place = complex(*source[:2])
        apart = min(abs(complex(*other[:2]) - place) for other in template.without(number).sources)
        if apart < self.gap and len(source) == BARE:  # the track cannot tell the two apart
            return True
        near = problem.weight * (np.abs(problem.exposure.place - place) < _NEAR * self.gap)
        own, without = (np.abs(problem.residual(each)) @ near for each in (template, rest))
        return bool(apart < _NEAR * self.gap and own > _CUT * without)

    def _refined(self, template: Template) -> Template:
        return self.problem.solve(template, self.problem.scatter(template))

    def _grown(self, template: Template) -> Template | None:
        """`template` with one more source, bare or collimated."""
        quick = self.problem.frozen(template)
        peaks = self._peaks(quick, template)
        if not peaks:
            return None
        scatter = min(quick.scatter(template), 0.2)
        trials: list[Template] = []
        for sources in (_bare_starts(quick, template, peaks), _beam_starts(quick, template, peaks)):
            starts = [replace(template, sources=(*template.sources, source)) for source in sources]
            fits = sorted((quick.solve(start, scatter, 20) for start in starts), key=quick.misfit)
            # The frozen readings say nothing of the detector, so its figures go back to what they were.
            fits = [replace(fit, common=np.append(fit.common[0], template.common[1:])) for fit in fits]
            refined = map(self._refined, filter(self._shows, fits))
            trials += islice(filter(self._shows, refined), 1)
        return min(trials, key=self.score, default=None)

    def _peaks(self, quick: Problem, template: Template) -> list[tuple[complex, float]]:
        """Where readings most exceed the template, in rate and in ratio, and by what rate."""
        residual = quick.residual(template)
        excess = np.exp(quick.level) * -np.expm1(-residual)
        # The middle of three, so that one stray reading starts nothing.
        three = np.column_stack([np.arange(len(residual)), self.near.rows[:, :2]])
        ratio = np.median(residual[three], axis=1)
        if ratio.max() < _RISE:
            return []
        rate = np.where(ratio >= _RISE, np.median(excess[three], axis=1), 0)
        rows = dict.fromkeys(
            three[row, excess[three[row]].argmax()] for row in (rate.argmax(), ratio.argmax())
        )
        return [(quick.exposure.place[row], excess[row]) for row in rows]

    def _shows(self, template: Template) -> bool:
        """Whether the last source stands out in the readings, and is dimmer outside its beam."""
        source = template.sources[-1]
        if len(source) == BEAM and (np.exp(source[[LEAKAGE, SKIRT]]).sum() > 0.6 or source[HALF_ANGLE] > 0.9):
            return False
        rise = self.problem.residual(template.without(len(template.sources) - 1))
        return bool((rise - self.problem.residual(template) > _RISE).sum() >= 3)


def _ranked(quick: Problem, template: Template, sources: Array, peak: tuple[complex, float]) -> Array:
    """Give each column of `sources` the strength that explains the peak, and return its misfit."""
    sources[STRENGTH] = 0
    unit = source_rate(sources, np.array(peak[0]), template.mu)
    sources[STRENGTH] = np.log(peak[1] / np.maximum(unit, 1e-30))
    rows = slice(None, None, len(quick.level) // 200 + 1)
    place = quick.exposure.place[rows]
    rate = template.rate(place) + source_rate(sources[:, :, None], place, template.mu)
    error = quick.scales.level(rate) - quick.level[rows]
    # A later source can make up a shortfall, but nothing takes away an excess.
    return np.maximum(error, -0.5 * error) @ quick.weight[rows]


def _placed(quick: Problem, length: int, place: Array) -> Array:
    sources = np.zeros((length, len(place)))
    sources[X], sources[Y], sources[CORE] = place.real, place.imag, np.log(quick.prior.core)
    return sources


def _setbacks(quick: Problem) -> Array:
    return np.geomspace(quick.prior.core, max(quick.scales.span / 3, 2 * quick.prior.core), 5)


def _bare_starts(quick: Problem, template: Template, peaks: list[tuple[complex, float]]) -> list[Array]:
    offsets = np.outer(_setbacks(quick), np.exp(2j * np.pi * np.arange(8) / 8)).ravel()
    starts = []
    for peak in peaks:
        sources = _placed(quick, BARE, peak[0] + offsets)
        starts.append(sources[:, _ranked(quick, template, sources, peak).argmin()])
    return starts


def _beam_starts(quick: Problem, template: Template, peaks: list[tuple[complex, float]]) -> list[Array]:
    """The best of many beams through each peak, no two of them pointing the same way."""
    grid = np.meshgrid(np.radians(np.arange(0, 360, 15)), _setbacks(quick), np.radians([12, 30]))
    direction, setback, half_angle = (values.ravel() for values in grid)
    starts, misfits = [], []
    for peak in peaks:
        sources = _placed(quick, BEAM, peak[0] - setback * np.exp(1j * direction))
        sources[DIRECTION], sources[HALF_ANGLE:] = direction, BEAM_SHAPE[:, None]
        sources[HALF_ANGLE], sources[PENUMBRA] = np.log(half_angle), np.log(half_angle / 4)
        misfits.append(_ranked(quick, template, sources, peak))
        starts.append(sources)
    candidates, misfit = np.hstack(starts), np.concatenate(misfits)
    chosen = []
    for _ in range(_STARTS):
        chosen.append(candidates[:, misfit.argmin()])
        misfit[np.cos(candidates[DIRECTION] - chosen[-1][DIRECTION]) > np.cos(np.radians(20))] = np.inf
    return chosen
