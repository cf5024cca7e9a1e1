"""Groups in background, and rare groups: python examples/benchmarks/background.py

HDBSCAN is given the setting that scores best on each table, which a user could not know.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scoring import show
from simulated import centres, unimodal
from sklearn.metrics import f1_score
from tqdm import tqdm
lazy from fast_hdbscan import HDBSCAN

from pdfclust import PDFCluster

SIDE, GROUPS, GROUPED_ROWS = 45.0, 5, 1000


def groups_in_background(
    rng: np.random.Generator, d: int, share: float, slope: float, n_grouped: int = GROUPED_ROWS
) -> tuple[np.ndarray, np.ndarray]:
    """Unit normal groups, numbered from 1, in a box whose density rises `slope` times along it."""
    while True:
        places = rng.uniform(5, SIDE - 5, (GROUPS, d))
        if np.sort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1].min() > 8:
            break
    group = np.arange(n_grouped) % GROUPS
    diffuse = rng.uniform(0, 1, (round(n_grouped * share / (1 - share)), d))
    if slope > 1:
        diffuse[:, 0] = np.log1p(diffuse[:, 0] * (slope - 1)) / np.log(slope)
    X = np.r_[places[group] + rng.normal(size=(n_grouped, d)), SIDE * diffuse]
    return X, np.r_[group + 1, np.zeros(len(diffuse), int)]


def best_hdbscan(X: np.ndarray, is_background: np.ndarray) -> float:
    settings = product((20, 60, 150), (5, 15, 50), ("eom", "leaf"))
    fits = (
        HDBSCAN(min_cluster_size=size, min_samples=samples, cluster_selection_method=method).fit(X)
        for size, samples, method in settings
    )
    return max(f1_score(is_background, fit.labels_ < 0) for fit in fits)


def in_background(seeds: range, n_peer: int) -> Iterator[dict[str, Any]]:
    cases = product((2, 3, 5, 10), (0.5, 0.7, 0.9, 0.95), (1, 5), seeds)
    for d, share, slope, seed in tqdm(list(cases)):
        X, group = groups_in_background(np.random.default_rng([seed, d]), d, share, slope)
        flagging = PDFCluster(background=True).fit(X)
        yield {
            "columns": d,
            "background": f"{share:.0%}",
            "right k": float(PDFCluster().fit(X).n_clusters_ == GROUPS),
            "right k, flagging": float(flagging.n_clusters_ == GROUPS),
            "F1": f1_score(group == 0, flagging.labels_ < 0),
            "groups' rows kept": np.mean(flagging.labels_[group > 0] >= 0),
            "HDBSCAN's best F1": best_hdbscan(X, group == 0)
            if seed < seeds.start + n_peer
            else np.nan,
        }


def spreads(rng: np.random.Generator, n: int, d: int) -> Iterator[tuple[str, np.ndarray]]:
    normal = rng.normal(size=(n, d))
    yield "normal", normal
    yield "unequal", normal * np.geomspace(0.5, 2, 5)[np.arange(n) % 5, None]
    yield "Student t (4)", normal / np.sqrt(rng.chisquare(4, (n, 1)) / 4)


def without_background(seeds: range) -> Iterator[dict[str, Any]]:
    for seed, n, d in tqdm(list(product(seeds, (300, 3000), (1, 2, 5, 10, 30)))):
        rng = np.random.default_rng([seed, n, d])
        tables = [(f"one group, {name}", X) for name, X in unimodal(rng, n, d)]
        places = centres(rng, 5, d, 7)[np.arange(n) % 5]
        tables += [(f"five groups, {name}", places + X) for name, X in spreads(rng, n, d)]
        for name, X in tables:
            flagged = np.mean(PDFCluster(background=True).fit_predict(X) < 0)
            yield {"table": name, "flagged": flagged, "tables over 2%": float(flagged > 0.02)}


def rare_groups(seeds: range) -> Iterator[dict[str, Any]]:
    for n, d, gap, seed in tqdm(list(product((10**5, 10**6), (2, 5, 10), (12, 100), seeds))):
        rng = np.random.default_rng([seed, d])
        X = rng.normal(size=(n, d))
        X[n // 2 :, 0] += 8
        direction = np.r_[-1, rng.normal(size=d - 1)]
        X[:50] += gap * direction / np.linalg.norm(direction)
        start = time.perf_counter()
        model = PDFCluster().fit(X)
        seconds = time.perf_counter() - start
        found = f1_score(
            np.arange(n) < 50, model.labels_ == np.bincount(model.labels_[:50]).argmax()
        )
        right = float(model.n_clusters_ == 3 and found > 0.95)
        yield {"rows": f"{n:,}", "columns": d, "gap": gap, "found": right, "seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--peer-seeds", type=int, default=1, help="HDBSCAN's search is slow")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    results = pd.DataFrame(in_background(seeds, args.peer_seeds))
    show(results.groupby(["columns", "background"]).mean())
    show(pd.DataFrame(without_background(seeds)).groupby("table", sort=False).mean())
    show(
        pd.DataFrame(rare_groups(seeds[:3])).drop(columns="gap").groupby(["rows", "columns"]).mean()
    )
