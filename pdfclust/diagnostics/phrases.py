"""Figures and evidence in plain words."""

from collections.abc import Sequence

import numpy as np

from ..cluster.default.constants import TUNING
from .borders import Border
from .traits import Figure

# Beyond this many zeros, a number reads better with an exponent.
_FIXED_DIGITS = 8
# A direction is put down to its leading columns if they have this share of it.
_MAINLY = 0.3
_MOST_LISTED = 8
# By its distance from 0 or 1, a share gets a decimal, is given as a bound, or is that end itself.
_NEAR_AN_END = 0.02
_ROUNDS_TO_AN_END = 0.0005
_ROUNDING = 1e-9


def number(value: float, spread: float) -> str:
    """Write a value down to about a hundredth of its column's spread, whatever its offset."""
    if spread == 0 or value == 0:
        return f"{value:.12g}"
    last = int(np.floor(np.log10(spread))) - 2
    if abs(last) > _FIXED_DIGITS:
        digits = int(np.floor(np.log10(abs(value)))) - last
        return f"{value:.{digits}e}" if digits >= 0 else "0"
    return f"{value:z,.{max(-last, 0)}f}"


def percent(share: float) -> str:
    """0% and 100% mean none and all."""
    from_end = min(share, 1 - share)
    if from_end <= _ROUNDING or from_end >= _NEAR_AN_END:
        return f"{abs(share):.0%}"
    if from_end < _ROUNDS_TO_AN_END:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}"


def amount(size: float) -> str:
    return f"{size:,.0f}" if size >= 100 else f"{size:.3g}"


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = _MOST_LISTED) -> str:
    """As in "a, b and c", with the end of a long list only counted."""
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def subject(figure: Figure) -> str:
    """What the figure is of, as in "high income" or "plan: basic"."""
    column = figure.column
    form = figure.form
    bounds = figure.bounds
    match form:
        case "high" | "low" | "median" | "mean":
            return f"{form} {column}"
        case "level":
            level = bounds[0]
            if isinstance(level, bool | np.bool_):
                level = "yes" if level else "no"
            return f"{column}: {level}"
    ends = list(dict.fromkeys(number(bound, figure.resolution) for bound in bounds))
    if form == "between":
        return f"{column} from {ends[0]} to {ends[1]}" if ends[1:] else f"{column} is {ends[0]}"
    return f"{column} {form} {ends[0]}"


def inside_and_overall(figure: Figure) -> tuple[str, str]:
    if figure.bounds:
        return percent(figure.inside), percent(figure.overall)
    return number(figure.inside, figure.resolution), number(figure.overall, figure.resolution)


def comparison(figure: Figure) -> str:
    """As in "median 217, overall 197"."""
    inside, overall = inside_and_overall(figure)
    return f"{'' if figure.bounds else 'median '}{inside}, overall {overall}"


def valley(border: Border) -> str:
    """How plain the valley at a border is, and where it lies."""
    errors = f"{border.valley:.1f} standard errors"
    if border.valley < 1:
        return "There is no valley: the rows run on from one side to the other."
    if border.valley < TUNING.sure_valley:
        return f"The valley is within chance ({errors}), so the sides shade into each other."
    kind = "clear" if border.valley >= TUNING.clear_valley else "likely"
    return f"There is a {kind} valley: the rows thin out by {border.depth:.0%} ({errors})."


def direction(border: Border) -> str:
    if border.valley < 1:
        return ""
    if border.along == "walk":
        return "The border is curved, so the rows are shown by their distance from it."
    if sum(border.shares) < _MAINLY:
        return "The sides differ a little in many columns."
    return f"The sides differ mainly in {listed(border.columns)}."
