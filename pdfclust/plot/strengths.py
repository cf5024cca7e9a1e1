"""The strengths of the modes, and which of them are clusters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from ..cluster.estimator import PDFCluster
from .style import GREY, axes, colour

# Enough rejected modes to show the level of the noise, without its long tail.
_REJECTED_SHOWN = 15


def mode_strengths(model: PDFCluster, *, ax: Axes | None = None) -> Axes:
    """Plot the strongest modes by rank, marking those that are clusters.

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
    >>> ax = mode_strengths(model, ax=Figure().subplots())
    """
    check_is_fitted(model)
    ax = axes(ax)
    strengths = model.mode_strengths_
    # A size limit can pass over a strong mode, so the clusters need not be the first few.
    is_kept = np.zeros(len(strengths), bool)
    for value, count in zip(*np.unique(model.strengths_, return_counts=True), strict=True):
        is_kept[np.flatnonzero(strengths == value)[:count]] = True
    for shown, marker, shade, name in (
        (np.flatnonzero(is_kept), "o", colour(0), "cluster"),
        (np.flatnonzero(~is_kept)[:_REJECTED_SHOWN], "x", GREY, "other mode"),
    ):
        ax.plot(shown + 1, strengths[shown], marker, color=shade, label=name)
    ax.axhline(1, color=GREY, linestyle=":", label="sampling noise")
    ax.set(xlabel="Mode, by rank", ylabel="Strength", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax
