"""The field of point sources, bare or collimated, and its derivatives.

    rate = background + Σ strength · g(θ) · exp(−µr) / (r² + core²)

r is the distance from a source in metres, and θ the angle off its axis. A bare source has g = 1. A beam has

    g = d + (1 − d) · sigmoid((half_angle − |θ|) / penumbra)
    d = leakage + skirt · exp((cos θ − 1) / spread²)

where the skirt is what the collimator and the room scatter forwards. It knows of no walls.
"""

from dataclasses import dataclass, replace

import numpy as np

from radmap_core.physics.lattice import Array

# A source is a row of numbers. All but the position and the direction are logarithms.
X, Y, STRENGTH, CORE, DIRECTION, HALF_ANGLE, PENUMBRA, LEAKAGE, SKIRT, SPREAD = range(10)
BARE, BEAM = 4, 10  # the lengths of their rows


def source_rate(source: Array, place: Array, mu: float, slopes: Array | None = None) -> Array:
    """The rate at places x + iy. `slopes`, if given, is filled with the derivative by each parameter."""
    east, north = place.real - source[X], place.imag - source[Y]
    square = east * east + north * north + 1e-12
    distance, core = np.sqrt(square), np.exp(2 * source[CORE])
    inverse = 1 / (square + core)
    rate = bare = np.exp(source[STRENGTH] - mu * distance) * inverse
    if len(source) == BEAM:
        cos, sin = np.cos(source[DIRECTION]), np.sin(source[DIRECTION])
        along, across = east * cos + north * sin, north * cos - east * sin
        angle = np.arctan2(across, along)
        half, penumbra, leakage, skirt, spread = np.exp(source[HALF_ANGLE:])
        inside = (half - np.abs(angle)) / penumbra
        lit = 0.5 + 0.5 * np.tanh(inside / 2)
        falloff = (along / distance - 1) / spread**2
        scattered = skirt * np.exp(falloff)
        beam, dark = bare * (1 - leakage - scattered) * lit, bare * (1 - lit)
        rate = beam + bare * (leakage + scattered)
    if slopes is None:
        return rate
    inward = rate * (2 * inverse + mu / distance)
    slopes[X], slopes[Y] = inward * east, inward * north
    slopes[STRENGTH], slopes[CORE] = rate, rate * inverse * (-2 * core)
    if len(source) == BEAM:
        edge = beam * (1 - lit)
        slopes[HALF_ANGLE], slopes[PENUMBRA] = edge * (half / penumbra), -edge * inside
        slopes[LEAKAGE], slopes[SKIRT] = dark * leakage, dark * scattered
        slopes[SPREAD] = -2 * falloff * slopes[SKIRT]
        slopes[DIRECTION] = edge * np.sign(angle) / penumbra + slopes[SKIRT] * across / (distance * spread**2)
        turn = slopes[DIRECTION] / square
        slopes[X] -= turn * north
        slopes[Y] += turn * east
    return rate


@dataclass(frozen=True)
class Template:
    """`common` holds the log of the background, then whatever describes the detector."""

    common: Array
    sources: tuple[Array, ...] = ()
    mu: float = 0.0

    @property
    def vector(self) -> Array:
        return np.concatenate([self.common, *self.sources])

    @property
    def starts(self) -> list[int]:
        """Where each source's row begins in `vector`."""
        return np.cumsum([len(self.common), *map(len, self.sources)])[:-1].tolist()

    def with_vector(self, vector: Array) -> "Template":
        rows, start = [], len(self.common)
        for source in self.sources:
            rows.append(vector[start : start + len(source)])
            start += len(source)
        return replace(self, common=vector[: len(self.common)], sources=tuple(rows))

    def rate(self, place: Array) -> Array:
        background = np.full(place.shape, np.exp(self.common[0]))
        return sum((source_rate(source, place, self.mu) for source in self.sources), background)

    def without(self, number: int) -> "Template":
        return replace(self, sources=self.sources[:number] + self.sources[number + 1 :])

    def lights(self, number: int) -> bool:
        """Whether the other beams outshine the background where this source stands."""
        beams = replace(self, sources=tuple(row for row in self.without(number).sources if len(row) == BEAM))
        place = np.array(complex(*self.sources[number][:2]))
        return bool(beams.rate(place) > 4 * np.exp(self.common[0]))

    def slopes(self, place: Array) -> tuple[Array, Array, Array]:
        """The rate, its derivative by each entry of `vector`, and its gradient in space as x + iy."""
        slopes = np.empty((len(self.vector), *place.shape))
        rate, gradient = np.full(place.shape, np.exp(self.common[0])), np.zeros(place.shape, complex)
        slopes[0], slopes[1 : len(self.common)] = rate, 0
        for start, source in zip(self.starts, self.sources, strict=True):
            rate += source_rate(source, place, self.mu, slopes[start : start + len(source)])
            gradient.real -= slopes[start + X]
            gradient.imag -= slopes[start + Y]
        return rate, slopes, gradient
