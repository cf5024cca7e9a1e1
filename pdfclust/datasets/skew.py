"""Skew-normal and skew-t distributions, and mixtures of them, as known truths for simulations."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from .._base.arrays import Floats, Ints
from .._base.checks import check_number
from .._base.seeds import Seed


class SkewT:
    """The multivariate skew-t distribution; with infinite `df`, the skew-normal.

    Parameters
    ----------
    location : array-like of shape (d,)
        Where the distribution lies; the mean only if `slant` is 0.
    scale : array-like of shape (d, d)
        A symmetric, positive-definite matrix.
    slant : array-like of shape (d,)
        The direction and strength of the skewness. Zeros give Student's t or the normal.
    df : float, default=inf
        Degrees of freedom.

    Notes
    -----
    The parameters are ``xi``, ``Omega``, ``alpha`` and ``nu`` of the R package sn.

    Examples
    --------
    >>> skewed = SkewT([0, 0], [[1, 0.5], [0.5, 1]], slant=[3, 0], df=5)
    >>> skewed.rvs(100, random_state=0).shape
    (100, 2)
    >>> skewed.pdf([[0, 0]]).round(4)
    array([0.1838])
    """

    def __init__(
        self, location: ArrayLike, scale: ArrayLike, slant: ArrayLike, df: float = np.inf
    ) -> None:
        self.location, self.scale, self.slant = (
            np.array(part, dtype=np.float64) for part in (location, scale, slant)
        )
        self.df = df
        d = self.location.size
        shapes = self.location.shape, self.scale.shape, self.slant.shape
        if shapes != ((d,), (d, d), (d,)):
            raise ValueError(
                f"location, scale and slant must have shapes (d,), (d, d) and (d,), not {shapes}."
            )
        if not all(np.isfinite(part).all() for part in (self.location, self.scale, self.slant)):
            raise ValueError("location, scale and slant must be finite.")
        if not np.allclose(self.scale, self.scale.T) or np.linalg.eigvalsh(self.scale)[0] <= 0:
            raise ValueError("scale must be symmetric and positive definite.")
        if not df > 0:
            raise ValueError(f"df must be positive, not {df!r}.")
        self._root = np.linalg.cholesky(self.scale)
        # The slant as it acts on whitened coordinates.
        self._tilt = self._root.T @ (self.slant / np.sqrt(np.diag(self.scale)))

    def logpdf(self, X: ArrayLike) -> Floats:
        """Return the log density, of shape (n,), at the rows of `X`, of shape (n, d)."""
        rows = np.asarray(X, dtype=np.float64)
        d = len(self.location)
        df = self.df
        if rows.ndim != 2 or rows.shape[1] != d:
            raise ValueError(f"X must have shape (n, {d}), not {rows.shape}.")
        white = np.linalg.solve(self._root, (rows - self.location).T).T
        lean = white @ self._tilt
        squares = (white**2).sum(axis=1)
        if np.isinf(df):
            symmetric = -(squares + d * np.log(2 * np.pi)) / 2
            log_share = special.log_ndtr(lean)
        else:
            symmetric = np.log(special.poch(df / 2, d / 2)) - d / 2 * np.log(df * np.pi)
            symmetric = symmetric - (df + d) / 2 * np.log1p(squares / df)
            log_share = stats.t.logcdf(lean * np.sqrt((df + d) / (df + squares)), df + d)
        return np.log(2) + symmetric + log_share - np.log(np.diag(self._root)).sum()

    def pdf(self, X: ArrayLike) -> Floats:
        """Return the density, of shape (n,), at the rows of `X`, of shape (n, d)."""
        return np.exp(self.logpdf(X))

    def rvs(self, size: int, random_state: Seed = None) -> Floats:
        """Draw rows, of shape (size, d). `random_state` is a seed or a NumPy Generator."""
        check_number("size", size, 0, integer=True)
        rng = np.random.default_rng(random_state)
        white = rng.standard_normal((size, len(self.location)))
        # Keeping z with probability Phi(tilt z), and else -z, gives the density 2 phi Phi.
        white[rng.standard_normal(size) > white @ self._tilt] *= -1
        if np.isfinite(self.df):
            white /= np.sqrt(rng.chisquare(self.df, (size, 1)) / self.df)
        return self.location + white @ self._root.T


class SkewMixture:
    """A finite mixture of skew-t or skew-normal distributions.

    Parameters
    ----------
    components : sequence of SkewT
        All of the same dimension d.
    proportions : array-like of shape (n_components,), optional
        Positive, and rescaled to sum to 1. Equal by default.

    Examples
    --------
    >>> left, right = SkewT([0], [[1]], [4]), SkewT([6], [[1]], [-4], df=5)
    >>> rows, labels = SkewMixture([left, right], [2, 1]).sample(300, random_state=0)
    >>> rows.shape, labels.shape
    ((300, 1), (300,))
    """

    def __init__(self, components: Sequence[SkewT], proportions: ArrayLike | None = None) -> None:
        self.components = tuple(components)
        if len({len(component.location) for component in self.components}) != 1:
            raise ValueError("A mixture needs one or more components, all of the same dimension.")
        count = len(self.components)
        given = np.ones(count) if proportions is None else np.asarray(proportions, np.float64)
        if given.shape != (count,) or not (np.isfinite(given) & (given > 0)).all():
            raise ValueError(f"proportions must be {count} positive numbers, not {proportions!r}.")
        self.proportions = given / given.sum()

    def logpdf(self, X: ArrayLike) -> Floats:
        """Return the log density, of shape (n,), at the rows of `X`, of shape (n, d)."""
        logs = np.column_stack([component.logpdf(X) for component in self.components])
        return special.logsumexp(logs + np.log(self.proportions), axis=1)

    def pdf(self, X: ArrayLike) -> Floats:
        """Return the density, of shape (n,), at the rows of `X`, of shape (n, d)."""
        return np.exp(self.logpdf(X))

    def sample(self, size: int, random_state: Seed = None) -> tuple[Floats, Ints]:
        """Draw rows, of shape (size, d), and the component of each, of shape (size,)."""
        check_number("size", size, 0, integer=True)
        rng = np.random.default_rng(random_state)
        labels = rng.choice(len(self.components), size, p=self.proportions)
        rows = np.empty((size, len(self.components[0].location)))
        for label, component in enumerate(self.components):
            rows[labels == label] = component.rvs(int((labels == label).sum()), rng)
        return rows, labels
