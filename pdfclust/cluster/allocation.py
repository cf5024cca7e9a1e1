"""From the clusters of the points to the labels and probabilities of any row."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Bools, Floats, Ints
from .._base.compiled import plain
from .._base.kdtree import build_tree, nearest
from .._base.threads import run_chunks
from .completion import add_up
from .landscape import ON_POINT, Landscape
from .sweep import falling_order

# A point is background below this share of its cluster's median density: 5% of a normal in 2-D.
_BACKGROUND_SHARE = 0.1
# Probabilities come from this many points per cluster, whatever the sample's size: more would
# make the kernel so narrow that overlapping clusters looked separate.
_VOTERS_PER_CLUSTER = 200
_NEAREST_VOTERS = 16
# The kernel falls to exp(-this) at the farthest of the nearest voters.
_VOTE_DECAY = 3.0
# Up to this many training rows with gaps each get a density of their own.
_MOST_SCORED_GAPS = 10_000


class Partition(NamedTuple):
    """The clusters of the landscape's points."""

    label: Ints
    core_label: Ints  # -1 outside the cores
    is_sparse: Bools
    peak: Ints  # (clusters,) each one's highest point
    strength: Floats  # (clusters,)


class Located(NamedTuple):
    """Rows, each by its nearest point."""

    point: Ints
    remoteness: Floats  # its distance from the point, in units of that point's reach
    has_gaps: Bools
    is_blank: Bools  # it has no value that the clusters depend on


def number_clusters(
    landscape: Landscape, row_height: Floats, seeds: Ints, label: Ints, core: Ints
) -> Partition:
    """Renumber the clusters by falling mode height; the points' own order breaks ties by value.

    `row_height` is the log density of the densest row that each point holds.
    """
    height, modes = landscape.height, landscape.modes
    falling = falling_order(row_height)
    peak = np.full(len(seeds), len(height))
    np.minimum.at(peak, label[falling], np.arange(len(height)))
    order = np.argsort(peak)
    number = np.append(np.argsort(order), -1)
    sizes = np.bincount(label)
    by_cluster = np.lexsort([height, label])
    median = height[by_cluster[np.cumsum(sizes) - sizes + sizes // 2]]
    is_sparse = height < median[label] + landscape.depth_unit * np.log(_BACKGROUND_SHARE)
    strength = np.empty(len(height))
    strength[modes.seed] = modes.strength
    return Partition(
        number[label], number[core], is_sparse, falling[peak[order]], strength[seeds[order]]
    )


def row_heights(landscape: Landscape, log_density: Floats, held: Floats) -> Floats:
    """The log density of the training row behind each point; -inf if no row is nearest to it."""
    return np.where(held > 0, log_density[landscape.row], -np.inf)


def locate(landscape: Landscape, values: Floats, n_jobs: int | None) -> Located:
    """Find the nearest point of each lifted row."""
    tree = build_tree(landscape.points)
    point, remoteness = np.empty(len(values), np.int64), np.empty(len(values))
    has_gaps, is_blank = np.zeros((2, len(values)), bool)

    def work(start: int, stop: int) -> None:
        placed = landscape.place(values[start:stop])
        has_gaps[start + placed.gapped] = True
        is_blank[start:stop] = placed.is_blank
        found, squares = nearest(tree, placed.points, 1, 1)
        point[start:stop] = found[:, 0]
        remoteness[start:stop] = np.sqrt(squares[:, 0]) / landscape.reach[found[:, 0]]

    run_chunks(work, len(values), _search_cost(landscape, values), n_jobs, "Labelling rows")
    return Located(point, remoteness, has_gaps, is_blank)


def row_densities(
    landscape: Landscape, values: Floats, weights: Floats, located: Located, n_jobs: int | None
) -> Floats:
    """Each training row's log density; where the points are a sample, that of its nearest point."""
    log_density = landscape.height[located.point]
    is_apart = located.remoteness > ON_POINT
    n_drawn = np.count_nonzero(weights[is_apart & located.has_gaps])
    is_sample = weights[is_apart & ~located.has_gaps].any() or n_drawn > _MOST_SCORED_GAPS
    if is_apart.any() and not is_sample:
        log_density[is_apart] = landscape.log_density(values[is_apart], n_jobs)
    return log_density


def probabilities(
    landscape: Landscape, partition: Partition, shares: Floats, values: Floats, n_jobs: int | None
) -> Floats:
    """Each cluster's share of a kernel sum around each row, with the row's own label on top.

    A row with gaps gets the posterior of the basins' mixture, and a blank one the `shares`.
    """
    n_clusters, sizes = len(partition.peak), np.bincount(partition.label)
    if n_clusters == 1:
        return np.ones((len(values), 1))
    # Evenly spaced in each cluster, along the curve that orders the points.
    n_voters = np.minimum(sizes, _VOTERS_PER_CLUSTER)
    cluster = np.arange(n_clusters).repeat(n_voters)
    rank = np.arange(len(cluster)) - (np.cumsum(n_voters) - n_voters)[cluster]
    places = (np.cumsum(sizes) - sizes)[cluster] + rank * sizes[cluster] // n_voters[cluster]
    by_cluster = np.argsort(partition.label, kind="stable")
    votes = np.add.reduceat(landscape.mass[by_cluster], places)
    tree = build_tree(landscape.points[by_cluster[places]])
    point_tree = build_tree(landscape.points)
    result = np.empty((len(values), n_clusters))

    def work(start: int, stop: int) -> None:
        placed = landscape.place(values[start:stop])
        labels = partition.label[nearest(point_tree, placed.points, 1, 1)[0][:, 0]]
        found, squares = nearest(tree, placed.points, min(_NEAREST_VOTERS, len(cluster)), 1)
        terms = votes[found] * np.exp(-_VOTE_DECAY * squares / squares[:, -1:].clip(1e-300))
        cells = np.arange(stop - start)[:, None] * n_clusters + cluster[found]
        sums = plain(np.bincount(cells.ravel(), terms.ravel(), (stop - start) * n_clusters))
        sums = sums.reshape(-1, n_clusters)
        if len(placed.gapped):
            sums[placed.gapped] = add_up(placed.posterior, partition.label[landscape.modes.seed])
        result[start:stop] = _put_on_top(sums, labels)
        result[start:stop][placed.is_blank] = shares

    cost = _search_cost(landscape, values) + 2000 + 10 * n_clusters
    run_chunks(work, len(values), cost, n_jobs, "Computing probabilities")
    return result


def _put_on_top(sums: Floats, labels: Ints) -> Floats:
    """Normalise, and where the label is not the largest share, make it a near tie that it wins."""
    rows, rival = np.arange(len(sums)), sums.argmax(axis=1)
    tie = (sums[rows, labels] + sums[rows, rival]) / 2
    np.minimum(sums, tie[:, None], out=sums)
    sums[rows, labels] = np.where(rival == labels, tie, tie * 1.001)
    return sums / sums.sum(axis=1, keepdims=True)


def _search_cost(landscape: Landscape, values: Floats) -> float:
    """Beyond a few columns a search approaches a scan of all the points."""
    n_points, n_axes = landscape.points.shape
    return 500 + 20 * values.shape[1] + n_axes * min(n_points / 4, 20 * n_axes)
