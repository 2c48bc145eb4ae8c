"""A trained model over a survey."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.dose.ann.features import Recipe, Surroundings, nearest_reading, paper_cases, working_job
from radmap_core.dose.ann.model import ENOUGH_CASES, Model
from radmap_core.dose.dose_rate import dose_map
from radmap_core.dose.flat_source import aerial_readings, kriged
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import project
from radmap_core.geo.map import Band, Map
from radmap_core.mapping.job import Job, open_job
from radmap_core.methods.base import Readings
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.survey.windows import energy_edges

_CHUNK = 200_000  # cells converted at once


def _matching_options(recipe: Recipe, options: Mapping[str, Any]) -> dict[str, Any]:
    """The user's options with the model's own settings, once they are sure to agree."""
    for name, needed in (("dem", recipe.relief), ("dsm", recipe.canopy)):
        if needed and options.get(name) is None:
            raise OptionError(f"The model was trained with --{name}: give one, or train a model without it.")
    if recipe.features == "terrain" and not recipe.canopy and options.get("dsm") is not None:
        raise OptionError("The model was trained without --dsm, so its factor already holds the canopy: drop "
                          "--dsm, or train a model with it.")  # fmt: skip
    for name, own in (("kernel", recipe.kernel), ("mu", recipe.mu)):
        if options.get(name, own) != own:
            raise OptionError(f"The model was trained with --{name} {own}: drop --{name}, or train another.")
    fixed = {"kernel": recipe.kernel, "mu": recipe.mu, "reference_height": recipe.reference_height}
    return recipe.reading | {"usual_background": recipe.background or None} | dict(options) | fixed


def _by_terrain(job: Job, model: Model, readings: Readings) -> Map:
    work = working_job(job, model.recipe)
    around = Surroundings.of(work, model.recipe, readings)
    x, y = (axis[around.seen] for axis in around.lattice.centres())
    parts = [model.convert(around.at(x[i : i + _CHUNK], y[i : i + _CHUNK])) for i in range(0, len(x), _CHUNK)]
    bands = np.full((2, *around.lattice.shape), np.nan, np.float32)
    bands[:, around.seen] = np.concatenate(parts, axis=1)
    errors = ErrorSpectrum.smooth(model.recipe.reference_height / 2)
    return Map(work.grid, bands[0], bands[1], errors=errors, settings=around.settings).on(job.grid)


def _by_paper(job: Job, model: Model, readings: Readings) -> Map:
    cases, known = paper_cases(job, readings), model.calibration
    surface = kriged(job, Readings(cases.x, cases.y, model.convert(cases)[0]))
    estimate = np.maximum(surface.estimate, 0)
    sigma = np.hypot(surface.bands["sigma"].values, np.hypot(known.spread, known.scale_error) * estimate)
    return replace(surface, estimate=estimate, sigma=sigma)


def _check_windows(given: Sequence[str], own: list[str]) -> None:
    """Columns may stand for the model's windows, whether those were columns or cut from spectra."""
    edges, own_edges = (energy_edges(each) if each else None for each in (given, own))
    if len(given) - (edges is not None) != len(own) - (own_edges is not None):
        raise OptionError(f"--windows does not match the model, which was trained with "
                          f"{','.join(own) or 'totals alone'}: give those.")  # fmt: skip
    if list(given) != own and sorted(given) == sorted(own):
        raise OptionError(f"--windows are in another order than the model's: give {','.join(own)}.")
    if edges is not None and not np.array_equal(edges, np.asarray(own_edges)):
        raise OptionError(f"--windows differs from the model's {','.join(own)}: drop --windows.")


def ann_map(source: Any, model: Model, windows: Sequence[str], options: Mapping[str, Any]) -> Map:
    """`windows` may give the model's windows under this survey's names."""
    recipe = model.recipe
    if windows:
        _check_windows(windows, recipe.windows)
    job = open_job(source, _matching_options(recipe, options) | {"windows": windows or recipe.windows})
    survey, readings, seen = job.loaded.survey, aerial_readings(job), job.seen()
    if survey.unit != recipe.unit:
        raise InputError(f"{survey.name} is in {survey.unit or 'no stated unit'}, and the model is for "
                         f"{recipe.unit or 'values with none'}: give the same detector's.")  # fmt: skip
    if job.loaded.background and not recipe.background:
        raise OptionError(
            f"The model was trained without --background and allows for it itself: give {survey.name} with "
            "its background left in."
        )
    made = (_by_paper if recipe.features == "paper" else _by_terrain)(job, model, readings)
    estimate, sigma = (np.where(seen, band.values, np.nan) for band in made.bands.values())
    known = model.calibration
    result = dose_map(job.grid, estimate, sigma, known.dose_unit, made, known.scale_error)
    result.settings |= made.settings | {"features": recipe.features} | job.dated()
    result = result.on(job.output_grid)

    # Counts are taken on the user's own cells, since a count cannot be interpolated.
    mapped = np.isfinite(result.estimate)
    x, y = project(*result.grid.xy(*(index + 0.5 for index in np.nonzero(mapped))), result.crs, job.grid.crs)
    similar = np.full(mapped.shape, np.nan, np.float32)
    similar[mapped] = model.similar_cases(*nearest_reading(readings, x, y), result.estimate[mapped])
    result.extra["similar_cases"] = Band(similar)
    result.figures["share_with_200_cases"] = float(np.mean(similar[mapped] >= ENOUGH_CASES))
    if (unlike := np.mean(similar[mapped] == 0)) > 0.2:
        feedback.warn(
            f"{unlike:.0%} of the map is unlike any training case in height, count or dose rate. "
            "It is converted in proportion to its counts: check it with ground readings."
        )
    return result
