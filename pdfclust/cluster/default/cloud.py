"""The sample as a cloud of points: every column on a like scale, and at most a few dozen axes."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
lazy from sklearn.utils.extmath import randomized_svd

from ..._base.arrays import Bools, Floats, Ints
from ..._base.rows import group_rows
from ..space import Space
from .categories import score_categories
from .circles import Circles
from .constants import Guard, Tuning
from .jitter import Jitter
from .lone_values import widen_lone_values
from .ordering import Standard
from .sample import Sample
from .scales import bend_columns, count_tails, largest_compression, measure_ranges, sort_columns
from .ties import find_atoms

#: Wider tables are reduced to this many principal components.
MOST_AXES = 40
# Noise on every point, in ranges, or rounding errors would decide between equal distances.
_TRACE = 1e-7


class Cloud(NamedTuple):
    """Observations in a space, and the noise that each look at them adds."""

    space: Space
    row: Ints  # the training row behind each point
    values: Floats  # of that row, with a draw in each gap
    mass: Floats
    points: Floats  # without noise
    jitter: Jitter
    score_noise: Floats  # the deviation of the normal noise on each of the categories' scores
    spread: Floats  # (points,) the side of a cube over which each is spread
    distortion: float = 1.0  # the most that bending, or leaving out gaps, squashes a group
    is_crowded: bool = False  # the sample was enlarged to hold many small clusters

    def jittered(self, rng: np.random.Generator) -> Floats:
        """The points, with a fresh draw of the noise."""
        axes = self.space.axes
        n_numeric = len(self.space.numeric)
        points = self.points + (rng.random(self.points.shape) - 0.5) * self.spread[:, None]
        column, offsets = self.jitter.draw(rng)
        if len(column):
            points += offsets @ axes[column]
        if len(self.score_noise):
            noise = rng.normal(0, self.score_noise, (len(points), len(self.score_noise)))
            points += noise @ axes[n_numeric:]
        return points

    def axis_shapes(self) -> Ints:
        """For each axis, the shape that it must keep with others, as in `Standard`, or -1."""
        shape = np.r_[self.jitter.standard.shape, np.full(len(self.score_noise), -1)]
        n_axes = self.points.shape[1]
        if len(shape) == n_axes:
            return shape
        return np.full(n_axes, 0 if len(shape) and not shape.any() else -1)

    def circles(self, whitening: Floats) -> Circles:
        """The circles among the whitened axes; none if those are principal components."""
        space = self.space
        standard = self.jitter.standard
        geometry = standard.geometry
        coordinate = standard.angular()
        cycles = np.arange(len(geometry.angles.latitude), len(geometry.origin))
        if not len(cycles) or space.n_axes < space.n_features:
            return Circles.none()
        shape = np.append(geometry.shapes(), -1)[coordinate]
        pairs = [np.flatnonzero(shape == cycle) for cycle in cycles]
        axes = np.array([pair for pair in pairs if len(pair) == 2], np.int64).reshape(-1, 2)
        return Circles(axes, space.place(np.zeros_like(self.values[:1]))[0] @ whitening)

    def take(self, points: Ints | Bools) -> Cloud:
        return self._replace(
            row=self.row[points],
            values=self.values[points],
            mass=self.mass[points],
            points=self.points[points],
            jitter=self.jitter.of_points(points),
            spread=self.spread[points],
        )


def distinct_places(points: Floats) -> tuple[Ints, Ints]:
    """The first point at each distinct place, in their order, and each point's place."""
    _, place = group_rows(points)
    if place.max() + 1 == len(place):
        return np.arange(len(place)), np.arange(len(place))
    first_point = np.unique(place, return_index=True)[1]
    order = np.argsort(first_point)
    return first_point[order], np.argsort(order)[place]


class Clouds(NamedTuple):
    """The sample with shaped columns and, if that differs much, with plain ones.

    Shaping sees one column at a time. There a large cluster at one end of many small ones passes
    for skew, and a grid's gaps show by chance in some columns and not in others.
    """

    shaped: Cloud
    plain: Callable[[], Cloud] | None = None  # made on the first call, so in its survey's thread

    def plainest(self) -> Cloud:
        return self.shaped if self.plain is None else self.plain()


def make_clouds(sample: Sample, standard: Standard, tuning: Tuning) -> Clouds:
    shaped = _make_cloud(sample, standard, tuning, None)
    if shaped.distortion < Guard.harmless_distortion:
        return Clouds(shaped)
    return Clouds(shaped, cache(partial(_make_cloud, sample, standard, tuning, shaped)))


