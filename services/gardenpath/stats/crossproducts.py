"""The one pass over the rows. All that follows works on these sums, whatever the number of rows.

Columns are made orthonormal first. That changes no model, and makes every fit as well scaled as any other.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from gardenpath.errors import InputError
from gardenpath.stats.design import Design, RandomBlock
from gardenpath.stats.variables import Floats, Indices

ALIASING_TOLERANCE = 1e-7
MAX_DENSE_CELLS = 100_000_000
MAX_VARIANCE_PARAMETERS = 500


@dataclass(frozen=True)
class Grouping:
    """All random effects of one factor. Their covariance, relative to the residual's, is `T @ T.T`."""

    blocks: list[RandomBlock]
    levels: int
    width: int
    basis: Floats
    """The blocks' columns times this are the working columns."""
    free: tuple[Indices, Indices]
    """The entries of T that are parameters: the lower triangle of each block."""

    @property
    def size(self) -> int:
        return self.levels * self.width

    def columns(self) -> Floats:
        return np.concatenate([block.columns for block in self.blocks], axis=1) @ self.basis

    def matrix(self, columns: Floats) -> sparse.csr_array:
        """Z, with the effects of a level side by side."""
        places = self.blocks[0].codes[:, None] * self.width + np.arange(self.width)
        starts = np.arange(len(columns) + 1) * self.width
        return sparse.csr_array((columns.ravel(), places.ravel(), starts), (len(columns), self.size))


class CrossProducts:
    """With Z for the largest grouping, and W for the other groupings, the fixed effects and the outcome."""

    def __init__(self, design: Design) -> None:
        self.rows = len(design.outcome)
        self.groupings = sorted(_groupings(design), key=lambda grouping: -grouping.size)
        first, *rest = self.groupings
        self.rest = sum(grouping.size for grouping in rest)
        _check_size(self.groupings, self.rest + len(design.names))

        data = np.column_stack([design.fixed, design.outcome])
        self.kept, triangle = independent_columns(data)
        if self.kept[-1:] != [len(design.names)]:
            raise InputError("the outcome is constant, or the fixed effects predict it exactly")
        self.triangle = triangle / np.sqrt(self.rows)
        """The kept fixed effects and the outcome are the working ones times this."""
        dense = data[:, self.kept] @ np.linalg.inv(self.triangle)

        columns = first.columns()
        z = first.matrix(columns).T
        self.zz = (z @ columns).reshape(first.levels, first.width, first.width)
        zw, self.ww = z @ dense, dense.T @ dense
        if rest:
            others = sparse.hstack([grouping.matrix(grouping.columns()) for grouping in rest], format="csr")
            transposed, mixed = others.T.tocsr(), others.T @ dense
            zw = np.hstack([(z.tocsr() @ others).toarray(), zw])
            self.ww = np.block([[(transposed @ others).toarray(), mixed], [mixed.T, self.ww]])
        self.zw = zw.reshape(first.levels, first.width, -1)


def independent_columns(matrix: Floats) -> tuple[list[int], Floats]:
    """The columns that earlier ones do not span, as R chooses them, and the R of their QR decomposition."""
    kept = list(range(matrix.shape[1]))
    triangle = np.asarray(linalg.qr(matrix, mode="raw", check_finite=False)[1], float)
    norms = np.linalg.norm(triangle, axis=0)
    while True:
        diagonal = np.pad(np.diag(triangle), (0, len(kept) - len(triangle)))
        spanned = np.flatnonzero(np.abs(diagonal) <= ALIASING_TOLERANCE * norms[kept])
        if not spanned.size:
            return kept, triangle * np.sign(diagonal)[:, None]
        del kept[spanned[0]]
        triangle = np.linalg.qr(np.delete(triangle, spanned[0], axis=1)).R


def _groupings(design: Design) -> list[Grouping]:
    by_group: dict[str, list[RandomBlock]] = {}
    for block in design.random:
        by_group.setdefault(block.group, []).append(block)
    groupings = []
    for blocks in by_group.values():
        basis = linalg.block_diag(*map(_orthonormalizer, blocks))
        free = linalg.block_diag(*(np.tri(len(block.names)) for block in blocks)).nonzero()
        groupings.append(Grouping(blocks, len(blocks[0].levels), len(basis), basis, (free[0], free[1])))
    return groupings


def _orthonormalizer(block: RandomBlock) -> Floats:
    rows, width = block.columns.shape
    if (effects := np.count_nonzero(np.bincount(block.codes)) * width) >= rows:
        raise InputError(
            f"{block.group} has {effects:,} random effects for {rows:,} rows, so they cannot be told from the residual"
        )
    kept, triangle = independent_columns(block.columns)
    if len(kept) < width:
        name = block.names[min(set(range(width)).difference(kept))]
        raise InputError(f"the random effect {name} of {block.group} is a combination of those before it")
    return np.asarray(np.linalg.inv(triangle) * np.sqrt(rows))


def _check_size(groupings: list[Grouping], dense: int) -> None:
    if max(groupings[0].size, dense) * dense > MAX_DENSE_CELLS:
        sizes = ", ".join(f"{grouping.blocks[0].group}: {grouping.size:,}" for grouping in groupings)
        raise InputError(
            f"too many random effects ({sizes}): those of the largest factor times all other effects "
            f"may be {MAX_DENSE_CELLS:,} at the most"
        )
    if (parameters := sum(len(grouping.free[0]) for grouping in groupings)) > MAX_VARIANCE_PARAMETERS:
        raise InputError(
            f"the model has {parameters:,} variances and covariances; the limit is {MAX_VARIANCE_PARAMETERS}"
        )
