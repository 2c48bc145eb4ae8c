"""The flat-source model: Y = (C − C_BG) · CD · exp(AF · (H − H_std)), in µSv/h at 1 m.

It holds over flat, bare, evenly contaminated ground. CD and AF belong to one detector.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radmap_core import feedback, units
from radmap_core.dose.dose_rate import FACTOR_ERROR, dose_map
from radmap_core.dose.ground import (
    MESH,
    agreement,
    load_ground,
    mesh_means,
    shared_error,
    unexplained,
)
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.map import Map
from radmap_core.mapping.job import Job
from radmap_core.methods.base import Readings
from radmap_core.methods.catalog import METHODS
from radmap_core.methods.lag import estimate_lag, track_of
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array
from radmap_core.survey.load import load_survey

# The relative σ of the model itself, where no ground readings measure it: see docs/dose.md.
MODEL_ERROR = 0.4
_LARGEST_AF = 0.1  # per metre
_LEAST_CELLS = 3
_LEAST_CLIMB = 1.3  # a hover's highest height over its lowest


def aerial_readings(job: Job) -> Readings:
    """The readings of a survey that can be converted to 1 m, put back where they were taken."""
    survey = job.loaded.survey
    if survey.reduced:
        raise InputError(
            f"{survey.name} is already reduced to the ground, so it needs no conversion: use kriging."
        )
    if job.readings.height is None:
        raise OptionError(
            f"{survey.name} has no height above ground: give --height, or --dem for its altitudes."
        )
    readings, context = job.readings, job.context
    seconds = estimate_lag(readings, context).clear if context.lag is None else context.lag
    track = track_of(readings, context) if seconds else None
    return track.moved(readings, seconds) if track else readings


def kriged(job: Job, doses: Readings) -> Map:
    """The map of values that are already at 1 m, over the ground that the survey has seen."""
    job.check_grid()
    context = replace(job.context, reference_height=None, track=None, unit=units.MICROSIEVERT_PER_HOUR)
    return job.draw("kriging", METHODS["kriging"].load()(doses, context))


def _scaled(readings: Readings, gain: Array | float) -> Readings:
    variance = None if readings.variance is None else readings.variance * gain**2
    return replace(readings, value=readings.value * gain, variance=variance)


def _to_usual(unit: str) -> float:
    """CD is for cps or µSv/h, so a log in cpm or nSv/h is converted first."""
    return units.factor(unit, units.quantity(unit)) or 1.0


@dataclass(frozen=True)
class FlatSource:
    cd: float  # µSv/h at 1 m for each unit of rate at the standard height
    af: float  # per metre
    standard_height: float

    def __call__(self, rate: Array, height: Array) -> Array:
        return rate * self.cd * np.exp(self.af * (height - self.standard_height))

    @classmethod
    def fitted(
        cls, rate: Array, height: Array, dose: Array, standard: float, cd: float | None, af: float | None
    ) -> "FlatSource":
        """Fit whichever of CD and AF is None to pairs of readings."""
        if af is None:
            above, gap = height - standard, np.log(dose / rate / (cd or 1))
            if cd is None:
                above, gap = above - above.mean(), gap - gap.mean()
            # The 1 m² keeps AF at 0 where the heights do not differ, and it then has no effect.
            af = float(np.clip(above @ gap / (above @ above + 1), 0, _LARGEST_AF))
        return cls(cd or float(dose.sum() / cls(1, af, standard)(rate, height).sum()), af, standard)


def _from_hover(source: Any, job: Job, options: Mapping[str, Any]) -> tuple[float, float]:
    """AF, and the rate at the standard height, from readings over one spot."""
    own = {**options, "background": job.loaded.background or None, "level": None, "track": None}
    if str(own.get("height"))[0].isdigit():  # the survey's one height, where a hover has several
        del own["height"]
    hover = load_survey(source, own, job.loaded.crs)
    readings, name = hover.readings[hover.readings.value > 0], hover.survey.name
    if hover.survey.unit != job.loaded.survey.unit:
        raise InputError(f"{name} and the survey are in different units: give a hover of the same detector.")
    height = readings.height
    if height is None or not len(height) or height.max() < _LEAST_CLIMB * height.min():
        raise InputError(
            f"{name} does not hold several heights: hover from about half to twice the survey's."
        )
    if np.quantile(np.hypot(*(readings.xy - np.median(readings.xy, axis=0)).T), 0.9) > height.max():
        raise InputError(f"{name} wanders farther than it climbs: give only the readings over one spot.")
    slope, level = np.polyfit(height - job.context.reference_height, np.log(readings.value), 1)
    if not 0 < -slope < _LARGEST_AF:
        raise InputError(
            f"The rate in {name} does not fall with height as air would make it: check its heights."
        )
    return float(-slope), float(np.exp(level)) * _to_usual(hover.survey.unit)


def _from_ground(
    job: Job, readings: Readings, source: Any, options: Mapping[str, Any], cd: float | None, af: float | None
) -> tuple[FlatSource, str, dict[str, Any]]:
    heights, standard = np.asarray(readings.height), job.context.reference_height or 1.0
    # Ground readings pair with the flight's where the two share a mesh cell: wider cells from higher up.
    mesh = max(MESH, float(np.median(heights)) / 5)
    walk = load_ground(source, options, job.loaded.crs, mesh)
    means = mesh_means(readings.x, readings.y, np.array([readings.value, heights]), mesh)
    means = means[:, means[2] > 0]
    walk, partner = walk.beside(means[0], means[1], mesh, _LEAST_CELLS)
    rate, height = means[2:, partner]
    fold, held_out, slopes = walk.folds(), np.empty(len(rate)), []
    for out in (fold == k for k in np.unique(fold)):
        part = FlatSource.fitted(rate[~out], height[~out], walk.dose[~out], standard, cd, af)
        held_out[out] = part(rate[out], height[out])
        slopes.append(part.af)
    beyond = np.abs(np.quantile(heights, [0.05, 0.95]) - height.mean()).max()
    af_error = float(np.std(slopes) * np.sqrt(len(slopes) - 1))  # by the jackknife
    if af is None and (af_error * beyond > 0.3 or beyond > 4 * height.std() + 0.1 * standard):
        raise InputError(
            f"{walk.name} lies under too narrow a range of flight heights to fit AF: give --af or --hover."
        )
    errors = {
        "misfit": unexplained(held_out, walk.dose),
        "calibration_error": shared_error(held_out, walk.dose, fold),
    }
    model = FlatSource.fitted(rate, height, walk.dose, standard, cd, af)
    if af is None:
        errors["af_error"] = af_error
        if af_error >= model.af / 3:
            feedback.warn("The flight's heights differ too little to fix AF well. That hardly changes this "
                          "map, but fit AF from a --hover before using it elsewhere.")  # fmt: skip
    return model, walk.unit, agreement(held_out, walk.dose) | errors


def flat_source_map(
    job: Job,
    options: Mapping[str, Any],
    *,
    cd: float | None = None,
    af: float | None = None,
    ground: Any = None,
    hover: Any = None,
    hover_dose: float | None = None,
) -> Map:
    readings = aerial_readings(job)
    heights, standard = np.asarray(readings.height), job.context.reference_height or 1.0
    readings = _scaled(readings, _to_usual(job.loaded.survey.unit))
    if cd is not None and options.get("reference_height") is None:
        feedback.warn(f"CD is taken to hold at {standard:g} m, the survey's median height. If it was "
                      "calibrated at another, give that as --reference-height.")  # fmt: skip
    if hover is not None:
        if af is not None or (cd is not None and hover_dose is not None):
            raise OptionError(
                "--hover fits AF, and CD too with --hover-dose: drop the one that is also given."
            )
        af, rate = _from_hover(hover, job, options)
        cd = cd if hover_dose is None else hover_dose / rate
    elif hover_dose is not None:
        raise OptionError("--hover-dose is the dose rate under a hover: give --hover too.")
    if ground is not None:
        model, unit, scores = _from_ground(job, readings, ground, options, cd, af)
    elif cd is None or af is None:
        missing = " and ".join(flag for flag, given in (("--cd", cd), ("--af", af)) if given is None)
        raise OptionError(f"CD and AF belong to a detector and have no default: give {missing}, or --ground "
                          "readings or a --hover with --hover-dose to fit them.")  # fmt: skip
    else:
        model, unit = FlatSource(cd, af, standard), units.MICROSIEVERT_PER_HOUR
        scores = {"misfit": MODEL_ERROR, "calibration_error": FACTOR_ERROR}

    gain = model(np.ones(len(heights)), heights)
    surface = kriged(job, replace(_scaled(readings, gain), height=None))
    estimate, shared = np.maximum(surface.estimate, 0), scores["calibration_error"]
    sigma = np.hypot(surface.bands["sigma"].values, np.hypot(scores["misfit"], shared) * estimate)
    result = dose_map(surface.grid, estimate, sigma, unit, surface, shared)
    result.errors = ErrorSpectrum.smooth(float(np.median(heights)))
    fitted = {"cd": model.cd, "af": model.af, "standard_height": standard} | scores
    result.settings |= surface.settings | fitted
    result.figures = fitted | result.figures
    return result
