"""Where neighbouring clusters overlap, let their bells draw the border.

A border in the graph follows chance gaps, and with many axes it is ragged. A point that changes
cluster joins the leaf of its nearest point there, so the hierarchy stays as it is.
"""

import numpy as np

from ..._base.arrays import Floats, Ints
from ..allocation import ClusterSearch
from ..bell_fitting import fit_bells
from ..bells import Bells


def settle_overlaps(
    points: Floats, mass: Floats, leaf: Ints, cluster_of: Ints, neighbours: Ints
) -> tuple[Ints, Bells]:
    """Each point's new leaf, and the clusters' bells. `cluster_of` gives each leaf's cluster."""
    cluster = np.unique(cluster_of[leaf], return_inverse=True)[1]
    bells = fit_bells(points, mass, cluster, neighbours)
    settled = bells.likeliest(points, cluster)
    moved, stayed = np.flatnonzero(settled != cluster), np.flatnonzero(settled == cluster)
    leaf = leaf.copy()
    if len(moved):
        search = ClusterSearch(points[stayed], cluster[stayed])
        leaf[moved] = leaf[stayed[search.nearest(points[moved], settled[moved])]]
    return leaf, bells._replace(of_point=settled)
