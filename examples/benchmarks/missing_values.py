"""The default clusterer with cells missing at random, beside the best that is possible.

On simulated mixtures, the yardstick is the true model's posterior on the same cells. The rivals
fill the gaps first, with medians or from five neighbours, and then use the same clusterer. Given a
FOLDER as for real_data.py, its numeric sets of up to 40 columns are scored too.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from labelled import read_tables
from scipy.stats import multivariate_normal
from scoring import show
from simulated import centres, rotation, unimodal
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from pdfclust import PDFCluster

KINDS = ("round", "one covariance", "own covariances", "with categories", "categories only")


class Model(NamedTuple):
    """Normal numbers and independent categories in each group."""

    shares: np.ndarray
    means: np.ndarray  # (groups, numbers)
    covariances: np.ndarray
    chances: np.ndarray  # (categories, groups, levels)

    def draw(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        group = rng.choice(len(self.shares), n, p=self.shares)
        shocks = rng.normal(size=(n, self.means.shape[1], 1))
        numbers = self.means[group] + (np.linalg.cholesky(self.covariances)[group] @ shocks)[..., 0]
        codes = [(own[group].cumsum(axis=1) < rng.random((n, 1))).sum(1) for own in self.chances]
        return np.column_stack([numbers, *codes]), group

    def likeliest(self, X: np.ndarray) -> np.ndarray:
        numbers, codes = np.split(X, [self.means.shape[1]], axis=1)
        log_joint = np.tile(np.log(self.shares), (len(X), 1))
        for seen in np.unique(~np.isnan(numbers), axis=0):
            rows = (np.isnan(numbers) != seen).all(axis=1)
            for group in range(len(self.shares)) if seen.any() else ():
                covariance = self.covariances[group][np.ix_(seen, seen)]
                normal = multivariate_normal(self.means[group, seen], covariance)
                log_joint[rows, group] += normal.logpdf(numbers[rows][:, seen])
        for column, chances in zip(codes.T, self.chances, strict=True):
            rows = ~np.isnan(column)
            log_joint[rows] += np.log(chances.T[column[rows].astype(int)])
        return log_joint.argmax(axis=1)


def draw_model(rng: np.random.Generator, kind: str) -> Model:
    k = rng.integers(2, 7)
    d = {"with categories": 3, "categories only": 0}.get(kind, rng.choice([2, 4, 6, 10, 20]))
    n_categories = {"with categories": 4, "categories only": 10}.get(kind, 0)
    means = centres(rng, k, d, 4 if n_categories else 6) if d else np.empty((k, 0))
    roots = np.tile(np.eye(d), (k, 1, 1))
    if kind == "one covariance":
        shear = rotation(rng, d) * rng.uniform(0.3, 1.5, d)
        means, roots = means @ shear.T, shear @ roots
    if kind == "own covariances":
        roots = np.array([rotation(rng, d) * rng.uniform(0.3, 1.3, d) for _ in range(k)])
    typical = np.array([rng.permutation(6)[:k] for _ in range(n_categories)], int).reshape(-1, k)
    chances = 0.75 * np.eye(6)[typical] + 0.25 / 6
    return Model(rng.dirichlet(np.full(k, 8)), means, roots @ roots.transpose(0, 2, 1), chances)


def with_gaps(X: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(X.shape) < share, np.nan, X)


def clusterings(X: np.ndarray, n_numbers: int) -> Iterator[tuple[str, np.ndarray]]:
    model = PDFCluster(discrete_features=dict.fromkeys(range(n_numbers, X.shape[1]), "nominal"))
    yield "PDFCluster", model.fit_predict(X)
    frame = pd.DataFrame(X)
    usual = frame.median().where(frame.columns < n_numbers, frame.mode().iloc[0])
    filled = frame.fillna(usual).to_numpy(copy=True)
    yield "median first", model.fit_predict(filled)
    if n_numbers:
        filled[:, :n_numbers] = KNNImputer().fit_transform(scale(X[:, :n_numbers]))
    yield "neighbours first", model.fit_predict(filled)


def mixtures(rng: np.random.Generator, share: float, repeats: int) -> None:
    runs = []
    for kind in KINDS * repeats:
        model = draw_model(rng, kind)
        X, group = model.draw(rng, rng.choice([400, 1500, 4000]))
        X = with_gaps(X, share, rng)
        found = {"true posterior": model.likeliest(X), **dict(clusterings(X, model.means.shape[1]))}
        runs.append({"groups": kind} | {m: adjusted_rand_score(group, found[m]) for m in found})
    table = pd.DataFrame(runs).groupby("groups", sort=False).mean()
    table.loc["**mean**"] = table.mean()
    show(table)


def one_cluster(rng: np.random.Generator, share: float, repeats: int) -> None:
    runs = [
        {name: not labels.any() for name, labels in clusterings(with_gaps(X, share, rng), d)}
        for n, d in [(200, 2), (200, 10), (2000, 2), (2000, 5), (2000, 20)] * (repeats // 4 or 1)
        for _, X in unimodal(rng, n, d)
    ]
    show(pd.DataFrame(runs).mean().to_frame(f"one cluster, of {len(runs)} unimodal samples").T)


def real_sets(rng: np.random.Generator, share: float, folder: Path) -> None:
    runs = []
    for table in read_tables(folder):
        if table.family != "mixed" and table.frame.shape[1] <= 40:
            rows = rng.permutation(len(table.truth))[:4000]
            X, truth = table.frame.to_numpy(float)[rows], table.truth[rows]
            found = {"no gaps": PDFCluster().fit_predict(X)}
            found |= clusterings(with_gaps(X, share, rng), X.shape[1])
            runs.append({method: adjusted_rand_score(truth, found[method]) for method in found})
    show(pd.DataFrame(runs).mean().to_frame(f"{len(runs)} real sets").T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--share", type=float, default=0.25, help="of the cells, missing")
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--seed", type=int, default=101)
    args = parser.parse_args()
    mixtures(np.random.default_rng(args.seed), args.share, args.repeats)
    one_cluster(np.random.default_rng(args.seed), args.share, args.repeats)
    if args.folder:
        real_sets(np.random.default_rng(args.seed), args.share, args.folder)
