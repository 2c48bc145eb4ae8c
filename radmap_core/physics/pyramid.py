"""A lattice at ever coarser levels, tied together by quintic interpolation.

Node i of level l stands at the middle of cells i·2^l to (i + 1)·2^l. Beyond the lattice a field continues
as its edge, so the coarse levels keep a margin of nodes, past which they are constant too.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from radmap_core.physics.sparse import SparseMatrix

MARGIN = 6
# The share of a coarse node in the twelve fine nodes around it.
QUINTIC = np.array([63, 77, -495, -693, 2310, 6930, 6930, 2310, -693, -495, 77, 63]) / 8192


def _halving(size: int, level: int, device: torch.device) -> SparseMatrix:
    """From `level` to the next, along an axis that has `size` cells."""
    margin = MARGIN if level else 0
    fine = -(-size // 2**level) + 2 * margin
    coarse = np.arange(-MARGIN, -(-size // 2 ** (level + 1)) + MARGIN)
    columns = np.clip(2 * coarse[:, None] + np.arange(-5, 7) + margin, 0, fine - 1)
    entries = np.tile(QUINTIC / 2, len(coarse)), columns.ravel(), 12 * np.arange(len(coarse) + 1)
    return SparseMatrix(csr_array(entries, shape=(len(coarse), fine)), device)


class Pyramid:
    """Fields are [rows, columns, batch]."""

    def __init__(self, shape: tuple[int, int], levels: int, device: torch.device) -> None:
        self._steps = [[_halving(size, level, device) for size in shape] for level in range(levels - 1)]
        self.shapes = [
            shape,
            *((down.matrix.shape[0], across.matrix.shape[0]) for down, across in self._steps),
        ]
        self.sizes = [rows * columns for rows, columns in self.shapes]

    def levels(self, field: Tensor) -> list[Tensor]:
        levels = [field]
        for down, across in self._steps:
            levels.append((across @ (down @ levels[-1]).transpose(0, 1)).transpose(0, 1))
        return levels

    def stack(self, field: Tensor) -> Tensor:
        """Every level's nodes, [nodes, batch]."""
        return torch.cat([level.flatten(0, 1) for level in self.levels(field)])

    def collapse(self, nodes: Tensor) -> Tensor:
        """The adjoint of `stack`."""
        levels = [
            part.unflatten(0, shape) for part, shape in zip(nodes.split(self.sizes), self.shapes, strict=True)
        ]
        field = levels.pop()
        for down, across in reversed(self._steps):
            field = levels.pop() + down.transposed @ (across.transposed @ field.transpose(0, 1)).transpose(
                0, 1
            )
        return field
