"""The rows of a table by cluster, in pairs of its own columns; and which rows a plot shows."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from .._base.arrays import Bools, Floats, Ints, TableLike
from .._base.columns import Column
from .._base.moments import observed
from ..cluster.estimator import PDFCluster
from ..diagnostics.labelling import check_fitted_rows, members
from .panels import Columns, choose_columns, panels, usual_range
from .style import MOST_NUMBERED, axes, colours, plain_text

# More dots than this only hide one another, and are slow to draw.
_MOST_ROWS = 6000
# Enough dots to show where a small cluster lies, however large the others are.
_ROWS_PER_CLUSTER = 20
# Numbers that fit, in small type, on whole axes.
_MOST_MODES = 120
# The share of whole axes that a number covers; one that would overlap another is left out.
_NUMBER_ROOM = 0.035
# In points squared: the area of all the dots together, and the limits on that of one.
_INK = 16_000
_DOT_SIZES = 5, 20
# Half the width of the strip over which the rows of one category are spread.
_SPREAD = 0.3
# The levels named along an axis, and the characters of each, before they run together.
_MOST_TICKS = 12
_TICK_WIDTH = 12


def pairs(
    model: PDFCluster, X: TableLike, *, columns: Columns = None, ax: Axes | None = None
) -> Axes:
    """Plot the rows by cluster: cores as dots, allocated rows as rings, background as crosses.

    Each cluster's number stands at its densest row. Of a large table, about 6000 rows are drawn,
    with some from every cluster. Rows far from all others are left out, and the legend says so.
    A row is in the panels whose columns it has.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    X : array-like or DataFrame of shape (n_rows, n_columns)
        The training rows.
    columns : names or positions, optional
        The first four by default. One column is drawn against the log density, two against each
        other, and up to ten as a panel for each pair, in `ax.child_axes`.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> len(pairs(PDFCluster().fit(X), X, ax=Figure().subplots()).child_axes)
    3
    """
    values = check_fitted_rows(model, X)
    chosen = choose_columns(columns, model.columns_)
    ax = axes(ax)
    values = values[:, chosen].toarray() if sparse.issparse(values) else values[:, chosen]
    shown = choose_rows(model)
    is_near = are_near(values[shown], model.labels_[shown])
    shown = shown[is_near]
    modes = _densest_rows(model, np.isnan(values).sum(axis=1))
    rows = np.r_[shown, modes]
    place = _spread_levels(values[rows], chosen, model.columns_)

    labels = model.labels_[shown]
    is_core = model.core_labels_[shown] >= 0
    kinds = {"background": labels < 0, "allocated": ~is_core & (labels >= 0), "core": is_core}
    side = max(len(chosen) - 1, 1)
    size = float(np.clip(_INK / len(shown), *_DOT_SIZES)) / side
    for panel, x, y in panels(ax, chosen, model.columns_, diagonal=False):
        points = np.c_[place[x], model.log_density_[rows] if x == y else place[y]]
        dots, peaks = np.split(points, [len(shown)])
        for kind, is_kind in kinds.items():
            _scatter(panel, dots[is_kind], labels[is_kind], kind, size)
        if len(modes) <= _MOST_MODES / side**2:
            _number(panel, peaks, model.labels_[modes], side)
        _name_axes(panel, model.columns_[x], None if x == y else model.columns_[y], side)

    drawn = [kind for kind, is_kind in reversed(kinds.items()) if is_kind.any()]
    if drawn != ["core"] or not is_near.all():
        _legend(ax, drawn, None if is_near.all() else "Remote rows left out", side == 1)
    return ax


def _spread_levels(
    values: Floats, chosen: list[int], known: tuple[Column, ...]
) -> dict[int, Floats]:
    """Each chosen column by its position, with the rows of a level spread over a strip."""
    random = np.random.default_rng(0)
    place = {}
    for position, column in zip(chosen, values.T, strict=True):
        offsets = random.uniform(-_SPREAD, _SPREAD, len(values))
        place[position] = column + offsets if _levels(known[position]) else column
    return place


def _name_axes(panel: Axes, across: Column, up: Column | None, side: int) -> None:
    _name_levels(panel.xaxis, across, side)
    if up is None:
        panel.set_ylabel("Log density")
    else:
        _name_levels(panel.yaxis, up, side)
    if _levels(across):
        panel.tick_params(axis="x", labelrotation=90)


def choose_rows(model: PDFCluster) -> Ints:
    """The rows to draw, in an order that puts no cluster on top."""
    n_rows = len(model.labels_)
    random = np.random.default_rng(0)
    groups = members(model.labels_ + 1, np.ones(n_rows))
    shown = []
    for rows in groups.values():
        wanted = max(len(rows) * _MOST_ROWS // n_rows, _ROWS_PER_CLUSTER)
        shown.append(random.choice(rows, min(wanted, len(rows)), replace=False))
    return random.permutation(np.concatenate(shown))


def _densest_rows(model: PDFCluster, n_gaps: Ints) -> Ints:
    groups = members(model.labels_, np.ones(len(n_gaps)))
    fullest = (rows[n_gaps[rows] == n_gaps[rows].min()] for rows in groups.values())
    return np.array([rows[model.log_density_[rows].argmax()] for rows in fullest], np.int64)


def are_near(values: Floats, labels: Ints) -> Bools:
    """Mark the rows within the usual range of the table, widened to that of every cluster."""
    ones = np.ones(len(labels))
    is_near = np.ones(len(labels), bool)
    groups = [np.arange(len(labels)), *members(labels, ones).values()]
    for column in values.T:
        seen = (observed(column[rows], ones[rows]) for rows in groups)
        ends = np.array([usual_range(own, weights) for own, weights in seen if len(own)])
        is_near &= ~((column < ends.min(initial=np.inf)) | (column > ends.max(initial=-np.inf)))
    return is_near


def _scatter(ax: Axes, points: Floats, labels: Ints, kind: str, size: float) -> None:
    shades = colours(labels)
    looks: dict[str, dict[str, Any]] = {
        "core": {"color": shades, "linewidths": 0},
        "allocated": {"facecolors": "none", "edgecolors": shades, "linewidths": 0.6},
        "background": {"color": shades, "marker": "x", "linewidths": 0.6},
    }
    if len(points):
        ax.scatter(points[:, 0], points[:, 1], s=size, gid=kind, **looks[kind])


def _number(ax: Axes, points: Floats, labels: Ints, side: int) -> None:
    halo = [withStroke(linewidth=2, foreground="white")]
    size = "medium" if len(labels) <= MOST_NUMBERED else "xx-small"
    room = _NUMBER_ROOM * side * np.array(ax.dataLim.size)
    taken = np.empty((0, 2))
    for (x, y), label in zip(points, labels, strict=True):
        if np.isnan(x + y) or (np.abs(taken - (x, y)) <= room).all(axis=1).any():
            continue
        taken = np.r_[taken, [(x, y)]]
        text = ax.text(x, y, str(label), size=size, ha="center", va="center", path_effects=halo)
        text.set_in_layout(False)


def _levels(column: Column) -> tuple[Any, ...]:
    return (False, True) if column.kind == "boolean" else column.levels or ()


def _name_levels(axis: Axis, column: Column, side: int) -> None:
    if levels := _levels(column):
        n_ticks = max(_MOST_TICKS // side, _MOST_TICKS // 2)
        codes = range(0, len(levels), math.ceil(len(levels) / n_ticks))
        axis.set_ticks(codes, [plain_text(levels[code], _TICK_WIDTH) for code in codes])
    elif column.kind == "integer":
        axis.set_major_locator(MaxNLocator("auto", integer=True))


def _legend(ax: Axes, kinds: list[str], note: str | None, is_single: bool) -> None:
    looks = {"core": ("o", "k"), "allocated": ("o", "none"), "background": ("x", "k")}
    keys = [
        Line2D([], [], ls="", color="k", ms=4, marker=looks[kind][0], mfc=looks[kind][1])
        for kind in kinds
    ]
    where: Any = "best" if is_single else "upper right"
    ax.legend(keys, kinds, loc=where, title=note, fontsize="small", title_fontsize="small")
