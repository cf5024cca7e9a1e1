"""A first model that travels to the data, and points out the rows that it explains worst."""

from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..._base.arrays import Floats, Rows
from ..._base.moments import quantiles
from ...cluster.default.rare import MOST_ISOLATED
from ...cluster.estimator import PDFCluster

# Isolated rows take at most this share of the sample.
_ISOLATED_SHARE = 0.1


class Scout(NamedTuple):
    model: PDFCluster
    least_isolation: float
    thinning: float  # the rows of the data for each one in the sample

    @classmethod
    def of_sample(cls, model: PDFCluster, rows: Rows, counts: Floats, weights: Floats) -> Scout:
        """The sample's rows had these `weights` in the data, and stand for these `counts`."""
        first = clone(model).set_params(n_clusters=None, interaction_order=None)
        first.fit(rows, sample_weight=counts)
        thinning = float(counts.mean() / weights.mean())
        share = min(_ISOLATED_SHARE, MOST_ISOLATED / len(counts)) / thinning
        least = quantiles(first._isolation(rows), counts, [1 - share])[0]
        return cls(for_workers(first), float(least), thinning)

    def favour(self, rows: Rows) -> Floats:
        """Enough to put an isolated row in the sample, and 1 for the others."""
        with suppress(ValueError):  # a level that the sample lacks has no place in its order
            return np.where(
                self.model._isolation(rows) > self.least_isolation, 2 * self.thinning, 1
            )
        return np.ones(len(rows))


def for_workers(model: PDFCluster) -> PDFCluster:
    """A copy without the arrays that have a value per training row, which `predict` never reads."""
    light: Any = copy(model)
    light.n_jobs = model.n_jobs or 1  # Dask runs the threads
    vars(light).pop("tree_", None)
    public = "labels_", "core_labels_", "log_density_", "outlier_scores_", "weights_"
    for name in (*public, "_point", "_is_remote", "_is_blank"):
        setattr(light, name, getattr(model, name)[:0].copy())
    return light
