"""The valleys between neighbouring clusters."""

import math

import numpy as np
from matplotlib.axes import Axes

from ..cluster.estimator import PDFCluster
from ..diagnostics.borders import Border, find_borders
from .style import GREY, axes, colours, plain_text

# More panels than this cannot be read in a figure of the usual size.
_MOST_PANELS = 6
# The shares of a panel's room, across and up, that are left for the gap and the lettering.
_GAP = 0.08
_LETTERING = 0.42
# Characters that fit, in small type, across whole axes.
_LINE_WIDTH = 76


def valleys(model: PDFCluster, *, cluster: int | None = None, ax: Axes | None = None) -> Axes:
    """Plot the rows near each border along the direction that parts them, and the valley there.

    Up to six borders are shown, the faintest first, as panels in `ax.child_axes`; a single one
    takes `ax` itself. A model with one cluster shows its best split that was rejected.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    cluster : int, optional
        Show this cluster's borders alone, and the best split of it that was not made.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 1] += 12
    >>> valleys(PDFCluster().fit(X), ax=Figure().subplots()).get_xlabel()
    'x1'
    """
    borders = find_borders(model, cluster)
    ax = axes(ax)
    if len(borders) == 1:
        _draw(ax, borders[0], _LINE_WIDTH)
        return ax
    ax.set_axis_off()
    if not borders:
        ax.text(0.5, 0.5, "The rows offer no split to test", ha="center", transform=ax.transAxes)
        return ax
    if len(borders) > _MOST_PANELS:
        ax.set_title(f"The {_MOST_PANELS} faintest of {len(borders)} borders", size="medium")
        rejected = [border for border in borders if border.cluster == border.other]
        borders = borders[: _MOST_PANELS - len(rejected)] + rejected
    n_rows = math.ceil(len(borders) / 2)
    height = 1 / n_rows - _LETTERING / 3
    for position, border in enumerate(borders):
        row, column = divmod(position, 2)
        bottom = 1 - (row + 1) / n_rows + _LETTERING / 7
        panel = ax.inset_axes((column * (1 + _GAP) / 2, bottom, (1 - _GAP) / 2, height))
        _draw(panel, border, _LINE_WIDTH // 2)
    return ax


def _draw(ax: Axes, border: Border, width: int) -> None:
    is_rejected = border.cluster == border.other
    first, second = colours([border.cluster, -1 if is_rejected else border.other])
    own = border.heights[0]
    total = border.heights.sum(axis=0)
    ax.stairs(total, border.edges, fill=True, color=second)
    ax.stairs(own, border.edges, fill=True, color=first)
    ax.axvline(0, color=GREY, linestyle="--", linewidth=1)
    sides = f"{border.cluster} | {border.other}"
    if is_rejected:
        sides = f"Rejected split of {border.cluster}"
    valley = "no valley"
    if border.valley:
        valley = f"{border.depth:.0%} deep, {border.valley:.1f} s.e."
    ax.set_title(f"{sides}: {valley}", size="small", pad=3)
    n_fitting = np.count_nonzero(np.cumsum([len(name) + 2 for name in border.columns]) <= width)
    names = ", ".join(plain_text(name, width) for name in border.columns[: max(int(n_fitting), 1)])
    ax.set_xlabel(names or "Distance from the border", size="small", labelpad=2)
    ax.set(xticks=[], yticks=[])
    ax.spines[["left", "right", "top"]].set_visible(False)
