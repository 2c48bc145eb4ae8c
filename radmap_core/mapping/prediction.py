"""What the detector would read at given points."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.errors import InputError
from radmap_core.geo.layer import Layer, has_geometry, point_frame
from radmap_core.mapping.choice import best_fit
from radmap_core.mapping.job import Job
from radmap_core.methods.base import Readings
from radmap_core.survey.load import load_points


def _with_heights(points: Readings, reference: float | None) -> Readings:
    if reference is None:
        return replace(points, height=None)
    height = np.full(len(points), np.nan) if points.height is None else points.height
    if lacking := int(np.sum(~(height > 0))):
        feedback.note(f"{lacking:,} points have no height above ground, so they take {reference:g} m.")
    return replace(points, height=np.where(height > 0, height, reference))


def predict_at(job: Job, source: Any, method: str, options: Mapping[str, Any], plain: bool = False) -> Layer:
    """The rows of `source`, in order, with `predicted` and `sigma`. If `plain`, no geometry is added."""
    table, points = load_points(source, options, job.loaded)
    if not (plain or has_geometry(table)):
        table = point_frame(table, points.x, points.y, job.loaded.crs)
    placed = np.isfinite(points.xy).all(1)
    if not placed.any():
        raise InputError(
            "--at has no row with a position: give points with the survey's kind of coordinates."
        )
    if not placed.all():
        feedback.warn(
            f"{np.sum(~placed):,} points have no position, or lie underground: they are left empty."
        )
    points = _with_heights(points[placed], job.context.reference_height)
    job = job.knowing(points)
    method, fit = best_fit(job) if method == "auto" else (method, job.fit(method))
    estimate = fit.predict(points)
    predicted, sigma = np.full((2, len(table)), np.nan)
    predicted[placed], sigma[placed] = estimate.value + job.loaded.background, estimate.sigma
    figures = {"method": method, "readings": len(job.readings), "points": len(points)}
    if job.loaded.survey.unit:
        figures["unit"] = job.loaded.survey.unit
    return Layer(table.assign(predicted=predicted, sigma=sigma), settings=fit.settings, figures=figures)
