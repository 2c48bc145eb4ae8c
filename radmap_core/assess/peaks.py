"""The peaks of a map that neither its errors nor the ground's own unevenness can explain."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from radmap_core.assess.blur import filled, smoothed
from radmap_core.assess.metrics import robust_spread
from radmap_core.assess.relief import crown, summits
from radmap_core.geo.draws import error_spectrum, without_scale_error
from radmap_core.geo.map import Map
from radmap_core.physics.fields import wavenumbers
from radmap_core.physics.lattice import Array

_WIDTHS = (0.0, 2.0)  # cells of smoothing: a broad, faint peak shows only in the second
# The unevenness that counts as natural, as a share of the level. At the most, a doubling is 5σ.
_LEAST_UNEVEN, _MOST_UNEVEN = 0.02, 0.13


@dataclass(frozen=True)
class Spot:
    x: float
    y: float
    kind: str  # "compact" is too small for the survey to resolve; "area" is a peak of the map
    peak: float
    base: float  # the level of its surroundings
    radius: float  # m: of a circle as large as the ground above half its height
    strength: float  # the excess over `base`, summed over its ground: map unit × m²
    z: float
    at_edge: bool = False


def _knee(base: Array, noise: Array) -> Array:
    return np.maximum(base, 5 * noise) + 1e-30


def significance(excess: Array, base: Array, noise: Array) -> Array:
    """Excess over noise, counted as a ratio once it is large, since errors grow with the value."""
    return _knee(base, noise) / (noise + 1e-30) * np.log1p(excess / _knee(base, noise))


def _roughness(values: Array, usual: float, step: int) -> Array:
    """The σ of a map that states none, from how cells stray from the median about them."""
    level = ndimage.median_filter(filled(values)[::step, ::step], 7, mode="mirror")
    level = level[np.ix_(*(np.arange(side) // step for side in values.shape))]
    size = np.maximum(np.abs(level), usual)
    # By the longer tail: a gridded map is smooth between readings, and rough only on them.
    return size * np.abs(np.nanquantile((values - level) / size, [0.01, 0.99])).max() / 2.33


class Surface:
    """A map on a metric grid, smoothed by `width` cells, with the noise that is left in it."""

    def __init__(self, source: Map, width: float) -> None:
        source = without_scale_error(source)
        self.source, self.values = source, smoothed(source.estimate, width)
        self.usual = float(np.nanmedian(np.abs(self.values)) or np.nanmean(np.abs(self.values)) or 1)
        if source.sigma is None:
            self.noise = _roughness(self.values, self.usual, 1 + int(width / 2))
        else:
            cell = source.grid.lattice.cell
            k = wavenumbers((64, 64), cell)
            power = error_spectrum(source)(k)
            kept = np.sum(power * np.exp(-((k * width * cell) ** 2))) / power.sum()
            self.noise = np.sqrt(smoothed(source.sigma**2, width) * kept)
        self.unevenness = cache(self._unevenness)

    def _unevenness(self, octave: int) -> float:
        """The share by which ground usually departs from its surroundings, at a radius of 2**octave cells."""
        step = max(2**octave // 2, 1)
        sample = self.values[::step, ::step]
        level = smoothed(sample, 2 * 2**octave / step)
        share = ((sample - level) / np.maximum(np.abs(level), self.usual))[np.isfinite(sample)]
        return robust_spread(share) if len(share) else 0.0

    def total_noise(self, noise: Array, base: Array, octave: int) -> Array:
        share = self.unevenness(octave)
        natural = np.clip(share, _LEAST_UNEVEN, _MOST_UNEVEN) * np.abs(base)
        if self.source.sigma is None:  # what looks like unevenness may then be error
            natural = np.maximum(natural, share * self.usual)
        return np.hypot(noise, natural)

    def spots(self, least: float) -> Iterator[Spot]:
        lattice, middle = self.source.grid.lattice, np.nanmedian(self.values)
        tops, saddles = summits(self.values)
        saddles = np.where(np.isnan(saddles), np.nanmin(self.values), saddles)
        peaks = self.values.ravel()[tops]
        quiet = ndimage.minimum_filter(filled(self.noise), 5).ravel()[tops]
        hopeful = peaks - saddles > least * np.maximum(quiet / 2, _LEAST_UNEVEN * np.abs(saddles))
        for top, peak, base in zip(tops[hopeful], peaks[hopeful], saddles[hopeful], strict=True):
            row, column = divmod(int(top), lattice.columns)
            for _ in range(2):  # the surroundings set the half height, which sets the surroundings
                window, cells = crown(self.values, row, column, (peak + base) / 2)
                outside = ~cells & np.isfinite(self.values[window])
                wide = outside.sum() >= cells.sum()
                base = max(base, np.median(self.values[window][outside]) if wide else middle)
                if base >= peak:
                    break
            else:
                radius = math.sqrt(cells.sum() / math.pi)
                noise = np.median(self.noise[window][outside if wide else cells])
                noise = self.total_noise(noise, base, max(round(math.log2(radius)), 0))
                z = float(significance(peak - base, base, noise))
                if z >= least:
                    yield self._spot(window, cells, float(base), radius, z)

    def _spot(self, window: tuple[slice, slice], cells: Array, base: float, radius: float, z: float) -> Spot:
        lattice, values = self.source.grid.lattice, self.source.estimate[window]
        top = np.argmax(np.where(cells, self.values[window], -np.inf))
        x, y = (float(axis[window].ravel()[top]) for axis in lattice.centres())
        surveyed = np.pad(np.isfinite(values), 1)
        skirt = ndimage.distance_transform_edt(~cells) <= max(radius, 1.5)  # holds nearly all of a bell
        strength = float(np.nansum(values[skirt] - base)) * lattice.cell**2
        at_edge = bool((ndimage.binary_dilation(np.pad(cells, 1)) & ~surveyed).any())
        return Spot(
            x, y, "area", float(values[cells].max()), base, radius * lattice.cell, strength, z, at_edge
        )

    def faintest(self, least: float) -> Array:
        """The least excess over its surroundings with which a small peak would be listed."""
        base = smoothed(self.values, 3)
        noise = self.total_noise(smoothed(self.noise + 0 * base, 3), base, 0)
        return _knee(base, noise) * np.expm1(least * noise / _knee(base, noise))


def distinct(spots: list[Spot], apart: float) -> list[Spot]:
    """The spots that are not an earlier one again. A small spot on the flank of a large one is its own."""
    kept: list[Spot] = []
    taken = np.empty((len(spots), 3))
    for spot in spots:
        x, y, radius = taken[: len(kept)].T
        if np.all(np.hypot(x - spot.x, y - spot.y) > np.maximum(np.minimum(radius, spot.radius), apart)):
            taken[len(kept)] = spot.x, spot.y, spot.radius
            kept.append(spot)
    return kept


def map_peaks(source: Map, least: float) -> tuple[list[Spot], Array]:
    """The significant peaks of a map on a metric grid, and the faintest that each cell could have shown."""
    surfaces = [Surface(source, width) for width in _WIDTHS]
    found = [spot for surface in surfaces for spot in sorted(surface.spots(least), key=lambda spot: -spot.z)]
    return distinct(found, 1.5 * source.grid.lattice.cell), surfaces[0].faintest(least)
