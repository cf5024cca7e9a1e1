"""Scoring and printing that the clustering benchmarks share."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score


def fill_noise(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give a peer's noise points the label of the nearest clustered point."""
    labels, is_noise = np.array(labels), np.asarray(labels) < 0
    if is_noise.any() and not is_noise.all():
        nearest = KDTree(X[~is_noise]).query(X[is_noise], workers=-1)[1]
        labels[is_noise] = labels[~is_noise][nearest]
    return labels


def score(truth: np.ndarray, labels: np.ndarray) -> float:
    """ARI on the rows that the truth does not mark as noise (0)."""
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def show(table: pd.DataFrame) -> None:
    """Print as Markdown."""
    table = table.reset_index()
    print("|", " | ".join(map(str, table.columns)), "|\n|" + "---|" * table.shape[1])
    for row in table.itertuples(index=False):
        print("|", " | ".join(f"{v:.3f}" if isinstance(v, float) else str(v) for v in row), "|")
    print(flush=True)
