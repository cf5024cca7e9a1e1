"""Where a row with missing values lies, judged by the values that it has.

The basin of each mode is a component of a mixture. A row's likeliest cluster is found under that
mixture, and its gaps are filled as the likeliest basin of that cluster would have them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._base.arrays import Bools, Floats, Ints
from .._base.rows import group_rows
from .mixture import Mixture, fit_mixture
from .space import Space
from .sweep import Forest, flood

# Factors held at a time, for all components of some rows.
_FACTORS_HELD = 250_000


class Completed(NamedTuple):
    """Rows in the space."""

    points: Floats
    gapped: Ints  # the rows that lack a value which the space uses
    posterior: Floats  # (gapped, basins)
    is_blank: Bools  # for every row: it has no such value


class Completion(NamedTuple):
    """The mixture of the basins, which are in the order of the modes."""

    mixture: Mixture
    level_cell: Ints  # for each row of the space's scores; 0 for a level without any
    usual_level: Ints  # (categorical, basins) the code of the likeliest level; -1 if none counts
    cluster: Ints  # (basins,) under the automatic cut

    @classmethod
    def none(cls) -> Completion:
        """For a recipe that takes no missing values."""
        table = np.empty((0, 0))
        index = np.empty(0, np.int64)
        mixture = Mixture(np.empty(0), table, table, np.empty((0, 0, 0)), table)
        return cls(mixture, index, np.empty((0, 0), np.int64), index)

    def place(self, space: Space, values: Floats) -> Completed:
        """Place coded rows, whole or not."""
        is_blank = np.zeros(len(values), bool)
        no_posterior = np.empty((0, len(self.cluster)))
        if not np.isnan(values.min()):
            return Completed(space.place(values), np.empty(0, np.int64), no_posterior, is_blank)
        is_scored = self.usual_level[:, 0] >= 0
        is_missing = np.isnan(values[:, np.r_[space.numeric, space.categorical[is_scored]]])
        gapped = np.flatnonzero(is_missing.any(axis=1))
        is_blank[gapped] = is_missing[gapped].all(axis=1)
        points = space.place(values)
        posteriors = [no_posterior]
        step = max(_FACTORS_HELD // max(self.mixture.loadings[:1].size, len(self.cluster)), 1)
        for start in range(0, len(gapped), step):
            rows = gapped[start : start + step]
            points[rows], posterior = self._fill(space, values[rows])
            posteriors.append(posterior)
        return Completed(points, gapped, np.concatenate(posteriors), is_blank)

    def _fill(self, space: Space, values: Floats) -> tuple[Floats, Floats]:
        numbers = space.numbers(values)
        cells = self.level_cell[space.level_rows(values)]
        log_joint, factors = self.mixture.explain(numbers, cells)
        posterior = softmax(log_joint, axis=1)
        likeliest = add_up(posterior, self.cluster).argmax(axis=1)
        basin = np.where(self.cluster == likeliest[:, None], posterior, -1).argmax(axis=1)

        codes = values[:, space.categorical]
        values[:, space.categorical] = np.where(np.isnan(codes), self.usual_level.T[basin], codes)
        features = space.features(values)
        expected = self.mixture.expect(factors, basin)
        features[:, : numbers.shape[1]] = np.where(np.isnan(numbers), expected, numbers)
        return space.project(features), posterior


def add_up(posterior: Floats, cluster: Ints) -> Floats:
    """Sum the basins' columns by their clusters, of which each has a basin."""
    order = np.argsort(cluster, kind="stable")
    starts = np.flatnonzero(np.diff(cluster[order], prepend=-1))
    return np.add.reduceat(posterior[:, order], starts, axis=1)


def fit_completion(
    space: Space,
    values: Floats,
    numbers: Floats,
    mass: Floats,
    vertex: Ints,
    forest: Forest,
    seeds: Ints,
    n_clear: int,
) -> Completion:
    """The completion for whole rows of `values`, whose `numbers` may be jittered.

    Each lies at a `vertex` of the tree, whose modes have these `seeds`, the clear ones first.
    """
    n_vertices = len(forest.level) + 1
    basin = flood(n_vertices, forest, seeds)[0][vertex]
    cluster = flood(n_vertices, forest, seeds[:n_clear])[0][seeds]
    level_cell = _pool_levels(space)
    cells = level_cell[space.level_rows(values)]
    mixture = fit_mixture(numbers, cells, int(level_cell.max()) + 1, basin, mass)
    usual_level = np.full((len(space.categorical), len(seeds)), -1)
    for j, own_cells in enumerate(np.split(level_cell, space.level_start)[1:]):
        distinct, code = np.unique(own_cells, return_index=True)
        if distinct.any():
            is_scored = distinct > 0
            likeliest = mixture.chance[distinct[is_scored]].round(9).argmax(axis=0)
            usual_level[j] = code[is_scored][likeliest]
    return Completion(mixture, level_cell, usual_level, cluster)


def _pool_levels(space: Space) -> Ints:
    """Number from 1 the levels that have a score. Those of one column that share it are one."""
    column = np.searchsorted(space.level_start, np.arange(len(space.scores)), side="right")
    return group_rows(np.c_[column * space.scores.any(axis=1), space.scores.round(9)])[1]
