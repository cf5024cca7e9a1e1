"""How well a log-linear model fits its table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..loglinear.model import LogLinearFit
from .style import BLUE, GREY, axes

# Cells that agree to one part in this many of each axis fall on one pixel, and are drawn once.
_RESOLUTION = 500


def cells(fit: LogLinearFit, *, ax: Axes | None = None) -> Axes:
    """Plot observed against fitted cell counts, with a band of two Poisson deviations.

    The axes are on a square-root scale, on which the noise is about equal in all cells.

    Parameters
    ----------
    fit : LogLinearFit
        From `fit_loglinear`.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from pdfclust import fit_loglinear, frequency_table
    >>> table = frequency_table(np.random.default_rng(0).normal(size=(300, 3)))
    >>> ax = cells(fit_loglinear(table, solver="ipf"), ax=Figure().subplots())
    """
    if not isinstance(fit, LogLinearFit):
        raise TypeError(f"cells takes the result of fit_loglinear, not {type(fit)}.")
    fitted = np.ravel(fit.fitted)
    observed = np.ravel(fit.observed)
    ax = axes(ax)
    top = 1.05 * max(fitted.max(), observed.max())
    across, up = (np.rint(np.sqrt(counts / top) * _RESOLUTION) for counts in (fitted, observed))
    shown = np.unique(across * (_RESOLUTION + 1) + up, return_index=True)[1]
    root = np.linspace(0, np.sqrt(top), _RESOLUTION)
    # The root of a Poisson count has a deviation of about 1/2.
    low = (root - 1).clip(0) ** 2
    high = (root + 1) ** 2
    ax.fill_between(root**2, low, high, color=GREY, alpha=0.25, lw=0, label="Poisson noise")
    ax.plot([0, top], [0, top], color=GREY, linewidth=1)
    ax.plot(fitted[shown], observed[shown], ".", color=BLUE, ms=4, clip_on=False, label="cell")
    scale = (lambda count: np.sign(count) * np.sqrt(np.abs(count)), lambda r: r * np.abs(r))
    ax.set_xscale("function", functions=scale)
    ax.set_yscale("function", functions=scale)
    ticks = np.square(MaxNLocator(6, integer=True).tick_values(0, root[-1]))
    ax.set(xticks=ticks, yticks=ticks)
    ax.set(xlabel="Fitted count", ylabel="Observed count", xlim=(0, top), ylim=(0, top))
    ax.legend(loc="upper left", fontsize="small")
    return ax
