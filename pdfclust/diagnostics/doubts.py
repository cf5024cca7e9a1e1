"""How far each cluster can be trusted. The report and the command line both say this."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..cluster.estimator import PDFCluster
from .borders import cluster_partings
from .resampling import stability

#: Enough to tell a cluster that comes back from one that does not, in the time of a few fits.
N_REFITS = 5
#: The mean Jaccard overlaps under which a cluster is doubtful, and from which it is firm.
DOUBTFUL, FIRM = 0.6, 0.8


class Trust(NamedTuple):
    stability: float
    is_forced: bool  # it is parted from another by a split that the automatic cut would not make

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
        return "it does not come back in refits" if self.stability < DOUBTFUL else ""


def judge_clusters(model: PDFCluster, X: Any, sample_weight: Any) -> list[Trust]:
    """The trust in each cluster of a model, given its training rows."""
    refits = stability(model, X, sample_weight=sample_weight, n_resamples=N_REFITS)
    # Rounded as it is shown, so that the figure and the verdict never seem to disagree.
    overlaps = refits.clusters["jaccard"].round(2).tolist()
    parting = cluster_partings(model)
    np.fill_diagonal(parting, np.inf)
    return list(map(Trust, overlaps, (parting.min(axis=1) < 1).tolist(), strict=True))
