"""The total mass of a jittered estimate read at the discrete values, by which it is divided."""

import inspect
import math
from contextlib import suppress

import numpy as np
from scipy.special import logsumexp
from sklearn.base import BaseEstimator
from sklearn.neighbors import KernelDensity

from .._base.arrays import Floats
from .._base.columns import Column
from ..density.kde import KDE
from ..density.kernels import KERNELS
from .dummies import dummy_code, owners
from .support import Support

#: Points at which a total may be evaluated. As random draws they give an error of about 0.5%.
N_POINTS = 20_000
# Steps beyond a count's range, plus the range again, within which any usable estimate has died out.
_MARGIN = 10


def total_mass(
    fitted: BaseEstimator,
    points: Floats,
    weights: Floats,
    columns: tuple[Column, ...],
    supports: dict[int, Support],
    n_draws: int,
    random: np.random.Generator,
) -> float:
    """Sum the estimate fitted to `points` over discrete columns, and integrate over the rest."""
    if not supports:
        return 1.0
    is_scikit = isinstance(fitted, KernelDensity)
    if is_scikit and fitted.kernel == "gaussian" and fitted.metric == "euclidean":
        fitted = KDE(fitted.bandwidth_).fit(points, sample_weight=weights)
    if type(fitted) is KDE:
        return _product_kernel_total(fitted, columns, supports)
    ranges = [_range_of(support) for support in supports.values()]
    n_cells = math.prod(stop - start for start, stop in ranges)
    if len(supports) == len(columns) and n_cells <= N_POINTS:
        axes = np.meshgrid(*(np.arange(start, stop, dtype=np.float64) for start, stop in ranges))
        cells = np.column_stack([axis.ravel() for axis in axes])
        return _weighted_sum(fitted, cells, columns, supports, np.zeros(len(cells)))
    return _sampled_total(fitted, points, weights, columns, supports, n_draws, random)


def _range_of(support: Support) -> tuple[float, float]:
    """The start and stop of the integers at which an estimate has any mass."""
    margin = support.high - support.low + _MARGIN if support.is_open else 0
    return support.low - margin, support.high + margin + 1


def _product_kernel_total(
    kde: KDE, columns: tuple[Column, ...], supports: dict[int, Support]
) -> float:
    """Exact, since each kernel's total is a product over the columns."""
    kernel = KERNELS[kde.kernel]
    owner = owners(columns)
    totals = kde.weights_.copy()
    factors = np.ones(len(totals)) if kde.factors_ is None else kde.factors_
    for position, support in supports.items():
        centres = kde.centres_[:, owner == position]
        widths = np.outer(factors, kde.bandwidth_[owner == position])
        if centres.shape[1] == 1:
            totals *= support.kernel_totals(centres[:, 0], widths[:, 0], kernel)
        else:
            off, on = (kernel.pdf((dummy - centres) / widths) / widths for dummy in (0, 1))
            totals *= sum(np.where(level, on, off).prod(axis=1) for level in np.eye(on.shape[1]))
    return float(totals.sum())


def _sampled_total(
    fitted: BaseEstimator,
    points: Floats,
    weights: Floats,
    columns: tuple[Column, ...],
    supports: dict[int, Support],
    n_draws: int,
    random: np.random.Generator,
) -> float:
    """Importance sampling: a draw stands for the discrete values in whose unit cell it lies."""
    seed = int(random.integers(2**31 - 1))
    proposal = fitted
    draws = _draw(fitted, n_draws, seed)
    if draws is None:
        proposal = KDE(kernel="t7").fit(points, sample_weight=weights)
        draws = proposal.sample(n_draws, seed)
    owner = owners(columns)
    cells = np.empty((len(draws), len(columns)))
    for position in range(len(columns)):
        part = draws[:, owner == position]
        if part.shape[1] > 1:
            cells[:, position] = part.argmax(axis=1)
        else:
            cells[:, position] = np.rint(part[:, 0]) if position in supports else part[:, 0]
    inside = (np.abs(dummy_code(cells, columns) - draws) <= 0.5).all(axis=1)
    if not inside.any():
        return 0.0
    log_proposal = proposal.score_samples(draws[inside])
    return _weighted_sum(fitted, cells[inside], columns, supports, -log_proposal) / len(draws)


def _draw(fitted: BaseEstimator, n_draws: int, seed: int) -> Floats | None:
    """Draws from an estimator that can give them, whichever of the usual signatures it has."""
    if hasattr(fitted, "sample"):
        is_seeded = "random_state" in inspect.signature(fitted.sample).parameters
        with suppress(NotImplementedError):
            draws = fitted.sample(n_draws, **({"random_state": seed} if is_seeded else {}))
            return np.asarray(draws[0] if isinstance(draws, tuple) else draws)
    return None


def _weighted_sum(
    fitted: BaseEstimator,
    cells: Floats,
    columns: tuple[Column, ...],
    supports: dict[int, Support],
    log_weights: Floats,
) -> float:
    shares = np.prod([support.share(cells[:, j]) for j, support in supports.items()], axis=0)
    log_terms = fitted.score_samples(dummy_code(cells, columns)) + log_weights
    return float(np.exp(logsumexp(log_terms, b=shares)))
