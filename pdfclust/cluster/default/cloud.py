"""The sample as a cloud of points: every column on a like scale, and at most a few dozen axes."""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.rows import group_rows
from ..._base.weights import effective_size
from ..space import Space
from . import categories
from .constants import Tuning
from .sample import Sample
from .scales import bend_columns, count_tails, largest_compression, measure_ranges
from .ties import Cells, find_atoms, find_cells

# Wider tables are reduced to this many principal components.
_MOST_AXES = 40
# Noise on every point, in ranges, or rounding errors would decide between equal distances.
_TRACE = 1e-7
# The tests of association see at most this many points.
_TESTED_POINTS = 4000
# Groups that are squashed by less than this factor keep their neighbours.
_HARMLESS_DISTORTION = 1.2


class Cloud(NamedTuple):
    """Observations in a space, and the noise that each look at them adds."""

    space: Space
    row: Ints  # the training row behind each point
    mass: Floats
    points: Floats  # without noise
    cells: Cells  # of the rounded numbers
    score_noise: Floats  # the deviation of the normal noise on each of the categories' scores
    spread: Floats  # (points,) the side of a cube over which each is spread
    distortion: float = 1.0  # the most that bending, or leaving out gaps, squashes a group
    is_crowded: bool = False  # the sample was enlarged to hold many small clusters

    def jittered(self, rng: np.random.Generator) -> Floats:
        """The points, with a fresh draw of the noise."""
        axes, n_numeric = self.space.axes, len(self.space.numeric)
        points = self.points + (rng.random(self.points.shape) - 0.5) * self.spread[:, None]
        if len(self.cells.column):
            points += self.cells.draw(rng) @ axes[self.cells.column]
        if len(self.score_noise):
            noise = rng.normal(0, self.score_noise, (len(points), len(self.score_noise)))
            points += noise @ axes[n_numeric:]
        return points

    def distinct_places(self) -> tuple[Ints, Ints]:
        """The first point at each distinct place, in their order, and each point's place."""
        _, place = group_rows(self.points)
        if place.max() + 1 == len(place):
            return np.arange(len(place)), np.arange(len(place))
        first_point = np.unique(place, return_index=True)[1]
        order = np.argsort(first_point)
        return first_point[order], np.argsort(order)[place]


def make_clouds(values: Floats, sample: Sample, standard: Space, tuning: Tuning) -> list[Cloud]:
    """The cloud with shaped columns; then, if that differs much, the one with plain columns.

    Shaping sees one column at a time. There a large cluster at one end of many small ones passes
    for skew, and a grid's gaps show by chance in some columns and not in others.
    """
    shaped = _make_cloud(values, sample, standard, tuning, is_shaped=True)
    if shaped.distortion < _HARMLESS_DISTORTION:
        return [shaped]
    return [shaped, _make_cloud(values, sample, standard, tuning, is_shaped=False)]


def _make_cloud(
    values: Floats, sample: Sample, standard: Space, tuning: Tuning, is_shaped: bool
) -> Cloud:
    """Bend the numbers, score the categories, scale both, and reduce them if they are many."""
    if not is_shaped:
        tuning = tuning._replace(skew_onset=np.inf)
    rng = np.random.default_rng(0)  # goes by position in the sample, whose order is set by value
    rows, n_numeric = values[sample.row], len(standard.numeric)
    space = bend_columns(standard, standard.place(rows)[:, :n_numeric], tuning)
    features = space.place(rows)
    cells = find_cells(features[:, :n_numeric])
    jittered = features.copy()
    jittered[:, cells.column] += cells.draw(rng)

    score_noise = np.empty(0)
    if len(space.categorical):
        space, largest_move = _score_categories(space, jittered, sample.mass, rng)
        score_noise = tuning.level_noise * largest_move
        features = space.place(rows)[:, : n_numeric + len(score_noise)]
        scores = features[:, n_numeric:]
        jittered = np.c_[jittered[:, :n_numeric], rng.normal(scores, score_noise)]
    if len(rows) == 1 or not n_numeric + len(score_noise):
        return _single_place(values, space, sample)

    ranges, occupied = measure_ranges(jittered, count_tails(features, tuning))
    if is_shaped:
        ranges = ranges * occupied
    space = space._replace(axes=_leading_axes(jittered, ranges))
    spread = np.full(len(rows), _TRACE)
    cloud = Cloud(space, sample.row, sample.mass, space.place(rows), cells, score_noise, spread)
    distortion = max(largest_compression(space), occupied.max() / occupied.min())
    cloud = cloud._replace(distortion=distortion, is_crowded=sample.is_enlarged)
    return _with_atoms_spread(cloud, rng)


def patch_of(values: Floats, row: Ints, cloud: Cloud) -> Cloud:
    """Other rows, of equal weight, in the same space as a cloud."""
    rows, space = values[row], cloud.space
    numbers = space._replace(axes=np.empty((0, 0))).place(rows)[:, : len(space.numeric)]
    spread = np.full(len(row), _TRACE)
    return Cloud(
        space,
        row,
        np.ones(len(row)),
        space.place(rows),
        find_cells(numbers),
        cloud.score_noise,
        spread,
    )


def _single_place(values: Floats, space: Space, sample: Sample) -> Cloud:
    """Where nothing tells the rows apart: two copies of one, so that each has a neighbour."""
    space = space._replace(axes=np.eye(space.n_features))
    row = sample.row[[0, 0]]
    mass = np.full(2, sample.mass.sum() / 2)
    no_cells = find_cells(np.empty((2, 0)))
    return Cloud(space, row, mass, space.place(values[row]), no_cells, np.empty(0), np.ones(2))


def _score_categories(
    space: Space, jittered: Floats, mass: Floats, rng: np.random.Generator
) -> tuple[Space, Floats]:
    some = rng.permutation(len(mass))[:_TESTED_POINTS]
    numbers, ranks = np.split(jittered[some], [len(space.numeric)], axis=1)
    counts = mass[some] / mass[some].sum() * effective_size(mass[some])
    association = categories.measure_association(numbers, ranks.astype(np.int64), counts)
    return categories.score_levels(space, association, counts.sum())


def _leading_axes(features: Floats, ranges: Floats) -> Floats:
    """The map that divides each feature by its range, and keeps the leading components."""
    if len(ranges) <= _MOST_AXES:
        return np.diag(1 / ranges)
    from sklearn.utils.extmath import randomized_svd

    centred = (features - features.mean(axis=0)) / ranges
    _, _, components = randomized_svd(centred, _MOST_AXES, n_iter=4, random_state=0)
    return np.ascontiguousarray(components.T / ranges[:, None])


def _with_atoms_spread(cloud: Cloud, rng: np.random.Generator) -> Cloud:
    """Turn each heavy, isolated point into a tight group."""
    copies, side = find_atoms(cloud.jittered(rng), cloud.mass)
    if not len(copies):
        return cloud
    source = np.sort(np.r_[np.arange(len(cloud.row)), copies])
    n_copies = np.bincount(source)
    return cloud._replace(
        row=cloud.row[source],
        mass=(cloud.mass / n_copies)[source],
        points=cloud.points[source],
        cells=cloud.cells._replace(
            start=cloud.cells.start[source], width=cloud.cells.width[source]
        ),
        spread=np.where(n_copies > 1, max(side, _TRACE), cloud.spread)[source],
    )
