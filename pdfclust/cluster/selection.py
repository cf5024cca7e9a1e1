"""Which modes are clusters."""

from collections.abc import Callable

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import plain
from .landscape import Landscape, Modes
from .sweep import Forest, flood

# The strengths between which the bar for a cluster could reasonably lie.
_LOWEST_BAR = 0.7
_HIGHEST_BAR = 10.0
_MOST_SUGGESTIONS = 3
# A suggestion must differ from the others by this much ARI, weighed by its support.
_LEAST_GAIN = 0.02


class TooFewModes(ValueError):
    """More clusters were asked for than the tree has."""

    n_modes: int  # of the required size


def choose_seeds(
    modes: Modes, n_clusters: int | None, large_enough: Callable[[Ints], bool]
) -> Ints:
    """Take modes in order of strength, passing over any that would make a cluster too small."""
    candidates = modes.seed[: modes.n_clear] if n_clusters is None else modes.seed
    wanted = len(candidates) if n_clusters is None else n_clusters
    if wanted <= len(candidates) and large_enough(candidates[:wanted]):
        return candidates[:wanted]
    chosen = candidates[:1]
    for seed in candidates[1:]:
        if len(chosen) < wanted and large_enough(np.append(chosen, seed)):
            chosen = np.append(chosen, seed)
    if n_clusters is not None and len(chosen) < n_clusters:
        error = TooFewModes(
            f"n_clusters={n_clusters}, but the density has only {len(chosen)} "
            f"mode{'s' if len(chosen) > 1 else ''}"
            + (" of the required size" if len(chosen) < len(candidates) else "")
            + ". Ask for fewer clusters, or lower bandwidth_scale or min_cluster_size."
        )
        error.n_modes = len(chosen)
        raise error
    return chosen


def suggest_cuts(landscape: Landscape, held: Floats, automatic: int, smallest: float) -> list[int]:
    """The automatic number of clusters, and the cuts that best stand for the other readings.

    Any strength from a little under 1 upwards could have been the bar. A cut's support is the range
    of bars that give it. Each suggestion is the cut that most raises the supported cuts' agreement
    with their nearest suggestion. `held` is the weight of the rows at each point.
    """
    strength, together = _nested_cuts(landscape, held, smallest)
    bar = np.log(np.r_[strength, _LOWEST_BAR].clip(_LOWEST_BAR, _HIGHEST_BAR))
    support = (bar[:-1] - bar[1:]) / np.log(_HIGHEST_BAR / _LOWEST_BAR)
    support[0] = 0  # a high bar is no evidence of one cluster
    supported = np.flatnonzero(support > 0)
    if not len(supported):
        return [automatic]
    agreement = _nested_agreement(together[supported, None], together[supported])
    covered = _nested_agreement(together[min(automatic, len(together)) - 1], together[supported])
    suggestions = [automatic]
    while len(suggestions) < _MOST_SUGGESTIONS:
        gain = (agreement - covered).clip(0) @ support[supported]
        best = int(gain.argmax())
        if gain[best] < _LEAST_GAIN:
            break
        suggestions.append(int(supported[best]) + 1)
        covered = np.maximum(covered, agreement[best])
    return suggestions


def parting_strengths(landscape: Landscape, modes: Ints) -> Floats:
    """For each two of these modes, given by rising rank, the strength of the split between them."""
    seeds = landscape.modes.seed[modes]
    strength = landscape.modes.strength[modes]
    parting = np.zeros((len(seeds), len(seeds)))
    before = np.zeros(len(seeds), np.int64)
    for newest in range(1, len(seeds)):
        after = flood(len(landscape.points), landscape.forest, seeds[: newest + 1])[0][seeds]
        taken = after == newest
        left = after == before[newest]
        parting[np.ix_(taken, left)] = parting[np.ix_(left, taken)] = strength[newest]
        before = after
    return parting


def _nested_cuts(landscape: Landscape, held: Floats, smallest: float) -> tuple[Floats, Floats]:
    """For 1, 2, ... clusters: the last mode's strength, and the share of pairs left together."""
    modes = landscape.modes
    # No cut divides a basin, so each is flooded as one vertex.
    basin = landscape.basins()
    first, second, level = landscape.forest
    crosses = basin[first] != basin[second]
    forest = Forest(basin[first[crosses]], basin[second[crosses]], level[crosses])
    held = plain(np.bincount(basin, held))
    seeds: list[int] = []
    strengths = []
    together = []
    for seed, strength in enumerate(modes.strength.tolist()):
        if strength <= _LOWEST_BAR:
            break
        label, _ = flood(len(held), forest, np.array([*seeds, seed]))
        sizes = np.bincount(label, held)
        if not seeds or (sizes.min() > 0 and sizes.min() >= smallest):
            seeds.append(seed)
            strengths.append(strength)
            together.append(((sizes / sizes.sum()) ** 2).sum())
    return np.array(strengths), np.array(together)


def _nested_agreement(together: Floats, other: Floats) -> Floats:
    """The adjusted Rand index of nested cuts, from the shares of pairs that each keeps together."""
    chance = together * other
    return (np.minimum(together, other) - chance) / ((together + other) / 2 - chance)
