"""ARI of the default clusterer beside HDBSCAN and PLSCAN.

    python examples/benchmarks/accuracy.py FOLDER    # a copy of clustering-data-v1, or part of it
    python examples/benchmarks/accuracy.py           # simulated shapes

A set's score is its best ARI over its label files.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from fast_hdbscan import HDBSCAN, PLSCAN
from labelled import read_suite
from scoring import fill_noise, score, show
from simulated import SHAPES

from pdfclust import PDFCluster

DataSet = tuple[str, np.ndarray, list[np.ndarray]]
PEERS = {
    "HDBSCAN": HDBSCAN,
    "HDBSCAN 15": lambda: HDBSCAN(min_cluster_size=15),
    "HDBSCAN 40": lambda: HDBSCAN(min_cluster_size=40, min_samples=10),
    "PLSCAN": PLSCAN,
}


def simulate(repeats: int, seed: int) -> Iterator[DataSet]:
    rng = np.random.default_rng(seed)
    for shape in SHAPES:
        for _ in range(repeats):
            X, y = shape(rng)
            yield shape.__name__.replace("_", " "), X, [y]


def measure(X: np.ndarray, truths: list[np.ndarray]) -> dict[str, float]:
    model = PDFCluster().fit(X)
    scores = {"PDFCluster": max(score(y, model.labels_) for y in truths)}
    most = len(model.mode_strengths_)
    scores["told k"] = max(score(y, model.cut(min(y.max(), most)).labels_) for y in truths)
    for name, make in PEERS.items():
        labels = fill_noise(X, make().fit_predict(X))
        scores[name] = max(score(y, labels) for y in truths)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=20, help="simulated sets per shape")
    parser.add_argument("--seed", type=int, default=101)
    args = parser.parse_args()
    sets = read_suite(args.folder) if args.folder else simulate(args.repeats, args.seed)
    rows = [{"data": name, **measure(X, truths)} for name, X, truths in sets]
    if not rows:
        parser.error(f"no *.data.gz files under {args.folder}")
    table = pd.DataFrame(rows).groupby("data", sort=False).mean()
    table.loc["**mean**"] = table.mean()
    show(table)


if __name__ == "__main__":
    main()
