"""Robust least squares for a template, under weak priors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import leastsq

from radmap_core.methods.base import Readings
from radmap_core.methods.source_gp.detector import Exposure
from radmap_core.methods.source_gp.sample import Scales, worth
from radmap_core.methods.source_gp.template import Template
from radmap_core.physics.lattice import Array

# A beam's half-angle, penumbra, leakage, skirt and spread: usual values, and the σ of their logs.
BEAM_SHAPE = np.log([np.radians(18), np.radians(2), 0.005, 0.03, 0.5])
_BEAM_SHAPE_SIGMA = [0.7, 0.8, 1.5, 1.5, 0.5]
_ALIKE = 4  # readings that count as one: a template is never exact, and neighbours share its error
_LEAST_SCATTER = 0.02  # of the log readings: no detector is better


@dataclass(frozen=True)
class Prior:
    """Independent Gaussians. They settle what the readings leave open, and hardly move the rest."""

    common: Array
    common_sigma: Array
    centre: complex
    span: float
    strength: float
    core: float

    def of(self, template: Template) -> tuple[Array, Array]:
        """The mean and σ of each entry of the template's vector."""
        mean = [self.centre.real, self.centre.imag, np.log(self.strength), np.log(self.core), 0, *BEAM_SHAPE]
        sigma = [self.span, self.span, 5, 0.7, 1e3, *_BEAM_SHAPE_SIGMA]
        rows = [len(source) for source in template.sources]
        return (
            np.concatenate([self.common, *(mean[:row] for row in rows)]),
            np.concatenate([self.common_sigma, *(sigma[:row] for row in rows)]),
        )


@dataclass(frozen=True)
class Problem:
    exposure: Exposure
    level: Array  # of the readings
    weight: Array
    scales: Scales
    prior: Prior

    @classmethod
    def of(cls, readings: Readings, exposure: Exposure, scales: Scales, prior: Prior) -> "Problem":
        return cls(exposure, scales.level(readings.value), worth(exposure.place, scales.step), scales, prior)

    def frozen(self, template: Template) -> "Problem":
        """With each reading taken at one fixed place: several times quicker, for trying many starts."""
        centres = self.exposure.centres(template.common)
        return replace(self, exposure=Exposure(Readings(centres.real, centres.imag, self.level)))

    def residual(self, template: Template) -> Array:
        return self.level - self.scales.level(self.exposure.expected(template))

    def misfit(self, template: Template) -> float:
        return float(np.average(np.abs(self.residual(template)), weights=self.weight))

    def scatter(self, template: Template) -> float:
        return max(1.48 * float(np.median(np.abs(self.residual(template)))), _LEAST_SCATTER)

    def _terms(self, template: Template, scatter: float) -> tuple[Array, Array]:
        """Terms whose squares sum to the soft-L1 cost, and their derivatives."""
        rate, slopes = self.exposure.slopes(template)
        error = (self.scales.level(rate) - self.level) / scatter
        root = np.sqrt(1 + error * error)
        shrink = np.sqrt(2 / (root + 1))
        weight = np.sqrt(self.weight)
        return weight * error * shrink, slopes * (
            weight / (root * shrink * scatter * (rate + self.scales.floor))
        )

    def solve(self, start: Template, scatter: float, evaluations: int = 30) -> Template:
        """The nearest best fit. Errors beyond `scatter` count in proportion, not squared."""
        mean, sigma = self.prior.of(start)
        pull = np.diag(1 / sigma)
        latest: dict[bytes, tuple[Array, Array]] = {}

        def bounded(vector: Array) -> Template:
            return start.with_vector(vector.clip(mean - 5 * sigma, mean + 5 * sigma))

        def both(vector: Array) -> tuple[Array, Array]:
            if (key := vector.tobytes()) not in latest:
                terms, slopes = self._terms(bounded(vector + start.vector), scatter)
                latest.clear()
                latest[key] = (
                    np.append(terms, (vector + start.vector - mean) / sigma),
                    np.hstack([slopes, pull]),
                )
            return latest[key]

        change = leastsq(
            lambda vector: both(vector)[0],
            np.zeros_like(mean),
            Dfun=lambda vector: both(vector)[1],
            col_deriv=True,
            ftol=1e-4,
            maxfev=evaluations,
            factor=10,
            full_output=True,
        )[0]
        return bounded(change + start.vector)

    def cost(self, template: Template, scatter: float) -> float:
        mean, sigma = self.prior.of(template)
        return float(
            np.sum(self._terms(template, scatter)[0] ** 2) + np.sum(((template.vector - mean) / sigma) ** 2)
        )

    def covariance(self, template: Template) -> Array:
        """Of the template's vector, by Laplace's approximation."""
        scatter = self.scatter(template)
        terms, slopes = self._terms(template, scatter)
        sigma = self.prior.of(template)[1]
        slopes *= sigma[:, None]
        inflation = _ALIKE * max(terms @ terms / self.weight.sum(), 1.0)
        return np.linalg.inv(slopes @ slopes.T / inflation + np.eye(len(sigma))) * np.outer(sigma, sigma)
