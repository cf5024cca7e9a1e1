"""The map from a table's columns to the space in which distances are measured."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.kdtree import build_tree, nearest

# Anything farther, in scale units, is moved in to here so that its square is still finite.
_FARTHEST = 1e100
# Scales are learnt from this many points and their nearest few: a coarse view.
_METRIC_POINTS = 700
# More where gaps cut the columns into many blocks, or a row of clusters would look like a line.
_POINTS_PER_BLOCK = 40
# And never fewer than one point in this many, as a sample is large when it holds many clusters.
_METRIC_THINNING = 16
_METRIC_QUERIES = 350
_METRIC_NEIGHBOURS = 6
_METRIC_ROUNDS = 3
# Keeps one round from stretching a column more than twentyfold.
_METRIC_FLOOR = 0.05
# A gap parts a column if it is this many times the span of this many values on either side.
# Chance does that about once in a million gaps.
_GAP, _GAP_SIDE = 2.2, 10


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
    scales, n_blocks = _spread_between_gaps(np.sort(points.T, axis=1))
    size = max(_METRIC_POINTS, _POINTS_PER_BLOCK * n_blocks, len(points) // _METRIC_THINNING)
    some = points[rng.permutation(len(points))[:size]]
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
        # The variance, not its root: neighbours show only part of a column's excess scale.
        scales *= spread / max(spread.mean(), 1e-300) + _METRIC_FLOOR
    return scales


def _spread_between_gaps(ordered: Floats) -> tuple[Floats, int]:
    """Each sorted row's deviation within its stretches, and the blocks that two rows make."""
    n_axes, n_points = ordered.shape
    trimmed = n_points // 50 + (n_points > 8)
    ordered = ordered.clip(ordered[:, trimmed, None], ordered[:, -1 - trimmed, None])
    starts = np.zeros(ordered.shape, bool)
    starts[:, 0] = True
    inner = ordered[:, trimmed : n_points - trimmed]
    if inner.shape[1] > 2 * _GAP_SIDE + 1:
        spans = inner[:, _GAP_SIDE:] - inner[:, :-_GAP_SIDE]
        beside = np.maximum(spans[:, : -_GAP_SIDE - 1], spans[:, _GAP_SIDE + 1 :])
        gaps = np.diff(inner[:, _GAP_SIDE:-_GAP_SIDE], axis=1)
        starts[:, trimmed + _GAP_SIDE + 1 : n_points - trimmed - _GAP_SIDE] = gaps > _GAP * beside
    first = np.flatnonzero(starts)
    sizes = np.diff(first, append=ordered.size)
    means = (np.add.reduceat(ordered.ravel(), first) / sizes).repeat(sizes).reshape(n_axes, -1)
    spread, whole = np.sqrt(((ordered - means) ** 2).mean(axis=1)), ordered[:, -1] - ordered[:, 0]
    return np.where(whole > 0, np.maximum(spread, 1e-6 * whole), 1.0), int(
        np.sort(starts.sum(axis=1))[-2:].prod()
    )
