"""The baselines that are Gaussian processes. Kernels are tuned on a sample, then see every reading."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from radmap_core.physics.lattice import Array

_Surface = Callable[[Array], tuple[Array, Array]]
_TUNING_READINGS = 300
_LENGTHS = (0.01, 100)  # in standard deviations of the positions


def _matern(length: float = 0.3, smoothness: float = 1.5) -> Any:
    return ConstantKernel(1, (1e-4, 100)) * Matern(length, _LENGTHS, smoothness)


def _tuned(kernel: Any, xy: Array, level: Array, seed: int) -> tuple[Any, float]:
    """The kernel with a bias term, and the white-noise variance, by marginal likelihood."""
    rows = np.random.default_rng(seed).permutation(len(xy))[:_TUNING_READINGS]
    whole = kernel + ConstantKernel(1, "fixed") + WhiteKernel(0.05, (1e-4, 10))
    fitted = GaussianProcessRegressor(whole, normalize_y=True).fit(xy[rows], level[rows]).kernel_
    scale = level[rows].var() or 1e-12
    return ConstantKernel(scale) * fitted.k1, scale * fitted.k2.noise_level


def _conditioned(kernel: Any, xy: Array, level: Array, noise: Array | float) -> _Surface:
    model = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(xy, level - level.mean())

    def surface(at: Array) -> tuple[Array, Array]:
        mean, spread = model.predict(at, return_std=True)
        return mean + level.mean(), np.sqrt(spread**2 + np.median(noise))

    return surface


def plain(xy: Array, level: Array, seed: int) -> _Surface:
    kernel, noise = _tuned(_matern(), xy, level, seed)
    return _conditioned(kernel, xy, level, noise)


def multi_kernel(xy: Array, level: Array, seed: int) -> _Surface:
    mixture = _matern(0.1) + _matern(0.4, 2.5) + ConstantKernel(1, (1e-4, 100)) * RBF(1.5, _LENGTHS)
    kernel, noise = _tuned(mixture, xy, level, seed)
    return _conditioned(kernel, xy, level, noise)


def poisson_kriging(xy: Array, level: Array, seed: int) -> _Surface:
    """Each reading's noise goes as 1/(value + 1), within a factor of 3 of the median."""
    kernel, noise = _tuned(_matern(), xy, level, seed)
    return _conditioned(kernel, xy, level, noise * (10 ** (np.median(level) - level)).clip(1 / 3, 3))


def laplace_poisson(xy: Array, level: Array, seed: int) -> _Surface:
    """Values as Poisson counts with a log link. Each Newton step is one weighted GP regression."""
    counts = 10**level - 1
    latent = np.log(counts + 0.5)
    kernel, _ = _tuned(_matern(), xy, latent, seed)
    covariance, mean = kernel(xy), latent.mean()
    for _ in range(30):
        noise = np.exp(-latent)
        working = latent + counts * noise - 1
        step = mean + covariance @ np.linalg.solve(covariance + np.diag(noise), working - mean) - latent
        latent += step.clip(-2, 2)
        if np.abs(step).max() < 1e-3:
            break
    model = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(xy, working - mean)

    def surface(at: Array) -> tuple[Array, Array]:
        mode, spread = model.predict(at, return_std=True)
        rate = np.exp(mode + mean)
        return np.log10(rate + 1), np.sqrt((rate * spread) ** 2 + rate) / (rate + 1) / math.log(10)

    return surface
