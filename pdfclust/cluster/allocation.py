"""From the clusters of the points to the label of any row."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.arrays import Bools, Floats, Ints
from .._base.kdtree import build_tree, nearest
from .._base.moments import medians_by
from .._base.threads import run_chunks
from .bell_fitting import bells_of_cut
from .bells import Bells
from .completion import Completed
from .landscape import ON_POINT, Landscape
from .routing import search_among
from .sweep import falling_order

# Under the published recipe, background lies below this share of its cluster's median density.
_BACKGROUND_SHARE = 0.1
# Up to this many training rows with gaps each get a density of their own.
_MOST_SCORED_GAPS = 10_000
# On an added axis: farther than any place can lie, with a square that is still finite.
_CLUSTERS_APART = 1e120


class Partition(NamedTuple):
    """The clusters of the landscape's points."""

    label: Ints
    core_label: Ints  # -1 outside the cores
    is_sparse: Bools
    peak: Ints  # (clusters,) each one's highest point
    strength: Floats  # (clusters,)
    bells: Bells  # each lies within one cluster

    def reordered(self, order: Ints) -> Partition:
        """With cluster `order[i]` numbered i."""
        number = np.append(np.argsort(order), -1)
        return self._replace(
            label=number[self.label],
            core_label=number[self.core_label],
            peak=self.peak[order],
            strength=self.strength[order],
        )


class Located(NamedTuple):
    """Rows, each by its nearest point."""

    point: Ints
    home: Ints  # the point whose label it takes: the nearest under its likeliest bell
    distance: Floats  # from `point`
    is_on_point: Bools
    has_gaps: Bools
    is_blank: Bools  # it has no value that the clusters depend on


class ClusterSearch:
    """Finds the nearest point of a given cluster."""

    def __init__(self, points: Floats, cluster: Ints) -> None:
        self.tree = build_tree(np.c_[_CLUSTERS_APART * cluster, points])

    def nearest(self, places: Floats, cluster: Ints) -> Ints:
        return nearest(self.tree, np.c_[_CLUSTERS_APART * cluster, places], 1, 1)[0][:, 0]


class Finder:
    """Locates rows, a batch at a time."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape = landscape
        self.search = search_among(landscape.points, landscape.centres)
        if landscape.bells.have_rivals:
            self.sure_reach = landscape.bells.sure_reach(landscape.points)

    @cached_property
    def by_bell(self) -> ClusterSearch:
        return ClusterSearch(self.landscape.points, self.landscape.bells.of_point)

    def find(self, placed: Completed) -> Located:
        point, squares = self.search.nearest(placed.points)
        distance = np.sqrt(squares)
        is_on_point = distance <= ON_POINT * self.landscape.reach[point]
        has_gaps = np.zeros(len(point), bool)
        has_gaps[placed.gapped] = True
        home = point.copy()
        if self.landscape.bells.have_rivals:
            is_free = ~(is_on_point | has_gaps) & (distance >= self.sure_reach[point])
            if is_free.any():
                home[is_free] = self._homes(placed.points[is_free], point[is_free])
        return Located(point, home, distance, is_on_point, has_gaps, placed.is_blank)

    def _homes(self, places: Floats, point: Ints) -> Ints:
        """Each place's own `point`, or else the nearest under the bell that is highest there."""
        bells = self.landscape.bells
        own = bells.of_point[point]
        likeliest = bells.likeliest(places, own)
        is_moved = likeliest != own
        home = point.copy()
        if is_moved.any():
            home[is_moved] = self.by_bell.nearest(places[is_moved], likeliest[is_moved])
        return home


def number_clusters(
    landscape: Landscape, row_height: Floats, seeds: Ints, label: Ints, core: Ints
) -> Partition:
    """Renumber the clusters by falling mode height; the points' own order breaks ties by value.

    `row_height` is the log density of the densest row that each point holds.
    """
    height = landscape.height
    modes = landscape.modes
    falling = falling_order(row_height)
    peak = np.full(len(seeds), len(height))
    np.minimum.at(peak, label[falling], np.arange(len(height)))
    is_sparse = np.zeros(len(height), bool)
    if landscape.depth_unit:
        depth = medians_by(label, height)[label] - height
        is_sparse = depth > -landscape.depth_unit * np.log(_BACKGROUND_SHARE)
    strength = np.empty(len(height))
    strength[modes.seed] = modes.strength
    bells = bells_of_cut(
        landscape.bells, landscape.points, landscape.mass, label, landscape.is_diffuse
    )
    partition = Partition(
        label=label,
        core_label=core,
        is_sparse=is_sparse,
        peak=falling[peak],
        strength=strength[seeds],
        bells=bells,
    )
    return partition.reordered(np.argsort(peak))


def row_heights(landscape: Landscape, log_density: Floats, held: Floats) -> Floats:
    """The log density of the training row behind each point; -inf if no row is nearest to it."""
    return np.where(held > 0, log_density[landscape.row], -np.inf)


def locate(
    landscape: Landscape, values: Floats, n_jobs: int | None, finder: Finder | None = None
) -> Located:
    """Find where each lifted row lies."""
    finder = finder or Finder(landscape)
    if len(values) == 1:  # sharing out the work would add a fifth to it
        return finder.find(landscape.place(values))
    kinds = np.int64, np.int64, np.float64, bool, bool, bool
    located = Located._make(np.empty(len(values), kind) for kind in kinds)

    def work(start: int, stop: int) -> None:
        some = finder.find(landscape.place(values[start:stop]))
        for whole, part in zip(located, some, strict=True):
            whole[start:stop] = part

    run_chunks(work, len(values), search_cost(landscape, values), n_jobs, "Labelling rows")
    return located


def row_densities(
    landscape: Landscape, values: Floats, weights: Floats, located: Located, n_jobs: int | None
) -> Floats:
    """Each training row's log density; where the points are a sample, that of its nearest point."""
    log_density = landscape.height[located.point]
    is_apart = ~located.is_on_point
    n_drawn = np.count_nonzero(weights[is_apart & located.has_gaps])
    is_sample = weights[is_apart & ~located.has_gaps].any() or n_drawn > _MOST_SCORED_GAPS
    if is_sample:
        return log_density
    if len(discrete := landscape.units.discrete):  # rows at one point may differ in idle levels
        levels = values[:, discrete]
        is_apart |= (levels != levels[landscape.row[located.point]]).any(axis=1)
    if is_apart.any():
        log_density[is_apart] = landscape.log_density(values[is_apart], n_jobs)
    return log_density


def search_cost(landscape: Landscape, values: Floats) -> float:
    """A rough count of steps per row. With many axes an exact search scans nearly all points."""
    n_points, n_axes = landscape.points.shape
    n_met = 100 if len(landscape.centres) else min(n_points / 4, 20 * n_axes)
    return 500 + 40 * values.shape[1] + n_axes * n_met
