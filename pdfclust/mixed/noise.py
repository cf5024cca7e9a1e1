"""Nagler's noise family, and jittering: adding that noise to the discrete columns."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import special, stats

from .._base.arrays import Bools, Floats, Ints, TableLike
from .._base.checks import check_number, check_table
from .._base.columns import Column, DiscreteFeatures
from .._base.seeds import Seed, as_generator
from .dummies import count_dummies, dummy_code, owners

# Whole weights become repeated rows, each with noise of its own, up to this many rows.
_MAX_REPEATED = 100_000


class JitterSettings(Protocol):
    """An estimator that jitters."""

    theta: float
    nu: float
    n_jitters: int
    random_state: Seed


class _Noise(stats.rv_continuous):
    """U + theta (B - 1/2), with U uniform on (-1/2, 1/2) and B Beta(nu, nu)."""

    def _argcheck(self, theta: Floats, nu: Floats) -> Bools:
        return (theta >= 0) & (theta < 1) & (nu >= 1)

    def _get_support(self, theta: Floats, nu: Floats) -> Any:
        return -(1 + theta) / 2, (1 + theta) / 2

    def _pdf(self, x: Floats, theta: Floats, nu: Floats) -> Floats:
        return special.betainc(nu, nu, self._along_edge(x, theta))

    def _cdf(self, x: Floats, theta: Floats, nu: Floats) -> Floats:
        t = self._along_edge(x, theta)
        edge = theta * (t * special.betainc(nu, nu, t) - special.betainc(nu + 1, nu, t) / 2)
        tail = np.where(t < 1, edge, 0.5 - np.abs(x))
        return np.where(x < 0, tail, 1 - tail)

    def _stats(self, theta: Floats, nu: Floats) -> tuple[float, Floats, float, None]:
        return 0.0, 1 / 12 + theta**2 / (8 * nu + 4), 0.0, None

    def _rvs(self, theta: float, nu: float, size: Any = None, random_state: Any = None) -> Floats:
        return _to_noise(random_state.uniform(size=size), theta, nu, random_state)

    @staticmethod
    def _along_edge(x: Floats, theta: Floats) -> Floats:
        """0 where the density starts to rise, and 1 from where it has reached 1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.clip(np.nan_to_num((0.5 - np.abs(x)) / theta + 0.5), 0, 1)


def noise_distribution(theta: float = 0.0, nu: float = 5) -> Any:
    """The noise U(theta, nu), as a frozen SciPy distribution with `pdf`, `cdf`, `rvs` and the rest.

    Its density is 1 near 0 and 0 at every other integer. So a discrete variable plus this noise
    has, at each integer, a density equal to the variable's probability there.

    Parameters
    ----------
    theta : float, at least 0 and below 1, default=0.0
        The width of the density's sloping edges. 0 is the uniform law on (-1/2, 1/2).
    nu : float, at least 1, default=5
        The edges have nu - 1 continuous derivatives.

    Returns
    -------
    scipy.stats frozen distribution

    Examples
    --------
    >>> noise_distribution(theta=0.3).pdf([0, 0.3, 0.5, 0.7])
    array([1. , 1. , 0.5, 0. ])
    """
    _check_noise(theta, nu)
    return _Noise(name="noise")(theta, nu)


def jitter(
    X: TableLike,
    discrete_features: DiscreteFeatures = "from_dtype",
    theta: float = 0.0,
    nu: float = 5,
    *,
    quasi_random: bool = False,
    random_state: Seed = 0,
) -> Floats | pd.DataFrame:
    """Make a table continuous by adding noise to its discrete columns.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        By default a DataFrame's dtypes decide and an array is all continuous. A list names the
        discrete columns; a dict maps columns to kinds, or to their levels in order.
    theta, nu : float
        The shape of the noise; see `noise_distribution`.
    quasi_random : bool, default=False
        Spread the noise evenly over the rows of each level, in a random order.
    random_state : int, Generator, RandomState or None, default=0

    Returns
    -------
    ndarray or DataFrame, as `X` is, of shape (n_rows, n_coded_columns)
        Ordered levels become 0, 1, ... A nominal column becomes one dummy "name=level" for each
        level, or for the last level if it has only two.

    Examples
    --------
    >>> table = pd.DataFrame({"rooms": [1, 3], "area": [30.5, 80.0], "lift": ["no", "yes"]})
    >>> jitter(table).round(1)
       rooms  area  lift=yes
    0    1.4  30.5      -0.3
    1    3.5  80.0       1.1
    """
    _check_noise(theta, nu)
    values, columns, _ = check_table(X, discrete_features)
    points = _add_noise(values, columns, theta, nu, quasi_random, as_generator(random_state))
    if not isinstance(X, pd.DataFrame):
        return points
    names = []
    for label, column in zip(X.columns, columns, strict=True):
        if column.kind == "nominal" and column.levels:
            names += [f"{label}={level}" for level in column.levels[-count_dummies(column) :]]
        else:
            names.append(label)
    return pd.DataFrame(points, index=X.index, columns=names)


