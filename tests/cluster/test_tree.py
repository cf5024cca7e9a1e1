"""The sweep and the neighbour search against networkx and SciPy."""

import io

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from pdfclust import cluster_tree
from pdfclust._base.kdtree import build_tree, nearest
from pdfclust._base.moments import interpolated_quantiles
from pdfclust._base.rows import group_rows
from pdfclust.cluster.sweep import flood, spanning_forest
from pdfclust.cluster.tree import mode_function

seeded = settings(derandomize=True, deadline=None, max_examples=60)
seeds = st.integers(0, 10**6)


def random_landscape(seed, tied):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 60)
    height = rng.integers(0, 6, n).astype(float) if tied else rng.normal(size=n)
    return height, nx.gnm_random_graph(n, rng.integers(0, 2 * n), seed=seed)


def level_set(graph, height, level):
    above = graph.subgraph(np.flatnonzero(height >= level).tolist())
    return [part for part in nx.connected_components(above) if len(part) > 1]


@seeded
@given(seeds, st.booleans())
def test_nodes_are_the_components_of_every_level_set(seed, tied):
    height, graph = random_landscape(seed, tied)
    tree = cluster_tree(height, list(graph.edges))
    assert nx.is_arborescence(tree)
    fractions, counts = mode_function(tree)
    for level in np.unique(height)[1:]:
        parts = level_set(graph, height, level)
        alive = [n for n in tree.nodes.values() if n["level_low"] < level <= n["level_high"]]
        if level_set(graph, height, np.unique(height)[1]):
            assert len(alive) == len(parts)
            assert counts[np.searchsorted(fractions, np.mean(height >= level) + 1e-9) - 1] == len(
                parts
            )
    for _, child in tree.edges:
        node = tree.nodes[child]
        parts = level_set(graph, height, np.nextafter(node["level_low"], np.inf))
        (part,) = (part for part in parts if node["mode"] in part)
        assert (node["mass"], node["peak"]) == (len(part), height[list(part)].max())


@seeded
@given(seeds)
def test_a_core_is_its_component_just_before_it_meets_another(seed):
    height, graph = random_landscape(seed, tied=False)
    nx.add_path(graph, range(len(height)))
    edges = np.array(graph.edges)
    tops = [v for v in graph if all(height[v] > height[u] for u in graph[v])][:3]
    forest = spanning_forest(len(height), *edges.T, height[edges].min(axis=1))
    labels, cores = flood(len(height), forest, np.array(tops))
    for label, top in enumerate(tops):
        core = {top}
        for level in np.sort(height[height <= height[top]])[::-1]:
            part = nx.node_connected_component(graph.subgraph(np.flatnonzero(height >= level)), top)
            core = part if len(part & set(tops)) == 1 else core
        assert set(np.flatnonzero(cores == label)) == core
        assert nx.is_connected(graph.subgraph(np.flatnonzero(labels == label)))


def test_gridded_levels_miss_shallow_valleys():
    height = np.r_[np.arange(50.0), 60, 61, 59.5, 62, 63]
    edges = np.c_[np.arange(54), np.arange(1, 55)]
    assert (len(cluster_tree(height, edges)), len(cluster_tree(height, edges, n_levels=5))) == (
        3,
        1,
    )


def test_a_deep_tree_exports():
    height = np.repeat(np.arange(3000.0), 3) + np.tile([0, 5000, 5000], 3000)
    tree = cluster_tree(height, np.c_[np.arange(8999), np.arange(1, 9000)])
    assert nx.dag_longest_path_length(tree) == 2999
    nx.write_graphml(tree, io.BytesIO())


@pytest.mark.parametrize(
    ("height", "edges", "message"),
    [([1, np.nan], [[0, 1]], "finite"), ([1, 2], [[0, 2]], "0 to 1"), ([1, 2], [0, 1], "pairs")],
)
def test_bad_input(height, edges, message):
    with pytest.raises(ValueError, match=message):
        cluster_tree(height, edges)


@seeded
@given(seeds, st.integers(1, 12), st.integers(1, 30), st.booleans())
def test_neighbours_match_scipy(seed, d, k, rounded):
    rng = np.random.default_rng(seed)
    points, queries = rng.normal(size=(rng.integers(k, 700), d)), rng.normal(size=(40, d))
    points = points.round() if rounded else points
    found, squares = nearest(build_tree(points), queries, k)
    np.testing.assert_allclose(squares, cKDTree(points).query(queries, range(1, k + 1))[0] ** 2)
    np.testing.assert_allclose(squares, ((points[found] - queries[:, None]) ** 2).sum(axis=2))


@seeded
@given(seeds)
def test_equal_rows_and_quantiles_match_numpy(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, rng.integers(1, 9), (rng.integers(1, 80), 3)).astype(float)
    distinct, group = group_rows(values)
    expected, inverse, counts = np.unique(values, axis=0, return_inverse=True, return_counts=True)
    np.testing.assert_array_equal(values[distinct], expected)
    np.testing.assert_array_equal(group, inverse.ravel())
    fractions = np.linspace(0, 1, 13)
    np.testing.assert_allclose(
        interpolated_quantiles(expected[:, 2], counts, fractions),
        np.quantile(values[:, 2], fractions),
    )
