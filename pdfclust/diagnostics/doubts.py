"""How far each cluster can be trusted. The report and the command line both say this."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._base.arrays import TableLike
from .._base.columns import as_table
from .._base.rows import thin_groups
from .._base.weights import check_weights
from ..cluster.default.constants import Guard
from ..cluster.estimator import PDFCluster
from .borders import cluster_partings
from .resampling import stability

#: Enough to tell a cluster that comes back from one that does not, in the time of a few fits.
N_REFITS = 5
#: The mean Jaccard overlaps under which a cluster is doubtful, and from which it is firm.
DOUBTFUL = 0.6
FIRM = 0.8
# A longer table is thinned to about this many rows, though no cluster to under the second number.
_MOST_ROWS = 200_000
_ROWS_PER_CLUSTER = 300
_FEW_ROWS = 3 * Guard.fewest_rows


class Trust(NamedTuple):
    stability: float
    is_forced: bool  # it is parted from another by a split that the automatic cut would not make
    is_small: bool  # half its rows are about the fewest that make a cluster in a large table

    @property
    def verdict(self) -> Literal["firm", "fair", "doubtful"]:
        if self.is_forced or self.stability < DOUBTFUL:
            return "doubtful"
        return "firm" if self.stability >= FIRM else "fair"

    @property
    def doubt(self) -> str:
        """Why it is doubtful; empty if it is not."""
        if self.is_forced:
            return "the data do not support its split from another"
        if self.stability >= DOUBTFUL:
            return ""
        if self.is_small:
            return "it has few rows, and half of them are not found again"
        return "it does not come back in refits"


def judge_clusters(model: PDFCluster, X: TableLike, sample_weight: ArrayLike | None) -> list[Trust]:
    """The trust in each cluster of a model, given its training rows."""
    rows, weights = _thinned(model, X, sample_weight)
    refits = stability(model, rows, sample_weight=weights, n_resamples=N_REFITS)
    # Rounded as it is shown, so that the figure and the verdict never seem to disagree.
    overlaps = refits.clusters["jaccard"].round(2).tolist()
    parting = cluster_partings(model)
    np.fill_diagonal(parting, np.inf)
    is_forced = parting.min(axis=1) < 1
    is_small = np.bincount(model.labels_ + 1, minlength=len(parting) + 1)[1:] < _FEW_ROWS
    return list(map(Trust, overlaps, is_forced.tolist(), is_small.tolist(), strict=True))


def _thinned(model: PDFCluster, X: TableLike, sample_weight: ArrayLike | None) -> tuple[Any, Any]:
    """Fewer rows that carry the weight of all. A fit builds its tree on fewer still."""
    weights = check_weights(sample_weight, len(model.labels_))
    counted = np.flatnonzero(weights)
    if len(counted) <= _MOST_ROWS:
        return X, sample_weight
    _, group = np.unique(model.labels_[counted], return_inverse=True)
    rng = np.random.default_rng(0)
    order = rng.permutation(len(counted))  # the table's own order may have a period
    order = order[np.argsort(group[order], kind="stable")]
    rows = counted[order]
    _, mass = thin_groups(group[order], weights[rows], _MOST_ROWS, _ROWS_PER_CLUSTER)
    # Each run of rows is stood for by one of them, drawn by weight.
    marks = mass.cumsum() - mass * rng.random(len(mass))
    rows = rows[np.searchsorted(weights[rows].cumsum(), marks).clip(max=len(rows) - 1)]
    table = as_table(X, allow_sparse=True)
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows], mass
