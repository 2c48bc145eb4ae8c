"""Figures and findings in plain words."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from radmap_core.assess.report.study import Study

GLUE = "\N{NO-BREAK SPACE}"
_POOR_R2, _POOR_COVERAGE = 0.3, 0.8


def number(value: Any, digits: int = 3) -> str:
    """A few significant digits, without an exponent."""
    if value is None or not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    places = digits - 1 - math.floor(math.log10(abs(value)))
    text = f"{round(value, places):,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def amount(value: float, unit: str, digits: int = 2) -> str:
    return f"{number(value, digits)}{GLUE}{unit}".strip()


def area(square_metres: float) -> str:
    if square_metres >= 1e7:
        return amount(square_metres / 1e6, "km²", 3)
    return amount(square_metres / 1e4, "ha", 3) if square_metres >= 5000 else amount(square_metres, "m²")


def percent(share: float) -> str:
    """Never rounded to none or all when it is neither."""
    if not math.isfinite(share):
        return "–"
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def place(row: Any) -> str:
    if not hasattr(row, "latitude"):
        return f"x {row.x:.1f} m, y {row.y:.1f} m"
    north, east = "N" if row.latitude >= 0 else "S", "E" if row.longitude >= 0 else "W"
    return f"{abs(row.latitude):.5f}°{GLUE}{north}, {abs(row.longitude):.5f}°{GLUE}{east}"


def headline(study: "Study") -> str:
    """The one sentence that a reader must not miss."""
    rows, count = study.zone_rows, len(study.hotspots.frame)
    subject = "The dose rate" if study.is_dose else "Radiation"
    spots = f"{count} hot spot{' was' if count == 1 else 's were'} found"
    if reached := [row for row in rows if row.best]:
        top, low = reached[-1], reached[0]
        text = (
            f"{subject} reaches {low.level} on about {area(low.best)} of the {area(study.surveyed)} surveyed"
        )
        return text + ("." if top is low else f", and {top.level} on about {area(top.best)}.")
    lowest = rows[0]
    if lowest.cautious:
        text = (
            f"{subject} is probably below {lowest.level}, but that is not certain on {area(lowest.cautious)}"
        )
    else:
        text = f"{subject} is mapped below {lowest.level} on all of the {area(study.surveyed)} surveyed"
    return text + (f"; however, {spots}." if count else ".")


def _zones(study: "Study") -> list[str]:
    said = []
    for row in reversed(study.zone_rows):
        meaning = f" ({row.level.meaning})" if row.level.meaning else ""
        if row.best and row.cautious:
            said.append(
                f"{percent(row.best / study.surveyed).capitalize()} of the surveyed ground is at or above "
                f"{row.level}{meaning}. To be on the safe side, treat {area(row.cautious)} as if it were."
            )
        elif row.cautious:
            said.append(f"{row.level}{meaning} is probably not reached, but cannot be ruled out on "
                        f"{area(row.cautious)}.")  # fmt: skip
        elif not row.best:
            said.append(f"No part of the map reaches {row.level}{meaning}.")
    return said


def _hot_spots(study: "Study") -> list[str]:
    spots = study.hotspots.frame
    missed = "A small source could have been missed if it is weaker than the limit given under Hot spots."
    if not len(spots):
        return [f"No hot spot stands out from its surroundings. {missed}"]
    first = next(spots.itertuples())
    if len(spots) == 1:
        return [f"One hot spot stands out, at {place(first)}. Keep away until a specialist has checked it."]
    return [
        f"{len(spots)} hot spots stand out from their surroundings. The clearest is at {place(first)}. "
        "Keep away until a specialist has checked them."
    ]


def findings(study: "Study") -> list[str]:
    usual, highest = (
        amount(float(of(study.zoned.estimate)), study.zoned.unit) for of in (np.nanmedian, np.nanmax)
    )
    return [
        *_zones(study),
        f"Half of the ground is under {usual}; the map's highest value is {highest}.",
        *_hot_spots(study),
    ]


def cautions(study: "Study") -> list[str]:
    """What the reader must not conclude."""
    said = []
    if not study.is_dose:
        said.append(
            "This survey has no calibration to the dose rate at 1 m. The maps show where radiation is higher "
            "and lower. They do not tell whether any place is safe."
        )
    loaded = study.job.loaded
    if saturated := loaded.flags.get("saturated"):
        said.append(f"{saturated:,} readings were at the detector's limit: the true level may be far higher.")
    if study.is_dose and study.dose is None:
        highest = float(loaded.measured.max())
        if passed := [row.level for row in study.zone_rows if highest >= row.level.value and not row.best]:
            said.append(
                f"The highest reading, {amount(highest, study.zoned.unit)}, is above {passed[-1]}, but the "
                "map, which averages readings, is not. Measure there again."
            )
    own = study.own_accuracy
    if own is None:
        said.append("The survey is too small for its map to be checked against readings that were set aside.")
    elif own["within_2_sigma"] < _POOR_COVERAGE:
        said.append(
            f"Only {percent(own['within_2_sigma'])} of the readings set aside fell within the stated "
            "uncertainty, where 95% should. Leave a wide margin around every boundary."
        )
    elif own["r2"] < _POOR_R2 and (any(row.cautious for row in study.zone_rows) or len(study.hotspots.frame)):
        said.append("The map foretold little of the readings set aside: trust it only near the track.")
    said.append("Nothing here says anything about ground that was not surveyed, which the maps show hatched.")
    return said
