"""The published allocation of the rows outside the cores."""

import numpy as np

from ..._base.arrays import Ints
from ..._base.moments import interpolated_quantiles
from ..._base.weights import as_frequencies
from ...density.bandwidth import normal_reference
from ...density.kernels import log_kernel_sum
from ..landscape import Landscape
from ..settings import PublishedSettings

# R's floor under a cluster's own bandwidth.
_NARROWEST = 1e-4


def allocate_in_stages(landscape: Landscape, cores: Ints, settings: PublishedSettings) -> Ints:
    """Label the points outside the cores, the clearest first, re-estimating at each stage."""
    points, count = landscape.points, as_frequencies(landscape.mass)
    labels, n_clusters, n_stages = cores.copy(), cores.max() + 1, settings.n_stages
    for stage in range(1, n_stages + 1):
        waiting = np.flatnonzero(labels < 0)
        if not len(waiting):
            break
        # Only the best two clusters of each point are kept, so memory stays linear.
        best = np.zeros(len(waiting), np.int64)
        log_f, log_n = np.full((2, 2, len(waiting)), -np.inf)
        for cluster in range(n_clusters):
            members = labels == cluster
            size = count[members].sum()
            if settings.core_bandwidth:
                bandwidth = np.full(points.shape[1], 1 + stage / n_stages)
            else:
                share, unit = size / count[labels >= 0].sum(), landscape.space.scale
                own = (normal_reference(points[members], count[members]) * unit).max()
                bandwidth = (max(own, _NARROWEST) / unit) ** share
            log_kernels = log_kernel_sum(
                points[waiting],
                points[members],
                count[members],
                bandwidth,
                kernel=settings.kernel,
                factors=landscape.density.widths[members],
                n_jobs=settings.n_jobs,
            )
            new_f, new_n = log_kernels - np.log(size), log_kernels + np.log(bandwidth).sum()
            is_first, is_second = new_f > log_f[0], new_f > log_f[1]
            best[is_first] = cluster
            for pair, new in ((log_f, new_f), (log_n, new_n)):
                pair[1] = np.where(is_first, pair[0], np.where(is_second, new, pair[1]))
                pair[0] = np.where(is_first, new, pair[0])
        score = log_f[0] - log_f[1]
        if settings.standard_error:
            score *= np.exp(-np.logaddexp(-log_n[0], -log_n[1]) / 2)
        ready = score >= interpolated_quantiles(score, count[waiting], 1 - stage / n_stages)
        labels[waiting[ready]] = best[ready]
    return labels
