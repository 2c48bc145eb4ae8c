"""A fitted template with its residual field: maps and readings, and how sure they are."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.methods.base import Context, Estimate, Readings, height_gain
from radmap_core.methods.source_gp.detector import Detector
from radmap_core.methods.source_gp.gate import AROUND
from radmap_core.methods.source_gp.residual import Excesses, ResidualField, fit_variances
from radmap_core.methods.source_gp.sample import Scales, worth
from radmap_core.methods.source_gp.template import Template
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array, Lattice

_CHUNK = 4096  # points at a time, which fit a core's cache
_DRAWS = 12  # pairs of plausible templates
_WIDEST = 4.0  # variance of a log: a factor of 50 at 2σ already says that nothing is known
_BLOCK = 512  # cells a side that are mapped at a time
_COUNTING, _POSITION = 0, 1  # causes of scatter; the third is the same everywhere


class LogModel(ABC):
    """Gaussian in log(rate + floor). Its estimate is the median, which a wide σ does not inflate."""

    def __init__(self, context: Context, scales: Scales) -> None:
        self.context, self.scales = context, scales
        self.settings: dict[str, Any] = {"floor": scales.floor}

    @abstractmethod
    def _level_at(self, points: Readings, noise: bool) -> tuple[Array, Array]:
        """The mean and variance of the log: of a reading, or without `noise` of the rate itself."""

    def _at(self, points: Readings, noise: bool) -> tuple[Array, Array]:
        level, variance = self._level_at(points, noise)
        middle, variance = np.exp(level), np.minimum(variance, _WIDEST)
        # The root mean square of a log-normal about its median.
        sigma = middle * np.sqrt(np.expm1(2 * variance) - 2 * np.expm1(variance / 2))
        return np.maximum(middle - self.scales.floor, 0), sigma

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        value, sigma = np.full((2, *lattice.shape), np.nan, np.float32)
        blocks = [(where, block) for where, block in lattice.blocks(_BLOCK) if wanted[where].any()]
        for where, block in feedback.steps(blocks, "Source model"):
            cells = wanted[where]
            x, y = (each[cells] for each in block.centres())
            value[where][cells], sigma[where][cells] = self._at(Readings(x, y, x), noise=False)
        return Estimate(value, sigma, ErrorSpectrum.smooth(max(self.context.spacing, lattice.cell)))

    def predict(self, points: Readings) -> Estimate:
        value, sigma = self._at(points, noise=True) * height_gain(points, self.context)
        return Estimate(value, sigma)


class SourceModel(LogModel):
    def __init__(
        self,
        readings: Readings,
        context: Context,
        scales: Scales,
        template: Template,
        covariance: Array,
        detector: Detector,
    ) -> None:
        super().__init__(context, scales)
        self.template, self.detector = template, detector
        sigma = np.sqrt(covariance.diagonal())
        variances, axes = np.linalg.eigh(covariance / np.outer(sigma, sigma))
        draws = np.random.default_rng(context.seed).standard_normal((_DRAWS, len(variances)))
        draws = draws * np.sqrt(variances.clip(0)) @ axes.T * sigma
        self.draws = [template.with_vector(template.vector + draw) for draw in np.vstack([draws, -draws])]

        place, level, causes, _ = self._template_at(readings, [])
        residual = scales.level(readings.value) - level
        rows = slice(None, None, len(readings) // 20_000 + 1)
        self.shares = fit_variances(causes[:, rows], residual[rows], worth(place[rows], scales.step))
        variance = self.shares @ causes
        self.field = ResidualField(place, residual, variance, scales.step)
        # A high reading within a step of a beam is the beam's.
        high = np.flatnonzero(residual > 0.3)
        nearby = [template.rate(place[high] + scales.step * way) for way in AROUND]
        excess = scales.level(readings.value[high]) - np.maximum(level[high], scales.level(np.max(nearby, 0)))
        self.excesses = Excesses(place[high], excess, variance[high], self.field, 1.5 * scales.step)
        self.tree = cKDTree(readings.xy, balanced_tree=False)
        self.closest = self.tree.query([source[:2] for source in template.sources], [3])[0][:, 0]
        self.settings |= self.field.settings | {"unexplained_readings": len(self.excesses.excess)}

    def _template_at(self, points: Readings, draws: list[Template]) -> tuple[Array, Array, Array, Array]:
        """Each point's true place, its level, the causes of its scatter, and the variance over `draws`."""
        place, (level, doubt) = np.empty(len(points), complex), np.zeros((2, len(points)))
        causes = np.ones((3, len(points)))
        nudges = self.scales.step / 3 * np.array([1, 1j, -1, -1j])
        for start in range(0, len(points), _CHUNK):
            rows = slice(start, start + _CHUNK)
            exposure = self.detector.exposure(points[rows])
            places = exposure.places(self.template.common)
            rate = exposure.shares @ self.template.rate(places)
            place[rows], level[rows] = exposure.shares @ places, self.scales.level(rate)
            nudged = [self.scales.level(exposure.shares @ self.template.rate(places + by)) for by in nudges]
            causes[_COUNTING, rows] = rate * self.scales.floor / (rate + self.scales.floor) ** 2
            causes[_POSITION, rows] = np.mean((nudged - level[rows]) ** 2, axis=0)
            for draw in draws:
                doubt[rows] += (self.scales.level(exposure.expected(draw)) - level[rows]) ** 2 / len(draws)
        return place, level, causes, doubt

    def _unseen(self, place: Array, distance: Array) -> Array:
        """The variance from what no reading could have shown, `distance` metres from the nearest."""
        # Well away from the track, a source too weak to have been noticed could raise the rate.
        variance = (0.5 * np.log(np.maximum(distance / max(2.0, self.context.spacing), 1))) ** 2
        # Nearer to a source than the detector came, its shielding and its size are a guess.
        for source, closest in zip(self.template.sources, self.closest, strict=True):
            nearness = 1.5 * closest / (np.abs(place - complex(*source[:2])) + self.scales.step)
            variance += np.log(np.maximum(nearness, 1)) ** 2 * distance / (distance + 2 * self.scales.step)
        return variance

    def _level_at(self, points: Readings, noise: bool) -> tuple[Array, Array]:
        place, level, causes, variance = self._template_at(points, self.draws)
        field, field_variance, _ = self.field.at(place)
        variance += field_variance + self._unseen(place, self.tree.query(points.xy)[0])
        variance += self.shares @ causes if noise else self.shares[_POSITION] * causes[_POSITION]
        excess, excess_variance = self.excesses.at(place)
        return level + field + excess, variance + excess_variance
