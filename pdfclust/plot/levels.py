"""The cluster tree and its mode function."""

from typing import NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..cluster.estimator import PDFCluster
from ..cluster.tree import mode_function as count_groups
from .style import BLUE, GREY, MOST_NUMBERED, axes, colours, numbered

# The most trunk shown, and the space at each end, as shares of the height of the branches.
# The trunk runs down to the remotest row, and would squeeze them.
_TRUNK = 0.25
_HEADROOM = 0.05
# In points.
_THINNEST_LINE = 0.5
_WIDEST_LINE = 3


class _Stem(NamedTuple):
    position: float
    low: float
    high: float
    label: int


class _Fork(NamedTuple):
    level: float
    left: float
    right: float


def tree(model: PDFCluster, *, ax: Axes | None = None) -> Axes:
    """Plot the cluster tree, with one leaf per cluster, coloured and numbered as the labels are.

    Leaves rise to their cluster's highest log density. Clusters with empty space between them can
    join below the density of any row. Beyond 25 clusters, only some are numbered.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> model = PDFCluster().fit(np.random.default_rng(0).normal(size=(300, 2)))
    >>> ax = tree(model, ax=Figure().subplots())
    """
    leaves, stems, forks = _lay_out(model)
    ax = axes(ax)
    positions, lows, highs, labels = zip(*stems, strict=True)
    levels, lefts, rights = np.reshape(forks, (-1, 3)).T
    width = float(np.clip(_WIDEST_LINE * MOST_NUMBERED / len(leaves), _THINNEST_LINE, _WIDEST_LINE))
    ax.hlines(levels, lefts, rights, colors=GREY, linewidth=min(width, _WIDEST_LINE / 2))
    ax.vlines(positions, lows, highs, colors=colours(labels).tolist(), linewidth=width)
    if forks and max(highs) > levels.min():
        span = max(highs) - levels.min()
        bottom = max(min(lows), levels.min() - _TRUNK * span)
        ax.set_ylim(bottom - _HEADROOM * span, max(highs) + _HEADROOM * span)
    some = numbered(len(leaves))
    margin = 0.6 + len(leaves) / 100
    ax.set_xticks(range(len(leaves))[some], map(str, leaves[some]))
    if len(leaves) > MOST_NUMBERED / 2:
        ax.tick_params(axis="x", labelsize="small", labelrotation=90)
    ax.set(xlabel="Cluster", ylabel="Log density", xlim=(-margin, len(leaves) - 1 + margin))
    return ax


def mode_function(model: PDFCluster, *, ax: Axes | None = None) -> Axes:
    """Plot the number of separate groups among the densest rows, against the share of those rows.

    Only the modes that are clusters count: the many that noise makes would swamp them.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> model = PDFCluster().fit(np.random.default_rng(0).normal(size=(300, 2)))
    >>> ax = mode_function(model, ax=Figure().subplots())
    """
    clusters = _without_noise(model)
    ax = axes(ax)
    ax.step(*count_groups(clusters), where="post", color=BLUE, linewidth=2)
    ax.set(xlabel="Share of the rows, densest first", ylabel="Separate groups", ylim=(0, None))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def _lay_out(model: PDFCluster) -> tuple[list[int], list[_Stem], list[_Fork]]:
    """The labels of the leaves from left to right, and the lines of the tree."""
    graph = _without_noise(model)
    peaks = np.full(model.n_clusters_ + 1, -np.inf)  # the last is for the background
    np.maximum.at(peaks, model.labels_, model.log_density_)
    position: dict[int, float] = {}
    leaves: list[int] = []
    stems = []
    forks = []
    for node in nx.dfs_postorder_nodes(graph, graph.graph["root"]):
        low, high, label = (graph.nodes[node][key] for key in ("level_low", "level_high", "label"))
        if children := [position[child] for child in graph[node]]:
            position[node] = (min(children) + max(children)) / 2
            forks.append(_Fork(high, min(children), max(children)))
        else:
            position[node] = len(leaves)
            high = max(high, peaks[label])
            leaves.append(label)
        stems.append(_Stem(position[node], low, high, label))
    return leaves, stems, forks


def _without_noise(model: PDFCluster) -> nx.DiGraph:
    """The tree with one leaf per cluster, and no node that has a single child."""
    full = model.tree_
    pruned = nx.DiGraph()
    nodes = full.nodes
    order = list(nx.dfs_postorder_nodes(full, 0))
    leaves = sorted((n for n in order if not full[n]), key=lambda n: nodes[n]["strength"])
    strongest = set({nodes[leaf]["label"]: leaf for leaf in leaves}.values())
    branch: dict[int, int] = {}  # the node of the pruned tree that each node is a part of
    for node in order:
        parts = [branch[child] for child in full[node] if child in branch]
        if len(parts) == 1:
            branch[node] = parts[0]
            ends = {key: nodes[node][key] for key in ("level_low", "fraction_low")}
            pruned.nodes[parts[0]].update(ends)
        elif parts or node in strongest:
            branch[node] = node
            pruned.add_node(node, **nodes[node])
            pruned.add_edges_from((node, part) for part in parts)
    pruned.graph["root"] = branch[0]
    return pruned
