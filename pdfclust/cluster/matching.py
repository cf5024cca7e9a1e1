"""Which clusters of one fit are which of another."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._base.arrays import Bools, Floats, Ints, TableLike
from .estimator import PDFCluster

# A model labels every row, so one that scores above this is taken to be in none of its clusters.
_UNFAMILIAR = 0.99
# An earlier cluster is gone if it has less than this part of the rows that its share would give.
_LEAST_PRESENCE = 0.1


class Placed(NamedTuple):
    """Rows under one model."""

    labels: Ints
    is_familiar: Bools  # it is like the rows of its cluster
    shares: Floats  # of the clusters, among the training rows

    def sizes(self) -> Ints:
        return np.bincount(self.labels[self.is_familiar], minlength=len(self.shares))


def match_clusters(previous: PDFCluster, model: PDFCluster, X: TableLike) -> pd.DataFrame:
    """Say which clusters stayed, split, merged, appeared or vanished between two fits.

    Parameters
    ----------
    previous, model : PDFCluster
        Fitted. Each takes its own columns from a DataFrame, so they need not have the same.
    X : array-like or DataFrame of shape (n_rows, n_columns)
        The rows to compare them on, usually those that `model` was fitted on.

    Returns
    -------
    DataFrame of shape (model.n_clusters_, 4)
        `cluster`; `previous`, the earlier cluster that gave it most rows, missing if it is new;
        `overlap`, the rows in both over the rows in either; and `change`, one of "stayed",
        "split", "merged" and "appeared". `attrs["merged"]` lists the earlier clusters in each
        merged one, and `attrs["vanished"]` those that have no successor.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> X[300:, 0] += 12
    >>> X[500:, 1] += 12
    >>> match_clusters(PDFCluster().fit(X[:500]), PDFCluster().fit(X), X)["change"].tolist()
    ['stayed', 'stayed', 'appeared']
    """
    return match_placed(place_rows(previous, X), place_rows(model, X))


def place_rows(model: PDFCluster, X: TableLike) -> Placed:
    names = getattr(model, "feature_names_in_", None)
    if isinstance(X, pd.DataFrame) and names is not None and set(names) <= set(X.columns):
        X = X[names]
    labels = model.predict(X)
    is_familiar = (labels >= 0) & (model.outlier_score(X) <= _UNFAMILIAR)
    return Placed(labels, is_familiar, model._shares())


def match_placed(earlier: Placed, later: Placed) -> pd.DataFrame:
    """`match_clusters`, for the same rows under each model."""
    shared = _count_pairs(earlier, later, earlier.is_familiar & later.is_familiar)
    n_earlier = earlier.sizes()
    n_later = later.sizes()
    has_source = 2 * shared.sum(axis=0) > n_later
    source = shared.argmax(axis=0)
    is_present = n_earlier >= _LEAST_PRESENCE * earlier.shares * n_earlier.sum()
    has_heir = is_present & (2 * shared[:, has_source].sum(axis=1) > n_earlier)
    heir = (shared * has_source).argmax(axis=1)
    is_merged = np.bincount(heir[has_heir], minlength=len(n_later)) > 1
    is_split = np.bincount(source[has_source], minlength=len(n_earlier))[source] > 1
    changes = {"appeared": ~has_source, "merged": is_merged, "split": is_split}

    cluster = np.arange(len(n_later))
    matches = pd.DataFrame({"cluster": cluster})
    matches["previous"] = pd.Series(source, dtype="Int64").where(has_source)
    matches["overlap"] = _overlaps(earlier, later, has_source)[source, cluster]
    matches["change"] = np.select(list(changes.values()), list(changes), "stayed")
    matches.attrs["merged"] = {
        int(each): np.flatnonzero(has_heir & (heir == each)).tolist() for each in cluster[is_merged]
    }
    is_source = np.isin(np.arange(len(n_earlier)), source[has_source])
    matches.attrs["vanished"] = np.flatnonzero(~has_heir & ~is_source).tolist()
    return matches


def inherit_numbers(matches: pd.DataFrame, earlier_numbers: Ints, first_unused: int) -> Ints:
    """Each earlier number goes to the cluster that overlaps it most; the others get new ones."""
    claims = matches.dropna(subset="previous").sort_values(
        "overlap", ascending=False, kind="stable"
    )
    heirs = claims.drop_duplicates("previous")
    numbers = np.full(len(matches), -1)
    numbers[heirs["cluster"]] = earlier_numbers[heirs["previous"].to_numpy(np.int64)]
    numbers[numbers < 0] = first_unused + np.arange(np.sum(numbers < 0))
    return numbers


def _overlaps(earlier: Placed, later: Placed, has_source: Bools) -> Floats:
    """Jaccard's index of each pair. The rows of a new cluster were in no earlier one."""
    in_both = _count_pairs(earlier, later, (earlier.labels >= 0) & (later.labels >= 0)) * has_source
    in_either = in_both.sum(axis=1, keepdims=True) + in_both.sum(axis=0) - in_both
    return in_both / in_either.clip(1)


def _count_pairs(earlier: Placed, later: Placed, is_counted: Bools) -> Ints:
    shape = len(earlier.shares), len(later.shares)
    cells = earlier.labels[is_counted] * shape[1] + later.labels[is_counted]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
