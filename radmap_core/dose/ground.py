"""Dose rates read on the ground: loading them, and judging a conversion against them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS

from radmap_core import feedback, units
from radmap_core.errors import InputError
from radmap_core.physics.lattice import Array
from radmap_core.physics.nuclides import GRAY_PER_ROENTGEN
from radmap_core.survey.heights import HIGHEST_ON_FOOT
from radmap_core.survey.load import Loaded, load_survey
from radmap_core.survey.read import read_survey

MESH = 10.0  # m
FOLDS = 5


def _mesh_cells(x: Array, y: Array, mesh: float) -> Array:
    return np.floor(x / mesh) + 1j * np.floor(y / mesh)


def mesh_means(x: Array, y: Array, columns: Array, mesh: float) -> Array:
    """The means of x, y and `columns`, a row each, in every mesh cell that holds points."""
    _, cell, count = np.unique(_mesh_cells(x, y, mesh), return_inverse=True, return_counts=True)
    return np.array([np.bincount(cell, values) / count for values in (x, y, *columns)])


@dataclass(frozen=True)
class GroundReadings:
    """Mean dose rates at 1 m, one for each mesh cell."""

    x: Array
    y: Array
    dose: Array
    unit: str
    name: str

    def where(self, paired: Array, least: int) -> "GroundReadings":
        """The cells that have a partner from the air, which must number at least `least`."""
        if paired.sum() < least:
            raise InputError(
                f"{self.name} has readings in {paired.sum()} mesh cells that the survey covers, "
                f"and at least {least} are needed: give more, from the same ground."
            )
        feedback.note(f"Paired {paired.sum():,} of the {len(paired):,} mesh cells with ground readings.")
        return replace(self, x=self.x[paired], y=self.y[paired], dose=self.dose[paired])

    def beside(self, x: Array, y: Array, mesh: float, least: int) -> tuple["GroundReadings", Array]:
        """The cells that also hold one of these points, and that point's index for each."""
        own, other = _mesh_cells(self.x, self.y, mesh), _mesh_cells(x, y, mesh)
        _, rows, partner = np.intersect1d(own, other, return_indices=True)
        return self.where(np.isin(np.arange(len(own)), rows), least), partner[np.argsort(rows)]

    def folds(self) -> Array:
        """A fold for each cell. Folds are made of 25 compact blocks with equal numbers of cells."""
        strip = np.empty(len(self.x), int)
        strip[np.lexsort((self.y, self.x))] = np.arange(len(strip)) * FOLDS // len(strip)
        fold = np.empty_like(strip)
        for number in range(FOLDS):
            rows = np.flatnonzero(strip == number)
            step = np.arange(len(rows)) * FOLDS // max(len(rows), 1)
            fold[rows[np.argsort(self.y[rows], kind="stable")]] = (number + 2 * step) % FOLDS
        return fold


def load_on_foot(source: Any, options: Mapping[str, Any], crs: CRS | None) -> Loaded:
    """Readings that stand for 1 m. A flight is refused."""
    given = {key: value for key, value in options.items() if value is not None}
    with feedback.listening(feedback.Quiet()):
        survey = read_survey(source, given)
    height = survey.column("height")
    if height is not None and not survey.reduced and np.mean(height > HIGHEST_ON_FOOT) > 0.5:
        raise InputError(
            f"{survey.name} was measured from about {np.nanmedian(height):.0f} m, not on the ground: give "
            "readings from 1 m, or map it with reconstruct."
        )
    return load_survey(source, given | {"height": 1.0}, crs)


def load_ground(source: Any, options: Mapping[str, Any], crs: CRS | None, mesh: float) -> GroundReadings:
    """Ground readings in the working `crs`. `options` may hold `ground_value`, `ground_unit` and `crs`."""
    own = {key: options.get(f"ground_{key}") for key in ("value", "unit")}
    own |= {"crs": "local" if crs is None else options.get("crs"), "date_order": options.get("date_order")}
    loaded = load_on_foot(source, own, crs)
    survey, readings = loaded.survey, loaded.readings
    if loaded.background:
        feedback.note(f"{survey.name} was prepared net of its background, which is put back.")
    stated = survey.unit or units.MICROSIEVERT_PER_HOUR
    if not units.is_dose_rate(stated):
        raise InputError(
            f"{survey.name} is in {stated}, and ground readings must be dose rates: name such a column "
            "with --ground-value."
        )
    unit = units.quantity(stated)
    scale = units.factor(stated, unit) or 1
    if unit == units.MICROROENTGEN_PER_HOUR:
        unit, scale = units.MICROGRAY_PER_HOUR, scale * GRAY_PER_ROENTGEN
        feedback.note(f"{survey.name} is in {stated}, which is converted to air kerma in {unit}.")
    if not survey.unit:
        feedback.note(f"{survey.name} is taken to be in {unit}: --ground-unit gives another.")
    x, y, dose = mesh_means(readings.x, readings.y, loaded.measured[None] * scale, mesh)
    # No ground is free of natural radiation, so a cell at 0 is a meter that was not reading.
    if (dead := dose <= 0).any():
        feedback.warn(f"{survey.name}: left out {dead.sum():,} mesh cells whose dose rate is not above 0.")
    return GroundReadings(x[~dead], y[~dead], dose[~dead], unit, survey.name)


def agreement(predicted: Array, measured: Array) -> dict[str, Any]:
    """RMSE and the quartiles of the relative deviation (Y − G)/G, for predictions that were held out."""
    quartiles = np.quantile(predicted / measured - 1, [0.25, 0.5, 0.75])
    return {
        "held_out_cells": len(measured),
        "held_out_rmse": float(np.sqrt(np.mean((predicted - measured) ** 2))),
        **{f"relative_deviation_{q}": float(v) for q, v in zip((25, 50, 75), quartiles, strict=True)},
    }


def unexplained(predicted: Array, measured: Array, sigma: Array | float = 0.0) -> float:
    """The relative σ that must be added to `sigma` for 95% of the readings to lie within 2σ."""
    short = (((measured - predicted) / 2) ** 2 - np.square(sigma)) / np.maximum(predicted, 1e-30) ** 2
    return float(np.sqrt(max(np.quantile(short, 0.95, method="higher"), 0)))


def shared_error(predicted: Array, measured: Array, fold: Array) -> float:
    """The relative σ of the calibration, from how much the folds disagree about it."""
    ratios = [np.log(measured[fold == k].sum() / predicted[fold == k].sum()) for k in np.unique(fold)]
    return float(np.std(ratios, ddof=1) / np.sqrt(len(ratios)))
