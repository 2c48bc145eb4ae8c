"""The work behind a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from radmap_core import feedback, units
from radmap_core.assess.hotspots import find_hotspots, peak_and_base
from radmap_core.assess.levels import (
    Level,
    against_levels,
    as_surveyed,
    at_ground_level,
    check_thresholds,
    usual_preset,
    with_background,
)
from radmap_core.assess.presets import PRESETS
from radmap_core.assess.splits import make_folds
from radmap_core.assess.validation import Scoring, default_split, held_out
from radmap_core.assess.zoning import find_zones
from radmap_core.errors import OptionError, RadMapError
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Map
from radmap_core.mapping.choice import best_fit
from radmap_core.mapping.job import Job

_FOLDS = 4
_MOST_SPOTS = 20  # on the page
_READINGS_FOR_ALL_FOLDS = 10_000  # above this, one fold is check enough


@dataclass(frozen=True)
class ZoneRow:
    """Areas in m²."""

    level: Level
    best: float
    low: float
    high: float
    cautious: float


@dataclass(frozen=True)
class Check:
    split: str
    table: pd.DataFrame
    predictions: pd.DataFrame


@dataclass
class Study:
    job: Job
    ground: Map
    dose: Map | None  # from a calibration
    zoned: Map  # whichever of the two the zones are drawn on
    levels: list[Level]
    zones: Layer
    hotspots: Layer
    check: Check | None

    @property
    def is_dose(self) -> bool:
        return units.is_dose_rate(self.zoned.unit) and at_ground_level(self.zoned)

    @cached_property
    def zone_rows(self) -> list[ZoneRow]:
        frame = self.zones.frame

        def total(kind: str, number: int, column: str = "area_m2") -> float:
            return float(frame.loc[(frame["kind"] == kind) & (frame["level"] == number), column].sum())

        return [
            ZoneRow(
                level,
                total("best", n),
                total("best", n, "area_low"),
                total("best", n, "area_high"),
                total("cautious", n),
            )
            for n, level in enumerate(self.levels, 1)
        ]

    @property
    def surveyed(self) -> float:
        below = self.zones.frame.query("kind == 'below'")["area_m2"].sum()
        return float(below + max(self.zone_rows[0].best, self.zone_rows[0].cautious))

    def within_zones(self, source: Map) -> Map:
        """A map without the ground that the zones call not surveyed."""
        return replace(source, estimate=np.where(np.isnan(self.zoned.estimate), np.nan, source.estimate))

    @property
    def to_dose(self) -> float | None:
        """The dose rate at 1 m for each unit of the ground map, if that is known."""
        return self.dose.settings["factor"] if self.dose else 1.0 if self.is_dose else None

    @property
    def searched(self) -> bool:
        """Whether the readings were searched for point sources, and not only the map for peaks."""
        return self.hotspots.companions["limit"].settings["limit_of"].startswith("point")

    @property
    def limit_name(self) -> str:
        if not self.searched:
            return "rise above its surroundings"
        return "dose rate 1 m from the source" if self.to_dose else "added reading straight above the source"

    @cached_property
    def limit(self) -> Map:
        """The detection limit as something that a meter would show."""
        limit, context = cast(Map, self.hotspots.companions["limit"]), self.job.context
        factor = self.to_dose or 1.0
        if self.searched:
            height = np.array(1.0 if self.to_dose else context.reference_height or 1.0)
            factor *= float(context.kernel(height, np.array(1.0)) / context.kernel.plane(height))
        return self.within_zones(replace(limit, estimate=limit.estimate * factor, unit=self.zoned.unit))

    @property
    def limits(self) -> list[float]:
        """The limit over half of the ground, and over all but a twentieth."""
        return np.nanquantile(self.limit.estimate, [0.5, 0.95]).tolist()

    @cached_property
    def spot_rows(self) -> list[Any]:
        """The hot spots, with the values of the map that the zones are drawn on."""
        metric = self.zoned.on(self.job.grid)
        rows = self.hotspots.frame[:_MOST_SPOTS].copy()
        for index, row in rows.iterrows():
            rows.loc[index, ["peak", "base"]] = peak_and_base(
                metric, row.geometry.x, row.geometry.y, row["radius_m"]
            )
        return list(rows.itertuples())

    @property
    def heights(self) -> list[float]:
        """The 5th, 50th and 95th percentile, for a flight."""
        height = self.job.readings.height
        if height is None or self.job.loaded.survey.on_ground:
            return []
        return np.quantile(height, [0.05, 0.5, 0.95]).tolist()

    @property
    def own_accuracy(self) -> pd.Series | None:
        return None if self.check is None else self.check.table.set_index("method").loc["auto"]


def _relative_levels(source: Map) -> list[Level]:
    """Stand-ins for a map that no rule speaks of."""
    typical = float(np.nanmedian(source.estimate))
    typical = max(typical, float(np.nanmean(np.abs(source.estimate))) / 10) or 1.0
    return [
        Level(
            float(f"{times * typical:.2g}"),
            source.unit,
            f"about {word} the usual level here, not a legal limit",
        )
        for times, word in ((2, "twice"), (5, "five times"))
    ]


def _check(job: Job, method: str) -> Check | None:
    split = default_split(job)
    try:
        folds = make_folds(job.readings, split, _FOLDS, seed=job.context.seed)
        if len(job.readings) > _READINGS_FOR_ALL_FOLDS:
            folds = folds[1:2]
        predictions = held_out(job, ["auto", "idw" if method == "kriging" else "kriging"], folds)
    except RadMapError as error:
        feedback.warn(f"No held-out check was possible. {error}")
        return None
    scoring = Scoring(float(np.quantile(job.readings.value, 0.9)), log=job.loaded.survey.on_ground)
    return Check(split, scoring.table(predictions), predictions)


def _dose(ground: Map, job: Job, calibration: Mapping[str, Any], options: Mapping[str, Any]) -> Map | None:
    if calibration["factor"] is None and calibration["ground"] is None:
        return None
    from radmap_core.dose.dose_rate import dose_rate_map

    return dose_rate_map(ground, job.loaded.survey.name, **calibration, options=options)


def _check_options(job: Job, calibration: Mapping[str, Any], thresholds: Any, preset: str | None) -> None:
    """Refuse before the long work what would fail after it."""
    survey = job.loaded.survey
    given = [key for key in ("factor", "ground") if calibration[key] is not None]
    if len(given) == 2:
        raise OptionError("--factor and --ground both calibrate the map: give one of them.")
    check_thresholds(thresholds, preset)
    if preset and PRESETS[preset].unit != (
        units.MICROSIEVERT_PER_HOUR if given else units.quantity(survey.unit)
    ):
        raise OptionError(
            f"--preset {preset} is in {PRESETS[preset].unit}, and the map of {survey.name} is not: "
            f"give {'' if given else 'a calibration (--factor or --ground), or '}--thresholds."
        )


def make_study(
    job: Job,
    calibration: Mapping[str, Any],
    thresholds: Sequence[float] | None,
    preset: str | None,
    options: Mapping[str, Any],
) -> Study:
    _check_options(job, calibration, thresholds, preset)
    job.check_grid()
    # Each stage's share of the progress bar.
    stages = feedback.steps(["map", "assess", "check"], "Reporting")
    next(stages)
    method, fit = best_fit(job)
    ground = job.draw(method, fit)
    next(stages)
    dose = _dose(ground, job, calibration, options)
    zoned = dose or ground
    if dose is None and units.is_dose_rate(ground.unit) and at_ground_level(ground):
        zoned = with_background(ground)
    if thresholds or preset or usual_preset(zoned):
        zoned, levels = against_levels(zoned, job.loaded.survey.name, thresholds, preset)
    else:
        levels = _relative_levels(zoned)
        zoned = as_surveyed(zoned, levels[0])
    zones = find_zones(zoned, levels, seed=job.context.seed)
    hotspots = find_hotspots(ground, job=job)
    next(stages)
    check = _check(job, method)
    next(stages, None)
    return Study(job, ground, dose, zoned, levels, zones, hotspots, check)
