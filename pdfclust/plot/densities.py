"""Marginal densities, with the regions that hold given probabilities."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import Floats
from .._base.moments import quantiles
from ..density.grid import DensityGrid, check_fractions
from ..density.kde import KDE
from ..density.kernels import KERNELS
from .panels import STRAY_SHARE, Columns, choose_columns, panels, usual_range
from .style import axes

# Gaussian bandwidths shown beyond the rows: a kernel is down to 1% of its peak there.
_MARGIN = 3.0


def density(
    kde: KDE,
    *,
    columns: Columns = None,
    probabilities: Sequence[float] = (0.25, 0.5, 0.75, 0.95),
    ax: Axes | None = None,
) -> Axes:
    """Plot marginal densities, shading the smallest regions that hold the given probabilities.

    Parameters
    ----------
    kde : KDE
        Fitted.
    columns : names or positions, optional
        The first four by default. One column gives a curve, two give contours, and up to ten give
        a panel for each column and each pair, in `ax.child_axes`.
    probabilities : sequence of float, default=(0.25, 0.5, 0.75, 0.95)
        Each strictly between 0 and 1.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> kde = KDE().fit(np.random.default_rng(0).normal(size=(300, 3)))
    >>> density(kde, columns=[0, 2], ax=Figure().subplots()).get_ylabel()
    'x2'
    """
    if not isinstance(kde, KDE):
        raise TypeError(f"density takes a fitted KDE, as in KDE().fit(X), not {type(kde)}.")
    check_is_fitted(kde)
    falling = np.unique(check_fractions(probabilities))[::-1]
    if not len(falling) or falling[0] == 1 or falling[-1] == 0:
        raise ValueError(f"probabilities must lie strictly between 0 and 1, not {probabilities}.")
    chosen = choose_columns(columns, kde.columns_)
    ax = axes(ax)
    # The grid must hold well over the largest probability, or that region would not close.
    limits = {j: _limits(kde, j, min(STRAY_SHARE, (1 - falling[0]) / 10)) for j in chosen}
    shades = colormaps["Blues"](np.linspace(0.25, 0.9, len(falling)))
    for panel, x, y in panels(ax, chosen, kde.columns_, diagonal=True):
        pair = [x] if x == y else [x, y]
        grid = kde.grid(pair, limits=[limits[j] for j in pair])
        draw = _curve if x == y else _contours
        draw(panel, grid, grid.density_levels(falling), shades)
        if x == y and panel is not ax:
            panel.set_yticks([])
    if len(chosen) == 1:
        ax.set_ylabel("Density")
    keys = [Patch(color=shade) for shade in shades]
    names = [f"{100 * p:g}%" for p in falling]
    ax.legend(keys[::-1], names[::-1], loc="upper right", title="Probability", fontsize="small")
    return ax


def _limits(kde: KDE, column: int, stray_share: float) -> tuple[float, float]:
    low, high = usual_range(kde.centres_[:, column], kde.weights_, stray_share)
    margin = _MARGIN * kde.bandwidth_[column] / KERNELS[kde.kernel].width
    if kde.factors_ is not None:
        margin *= quantiles(kde.factors_, kde.weights_, [0.75])[0]
    least, most = (-np.inf, np.inf) if kde._ends is None else kde._ends[column]
    return max(low - margin, least), min(high + margin, most)


def _curve(ax: Axes, grid: DensityGrid, levels: Floats, shades: Floats) -> None:
    (x,), height = grid
    for level, shade in zip(levels, shades, strict=True):
        ax.fill_between(x, height, where=(height >= level).tolist(), color=shade, linewidth=0)
    ax.plot(x, height, color="black", linewidth=1)
    ax.set(xlim=(x[0], x[-1]), ylim=(0, None))


def _contours(ax: Axes, grid: DensityGrid, levels: Floats, shades: Floats) -> None:
    bounds = np.r_[levels, 2 * grid.density.max()]
    rises = np.diff(bounds) > 0  # on a flat top, several probabilities share a level
    ax.contourf(*grid.axes, grid.density.T, bounds[np.r_[rises, True]], colors=shades[rises])
