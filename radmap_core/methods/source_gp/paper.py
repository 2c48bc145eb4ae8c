"""The physics-guided Gaussian process as published: one collimated source, and no lag."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from radmap_core import units
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.lag import estimate_lag
from radmap_core.methods.source_gp.detector import Exposure
from radmap_core.methods.source_gp.findings import ADEQUATE, NO_SOURCE, REJECTED, describe
from radmap_core.methods.source_gp.gate import LOOSE_TOLERANCE, misses, root_mean_square
from radmap_core.methods.source_gp.model import LogModel
from radmap_core.methods.source_gp.residual import ResidualField
from radmap_core.methods.source_gp.sample import Scales, fresh, thinned, worth
from radmap_core.methods.source_gp.template import BEAM, CORE, DIRECTION, HALF_ANGLE, SKIRT, Template
from radmap_core.methods.track import Track
from radmap_core.physics.lattice import Array

_CORE = 0.3  # m
_HOTTEST = 0.15  # the share of readings whose bearing starts the direction
_MOST = 5000  # readings that the template is fitted to
_LN10 = np.log(10)
# The eight fitted entries of a template's vector: the background, and all of a beam but its core and skirt.
FREE = np.array([0, *(1 + np.delete(np.arange(SKIRT), CORE))])


def fit_template(place: Array, value: Array, floor: float) -> tuple[Template, Array]:
    """The best of four soft-L1 fits to log10(value + floor), and the covariance of its vector."""
    target = np.log10(value.clip(0) + floor)
    peak = place[value.argmax()]
    hot = value >= np.quantile(value, 1 - _HOTTEST)
    bearing = np.angle(value[hot] @ (place[hot] - peak))
    source = [peak.real, peak.imag, np.log(value.max().clip(floor) * _CORE**2), np.log(_CORE), bearing]
    source += np.log([np.radians(15), np.radians(3), 0.01, 1e-30, 1]).tolist()
    start = Template(np.log([np.quantile(value, 0.1).clip(floor / 100)]), (np.array(source),))
    low, high = np.full((2, 1 + BEAM), [[-np.inf], [np.inf]])
    low[[0, 3]], high[[0, 3]] = start.vector[[0, 3]] - 20, start.vector[[0, 3]] + 20
    shape = slice(1 + HALF_ANGLE, 1 + SKIRT)
    low[shape], high[shape] = np.log([[0.02, 0.005, 1e-6], [np.pi / 2, 0.5, 0.5]])

    def template(free: Array) -> Template:
        vector = start.vector
        vector[FREE] = free
        return start.with_vector(vector)

    def slopes(free: Array) -> Array:
        rate, slopes, _ = template(free).slopes(place)
        return (slopes[FREE] / (_LN10 * (rate + floor))).T

    def solve(turn: float) -> Any:
        return least_squares(
            lambda free: np.log10(template(free).rate(place) + floor) - target,
            start.vector[FREE] + turn * (FREE == 1 + DIRECTION),
            slopes,
            (low[FREE], high[FREE]),
            loss="soft_l1",
            max_nfev=100,
        )

    best = min(map(solve, np.radians([0, 90, -90, 180])), key=lambda result: result.cost)
    covariance = np.zeros((1 + BEAM, 1 + BEAM))
    covariance[np.ix_(FREE, FREE)] = np.linalg.pinv(best.jac.T @ best.jac) * np.mean(best.fun**2)
    return template(best.x), covariance


class PaperModel(LogModel):
    def __init__(self, readings: Readings, context: Context, scales: Scales, template: Template) -> None:
        super().__init__(context, scales)
        self.template, place = template, readings.x + 1j * readings.y
        residual = scales.level(readings.value) - scales.level(template.rate(place))
        self.field = ResidualField(place, residual, np.ones(len(place)), scales.step / 4, robust=False)
        self.settings |= self.field.settings

    def _level_at(self, points: Readings, noise: bool) -> tuple[Array, Array]:
        place = points.x + 1j * points.y
        field, variance, nugget = self.field.at(place)
        return self.scales.level(self.template.rate(place)) + field, variance + noise * nugget


def _one_microsievert(unit: str, floor: float) -> float:
    """1 µSv/h in the survey's unit. With no unit, that of nano, micro and milli which is nearest `floor`."""
    if unit == units.UNKNOWN:
        return 1000.0 ** round(np.log10(floor) / 3)
    size = units.factor(units.MICROSIEVERT_PER_HOUR, unit) or units.factor(units.MICROGRAY_PER_HOUR, unit)
    return size or floor


class Gate:
    """Judges templates of one survey. Each reading is allowed the shift that the ignored lag gives it."""

    def __init__(self, readings: Readings, context: Context) -> None:
        track, lag = Track.of(readings), estimate_lag(readings, context)
        ordered = fresh(readings, track)
        scales = Scales.of(ordered)
        self.scales = replace(scales, floor=_one_microsievert(context.unit, scales.floor))
        self.sample = thinned(ordered, self.scales, _MOST)
        self.slack = scales.step / 2
        if track and lag.error < 1.5:
            self.slack += 0.7 * float(np.median(np.abs(track.shift(self.sample, lag.seconds))))

    def misfit(self, template: Template) -> float:
        level = self.scales.level(self.sample.value)
        exposure = Exposure(self.sample)
        missed = misses(template, exposure, level, self.scales, self.slack)
        return root_mean_square(missed, worth(exposure.place, self.scales.step))


def fit(readings: Readings, context: Context) -> PaperModel:
    """If the gate rejects the template, the mean is a constant: a plain Gaussian process."""
    gate = Gate(readings, context)
    template, covariance = fit_template(
        gate.sample.x + 1j * gate.sample.y, gate.sample.value, gate.scales.floor
    )
    misfit = gate.misfit(template)
    verdict = ADEQUATE if misfit <= LOOSE_TOLERANCE else REJECTED
    rate = template.rate(gate.sample.x + 1j * gate.sample.y)
    if np.sum(rate > 2 * rate.min() + gate.scales.floor) < 3:
        verdict = NO_SOURCE
    adequate = verdict == ADEQUATE
    model = PaperModel(readings, context, gate.scales, template if adequate else template.without(0))
    model.settings |= {
        "sources": describe(template, covariance, [0] if adequate else [], gate.scales.step),
        "gate": verdict,
        "misfit": round(misfit, 4),
    }
    return model
