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
from .._base.products import multiply
from .mixture import one_hot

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
        return self.project(self.features(values))

    def features(self, values: Floats) -> Floats:
        """Return the features of coded rows. A missing number stays missing."""
        numbers = self.numbers(values)
        if not self.scores.shape[1]:
            return numbers if len(self.numeric) else np.zeros((len(values), 1))
        has_level = one_hot(self.level_rows(values), len(self.scores))
        return np.hstack([numbers, has_level @ self.scores])

    def numbers(self, values: Floats) -> Floats:
        """Return the features that come from numbers."""
        numbers = np.empty((len(values), len(self.numeric)))
        _map_numbers(*self[:5], plain(values), numbers)
        return numbers

    def level_rows(self, values: Floats) -> Ints:
        """Return the row of `scores` for each category of each row."""
        codes = values[:, self.categorical]
        return np.where(codes >= 0, codes + self.level_start, 0).astype(np.int64)

    def project(self, features: Floats) -> Floats:
        """Return the coordinates of features."""
        return multiply(features, self.axes) if len(self.axes) else features

    def log_stretch(self, values: Floats) -> Floats:
        """By how much bending and drawing in change the log of the volume around each row."""
        total = np.zeros(len(values))
        if self.bend.any() or np.isfinite(self.usual).any():
            _add_log_slopes(*self[:5], plain(values), total)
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
def _map_numbers(
    numeric: Ints,
    centre: Floats,
    scale: Floats,
    bend: Floats,
    usual: Floats,
    values: Floats,
    features: Floats,
) -> None:
    for row in range(len(values)):
        for j in range(len(numeric)):
            value = values[row, np.uint64(numeric[j])]
            feature = (value - centre[j]) / scale[j]
            is_plain = (bend[j] == 0) & (usual[j, 0] <= feature) & (feature <= usual[j, 1])
            if not (is_plain & (abs(feature) < _FARTHEST)):
                low = usual[j, 0]
                high = usual[j, 1]
                feature, _ = _map_number(value, centre[j], scale[j], bend[j], low, high)
            features[row, j] = feature


@jit
def _add_log_slopes(
    numeric: Ints,
    centre: Floats,
    scale: Floats,
    bend: Floats,
    usual: Floats,
    values: Floats,
    total: Floats,
) -> None:
    for row in range(len(values)):
        for j in range(len(numeric)):
            value = values[row, numeric[j]]
            mapped = _map_number(value, centre[j], scale[j], bend[j], usual[j, 0], usual[j, 1])
            if mapped[1] > 1:
                total[row] -= math.log(mapped[1])
