"""From what a detector logged to a rate and its counting noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from radmap_core import feedback, units
from radmap_core.errors import InputError, OptionError
from radmap_core.physics.lattice import Array
from radmap_core.survey.columns import Columns
from radmap_core.survey.numbers import without_dummies
from radmap_core.survey.survey import Flag, Survey

_LEAST_LIVE = 0.1  # the live share of a reading below which its rate is only a lower bound


def interval(time: Array | None) -> float | None:
    """The usual seconds between readings."""
    steps = np.diff(np.sort(time[np.isfinite(time)])) if time is not None else np.empty(0)
    steps = steps[steps > 0]
    return float(np.round(np.median(steps), 4)) or None if len(steps) else None


def _duration(columns: Columns, role: str, step: float | None) -> Array | None:
    """Live or real time in seconds. Where no unit is stated, the time between readings shows it."""
    if (column := columns.first(role)) is None:
        return None
    seconds = columns.measure(column, units.SECOND)
    seconds[~(seconds > 0)] = np.nan
    if np.isnan(seconds).all():
        return None
    if step and not columns.names[column].unit:
        usual = np.nanmedian(seconds)
        if 50 < usual / step <= 100:
            raise InputError(f"{columns.log.name}, column {column!r}, may be in percent: give it in seconds.")
        seconds /= next((per for per in (1, 1e3, 1e6) if usual / per < 2 * step), 1)
    return seconds


def _unit(survey: Survey, stated: str, given: str | None) -> str:
    if given is None:
        return stated if units.is_radiation(stated) else units.UNKNOWN
    unit = units.parse(given) or given.strip()
    if units.is_radiation(stated) and stated not in (unit, units.COUNTS):
        raise OptionError(f"{survey.name} states that its values are in {stated}, not {unit}: drop --unit.")
    return unit


def _at_ceiling(value: Array) -> Array:
    """Readings piled up on the largest value, as when a counter or a display is at the end of its range."""
    top = value == np.nanmax(value, initial=-np.inf)
    if top.sum() < 5:
        return np.zeros(len(value), bool)
    _, repeats = np.unique(value[np.isfinite(value)], return_counts=True)
    return top & (len(repeats) > 30 and repeats[-1] >= 4 * repeats[-11:-1].max())


def _per_detector(survey: Survey, columns: Columns) -> Array | float:
    """What brings readings made with fewer crystals to the rate of the whole array."""
    if (column := columns.first("detectors")) is None:
        return 1.0
    crystals = columns.numbers(column)[0]
    crystals[~(crystals > 0)] = np.nan
    if len(np.unique(crystals[np.isfinite(crystals)])) < 2:
        return 1.0
    most = survey.corrections["detectors"] = float(np.nanmax(crystals))
    feedback.note(f"{survey.name}: readings with fewer detectors ({column}) are scaled to {most:g}.")
    return most / crystals


def _live_time(survey: Survey, columns: Columns, dead_time: float | None, step: float | None) -> Array:
    """Fill `live_time` from the log's live or real time. Returns the rows that were hardly live at all."""
    live, real = (_duration(columns, role, step) for role in ("live_time", "real_time"))
    if dead_time and live is not None:
        raise OptionError(f"{survey.name} has live times, which allow for dead time: drop --dead-time.")
    if (known := real if live is None else live) is not None:
        survey.table["live_time"] = known
    return np.zeros(len(survey), bool) if live is None or real is None else live < _LEAST_LIVE * real


def _counted(survey: Survey, value: Array, step: float | None) -> tuple[Array, Array | float]:
    """A rate wherever the time of counting is known, and the counts that stand behind a value of 1."""
    seconds = survey.column("live_time")
    if seconds is None:
        # A logger may skip readings, so a rate is never credited with more than its own second or minute.
        per_second = units.factor(survey.unit, units.CPS)
        return value, min(step * per_second, 1.0) if step and per_second else 1.0
    if survey.unit == units.COUNTS:
        value, survey.unit = value / seconds, units.CPS
        survey.corrections["live_time"] = True
    seconds = np.nan_to_num(seconds, nan=np.nanmedian(seconds))
    return value, seconds * (units.factor(survey.unit, units.CPS) or 1.0)


def _live_share(survey: Survey, value: Array, dead_time: float) -> Array:
    """1 − mτ, at a measured rate m with a dead time τ after each count: the non-paralysable model."""
    if (per_second := units.factor(survey.unit, units.CPS)) is None:
        raise OptionError(
            f"--dead-time needs cps or cpm, and {survey.name} holds "
            f"{survey.unit or 'no stated unit'}: check --unit."
        )
    survey.corrections["dead_time"] = dead_time
    return 1 - value * per_second * dead_time * 1e-6


def _dropped_out(value: Array) -> Array:
    """Several zeros among readings that are all far above 0: the detector was off."""
    zero = value == 0
    if zero.sum() < 3 or (value < 0).any() or len(levels := np.unique(value[value > 0])) < 2:
        return np.zeros(len(value), bool)
    lowest, usual = np.quantile(value[value > 0], [0.005, 0.5])
    return zero & (lowest > max(20 * np.diff(levels).min(), 0.05 * usual))


def set_rates(
    survey: Survey, columns: Columns, logged: Array, stated: str, options: Mapping[str, Any]
) -> None:
    """Fill `value`, and `variance` where the unit tells how many counts stand behind a value.

    N counts in a live time t give the rate N/t with the variance N/t².
    """
    value, dead_time = without_dummies(logged), options.get("dead_time")
    survey.unit = _unit(survey, stated, options.get("unit"))
    saturated, step = _at_ceiling(value), interval(survey.column("time"))
    per_unit: Any = columns.log.counts_per_unit.get(survey.value_column)
    counting = units.quantity(survey.unit) in (units.COUNTS, units.CPS)
    if counting or survey.spectra is not None:
        saturated |= _live_time(survey, columns, dead_time, step)
    if counting:
        value, per_unit = _counted(survey, value, step)
    if dead_time:
        share = _live_share(survey, value, dead_time)
        saturated |= share < _LEAST_LIVE
        value, per_unit = value / share.clip(_LEAST_LIVE, 1), per_unit * share.clip(_LEAST_LIVE, 1)
    if counting:
        scale = _per_detector(survey, columns)
        value, per_unit = value * scale, per_unit / scale
    survey.table["value"] = value
    # Rates below zero are already net of something, so they no longer tell the counts.
    if per_unit is not None and np.mean(value < 0) < 0.005:
        # Just above 0 for no count, so that a mean over neighbours is still right.
        survey.table["variance"] = np.maximum(value * per_unit, 0.02) / per_unit**2
    survey.flag(np.isnan(value) | _dropped_out(value), Flag.NO_VALUE)
    survey.flag(saturated, Flag.SATURATED)
