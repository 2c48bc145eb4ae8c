"""Dose rate at 1 m to activity on the ground."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from radmap_core import feedback, units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.map import Band, Map
from radmap_core.physics.nuclides import (
    GRAY_PER_ROENTGEN,
    NAMED_MIXES,
    NATURAL_BACKGROUND,
    NUCLIDES,
    SIEVERT_PER_GRAY,
)
from radmap_core.survey.heights import CARRIED

# The air kerma rate, in µGy/h, that 1 of each unit stands for.
KERMA_PER_UNIT = {
    units.MICROGRAY_PER_HOUR: 1.0,
    units.MICROSIEVERT_PER_HOUR: 1 / SIEVERT_PER_GRAY,
    units.MICROROENTGEN_PER_HOUR: GRAY_PER_ROENTGEN,
}
_MOST_HALF_LIVES = 20  # that an activity may be taken back


def _day(text: Any, flag: str) -> date | None:
    if text is None:
        return None
    try:
        year, month, day = map(int, re.split(r"[-/.T ]", str(text).strip())[:3])
        return date(year if year > 1000 else 0, month, day)
    except ValueError:
        raise OptionError(f"{flag} is {text!r}: give a date as year-month-day, such as 2011-08-13.") from None


def _nuclide(text: str) -> str:
    """The listed name of "cs137", "137Cs" and the like."""
    parts = re.findall(r"[a-z]+", text.lower()) + re.findall(r"\d+", text)
    name = "-".join(parts).capitalize()
    if name not in NUCLIDES:
        raise OptionError(f"{text.strip()!r} is no nuclide that RadMap knows: use {', '.join(NUCLIDES)}.")
    return name


def _amounts(items: Sequence[str], flag: str, bare: float | None) -> dict[str, float]:
    """From items such as "Cs-134=0.9". A name alone stands for `bare`."""
    amounts = {}
    for item in items:
        name, _, amount = item.replace(":", "=").partition("=")
        try:
            number = float(amount or str(bare))
        except ValueError:
            number = np.nan
        if not 0 < number < np.inf or _nuclide(name) in amounts:
            raise OptionError(f"{flag} has {item!r}: name each nuclide once, with a number above 0, such as "
                              "Cs-134=0.9.")  # fmt: skip
        amounts[_nuclide(name)] = number
    return amounts


def _decayed(activities: dict[str, float], start: date, end: date) -> dict[str, float]:
    days = (end - start).days
    for name in activities:
        if -days > _MOST_HALF_LIVES * NUCLIDES[name].half_life:
            raise OptionError(f"{end} is more than {_MOST_HALF_LIVES} half-lives of {name} before {start}, "
                              "so nothing can be said of it: check the dates.")  # fmt: skip
    return {name: value * NUCLIDES[name].left_after(days) for name, value in activities.items()}


@dataclass(frozen=True)
class Deposit:
    """What lies on the ground, and when."""

    mix: Sequence[str] = ("Cs-137",)
    coefficients: Sequence[str] = ()
    mix_date: Any = None  # when the mix's ratios held; the day of the survey if None
    measured: Any = None
    date: Any = None  # that the result is for; the day of the survey if None

    def per_kerma(self) -> tuple[dict[str, float], dict[str, float]]:
        """kBq/m² of each nuclide for 1 µGy/h on the day of the survey, and the coefficients used."""
        ratios, named_day = NAMED_MIXES.get(",".join(self.mix).lower()) or (
            _amounts(self.mix, "--mix", 1),
            None,
        )
        if named_day and self.mix_date:
            raise OptionError(f"--mix {self.mix[0]} has its own date: drop --mix-date.")
        mixed, wanted = _day(named_day or self.mix_date, "--mix-date"), _day(self.date, "--date")
        measured = _day(self.measured, "--measured")
        if (mixed or wanted) and not measured:
            raise OptionError(
                "The map does not say when it was measured, which decay needs: give --measured."
            )
        if mixed and measured:
            ratios = _decayed(ratios, mixed, measured)
        coefficients = self._coefficients(list(ratios))
        kerma = sum(ratios[name] * coefficients[name] for name in ratios)
        if not kerma:
            raise OptionError(f"Nothing of the mix of {mixed} is left on {measured}: check the dates.")
        activities = {name: ratio / kerma for name, ratio in ratios.items()}
        return _decayed(activities, measured, wanted) if measured and wanted else activities, coefficients

    def _coefficients(self, names: list[str]) -> dict[str, float]:
        items = list(self.coefficients)
        if len(items) == len(names) == 1 and not re.search("[=:]", items[0]):
            items = [f"{names[0]}={items[0]}"]
        given = _amounts(items, "--coefficient", None)
        for name in given.keys() - set(names):
            raise OptionError(f"--coefficient names {name}, which is not in --mix: add it there.")
        for name in names:
            if not given.setdefault(name, NUCLIDES[name].kerma or 0):
                raise OptionError(f"RadMap has no dose coefficient for {name}: give --coefficient "
                                  f"{name}=VALUE, in (µGy/h)/(kBq/m²).")  # fmt: skip
        return given


def _dose_unit(source: Map, name: str, stated: str | None) -> str:
    if stated and not units.parse(stated):
        raise OptionError(f"--unit {stated} is no unit that RadMap knows: give uSv/h or uGy/h.")
    unit = units.parse(source.unit or stated or "") or source.unit
    if not unit:
        raise InputError(f"{name} states no unit: give --unit uSv/h or uGy/h if it is a dose rate at 1 m.")
    if units.quantity(unit) not in KERMA_PER_UNIT:
        raise InputError(
            f"{name} is in {unit}, which is no dose rate: give a map from dose-rate, fsm or ann."
        )
    if stated and units.parse(stated) != unit:
        raise OptionError(f"{name} is in {unit}, not {stated}: drop --unit.")
    return unit


def _check_at_one_metre(source: Map, name: str) -> None:
    if (source.reference_height or 0) > CARRIED:
        raise InputError(f"{name} holds the rate at {source.reference_height:g} m, not at 1 m: run dose-rate "
                         "on it first.")  # fmt: skip
    # Without a height, `reconstruct` maps only values that belong to the ground. An interpolator maps any.
    vouched = "reason" in source.settings or "gate" in source.settings or source.settings.get("reduced")
    if source.quantity in ("readings", "mean") and source.reference_height is None and not vouched:
        raise InputError(
            f"{name} does not say at what height it was read: map the survey with reconstruct, and with "
            "--height 1 if it was read on the ground."
        )
    if source.settings.get("sources"):
        feedback.warn(f"{name} shows point sources: the dose rate that they cause stands for no deposit.")


def _natural_background(source: Map, to_kerma: float) -> float:
    """In the map's unit, less any that was taken off the dose rates when they were mapped."""
    # A converted map's `background` is in the detector's unit.
    taken = source.settings.get("dose_background" if source.quantity == "dose_rate" else "background") or 0
    return max(NATURAL_BACKGROUND / SIEVERT_PER_GRAY / to_kerma - taken, 0.0)


