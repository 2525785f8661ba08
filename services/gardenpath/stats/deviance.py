"""The profiled deviance with its exact gradient and Hessian. `docs/mixed-models.md` derives them.

V is the covariance of the rows relative to the residual variance, and V1 its part from the largest grouping.
That grouping is eliminated level by level, and the small dense rest by one Cholesky factorization.
"""

from functools import cached_property
from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np
from scipy import linalg

from gardenpath.stats.crossproducts import CrossProducts, Grouping
from gardenpath.stats.variables import Floats


class Deviance:
    """The model at one value of theta, the free entries of each grouping's T. Derivatives come on demand."""

    def __init__(self, sums: CrossProducts, theta: Floats, reml: bool) -> None:
        self.sums, self.theta = sums, theta
        self._spans = _spans([len(grouping.free[0]) for grouping in sums.groupings])
        self._rest_spans = _spans([grouping.size for grouping in sums.groupings[1:]])
        self.factors = [_factor(g, theta[span]) for g, span in zip(sums.groupings, self._spans, strict=True)]
        size = len(sums.ww)
        self._fixed = slice(sums.rest, size - 1)
        # REML integrates the fixed effects out along with the random ones.
        self._integrated = size - 1 if reml else sums.rest
        self.freedom = sums.rows - (self._integrated - sums.rest)

        first = self.factors[0]
        levels = np.linalg.cholesky(first.T @ sums.zz @ first + np.eye(len(first)))
        self._root = np.linalg.inv(levels) @ first.T
        eliminated = _by_level(self._root, sums.zw).reshape(-1, size)
        self._ww = sums.ww - eliminated.T @ eliminated  # W' V1^-1 W
        penalized = self._scaled(self._scaled(self._ww).T)
        penalized[np.diag_indices(sums.rest)] += 1
        self._cholesky = linalg.cholesky(penalized.T, lower=True, overwrite_a=True, check_finite=False)

        diagonal = np.diag(self._cholesky)
        scales = np.diag(sums.triangle)
        self.residual_variance = float(diagonal[-1] * scales[-1]) ** 2 / self.freedom
        log_determinant = np.log(np.einsum("lii->li", levels)).sum() + np.log(diagonal[: self._integrated]).sum()
        if reml:
            log_determinant += np.log(scales[:-1]).sum()
        self.value = float(2 * log_determinant + self.freedom * (1 + np.log(2 * np.pi * self.residual_variance)))

    @cached_property
    def gradient(self) -> Floats:
        parts = zip(self._directions, self.expected_and_observed, strict=True)
        return np.concatenate([np.tensordot(directions, e - o) for directions, (e, o) in parts])

    @cached_property
    def expected_and_observed(self) -> list[tuple[Floats, Floats]]:
        """For each grouping, the two matrices whose difference is the gradient in its covariance."""
        pairs = []
        for diagonal, loadings in zip(self._diagonals, self._loadings, strict=True):
            scores = loadings[:, :, -1]
            pairs.append((diagonal.sum(axis=0), self.freedom * scores.T @ scores))
        return pairs

    @cached_property
    def hessian(self) -> Floats:
        # Row j of moves[g] is dSigma_j u, with u the scaled residuals summed into grouping g.
        moves = [
            (loadings[:, :, -1] @ directions).reshape(len(directions), -1)
            for directions, loadings in zip(self._directions, self._loadings, strict=True)
        ]
        projected = np.concatenate([m @ r.reshape(m.shape[1], -1) for m, r in zip(moves, self._loadings, strict=True)])
        explained, residual = projected[:, :-1], projected[:, -1]
        hessian = -self.freedom * (2 * explained @ explained.T + np.outer(residual, residual))
        for g, h in combinations_with_replacement(range(len(moves)), 2):
            traces = np.einsum("bcad,kcd->kab", self._squares(g, h), self._directions[h])
            block = 2 * self.freedom * self._between(moves[g], g, h) @ moves[h].T
            block -= np.tensordot(self._directions[g], traces, axes=([1, 2], [1, 2]))
            hessian[self._spans[g], self._spans[h]] += block
            if g != h:
                hessian[self._spans[h], self._spans[g]] += block.T
        for grouping, span, (e, o) in zip(self.sums.groupings, self._spans, self.expected_and_observed, strict=True):
            rows, columns = grouping.free
            hessian[span, span] += 2 * (e - o)[np.ix_(rows, rows)] * (columns[:, None] == columns)
        return np.asarray(hessian)

    @cached_property
    def scales(self) -> Floats:
        """A sizeable step in each parameter: its effect's deviation, or the least that the data could show."""
        return np.concatenate(
            [
                np.sqrt((factor**2).sum(axis=1) + grouping.levels / self.sums.rows)[grouping.free[0]]
                for grouping, factor in zip(self.sums.groupings, self.factors, strict=True)
            ]
        )

    @cached_property
    def coefficient_root(self) -> Floats:
        """The covariance of the coefficients is the residual variance times this times its transpose."""
        working = self._cholesky[self._fixed, self._fixed]
        return np.asarray(np.linalg.inv(working.T @ self.sums.triangle[:-1, :-1]))

    @cached_property
    def coefficients(self) -> Floats:
        triangle = self.sums.triangle
        least_squares = np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1])
        return np.asarray(least_squares + self.coefficient_root @ self._cholesky[-1, self._fixed] * triangle[-1, -1])

    def modes(self, index: int) -> Floats:
        """The conditional modes of a grouping's effects, a row for each level."""
        factor, basis = self.factors[index], self.sums.groupings[index].basis
        scale = np.sqrt(self.residual_variance * self.freedom)
        return np.asarray(scale * self._loadings[index][:, :, -1] @ factor @ (basis @ factor).T)

    def log_variance_gradient(self, contrast: Floats) -> Floats:
        """How the log of a contrast's variance moves with theta, the residual variance moving along."""
        root = contrast @ self.coefficient_root
        parts = []
        for directions, loadings in zip(self._directions, self._loadings, strict=True):
            leverage, scores = loadings[:, :, self._fixed] @ root, loadings[:, :, -1]
            parts.append(np.tensordot(directions, leverage.T @ leverage / (root @ root) - scores.T @ scores))
        return np.concatenate(parts)

    def _scaled(self, matrix: Floats) -> Floats:
        """Multiplies the rows of each grouping in W, level by level, by the transpose of its T."""
        scaled = np.array(matrix, order="C")
        for factor, span in zip(self.factors[1:], self._rest_spans, strict=True):
            rows = scaled[span].reshape(-1, len(factor), matrix.shape[1])
            rows[:] = _by_level(factor.T[None], rows)
        return scaled

    @cached_property
    def _directions(self) -> list[Floats]:
        """For each grouping, the derivative of its covariance in each of its parameters."""
        directions = []
        for grouping, factor in zip(self.sums.groupings, self.factors, strict=True):
            rows, columns = grouping.free
            half = np.eye(grouping.width)[rows, :, None] * factor.T[columns, None, :]
            directions.append(half + half.mT)
        return directions

    @cached_property
    def _first(self) -> tuple[Floats, Floats]:
        """Z' V1^-1 Z and Z' V1^-1 W for the largest grouping, level by level."""
        remaining = np.eye(len(self.factors[0])) - self.sums.zz @ self._root.mT @ self._root
        return remaining @ self.sums.zz, _by_level(remaining, self.sums.zw)

    @cached_property
    def _loadings(self) -> list[Floats]:
        """For each grouping, Z' V1^-1 W in the basis that the Cholesky factor makes orthonormal."""
        size = len(self._ww)
        blocks = [self._first[1].reshape(-1, size), *(self._ww[span] for span in self._rest_spans)]
        inverse = linalg.lapack.dtrtri(self._cholesky, lower=1)[0]
        loadings = []
        for grouping, block in zip(self.sums.groupings, blocks, strict=True):
            scaled = self._scaled(block.T)
            product = linalg.blas.dtrmm(1.0, inverse, scaled.T, side=1, lower=1, trans_a=1, overwrite_b=1)
            loadings.append(np.ascontiguousarray(product).reshape(grouping.levels, grouping.width, size))
        return loadings

    @cached_property
    def _diagonals(self) -> list[Floats]:
        """For each grouping, the block of each level in Q = Z' V^-1 Z (for REML, with the projection)."""
        blocks = [self._first[0]]
        for grouping, span in zip(self.sums.groupings[1:], self._rest_spans, strict=True):
            shape = (grouping.levels, grouping.width) * 2
            blocks.append(np.einsum("lalb->lab", self._ww[span, span].reshape(shape)))
        integrated = [loadings[:, :, : self._integrated] for loadings in self._loadings]
        return [block - part @ part.mT for block, part in zip(blocks, integrated, strict=True)]

    def _crossed(self, g: int, h: int) -> Floats:
        """Z_g' V1^-1 Z_h, for g <= h and h > 0."""
        rows = self._first[1].reshape(-1, len(self._ww)) if g == 0 else self._ww[self._rest_spans[g - 1]]
        return rows[:, self._rest_spans[h - 1]]

    def _between(self, vectors: Floats, g: int, h: int) -> Floats:
        """Row vectors times Z_g' V1^-1 Z_h."""
        if h > 0:
            return vectors @ self._crossed(g, h)
        blocks = self._first[0]
        by_level = vectors.reshape(len(vectors), *blocks.shape[:2])
        return np.asarray(np.einsum("jla,lab->jlb", by_level, blocks)).reshape(vectors.shape)

    def _squares(self, g: int, h: int) -> Floats:
        """Entry [b, c, a, d] is the sum of Q[l b, m c] Q[l a, m d] over the levels l of g and m of h."""
        left, right = (self._loadings[index][:, :, : self._integrated] for index in (g, h))
        (levels, width, rank), (other_levels, other_width, _) = left.shape, right.shape
        if h == 0:
            # Q is block diagonal less a low-rank part, and too large to form if there are many levels.
            own = self._first[0] - self._diagonals[0]
            correction = _outer_sum(self._diagonals[0]) - _outer_sum(own)
            if levels > rank:
                flat = left.reshape(levels, width * rank)
                gram = (flat.T @ flat).reshape(width, rank, width, rank).transpose(0, 2, 1, 3)
                flat = gram.reshape(width**2, rank**2)
                return correction + (flat @ flat.T).reshape((width,) * 4).transpose(0, 2, 1, 3)
        q = left.reshape(levels * width, rank) @ right.reshape(other_levels * other_width, rank).T
        if h > 0:
            q -= self._crossed(g, h)
        by_pair = q.reshape(levels, width, other_levels, other_width).transpose(0, 2, 1, 3)
        squares = _outer_sum(by_pair.reshape(-1, width, other_width))
        return squares + correction if h == 0 else squares


def _spans(sizes: list[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _factor(grouping: Grouping, theta: Floats) -> Floats:
    factor = np.zeros((grouping.width, grouping.width))
    factor[grouping.free] = theta
    return factor


def _by_level(small: Floats, rows: Floats) -> Floats:
    # matmul makes one BLAS call for each level, which costs more than a product of numbers.
    return small * rows if small.shape[-1] == 1 else small @ rows


def _outer_sum(blocks: Floats) -> Floats:
    flat = blocks.reshape(len(blocks), -1)
    return (flat.T @ flat).reshape(blocks.shape[1:] * 2)
