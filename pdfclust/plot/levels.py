"""The cluster tree."""

import numpy as np
from matplotlib.axes import Axes

from ..cluster.estimator import PDFCluster
from .style import axes, colour

# More numbers than this would overlap on axes of a usual width.
_MOST_NUMBERED = 30


def tree(model: PDFCluster, *, ax: Axes | None = None) -> Axes:
    """Plot the cluster tree, with one leaf per cluster, coloured and numbered as the labels are.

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
    import networkx as nx

    graph, ax = model.tree_, axes(ax)
    nodes, order = graph.nodes, list(nx.dfs_postorder_nodes(graph, 0))
    leaves = sorted((n for n in order if not graph[n]), key=lambda n: nodes[n]["strength"])
    shown = {nodes[leaf]["label"]: leaf for leaf in leaves}  # the strongest of each cluster
    branch: dict[int, tuple[float, float, int]] = {}  # position, top and label
    upright, across, n_placed = [], [], 0
    for node in order:
        label, level = nodes[node]["label"], nodes[node]["level_high"]
        parts = [branch[child] for child in graph[node] if child in branch]
        if shown.get(label) == node:
            top = model.log_density_[model.labels_ == label].max(initial=level)
            branch[node] = (n_placed, top, label)
            if len(shown) <= _MOST_NUMBERED:
                ax.annotate(
                    str(label), (n_placed, top), (0, 3), textcoords="offset points", ha="center"
                )
            n_placed += 1
        elif len(parts) == 1:
            branch[node] = parts[0]
        elif parts:
            upright += [(x, level, top, own) for x, top, own in parts]
            across.append((level, parts[0][0], parts[-1][0]))
            branch[node] = ((parts[0][0] + parts[-1][0]) / 2, level, -1)
    upright.append((branch[0][0], nodes[0]["level_low"], *branch[0][1:]))
    positions, lows, highs, labels = zip(*upright, strict=True)
    ax.vlines(positions, lows, highs, colors=[colour(label) for label in labels], linewidth=2)
    levels, lefts, rights = np.reshape(across, (-1, 3)).T
    ax.hlines(levels, lefts, rights, colors=colour(-1))
    ax.set(xticks=[], ylabel="Log density", xlim=(-0.7, n_placed - 0.3))
    ax.margins(y=0.1)
    return ax
