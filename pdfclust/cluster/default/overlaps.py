"""Where neighbouring clusters overlap, let their bells draw the border.

A border in the graph follows chance gaps, and with many axes it is ragged. The bells' border is
better if the clusters are like bells, and then it cuts about as few links, and moves about as many
points as the bells themselves leave in doubt.
"""

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..allocation import ClusterSearch
from ..bell_fitting import count_by_rival, fit_bells
from ..bells import Bells
from .constants import Guard


def settle_overlaps(
    points: Floats, mass: Floats, leaf: Ints, cluster_of: Ints, neighbours: Ints
) -> tuple[Ints, Bells]:
    """Each point's new leaf, and the clusters' bells. `cluster_of` gives each leaf's cluster."""
    cluster = np.unique(cluster_of[leaf], return_inverse=True)[1]
    bells = fit_bells(points, mass, cluster)
    if not bells.have_rivals:
        return leaf, bells
    bells = bells.keeping(_are_trusted(bells, points, neighbours))
    settled = bells.likeliest(points, cluster)
    moved, stayed = np.flatnonzero(settled != cluster), np.flatnonzero(settled == cluster)
    leaf = leaf.copy()
    if len(moved):
        search = ClusterSearch(points[stayed], cluster[stayed])
        leaf[moved] = leaf[stayed[search.nearest(points[moved], settled[moved])]]
    return leaf, bells._replace(of_point=settled)


def _are_trusted(bells: Bells, points: Floats, neighbours: Ints) -> Bools:
    """For each pair of rivals, whether their border is as good as the graph's."""
    cluster = bells.of_point
    rivals, shares = bells.shares(points, cluster)
    likeliest = bells.likeliest(points, cluster)
    n_cut, n_cut_by_bells = (_count_cut_links(bells, by, neighbours) for by in (cluster, likeliest))
    cuts_few = n_cut_by_bells <= Guard.more_links * n_cut + neighbours.shape[1]

    point, slot = np.nonzero((shares > 1e-3) & (rivals != likeliest[:, None]))
    n_doubted = count_by_rival(bells, likeliest[point], rivals[point, slot], shares[point, slot])
    is_moved = likeliest != cluster
    n_moved = count_by_rival(bells, cluster[is_moved], likeliest[is_moved])
    return cuts_few & (n_moved <= Guard.more_moved * n_doubted + 0.5)


def _count_cut_links(bells: Bells, cluster: Ints, neighbours: Ints) -> Floats:
    point, slot = np.nonzero(cluster[neighbours] != cluster[:, None])
    return count_by_rival(bells, cluster[point], cluster[neighbours[point, slot]])
