"""Join the fragments into one hierarchy: the best linked first, unless a valley parts them.

A pair with a valley waits until only such pairs are left; then the weakest of them goes first.
Whenever a group grows, the borders that this may have changed are judged afresh.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit, jit_calling, jit_inner
from .constants import Tuning
from .evidence import border_margin, judge_border
from .graph import Links
from .strength import Splits
from .terrain import Terrain
from .walks import Walker

# Merges per compiled call, between which Ctrl-C is heard.
_MERGES_AT_ONCE = 250
_BLOCK = 128
# The columns of the table of linked pairs. A valley of -1 has not been looked for yet.
_FIRST, _SECOND, _LINKS, _LOOSENESS, _DELAY, _VALLEY, _LENGTH, _MARGIN = range(8)


class _Groups(NamedTuple):
    """The groups that are left. Each goes by the number of one of its fragments."""

    of_point: Ints
    next_member: Ints  # each group's points form a ring
    member: Ints  # one point of each group
    size: Ints
    share: Floats  # of all links' weight, inner ones included
    node: Ints  # its place in the hierarchy


def merge_fragments(terrain: Terrain, links: Links, fragment: Ints, tuning: Tuning) -> Splits:
    """Return the two nodes that each merge joins, and the evidence that was between them."""
    between = links.between(fragment)
    volume = np.bincount(fragment, links.degree())
    n_merges = len(volume) - 1
    is_pair = between.source < between.target
    pairs = np.zeros((is_pair.sum(), _MARGIN + 1))
    pairs[:, _FIRST] = between.source[is_pair]
    pairs[:, _SECOND] = between.target[is_pair]
    pairs[:, _VALLEY] = -1.0
    pairs[:, _LINKS] = between.weight[is_pair] / volume.sum()

    groups = _start_groups(fragment, volume / volume.sum())
    walker = Walker.on(terrain)
    splits = Splits(np.empty((n_merges, 2), np.int64), np.empty(n_merges), np.empty(n_merges))
    for start in range(0, n_merges, _MERGES_AT_ONCE):
        stop = min(start + _MERGES_AT_ONCE, n_merges)
        pairs = pairs[: _merge(terrain, walker, groups, pairs, start, stop, tuning, splits)]
    return splits


def _start_groups(fragment: Ints, share: Floats) -> _Groups:
    by_fragment = np.argsort(fragment, kind="stable")
    size = np.bincount(fragment)
    stops = np.cumsum(size)
    member = by_fragment[stops - size]
    next_member = np.empty_like(fragment)
    next_member[by_fragment[:-1]] = by_fragment[1:]
    next_member[by_fragment[stops - 1]] = member
    return _Groups(fragment.copy(), next_member, member, size, share, np.arange(len(size)))


@jit_calling(judge_border, border_margin)
def _merge(
    terrain: Terrain,
    walker: Walker,
    groups: _Groups,
    pairs: Floats,
    start: int,
    stop: int,
    tuning: Tuning,
    splits: Splits,
) -> int:
    """Make the merges from `start` to `stop`, and return how many pairs are left."""
    members = np.empty(len(groups.of_point), np.int64)
    slot = np.empty(len(groups.size), np.int64)
    n_pairs = len(pairs)
    if start == 0:
        for position in range(n_pairs):
            _renew(pairs[position], groups, terrain.fewest_points)
    # The first in line of each block of pairs. A pair that is put off changes only its own block.
    firsts = np.empty(len(pairs) // _BLOCK + 1, np.int64)
    merge = start
    stale = merge - start - 1  # -1, which as a literal would compile its callee twice
    while merge < stop:
        position = _first_in_line(pairs[:n_pairs], firsts, stale)
        pair = pairs[position]
        stale = position // _BLOCK
        smaller = int(pair[_FIRST])
        larger = int(pair[_SECOND])
        if groups.size[smaller] > groups.size[larger]:
            smaller, larger = larger, smaller
        point = groups.member[smaller]
        own = members[: groups.size[smaller]]
        for i in range(len(own)):
            own[i] = point = groups.next_member[point]

        if pair[_DELAY] <= 0:
            if pair[_VALLEY] < 0:
                verdict = judge_border(terrain, walker, groups.of_point, own, larger, tuning)
                pair[_VALLEY] = verdict.valley
                pair[_LENGTH] = verdict.log_length
            pair[_MARGIN] = border_margin(
                pair[_VALLEY], pair[_LENGTH], pair[_LOOSENESS], terrain.points.shape[1], tuning
            )
            if pair[_MARGIN] > 0:
                pair[_DELAY] = pair[_MARGIN]
                continue

        splits.children[merge, 0] = groups.node[smaller]
        splits.children[merge, 1] = groups.node[larger]
        splits.valley[merge] = pair[_VALLEY]
        splits.margin[merge] = pair[_MARGIN]
        groups.node[larger] = len(groups.node) + merge
        _forget_changed_valleys(pairs[:n_pairs], smaller, larger, groups.size, tuning.near_ratio)
        _absorb(groups, own, smaller, larger)
        n_pairs = _repoint(pairs[:n_pairs], smaller, larger, groups, terrain.fewest_points, slot)
        merge = merge + 1
        stale = -1
    return n_pairs


@jit
def _first_in_line(pairs: Floats, firsts: Ints, stale: int) -> int:
    """The pair of least delay and then looseness. Only block `stale` has changed; -1 is all."""
    for block in range((len(pairs) - 1) // _BLOCK + 1):
        if stale < 0 or block == stale:
            firsts[block] = block * _BLOCK
            for position in range(block * _BLOCK, min((block + 1) * _BLOCK, len(pairs))):
                if _is_ahead(pairs, position, firsts[block]):
                    firsts[block] = position
    best = firsts[0]
    for block in range((len(pairs) - 1) // _BLOCK + 1):
        best = firsts[block] if _is_ahead(pairs, firsts[block], best) else best
    return best


@jit_inner
def _is_ahead(pairs: Floats, one: int, other: int) -> bool:
    if pairs[one, _DELAY] != pairs[other, _DELAY]:
        return pairs[one, _DELAY] < pairs[other, _DELAY]
    return pairs[one, _LOOSENESS] < pairs[other, _LOOSENESS]


@jit
def _forget_changed_valleys(
    pairs: Floats, smaller: int, larger: int, size: Ints, near_ratio: float
) -> None:
    """Before two groups merge. A partner that met only the near part of one will meet it again."""
    for position in range(len(pairs)):
        first = int(pairs[position, _FIRST])
        second = int(pairs[position, _SECOND])
        for own, partner in ((first, second), (second, first)):
            if ((own == smaller) | (own == larger)) and size[own] < near_ratio * size[partner]:
                pairs[position, _VALLEY] = -1.0


@jit
def _renew(pair: Floats, groups: _Groups, fewest_points: int) -> None:
    """Put a pair back in line. Looseness is the log of links by chance over found."""
    first = int(pair[_FIRST])
    second = int(pair[_SECOND])
    pair[_LOOSENESS] = math.log(groups.share[first] * groups.share[second] / pair[_LINKS])
    # Strays go first, or they would be left to hang between the clusters.
    pair[_DELAY] = -1.0 if min(groups.size[first], groups.size[second]) < fewest_points else 0.0


@jit
def _absorb(groups: _Groups, members: Ints, smaller: int, larger: int) -> None:
    for point in members:
        groups.of_point[point] = larger
    one = groups.member[smaller]
    other = groups.member[larger]
    following = groups.next_member
    following[one], following[other] = following[other], following[one]
    groups.size[larger] += groups.size[smaller]
    groups.share[larger] += groups.share[smaller]


@jit
def _repoint(
    pairs: Floats, smaller: int, larger: int, groups: _Groups, fewest_points: int, slot: Ints
) -> int:
    """Give the smaller group's pairs to the larger, one per partner, and count all pairs left."""
    for group in range(len(slot)):
        slot[group] = -1
    n_pairs = len(pairs)
    position = 0
    while position < n_pairs:
        first = int(pairs[position, _FIRST])
        second = int(pairs[position, _SECOND])
        has_first = (first == smaller) | (first == larger)
        has_second = (second == smaller) | (second == larger)
        partner = second if has_first else first
        if not (has_first or has_second):
            position += 1
        elif has_first != has_second and slot[partner] < 0:
            slot[partner] = position
            pairs[position, _FIRST] = larger
            pairs[position, _SECOND] = partner
            _renew(pairs[position], groups, fewest_points)
            position += 1
        else:
            if has_first != has_second:
                pairs[slot[partner], _LINKS] += pairs[position, _LINKS]
                pairs[slot[partner], _VALLEY] = -1.0
                _renew(pairs[slot[partner]], groups, fewest_points)
            n_pairs -= 1
            for column in range(pairs.shape[1]):
                pairs[position, column] = pairs[n_pairs, column]
    return n_pairs
