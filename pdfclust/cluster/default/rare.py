"""Groups too small to show in the sample, found among the rows that it explains worst.

The most isolated rows are linked to their neighbours among themselves, and each compact piece is
a *suspect*. It becomes a cluster if all the rows near it, unthinned, leave a clear valley round it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..._base.rows import DistinctRows, row_blocks
from ..._base.weights import light_weight
from ..allocation import Located
from ..landscape import Landscape
from ..space import Space
from ..sweep import Forest, components
from .chart import Chart
from .cloud import Cloud, patch_of
from .constants import Guard, Tuning
from .hierarchy import Hierarchy, as_distance
from .lines import project
from .valleys import find_valley
from .walks import STRAY

# One row in this many is looked at, within these limits.
_THINNING = 100
_FEWEST_ISOLATED = 500
MOST_ISOLATED = 5000
_N_NEIGHBOURS = 7
_MOST_SUSPECTS = 200
# A suspect is judged among the rows of this many points, and by this many of its own at most.
_POINTS_AROUND = 20
_MOST_MEMBERS = 200


class _Suspect(NamedTuple):
    members: Ints  # among the distinct rows
    near: Ints  # the points around it


class RareGroup(NamedTuple):
    row: Ints  # its distinct rows, thinned if they are many
    mass: Floats
    all_rows: Ints
    valley: float


def find_rare_groups(
    values: Floats, distinct: DistinctRows, landscape: Landscape, located: Located, tuning: Tuning
) -> list[RareGroup]:
    """The well-separated groups that are no clusters of the landscape."""
    row, mass, _ = distinct
    if np.count_nonzero(mass) <= len(landscape.points) and located.is_on_point[row[mass > 0]].all():
        return []
    isolated = _most_isolated(landscape, located, distinct)
    unit = light_weight(distinct.counted()[1])
    suspects = [
        _Suspect(isolated[members], near)
        for members, near in _pieces(landscape.space.place(values[row[isolated]]), landscape.points)
        if _count_rows(mass[isolated[members]], unit) >= Guard.inner_share * Guard.fewest_rows
    ]
    groups: list[RareGroup] = []
    is_taken = np.zeros(len(row), bool)
    judged = suspects[:_MOST_SUSPECTS]
    for members, around in _with_rows_around(judged, located, distinct, len(landscape.points)):
        patch = landscape.space.place(values[row[around]])
        inside, outside, valley = _judge(patch, np.isin(around, members), tuning)
        own = around[inside]
        others = around[outside]
        if valley < tuning.clear_valley or _count_rows(mass[own], unit) < Guard.fewest_rows:
            continue
        if is_taken[own].any() or _is_cluster(landscape, located.home[row[own]], row[own]):
            continue
        if _is_one_value(landscape.space, values[row[own]], values[row[others]]):
            continue
        is_taken[own] = True
        starts = np.arange(0, len(own), len(own) // _MOST_MEMBERS + 1)
        kept_mass = np.add.reduceat(mass[own], starts)
        groups.append(RareGroup(row[own[starts]], kept_mass, row[own], valley))
    return groups


def with_rare_groups(
    chart: Chart, groups: list[RareGroup], values: Floats, cloud: Cloud, tuning: Tuning
) -> Chart:
    """Give each group a leaf of its own, beside its nearest. No other split changes."""
    is_replaced = np.isin(chart.points.row, np.concatenate([group.all_rows for group in groups]))
    chart = chart._replace(points=chart.points.take(~is_replaced))
    n_leaves = chart.hierarchy.n_leaves
    added = []
    beside = list(range(n_leaves))
    for number, group in enumerate(groups):
        points = chart.placed(patch_of(values, group.row, cloud)._replace(mass=group.mass))
        beside.append(int(np.bincount(points.leaf).argmax()))
        added.append(points._replace(leaf=np.full(len(group.row), n_leaves + number)))
    valleys = np.array([group.valley for group in groups])
    margin = np.log((1 + valleys) / (1 + tuning.clear_valley))
    apart = np.r_[np.zeros(n_leaves), as_distance(margin)]
    distance = chart.hierarchy.distances()[np.ix_(beside, beside)]
    hierarchy = Hierarchy.of_distances(np.maximum(distance, np.maximum.outer(apart, apart)))
    return chart._replace(hierarchy=hierarchy).with_points(chart.points.joined(added), tuning)


def _most_isolated(landscape: Landscape, located: Located, distinct: DistinctRows) -> Ints:
    """Positions among the distinct rows, in their own order."""
    surroundings = landscape.surroundings
    least = surroundings.distance_at(Guard.least_contrast ** (1 / landscape.space.n_axes))
    is_isolated = ~located.has_gaps
    for rows in row_blocks(len(is_isolated), 1):
        is_isolated[rows] &= located.distance[rows] >= least.take(located.point[rows])
    isolated = _among_distinct(is_isolated, distinct)
    n_distinct = np.count_nonzero(distinct.mass)
    n_wanted = np.clip(n_distinct // _THINNING, _FEWEST_ISOLATED, MOST_ISOLATED)
    if len(isolated) <= n_wanted:
        return isolated
    row = distinct.row[isolated]
    isolation = surroundings.isolation(located.point[row], located.distance[row]).round(9)
    lowest = np.partition(isolation, -n_wanted)[-n_wanted]
    contenders = np.flatnonzero(isolation >= lowest)
    falling = contenders[np.argsort(-isolation[contenders], kind="stable")]
    return np.sort(isolated[falling[:n_wanted]])


def _with_rows_around(
    suspects: list[_Suspect], located: Located, distinct: DistinctRows, n_points: int
) -> Iterator[tuple[Ints, Ints]]:
    """Each suspect's members, and those with all the whole rows of the points around it."""
    if not suspects:
        return

    def marked(points: Ints) -> Bools:
        return np.bincount(points, minlength=n_points) > 0

    is_near = marked(np.concatenate([near for _, near in suspects]))[located.point]
    pool = _among_distinct(is_near & ~located.has_gaps, distinct)
    point = located.point[distinct.row[pool]]
    for members, near in suspects:
        yield members, _merged(pool[marked(near)[point]], members)


