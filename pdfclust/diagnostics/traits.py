"""What marks each cluster, as medians and shares beside those of the whole table.

A difference is a *trait* if it parts the cluster from the other rows, is beyond chance, and is
large enough to see beside the overall figure.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from .._base.angles import on_circle
from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.moments import observed, robust_spread

Form = Literal["high", "low", "median", "mean", "level", "at least", "at most", "between"]

# In shares of rows: the least difference from the other rows, and from the whole table.
_LEAST_EFFECT = 0.25
_LEAST_SURPLUS = 0.1
# The chance that a cluster gets a trait from idle columns is about this.
_FALSE_TRAITS = 0.01
# A median tells the story if this share of all rows lies between it and the overall one.
_MEDIAN_SHIFT = 0.15
# A cluster lies in the middle if its lead on one side is this share of that on the other.
_BOTH_SIDES = 0.6
_MIDDLE = (0.1, 0.9)
# The most levels of an outcome that are listed, and the least share of any but the commonest.
_LEVELS_LISTED = 5
_LISTED_SHARE = 0.05
# The error of a running sum of shares.
_ROUNDING = 1e-9


class Figure(NamedTuple):
    """A cluster's median, mean or share in one column, beside the whole table's."""

    column: str
    form: Form
    bounds: tuple[Any, ...]  # the level, or the ends of the range, that a share is of
    inside: float
    overall: float
    surplus: float  # the difference between the two, as a share of rows
    resolution: float  # the column's spread; 0 if its numbers are whole


class _Distribution:
    """A column's distinct values, and the share of the weight at each."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        values, weights = observed(values, weights)
        self.n_rows = len(values)
        self.total = weights.sum()
        self.values, position = np.unique(values, return_inverse=True)
        self.shares = np.bincount(position, weights) / (self.total or 1)
        self.reached = np.r_[0, np.cumsum(self.shares)]

    def under(self, bound: Any) -> Any:
        return self.reached[np.searchsorted(self.values, bound, side="left")]

    def up_to(self, bound: Any) -> Any:
        return self.reached[np.searchsorted(self.values, bound, side="right")]

    def at(self, value: Any) -> Any:
        return self.up_to(value) - self.under(value)

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(self.reached[1:], share - _ROUNDING)])

    def median(self) -> float:
        return self.quantile(0.5) / 2 + self.quantile(0.5 + 2 * _ROUNDING) / 2


