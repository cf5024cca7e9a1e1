"""Weighted samples of fixed size that can be drawn apart and merged (priority sampling).

A row's priority is its weight over a uniform draw. The rows of highest priority are kept, each
with the larger of its weight and the first priority left out, so every total stays unbiased.
A row's *favour* multiplies its priority, and divides that threshold.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._base.arrays import Floats, Ints, Rows


class Sample(NamedTuple):
    """Rows in their original order; one more than the sample's size, unless that is all."""

    rows: Rows
    weights: Floats
    priority: Floats
    favour: Floats


def draw(
    rows: Rows, weights: Floats, size: int, rng: np.random.Generator, favour: Floats | None = None
) -> Sample:
    """Sample one part of a table."""
    favour = np.ones(len(weights)) if favour is None else favour
    priority = favour * weights / (1 - rng.random(len(weights)))
    return _keep_highest(Sample(rows, weights, priority, favour), size)


def merge(samples: list[Sample], size: int) -> Sample:
    """The sample that the parts' rows would give together."""
    filled = [sample for sample in samples if len(sample.weights)] or samples[:1]
    rows, *others = zip(*filled, strict=True)
    joined = _stack(rows) if isinstance(rows[0], pd.DataFrame) else np.concatenate(rows)
    return _keep_highest(Sample(joined, *map(np.concatenate, others)), size)


def finish(sample: Sample, size: int) -> tuple[Rows, Floats]:
    """Return the rows, and the weight that each stands for."""
    if len(sample.weights) <= size:
        return sample.rows, sample.weights
    last = sample.priority.argmin()
    kept = _take(sample, np.delete(np.arange(size + 1), last))
    return kept.rows, np.maximum(kept.weights, sample.priority[last] / kept.favour)


def _keep_highest(sample: Sample, size: int) -> Sample:
    kept = np.flatnonzero(sample.weights)
    if len(kept) > size + 1:
        kept = np.sort(np.argpartition(-sample.priority, size)[: size + 1])
    return _take(sample, kept)


def _take(sample: Sample, positions: Ints) -> Sample:
    return Sample(*(field.take(positions, axis=0) for field in sample))


def _stack(frames: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
    stacked = pd.concat(frames, ignore_index=True)
    # Where the categories differ, pandas would quietly give plain values.
    for name in stacked:
        dtypes = [frame[name].dtype for frame in frames]
        categories = [dtype for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)]
        if categories and not isinstance(stacked[name].dtype, pd.CategoricalDtype):
            if len(categories) < len(dtypes) or any(dtype.ordered for dtype in categories):
                raise ValueError(
                    f"Column {name!r} has other levels or another type in some partitions than in "
                    "others. Give it one CategoricalDtype."
                )
            stacked[name] = stacked[name].astype("category")
    return stacked
