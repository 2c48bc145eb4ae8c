"""Which colour a value gets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable

VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725")
PURPLES = ("#f7f4fb", "#bcb3dc", "#7f68b5", "#3f1178")
REDS = ("#fff6e8", "#fdbe76", "#e6602f", "#8c0d14")
BLUE_TO_RED = ("#1f5fa8", "#8fbfdd", "#f6f6f6", "#f2a17f", "#b01c2e")
SPECTRUM = ("#2b4fa2", "#3f8fd0", "#5cc8d8", "#5fbf77", "#b5d64c", "#f7e13c", "#f8a62c", "#ec5f22", "#b8141d")
DOSE_RATE_CLASSES = (0.1, 0.2, 0.5, 1, 1.9, 3.8, 9.5, 19)  # µSv/h
DEPOSITION_CLASSES = (10, 37, 185, 555, 1480)  # kBq/m²; from 37 on, the Chernobyl zones
_PER_MICRO = {"µSv/h": 1, "µGy/h": 1, "nSv/h": 1000, "nGy/h": 1000}
_SIGNED = ("difference", "change", "residual")


@dataclass(frozen=True)
class Scale:
    values: list[float]  # the stops of a ramp, or the upper ends of classes
    labels: list[str]
    palette: tuple[str, ...]
    classed: bool = False


def _text(value: float) -> str:
    return f"{value:,.10g}"


def _even(low: float, high: float) -> list[float]:
    span = high - low or abs(high) or 1
    power = 10 ** math.floor(math.log10(span / 8))
    step = next(power * n for n in (1, 2, 5, 10) if span / (power * n) <= 8)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _by_factors(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    stops = [n * 10.0**power for power in powers for n in ((1, 2, 5) if high / low < 500 else (1, 3))]
    first, last = max(s for s in stops if s <= low), min(s for s in stops if s >= high)
    return [stop for stop in stops if first <= stop <= last]


def _ramp(stops: list[float], unit: str, palette: tuple[str, ...], show: Callable = _text) -> Scale:
    return Scale(stops, [f"{show(stop)} {unit}".strip() for stop in stops], palette)


def _classes(ends: tuple[float, ...], unit: str) -> Scale:
    between = [f"{_text(a)} – {_text(b)}" for a, b in zip(ends, ends[1:])]
    labels = [f"≤ {_text(ends[0])}", *between, f"> {_text(ends[-1])}"]
    return Scale([*ends, math.inf], [f"{label} {unit}" for label in labels], SPECTRUM, classed=True)


def scale_for(quantity: str, unit: str, low: float, high: float) -> Scale:
    """`low` is a low percentile, and `high` the maximum, so that no hot spot shares its colour."""
    if quantity == "deposition" and unit == "kBq/m²":
        return _classes(DEPOSITION_CLASSES, unit)
    if unit in _PER_MICRO:
        ends = tuple(end * _PER_MICRO[unit] for end in DOSE_RATE_CLASSES)
        # The classes would paint a quiet site, or a room with a source, in one colour.
        suits = sum(low < end < high for end in ends) >= 3 and high < 10 * ends[-1]
        if quantity == "dose_rate" or (quantity == "readings" and suits):
            return _classes(ends, unit)
    if quantity.startswith("probability"):
        return _ramp([0, 0.25, 0.5, 0.75, 1], "", REDS, "{:.0%}".format)
    if quantity.endswith(_SIGNED):
        end = _even(0, max(abs(low), abs(high)))[-1]
        return _ramp([end * n / 2 for n in range(-2, 3)], unit, BLUE_TO_RED)
    palette = PURPLES if quantity in ("sigma", "detection_limit") else VIRIDIS
    skewed = low >= 0 and high > 20 * low
    scale = _ramp(_by_factors(max(low, high / 1e4), high) if skewed else _even(low, high), unit, palette)
    if scale.values[0]:
        scale.labels[0] = f"≤ {scale.labels[0]}"
    return scale
