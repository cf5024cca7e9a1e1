"""One picture of all the clusters."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter
from scipy import sparse

from .._base.arrays import Floats, Ints, Matrix, TableLike
from .._base.columns import Column
from .._base.compiled import plain
from .._base.views import DoubleView
from ..cluster.estimator import PDFCluster
from ..diagnostics.labelling import check_fitted_rows, members
from .plane import best_plane
from .rows import are_near, choose_rows
from .style import axes, colours, plain_text

#: Beyond this many clusters, only the dense part of each is drawn in full colour.
FEW_CLUSTERS = 12
_DENSE_SHARE = 0.3
# Numbers that fit on whole axes, and the share of their height that one takes.
_MOST_NUMBERS = 120
_NUMBER_ROOM = 0.05
# An axis is named after a column whose correlation with it is at least this.
_NAMING_CORRELATION = 0.6
_NAME_WIDTH = 26
_OPACITY = 0.8
_BACKGROUND_OPACITY = 0.35
_FRINGE_OPACITY = 0.12
# In points squared: the area of all the dots together, and the limits on that of one.
_INK = 20_000
_DOT_SIZES = 5, 22
# Across and up whole axes, where a number may stand.
_SPOTS = np.arange(0.03, 0.98, 0.01)


class _View(NamedTuple):
    places: Floats  # (rows, 2)
    names: tuple[str, str]
    has_units: bool


def cluster_map(model: PDFCluster, X: TableLike, *, ax: Axes | None = None) -> Axes:
    """Plot all the clusters, numbered, in the two axes of the learnt space that part them best.

    Clusters that overlap here may lie apart along other axes. A place is drawn as longitude and
    latitude, and a table of one or two numbers as it is. About 6000 rows are drawn, and up to 120
    numbers, those of the largest clusters.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
        The training rows.
    ax : matplotlib.axes.Axes, optional
        A new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> X = np.random.default_rng(0).normal(size=(300, 20))
    >>> X[200:] += 3
    >>> ax = cluster_map(PDFCluster().fit(X), X, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.texts]
    ['0', '1']
    """
    values = check_fitted_rows(model, X)
    return draw_map(model, values, np.arange(model.n_clusters_), ax=axes(ax))


def draw_map(model: PDFCluster, values: Matrix, numbers: Ints, *, ax: Axes) -> Axes:
    """`cluster_map` for coded rows, with each cluster under the given number."""
    rows = choose_rows(model)
    view = _view(model, values[rows], rows)
    is_shown = ~np.isnan(view.places).any(axis=1)
    is_shown[is_shown] = are_near(view.places[is_shown], model.labels_[rows[is_shown]])
    rows = rows[is_shown]
    places = view.places[is_shown]
    labels = model.labels_[rows]
    groups = members(labels, np.ones(len(rows)))

    opacity = np.where(labels < 0, _BACKGROUND_OPACITY, _OPACITY)
    if model.n_clusters_ > FEW_CLUSTERS and not view.has_units:
        for own in groups.values():
            distance = np.linalg.norm(places[own] - np.median(places[own], axis=0), axis=1)
            opacity[own[distance > np.quantile(distance, _DENSE_SHARE)]] = _FRINGE_OPACITY
    order = np.argsort(opacity, kind="stable")
    size = float(np.clip(_INK / max(len(rows), 1), *_DOT_SIZES))
    shades = np.c_[colours(labels), opacity][order]
    ax.scatter(places[order, 0], places[order, 1], s=size, color=shades, linewidths=0)
    ax.set_xlabel(view.names[0])
    ax.set_ylabel(view.names[1])
    if not view.has_units:
        ax.set(xticks=[], yticks=[])
    if len(model._geometry.angles.latitude):
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{180 - (180 - x) % 360:.8g}"))
    largest = sorted(groups, key=lambda label: -len(groups[label]))[:_MOST_NUMBERS]
    _number(ax, {label: places[groups[label]] for label in largest}, numbers)
    return ax


def _view(model: PDFCluster, values: Matrix, rows: Ints) -> _View:
    columns = model.columns_
    angles = model._geometry.angles
    names = [plain_text(column.name, 2 * _NAME_WIDTH) for column in columns]
    if len(angles.latitude):
        across = angles.cyclic[0]
        up = angles.latitude[0]
        places = np.c_[_unbroken(plain(values[:, across])), values[:, up]]
        return _View(places, (names[across], names[up]), True)
    are_numbers = all(column.kind in ("continuous", "integer") for column in columns)
    if are_numbers and len(columns) <= 2:
        places = np.c_[DoubleView(values)[:], model.log_density_[rows]]
        return _View(places[:, :2], (names[0], [*names, "Log density"][1]), True)

    points = model._landscape.place(model._geometry.lift(values, columns)[:]).points
    points = points + _jitter(model, points.shape)
    if points.shape[1] == 1:
        return _View(np.c_[points, model.log_density_[rows]], ("Learnt axis", "Log density"), False)
    labels = model.labels_[rows]
    if points.shape[1] > 2:
        is_near = are_near(points, labels)
        points = points @ best_plane(points[is_near], labels[is_near])
    return _View(points, _name_axes(points, values, columns), False)


def _jitter(model: PDFCluster, shape: tuple[int, ...]) -> Floats:
    """Some of the fit's own noise, without which equal rows would be one dot."""
    jitter = model._landscape.observations.jitter
    if not len(jitter) or len(model._landscape.observations.point) == len(model._held):
        return np.zeros(shape)
    return np.random.default_rng(0).choice(jitter, shape[0]) / 2


