"""The footprint operator: from ground on a lattice to the rate at each reading, and its adjoint.

    rate_i = Σ_j ground_j · ∫_cell j K(d) dA / ∫_plane K(d at the reference height) dA

Far ground is smooth to the detector, so the sum runs over a pyramid. The coarsest level holds K out to
where a thousandth of the signal is left. Each finer level holds, in a window around the reading, only what
quintic interpolation from the level above gets wrong. A reading costs under a thousand weights at any size of
survey, so time and memory are linear in readings and cells.
"""

import math
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.physics.pyramid import MARGIN, QUINTIC, Pyramid
from radmap_core.physics.rays import Detectors, Rays
from radmap_core.physics.sparse import SparseMatrix
from radmap_core.physics.terrain import Terrain

_WINDOW = 20  # nodes a side
_PARENTS = _WINDOW // 2 + 6  # coarser nodes that a window is interpolated from
_TOLERANCE = 0.004  # a smaller relative correction is not stored
_NEGLIGIBLE = 5e-7  # nor one below this share of a reading
_TAIL = 0.999
_LOW = 2.5  # below this many cells of height, the nearest cells need quadrature
_CHUNK = 256  # readings weighed at once, to stay in the cache
_BLOCK = 2**17  # readings in one sparse matrix, to stay within 32-bit offsets
_FLAT, _PLAIN = Terrain(), Kernel()


def _interpolation() -> Tensor:
    offset = np.arange(_WINDOW)[:, None] - 2 * (np.arange(_PARENTS) - 3) + 5
    return torch.tensor(
        np.where((offset >= 0) & (offset < 12), QUINTIC[offset.clip(0, 11)], 0), dtype=torch.float32
    )


