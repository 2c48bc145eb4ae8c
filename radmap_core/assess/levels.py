"""A user's map and thresholds, checked against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from radmap_core import feedback, units
from radmap_core.assess.presets import PRESETS
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.map import SURVEYED, Map, opened_raster, read_map
from radmap_core.physics.lattice import Array
from radmap_core.survey.heights import HIGHEST_ON_FOOT

_MOST_LEVELS = 20
_LEAST_FILL = 9  # cells
_NO_LEVELS = ("difference", "detection_limit")  # quantities that only share a unit with a preset


@dataclass(frozen=True)
class Level:
    value: float
    unit: str
    meaning: str = ""

    def __str__(self) -> str:
        return f"{self.value:,.10g} {self.unit}".strip()


def name_of(source: Any, otherwise: str = "The map") -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def _undeclared_fill(values: Array) -> Array:
    """Cells that other software filled instead of leaving empty: such as −9999, or a margin of zeros."""
    lowest = np.nanmin(values, initial=np.inf)
    fill = values == lowest
    if lowest == 0:
        patch = ndimage.label(fill)[0]
        at_edge = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
        return fill & np.isin(patch, at_edge) & (np.bincount(patch.ravel())[patch] >= _LEAST_FILL)
    return fill & (lowest <= -999 and lowest == np.round(lowest))


def _known_cells(found: Map, source: Any) -> Array:
    known = np.isfinite(found.estimate)
    if isinstance(source, Map):
        return known
    with opened_raster(source) as raster:
        declared = raster.nodata is not None
    if not declared and (fill := _undeclared_fill(found.estimate)).any():
        feedback.warn(
            f"{source} states no nodata value, so its {fill.sum():,} cells of {found.estimate[fill][0]:g} "
            "count as not surveyed. If they are measured values, give the raster another nodata value."
        )
        return known & ~fill
    return known


def open_map(source: Any, relative_error: float | None = None) -> Map:
    """A map with values in it. `relative_error`, in percent, is the σ of one that has none."""
    found = read_map(source)
    known = _known_cells(found, source)
    if not known.any():
        raise InputError(f"{name_of(source)} has no cell with a value: give another map.")
    if found.crs is None and found.transform.is_identity:
        raise InputError(f"{name_of(source)} is a picture with no cell size or place: georeference it first.")
    sigma = found.sigma
    if relative_error is not None:
        if sigma is not None:
            raise OptionError(f"{name_of(source)} has its own sigma band: drop --relative-error.")
        sigma = np.abs(found.estimate) * (relative_error / 100)
    if sigma is not None:
        known &= np.isfinite(sigma)
    estimate = np.where(known, found.estimate, np.nan).astype(np.float32)
    sigma = None if sigma is None else np.where(known, sigma, np.nan)
    return replace(found, estimate=estimate, sigma=sigma, unit=units.parse(found.unit) or found.unit)


def at_ground_level(source: Map) -> bool:
    return (source.reference_height or 0) <= HIGHEST_ON_FOOT


def usual_preset(source: Map) -> str | None:
    """The first preset in the map's unit, if the map holds what a preset speaks of."""
    fitting = (name for name, preset in PRESETS.items() if preset.unit == units.quantity(source.unit))
    return next(fitting, None) if at_ground_level(source) and source.quantity not in _NO_LEVELS else None


def _check_preset(source: Map, name: str, preset: str) -> None:
    unit = PRESETS[preset].unit
    if source.quantity in _NO_LEVELS:
        held = source.quantity.replace("_", " ")
        raise OptionError(f"{name} holds a {held}, and --preset {preset} is for a level: give --thresholds.")
    if units.quantity(source.unit) != unit:
        tool = "dose-rate" if unit == units.MICROSIEVERT_PER_HOUR else "deposition"
        held = f"is in {source.unit}" if source.unit else "states no unit"
        levels = ",".join(f"{level:g}" for level in PRESETS[preset].levels)
        mend = f"convert it with {tool}, or give" if source.unit else "if it is in that unit, give"
        raise OptionError(f"{name} {held}, and --preset {preset} is in {unit}: {mend} --thresholds {levels}.")
    if not at_ground_level(source):
        raise OptionError(
            f"{name} holds the rate at {source.reference_height:g} m, and --preset {preset} is for 1 m: "
            "convert it with dose-rate."
        )


def with_background(source: Map) -> Map:
    """A map of net readings with its background put back."""
    background = source.settings.get("background") if source.quantity in ("ground", "readings") else 0
    if not background:
        return source
    feedback.note(f"The background of {background:g} {source.unit} is added back: the levels include it.")
    return replace(
        source, estimate=source.estimate + background, settings=source.settings | {"background": 0}
    )


def as_surveyed(source: Map, lowest: Level) -> Map:
    """Beyond the ground that was seen, a model of sources may warn, but it cannot clear."""
    if SURVEYED not in source.extra:
        return source
    kept = (source.extra[SURVEYED].values >= 0.5) | (source.estimate >= lowest.value)
    sigma = None if source.sigma is None else np.where(kept, source.sigma, np.nan)
    return replace(source, estimate=np.where(kept, source.estimate, np.nan), sigma=sigma)


def check_thresholds(thresholds: Sequence[float] | None, preset: str | None) -> None:
    if thresholds and preset:
        raise OptionError("--thresholds and --preset both set the levels: give one of them.")
    if thresholds and len(thresholds) > _MOST_LEVELS:
        raise OptionError(f"--thresholds has {len(thresholds)} levels: give at most {_MOST_LEVELS}.")


def against_levels(
    source: Map, name: str, thresholds: Sequence[float] | None, preset: str | None
) -> tuple[Map, list[Level]]:
    """The map as the thresholds mean it, and the thresholds, rising."""
    check_thresholds(thresholds, preset)
    source, levels = _levels(source, name, thresholds, preset)
    return as_surveyed(source, levels[0]), levels


def _levels(
    source: Map, name: str, thresholds: Sequence[float] | None, preset: str | None
) -> tuple[Map, list[Level]]:
    if thresholds:
        return source, [Level(value, source.unit) for value in sorted(set(thresholds))]
    if preset is None:
        preset = usual_preset(source)
        if preset is None:
            low, high = np.nanmin(source.estimate), np.nanmax(source.estimate)
            span = f"{low:.4g} to {high:.4g} {source.unit}".strip()
            raise OptionError(f"{name} runs from {span}, and no preset suits it: give --thresholds.")
        feedback.note(f"Thresholds: the preset {preset}.")
    _check_preset(source, name, preset)
    named = PRESETS[preset]
    factor = units.factor(named.unit, source.unit) or 1.0
    levels = [Level(float(f"{v * factor:.6g}"), source.unit, meaning) for v, meaning in named.levels.items()]
    return with_background(source) if units.is_dose_rate(source.unit) else source, levels


def is_map(source: Any) -> bool:
    """Whether an input that may be either is a raster, and no survey."""
    if not isinstance(source, str | Path):
        return isinstance(source, Map)
    if Path(source).suffix.lower() in (".tif", ".tiff"):
        return True
    try:
        with opened_raster(source) as raster:
            return raster.count > 0 and raster.driver != "XYZ"  # GDAL takes a regular table for a raster
    except InputError:
        return False
