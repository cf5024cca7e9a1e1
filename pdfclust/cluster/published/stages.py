"""The published allocation of the rows outside the cores."""

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.moments import interpolated_quantiles
from ..._base.weights import as_frequencies
from ...density.bandwidth import normal_reference
from ...density.kernels import log_kernel_sum
from ..landscape import Landscape
from ..settings import PublishedSettings

# R's floor under a cluster's own bandwidth.
_NARROWEST = 1e-4


class _Leaders:
    """For each waiting point, its best two clusters so far, so that memory stays linear."""

    def __init__(self, n_points: int) -> None:
        self.cluster = np.zeros(n_points, np.int64)  # the best
        self.log_density = np.full((2, n_points), -np.inf)
        self.log_count = np.full((2, n_points), -np.inf)  # of the rows under the kernel

    def offer(self, cluster: int, log_density: Floats, log_count: Floats) -> None:
        is_first, is_second = log_density > self.log_density
        self.cluster[is_first] = cluster
        for pair, new in ((self.log_density, log_density), (self.log_count, log_count)):
            pair[1] = np.where(is_first, pair[0], np.where(is_second, new, pair[1]))
            pair[0] = np.where(is_first, new, pair[0])

    def clarity(self, over_standard_error: bool) -> Floats:
        """The log ratio of the two densities."""
        ratio = self.log_density[0] - self.log_density[1]
        if over_standard_error:
            ratio *= np.exp(-np.logaddexp(-self.log_count[0], -self.log_count[1]) / 2)
        return ratio


def allocate_in_stages(landscape: Landscape, cores: Ints, settings: PublishedSettings) -> Ints:
    """Label the points outside the cores, the clearest first, re-estimating at each stage."""
    count = as_frequencies(landscape.mass)
    labels = cores.copy()
    for stage in range(1, settings.n_stages + 1):
        waiting = np.flatnonzero(labels < 0)
        if not len(waiting):
            break
        progress = stage / settings.n_stages
        leaders = _compare_clusters(landscape, count, labels, progress, settings)
        clarity = leaders.clarity(settings.standard_error)
        is_ready = clarity >= interpolated_quantiles(clarity, count[waiting], 1 - progress)
        labels[waiting[is_ready]] = leaders.cluster[is_ready]
    return labels


def _compare_clusters(
    landscape: Landscape, count: Floats, labels: Ints, progress: float, settings: PublishedSettings
) -> _Leaders:
    """Estimate each cluster's own density at the points that have no label yet."""
    points = landscape.points
    waiting = points[labels < 0]
    leaders = _Leaders(len(waiting))
    for cluster in range(labels.max() + 1):
        members = labels == cluster
        size = count[members].sum()
        if settings.core_bandwidth:
            bandwidth = np.full(points.shape[1], 1 + progress)
        else:
            unit = landscape.space.scale
            own = (normal_reference(points[members], count[members]) * unit).max()
            share = size / count[labels >= 0].sum()
            bandwidth = (max(own, _NARROWEST) / unit) ** share
        log_sums = log_kernel_sum(
            waiting,
            points[members],
            count[members],
            bandwidth,
            kernel=settings.kernel,
            factors=landscape.density.widths[members],
            n_jobs=settings.n_jobs,
        )
        leaders.offer(cluster, log_sums - np.log(size), log_sums + np.log(bandwidth).sum())
    return leaders
