"""Smoothing of maps that have holes."""

import numpy as np
from scipy import fft, ndimage, special

from radmap_core.physics.fields import wavenumbers
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array

FWHM = 2.355  # a Gaussian's full width at half maximum, in standard deviations


def smoothed(values: Array, width: float) -> Array:
    """A Gaussian mean of the known cells, `width` cells in standard deviation. Holes stay holes."""
    if width < 0.2:
        return values
    known = np.isfinite(values)
    total, weight = (
        ndimage.gaussian_filter(layer.astype(np.float32), width, mode="constant", truncate=3)
        for layer in (np.where(known, values, 0), known)
    )
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=known)


def filled(values: Array) -> Array:
    """Each hole takes the nearest known value."""
    nearest = ndimage.distance_transform_edt(np.isnan(values), return_distances=False, return_indices=True)
    return values[tuple(nearest)]


def _transfer(kernel: Kernel, height: float, k: Array) -> Array:
    """The share of a ground pattern of wavenumber k that survives at a height: K's Hankel transform."""
    if not height:
        return np.ones_like(k)
    radii, signal = kernel.rings(height)
    share = special.j0(np.outer(k, (radii[1:] + radii[:-1]) / 2)) @ np.diff(signal) / signal[-1]
    return np.minimum.accumulate(share).clip(0)


def seen_from(values: Array, cell: float, kernel: Kernel, low: float, high: float) -> Array:
    """A flat map with the blur of height `low` (0 for the ground itself), given the blur of `high`."""
    margin = min(int(kernel.radius(high, 0.95) / cell) + 1, max(values.shape))
    wide = np.pad(filled(values), margin, mode="edge")
    knots = np.linspace(0, 8 / high, 200)
    ratio = _transfer(kernel, high, knots) / np.maximum(_transfer(kernel, low, knots), 1e-3)
    response = np.interp(wavenumbers(wide.shape, cell), knots, ratio.clip(0, 1), right=0)
    blurred = fft.irfft2(fft.rfft2(wide) * response, wide.shape)[margin:-margin, margin:-margin]
    return np.where(np.isnan(values), np.nan, blurred)
