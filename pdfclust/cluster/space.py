"""The map from a table's columns to the space in which distances are measured."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.kdtree import build_tree, nearest

# Anything farther, in scale units, is moved in to here so that its square is still finite.
_FARTHEST = 1e100
# Scales are learnt from this many points and their nearest few: a coarse view, whatever the size.
_METRIC_POINTS = 700
_METRIC_QUERIES = 350
_METRIC_NEIGHBOURS = 6
_METRIC_ROUNDS = 4
# Each round goes further than the scale that it measures, which spares rounds.
_METRIC_STEP = 0.75
# Keeps one round from stretching a column more than about tenfold.
_METRIC_FLOOR = 0.05


class Space(NamedTuple):
    """Numeric columns, centred and scaled, followed by sums of the categories' scores."""

    numeric: Ints  # positions in the table
    centre: Floats
    scale: Floats
    categorical: Ints  # positions in the table
    level_start: Ints  # each categorical column's first row of `scores`
    scores: Floats  # (1 + levels, axes); row 0 is all zeros and stands for an unseen level

    @classmethod
    def of_numbers(cls, numeric: Ints, centre: Floats, scale: Floats) -> "Space":
        nothing = np.empty(0, np.int64)
        return cls(numeric, centre, scale, nothing, nothing, np.zeros((1, 0)))

    @property
    def n_axes(self) -> int:
        return max(len(self.numeric) + self.scores.shape[1], 1)

    def place(self, values: Floats) -> Floats:
        """Return the coordinates of coded rows. With no column to go by, all lie at one point."""
        n_numeric = len(self.numeric)
        points = np.zeros((len(values), self.n_axes))
        numbers = values if n_numeric == values.shape[1] else values[:, self.numeric]
        with np.errstate(over="ignore"):
            points[:, :n_numeric] = (numbers - self.centre) / self.scale
        for position, start in zip(self.categorical, self.level_start, strict=True):
            codes = values[:, position].astype(np.int64)
            points[:, n_numeric:] += self.scores[np.where(codes < 0, 0, start + codes)]
        return points.clip(-_FARTHEST, _FARTHEST, out=points)

    def stretched(self, scales: Floats) -> "Space":
        """The same space with each coordinate divided by its scale."""
        n_numeric = len(self.numeric)
        return self._replace(
            scale=self.scale * scales[:n_numeric], scores=self.scores / scales[n_numeric:]
        )


def local_scales(points: Floats, rng: np.random.Generator) -> Floats:
    """Scales under which near neighbours differ equally in every coordinate.

    A column's spread includes the distances between clusters. These scales reflect the spread
    within them, which is the one that makes clusters round.
    """
    some = points[rng.permutation(len(points))[:_METRIC_POINTS]]
    ordered = np.sort(some, axis=0)
    trimmed = len(some) // 50 + (len(some) > 8)
    scales = some.clip(ordered[trimmed], ordered[-1 - trimmed]).std(axis=0)
    scales = np.where(ordered[trimmed] < ordered[-1 - trimmed], scales, 1.0)
    if points.shape[1] == 1 or len(some) <= 2 * _METRIC_NEIGHBOURS:
        return scales
    for _ in range(_METRIC_ROUNDS):
        scaled = some / scales
        queries = scaled[:_METRIC_QUERIES]
        found, squares = nearest(build_tree(scaled), queries, _METRIC_NEIGHBOURS + 1, 1)
        shares = (scaled[found[:, 1:]] - queries[:, None]) ** 2
        shares /= squares[:, -1, None, None].clip(1e-300)
        shares = shares.reshape(-1, points.shape[1])
        # Pairs that all but tie in a column, as its many zeros do, say nothing of its scale.
        ones = np.ones(len(shares))
        spread = ones @ shares / (ones @ (shares > 1e-7)).clip(1)
        scales *= (spread / max(spread.mean(), 1e-300) + _METRIC_FLOOR) ** _METRIC_STEP
    return scales
