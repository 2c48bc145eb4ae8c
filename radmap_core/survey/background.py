"""The background that is not from the ground: the detector's own, cosmic rays and radon."""

from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.site import SurveySite
from radmap_core.methods.base import Readings
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Lattice

_FEWEST = 10
_FOOTPRINT = 0.99  # the share of the footprint that must be water


def _over_water(readings: Readings, site: SurveySite, name: str) -> float:
    from scipy.ndimage import distance_transform_edt

    if site.water is None:
        raise OptionError("--background water needs the water's outline: give --water.")
    height = 1.0 if readings.height is None else float(np.median(readings.height))
    reach = Kernel().radius(height, _FOOTPRINT)
    low, high = readings.xy.min(0) - 1.5 * reach, readings.xy.max(0) + 1.5 * reach
    lattice = Lattice.covering(*low, *high, max(reach / 10, (high - low).max() / 3000))  # type: ignore[call-arg]
    wet = np.pad(site.water.fraction(lattice) > 0.99, 1)
    offshore = (distance_transform_edt(wet)[1:-1, 1:-1] - 0.5) * lattice.cell
    values = readings.value[lattice.sample(offshore, readings.x, readings.y) >= reach]
    if len(values) < _FEWEST:
        raise InputError(
            f"{name} has {len(values)} readings over water and {reach:.0f} m from any shore, too few to "
            "measure the background: give --background as a number."
        )
    # The median of a few counts is coarse, so this is the mean of the readings that are near it.
    middle, spread = np.median(values), np.ptp(np.quantile(values, [0.05, 0.95]))
    level = float(values[np.abs(values - middle) <= 2 * spread].mean())
    feedback.note(f"Background: {level:.4g}, from {len(values):,} readings over open water.")
    return level


def find_background(given: Any, readings: Readings, site: SurveySite, name: str) -> float:
    """`given` is a number in the unit of the readings, or "water"."""
    if str(given).strip().lower() == "water":
        return _over_water(readings, site, name)
    try:
        level = float(given)
    except (TypeError, ValueError):
        level = np.nan
    if not 0 <= level < np.inf:
        raise OptionError(f"--background is {given!r}: give a number of 0 or more, or 'water'.")
    if level > 0 and np.mean(readings.value < level) > 0.9:
        raise OptionError(
            f"--background {level:g} is above nearly every reading in {name}, whose median is "
            f"{np.median(readings.value):.4g}: give it in the unit of the readings."
        )
    return level
