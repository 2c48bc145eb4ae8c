"""A ground map to the dose rate at 1 m, by a factor or by ground readings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from radmap_core import feedback, units
from radmap_core.dose.ground import (
    GroundReadings,
    agreement,
    load_ground,
    shared_error,
    unexplained,
)
from radmap_core.dose.one_metre import at_one_metre
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Map
from radmap_core.physics.kernels import kernel_of
from radmap_core.physics.lattice import Array
from radmap_core.survey.heights import CARRIED

FACTOR_ERROR = 0.1  # relative, of a factor given without one
_LEAST_CELLS, _CELLS_FOR_OFFSET = 3, 20
_LEAST_SHARE = 0.1
_MOST_NATURAL = 0.1  # µSv/h or µGy/h


@dataclass(frozen=True)
class Line:
    factor: float
    offset: float = 0.0  # natural dose that the map lacks or, below 0, the detector's own background

    @classmethod
    def through(cls, value: Array, dose: Array, with_offset: bool) -> "Line":
        """Least squares, with a variance that grows as the value."""
        if not with_offset:
            return cls(float(dose.sum() / value.sum()))
        weight = np.maximum(value, value.mean() / 10) ** -0.5
        design = np.column_stack([value * weight, weight])
        factor, offset = np.linalg.lstsq(design, dose * weight)[0].tolist()
        if offset > _MOST_NATURAL:  # the map's own errors flatten the line, and hot spots would read low
            return cls(float((dose.sum() - _MOST_NATURAL * len(dose)) / value.sum()), _MOST_NATURAL)
        return cls(factor, offset)

    def __call__(self, value: Array) -> Array:
        plain = self.factor * np.maximum(value, 0)
        return np.maximum(plain + self.offset, _LEAST_SHARE * plain)


def _calibrated(value: Array, ground: GroundReadings) -> tuple[Line, Array]:
    """The line, with an offset only if held-out blocks clearly want one, and its held-out predictions."""
    fold, choices = ground.folds(), []
    for with_offset in (False, True)[: 1 + (len(value) >= _CELLS_FOR_OFFSET)]:
        held_out = np.empty(len(value))
        for out in (fold == k for k in np.unique(fold)):
            held_out[out] = Line.through(value[~out], ground.dose[~out], with_offset)(value[out])
        line = Line.through(value, ground.dose, with_offset)
        loss = np.mean((held_out - ground.dose) ** 2 / ground.dose) * (1.1 if with_offset else 1)
        choices.append((loss if line.factor > 0 else np.inf, line, held_out))
    return min(choices, key=lambda choice: choice[0])[1:]


def _check(source: Map, name: str) -> None:
    if source.quantity == "dose_rate" or (
        units.is_dose_rate(source.unit) and source.reference_height is None
    ):
        raise InputError(f"{name} is already a dose rate, or has no height to bring it down from: give a "
                         "ground map from reconstruct.")  # fmt: skip
    if (
        source.quantity not in ("ground", "readings", "estimate")
        or units.quantity(source.unit) == units.KILOBECQUEREL_PER_M2
    ):
        held = source.unit or source.quantity
        raise InputError(f"{name} holds {held}, not a detector's rate: give a ground map from reconstruct.")
    if not np.isfinite(source.estimate).any():
        raise InputError(f"{name} has no cell with a value: give a ground map from reconstruct.")


def dose_map(
    grid: Grid, estimate: Array, sigma: Array | None, unit: str, origin: Map, scale_error: float = 0.0
) -> Map:
    """A dose-rate map that keeps the error spectrum and the survey's date of the map that it came from."""
    date = {key: origin.settings[key] for key in origin.settings.keys() & {"survey_date"}}
    return Map(
        grid,
        estimate.astype(np.float32),
        None if sigma is None else sigma.astype(np.float32),
        quantity="dose_rate",
        unit=unit,
        reference_height=1.0,
        errors=origin.errors,
        scale_error=scale_error,
        extra=origin.surveyed,
        settings=date,
        figures={"median": float(np.nanmedian(estimate)), "maximum": float(np.nanmax(estimate))},
    )


def dose_rate_map(
    source: Map,
    name: str = "The map",
    *,
    factor: float | None = None,
    ground: Any = None,
    calibration_error: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> Map:
    """`options` may hold `seed`, and what `load_ground` takes."""
    options = options or {}
    if (factor is None) == (ground is None):
        raise OptionError("The map's scale comes from one calibration: give either --factor or --ground.")
    _check(source, name)
    seen = source.on(source.grid.metric())
    if source.quantity == "readings":
        feedback.note(f"{name} holds interpolated readings, which are blurred already: it is only scaled.")
    else:
        seen = at_one_metre(seen, kernel_of(source.settings), options.get("seed") or 0)

    figures: dict[str, Any] = {}
    if factor is not None:
        line, unit, misfit, inherited = Line(factor), units.MICROSIEVERT_PER_HOUR, 0.0, seen.scale_error
        shared = FACTOR_ERROR if calibration_error is None else calibration_error
        held = "" if source.reference_height is None else f" at {source.reference_height:g} m"
        feedback.note(f"The factor is taken as µSv/h at 1 m for 1 {source.unit or 'unit'}{held}.")
    else:
        lattice = seen.grid.lattice
        walk = load_ground(ground, options, seen.crs, lattice.cell)
        value = lattice.sample(seen.estimate, walk.x, walk.y)
        paired = lattice.holds(walk.x, walk.y) & (value > 0)
        walk, unit, inherited = walk.where(paired, _LEAST_CELLS), walk.unit, 0.0
        line, held_out = _calibrated(value[paired], walk)
        carried = 0.0 if seen.sigma is None else line.factor * lattice.sample(seen.sigma, walk.x, walk.y)
        misfit, figures = unexplained(held_out, walk.dose, carried), agreement(held_out, walk.dose)
        shared = float(np.hypot(shared_error(held_out, walk.dose, walk.folds()), calibration_error or 0))

    estimate, sigma = line(seen.estimate), None
    if seen.sigma is not None or ground is not None:
        sigma = np.hypot(
            0 if seen.sigma is None else line.factor * seen.sigma, np.hypot(misfit, shared) * estimate
        )
    result = dose_map(seen.grid, estimate, sigma, unit, seen, float(np.hypot(shared, inherited)))
    fitted = {"factor": line.factor, "offset": line.offset, "calibration_error": shared}
    result.settings |= fitted | figures | {"misfit": misfit}
    if factor is not None and (source.reference_height or 0) <= CARRIED:
        # On the ground, a stated background is the natural one. In the air it is the detector's own.
        result.settings["dose_background"] = factor * (source.settings.get("background") or 0)
    if "compact_sources" in source.settings:
        found = source.settings["compact_sources"]
        result.settings["compact_sources"] = [s | {"strength": s["strength"] * line.factor} for s in found]
    result.figures = fitted | figures | result.figures
    return result.on(source.grid)
