"""The leading principal components of a wide matrix, sparse or not, which is never made dense.

They come from a few rounds of subspace iteration (Halko, Martinsson and Tropp 2011). Its start is
a function of each row's values, so that the order of the rows and columns does not matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.arrays import Floats, Ints, Matrix, Sparse
from .._base.compiled import plain
from .._base.products import multiply
from .._base.progress import progress
from .._base.rows import row_blocks

_N_COMPONENTS = 40
_N_SPARE = 10
_N_ROUNDS = 5
# Only the heaviest columns are used, which bounds the model's size whatever the vocabulary.
_MOST_COLUMNS = 30_000
# The components are learnt from this many distinct rows.
_LEARNING_ROWS = 20_000
# The start is a cosine of one number per row: fast, so that it is as good as random.
_FREQUENCY = 1e4
# A component with less than this share of the first one's variance is rounding error.
_LEAST_VARIANCE = 1e-12


class Projection(NamedTuple):
    source: Ints  # the columns that are used
    mean: Floats  # (source,)
    basis: Floats  # (source, components)

    @classmethod
    def none(cls) -> Projection:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty((0, 0)))

    @property
    def n_components(self) -> int:
        return self.basis.shape[1]

    def apply(self, values: Matrix, is_cosine: bool) -> Floats:
        """Each row's components. A missing value counts as its column's mean."""
        components = np.empty((values.shape[0], self.n_components))
        centre = self.mean @ self.basis
        for rows, block in _blocks(values, is_cosine):
            used = _filled(_columns(block, self.source), self.mean)
            if sparse.issparse(block):
                components[rows] = used @ self.basis - centre
            else:
                components[rows] = multiply(used, self.basis) - centre
                components[rows][np.isnan(block).all(axis=1)] = np.nan
        return components


def unit_rows(values: Matrix) -> Matrix:
    """The rows at length 1. A gap counts as a typical value, and a row of zeros stays as it is."""
    if sparse.issparse(values):
        unit: Sparse = values.copy()
        lengths = np.sqrt((unit * unit).sum(axis=1))
        unit.data /= np.where(lengths > 0, lengths, 1).repeat(np.diff(unit.indptr))
        return unit
    values = plain(values)
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
    gapped = values[np.isnan(lengths)]
    seen_share = (~np.isnan(gapped)).mean(axis=1).clip(1e-300)
    lengths[np.isnan(lengths)] = np.sqrt(np.nansum(gapped**2, axis=1) / seen_share)
    return values / np.where(lengths > 0, lengths, 1)[:, None]


def fit_projection(values: Matrix, weights: Floats, is_cosine: bool) -> Projection:
    """The components of the rows or, under the cosine metric, of their unit vectors."""
    shares = weights / weights.sum()
    mean, variance = _moments(values, shares, is_cosine)
    source = _heaviest(variance)
    mean = mean[source]
    variance = variance[source]
    rng = np.random.default_rng(0)
    frequency = rng.normal(0, _FREQUENCY, _N_COMPONENTS + _N_SPARE)
    probe = np.sqrt(variance) / max(variance.sum(), 1e-300)

    values, shares = _some_rows(values, shares, is_cosine, source, mean, probe)

    basis = None
    for _ in progress(range(_N_ROUNDS + 1), "Finding components"):
        image = np.zeros((len(source), len(frequency) if basis is None else basis.shape[1]))
        for rows, block in _blocks(values, is_cosine):
            block = _filled(_columns(block, source), mean)
            if basis is None:
                scores = np.cos(np.outer(block @ probe - mean @ probe, frequency) + frequency)
            else:
                scores = block @ basis - mean @ basis
            scores *= shares[rows, None]
            image += block.T @ scores - np.outer(mean, scores.sum(axis=0))
        if basis is None:  # rows that are all alike to the probe would leave directions out
            image += rng.normal(0, 1e-12 * np.sqrt(variance.mean()), image.shape)
        basis = np.linalg.qr(image)[0]
    directions, variances, _ = np.linalg.svd(image, full_matrices=False)
    n_kept = np.clip(np.sum(variances > _LEAST_VARIANCE * variances[0]), 1, _N_COMPONENTS)
    directions = directions[:, :n_kept]
    signs = np.where((directions**3).sum(axis=0) < 0, -1, 1)
    return Projection(source, mean, np.ascontiguousarray(directions * signs))


def _some_rows(
    values: Matrix, shares: Floats, is_cosine: bool, source: Ints, mean: Floats, probe: Floats
) -> tuple[Matrix, Floats]:
    """Of a long table, rows picked by the late digits of a number that each one's values give."""
    if values.shape[0] <= _LEARNING_ROWS:
        return values, shares
    blocks = (_filled(_columns(block, source), mean) for _, block in _blocks(values, is_cosine))
    digits = (np.concatenate([block @ probe for block in blocks]) * _FREQUENCY % 1).round(7)
    distinct = np.unique(digits[shares > 0])
    kept = np.flatnonzero((digits <= distinct[:_LEARNING_ROWS][-1]) & (shares > 0))
    return values[kept], shares[kept] / shares[kept].sum()


def _columns(block: Matrix, source: Ints) -> Matrix:
    return block if len(source) == block.shape[1] else block[:, source]


def _blocks(values: Matrix, is_cosine: bool) -> Iterator[tuple[slice, Matrix]]:
    n_rows = values.shape[0]
    for rows in row_blocks(n_rows, max(values.size // n_rows, _N_COMPONENTS)):
        block = values[rows] if sparse.issparse(values) else plain(values[rows])
        yield rows, unit_rows(block) if is_cosine else block


def _filled(block: Matrix, mean: Floats) -> Matrix:
    is_whole = sparse.issparse(block) or not np.isnan(block.sum())
    return block if is_whole else np.where(np.isnan(block), mean, block)


def _moments(values: Matrix, shares: Floats, is_cosine: bool) -> tuple[Floats, Floats]:
    """Each column's mean and variance, where it has a value."""
    total, squares = np.zeros((2, values.shape[1]))
    seen = np.ones(values.shape[1])
    for rows, block in _blocks(values, is_cosine):
        if not sparse.issparse(block) and np.isnan(block.sum()):
            seen -= shares[rows] @ np.isnan(block)
            block = np.nan_to_num(block)
        total += shares[rows] @ block
        squares += shares[rows] @ (block * block)
    mean = total / seen.clip(1e-12)
    return mean, (squares / seen.clip(1e-12) - mean**2).clip(0)


def _heaviest(variance: Floats) -> Ints:
    """The columns to use. Those tied at the limit go together, so their order decides nothing."""
    limit = np.sort(variance)[-_MOST_COLUMNS - 1] if len(variance) > _MOST_COLUMNS else 0
    heavier = np.flatnonzero(variance > limit * (1 + 1e-9))
    return heavier if len(heavier) else np.sort(np.argsort(variance)[-_MOST_COLUMNS:])
