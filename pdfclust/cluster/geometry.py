"""What the settings say of distance, as a map from a table to plain coordinates.

A place becomes a point on a sphere, and a periodic value one on a circle. Under the cosine metric
a row becomes a unit vector. A wide sparse matrix becomes its leading components. The recipes see
only these *lifted* columns.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from .._base.angles import Angles, on_circle
from .._base.arrays import Floats, Ints, Matrix
from .._base.columns import Column
from .._base.compiled import plain
from .._base.views import DoubleView
from .projection import Projection, fit_projection, unit_rows

METRICS = ("auto", "euclidean", "cosine")
# The Earth's mean radius: under the Euclidean metric, places lie kilometres apart.
_EARTH_RADIUS = 6371.0088
# Up to this many columns, each keeps its own scale and bend, as in a dense table.
_MOST_UNPROJECTED = 128
# Keeps a symmetric column's origin from lying midway between two values.
_ODD_ANGLE = 0.0123456789


class Geometry(NamedTuple):
    """The arrays that define the map. An angle keeps its position, and adds one at the end."""

    angles: Angles
    origin: Floats  # (cycles,) the value that lies at angle 0
    is_cosine: bool
    projection: Projection

    @classmethod
    def none(cls) -> Geometry:
        return cls(Angles.none(), np.empty(0), False, Projection.none())

    def lift(self, values: Matrix, columns: tuple[Column, ...]) -> Floats:
        """The lifted rows of a coded table or sparse matrix; the same array if none changes."""
        if self.projection.n_components:
            return self.projection.apply(values, self.is_cosine)
        values = unit_rows(values) if self.is_cosine else values
        if not len(self.origin):
            is_plain = not sparse.issparse(values) and values.dtype == np.float64
            return values if is_plain else cast(Floats, DoubleView(values))
        values = DoubleView(values)[:]
        latitude, cyclic, period = self.angles
        self.angles.check_degrees(values, columns)
        turns = (values[:, cyclic] - self.origin) % period / period
        radians = np.c_[2 * np.pi * turns, np.radians(values[:, latitude])]
        lifted = np.c_[values, np.empty((len(values), len(cyclic)))]
        lifted[:, self.positions(len(columns))] = self.on_shapes(radians)
        return lifted

    def lifted_columns(self, columns: tuple[Column, ...], metric: str) -> tuple[Column, ...]:
        """The kinds of the lifted columns."""
        if n_components := self.projection.n_components:
            return (Column("component"),) * n_components
        angular = self.positions(len(columns))
        return tuple(
            Column("coordinate") if j in angular or metric != "auto" else columns[j]
            for j in range(len(columns) + len(self.origin))
        )

    def positions(self, n_columns: int) -> Ints:
        """The lifted columns that `on_shapes` fills, for a table of this width."""
        latitude, cyclic, _ = self.angles
        return np.r_[cyclic, n_columns + np.arange(len(cyclic)), latitude]

    def shapes(self) -> Ints:
        """The sphere or circle that each of those columns belongs to."""
        cycle = np.arange(len(self.origin))
        return np.r_[cycle, cycle, np.zeros(len(self.angles.latitude), np.int64)]

    def radii(self) -> Floats:
        """Of the sphere, if there is one, and then of the circles."""
        radii = self.angles.period / (2 * np.pi)
        radii[: len(self.angles.latitude)] = _EARTH_RADIUS
        return radii

    def on_shapes(self, radians: Floats) -> Floats:
        """The cosines, the sines and any height of the cycles' angles and any latitude."""
        angle, latitude = np.split(radians, [len(self.origin)], axis=1)
        radius = np.tile(self.radii(), (len(radians), 1))
        height = _EARTH_RADIUS * np.sin(latitude)
        if latitude.shape[1]:
            radius[:, :1] = _EARTH_RADIUS * np.sin(np.pi / 2 - np.abs(latitude))  # 0 at a pole
            height[np.isnan(angle[:, 0])] = np.nan
        return np.c_[radius * np.cos(angle), radius * np.sin(angle), height]

    def radians(self, lifted: Floats) -> Floats:
        """The inverse of `on_shapes`, for lifted rows; rounded, so that ties come back."""
        n_cycles = len(self.origin)
        on_shapes = lifted[:, self.positions(lifted.shape[1] - n_cycles)]
        cosine, sine, height = np.split(on_shapes, [n_cycles, 2 * n_cycles], axis=1)
        latitude = np.arctan2(height, np.hypot(cosine, sine)[:, : height.shape[1]])
        return np.c_[np.arctan2(sine, cosine), latitude].round(12)


def settle_metric(metric: str, values: Matrix) -> str:
    """The metric to use. In a wide sparse matrix, as of words, a row's length says little."""
    is_wide_and_sparse = sparse.issparse(values) and values.shape[1] > _MOST_UNPROJECTED
    return "cosine" if metric == "auto" and is_wide_and_sparse else metric


def fit_geometry(
    values: Matrix, weights: Floats, columns: tuple[Column, ...], metric: str, angles: Angles
) -> Geometry:
    """The geometry of a table, under a settled metric."""
    _check_metric(values, columns, metric, angles)
    is_cosine = metric == "cosine"
    projection = Projection.none()
    if values.shape[1] > _MOST_UNPROJECTED and (is_cosine or sparse.issparse(values)):
        projection = fit_projection(values, weights, is_cosine)
    cycles = zip(angles.cyclic, angles.period, strict=True)
    origin = np.array([_middle(plain(values[:, j]), weights, period) for j, period in cycles])
    # Cycles go by their values, as all columns do, except that a longitude stays first.
    spread = angles.concentrations(values, weights).round(9)
    spread[: len(angles.latitude)] = -1
    order = np.argsort(spread, kind="stable")
    angles = angles._replace(cyclic=angles.cyclic[order], period=angles.period[order])
    return Geometry(angles, origin[order], is_cosine, projection)


def _check_metric(values: Matrix, columns: tuple[Column, ...], metric: str, angles: Angles) -> None:
    nominal = [column.name for column in columns if column.kind == "nominal"]
    if nominal and metric != "auto":
        raise ValueError(
            f"metric={metric!r} needs numbers, but column {nominal[0]!r} holds categories. "
            'Leave it out, or use metric="auto".'
        )
    if len(angles.cyclic) and (metric == "cosine" or sparse.issparse(values)):
        where = "a sparse matrix" if sparse.issparse(values) else 'metric="cosine"'
        name = columns[angles.cyclic[0]].name
        raise ValueError(f"Column {name!r} cannot be geographic or periodic with {where}.")


def _middle(column: Floats, weights: Floats, period: float) -> float:
    """The value nearest the circular mean: measured from there, an offset changes nothing."""
    is_counted = ~np.isnan(column) & (weights > 0)
    if not is_counted.any():
        return 0.0
    column = column[is_counted] % period
    direction = on_circle(column, period)
    mean = np.average(direction, weights=weights[is_counted]).round(9)
    heading = np.exp(-1j * (np.angle(mean + 0.0) + _ODD_ANGLE))
    return float(column[np.argmax((direction * heading).real)])
