"""The cluster tree as a networkx graph, and its mode function."""

import numpy as np
from numpy.typing import ArrayLike
lazy import networkx as nx

from .._base.arrays import Floats, Ints
from .._base.checks import check_number
from .._base.weights import check_weights
from .landscape import Modes
from .persistence import find_modes, grid_levels
from .sweep import Merges, join_at, spanning_forest


def cluster_tree(
    log_density: ArrayLike,
    edges: ArrayLike,
    *,
    n_levels: int | None = None,
    sample_weight: ArrayLike | None = None,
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
    height = np.array(log_density, dtype=np.float64)
    if height.ndim != 1 or not len(height) or not np.isfinite(height).all():
        raise ValueError("log_density must be a non-empty 1-D array of finite numbers.")
    n_vertices = len(height)
    pairs = _check_edges(edges, n_vertices)
    mass = check_weights(sample_weight, n_vertices)
    count = np.ones(n_vertices)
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


def _check_edges(edges: ArrayLike, n_vertices: int) -> Ints:
    pairs = np.asarray(edges)
    pairs = pairs.astype(np.int64).reshape(0, 2) if pairs.size == 0 else pairs
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError("edges must be pairs of integers, of shape (n_edges, 2).")
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < n_vertices:
        raise ValueError(f"edges must number the vertices from 0 to {n_vertices - 1}.")
    return pairs


class _Branches:
    """The nodes of the tree, made from the modes down to the root."""

    def __init__(self, height: Floats, row: Ints) -> None:
        self.height = height
        self.row = row
        self.nodes: list[dict[str, float]] = []
        self.children: list[list[int]] = []

    def add(self, level: float, strength: float, label: float, children: list[int]) -> int:
        self.nodes.append({"level_high": level, "strength": strength, "label": label})
        self.children.append(children)
        return len(self.nodes) - 1

    def end(self, node: int, level: float, mass: float, peak: int) -> None:
        mode = int(self.row[peak])
        self.nodes[node].update(
            level_low=level, mass=mass, mode=mode, peak=float(self.height[peak])
        )

    def join(self, sides: list[int], level: float, masses: list[float], peaks: list[int]) -> int:
        below = []
        for node, mass, peak in zip(sides, masses, peaks, strict=True):
            if self.children[node] and self.nodes[node]["level_high"] == level:
                below += self.children[node]  # several meet at one level
            else:
                self.end(node, level, mass, peak)
                below.append(node)
        weaker, stronger = (self.nodes[node] for node in sides)
        label = stronger["label"] if weaker["label"] == stronger["label"] else -1
        return self.add(level, max(weaker["strength"], stronger["strength"]), label, below)

    def graph(self, root: int) -> nx.DiGraph:
        """Numbered breadth first, the higher peak before the lower."""
        tree = nx.DiGraph()
        tree.add_node(0, **self.nodes[root])
        reached = [root]
        for number, node in enumerate(reached):  # grows as it goes
            for child in sorted(self.children[node], key=lambda child: -self.nodes[child]["peak"]):
                tree.add_node(len(reached), **self.nodes[child])
                tree.add_edge(number, len(reached))
                reached.append(child)
        return tree


def as_graph(
    merges: Merges, modes: Modes, height: Floats, mass: Floats, row: Ints, label: Ints
) -> nx.DiGraph:
    """Build the tree that `cluster_tree` describes; `row` and `label` are given per vertex."""
    branches = _Branches(height, row)
    lowest_node = {}  # so far, of each mode
    for seed, strength in zip(modes.seed.tolist(), modes.strength.tolist(), strict=True):
        birth = merges.birth[seed] if len(merges.level) else max(merges.birth.max(), height.min())
        lowest_node[seed] = branches.add(float(birth), strength, int(label[seed]), [])

    fields = merges.level, merges.seed, merges.mass, merges.peak
    for level, seeds, masses, peaks in zip(*(field.tolist() for field in fields), strict=True):
        sides = [lowest_node[seed] for seed in seeds]
        lowest_node[seeds[1]] = branches.join(sides, level, masses, peaks)

    root = len(branches.nodes) - 1
    bottom = min(float(height.min()), branches.nodes[root]["level_high"])
    branches.end(root, bottom, float(mass.sum()), int(np.argmax(height)))
    tree = branches.graph(root)
    _add_fractions(tree, height, mass)
    return tree


def _add_fractions(tree: nx.DiGraph, height: Floats, mass: Floats) -> None:
    """Give each node the shares of the mass at or above its two levels."""
    falling = np.argsort(-height)
    reached = np.r_[0, np.cumsum(mass[falling])]
    nodes = list(tree.nodes.values())
    for end in ("low", "high"):
        levels = np.array([node[f"level_{end}"] for node in nodes])
        n_above = np.searchsorted(-height[falling], -levels, side="right")
        for node, fraction in zip(nodes, (reached[n_above] / reached[-1]).tolist(), strict=True):
            node[f"fraction_{end}"] = fraction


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
