"""What a meter held at 1 m sees of a ground map."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.ndimage import distance_transform_edt

from radmap_core import feedback
from radmap_core.geo.draws import draw_maps, without_scale_error
from radmap_core.geo.map import Map
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array, Lattice

_DRAWS, _DRAWS_FOR_SPECTRUM = 48, 4


def one_metre_view(lattice: Lattice, kernel: Kernel, known: Array | None = None) -> Callable[[Array], Array]:
    """The footprint at 1 m over every cell's centre, scaled so that even ground keeps its value.

    The ground is taken as level and the meter as under the canopy, so one reading's footprint serves all
    cells. Ground that is not `known` continues as the nearest that is: it never counts as clean.
    """
    import torch

    from radmap_core.physics.footprint import Footprint

    reach = max(1, min(int(kernel.radius(1.0, 0.995) / lattice.cell) + 1, max(lattice.shape)))
    around = Lattice(-lattice.cell / 2, lattice.cell / 2, lattice.cell, 1, 1).padded(reach)
    origin = np.zeros(1)
    footprint = Footprint(around, origin, origin, np.ones(1), 1.0, kernel=kernel, device=torch.device("cpu"))
    weights = footprint.adjoint(torch.ones(1)).numpy().astype(float)
    shape = [fft.next_fast_len(side + 2 * reach, real=True) for side in lattice.shape]
    transfer = fft.rfft2(weights / weights.sum(), shape)
    nearest: tuple[Array | slice, ...] = (slice(None), slice(None))
    if known is not None and not known.all():
        nearest = tuple(distance_transform_edt(~known, return_distances=False, return_indices=True))

    def view(ground: Array) -> Array:
        wide = np.pad(ground[nearest].astype(float), reach, mode="edge")
        seen = fft.irfft2(fft.rfft2(wide, shape) * transfer, shape)
        return seen[2 * reach :, 2 * reach :][: lattice.rows, : lattice.columns]

    return view


def at_one_metre(source: Map, kernel: Kernel, seed: int = 0) -> Map:
    """A ground map on a metric grid as seen from 1 m, still in its own unit, with σ from plausible maps."""
    known = np.isfinite(source.estimate)
    view = one_metre_view(source.grid.lattice, kernel, known)
    estimate = np.where(known, view(source.estimate), np.nan)
    if source.sigma is None:
        return replace(source, estimate=estimate)
    own = without_scale_error(source)
    draws = draw_maps(own, _DRAWS, seed)
    before, after, kept = np.zeros(known.shape), np.zeros(known.shape), list[Array]()
    for _, draw in zip(feedback.steps(range(_DRAWS), "Carrying σ"), draws, strict=True):
        error = draw - source.estimate
        seen = view(error)
        before += error**2
        after += seen**2
        kept = [*kept, seen.astype(np.float32)][:_DRAWS_FOR_SPECTRUM]
    # The draws say only how much of the error averages out: that ratio has far less sampling noise than σ.
    local = (
        view(own.bands["sigma"].values).clip(0) * np.sqrt(after) / np.maximum(view(np.sqrt(before)), 1e-30)
    )
    scaled = np.where(known, np.array(kept) / np.maximum(local, 1e-30), 0)
    errors = ErrorSpectrum.of(scaled, source.grid.lattice.cell)
    return replace(
        source, estimate=estimate, sigma=np.hypot(local, source.scale_error * estimate), errors=errors
    )
