"""The chance that a row belongs to each cluster.

The nearest points vote, which suits clusters of any shape. But a vote cannot see a tail that runs
under the next cluster, so the votes of rivals are pooled, and their bells share them out again.
"""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from .._base.arrays import Floats, Ints
from .._base.compiled import plain
from .._base.kdtree import build_tree, nearest
from .._base.rows import spaced_in_groups
from .._base.threads import run_chunks
from .allocation import Finder, Located, Partition, locate, search_cost
from .bells import Bells
from .completion import add_up
from .landscape import Landscape

# Votes come from this many points per cluster, whatever the sample's size: more would make the
# kernel so narrow that touching clusters looked separate.
_VOTERS_PER_CLUSTER = 200
_NEAREST_VOTERS = 16
# The kernel falls to exp(-this) at the farthest of the nearest voters.
_VOTE_DECAY = 3.0
# Long odds rest on the bells' tails, where they fit worst. Log odds grow slowly beyond this.
_TRUSTED_ODDS = 6.0
# No cluster is ruled out.
_LEAST_CHANCE = 1e-12
# Where a label is not the likeliest cluster, its lead grows this slowly with the odds against it.
_TURNED_LEAD = 0.1
# A rough count of arithmetic steps.
_COST_OF_VOTE = 2000


class Predictor:
    """The searches that predictions need, each built when it is first used."""

    def __init__(self, landscape: Landscape, partition: Partition) -> None:
        self.landscape = landscape
        self.partition = partition

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.landscape)

    @cached_property
    def _voters(self) -> _Voters:
        return _Voters(self.landscape.points, self.landscape.mass, self.partition.bells.of_point)

    def locate(self, values: Floats, n_jobs: int | None) -> Located:
        return locate(self.landscape, values, n_jobs, self.finder)

    def probabilities(self, values: Floats, shares: Floats, n_jobs: int | None) -> Floats:
        """For lifted rows, with each one's own label on top.

        A row with gaps gets the posterior of the basins' mixture, and a blank one the `shares`.
        """
        landscape = self.landscape
        label = self.partition.label
        bells = self.partition.bells
        if len(shares) == 1:
            return np.ones((len(values), 1))
        finder = self.finder
        voters = self._voters
        cluster_of_bell = np.empty(len(bells.mean), np.int64)
        cluster_of_bell[bells.of_point] = label
        result = np.empty((len(values), len(shares)))

        def work(start: int, stop: int) -> None:
            placed = landscape.place(values[start:stop])
            home = finder.find(placed).home
            votes = voters.votes(placed.points)
            _share_among_rivals(votes, bells, placed.points, bells.of_point[home])
            sums = add_up(votes, cluster_of_bell)
            if len(placed.gapped):
                sums[placed.gapped] = add_up(placed.posterior, label[landscape.modes.seed])
            result[start:stop] = _put_on_top(sums, label[home])
            result[start:stop][placed.is_blank] = shares

        cost_of_bells = 20 * (len(bells.mean) + landscape.space.n_axes**2)
        cost = search_cost(landscape, values) + _COST_OF_VOTE + cost_of_bells
        run_chunks(work, len(values), cost, n_jobs, "Computing probabilities")
        return result


class _Voters:
    """Points evenly spaced in each group, along the curve that orders them."""

    def __init__(self, points: Floats, mass: Floats, group: Ints) -> None:
        n_voters = np.minimum(np.bincount(group), _VOTERS_PER_CLUSTER)
        voters, self.mass = spaced_in_groups(group, n_voters, mass)
        self.group = group[voters]
        self.tree = build_tree(points[voters])

    def votes(self, places: Floats) -> Floats:
        """Each group's part of a kernel sum around each place."""
        n_places = len(places)
        n_groups = self.group[-1] + 1
        found, squares = nearest(self.tree, places, min(_NEAREST_VOTERS, len(self.group)), 1)
        terms = self.mass[found] * np.exp(-_VOTE_DECAY * squares / squares[:, -1:].clip(1e-300))
        cells = np.arange(n_places)[:, None] * n_groups + self.group[found]
        sums = np.bincount(cells.ravel(), terms.ravel(), n_places * n_groups)
        return plain(sums).reshape(n_places, n_groups)


def _share_among_rivals(votes: Floats, bells: Bells, places: Floats, own: Ints) -> None:
    rivals, log_density = bells.contest(places, own)
    log_odds = log_density - log_density.max(axis=1, keepdims=True)
    shares = softmax(_TRUSTED_ODDS * np.arcsinh(log_odds / _TRUSTED_ODDS), axis=1)
    row, slot = np.nonzero(rivals >= 0)
    pooled = np.bincount(row, votes[row, rivals[row, slot]])
    votes[row, rivals[row, slot]] = pooled[row] * shares[row, slot]


def _put_on_top(sums: Floats, labels: Ints) -> Floats:
    """Normalise, and where the label is not the largest share, let it win narrowly."""
    sums = np.maximum(sums, _LEAST_CHANCE * sums.sum(axis=1, keepdims=True))
    rows = np.flatnonzero(sums.argmax(axis=1) != labels)
    own = sums[rows, labels[rows]]
    best = sums[rows].max(axis=1)
    tie = (own + best) / 2
    sums[rows] = np.minimum(sums[rows], tie[:, None])
    sums[rows, labels[rows]] = tie * (1 + 1e-9 + _TURNED_LEAD * np.log1p(np.log(best / own)))
    return sums / sums.sum(axis=1, keepdims=True)
