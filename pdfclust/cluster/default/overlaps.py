"""Where neighbouring clusters overlap, let their bells draw the border.

A border in the graph follows chance gaps, and with many axes it is ragged. A point that changes
cluster joins the leaf of its nearest point there, so the hierarchy stays as it is.
"""

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..allocation import ClusterSearch
from ..bell_fitting import fit_bells
from ..bells import Bells
from .constants import Guard


def settle_overlaps(
    points: Floats, mass: Floats, is_diffuse: Bools, leaf: Ints, cluster_of: Ints, neighbours: Ints
) -> tuple[Ints, Bells]:
    """Each point's new leaf, and the clusters' bells. `cluster_of` gives each leaf's cluster."""
    cluster = np.unique(cluster_of[leaf], return_inverse=True)[1]
    bells = fit_bells(points, mass, cluster, is_diffuse, neighbours)
    settled = bells.likeliest(points, cluster)
    settled = np.where(_may_move(cluster, settled), settled, cluster)
    moved = np.flatnonzero(settled != cluster)
    stayed = np.flatnonzero(settled == cluster)
    leaf = leaf.copy()
    if len(moved):
        search = ClusterSearch(points[stayed], cluster[stayed])
        leaf[moved] = leaf[stayed[search.nearest(points[moved], settled[moved])]]
    return leaf, bells._replace(of_point=settled)


def _may_move(cluster: Ints, goal: Ints) -> Bools:
    """Not between small clusters, whose bells are rough, nor alone across a clean gap."""
    sizes = np.bincount(cluster)
    pair = np.minimum(cluster, goal) * len(sizes) + np.maximum(cluster, goal)
    _, position, n_moving = np.unique(pair, return_inverse=True, return_counts=True)
    is_well_fitted = np.minimum(sizes[cluster], sizes[goal]) >= Guard.fewest_under_bell
    return is_well_fitted & (n_moving[position] > 1)
