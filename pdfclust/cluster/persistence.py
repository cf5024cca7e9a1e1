"""The modes of a density on a graph, ranked by their mass above the level at which they end."""

import numpy as np

from .._base.arrays import Floats
from .._base.moments import interpolated_quantiles
from .landscape import Modes
from .sweep import Forest, Merges, find_merges

# A mode is clear if its vertices lie this far above its pass on average, in log density.
_CLEAR_DEPTH = 1.0


def find_modes(
    forest: Forest, entry: Floats, height: Floats, mass: Floats, count: Floats
) -> tuple[Merges, Modes]:
    """Sweep the tree (see `find_merges`), and rank its modes.

    A side's prominence is its mean depth times the root of its size, and the less prominent side
    of a merge ends there. Strength is prominence over that of the last clear mode.
    """
    merges, sides = find_merges(forest, entry, height, mass, count)
    if not len(merges.level):
        return merges, Modes(np.array([np.argmax(height)]), np.ones(1), 1)
    size, mean_height = sides.transpose(2, 0, 1)
    side_depth = (mean_height - merges.level[:, None]).clip(1e-12)
    side_prominence = side_depth * np.sqrt(size)

    leader = {seed: seed for seed in merges.seed.ravel().tolist()}
    ended = []
    for seeds, weaker in zip(merges.seed.tolist(), side_prominence.argmin(axis=1), strict=True):
        ended.append(leader[seeds[weaker]])
        leader[seeds[1]] = leader[seeds[1 - weaker]]
    survivor = leader[merges.seed[-1, 1]]

    prominence = side_prominence.min(axis=1)
    is_clear = side_depth.min(axis=1) >= _CLEAR_DEPTH
    unit = prominence[is_clear].min(initial=2 * prominence.max())
    order = np.argsort(-prominence, kind="stable")
    return merges, Modes.ranked(survivor, np.array(ended)[order], prominence[order] / unit)


def grid_levels(height: Floats, count: Floats, n_levels: int) -> Floats:
    """Lower each log density to the next of `n_levels` evenly spaced quantiles."""
    fractions = np.linspace(0, 1, max(min(n_levels, 10**7), 2))
    levels = np.maximum.accumulate(interpolated_quantiles(height, count, fractions))
    return levels[np.searchsorted(levels, height, side="right") - 1]