def jittered_samples(
    values: Floats, columns: tuple[Column, ...], weights: Floats, settings: JitterSettings
) -> Iterator[tuple[Floats, Floats]]:
    """Yield dummy-coded, jittered rows with their weights.

    A row's noise depends neither on the order of the rows nor on the names of nominal levels.
    """
    values = values[weights > 0]
    weights = weights[weights > 0]
    # A row that counts several times gets as many draws of noise.
    copies = np.rint(weights).clip(1)
    if copies.sum() <= max(len(weights), _MAX_REPEATED):
        values = values.repeat(copies.astype(np.int64), axis=0)
        weights = (weights / copies).repeat(copies.astype(np.int64))
    ranks = _rank_levels(values, columns, weights)
    for position, rank in ranks.items():
        values[:, position] = rank[values[:, position].astype(np.int64)]
    order = np.lexsort([weights, *values.T[::-1]])
    owner = owners(columns)
    random = as_generator(settings.random_state)
    has_noise = any(column.is_discrete for column in columns)
    for _ in range(settings.n_jitters if has_noise else 1):
        points = _add_noise(values[order], columns, settings.theta, settings.nu, True, random)
        for position, rank in ranks.items():  # back to the columns' own codes
            dummies = points[:, owner == position]
            if len(rank) > 2:
                points[:, owner == position] = dummies[:, rank]
            elif rank[0]:
                points[:, owner == position] = 1 - dummies
        yield points, weights[order]


def check_jitter_settings(settings: JitterSettings, fewest_jitters: int = 1) -> None:
    """Raise unless an estimator's `theta`, `nu` and `n_jitters` are valid."""
    _check_noise(settings.theta, settings.nu)
    check_number("n_jitters", settings.n_jitters, fewest_jitters, integer=True)


def _check_noise(theta: float, nu: float) -> None:
    check_number("theta", theta, 0, 1)
    check_number("nu", nu, 1)
    if theta == 1:
        raise ValueError("theta must be below 1, or the noise has no flat top.")


def _rank_levels(values: Floats, columns: tuple[Column, ...], weights: Floats) -> dict[int, Ints]:
    """Rank each nominal column's levels by their weight, then by their rows' other values."""
    is_nominal = np.array([column.kind == "nominal" for column in columns])
    ranks = {}
    for position in np.flatnonzero(is_nominal).tolist():
        codes = values[:, position].astype(np.int64)
        size = len(columns[position].levels or ())
        keys = [np.bincount(codes, weights * column, size) for column in values.T[~is_nominal]]
        ranks[position] = np.lexsort([*keys, np.bincount(codes, weights, size)]).argsort()
    return ranks


def _add_noise(
    values: Floats,
    columns: tuple[Column, ...],
    theta: float,
    nu: float,
    quasi_random: bool,
    random: np.random.Generator,
) -> Floats:
    points = dummy_code(values, columns)
    for column, owner in zip(points.T, owners(columns), strict=True):
        if columns[owner].is_discrete:
            uniform = _stratified(column, random) if quasi_random else random.random(len(column))
            column += _to_noise(uniform, theta, nu, random)
    return points


def _to_noise(uniform: Floats, theta: float, nu: float, random: np.random.Generator) -> Floats:
    return uniform - 0.5 + theta * (random.beta(nu, nu, np.shape(uniform)) - 0.5)


def _stratified(levels: Floats, random: np.random.Generator) -> Floats:
    """Uniform draws, one from each of k equal slices for the k rows of a level.

    Slices go to rows at random: in row order they would make independent columns correlate.
    """
    order = np.lexsort([random.random(len(levels)), levels])
    _, first, sizes = np.unique(levels[order], return_index=True, return_counts=True)
    uniform = np.empty(len(levels))
    slices = np.arange(len(levels)) - first.repeat(sizes)
    uniform[order] = (slices + random.random(len(levels))) / sizes.repeat(sizes)
    return uniform
