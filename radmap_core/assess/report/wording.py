"""Figures and findings in plain words."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from radmap_core.assess.places import point_layer
from radmap_core.geo.layer import Layer

if TYPE_CHECKING:
    from radmap_core.assess.report.study import Study

GLUE = "\N{NO-BREAK SPACE}"
_UNDERSTATED = 1.5
_MOST_SOURCES = 3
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


def area(square_metres: float, whole: float) -> str:
    """In the unit that suits the `whole` survey, so that all areas of a page can be compared."""
    size, unit = (1e6, "km²") if whole >= 1e8 else (1e4, "ha") if whole >= 2e4 else (1, "m²")
    return amount(square_metres / size, unit, 3 if square_metres >= 10 * size else 2)


def percent(share: float) -> str:
    """Never rounded to none or all when it is neither."""
    if not math.isfinite(share):
        return "–"
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def place(row: Any) -> str:
    if not hasattr(row, "latitude"):
        return f"x{GLUE}={GLUE}{row.x:z.1f}{GLUE}m, y{GLUE}={GLUE}{row.y:z.1f}{GLUE}m"
    north, east = "N" if row.latitude >= 0 else "S", "E" if row.longitude >= 0 else "W"
    return f"{abs(row.latitude):.5f}°{GLUE}{north}, {abs(row.longitude):.5f}°{GLUE}{east}"


def headline(study: "Study") -> str:
    """The one sentence that a reader must not miss."""
    rows, count = study.zone_rows, len(study.hotspots.frame)
    subject = "The dose rate" if study.is_dose else "Radiation"
    spots = f"{count} hot spot{' was' if count == 1 else 's were'} found"
    size = partial(area, whole=study.surveyed)
    if reached := [row for row in rows if row.best]:
        top, low = reached[-1], reached[0]
        text = f"{subject} reaches {low.level} on about {size(low.best)} of the {size(study.surveyed)}"
        return f"{text} surveyed" + ("." if top is low else f", and {top.level} on about {size(top.best)}.")
    lowest = rows[0]
    if lowest.cautious:
        text = f"{subject} is mapped below {lowest.level}, but may reach it on {size(lowest.cautious)}"
    else:
        text = f"{subject} is mapped below {lowest.level} on all of the {size(study.surveyed)} surveyed"
    text += f"; however, {spots}." if count else "."
    return text if study.is_dose else f"{text} That does not show that it is safe."


def _zones(study: "Study") -> list[str]:
    """The levels that are reached, highest first, and then the first that is not."""
    said, size = [], partial(area, whole=study.surveyed)
    reached = [row for row in study.zone_rows if row.best]
    for row in [*reversed(reached), *study.zone_rows[len(reached) :][:1]]:
        meaning = f" ({row.level.meaning})" if row.level.meaning else ""
        if row.best:
            share = percent(row.best / study.surveyed).capitalize()
            text = f"{share} of the surveyed ground is mapped at or above {row.level}{meaning}."
            if row.low > _UNDERSTATED * row.best:
                text += f" With patches too small to place, it is likely {size(row.low)} or more."
            if row.cautious > row.best:
                text += f" To be on the safe side, treat {size(row.cautious)} as reaching it."
            said.append(text)
        elif row.cautious:
            said.append(f"{row.level}{meaning} cannot be ruled out on {size(row.cautious)}.")
        else:
            said.append(f"No part of the map reaches {row.level}{meaning}.")
    return said


def _hot_spots(study: "Study") -> list[str]:
    spots = study.hotspots.frame
    if not len(spots):
        return ["No hot spot stands out from its surroundings."]
    first = next(spots.itertuples())
    if len(spots) == 1:
        return [f"One hot spot stands out, at {place(first)}. Keep away until a specialist has checked it."]
    return [
        f"{len(spots)} hot spots stand out from their surroundings. The clearest is at {place(first)}. "
        "Keep away until a specialist has checked them."
    ]


def _sources(study: "Study") -> list[str]:
    """What the source model located, which may lie off the map."""
    layer = study.ground.companions.get("sources")
    if not isinstance(layer, Layer):
        return []
    table = layer.frame
    placed = point_layer(table, table["x"].to_numpy(), table["y"].to_numpy(), layer.crs).frame
    return [
        f"The readings point to a source at {place(row)}, give or take "
        f"{amount(2 * max(row.x_sigma, row.y_sigma), 'm', 1)}. It gives about "
        f"{amount(row.strength, row.unit)} at 1{GLUE}m{', in a beam' if row.kind == 'collimated' else ''}."
        for row in placed[:_MOST_SOURCES].itertuples()
    ]


def _missed(study: "Study") -> str:
    limit = amount(study.limits[0], study.zoned.unit)
    if not study.searched:
        weaker = f"A small patch that rises less than about {limit} above its surroundings"
    elif study.to_dose:
        weaker = f"A small source that gives less than about {limit} at 1{GLUE}m"
    else:
        weaker = f"A small source that adds less than about {limit} to a reading straight above it"
    return f"{weaker} could have been missed, and in places a stronger one."


def findings(study: "Study") -> list[str]:
    usual, highest = (
        amount(float(of(study.zoned.estimate)), study.zoned.unit) for of in (np.nanmedian, np.nanmax)
    )
    return [
        *_zones(study),
        f"Half of the ground is under {usual}; the map's highest value is {highest}.",
        *_hot_spots(study),
        *_sources(study),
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
    if study.dose and loaded.background and not study.dose.settings["offset"]:
        said.append(
            f"A background of {amount(loaded.background, study.ground.unit, 3)} was taken off the readings. "
            "If part of it came from the ground, the true dose rate is that much higher."
        )
    if study.is_dose and study.dose is None:
        top = loaded.readings[[loaded.measured.argmax()]]
        highest, where = float(loaded.measured.max()), point_layer({}, top.x, top.y, loaded.crs).frame
        if passed := [row.level for row in study.zone_rows if highest >= row.level.value and not row.best]:
            said.append(
                f"The highest reading, {amount(highest, study.zoned.unit)}, is above {passed[-1]}, but the "
                "map, which averages readings, is not. Measure again at "
                f"{place(next(where.itertuples()))}."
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
        said.append("The map predicted the readings set aside poorly: trust it only near the track.")
    return [
        *said,
        _missed(study),
        "Hatched ground, and ground off the map, was not surveyed. Measure on the ground before anyone "
        "enters a zone or is told that a place is clear.",
    ]
