"""The silhouette of each cluster."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from .._base.moments import quantiles
from .._base.weights import check_weights
from ..diagnostics.labelling import check_labels, members
from .style import GREY, MOST_NUMBERED, axes, colours, numbered

# Bars in all, about two per pixel; and the fewest that outline a cluster.
_BARS = 1000
_BARS_PER_CLUSTER = 10
# The share of the height that is divided equally, so that small clusters and their numbers show.
_EQUAL_SHARE = 0.5
# The part of a cluster's band that is left blank.
_GAP = 0.08


def silhouette(
    values: ArrayLike,
    labels: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each cluster's silhouette values, falling. Larger clusters get taller bands.

    Parameters
    ----------
    values : array-like of shape (n_rows,)
        From `density_silhouette`. NaN is left out.
    labels : array-like of int, of shape (n_rows,)
        -1 is left out.
    sample_weight : array-like of shape (n_rows,), optional
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = silhouette([1.0, 0.8, -0.1, 0.9], [0, 0, 1, 1], ax=Figure().subplots())
    """
    values = np.asarray(values, dtype=np.float64)
    if values.ndim != 1:
        raise ValueError(f"values must be one silhouette per row, but have shape {values.shape}.")
    weights = check_weights(sample_weight, len(values)) * np.isfinite(values)
    clusters = members(check_labels(labels, len(values)), weights)
    ax = axes(ax)
    held = np.array([weights[rows].sum() for rows in clusters.values()])
    equal = _EQUAL_SHARE if len(held) <= MOST_NUMBERED else 1  # skipped numbers need even steps
    heights = (1 - equal) * held / held.sum() + equal / max(len(held), 1)
    tops = np.cumsum(heights) - heights
    outlines = []
    for rows, top, height in zip(clusters.values(), tops, heights, strict=True):
        edges = np.linspace(0, 1, max(int(_BARS * height), _BARS_PER_CLUSTER) + 1)
        # The ends are included, so that the worst row of each cluster always shows.
        bars = quantiles(values[rows], weights[rows], np.linspace(1, 0, len(edges) - 1))
        down = top + height * (_GAP / 2 + (1 - _GAP) * edges)
        outlines.append(np.c_[np.r_[0, bars.repeat(2), 0], down.repeat(2)])
    ax.add_collection(PolyCollection(outlines, color=colours(list(clusters)), linewidth=0.3))
    ax.axvline(0, color=GREY, linewidth=1)
    some = numbered(len(held))
    lowest = values[weights > 0].min(initial=0)
    ax.set_yticks((tops + heights / 2)[some], map(str, list(clusters)[some]))
    if len(held) > MOST_NUMBERED / 2:
        ax.tick_params(axis="y", labelsize="x-small")
    ax.set(xlabel="Silhouette", ylabel="Cluster", xlim=(lowest - 0.03, 1.03), ylim=(1.01, -0.01))
    if len(held) < 2:
        ax.text(0.5, 0.5, "A silhouette needs two clusters", ha="center", transform=ax.transAxes)
    return ax
