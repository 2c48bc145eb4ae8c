"""The height correction of the interpolators, checked against the survey itself."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.base import Context, Readings, height_gain
from radmap_core.methods.geometry import ring_probes
from radmap_core.physics.lattice import Array


@dataclass(frozen=True)
class HeightCorrection:
    """The kernel's gain over flat ground, raised to `exponent` among the heights that the survey compares.

    Real rates often fall more slowly with height than the kernel says: cosmic rays, radon and scattered
    photons do not fade. The full correction would then print the flight's heights into the map.
    """

    context: Context
    exponent: float = 1.0
    middle: float = 0.0  # the median log gain
    span: float = 0.0  # about `middle`, beyond which the kernel holds unchanged

    @classmethod
    def of(cls, readings: Readings, context: Context) -> "HeightCorrection":
        """Regress log rate on log gain, between readings a line spacing apart."""
        gain = np.log(height_gain(readings, context))
        if np.ptp(gain) < 0.05 or len(readings) < 50 or np.quantile(readings.value, 0.02) <= 0:
            return cls(context)
        usable = readings.value > 0
        xy, gain, rate = readings.xy[usable], gain[usable], np.log(readings.value[usable])
        tree = cKDTree(xy, 64, balanced_tree=False, compact_nodes=False)
        own = np.lexsort(xy.T)[:: max(len(xy) // 3000, 1)]
        around = tree.query(xy[own, None] + context.spacing * ring_probes([1], [8]))[1]
        higher, stronger = (each[own] - each[around].mean(1) for each in (gain, rate))
        spread = higher.std()
        # Blocks flown at different heights are no neighbours, so the regression says nothing about them.
        if spread < 0.01 or np.ptp(np.quantile(gain, [0.02, 0.98])) > 12 * spread:
            return cls(context)
        exponent = higher @ stronger / (higher @ higher)
        # Readings within a spacing of each other share their errors, so they count as one.
        independent = len(np.unique(xy[own] // max(2 * context.spacing, 0.01), axis=0))
        error = (stronger - exponent * higher).std() / spread / np.sqrt(independent)
        if exponent > 1 - max(3 * error, 0.05):
            return cls(context)
        return cls(context, round(max(float(exponent), 0), 3), float(np.median(gain)), 6 * float(spread))

    def gain(self, points: Readings) -> Array:
        """The rate at each point as a share of that at the reference height."""
        gain = height_gain(points, self.context)
        return gain * np.exp((self.exponent - 1) * np.clip(np.log(gain) - self.middle, -self.span, self.span))