class Comparison:
    """One column of rows of positive weight, ready to be compared with any cluster's."""

    def __init__(
        self, column: Column, values: Floats, weights: Floats, period: float | None = None
    ) -> None:
        self.column = column
        self.values = values
        self.weights = weights
        self.period = period
        self.whole = whole = _Distribution(values, weights)
        self.has_levels = column.levels is not None or len(whole.values) <= 2
        self.resolution = 0.0
        if (whole.values != np.rint(whole.values)).any():
            self.resolution = robust_spread(whole.values[:, None], whole.n_rows * whole.shares)[0]

    def trait(self, rows: Ints, n_columns: int) -> Figure | None:
        """How these rows differ most from the rest, if that matters among `n_columns`."""
        own = _Distribution(self.values[rows], self.weights[rows])
        n_others = self.whole.n_rows - own.n_rows
        if not (own.n_rows and n_others):
            return None
        if self.has_levels:
            surplus = own.shares - self.whole.at(own.values)
            figure = self._level(own, own.values[surplus.argmax()])
        else:
            figure = self._place(own) if self.period is None else self._arc(own, self.period)
        effect = figure.surplus / max(1 - own.total / self.whole.total, 1e-12)
        # Kolmogorov's bound for two samples, shared among the columns.
        n_pairs = own.n_rows * n_others / self.whole.n_rows
        by_chance = math.sqrt(math.log(2 * n_columns / _FALSE_TRAITS) / 2 / n_pairs)
        matters = figure.surplus >= _LEAST_SURPLUS and effect >= max(_LEAST_EFFECT, by_chance)
        return figure if matters else None

    def outcomes(self, rows: Ints) -> list[Figure]:
        """The figures of these rows whether or not they differ, the leading one first."""
        own = _Distribution(self.values[rows], self.weights[rows])
        whole = self.whole
        if not own.n_rows:
            return []
        if not self.has_levels:
            mean, usual = (float(each.shares @ each.values) for each in (own, whole))
            spread = self.resolution or robust_spread(whole.values[:, None], whole.shares)[0]
            return [
                self._figure("median", (), own.median(), whole.median(), 0.0),
                self._figure("mean", (), mean, usual, 0.0)._replace(resolution=spread),
            ]
        if len(whole.values) <= 2:  # the same level for all clusters: true, or else the rarer
            rarer = whole.values[whole.shares.argmin()]
            is_text = not all(isinstance(level, bool) for level in self.column.levels or ())
            return [self._level(own, rarer if is_text else whole.values[-1])]
        commonest = own.values[np.argsort(-own.shares, kind="stable")[:_LEVELS_LISTED]]
        first, *rest = (self._level(own, value) for value in commonest)
        return [first, *(figure for figure in rest if figure.inside >= _LISTED_SHARE)]

    def _figure(
        self, form: Form, bounds: tuple[Any, ...], inside: float, overall: float, surplus: float
    ) -> Figure:
        return Figure(self.column.name, form, bounds, inside, overall, surplus, self.resolution)

    def _share(self, form: Form, bounds: tuple[Any, ...], inside: float, overall: float) -> Figure:
        return self._figure(form, bounds, inside, overall, inside - overall)

    def _level(self, own: _Distribution, value: float) -> Figure:
        level: object = f"{value:.0f}" if value == round(value) else f"{value:.7g}"
        if self.column.kind == "boolean":
            level = bool(value)
        if self.column.levels is not None:
            level = self.column.levels[int(value)]
        return self._share("level", (level,), own.at(value), self.whole.at(value))

    def _place(self, own: _Distribution) -> Figure:
        """High or low by the median; failing that, by the share beyond a bound or within two."""
        whole = self.whole
        values = own.values
        lead_below = own.up_to(values) - whole.up_to(values)
        lead_above = whole.under(values) - own.under(values)
        lesser, greater = sorted([lead_below.max(), lead_above.max()])
        if lesser > _BOTH_SIDES * greater:
            low, high = map(own.quantile, _MIDDLE)
            inside, overall = (each.up_to(high) - each.under(low) for each in (own, whole))
            return self._share("between", (low, high), inside, overall)
        is_high = lead_above.max() == greater
        medians = np.array([own.median(), whole.median()])
        rank, usual_rank = (whole.under(medians) + whole.up_to(medians)) / 2
        if (rank - usual_rank if is_high else usual_rank - rank) >= _MEDIAN_SHIFT:
            return self._figure("high" if is_high else "low", (), medians[0], medians[1], greater)
        if is_high:
            bound = values[lead_above.argmax()]
            form: Form = "between" if bound == whole.values[-1] else "at least"
            return self._share(form, (bound,), 1 - own.under(bound), 1 - whole.under(bound))
        bound = values[lead_below.argmax()]
        form = "between" if bound == whole.values[0] else "at most"
        return self._share(form, (bound,), own.up_to(bound), whole.up_to(bound))

    def _arc(self, own: _Distribution, period: float) -> Figure:
        """The middle of the rows on a circle, which is cut open opposite their mean."""
        start = (np.angle(own.shares @ on_circle(own.values, period)) / np.pi - 1) * period / 2
        from_start = (own.values - start) % period
        turned = _Distribution(from_start, own.shares)
        all_turned = _Distribution((self.whole.values - start) % period, self.whole.shares)
        low, high = map(turned.quantile, _MIDDLE)
        inside, overall = (each.up_to(high) - each.under(low) for each in (turned, all_turned))
        ends = own.values[np.abs(from_start - [[low], [high]]).argmin(axis=1)]
        return self._share("between", tuple(ends), inside, overall)
