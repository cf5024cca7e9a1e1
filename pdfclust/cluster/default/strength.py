"""How strong a split is. Its *margin* is the log of its strength, so splits above 0 are made.

Two things speak for a split: a valley between the groups, and a neck, which is fewer links than
groups of their size and shape would have. Two more set the bar. It rises inside a group that stands
far more clearly apart than its own parts do, which keeps a cluster with some inner structure whole.
And it falls in a table where many borders are clear valleys, since one more is then no surprise.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from .constants import Guard, Tuning
from .walks import MOST_WALKED

# A cluster's fewest points are 3, so a smaller table than this is held to the same bar.
_SMALLEST_TABLE = 10


class Splits(NamedTuple):
    """The merges of a hierarchy, and the evidence against each."""

    children: Ints  # (merges, 2), as in `Hierarchy`
    valley: Floats  # in standard errors
    margin: Floats  # by the border alone


def weigh_splits(splits: Splits, n_points: int, n_axes: int, tuning: Tuning) -> Floats:
    """The margin of undoing each merge, given the others."""
    children, valley, margin = splits
    clarity = np.log((1 + valley) / (1 + tuning.clear_valley))
    # A count with a soft edge, so that no one border can tip it.
    clear_share = (0.5 + 2 * clarity).clip(0, 1).sum() / (len(children) + 2)
    # A large group whose own borders are faint is unlike the rest of the table. With few axes,
    # chance leaves a gap in some of those.
    is_faint = valley < tuning.sure_valley
    n_faint = _count_in_group(children, is_faint | (margin < 0), is_faint)
    likeness = 1 / (1 + (n_faint / n_axes / tuning.company_borders) ** 2)
    margin = margin + tuning.company_weight * clear_share * likeness
    isolation_weight = tuning.isolation_weight * n_axes**tuning.isolation_power
    margin -= isolation_weight * _isolation(children, clarity)
    return _unless_chance(margin, splits, n_points, n_axes, tuning)


def is_blurred(margin: Floats, earlier_margin: Floats) -> bool:
    """Whether splits found after a change of space show much less than those found before it."""
    # The sums vary as counts do, so their roots are compared. The 1 lets no faint split decide.
    evidence = math.sqrt(1 + margin.clip(0).sum())
    earlier = math.sqrt(1 + earlier_margin.clip(0).sum())
    return earlier - evidence > Guard.blurring


def _isolation(children: Ints, clarity: Floats) -> Floats:
    """For each merge, the clarity of the clearest valley above it in the hierarchy, or 0."""
    n_leaves = len(children) + 1
    isolation = [0.0] * (2 * n_leaves - 1)
    for merge, (left, right) in reversed(list(enumerate(children.tolist()))):
        isolation[left] = isolation[right] = max(isolation[n_leaves + merge], clarity[merge])
    return np.array(isolation[n_leaves:])


def _count_in_group(children: Ints, is_weak: Bools, is_counted: Bools) -> Ints:
    """For each merge, the counted ones in the largest group around it that weak merges make."""
    n_leaves = len(children) + 1
    pairs = children.tolist()
    n_below = [0] * n_leaves
    for (left, right), own in zip(pairs, is_counted.tolist(), strict=True):
        n_below.append(n_below[left] + n_below[right] + own)
    n_around = [0] * len(n_below)
    for merge in np.flatnonzero(is_weak)[::-1].tolist():
        node = n_leaves + merge
        left, right = pairs[merge]
        n_around[node] = n_around[left] = n_around[right] = max(n_around[node], n_below[node])
    return np.array(n_around[n_leaves:]) * is_weak


def _unless_chance(
    margin: Floats, splits: Splits, n_points: int, n_axes: int, tuning: Tuning
) -> Floats:
    """Put below 0 the margins that chance could have given: a faint valley, and a modest neck."""
    # Among few points even an empty gap is faint: it has about the root of those on one side.
    needed_valley = min(tuning.sure_valley, math.sqrt((max(n_points, _SMALLEST_TABLE) - 1) / 2))
    by_valley = np.log((1 + splits.valley) / (1 + needed_valley))
    n_at_border = MOST_WALKED * (1 + tuning.near_ratio)  # more points add no evidence
    needed_margin = tuning.sure_margin / math.sqrt(min(n_points, n_at_border))

    # Chance leaves gaps across a cluster, but only where its axes are few.
    # Company is no help here, or many small clusters would shatter a large one.
    own_margin = np.minimum(margin, splits.margin)
    sureness = np.maximum(by_valley, own_margin - needed_margin / n_axes)
    margin = np.where(sureness < 0, np.minimum(margin, sureness), margin)
    if not (margin >= 0).any():
        return margin

    # To say that there are clusters at all takes as much with many axes as with one.
    best = max(by_valley[margin >= 0].max(), margin.max() - needed_margin)
    return margin if best >= 0 else margin - margin.max() + best
