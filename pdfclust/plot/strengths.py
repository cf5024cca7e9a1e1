"""The strengths of the modes, and which of them are clusters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from ..cluster.estimator import PDFCluster
from .style import BLUE, GREY, MOST_NUMBERED, axes

# Enough rejected modes to show the level of the noise, without its long tail.
_REJECTED_SHOWN = 15


def mode_strengths(model: PDFCluster, *, ax: Axes | None = None) -> Axes:
    """Plot the strongest modes by rank, marking those that are clusters and the cut.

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
    size = 6 if model.n_clusters_ <= MOST_NUMBERED else 3
    for shown, marker, shade, name in (
        (np.flatnonzero(is_kept), "o", BLUE, "cluster"),
        (np.flatnonzero(~is_kept)[:_REJECTED_SHOWN], "x", GREY, "other mode"),
    ):
        if len(shown):
            ax.plot(shown + 1, strengths[shown], marker, color=shade, ms=size, label=name)
    if not is_kept.all() and is_kept[: model.n_clusters_].all():
        ax.axvline(model.n_clusters_ + 0.5, color="black", ls="--", linewidth=1, label="cut")
    ax.axhline(1, color=GREY, linestyle=":", label="automatic cut")
    ax.set(xlabel="Mode, by rank", ylabel="Strength", xlim=(0, None))
    # One clear gap can be a hundred times as strong as the modes near the cut.
    ax.set_yscale("symlog", base=2, linthresh=1)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_ylim(0, 1.25 * max(strengths.max(), 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(fontsize="small")
    return ax
