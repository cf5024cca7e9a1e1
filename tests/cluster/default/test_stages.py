"""The default recipe's stages, each against a plain computation."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score

from pdfclust.cluster.default import survey
from pdfclust.cluster.default.borders import redraw_borders
from pdfclust.cluster.default.consensus import find_consensus
from pdfclust.cluster.default.constants import TUNING
from pdfclust.cluster.default.fragments import find_fragments
from pdfclust.cluster.default.graph import Links, find_neighbours, link_all
from pdfclust.cluster.default.hierarchy import Hierarchy
from pdfclust.cluster.default.levels import build_tree_of_modes
from pdfclust.cluster.default.lines import project
from pdfclust.cluster.default.terrain import Terrain
from pdfclust.cluster.default.valleys import find_valley
from pdfclust.cluster.default.walks import Walker, walk_border
from pdfclust.cluster.default.whitening import learn_whitening

seeded = settings(derandomize=True, deadline=None, max_examples=20)
seeds = st.integers(0, 10**6)
UNWEIGHTED = np.empty(0)


def as_matrix(links, values):
    return sparse.csr_array((values, links.target, links.start), shape=(links.n_vertices,) * 2)


def graph_of(points):
    neighbours = find_neighbours(points, TUNING)
    return neighbours, link_all(points, neighbours, TUNING)


def test_the_tuned_constants_are_few():
    assert len(TUNING) <= 25


@seeded
@given(seeds, st.booleans())
def test_links_add_up_as_a_sparse_matrix_does(seed, both_ways):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(0, 12, (2, 80))
    weight = rng.random(80)
    expected = sparse.coo_array((weight, (source, target)), shape=(12, 12)).toarray()
    links = Links.collect(12, source, target, weight, both_ways)
    assert_allclose(as_matrix(links, links.weight).toarray(), expected + both_ways * expected.T)
    assert len(set(zip(links.source, links.target, strict=True))) == len(links.source)


@seeded
@given(seeds)
def test_the_graph_holds_the_nearest_neighbours_in_one_piece(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(300, 3)) + 50 * rng.normal(size=(6, 3)).repeat(50, axis=0)
    neighbours, links = graph_of(points)
    by_distance = cdist(points, points).argsort(axis=1)
    assert_array_equal(neighbours.others, by_distance[:, 1 : 1 + TUNING.n_neighbours])
    assert sparse.csgraph.connected_components(as_matrix(links, links.weight))[0] == 1


def test_fragments_are_as_modular_as_networkx_finds():
    rng = np.random.default_rng(0)
    _, links = graph_of(rng.random((600, 2)))
    graph = nx.from_scipy_sparse_array(as_matrix(links, links.weight))
    fragment = find_fragments(links, 600, rng)
    ours = [np.flatnonzero(fragment == number) for number in range(fragment.max() + 1)]
    theirs = nx.community.louvain_communities(graph, seed=0)
    assert nx.community.modularity(graph, ours) > nx.community.modularity(graph, theirs) - 0.01


def test_whitening_makes_tilted_groups_round():
    rng = np.random.default_rng(0)
    within = rng.normal(size=(1200, 3)) * [1, 1, 0.15] @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    points = within + 9 * rng.normal(size=(12, 3)).repeat(100, axis=0)
    assert np.linalg.cond(np.cov(within.T)) > 40
    assert (
        np.linalg.cond(
            np.cov((within @ learn_whitening(points, np.full(points.shape[1], -1), TUNING, rng)).T)
        )
        < 3
    )


def test_round_groups_are_left_as_they_are():
    rng = np.random.default_rng(0)
    points = rng.normal(9 * rng.normal(size=(12, 3)).repeat(100, axis=0))
    assert_array_equal(
        learn_whitening(points, np.full(points.shape[1], -1), TUNING, rng), np.eye(3)
    )


def test_points_that_change_sides_between_surveys_are_no_cluster():
    points = np.random.default_rng(0).random((300, 2))
    neighbours = find_neighbours(points, TUNING)
    fragment = np.arange(300) // 100
    surveys = [
        survey.Survey(
            np.eye(2), points, neighbours, fragment, Hierarchy(children, np.array([-1, 3]))
        )
        for children in np.array([[[0, 1], [2, 3]], [[1, 2], [0, 3]]])
    ]
    assert find_consensus(surveys, np.arange(300))[1].n_clusters == 2


@seeded
@given(seeds, st.integers(1, 12))
def test_each_place_comes_from_the_discriminant_fitted_without_it(seed, n_axes):
    rng = np.random.default_rng(seed)
    is_second = np.arange(40) >= 15
    points = rng.normal(size=(40, n_axes)) @ rng.normal(size=(n_axes, n_axes)) + is_second[:, None]

    def fit(kept):
        means = [points[kept & (is_second == side)].mean(axis=0) for side in (False, True)]
        residuals = (points - np.where(is_second[:, None], means[1], means[0]))[kept]
        return *means, residuals.T @ residuals

    ridge = max(n_axes / 40, 0.1) * np.trace(fit(np.ones(40, bool))[2]) / n_axes
    expected = []
    for point in range(40):
        first, second, scatter = fit(np.arange(40) != point)
        direction = np.linalg.solve(scatter + ridge * np.eye(n_axes), second - first)
        expected.append((points[point] - (first + second) / 2) @ direction)
    assert_allclose(project(points, np.arange(40), 15, 0.1), expected, 1e-5, 1e-6)


@seeded
@given(seeds)
def test_the_walk_is_the_shortest_path_from_the_border(seed):
    points = np.random.default_rng(seed).random((400, 2))
    group = (points[:, 0] > 0.25).astype(np.int64)
    neighbours, links = graph_of(points)
    terrain = Terrain.of(points, np.ones(400), neighbours, links, 1.0)
    walker = Walker.on(terrain)
    n_first, n_near = walk_border(terrain, walker, group, np.flatnonzero(group == 0), 1, 2.0)

    # Vertex 400 stands for the border, which cuts each crossing link in half.
    lengths = as_matrix(links, terrain.length).toarray()
    crosses = (group[:, None] != group) & (lengths > 0)
    graph = np.zeros((401, 401))
    graph[:400, :400] = lengths * ~crosses
    graph[400, :400] = np.where(crosses, lengths / 2, np.inf).min(axis=0)
    distance = sparse.csgraph.dijkstra(graph, indices=400)[:400]
    near = walker.near[:n_near]
    assert_allclose(walker.place[:n_near], (distance * (2 * group - 1))[near])
    assert_allclose(walker.place[n_first:n_near], np.sort(distance[group == 1])[: 2 * n_first])
    assert np.isinf(walker.distance).all()


def valley_in(place):
    return find_valley(np.sort(place), UNWEIGHTED, int((place < 0).sum()), 0.0, 0.3)


def test_a_valley_is_in_standard_errors():
    rng = np.random.default_rng(0)
    by_chance = [valley_in(rng.uniform(-1, 1, 500))[0] for _ in range(200)]
    assert 0.5 < np.mean(by_chance) < 2
    assert np.quantile(by_chance, 0.98) < TUNING.sure_valley
    few, many = (valley_in(rng.normal(np.resize([-2, 2], n))) for n in (2000, 32_000))
    assert many[0] / few[0] == pytest.approx(4, rel=0.15)
    assert abs(many[1]) < 0.2


@seeded
@given(seeds)
def test_a_hierarchy_cuts_and_meets_as_scipy_says(seed):
    merges = linkage(np.random.default_rng(seed).random((15, 2)), "average")
    hierarchy = Hierarchy.nested(merges[:, :2].astype(np.int64), merges[:, 2] - 0.3)
    assert adjusted_rand_score(hierarchy.cut(), fcluster(merges, 0.3, "distance")) == 1
    heights = np.append(merges[:, 2], 0)[hierarchy.meetings()]
    assert_allclose(heights, squareform(cophenet(merges)))


@seeded
@given(seeds)
def test_the_tree_has_the_leaves_modes_where_heights_tie(seed):
    rng = np.random.default_rng(seed)
    leaf = np.arange(40) % 4
    height = rng.integers(0, 2, 40) + 1e-14 * rng.integers(0, 2, 40)
    hierarchy = Hierarchy.nested(np.array([[0, 1], [2, 3], [4, 5]]), rng.normal(size=3))
    neighbours = rng.integers(0, 40, (40, 3))
    _, merges, modes = build_tree_of_modes(leaf, hierarchy, height, np.ones(40), neighbours)
    assert set(merges.seed.ravel()) == set(modes.seed)
    assert sorted(leaf[modes.seed]) == [0, 1, 2, 3]


@seeded
@given(seeds)
def test_agreement_is_the_adjusted_rand_index(seed):
    rng = np.random.default_rng(seed)
    one = rng.integers(0, 5, 3000)
    other = np.where(rng.random(3000) < rng.random(), one, rng.integers(0, 7, 3000))
    assert survey._agreement(one, other) == pytest.approx(
        adjusted_rand_score(one, other), abs=0.005
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_ragged_border_in_many_axes_comes_near_the_best_one(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(1000, 20))
    points[:, 0] += np.repeat([-2, 2], 500)
    best = points[:, 0] > 0
    ragged = (points[:, 0] + rng.normal(size=1000) > 0).astype(np.int64)
    neighbours, links = graph_of(points)
    terrain = Terrain.of(points, np.ones(1000), neighbours, links, 1.0)
    redrawn = redraw_borders(terrain, links, ragged, np.arange(2), TUNING)
    assert np.sum(redrawn != best) < np.sum(ragged != best) / 3