def deposition_map(
    source: Map,
    name: str,
    deposit: Deposit,
    *,
    background: float | None = None,
    coefficient_error: float = 0.0,
    unit: str | None = None,
) -> Map:
    """A = (D − background) / Σ(ratio · coefficient), for flat, even ground with the coefficients' depth."""
    unit = _dose_unit(source, name, unit)
    _check_at_one_metre(source, name)
    if not np.isfinite(source.estimate).any():
        raise InputError(f"{name} has no cell with a value: give a dose-rate map.")
    usual = units.quantity(unit)
    to_kerma = KERMA_PER_UNIT[usual] * (units.factor(unit, usual) or 1)
    if background is None:
        background = _natural_background(source, to_kerma)
    if deposit.measured is None:
        deposit = replace(deposit, measured=source.settings.get("survey_date"))
    activities, coefficients = deposit.per_kerma()
    feedback.note(
        f"Nuclides: {', '.join(activities)}. Natural background taken off here: {background:.3g} {unit}."
    )
    net = np.maximum(source.estimate - background, 0) * to_kerma
    total = sum(activities.values())
    estimate, sigma = net * total, None
    if source.sigma is not None:
        sigma = np.hypot(source.sigma * to_kerma * total, coefficient_error * estimate)
    day = _day(deposit.date or deposit.measured, "--date")
    figures = {"median": float(np.nanmedian(estimate)), "maximum": float(np.nanmax(estimate))}
    each = {key: Band(net * share, units.KILOBECQUEREL_PER_M2) for key, share in activities.items()}
    return Map(
        source.grid,
        estimate,
        sigma,
        quantity="deposition",
        unit=units.KILOBECQUEREL_PER_M2,
        errors=source.errors,
        scale_error=float(np.hypot(source.scale_error, coefficient_error)),
        extra=(each if len(each) > 1 else {}) | source.surveyed,
        settings={
            "background": background,
            "dose_unit": unit,
            "coefficients": coefficients,
            "sievert_per_gray": SIEVERT_PER_GRAY,
            "date": day and day.isoformat(),
        },
        figures={"nuclides": " + ".join(activities), **({"date": day.isoformat()} if day else {}), **figures},
    )
