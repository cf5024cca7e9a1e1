"""`outlier_score` on real tables: python examples/benchmarks/novelty.py TABLES

A class is held out, each method is fitted on part of the other rows, and it must rank the class
above the rest of them. The peers get one-hot categories and the better of two scalings, by their
mean. TABLES is a folder as for real_data.py.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from labelled import SMALLEST_CLASS, Table, read_tables
from scoring import show
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from tqdm import tqdm
lazy import hdbscan

from pdfclust import PDFCluster

CLASSES_HELD_OUT, MOST_FITTED, MOST_SCORED = 3, 4000, 500


def splits(table: Table, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The rows to fit, the rows to score, and which of those are novel."""
    rng = np.random.default_rng(seed)
    eligible = np.flatnonzero(np.bincount(table.truth) >= SMALLEST_CLASS)
    for novel in rng.permutation(eligible)[:CLASSES_HELD_OUT]:
        ordinary = rng.permutation(np.flatnonzero(table.truth != novel))
        fresh, fitted = np.split(ordinary, [min(round(0.3 * len(ordinary)), MOST_SCORED)])
        scored = np.r_[fresh, rng.permutation(np.flatnonzero(table.truth == novel))[:MOST_SCORED]]
        yield fitted[:MOST_FITTED], scored, table.truth[scored] == novel


def peers(frame: pd.DataFrame, fitted: np.ndarray, scored: np.ndarray) -> dict[str, np.ndarray]:
    X = pd.get_dummies(frame).astype(float)
    X = X.fillna(X.iloc[fitted].median()).fillna(0).to_numpy()
    spread = X[fitted].std(axis=0)
    forest = IsolationForest(random_state=0).fit(X[fitted])
    scores = {"IsolationForest": -forest.score_samples(X[scored])}
    for scaling, Z in {"raw": X, "standard": X / np.where(spread > 0, spread, 1)}.items():
        factor = LocalOutlierFactor(novelty=True).fit(Z[fitted])
        scores[f"LOF, {scaling}"] = -factor.score_samples(Z[scored])
        if Z.shape[1] > 50:
            Z = PCA(min(50, len(fitted)), random_state=0).fit(Z[fitted]).transform(Z)
        tree = hdbscan.HDBSCAN(prediction_data=True).fit(Z[fitted])
        scores[f"GLOSH, {scaling}"] = hdbscan.approximate_predict_scores(tree, Z[scored])
    return scores


def run(folder: Path, seed: int) -> Iterator[dict[str, Any]]:
    for table in tqdm(list(read_tables(folder))):
        for fitted, scored, is_novel in splits(table, seed):
            ours = (
                PDFCluster().fit(table.frame.iloc[fitted]).outlier_score(table.frame.iloc[scored])
            )
            scores = {"PDFCluster": ours, **peers(table.frame, fitted, scored)}
            yield {
                "family": table.family,
                "name": table.name,
                **{key: roc_auc_score(is_novel, np.nan_to_num(own)) for key, own in scores.items()},
                "ordinary over 0.9": np.mean(ours[~is_novel] > 0.9),
                "ordinary over 0.99": np.mean(ours[~is_novel] > 0.99),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sets = pd.DataFrame(run(args.tables, args.seed)).groupby(["family", "name"]).mean()
    show(pd.concat([sets.groupby("family").mean(), sets.mean().to_frame("all").T]))