class _Weigher:
    """Works out the weights of readings on the nodes of a pyramid."""

    def __init__(self, pyramid: Pyramid, rays: Rays, scale: float) -> None:
        self.pyramid, self.rays, self.scale = pyramid, rays, scale
        self.interpolation = _interpolation()

    def matrix(self, detectors: Detectors) -> csr_array:
        count = len(detectors.row)
        parts = [self._entries(detectors[start : start + _CHUNK]) for start in range(0, count, _CHUNK)]
        weights, nodes, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        return csr_array((weights, nodes, starts), shape=(count, sum(self.pyramid.sizes)))

    def _entries(self, detectors: Detectors) -> tuple[Array, Array, Array]:
        count, levels, window = len(detectors.row), len(self.pyramid.shapes), torch.arange(_WINDOW)
        weights = torch.empty(count, levels, _WINDOW, _WINDOW)
        nodes = torch.empty(weights.shape, dtype=torch.int32)
        kept = torch.empty(weights.shape, dtype=torch.bool)
        above: tuple[Tensor, Tensor, Tensor] | None = None
        for level in reversed(range(levels)):
            step = 2**level
            top, left = (
                2 * (((position + 0.5) / step - _WINDOW / 2) / 2).round().long()
                for position in (detectors.row, detectors.column)
            )
            row, column = top + window[:, None], left + window
            signal = self.rays.over_cells(detectors, (row + 0.5) * step - 0.5, (column + 0.5) * step - 0.5)
            if level == 0:
                self._integrate_near_cells(signal, detectors, top, left)
            missing = signal if above is None else signal - self._interpolated(*above, top, left)
            area = self.scale * step**2
            weights[:, level] = missing * area
            kept[:, level] = missing.abs() > _TOLERANCE * signal + _NEGLIGIBLE / area
            (rows, columns), margin = self.pyramid.shapes[level], MARGIN if level else 0
            first = sum(self.pyramid.sizes[:level]) + (row + margin).clamp(0, rows - 1) * columns
            nodes[:, level] = first.int() + (column + margin).clamp(0, columns - 1).int()
            above = signal, top, left
        chosen = np.flatnonzero(kept.numpy())
        counts = np.diff(np.searchsorted(chosen, np.arange(count + 1) * levels * _WINDOW**2))
        return weights.numpy().take(chosen), nodes.numpy().take(chosen), counts

    def _interpolated(
        self, coarse: Tensor, coarse_top: Tensor, coarse_left: Tensor, top: Tensor, left: Tensor
    ) -> Tensor:
        squares = coarse.unfold(1, _PARENTS, 1).unfold(2, _PARENTS, 1)
        down, across = (top // 2 - 3 - coarse_top).ravel(), (left // 2 - 3 - coarse_left).ravel()
        return self.interpolation @ squares[torch.arange(len(coarse)), down, across] @ self.interpolation.T

    def _integrate_near_cells(self, signal: Tensor, detectors: Detectors, top: Tensor, left: Tensor) -> None:
        low = (detectors.height.ravel() < _LOW * self.rays.cell).nonzero().ravel()
        if len(low):
            near, around = detectors[low], torch.arange(-1, 3)
            row, column = near.row.floor() + around[:, None], near.column.floor() + around
            where = low[:, None, None], row.long() - top[low], column.long() - left[low]
            signal[where] = self.rays.over_near_cells(near, row, column)


class Footprint:
    """Flat, endless ground of 1 reads 1 at the reference height. The lattice's edge continues outwards."""

    def __init__(
        self,
        lattice: Lattice,
        x: Array,
        y: Array,
        height: Array | float,
        reference_height: float,
        terrain: Terrain = _FLAT,
        kernel: Kernel = _PLAIN,
        device: torch.device | None = None,
    ) -> None:
        self.lattice, self.count, self.device = lattice, len(x), device or torch.device("cpu")
        heights = np.broadcast_to(height, len(x))
        reach = kernel.radius(float(heights.max()), _TAIL) / lattice.cell
        levels = 1 + max(0, math.ceil(math.log2(reach / (_WINDOW / 2 - 0.5))))
        self._pyramid = Pyramid(lattice.shape, levels, self.device)
        elevation = terrain.elevation
        relief = None if elevation is None or np.ptp(elevation) == 0 else elevation - elevation.mean()
        surfaces = (
            None if a is None else torch.tensor(a, dtype=torch.float32) for a in (relief, terrain.canopy)
        )
        scale = lattice.cell**2 / float(kernel.plane(reference_height))
        weigher = _Weigher(self._pyramid, Rays(lattice.cell, kernel, *surfaces), scale)
        places = torch.tensor(np.array([*lattice.position(x, y), heights]), dtype=torch.float32)
        detectors = Detectors(*places[:, :, None, None])
        self._blocks = [
            SparseMatrix(weigher.matrix(detectors[start : start + _BLOCK]), self.device)
            for start in range(0, self.count, _BLOCK)
        ]

    def forward(self, ground: Tensor) -> Tensor:
        """[..., rows, columns] to [..., readings]."""
        nodes = self._pyramid.stack(ground.reshape(-1, *self.lattice.shape).permute(1, 2, 0).contiguous())
        return torch.cat([block @ nodes for block in self._blocks]).T.reshape(*ground.shape[:-2], self.count)

    def adjoint(self, rates: Tensor) -> Tensor:
        """[..., readings] to [..., rows, columns]."""
        parts = zip(self._blocks, rates.reshape(-1, self.count).T.split(_BLOCK), strict=True)
        first, *others = (block.transposed @ part for block, part in parts)
        ground = self._pyramid.collapse(sum(others, first)).permute(2, 0, 1)
        return ground.reshape(*rates.shape[:-1], *self.lattice.shape).contiguous()

    def __call__(self, ground: Tensor) -> Tensor:
        """`forward`, with gradients."""
        return _Differentiable.apply(ground, self)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, ground: Tensor, footprint: Footprint) -> Tensor:
        context.footprint = footprint
        return footprint.forward(ground)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.footprint.adjoint(gradients[0]), None
