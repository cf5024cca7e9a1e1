"""How strong each mode is, and which modes are clusters.

The constants were fitted together, on simulated clusters, on unimodal samples and on the public
benchmark sets, and checked on fresh simulations (see docs/methods.md).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .sweep import Merges, Scoring

SCORING = Scoring(
    # Replaced per fit: kernels in d columns exaggerate valleys in data of lower dimension.
    depth_unit=1.0,
    # A mode of this many observations has its depth halved: a few close rows prove little.
    small_size=5.0,
    # The mean height of a large mode is known a little better.
    size_power=0.06,
    # The deepest chance valley inside a typical round cluster.
    usual_roughness=0.6,
    # Inside bands and trails it is deeper; this share of the excess is added to the noise.
    roughness_share=0.8,
    # Beyond about this, a deeper valley is no better a reason for a cluster.
    most_significance=7.0,
    # Among real modes, larger ones come first.
    rank_power=0.35,
)
# The depth that chance rarely reaches in two or more dimensions.
_NOISE = 1.05
# On a line there is no way round a chance gap, so the noise grows by this share.
_LINE_NOISE = 1.1
# A mode this significant is a cluster, however small beside the others.
_CERTAIN = 4.0
# The k-th gap between sorted strengths is narrower by chance alone; this power of k offsets that.
_GAP_POWER = 0.3
# With many clusters, a gap is measured across this share of them on either side.
_GAP_WINDOW = 0.06


class Modes(NamedTuple):
    """Every mode, strongest first."""

    seed: Ints
    strength: Floats  # 1 or more where the mode stands out from the noise
    n_clear: int  # how many of them the data support as clusters


def noise_level(dimension: Floats) -> Floats:
    """The depth of valley that chance makes, where the data have this local dimension."""
    return _NOISE * (1 + _LINE_NOISE * np.clip(2 - dimension, 0, 1))


def rank_modes(merges: Merges, highest: int) -> Modes:
    """Sort the modes, and find the widest gap among those that stand out from the noise."""
    if not len(merges.level):
        return Modes(np.array([highest]), np.ones(1), 1)
    is_real, prominence = merges.significance >= 1, merges.prominence
    strength = np.where(is_real, 1 + prominence, prominence / (1 + prominence))
    order = np.argsort(-strength, kind="stable")
    n_splits = _widest_gap(prominence[order], int(is_real.sum()))
    certain = np.flatnonzero(merges.significance[order] >= _CERTAIN)
    n_splits = max(n_splits, certain.max(initial=-1) + 1)
    # The mode that outlasts the rest has no valley of its own: it shares the best one.
    return Modes(
        np.r_[merges.seed[-1, 1], merges.seed[order, 0]],
        np.r_[strength[order[0]], strength[order]],
        n_splits + 1,
    )


def _widest_gap(prominence: Floats, n_real: int) -> int:
    if n_real == 0:
        return 0
    log = np.log(np.minimum.accumulate(prominence))
    log = np.r_[log, np.full(n_real, min(log[-1], 0))]
    above = np.arange(n_real)
    reach = ((above + 1) * _GAP_WINDOW).astype(int)
    gaps = log[above - reach] - log[above + 1 + reach] + 0.3 * (log[above] - log[above + 1])
    return int(np.argmax(gaps * (above + 1) ** _GAP_POWER)) + 1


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
