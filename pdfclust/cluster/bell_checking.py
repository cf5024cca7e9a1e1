"""Which pairs of clusters their bells can be trusted with.

Bells pass if points drawn from them lie as near to the real points as those lie to each other.
Clusters of other shapes pass only if the bells' border is much like the one that they have.
"""

import numpy as np

from .._base.arrays import Bools, Floats, Ints
from .._base.compiled import plain
from .._base.kdtree import KDTree, build_tree, nearest
from .._base.rows import spaced_in_groups
from .bells import Bells
from .default.constants import Guard

# Draws for each bell, and fewer if the bells are many.
_DRAWS = 150
_DRAWS_IN_ALL = 450
_FEWEST_DRAWS = 10
_N_NEIGHBOURS = 4


def keep_trusted(bells: Bells, points: Floats, neighbours: Ints | None = None) -> Bells:
    """Drop the other rivals. With the points' `neighbours`, a border must also cut few links."""
    if not bells.have_rivals:
        return bells
    cluster = bells.of_point
    likeliest = bells.likeliest(points, cluster)
    is_whole = 2 * np.bincount(cluster, likeliest != cluster) < np.bincount(cluster)
    is_trusted = _move_few(bells, points, likeliest)
    if neighbours is not None:
        n_cut, n_cut_by_bells = (_cut_links(bells, by, neighbours) for by in (cluster, likeliest))
        is_trusted &= n_cut_by_bells <= Guard.more_links * n_cut + neighbours.shape[1]
    is_doubted = (~is_trusted & (bells.rivals >= 0))[:, 1:].any(axis=1)
    if is_doubted.any() and len(points) > _N_NEIGHBOURS + 2:
        strain = _measure_strain(bells, points, is_doubted)
        is_trusted |= (strain[:, None] + strain[bells.rivals]) / 2 < Guard.bell_strain
    return bells.keeping(is_trusted & is_whole[:, None] & is_whole[bells.rivals])


def _move_few(bells: Bells, points: Floats, likeliest: Ints) -> Bools:
    """Whether a border moves a small part of each cluster, and no more than the bells expect."""
    cluster = bells.of_point
    is_moved = likeliest != cluster
    n_moved = _count_by_rival(bells, cluster[is_moved], likeliest[is_moved])
    rivals, shares = bells.shares(points, cluster)
    point, slot = np.nonzero((shares > 1e-3) & (rivals != likeliest[:, None]))
    n_expected = _count_by_rival(bells, likeliest[point], rivals[point, slot], shares[point, slot])
    size = np.bincount(cluster)
    is_small_part = 4 * n_moved < np.minimum(size[:, None], size[bells.rivals])
    return is_small_part & (n_moved <= Guard.more_moved * n_expected + 0.5)


def _cut_links(bells: Bells, cluster: Ints, neighbours: Ints) -> Floats:
    point, slot = np.nonzero(cluster[neighbours] != cluster[:, None])
    return _count_by_rival(bells, cluster[point], cluster[neighbours[point, slot]])


def _count_by_rival(bells: Bells, first: Ints, second: Ints, count: Floats | None = None) -> Floats:
    """Count pairs of bells, either way round, in the shape of `bells.rivals`."""
    n_bells = len(bells.rivals)
    own = np.arange(n_bells)[:, None]
    wanted = np.minimum(own, bells.rivals) * n_bells + np.maximum(own, bells.rivals)
    given = np.minimum(first, second) * n_bells + np.maximum(first, second)
    codes, position = np.unique(np.r_[given, wanted.ravel()], return_inverse=True)
    totals = plain(np.bincount(position[: len(given)], count, len(codes)))
    return totals[position[len(given) :]].reshape(wanted.shape)


def _measure_strain(bells: Bells, points: Floats, is_asked: Bools) -> Floats:
    """For these bells, the log of how much lonelier their draws are than their own points."""
    sizes = np.bincount(bells.of_point)
    most_draws = np.clip(_DRAWS_IN_ALL // is_asked.sum(), _FEWEST_DRAWS, _DRAWS)
    n_draws = np.minimum(sizes, most_draws) * is_asked
    real, _ = spaced_in_groups(bells.of_point, n_draws, np.ones(len(points)))
    bell = bells.of_point[real]
    tree = build_tree(points)
    drawn = _loneliness(tree, points, _draw(bells, bell), np.full(len(real), -1))
    excess = drawn - _loneliness(tree, points, points[real], real)
    return np.where(is_asked, np.bincount(bell, excess, len(sizes)) / n_draws.clip(1), np.inf)


def _loneliness(tree: KDTree, points: Floats, places: Floats, own: Ints) -> Floats:
    """The log radius around each place over that around its nearest point, without its `own`."""

    def around(centres: Floats, itself: Ints) -> tuple[Ints, Floats]:
        found, squares = nearest(tree, centres, _N_NEIGHBOURS + 2)
        is_left_out = (found == own[:, None]) | (found == itself[:, None])
        kept = np.argsort(is_left_out, axis=1, kind="stable")[:, :_N_NEIGHBOURS]
        mean_square = np.take_along_axis(squares, kept, axis=1).mean(axis=1).clip(1e-300)
        return found[np.arange(len(found)), kept[:, 0]], np.log(mean_square) / 2

    closest, log_radius = around(places, own)
    return log_radius - around(points[closest], closest)[1]


def _draw(bells: Bells, bell: Ints) -> Floats:
    rng = np.random.default_rng(0)
    rounded = rng.normal(size=(len(bell), bells.mean.shape[1]))
    rounded /= np.sqrt(rng.chisquare(bells.freedom, (len(bell), 1)) / bells.freedom)
    axis = bells.skew_axis[bell]
    (top, below, above) = bells.sides[bell].T
    along = (rounded * axis).sum(axis=1)
    width = np.where(rng.random(len(bell)) * (below + above) < below, -below, above)
    rounded += axis * (top + width * np.abs(along) - along)[:, None]
    return bells.mean[bell] + np.einsum("iab,ib->ia", np.linalg.inv(bells.rounding)[bell], rounded)
