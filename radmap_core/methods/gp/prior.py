"""The prior of the log ground, the noise, and the covariance of log readings that they imply.

That covariance holds for small contrasts over flat ground. It is used only to choose the prior and to
speed up the solver; the inversion itself uses the exact operator.
"""

from dataclasses import astuple, dataclass
from functools import cache

import numpy as np
from scipy.special import j0

from radmap_core.methods.gp.observations import Observations
from radmap_core.physics.fields import matern
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array

_STEP = 0.05
_WAVENUMBERS = 3.5 * np.exp(-_STEP * np.arange(180))  # radians per cell
_RADII, _RADIUS_STEP = 1024, 0.0066  # the table's distances are 2·sinh(i·step) cells
_HEIGHT_CLASSES = 6
_REGIONAL_SMOOTHNESS = 2.5


@dataclass(frozen=True)
class Prior:
    """The log ground is a local Matérn field plus a smooth regional one. Lengths are in cells."""

    sigma: float
    length: float
    smoothness: float
    regional_sigma: float
    regional_length: float
    counting_factor: float  # on the σ of the counts
    white: float  # the relative σ of a reading's other errors
    short_drift: float
    long_drift: float
    line_level: float

    @classmethod
    def from_logs(cls, logs: Array) -> "Prior":
        return cls(*np.exp(logs).tolist())

    @property
    def logs(self) -> Array:
        return np.log(astuple(self))

    @property
    def drifts(self) -> Array:
        return np.array([self.short_drift, self.long_drift, self.line_level])

    def noise(self, counting: Array) -> Array:
        """The relative variance of each reading's own error, from that of its counts."""
        return self.counting_factor**2 * counting + self.white**2

    def power(self, k: Array) -> Array:
        """The field's spectral density at k radians per cell: its mean over all k of a lattice is σ²."""

        def part(sigma: float, length: float, smoothness: float) -> Array:
            shape = matern(length, smoothness)
            return sigma**2 * shape(k) * 2 * np.pi / (shape(_WAVENUMBERS) @ _WAVENUMBERS**2 * _STEP)

        regional = part(self.regional_sigma, self.regional_length, _REGIONAL_SMOOTHNESS)
        return part(self.sigma, self.length, self.smoothness) + regional


@cache
def _waves() -> Array:
    """The correlation at each distance of each narrow band of wavenumbers."""
    phase = 2 * np.sinh(_RADIUS_STEP * np.arange(_RADII)) * _WAVENUMBERS[:, None]
    return j0(phase) * np.exp(-np.minimum((phase * _STEP) ** 2 / 2, 60))


def _table_position(cells: Array) -> tuple[Array, Array]:
    position = np.minimum(np.arcsinh(cells / 2) / _RADIUS_STEP, _RADII - 1.01)
    below = np.floor(position)
    return below.astype(np.int32), position - below


def transfer(kernel: Kernel, height: float, cell: float, k: Array = _WAVENUMBERS) -> Array:
    """The share of a wave on the ground, of k radians per cell, that is left at the detector."""
    radii, signal = kernel.rings(height)
    index, share = _table_position((radii[1:] + radii[:-1]) / (2 * cell))
    rings = np.diff(signal) / signal[-1]
    weights = np.bincount(index, rings * (1 - share), _RADII) + np.bincount(index + 1, rings * share, _RADII)
    return np.interp(k, _WAVENUMBERS[::-1], (_waves() @ weights)[::-1])


class GroupCovariance:
    """Covariances within groups of readings, [groups, members, members], for any prior."""

    def __init__(self, observations: Observations, groups: Array, kernel: Kernel, cell: float) -> None:
        self.groups = groups
        logs = np.log(observations.height)
        classes = min(1 + int(np.ptp(logs) / 0.12), _HEIGHT_CLASSES)
        knots = np.quantile(logs, (np.arange(classes) + 0.5) / classes)
        kind = np.abs(logs[:, None] - knots).argmin(1).astype(np.int32)[groups]
        left = np.array([transfer(kernel, height, cell) for height in np.exp(knots)])
        self._bands = (left[:, None] * left).reshape(classes**2, -1) * _WAVENUMBERS**2 * _STEP / (2 * np.pi)
        x, y = ((observations.xy - observations.xy.mean(0)) / cell).astype(np.float32).T[:, groups]
        distance = np.sqrt((x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2)
        index, self._share = _table_position(distance)
        self._index = (index + (kind[:, :, None] * classes + kind[:, None]) * _RADII).astype(np.intp)
        self.drifts = observations.drift_correlations(groups)

    def table(self, prior: Prior) -> Array:
        return ((self._bands * prior.power(_WAVENUMBERS)) @ _waves()).ravel()

    def looked_up(self, table: Array) -> Array:
        return table.take(self._index) + self._share * np.diff(table).take(self._index)

    def __call__(self, prior: Prior, counting: Array) -> Array:
        table = self.table(prior)
        covariance = self.looked_up(table)
        covariance += sum(np.float32(s**2) * each for s, each in zip(prior.drifts, self.drifts, strict=True))
        # The margin covers the table's rounding, which could otherwise outweigh a tiny noise.
        np.einsum("gii->gi", covariance)[:] += prior.noise(counting)[self.groups] + 2e-5 * table.max()
        return covariance
