"""Simulated sites: hills, water, and many kinds of contaminated ground.

Sizes scale with `detail`, the finest scale in metres that is drawn, so one recipe serves any height.
"""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from radmap_core.physics.fields import matern, random_fields
from radmap_core.physics.lattice import Array, Lattice

KINDS = ("mixed", "plumes", "fallout", "parcels", "ditches", "particles", "uniform")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


class Landscape:
    """Draws features on a lattice, about as many on each square of 100 × 100 details."""

    def __init__(self, lattice: Lattice, detail: float, rng: Generator) -> None:
        self.lattice, self.detail, self.rng = lattice, detail, rng
        self.x, self.y = lattice.centres()

    def field(self, length: float, smoothness: float) -> Array:
        power = matern(length * self.detail, smoothness)
        return next(random_fields(power, self.lattice.shape, self.lattice.cell, self.rng))

    def hills(self, slope: float) -> Array:
        """Elevations whose typical gradient is `slope`."""
        shape = self.field(self.rng.uniform(20, 50), 4)
        return (shape - shape.min()) * slope / np.hypot(*np.gradient(shape, self.lattice.cell)).mean()

    def water(self) -> Array:
        """The share of each cell under a river through the middle, and perhaps under lakes."""
        west, south, east, north = self.lattice.bounds
        middle = np.array([west + east, south + north]) / 2 + self.rng.normal(0, 8 * self.detail, 2)
        half_width = log_uniform(self.rng, 0.7, 3.5) * self.detail
        share = self._edge(half_width - self._from_winding_line(middle, np.hypot(east - west, north - south)))
        if self.rng.random() < 0.25:
            lakes = self.field(15, 4)
            share = np.maximum(share, self._edge((lakes - 1.7) * 12 * self.detail))
        return share

    def contamination(self, kind: str, water: Array | None) -> Array:
        """Relative strengths, with a median of about 1 on land."""
        rng, mixed = self.rng, kind == "mixed"

        def has(chance: float, *kinds: str) -> bool:
            return rng.random() < chance if mixed else kind in kinds

        ground = np.ones(self.lattice.shape)
        if has(0.65, "fallout", "parcels", "ditches"):
            ground *= np.exp(
                rng.uniform(0.2, 0.8) * self.field(log_uniform(rng, 5, 35), log_uniform(rng, 0.5, 2.5))
            )
        elif has(0.6, "particles"):
            ground *= np.exp(rng.uniform(0.03, 0.4) * self.field(log_uniform(rng, 20, 60), 2))
        if has(0.4, "plumes"):
            ground += self._plumes()
        if water is not None and water.max() > 0.5 and has(0.45, "fallout"):
            away = distance_transform_edt(water < 0.5) * self.lattice.cell / self.detail
            profile = np.exp(-((away / rng.uniform(1.5, 6)) ** rng.uniform(1, 2)))
            ground *= 1 + log_uniform(rng, 0.5, 4) * profile * np.exp(rng.uniform(0, 0.5) * self.field(20, 2))
        if has(0.55, "fallout", "parcels"):
            self._parcels(ground, 12 if kind == "parcels" else rng.uniform(2, 10))
        if has(0.08):
            ground *= self._patchwork()
        if has(0.2, "ditches"):
            ground *= self._ditches()
        if has(0.25, "particles"):
            ground += self._particles()
        if water is not None:
            ground *= 1 - water * (1 - log_uniform(rng, 0.01, 0.12))
        return ground

    def _edge(self, inside: Array) -> Array:
        return np.clip(0.5 + inside / self.lattice.cell, 0, 1)

    def _places(self, density: float) -> Array:
        west, south, east, north = self.lattice.bounds
        count = 1 + self.rng.poisson(density * (east - west) * (north - south) / (100 * self.detail) ** 2)
        return self.rng.uniform((west, south), (east, north), (count, 2))

    def _around(self, place: Array, radius: float) -> tuple[tuple[slice, slice], Array, Array]:
        """The cells near a place, and their offsets in details along two axes turned at random."""
        row, column = self.lattice.index(place[0], place[1])
        cells = int(radius * self.detail / self.lattice.cell) + 2
        near = slice(max(row - cells, 0), row + cells), slice(max(column - cells, 0), column + cells)
        offset = (self.x[near] - place[0] + 1j * (self.y[near] - place[1])) / self.detail
        offset = offset * np.exp(1j * self.rng.uniform(0, 2 * np.pi))
        return near, offset.real, offset.imag

    def _from_winding_line(self, middle: Array, length: float) -> Array:
        rng = self.rng
        along = np.arange(-length, length, self.lattice.cell / 2)
        waves = [(log_uniform(rng, 25, 130) * self.detail, rng.uniform(0, 2 * np.pi)) for _ in range(2)]
        across = sum(
            rng.uniform(0, 0.12) * size * np.sin(2 * np.pi * along / size + phase) for size, phase in waves
        )
        line = (along + 1j * across) * np.exp(1j * rng.uniform(0, np.pi)) + complex(*middle)
        tree = cKDTree(np.column_stack([line.real, line.imag]))
        return tree.query(np.stack([self.x, self.y], -1), distance_upper_bound=6 * self.detail)[0]

    def _plumes(self) -> Array:
        rng, total = self.rng, np.zeros(self.lattice.shape)
        size, strength = log_uniform(rng, 3, 9), log_uniform(rng, 1.5, 8)
        stretch, pointed = rng.choice([0, 0.5]), rng.choice([1, 1, 0.7])
        for place in self._places(log_uniform(rng, 3, 16)):
            width, aspect = size * log_uniform(rng, 0.55, 1.7), np.exp(stretch * abs(rng.normal()))
            near, u, v = self._around(place, 6 * width * aspect)
            squared = ((u / aspect) ** 2 + (v * aspect) ** 2) / (2 * width**2)
            total[near] += strength * rng.uniform(0.25, 1.5) * np.exp(-(squared**pointed))
        return total

    def _parcels(self, ground: Array, density: float) -> None:
        """Sharp-edged plots, most of them cleaned and a few of them stores of waste."""
        rng, factor = self.rng, np.ones(ground.shape)
        for place in self._places(density):
            length, width = rng.uniform(2, 10, 2)
            near, u, v = self._around(place, np.hypot(length, width))
            inside = np.minimum(length - abs(u), width - abs(v))
            if rng.random() < 0.2:  # not every plot has four sides
                inside = np.minimum(inside, rng.uniform(0, 4) - (u + v * rng.normal()) / 1.5)
            level = rng.uniform(0.08, 0.5) if rng.random() < 0.88 else rng.uniform(1.5, 3)
            factor[near] *= 1 + (level - 1) * self._edge(inside * self.detail)
        ground *= np.maximum(factor, 0.03)

    def _patchwork(self) -> Array:
        """Fields, woods and villages that each kept their own share of the fallout."""
        places = self._places(log_uniform(self.rng, 10, 60))
        owner = cKDTree(places).query(np.stack([self.x, self.y], -1))[1]
        return np.exp(self.rng.normal(0, self.rng.uniform(0.2, 0.6), len(places)))[owner]

    def _ditches(self) -> Array:
        """Ditches that gather run-off, and roads that shed it."""
        rng, factor = self.rng, np.ones(self.lattice.shape)
        for place in self._places(rng.uniform(1, 4)):
            length, half_width = rng.uniform(10, 50), rng.uniform(0.3, 1)
            near, u, v = self._around(place, length)
            inside = np.minimum(length - abs(u), half_width - abs(v - rng.normal(0, 0.004) * u**2))
            level = log_uniform(rng, 2, 8) if rng.random() < 0.7 else 0.2
            factor[near] *= 1 + (level - 1) * self._edge(inside * self.detail)
        return factor

    def _particles(self) -> Array:
        rng, total = self.rng, np.zeros(self.lattice.shape)
        size, strength = log_uniform(rng, 0.3, 1.5), log_uniform(rng, 30, 500)
        for place in self._places(log_uniform(rng, 1, 12)):
            width = max(size * log_uniform(rng, 0.75, 1.3), 0.4 * self.lattice.cell / self.detail)
            near, u, v = self._around(place, 5 * width)
            peak = strength * log_uniform(rng, 0.3, 2) / (2 * np.pi * width**2)
            total[near] += peak * np.exp(-(u**2 + v**2) / (2 * width**2))
        return total
