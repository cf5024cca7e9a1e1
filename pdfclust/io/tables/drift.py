"""Whether a batch is unlike the rows that a model was fitted on."""

import numpy as np
from scipy.special import bdtrc, chdtrc

from ..._base.arrays import Floats, Ints

# The scores above which rows are counted, each with the share of a batch that is too many.
_TOO_MANY = {0.99: 0.03, 0.9: 0.2}
# The clusters' shares have drifted if this share of the rows would have to change cluster.
_MOVED_SHARE = 0.1
# And chance must give as much this seldom.
_CHANCE = 1e-3


class Drift:
    """Counts of unusual rows, gathered chunk by chunk."""

    def __init__(self, shares: Floats, n_fitted: int) -> None:
        self.shares = shares
        self.n_fitted = n_fitted
        self.n_scored = 0
        self.n_above = dict.fromkeys(_TOO_MANY, 0)

    def add(self, scores: Floats) -> None:
        self.n_scored += int(np.count_nonzero(~np.isnan(scores)))
        for level in self.n_above:
            self.n_above[level] += int(np.count_nonzero(scores > level))

    def describe(self, sizes: Ints, numbers: Ints) -> list[str]:
        """The summary's lines, given the sizes of the clusters and the numbers that they go by."""
        n_unusual = self.n_above[0.99]
        share = n_unusual / max(self.n_scored, 1)
        lines = [f"Unusual rows (outlier_score over 0.99): {n_unusual:,} ({share:.1%})"]
        if cause := self._too_many() or self._moved(sizes, numbers):
            lines.append(f"This batch has drifted from the training data: {cause}")
        return lines

    def _too_many(self) -> str | None:
        for level, n_above in self.n_above.items():
            share = n_above / max(self.n_scored, 1)
            # Few training rows leave the level itself in doubt.
            expected = 1 - level + 3 * np.sqrt((1 - level) / self.n_fitted)
            is_sure = bdtrc(n_above - 1, self.n_scored, min(expected, 1)) < _CHANCE
            if share > _TOO_MANY[level] and is_sure:
                return f"{share:.1%} of its rows score over {level}, where {1 - level:.0%} should"
        return None

    def _moved(self, sizes: Ints, numbers: Ints) -> str | None:
        n_rows = max(int(sizes.sum()), 1)
        change = sizes / n_rows - self.shares
        pooled = (sizes + self.shares * self.n_fitted) / (n_rows + self.n_fitted)
        statistic = (change**2 / pooled.clip(1e-300)).sum() / (1 / n_rows + 1 / self.n_fitted)
        is_sure = chdtrc(len(sizes) - 1, statistic) < _CHANCE
        if np.abs(change).sum() / 2 < _MOVED_SHARE or not is_sure:
            return None
        most = np.abs(change).argmax()
        now = sizes[most] / n_rows
        before = self.shares[most]
        return f"cluster {numbers[most]} holds {now:.1%} of its rows, and held {before:.1%}"
