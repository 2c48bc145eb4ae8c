"""The signal along the ray from a patch of ground to the detector: air, ridges and canopy."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from radmap_core.physics.kernels import CANOPY_ATTENUATION, Kernel

_RIDGE_STOPS = (0.12, 0.3, 0.5, 0.75)  # shares of the way from the ground to the detector
_RIDGE_SOFTNESS = 0.03  # radians below the horizon over which ground fades from view
_CANOPY_STEPS = 5
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@dataclass(frozen=True)
class Detectors:
    """Positions as fractional rows and columns, and heights in metres; each is [readings, 1, 1]."""

    row: Tensor
    column: Tensor
    height: Tensor

    def __getitem__(self, which: Tensor | slice) -> "Detectors":
        return Detectors(self.row[which], self.column[which], self.height[which])


def _bilinear(field: Tensor, row: Tensor, column: Tensor) -> Tensor:
    rows, columns = field.shape
    across = (column.clamp(0, columns - 1) * 2 + 1) / columns - 1
    down = (row.clamp(0, rows - 1) * 2 + 1) / rows - 1
    where = torch.stack(torch.broadcast_tensors(across, down), -1)
    return grid_sample(field[None, None], where.view(1, 1, -1, 2), align_corners=False).view(where.shape[:-1])


class Rays:
    """Targets are fractional rows [readings, m, 1] and columns [readings, 1, m]."""

    def __init__(self, cell: float, kernel: Kernel, elevation: Tensor | None, canopy: Tensor | None) -> None:
        self.cell, self.kernel, self.elevation, self.canopy = cell, kernel, elevation, canopy
        self.tree_top = 0.0 if canopy is None else float(canopy.max())
        self.steepest = 0.0
        if elevation is not None and min(elevation.shape) > 1:
            down, across = (float(elevation.diff(dim=axis).abs().max()) for axis in (0, 1))
            self.steepest = float(np.hypot(down, across)) / cell

    def at_points(self, detectors: Detectors, row: Tensor, column: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """K at each target, with the squared distance on the map and the slant distance."""
        flat = ((row - detectors.row) * self.cell) ** 2 + ((column - detectors.column) * self.cell) ** 2
        rise, ground = detectors.height, None
        if self.elevation is not None:
            ground = _bilinear(self.elevation, row, column)
            rise = rise + _bilinear(self.elevation, detectors.row, detectors.column) - ground
        slant = (flat + rise**2).sqrt()
        signal = self.kernel(slant, rise / slant)
        if ground is not None and 2 * self.steepest * float(flat.max()) ** 0.5 > float(
            detectors.height.min()
        ):
            signal = signal * self._in_view(detectors, row, column, ground, rise, flat)
        if self.tree_top > 0:
            signal = signal * torch.exp(-CANOPY_ATTENUATION * slant * self._in_canopy(detectors, row, column))
        return signal, flat, slant

    def over_cells(self, detectors: Detectors, row: Tensor, column: Tensor) -> Tensor:
        """The mean of K over a cell at each target, from its curvature: good from two cells away."""
        signal, flat, slant = self.at_points(detectors, row, column)
        inverse = 1 / slant
        fall, level = self.kernel.mu + 2 * inverse, flat * inverse**2
        curvature = (fall**2 + 2 * inverse**2) * level - fall * inverse * (2 - level)
        return signal * (1 + curvature * (self.cell**2 / 24)).clamp(0.5, 2)

    def over_near_cells(self, detectors: Detectors, row: Tensor, column: Tensor) -> Tensor:
        """The same mean by quadrature, with nodes that crowd under the detector, however low it is."""
        nodes, weights = (torch.as_tensor(a, dtype=row.dtype, device=row.device) for a in (_NODES, _WEIGHTS))
        height = detectors.height / self.cell

        def along(centres: Tensor, origin: Tensor) -> tuple[Tensor, Tensor]:
            low, high = (torch.asinh((centres - origin + edge) / height) for edge in (-0.5, 0.5))
            u = (high + low) / 2 + (high - low) / 2 * nodes
            return (origin + height * u.sinh()).flatten(1), height * u.cosh() * (high - low) / 2 * weights

        rows, row_weights = along(row, detectors.row)
        columns, column_weights = along(column.mT, detectors.column)
        signal = self.at_points(detectors, rows[:, :, None], columns[:, None, :])[0]
        signal = signal.view(*row_weights.shape, *column_weights.shape[1:])
        return ((signal * column_weights[:, None, None]).sum(4) * row_weights[..., None]).sum(2)

    def _in_view(
        self, detectors: Detectors, row: Tensor, column: Tensor, ground: Tensor, rise: Tensor, flat: Tensor
    ) -> Tensor:
        assert self.elevation is not None
        lowest = torch.zeros_like(flat)
        for share in _RIDGE_STOPS:
            below = _bilinear(
                self.elevation, row.lerp(detectors.row, share), column.lerp(detectors.column, share)
            )
            lowest = lowest.minimum((ground - below) / share + rise)
        return (1 + lowest / (_RIDGE_SOFTNESS * flat.sqrt() + 1e-3)).clamp(min=0)

    def _in_canopy(self, detectors: Detectors, row: Tensor, column: Tensor) -> Tensor:
        """The share of each ray that runs below the tree tops."""
        assert self.canopy is not None
        step = (self.tree_top / detectors.height).clamp(max=1) / _CANOPY_STEPS
        inside = torch.zeros((), device=row.device)
        for number in range(_CANOPY_STEPS):
            share = (number + 0.5) * step
            trees = _bilinear(
                self.canopy, row.lerp(detectors.row, share), column.lerp(detectors.column, share)
            )
            inside = inside + (trees / (step * detectors.height) - number).clamp(0, 1)
        return inside * step
