"""The map from a table's columns to the space in which distances are measured.

Each number is centred, scaled, bent if its column is skewed, and drawn in if it lies beyond the
column's usual range. The categories add up to a few scores. Numbers and scores together are a
row's *features*, and a linear map turns those into coordinates.
"""

import math
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit, plain

# Anything farther, in scale units, is moved in to here so that its square is still finite.
_FARTHEST = 1e100


class Space(NamedTuple):
    """The arrays that define the map."""

    numeric: Ints  # positions in the table
    centre: Floats
    scale: Floats
    bend: Floats  # x becomes asinh(bend x) / bend; 0 leaves it straight
    usual: Floats  # (numeric, 2) the range beyond which a bent value grows as a logarithm
    categorical: Ints  # positions in the table
    level_start: Ints  # each categorical column's first row of `scores`
    scores: Floats  # (1 + levels, scores); row 0 is all zeros, for a level unseen or missing
    axes: Floats  # (features, axes); empty if the features are the coordinates

    @classmethod
    def of_numbers(cls, numeric: Ints, centre: Floats, scale: Floats) -> Space:
        """A space that only centres and scales."""
        return cls(
            numeric=plain(numeric, np.int64),
            centre=plain(centre),
            scale=plain(scale),
            bend=np.zeros(len(numeric)),
            usual=np.tile([-np.inf, np.inf], (len(numeric), 1)),
            categorical=np.empty(0, np.int64),
            level_start=np.empty(0, np.int64),
            scores=np.zeros((1, 0)),
            axes=np.empty((0, 0)),
        )

    @property
    def n_features(self) -> int:
        return max(len(self.numeric) + self.scores.shape[1], 1)

    @property
    def n_axes(self) -> int:
        return self.axes.shape[1] or self.n_features

    def place(self, values: Floats) -> Floats:
        """Return the coordinates of coded rows. With no column to go by, all lie at one point."""
        points = np.zeros((len(values), self.n_axes))
        _place(self, plain(values), np.zeros(self.n_features), points)
        return points

    def features(self, values: Floats) -> Floats:
        """Return the features of coded rows. A missing number stays missing."""
        return self._replace(axes=np.empty((0, 0))).place(values)

    def numbers(self, values: Floats) -> Floats:
        """Return the features that come from numbers."""
        return self._replace(scores=self.scores[:1, :0]).features(values)[:, : len(self.numeric)]

    def level_rows(self, values: Floats) -> Ints:
        """Return the row of `scores` for each category of each row."""
        codes = values[:, self.categorical]
        return np.where(codes >= 0, codes + self.level_start, 0).astype(np.int64)

    def project(self, features: Floats) -> Floats:
        """Return the coordinates of features."""
        n_features = self.n_features
        same = Space.of_numbers(np.arange(n_features), np.zeros(n_features), np.ones(n_features))
        return same._replace(axes=self.axes).place(features)

    def log_stretch(self, values: Floats) -> Floats:
        """By how much bending and drawing in change the log of the volume around each row."""
        total = np.zeros(len(values))
        if self.bend.any() or np.isfinite(self.usual).any():
            _add_log_slopes(self, plain(values), total)
        return total

    def log_volume(self) -> float:
        """The log volume of a unit cube of coordinates, in the table's units, where none bend."""
        lengths = np.linalg.svd(self.axes, compute_uv=False)
        return float(np.log(self.scale).sum() - np.log(lengths).sum())


@jit
def _map_number(
    value: float, centre: float, scale: float, bend: float, low: float, high: float
) -> tuple[float, float]:
    """Return the feature, and the inverse of the slope at which it follows the scaled value."""
    if math.isnan(value):
        return value, 1.0
    feature = min(max((value - centre) / scale, -_FARTHEST), _FARTHEST)
    flatness = 1.0
    if bend > 0:
        bent = bend * feature
        flatness = math.sqrt(1 + bent * bent)
        feature = math.copysign(math.log(abs(bent) + flatness), bent) / bend
    if feature < low or feature > high:
        edge = min(max(feature, low), high)
        excess = abs(feature - edge) / (high - low)
        flatness *= 1 + excess
        feature = edge + math.copysign(math.log1p(excess), feature - edge) * (high - low)
    return feature, flatness


@jit
def _place(space: Space, values: Floats, features: Floats, points: Floats) -> None:
    # Not a matrix product: its rounding would depend on the other rows of the batch.
    numeric, centre, scale, bend, usual, categorical, level_start, scores, axes = space
    n_numeric = len(numeric)
    for row in range(len(values)):
        for j in range(n_numeric):
            value = values[row, numeric[j]]
            mapped = _map_number(value, centre[j], scale[j], bend[j], usual[j, 0], usual[j, 1])
            features[j] = mapped[0]
        for score in range(scores.shape[1]):
            total = 0.0
            for j in range(len(categorical)):
                code = values[row, categorical[j]]
                total += scores[level_start[j] + int(code) if code >= 0 else 0, score]
            features[n_numeric + score] = total
        for j in range(len(features)):
            feature = features[j]
            if not len(axes):
                points[row, j] = feature
            for axis in range(axes.shape[1]):
                points[row, axis] += feature * axes[j, axis]


@jit
def _add_log_slopes(space: Space, values: Floats, total: Floats) -> None:
    numeric, centre, scale, bend, usual = space[:5]
    for row in range(len(values)):
        for j in range(len(numeric)):
            value = values[row, numeric[j]]
            mapped = _map_number(value, centre[j], scale[j], bend[j], usual[j, 0], usual[j, 1])
            if mapped[1] > 1:
                total[row] -= math.log(mapped[1])
