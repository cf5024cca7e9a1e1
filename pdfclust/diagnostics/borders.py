"""The evidence between neighbouring clusters: the fit's own test, on its own observations."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import Bools, Floats, Ints
from .._base.checks import check_number
from ..cluster.default.circles import Circles
from ..cluster.default.constants import TUNING
from ..cluster.default.evidence import judge_border
from ..cluster.default.graph import find_neighbours, link_all
from ..cluster.default.terrain import Terrain
from ..cluster.default.valleys import find_valley, valley_significance
from ..cluster.default.walks import Walker
from ..cluster.estimator import PDFCluster
from ..cluster.selection import parting_strengths
from ..cluster.sweep import flood
from .directions import column_shares

# Each cluster is judged against this many others, those with which it shares the most links.
_NEIGHBOURS = 3
# The line is shown if it has this share of the valley: it is easier to read than the walk.
_LINE_SUFFICES = 0.7
# The columns that are named for a direction, and the least share for which one is.
_COLUMNS_NAMED = 3
_LEAST_SHARE = 0.1
_N_BINS = 36
# The share of each side's points that a histogram leaves out at its far end.
_TAIL = 0.005


class Border(NamedTuple):
    """What lies between two clusters, or between two parts of one if `cluster` is `other`."""

    cluster: int
    other: int
    strength: float
    valley: float  # in standard errors
    depth: float  # the share by which the density falls from the lower peak
    along: str  # "line" or "walk"
    columns: tuple[str, ...]
    shares: tuple[float, ...]
    edges: Floats  # of the bins along that coordinate, whose 0 is the valley's bottom
    heights: Floats  # (2, bins) the weight that `cluster`, then `other`, has in each


def valleys(model: PDFCluster, *, cluster: int | None = None) -> pd.DataFrame:
    """The evidence between neighbouring clusters, the faintest valley first.

    A model with one cluster gives its best split that was rejected, if it has any.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    cluster : int, optional
        Give this cluster's borders alone, and the best split of it that was not made.

    Returns
    -------
    DataFrame of shape (n_borders, 8)
        - `cluster`, `other`: the two sides, which are equal for a split that was not made;
        - `strength`: of the split that parts them; the automatic cut makes those of 1 or more;
        - `valley`: its size in standard errors. Chance gives up to about 3, and 5 is clear;
        - `depth`: the share by which the density falls there, from 0 to 1 for an empty gap;
        - `along`: "line" if it shows on a straight line, or "walk" if only along the neighbour
          graph, as between rings;
        - `columns`, `shares`: up to three columns that make up most of that line, and their
          shares of it. A walk has none.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 1] += 12
    >>> valleys(PDFCluster().fit(X))[["cluster", "other", "along", "columns"]]
       cluster  other along columns
    0        0      1  line   (x1,)
    """
    borders = pd.DataFrame(find_borders(model, cluster), columns=list(Border._fields))
    return borders.drop(columns=["edges", "heights"])


def find_borders(model: PDFCluster, cluster: int | None = None) -> list[Border]:
    """What `valleys` lists, with the histograms."""
    check_is_fitted(model)
    if cluster is not None:
        check_number("cluster", cluster, 0, model.n_clusters_ - 1, integer=True)
    if len(model.mode_strengths_) == 1:
        return []
    ground = _Ground(model)
    pairs = [pair for pair in ground.neighbouring() if cluster is None or cluster in pair]
    borders = [ground.between(*pair) for pair in pairs]
    borders.sort(key=lambda border: border.valley)
    if cluster is not None or model.n_clusters_ == 1:
        borders += ground.within(cluster or 0)
    return borders


def cluster_partings(model: PDFCluster) -> Floats:
    """For each two clusters, the strength of the split between them."""
    mode = _strongest_modes(model)
    rank = np.argsort(np.argsort(mode))
    return parting_strengths(model._landscape, np.sort(mode))[np.ix_(rank, rank)]


def _strongest_modes(model: PDFCluster) -> Ints:
    return np.unique(model._partition.label[model._landscape.modes.seed], return_index=True)[1]


class _Ground:
    """The fit's observations and their graph, without any background."""

    def __init__(self, model: PDFCluster) -> None:
        self.model = model
        landscape = model._landscape
        label = model._partition.label
        point, jitter, mass, circle_axes, circle_centre = landscape.observations
        if not len(point):
            point = np.arange(len(label))
            mass = landscape.mass
            jitter = np.zeros_like(landscape.points)
        has_dense_points = np.bincount(label, ~landscape.is_diffuse) > 0
        is_kept = (~landscape.is_diffuse | ~has_dense_points[label])[point]
        self.point = point[is_kept]
        self.mass = mass[is_kept]
        self.places = landscape.points[self.point] + jitter[is_kept]
        self.label = label[self.point]
        self.basin = landscape.basins()[self.point]

        neighbours = find_neighbours(self.places, TUNING)
        self.links = link_all(self.places, neighbours, TUNING)
        scale = 1.0 if model.recipe == "published" else model.bandwidth_scale or 1.0
        circles = Circles(circle_axes, circle_centre)
        self.terrain = Terrain.of(self.places, self.mass, neighbours, self.links, scale, circles)
        self.walker = Walker.on(self.terrain)
        self.parting = cluster_partings(model)

    def neighbouring(self) -> list[tuple[int, int]]:
        """Each cluster with its best linked others; each pair once."""
        between = self.links.between(self.label)
        closeness = between.weight / np.sqrt(np.bincount(self.label))[between.target]
        order = np.lexsort((-closeness, between.source))
        is_near = np.arange(len(order)) - between.start[between.source] < _NEIGHBOURS
        pairs = np.sort(np.c_[between.source, between.target][order[is_near]])
        return [(one, other) for one, other in np.unique(pairs, axis=0).tolist()]

    def between(self, one: int, other: int) -> Border:
        return self._judge(self.label, one, other)._replace(strength=self.parting[one, other])

    def within(self, cluster: int) -> list[Border]:
        """The split of a cluster by its second strongest mode, if it has one."""
        landscape = self.model._landscape
        label = self.model._partition.label
        own = np.flatnonzero(label[landscape.modes.seed] == cluster)
        if len(own) < 2:
            return []
        seeds = landscape.modes.seed[np.r_[own[1], _strongest_modes(self.model)]]
        is_parted = flood(len(label), landscape.forest, seeds)[0][self.point] == 0
        side = np.where(self.label == cluster, is_parted, 2)
        if not np.bincount(side, minlength=2)[:2].all():
            return []
        strength = landscape.modes.strength[own[1]]
        return [self._judge(side, 0, 1)._replace(cluster=cluster, other=cluster, strength=strength)]

    def _judge(self, group: Ints, one: int, other: int) -> Border:
        own = np.flatnonzero(group == one)
        theirs = np.flatnonzero(group == other)
        is_smaller = len(own) <= len(theirs)
        smaller, larger = (own, other) if is_smaller else (theirs, one)
        valley, _, n_first, line = judge_border(
            self.terrain, self.walker, group, smaller, larger, TUNING
        )
        if n_first:
            near = self.walker.near[: len(line)]
            walk = self.walker.place[: len(line)]
        else:  # too few points to test, but they can still be shown
            greater = theirs if is_smaller else own
            near = np.r_[smaller, greater]
            n_first = len(smaller)
            gap = self.places[greater].mean(axis=0) - self.places[smaller].mean(axis=0)
            walk = line = self.places[near] @ gap

        count = self.terrain.weight[near] if len(self.terrain.weight) else np.empty(0)
        on_line = valley_significance(line, count, n_first, 0.0, TUNING.line_width)
        is_straight = on_line >= _LINE_SUFFICES * valley or valley < TUNING.sure_valley
        place = line if is_straight else walk
        _, bottom, depth = find_valley(place, count, n_first, 0.0, TUNING.line_width)
        if not depth:
            bottom = (np.median(place[:n_first]) + np.median(place[n_first:])) / 2
        is_other = group[near] == other
        place = (place - bottom) * (1 if is_smaller else -1)
        columns, shares = self._name_columns(near, place, is_other) if is_straight else ((), ())
        edges, heights = _histograms(place, self.mass[near], is_other)
        along = "line" if is_straight else "walk"
        return Border(one, other, 0.0, valley, depth, along, columns, shares, edges, heights)

    def _name_columns(
        self, near: Ints, place: Floats, is_other: Bools
    ) -> tuple[tuple[str, ...], tuple[float, ...]]:
        points = self.places[near] - self.places[near].mean(axis=0)
        direction = np.linalg.lstsq(points.T @ points, points.T @ place)[0]
        contrast = np.where(is_other, 1 / is_other.sum(), -1 / (~is_other).sum())
        basin_gap = np.bincount(self.basin[near], contrast, len(self.model.mode_strengths_))
        shares = column_shares(self.model, direction, contrast @ points, basin_gap)
        leading = np.argsort(-shares, kind="stable")[:_COLUMNS_NAMED]
        leading = leading[(shares[leading] > 0) & (shares[leading] >= _LEAST_SHARE * shares.max())]
        names = tuple(self.model.columns_[position].name for position in leading)
        return names, tuple(shares[leading].round(3).tolist())


def _histograms(place: Floats, mass: Floats, is_other: Bools) -> tuple[Floats, Floats]:
    ends = [np.quantile(place[side], [_TAIL, 1 - _TAIL]) for side in (~is_other, is_other)]
    n_bins = int(np.clip(2 * np.sqrt(len(place)), _N_BINS // 2, _N_BINS))
    edges = np.histogram_bin_edges([], n_bins, (np.min(ends), np.max(ends)))
    sides = (np.histogram(place, edges, weights=mass * side)[0] for side in (~is_other, is_other))
    return edges, np.array(list(sides))
