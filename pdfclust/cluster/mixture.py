"""A mixture model of the rows, which says what a row's missing values could be.

In each component the numbers are normal, with a few common factors, and the categories are
independent. So the likelihood of any subset of the columns takes time linear in their number.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.arrays import Floats, Ints, Sparse
from .._base.compiled import jit_vectorised, plain

# Factors per component, which is a full covariance up to nine columns.
_MOST_FACTORS = 8
# They are sought among this many leading directions of all the components.
_MOST_DIRECTIONS = 16
# A component's covariance is shrunk to the pooled one by this many points per direction,
_PRIOR_POINTS = 2.0
# and its categories' shares to the overall ones by this many points.
_PRIOR_LEVELS = 4.0
# The factors leave at least this share of a column's variance.
_LEAST_NOISE = 1e-3


class Mixture(NamedTuple):
    """The components come last in each array, so that loops over them use SIMD."""

    share: Floats  # (components,)
    mean: Floats  # (numbers, components)
    noise: Floats  # (numbers, components) the variance that the factors leave
    loadings: Floats  # (numbers, factors, components)
    chance: Floats  # (cells, components) of each level; cell 0 is no level, and has chance 1

    def explain(
        self, numbers: Floats, cells: Ints, shocks: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Each row's log density jointly with each component, and its factors there.

        The factors are the expected ones, or a draw if standard normal `shocks` are given.
        """
        _, n_factors, n_components = self.loadings.shape
        shocks = np.zeros((len(numbers), n_factors)) if shocks is None else shocks
        log_joint = np.log(self.share) + one_hot(cells, len(self.chance)) @ np.log(self.chance)
        factors = np.zeros((len(numbers), n_factors, n_components))
        deviation = np.sqrt(self.noise)
        scaled = self.loadings / deviation[:, None]
        precision = plain(np.einsum("jak,jbk->abk", scaled, scaled) + np.eye(n_factors)[:, :, None])
        log_width = np.log(deviation * math.sqrt(2 * math.pi))
        arrays = self.mean, 1 / deviation, log_width, scaled, precision
        _condition(*arrays, plain(numbers), plain(shocks), log_joint, factors)
        return log_joint, factors

    def expect(self, factors: Floats, component: Ints) -> Floats:
        """The numbers that each row's factors in its own component imply."""
        numbers = self.mean.T[component]
        own = factors[np.arange(len(component)), :, component]
        for factor in range(own.shape[1]):
            numbers += self.loadings[:, factor].T[component] * own[:, factor, None]
        return numbers


def fit_mixture(
    numbers: Floats, cells: Ints, n_cells: int, component: Ints, mass: Floats
) -> Mixture:
    """The mixture of complete points, each in one component. No component may be empty."""
    count = mass / mass.mean()
    size = plain(np.bincount(component, count))
    membership = sparse.csc_array((count, component, np.arange(len(count) + 1)))
    mean = membership @ numbers / size[:, None]
    residuals = numbers - mean[component]
    noise, loadings = _factorise(residuals, membership.tocsr(), size, numbers.var(axis=0))
    seen = (membership @ one_hot(cells, n_cells)).toarray()
    overall = (seen.sum(axis=0) + 0.5) / (size.sum() + 1)
    chance = (seen + _PRIOR_LEVELS * overall) / (size[:, None] + _PRIOR_LEVELS)
    chance[:, 0] = 1
    return Mixture(size / size.sum(), plain(mean.T), plain(noise.T), loadings, plain(chance.T))


def one_hot(cells: Ints, n_cells: int) -> Sparse:
    """A sparse matrix with a 1 in each row's cells."""
    starts = np.arange(len(cells) + 1) * cells.shape[1]
    return sparse.csr_array((np.ones(cells.size), cells.ravel(), starts), (len(cells), n_cells))


