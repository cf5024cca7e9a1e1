"""Which modes are clusters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints

# Fitted together with the constants in `strength`; docs/methods.md says on what.
# The k-th gap between sorted strengths is narrower by chance alone; this power of k offsets that.
_GAP_POWER = 0.5
# With many clusters, a gap is measured across this share of them on either side.
_GAP_WINDOW = 0.13
# What a cut pays, per unit of log significance, for keeping a mode that noise could have made.
_DOUBT_COST = 0.8
# Among few modes, wide gaps come by chance: with this many, that cost is doubled.
_FEW_MODES = 25
# The score that a cut needs to beat one cluster, when no mode is significant.
_LEAST_SCORE = 0.85
# A mode this significant is a cluster, however small beside the others.
_CERTAIN = 2.7
# No gap redeems a mode less significant than this.
_FAINTEST = 0.4


class Modes(NamedTuple):
    """Every mode, strongest first."""

    seed: Ints
    strength: Floats  # 1 or more for the modes that the recipe takes as clusters
    n_clear: int  # how many of them the recipe takes as clusters


def count_splits(prominence: Floats, significance: Floats) -> int:
    """How many of the valleys, sorted by falling prominence, lie above the most convincing gap."""
    kept = np.arange(1, len(prominence) + 1)
    reach = (kept * _GAP_WINDOW).astype(int)
    log = np.log(prominence)
    log = np.r_[log, np.full(len(log), min(log[-1], 0.0))]
    doubt = np.log(np.minimum.accumulate(significance).clip(max=1))
    gaps = (log[kept - 1 - reach] - log[kept + reach]) / np.sqrt(2 * reach + 1)
    scores = gaps * kept**_GAP_POWER + _DOUBT_COST * (1 + _FEW_MODES / len(kept)) * doubt
    scores[doubt < np.log(_FAINTEST)] = -np.inf
    if scores.max() < _LEAST_SCORE and significance[0] < 1:
        return 0
    last_certain = np.flatnonzero(significance >= _CERTAIN).max(initial=0)
    best = int(last_certain + np.argmax(scores[last_certain:]))
    # The window finds the region; the cut goes through the widest single gap inside it.
    start, stop = max(best - reach[best], last_certain), min(best + reach[best] + 1, len(kept))
    return int(start + np.argmax(log[start:stop] - log[start + 1 : stop + 1])) + 1


def promote_certain(prominence: Floats, significance: Floats) -> Floats:
    """Rank certain modes above all that noise could have made, however large those are."""
    doubtful = prominence[significance < 1].max(initial=0)
    return np.where(significance >= _CERTAIN, np.hypot(prominence, doubtful), prominence)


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
        raise ValueError(
            f"n_clusters={n_clusters}, but the density has only {len(chosen)} "
            f"mode{'s' if len(chosen) > 1 else ''}"
            + (" of the required size" if len(chosen) < len(candidates) else "")
            + ". Ask for fewer clusters, or lower bandwidth_scale or min_cluster_size."
        )
    return chosen
