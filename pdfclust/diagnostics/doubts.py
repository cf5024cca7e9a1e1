"""How far each cluster can be trusted. The report and the command line both say this."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..cluster.default.constants import Guard
from ..cluster.estimator import PDFCluster
from .borders import cluster_partings
from .resampling import stability

#: Enough to tell a cluster that comes back from one that does not, in the time of a few fits.
N_REFITS = 5
#: The mean Jaccard overlaps under which a cluster is doubtful, and from which it is firm.
DOUBTFUL, FIRM = 0.6, 0.8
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


def judge_clusters(model: PDFCluster, X: Any, sample_weight: Any) -> list[Trust]:
    """The trust in each cluster of a model, given its training rows."""
    refits = stability(model, X, sample_weight=sample_weight, n_resamples=N_REFITS)
    # Rounded as it is shown, so that the figure and the verdict never seem to disagree.
    overlaps = refits.clusters["jaccard"].round(2).tolist()
    parting = cluster_partings(model)
    np.fill_diagonal(parting, np.inf)
    is_forced = parting.min(axis=1) < 1
    is_small = np.bincount(model.labels_ + 1, minlength=len(parting) + 1)[1:] < _FEW_ROWS
    return list(map(Trust, overlaps, is_forced.tolist(), is_small.tolist(), strict=True))