def _among_distinct(is_chosen: Bools, distinct: DistinctRows) -> Ints:
    """The positions of the chosen rows that have any weight, rising."""
    positions = _merged(distinct.group[is_chosen])
    return positions[distinct.mass[positions] > 0]


def _merged(*positions: Ints) -> Ints:
    """Their union, by a sort, which is faster here than NumPy's hashing."""
    ordered = np.sort(np.concatenate(positions))
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _pieces(places: Floats, points: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Each compact piece of the places, and the points around it; the farthest from those first."""
    if len(places) <= _N_NEIGHBOURS:
        return
    others = _neighbours(places)
    is_mutual = (others[others] == np.arange(len(places))[:, None, None]).any(axis=2)
    source, slot = np.nonzero(is_mutual)
    links = Forest(source.copy(), others[source, slot], np.zeros(len(slot)))
    piece = components(len(places), links)
    sizes = np.bincount(piece)
    centres = np.transpose([np.bincount(piece, axis) for axis in places.T]) / sizes[:, None]
    spread = np.bincount(piece, ((places - centres[piece]) ** 2).sum(axis=1)) / sizes
    leaving = np.bincount(piece, (piece[others] != piece[:, None]).mean(axis=1)) / sizes
    large = np.flatnonzero((sizes > _N_NEIGHBOURS) & (leaving < 2 * Guard.leaving_links))
    if not len(large):
        return
    near, squares = nearest(build_tree(points), centres[large], min(_POINTS_AROUND, len(points)), 1)
    remoteness = squares[:, -1] / spread[large].clip(1e-300)
    for rank in np.argsort(-remoteness.round(6), kind="stable")[: np.sum(remoteness > 1)]:
        yield np.flatnonzero(piece == large[rank]), near[rank]


def _neighbours(places: Floats) -> Ints:
    return nearest(build_tree(places), places, _N_NEIGHBOURS + 1)[0][:, 1:]


def _judge(patch: Floats, is_suspect: Bools, tuning: Tuning) -> tuple[Ints, Ints, float]:
    """The rows of the group, the nearest others, and the valley between them in standard errors."""
    squares = ((patch - patch[is_suspect].mean(axis=0)) ** 2).sum(axis=1)
    # Most suspects are the edge of a tail, with many other rows right beside them.
    beside = np.median(squares[is_suspect]) * (1 + STRAY**2 / patch.shape[1])
    if np.count_nonzero(squares < beside) > Guard.most_beside * is_suspect.sum():
        return np.empty(0, np.int64), np.empty(0, np.int64), 0.0
    closest = np.sort(np.argsort(squares, kind="stable")[: 4 * is_suspect.sum() + _MOST_MEMBERS])
    patch = patch[closest]
    is_inside = is_suspect[closest]
    if len(patch) <= 2 * _N_NEIGHBOURS:
        return closest, closest, 0.0
    others = _neighbours(patch)
    for _ in range(2):  # the outer rows of a group are nobody's neighbours
        is_inside = 2 * is_inside[others].sum(axis=1) > _N_NEIGHBOURS
        is_inside &= squares[closest] <= STRAY**2 / 2 * np.median(squares[is_suspect])
    is_inside = _with_near_pieces(patch, is_inside)
    inside = np.flatnonzero(is_inside)
    outside = np.flatnonzero(~is_inside)
    is_closed = len(inside) and np.mean(~is_inside[others[inside]]) < Guard.leaving_links
    if not is_closed or min(len(inside), len(outside)) <= _N_NEIGHBOURS:
        return closest, closest, 0.0
    place = project(patch, np.r_[inside, outside], len(inside), tuning.least_shrinkage)
    valley, _, _ = find_valley(place, np.empty(0), len(inside), 0.0, 0.0)
    return closest[inside], closest[outside], valley


def _with_near_pieces(patch: Floats, is_inside: Bools) -> Bools:
    """With few axes, chance leaves gaps in a group. They are narrow beside the group itself."""
    while 0 < 2 * is_inside.sum() < len(patch):
        inside = patch[is_inside]
        _, squares = nearest(build_tree(inside), patch, 1, 1)
        is_near = squares[:, 0] <= inside.var(axis=0).mean()
        if is_near.sum() <= len(inside):
            break
        is_inside = is_near
    return is_inside


def _count_rows(mass: Floats, unit: float) -> float:
    """Heavy weights do not make a few rows many, and slight ones make many rows few."""
    n_rows = np.maximum(mass / unit, 1).sum()
    return float(min(n_rows, mass.sum() / min(unit, 1)))


def _is_cluster(landscape: Landscape, point: Ints, row: Ints) -> bool:
    """Whether these rows hold most of the points of the cluster that most of them are in."""
    cluster = landscape.bells.of_point
    is_in = cluster == np.bincount(cluster[point]).argmax()
    return bool(np.isin(landscape.row[is_in], row).mean() > 0.5)


def _is_one_value(space: Space, group: Floats, others: Floats) -> bool:
    """Whether what most sets a group apart is one exact value, such as a code for no value."""
    own = space.features(group)
    theirs = space.features(others)
    moves = np.abs(own.mean(axis=0) - theirs.mean(axis=0)) * np.linalg.norm(space.axes, axis=1)
    telling = own[:, moves.argmax()]
    return bool(np.mean(telling == np.median(telling)) > 1 - Guard.other_values)
