"""Folders of labelled data, and the changed copies of a set that the benchmarks also score."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

# A class needs this many rows to be drawn into a part, and a part keeps this many in all.
SMALLEST_CLASS, SMALLEST_PART = 20, 150


class Table(NamedTuple):
    family: str
    name: str
    frame: pd.DataFrame
    truth: np.ndarray


def read_tables(folder: Path) -> Iterator[Table]:
    """Read FAMILY/NAME.parquet files, each with a column `label`."""
    for path in sorted(folder.glob("*/*.parquet")):
        frame = pd.read_parquet(path)
        truth = pd.factorize(frame.pop("label"))[0]
        yield Table(path.parent.name, path.stem, frame, truth)


def read_suite(folder: Path) -> Iterator[tuple[str, np.ndarray, list[np.ndarray]]]:
    """Read the sets of clustering-data-v1, each with all its label files."""
    for path in sorted(folder.rglob("*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        truths = [np.loadtxt(file, dtype=int) for file in path.parent.glob(f"{name}.labels*.gz")]
        yield f"{path.parent.name}/{name}", np.loadtxt(path), truths


def draw_part(table: Table, rng: np.random.Generator) -> Table:
    """Two or more of the classes, and 30% or more of their rows."""
    sizes = np.bincount(table.truth)
    n_eligible = max(np.sum(sizes >= SMALLEST_CLASS), 2)
    eligible = np.argsort(-sizes, kind="stable")[:n_eligible]
    classes = rng.permutation(eligible)[: rng.integers(2, n_eligible, endpoint=True)]
    candidates = np.flatnonzero(np.isin(table.truth, classes))
    n_rows = max(round(rng.uniform(0.3, 1) * len(candidates)), SMALLEST_PART)
    kept = rng.permutation(candidates)[:n_rows]
    return table._replace(frame=table.frame.iloc[kept], truth=table.truth[kept])


def steadiness(
    cluster: Callable[[pd.DataFrame], np.ndarray],
    frame: pd.DataFrame,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """ARI between `labels` and a fit without 5% of the rows, with the columns in another order.

    Two fits that both find one cluster say nothing, and give NaN.
    """
    kept = rng.permutation(len(frame))[round(0.05 * len(frame)) :]
    refitted = cluster(frame.iloc[kept].sample(frac=1, axis="columns", random_state=rng))
    if np.ptp(labels) == np.ptp(refitted) == 0:
        return np.nan
    return adjusted_rand_score(labels[kept], refitted)