def _factorise(
    residuals: Floats, membership: Sparse, size: Floats, overall: Floats
) -> tuple[Floats, Floats]:
    """Each component's noise and loadings: probabilistic PCA, in units of the pooled deviations."""
    n_numbers = residuals.shape[1]
    n_components = len(size)
    squares = membership @ residuals**2
    pooled = np.maximum(squares.sum(axis=0) / size.sum(), 1e-12 * np.where(overall > 0, overall, 1))
    residuals = residuals / np.sqrt(pooled)
    directions = leading_directions(residuals, _MOST_DIRECTIONS)
    n_prior = _PRIOR_POINTS * directions.shape[1] + 1
    variance = (squares / pooled + n_prior) / (size[:, None] + n_prior)
    n_factors = min(n_numbers - 1, _MOST_FACTORS)
    if n_factors <= 0:
        return variance * pooled, np.empty((n_numbers, 0, n_components))

    along = residuals[membership.indices] @ directions * np.sqrt(membership.data)[:, None]
    scatter = np.array([own.T @ own for own in np.split(along, membership.indptr[1:-1])])
    scatter += n_prior * scatter.sum(axis=0) / size.sum()
    lengths, axes = np.linalg.eigh(scatter / (size + n_prior)[:, None, None])
    lengths = lengths[:, -n_factors:]
    axes = axes[:, :, -n_factors:]
    rest = (variance.sum(axis=1) - lengths.sum(axis=1)) / (n_numbers - n_factors)
    loadings = directions @ (axes * np.sqrt((lengths - rest[:, None]).clip(0))[:, None])
    # A draw must not depend on the sign that rounding gives an axis.
    loadings *= np.where(np.sqrt(np.arange(1, n_numbers + 1)) @ loadings < 0, -1, 1)[:, None]
    noise = np.maximum(variance - (loadings**2).sum(axis=2), _LEAST_NOISE * variance)
    return noise * pooled, plain((loadings * np.sqrt(pooled)[:, None]).transpose(1, 2, 0))


def leading_directions(residuals: Floats, n_directions: int) -> Floats:
    """An orthonormal basis that holds most of the variance, by subspace iteration."""
    n_numbers = residuals.shape[1]
    if n_numbers <= n_directions:
        return np.eye(n_numbers)
    basis = np.random.default_rng(0).normal(size=(n_numbers, n_directions))
    for _ in range(3):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
    return basis


@jit_vectorised
def _condition(
    mean: Floats,
    sharpness: Floats,
    log_width: Floats,
    loadings: Floats,
    whole_precision: Floats,
    numbers: Floats,
    shocks: Floats,
    log_joint: Floats,
    factors: Floats,
) -> None:
    """Add the log density of each row's observed numbers, by Woodbury's identity.

    `sharpness` is 1 over the noise's deviation, and `loadings` are in those deviations.
    """
    n_factors, n_components = loadings.shape[1:]
    precision = np.empty(whole_precision.shape)
    residual = np.empty(n_components)
    for row in range(len(numbers)):
        total = log_joint[row]
        pull = factors[row]
        for a in range(n_factors):
            for b in range(a + 1):
                for k in range(n_components):
                    precision[a, b, k] = whole_precision[a, b, k]
        for j in range(numbers.shape[1]):
            value = numbers[row, j]
            if math.isnan(value):
                for a in range(n_factors):
                    for b in range(a + 1):
                        for k in range(n_components):
                            precision[a, b, k] -= loadings[j, a, k] * loadings[j, b, k]
                continue
            for k in range(n_components):
                residual[k] = (value - mean[j, k]) * sharpness[j, k]
                total[k] -= residual[k] ** 2 / 2 + log_width[j, k]
            for a in range(n_factors):
                for k in range(n_components):
                    pull[a, k] += loadings[j, a, k] * residual[k]
        _solve(precision, pull, shocks[row], total, residual)


@jit_vectorised
def _solve(
    precision: Floats, pull: Floats, shocks: Floats, total: Floats, determinant: Floats
) -> None:
    """Turn `pull` into the factors, by Cholesky's method, and add their share of the density."""
    n_factors, n_components = pull.shape
    for k in range(n_components):
        determinant[k] = 1.0
    for a in range(n_factors):
        for k in range(n_components):
            precision[a, a, k] = math.sqrt(max(precision[a, a, k], 1.0))
            pull[a, k] /= precision[a, a, k]
            determinant[k] *= precision[a, a, k]
            total[k] += pull[a, k] ** 2 / 2
        for b in range(a + 1, n_factors):
            for k in range(n_components):
                precision[b, a, k] /= precision[a, a, k]
                pull[b, k] -= precision[b, a, k] * pull[a, k]
            for c in range(a + 1, b + 1):
                for k in range(n_components):
                    precision[b, c, k] -= precision[b, a, k] * precision[c, a, k]
    for k in range(n_components):
        total[k] -= math.log(determinant[k])
    for a in range(n_factors - 1, -1, -1):
        for k in range(n_components):
            pull[a, k] = (pull[a, k] + shocks[a]) / precision[a, a, k]
        for b in range(a):
            for k in range(n_components):
                pull[b, k] -= precision[a, b, k] * pull[a, k]
