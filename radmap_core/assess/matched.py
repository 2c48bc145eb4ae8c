"""A matched filter for point sources, on one patch of a survey.

The log of the readings is taken as Gaussian with covariance C: ground that varies at several scales, errors
along each line, and noise, each with a variance fitted to this patch. A source of strength S adds about S·k,
where k is its footprint over the local level. Then Ŝ = kᵀC⁻¹y / kᵀC⁻¹k, with σ = (kᵀC⁻¹k)^−½.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.spatial import distance

from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array

_ANY_LEVEL = 10.0  # a variance so large that the mean is free
_TENTATIVE = 3.3  # σ: such a source is taken out before the variances are fitted again
_STRONG = 0.5  # the log of the rise above which a source is strong
_MOST_SOURCES = 10
_USUAL_DIP = 3.3  # σ: the deepest that chance leaves near a place
_LEAST_NOISE = 0.003  # no real detector repeats better


@dataclass(frozen=True)
class Samples:
    """Readings pooled in small cells."""

    xy: Array
    value: Array  # above 0
    level: Array  # the usual value nearby
    height: Array
    count: Array
    line: Array
    even: Array  # the log of what even ground would give, as heights, terrain and water make it vary

    def __getitem__(self, rows: Array) -> "Samples":
        return Samples(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Find:
    place: int  # among the candidates
    strength: float
    z: float


def _inverse(matrix: Array) -> Array:
    upper = lapack.dpotri(lapack.dpotrf(matrix)[0])[0]
    return upper + np.triu(upper, 1).T


def _components(samples: Samples) -> Array:
    apart = distance.cdist(samples.xy, samples.xy) / np.median(samples.height)
    smooth = [(1 + apart / n + (apart / n) ** 2 / 3) * np.exp(-apart / n) for n in (1.5, 5, 17)]
    same_line = samples.line[:, None] == samples.line
    even = samples.even - samples.even.mean()
    return np.array(
        [
            np.diag(1 / samples.count),
            np.diag(np.median(samples.level) / samples.level / samples.count),
            (1 + apart**2 / 4) ** -1.5,  # ground as rough as can be, through the footprint
            *smooth,
            same_line * smooth[0],
            same_line * smooth[2],
            np.outer(even, even) / (even.var() + 1e-6),
        ]
    )


@dataclass(frozen=True)
class _Source:
    place: int
    strength: float
    bump: Array  # what it adds to the log of each sample
    slack: Array  # the covariance that stands for errors in its strength, position and width


class Patch:
    def __init__(self, samples: Samples, places: Array, kernel: Kernel, plane: float) -> None:
        self.samples, self.places, self.kernel, self.plane = samples, places, kernel, plane
        self.height = float(np.median(samples.height))
        self.signal = np.log(samples.value) - np.log(samples.value).mean()
        self.components = _components(samples)
        self.variances = np.full(len(self.components), (self.signal.var() + 1e-8) / 100)
        self.templates = self._template(places)
        self.sources: list[_Source] = []
        self._refit(12)

    def _template(self, places: Array, deeper: float = 1.0) -> Array:
        height = self.samples.height * deeper
        slant = np.hypot(distance.cdist(places, self.samples.xy), height)
        return self.kernel(slant, height / slant) / self.plane / self.samples.level

    def _refit(self, rounds: int) -> None:
        """Climb the likelihood: scale each variance by what the data show of it over what is expected."""
        self.left = self.signal - sum(source.bump for source in self.sources)
        fixed = _ANY_LEVEL + _LEAST_NOISE**2 * np.eye(len(self.left)) + sum(s.slack for s in self.sources)
        flat = self.components.reshape(len(self.variances), -1)
        self.variances = np.maximum(self.variances, self.variances[:2].sum() / 10)  # 0 could never grow back
        for done in range(rounds + 1):
            self.covariance = fixed + np.tensordot(self.variances, self.components, 1)
            self.precision = _inverse(self.covariance)
            if done < rounds:
                weights = self.precision @ self.left
                shown, expected = flat @ np.outer(weights, weights).ravel(), flat @ self.precision.ravel()
                self.variances *= np.clip(shown / np.maximum(expected, 1e-30), 0.1, 10)

    def _scores(self, precision: Array) -> tuple[Array, Array]:
        weighted = self.templates @ precision
        sigma = np.maximum(np.sum(weighted * self.templates, axis=1), 1e-60) ** -0.5
        return weighted @ self.left * sigma, sigma

    def _source_at(self, place: int, guess: float) -> _Source:
        strengths = guess * np.geomspace(0.5, 300, 60)
        bumps = np.log1p(np.outer(strengths, self.templates[place]))
        left = self.left - bumps
        best = np.sum(left @ self.precision * left, axis=1).argmin()
        here = self.places[[place]]
        others = np.vstack([self._template(here + np.eye(2) * self.height / 3), self._template(here, 1.5)])
        errors = np.vstack([bumps[best], np.log1p(strengths[best] * others) - bumps[best]])
        strength = self._plain_strength(place) if bumps[best].max() > _STRONG else 0
        return _Source(place, max(strength, float(strengths[best])), bumps[best], errors.T @ errors)

    def _plain_strength(self, place: int) -> float:
        """By least squares over a sloping plane, since a strong source raises the local level itself."""
        offset = self.samples.xy - self.places[place]
        near = np.argsort(np.hypot(*offset.T))[:60]
        footprint = self.templates[place] * self.samples.level
        design = np.column_stack([footprint / footprint.max(), np.ones(len(offset)), offset])
        return float(np.linalg.lstsq(design[near], self.samples.value[near])[0][0] / footprint.max())

    def _score(self, source: _Source) -> float:
        weights = np.linalg.solve(self.covariance - source.slack, source.bump)
        return float(weights @ (self.left + source.bump) / np.sqrt(weights @ source.bump))

    def _caution(self) -> Array:
        """A divisor of z. A deep dip, as over an unmapped river, shows ground rougher than the patch's."""
        z = self._scores(self.precision)[0]
        dips = z < -_USUAL_DIP
        if not dips.any():
            return np.ones(len(z))
        apart = distance.cdist(self.places, self.places[dips])
        return np.max((apart < 4 * self.height) * -z[dips] / _USUAL_DIP, axis=1).clip(1)

    def search(self, least: float) -> tuple[list[Find], Array]:
        """The sources of at least `least` σ, and the strength at each place that is found 19 times in 20."""
        while len(self.sources) < _MOST_SOURCES:
            z, sigma = self._scores(self.precision)
            place = int(z.argmax())
            if z[place] < _TENTATIVE:
                break
            self.sources.append(self._source_at(place, z[place] * sigma[place]))
            self._refit(4)
        # Taking out mere bumps makes the ground look smoother than it is, so they go back in.
        while True:
            caution = self._caution()
            finds = [Find(s.place, s.strength, self._score(s) / caution[s.place]) for s in self.sources]
            if all(find.z >= least for find in finds):
                break
            del self.sources[int(np.argmin([find.z for find in finds]))]
            self._refit(4)
        top = self.templates.max(axis=1)
        sigma = self._scores(_inverse(self.covariance - sum(source.slack for source in self.sources)))[1]
        return finds, np.expm1(np.minimum((least + 1.645) * sigma * caution * top, 20)) / top
