"""Stationary random fields, described by their power at each wavenumber."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from radmap_core.physics.lattice import Array

Power = Callable[[Array], Array]  # of the wavenumber in radians per metre


def fast_length(least: int) -> int:
    """The first length from `least` up that transforms quickly."""
    return min(odd << max(1, (-(-least // odd) - 1).bit_length()) for odd in (1, 3, 5, 9, 15, 25, 27))


def wavenumbers(shape: tuple[int, ...], cell: float) -> Array:
    """Radians per metre at each entry of a real 2-D transform."""
    return 2 * np.pi * np.hypot(np.fft.fftfreq(shape[0], cell)[:, None], np.fft.rfftfreq(shape[1], cell))


def matern(length: float, smoothness: float) -> Power:
    """The Matérn spectrum, up to a constant."""
    return lambda k: (1 + (k * length) ** 2 / (2 * smoothness)) ** -(smoothness + 1)


def random_fields(
    power: Power, shape: tuple[int, ...], cell: float, rng: np.random.Generator
) -> Iterator[Array]:
    """Endless Gaussian fields of mean 0 and variance 1."""
    # The margin keeps opposite edges from being neighbours.
    padded = tuple(fast_length(side + min(side, 64)) for side in shape)
    spectrum = power(wavenumbers(padded, cell))
    amplitude = np.sqrt(spectrum / np.fft.irfft2(spectrum, padded)[0, 0]).astype(np.float32)
    while True:
        white = rng.standard_normal(padded, dtype=np.float32)
        yield np.fft.irfft2(np.fft.rfft2(white) * amplitude, padded)[: shape[0], : shape[1]]


@dataclass(frozen=True)
class ErrorSpectrum:
    """How a map's errors hang together, in few enough numbers to travel in its file.

    An inversion knows sums better than cells, so its errors have little power at long wavelengths.
    """

    wavenumber: tuple[float, ...]  # radians per metre, rising
    power: tuple[float, ...]

    @classmethod
    def of(cls, errors: Array, cell: float) -> "ErrorSpectrum":
        """Measure it on a stack of error fields, each divided by its σ, with 0 where there is no map."""
        k = wavenumbers(errors.shape[-2:], cell).ravel()
        power = np.mean(np.abs(np.fft.rfft2(errors)) ** 2, axis=0).ravel()
        ring = np.round(3 * np.log2(1 + k * cell * max(errors.shape[-2:]) / (2 * np.pi))).astype(int)
        count = np.bincount(ring)
        k, power = (np.bincount(ring, values)[count > 0] / count[count > 0] for values in (k, power))
        return cls(tuple(k.tolist()), tuple((power / max(power.max(), 1e-30) + 1e-9).tolist()))

    @classmethod
    def smooth(cls, length: float) -> "ErrorSpectrum":
        """Errors that are alike over about `length` metres."""
        k = np.concatenate([[0], np.geomspace(0.1, 100, 19) / length])
        return cls(tuple(k.tolist()), tuple(matern(length, 1.5)(k).tolist()))

    def __call__(self, k: Array) -> Array:
        known = np.exp(np.interp(k, self.wavenumber, np.log(self.power)))
        # Nothing finer than the measured cells is invented.
        return np.where(k > 1.5 * self.wavenumber[-1], 0, known) if self.wavenumber[-1] else known
