"""A sparse matrix for every torch device. Torch's own sparse layouts are missing on MPS."""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag


class SparseMatrix:
    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.matrix, self.device = matrix, device
        self._starts = torch.as_tensor(matrix.indptr.astype(np.int32, copy=False), device=device)
        self._columns = torch.as_tensor(matrix.indices.astype(np.int32, copy=False), device=device)
        self._weights = torch.as_tensor(matrix.data.astype(np.float32, copy=False), device=device)

    @cached_property
    def transposed(self) -> "SparseMatrix":
        return SparseMatrix(self.matrix.T.tocsr(), self.device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """The product along the first axis of `dense`."""
        product = embedding_bag(
            self._columns,
            dense.flatten().view(len(dense), -1),
            self._starts,
            mode="sum",
            per_sample_weights=self._weights,
            include_last_offset=True,
        )
        return product.view(-1, *dense.shape[1:])
