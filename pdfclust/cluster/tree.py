"""The cluster tree as a networkx graph, and its mode function."""

from typing import Any

import numpy as np
lazy import networkx as nx

from .._base.arrays import Floats, Ints
from .._base.checks import check_number
from .._base.weights import check_weights
from .landscape import Modes
from .persistence import find_modes, grid_levels
from .sweep import Merges, join_at, spanning_forest


def cluster_tree(
    log_density: Any, edges: Any, *, n_levels: int | None = None, sample_weight: Any = None
) -> nx.DiGraph:
    """The tree of the level sets of any density on any graph.

    Parameters
    ----------
    log_density : array-like of shape (n_vertices,)
    edges : array-like of shape (n_edges, 2)
        Pairs of vertex numbers. Unconnected parts meet in the root, at the lowest density.
    n_levels : int, optional
        Use this many evenly spaced quantiles of the density as levels, instead of every value.
    sample_weight : array-like of shape (n_vertices,), optional
        The mass of each vertex.

    Returns
    -------
    networkx.DiGraph
        Edges run from parent to child, and node 0 is the root. A node is a component of the level
        sets between two splits; one vertex alone does not count as one. Nodes carry:

        - `level_low`, `level_high`: the log densities between which it exists;
        - `fraction_low`, `fraction_high`: the share of all mass at or above those levels;
        - `mass`: the weight that it holds just above `level_low`;
        - `mode`, `peak`: its highest vertex, and the log density there;
        - `strength`: of its strongest mode; the automatic cut keeps those of 1 or more;
        - `label`: its cluster, or -1 if it holds several. Here each leaf is a cluster.

    Examples
    --------
    >>> tree = cluster_tree([2, 3, 0, 4, 5], [[0, 1], [1, 2], [2, 3], [3, 4]])
    >>> [(tree.nodes[leaf]["mode"], tree.nodes[leaf]["label"]) for leaf in tree[0]]
    [(4, 0), (1, 1)]
    """
    height, pairs = np.array(log_density, dtype=np.float64), np.asarray(edges)
    if height.ndim != 1 or not len(height) or not np.isfinite(height).all():
        raise ValueError("log_density must be a non-empty 1-D array of finite numbers.")
    n_vertices = len(height)
    pairs = pairs.astype(np.int64).reshape(0, 2) if pairs.size == 0 else pairs
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError("edges must be pairs of integers, of shape (n_edges, 2).")
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < n_vertices:
        raise ValueError(f"edges must number the vertices from 0 to {n_vertices - 1}.")
    mass, count = check_weights(sample_weight, n_vertices), np.ones(n_vertices)
    entry = height
    if n_levels is not None:
        check_number("n_levels", n_levels, 2, integer=True)
        entry = grid_levels(height, count, n_levels)
    forest = spanning_forest(n_vertices, pairs[:, 0], pairs[:, 1], entry[pairs].min(axis=1))
    forest = join_at(n_vertices, forest, entry.min())
    merges, modes = find_modes(forest, entry, height, mass, count)
    label = np.zeros(n_vertices, np.int64)
    label[modes.seed[np.argsort(-height[modes.seed], kind="stable")]] = np.arange(len(modes.seed))
    return as_graph(merges, modes, height, mass, np.arange(n_vertices), label)


def as_graph(
    merges: Merges, modes: Modes, height: Floats, mass: Floats, row: Ints, label: Ints
) -> nx.DiGraph:
    """Build the tree that `cluster_tree` describes; `row` and `label` are given per vertex."""
    nodes: list[dict[str, Any]] = []
    children: list[list[int]] = []
    current = {}  # the lowest node so far of each mode that has not ended
    for seed, strength in zip(modes.seed.tolist(), modes.strength.tolist(), strict=True):
        birth = merges.birth[seed] if len(merges.level) else max(merges.birth.max(), height.min())
        current[seed] = len(nodes)
        nodes.append({"level_high": float(birth), "strength": strength, "label": int(label[seed])})
        children.append([])

    def close(node: int, level: float, held: float, peak: int) -> None:
        nodes[node].update(
            level_low=level, mass=held, mode=int(row[peak]), peak=float(height[peak])
        )

    fields = merges.level, merges.seed, merges.mass, merges.peak
    for level, seeds, masses, peaks in zip(*(field.tolist() for field in fields), strict=True):
        sides, below = [current[seed] for seed in seeds], []
        for node, held, peak in zip(sides, masses, peaks, strict=True):
            if children[node] and nodes[node]["level_high"] == level:  # several meet at one level
                below += children[node]
            else:
                close(node, level, held, peak)
                below.append(node)
        weaker, stronger = (nodes[node] for node in sides)
        current[seeds[1]] = len(nodes)
        children.append(below)
        nodes.append(
            {
                "level_high": level,
                "strength": max(weaker["strength"], stronger["strength"]),
                "label": stronger["label"] if weaker["label"] == stronger["label"] else -1,
            }
        )
    root = len(nodes) - 1
    lowest = min(float(height.min()), nodes[root]["level_high"])
    close(root, lowest, float(mass.sum()), int(np.argmax(height)))

    reached, edges = [root], []
    for number, node in enumerate(reached):  # grows as it goes: breadth first
        for child in sorted(children[node], key=lambda child: -nodes[child]["peak"]):
            edges.append((number, len(reached)))
            reached.append(child)
    order = np.argsort(-height)
    shares = np.r_[0, np.cumsum(mass[order])]
    for end in ("low", "high"):
        levels = np.array([nodes[node][f"level_{end}"] for node in reached])
        fractions = shares[np.searchsorted(-height[order], -levels, side="right")] / shares[-1]
        for node, fraction in zip(reached, fractions.tolist(), strict=True):
            nodes[node][f"fraction_{end}"] = fraction
    tree = nx.DiGraph()
    tree.add_nodes_from((number, nodes[node]) for number, node in enumerate(reached))
    tree.add_edges_from(edges)
    return tree


def mode_function(tree: nx.DiGraph) -> tuple[Floats, Ints]:
    """The number of components against the share of the mass in the level set.

    Parameters
    ----------
    tree : networkx.DiGraph
        From `cluster_tree`, or the `tree_` of a `PDFCluster`.

    Returns
    -------
    fractions : ndarray of shape (n_steps,)
        Rising shares, from 0 to 1.
    counts : ndarray of shape (n_steps,)
        The number of components from each share up to the next.

    Examples
    --------
    >>> mode_function(cluster_tree([2, 3, 0, 4, 5], [[0, 1], [1, 2], [2, 3], [3, 4]]))
    (array([0. , 0.4, 0.8, 1. ]), array([0, 1, 2, 1]))
    """
    starts = np.sort([node["fraction_high"] for node in tree.nodes.values()])
    ends = np.sort([tree.nodes[child]["fraction_low"] for _, child in tree.edges])
    fractions = np.unique(np.r_[0.0, starts, 1.0])
    started, ended = (np.searchsorted(at, fractions, side="right") for at in (starts, ends))
    return fractions, started - ended
