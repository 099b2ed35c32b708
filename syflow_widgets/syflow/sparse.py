"""A sparse matrix on any device. torch's own sparse tensors are in beta, and MPS lacks them."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# A GPU gives each bag to one group of threads, so a long row is summed in pieces.
BAG_ENTRIES = 512


class SparseMatrix:
    """Its products add in a fixed order, so they repeat exactly, which `index_add_` does not."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor | None, height: int) -> None:
        """From the place of each entry. With no `values`, each is 1."""
        rows, order = rows.sort(stable=True)
        self._columns, self._values = columns[order], None if values is None else values[order]
        self._offsets = torch.searchsorted(rows, torch.arange(height, device=rows.device))
        self._pieces = None
        if len(rows) > 16 * height:
            cuts = torch.arange(0, len(rows), BAG_ENTRIES, device=rows.device)
            offsets, owners = torch.cat([self._offsets, cuts]).sort(stable=True)
            numbers = torch.arange(len(offsets), device=rows.device)
            self._offsets, self._pieces = offsets, (numbers, owners.argsort()[:height])

    def __matmul__(self, dense: Tensor) -> Tensor:
        sums = embedding_bag(
            self._columns, dense, self._offsets, mode="sum", per_sample_weights=self._values
        )
        if self._pieces is None:
            return sums
        return embedding_bag(self._pieces[0], sums, self._pieces[1], mode="sum")


def with_transpose(
    columns: Tensor, values: Tensor | None, width: int
) -> tuple[SparseMatrix, SparseMatrix]:
    """A matrix and its transpose, from the columns [rows, entries] of each row's entries."""
    rows = torch.arange(len(columns), device=columns.device).repeat_interleave(columns.shape[1])
    flat = None if values is None else values.flatten()
    return (
        SparseMatrix(rows, columns.flatten(), flat, len(columns)),
        SparseMatrix(columns.flatten(), rows, flat, width),
    )
