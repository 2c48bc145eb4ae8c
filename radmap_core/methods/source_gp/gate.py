"""Whether a template describes the readings. It needs no reference runs."""

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.source_gp.detector import BACKGROUND, Exposure
from radmap_core.methods.source_gp.findings import ADEQUATE, DOUBTFUL, REJECTED
from radmap_core.methods.source_gp.fitting import Problem
from radmap_core.methods.source_gp.sample import Scales
from radmap_core.methods.source_gp.template import Template
from radmap_core.physics.lattice import Array

TOLERANCE = 0.06  # of the misfit, in log10: 15%
LOOSE_TOLERANCE = 0.14  # for a template that knows nothing of the lag or of scatter: about 40%
AROUND = np.append(0, np.exp(2j * np.pi * np.arange(8) / 8))
_TOGETHER = 5
_NEAR_SOURCES = 1.5  # times the tolerance, where the sources shine and the field is steep
_UNEXPLAINED = 0.22  # of the rise in the readings where the sources shine


def misses(template: Template, exposure: Exposure, level: Array, scales: Scales, slack: float) -> Array:
    """By how much each reading misses, in log10, beyond what noise or a wrong position accounts for.

    A reading is held only against the range of the template within `slack` metres of it, and counts only as
    far as most of its nearest neighbours miss the same way.
    """
    places = exposure.places(template.common)
    nearby = scales.level(exposure.shares @ template.rate(places + slack * AROUND[:, None, None]))
    beyond = level - level.clip(nearby.min(0), nearby.max(0))
    centres = exposure.shares @ places
    xy = np.column_stack([centres.real, centres.imag])
    return np.median(beyond[cKDTree(xy).query(xy, _TOGETHER)[1]], axis=1) / np.log(10)


def root_mean_square(values: Array, weight: Array) -> float:
    return float(np.sqrt(np.average(values**2, weights=weight)))


def judge(template: Template, problem: Problem) -> tuple[str, float]:
    """The verdict on a full template, and its misfit.

    It is rejected only if it fails where its sources shine. Uneven ground elsewhere is the residual field's.
    """
    missed = misses(template, problem.exposure, problem.level, problem.scales, problem.scales.step / 3)
    misfit = root_mean_square(missed, problem.weight)
    ambient = np.exp(template.common[BACKGROUND])
    lit = problem.weight * (1 - ambient / problem.exposure.expected(template)) ** 4 + 1e-12
    # In a wide survey, the quiet ground would hide any misfit near the sources.
    misfit = max(misfit, root_mean_square(missed, lit) / _NEAR_SOURCES)
    if misfit <= TOLERANCE:
        return ADEQUATE, misfit
    rise = root_mean_square(problem.level - np.median(problem.level), lit) / np.log(10)
    # Enough sources can mimic any ground, so more of them have to explain more.
    allowed = _UNEXPLAINED * rise / np.sqrt(len(template.sources))
    return (REJECTED if root_mean_square(missed, lit) > allowed else DOUBTFUL), misfit