def _make_cloud(sample: Sample, standard: Standard, tuning: Tuning, shaped: Cloud | None) -> Cloud:
    """Bend the numbers, score the categories, scale both, and reduce them if they are many.

    Given the `shaped` cloud, make the plain one, which has the same scores.
    """
    if shaped is not None:
        tuning = tuning._replace(skew_onset=np.inf)
    rng = np.random.default_rng(0)  # goes by position in the sample, whose order is set by value
    values = sample.values
    is_free = standard.shape < 0
    space = bend_columns(standard.space, standard.space.numbers(values), is_free, tuning)
    features = numbers = space.numbers(values)
    jitter = Jitter.of_rows(values, numbers, standard)
    jittered = jitter.applied(numbers, rng)

    score_noise = np.empty(0)
    if len(space.categorical):
        if shaped is None:
            space, largest_move = score_categories(space, standard, sample, jittered, rng)
            score_noise = tuning.level_noise * largest_move
        else:
            space = space._replace(scores=shaped.space.scores)
            score_noise = shaped.score_noise
        scores = space.features(values)[:, len(is_free) :][:, : len(score_noise)]
        features = np.c_[numbers, scores]
        jittered = np.c_[jittered, rng.normal(scores, score_noise)]
    if len(values) == 1 or not features.size:
        return _single_place(space, standard, sample)

    if len(is_free) + len(space.categorical) > 1:
        cells = widen_lone_values(jitter.cells, features, np.flatnonzero(is_free), sample.mass, rng)
        if cells is not jitter.cells:
            jitter = jitter._replace(cells=cells)
            jittered[:, : len(is_free)] = jitter.applied(numbers, rng)

    n_in_tail = count_tails(sort_columns(features), tuning)
    ranges, occupied = measure_ranges(jittered, n_in_tail, standard.shape)
    if shaped is None:
        ranges = ranges * occupied
    space = space._replace(axes=_leading_axes(jittered, ranges))
    cloud = Cloud(
        space=space,
        row=sample.row,
        values=values,
        mass=sample.mass,
        points=space.place(values),
        jitter=jitter,
        score_noise=score_noise,
        spread=np.full(len(values), _TRACE),
        distortion=max(largest_compression(space), occupied.max() / occupied.min()),
        is_crowded=sample.is_enlarged,
    )
    return _with_atoms_spread(cloud, rng)


def patch_of(values: Floats, row: Ints, cloud: Cloud) -> Cloud:
    """Other whole rows, of equal weight, in the same space as a cloud."""
    rows = values[row]
    space = cloud.space
    return Cloud(
        space=space,
        row=row,
        values=rows,
        mass=np.ones(len(row)),
        points=space.place(rows),
        jitter=Jitter.of_rows(rows, space.numbers(rows), cloud.jitter.standard),
        score_noise=cloud.score_noise,
        spread=np.full(len(row), _TRACE),
    )


def _single_place(space: Space, standard: Standard, sample: Sample) -> Cloud:
    """Where nothing tells the rows apart: two copies of one, so that each has a neighbour."""
    space = space._replace(axes=np.eye(space.n_features))
    values = sample.values[[0, 0]]
    return Cloud(
        space=space,
        row=sample.row[[0, 0]],
        values=values,
        mass=np.full(2, sample.mass.sum() / 2),
        points=space.place(values),
        jitter=Jitter.of_rows(values, space.numbers(values), standard),
        score_noise=np.empty(0),
        spread=np.ones(2),
    )


def _leading_axes(features: Floats, ranges: Floats) -> Floats:
    """The map that divides each feature by its range, and keeps the leading components."""
    if len(ranges) <= MOST_AXES:
        return np.diag(1 / ranges)
    centred = (features - features.mean(axis=0)) / ranges
    _, _, components = randomized_svd(centred, MOST_AXES, n_iter=4, random_state=0)
    return np.ascontiguousarray(components.T / ranges[:, None])


def _with_atoms_spread(cloud: Cloud, rng: np.random.Generator) -> Cloud:
    """Turn each heavy, isolated point into a tight group."""
    copies, side = find_atoms(cloud.jittered(rng), cloud.mass)
    if not len(copies):
        return cloud
    source = np.sort(np.r_[np.arange(len(cloud.row)), copies])
    n_copies = np.bincount(source)
    spread = np.where(n_copies > 1, max(side, _TRACE), cloud.spread)
    return cloud._replace(mass=cloud.mass / n_copies, spread=spread).take(source)