def _unbroken(longitude: Floats) -> Floats:
    """Longitudes that run on across the date line, unless the rows leave that the widest gap."""
    seen = np.sort(longitude[~np.isnan(longitude)] % 360)
    if not len(seen):
        return longitude
    start = seen[np.diff(seen, prepend=seen[-1] - 360).argmax()]
    return (longitude % 360 - start) % 360 + start


def _name_axes(points: Floats, values: Matrix, columns: tuple[Column, ...]) -> tuple[str, str]:
    """Each axis's number, and any column that it follows closely, and more so than the other."""
    names = ["Learnt axis 1", "Learnt axis 2"]
    if sparse.issparse(values):
        return names[0], names[1]
    is_seen = ~np.isnan(values)
    filled = np.where(is_seen, values, 0).astype(np.float64)
    offsets = (filled - filled.sum(axis=0) / is_seen.sum(axis=0).clip(1)) * is_seen
    points = points - points.mean(axis=0)
    lengths = np.outer(np.linalg.norm(points, axis=0), np.linalg.norm(offsets, axis=0))
    correlation = points.T @ offsets / np.where(lengths > 0, lengths, np.inf)
    correlation *= [column.kind != "nominal" for column in columns]
    correlation *= np.abs(correlation) == np.abs(correlation).max(axis=0)
    for axis, own in enumerate(correlation):
        best = int(np.abs(own).argmax())
        if abs(own[best]) >= _NAMING_CORRELATION:
            way = "higher" if own[best] > 0 else "lower"
            name = plain_text(columns[best].name, _NAME_WIDTH)
            names[axis] += f": {way} {name} \N{RIGHTWARDS ARROW}"
    return names[0], names[1]


def _number(ax: Axes, groups: dict[int, Floats], numbers: Ints) -> None:
    """Put each number on its cluster or, if that spot is taken, on the nearest free one."""
    if len(numbers) == 1:
        return
    ax.autoscale_view()
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    is_few = len(groups) <= FEW_CLUSTERS
    n_digits = len(str(numbers.max()))
    room = _NUMBER_ROOM * np.array([max(0.8, 0.4 * n_digits), 1]) * (1.3 if is_few else 1)
    free = np.stack(np.meshgrid(_SPOTS, _SPOTS), axis=2).reshape(-1, 2)
    for (label, places), shade in zip(groups.items(), colours(list(groups)), strict=True):
        shares = (places - low) / (high - low)
        # A row of its own, as the middle of a ring belongs to another cluster.
        anchor = shares[np.linalg.norm(shares - np.median(shares, axis=0), axis=1).argmin()]
        if not len(free):
            break
        spot = free[np.linalg.norm(free - anchor, axis=1).argmin()]
        free = free[(np.abs(free - spot) >= room).any(axis=1)]
        if (np.abs(spot - anchor) > room / 2).any():
            line = low + np.array([anchor, spot]) * (high - low)
            ax.plot(*line.T, color=shade, linewidth=0.7, scalex=False, scaley=False)
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": shade}
        x, y = low + spot * (high - low)
        text = ax.text(x, y, str(numbers[label]), ha="center", va="center", bbox=box)
        text.set(size="large" if is_few else "small", in_layout=False)
