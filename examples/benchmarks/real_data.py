"""ARI, steadiness and time of the default clusterer beside its peers, on real labelled sets.

FOLDER holds FAMILY/NAME.parquet files, each with the classes in a column `label`.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from labelled import Table, draw_part, read_tables, steadiness
from peers import MIXED_PEERS, PEERS, as_numbers
from scoring import show
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster

METHODS = ["PDFCluster", *PEERS, *MIXED_PEERS]


def cluster(method: str, table: Table, frame: pd.DataFrame) -> np.ndarray:
    if method == "PDFCluster":
        return PDFCluster().fit_predict(frame)
    if method in MIXED_PEERS:
        return MIXED_PEERS[method](frame, len(set(table.truth)))
    return PEERS[method](as_numbers(frame, table.family), table.family, len(set(table.truth)))


def measure(method: str, table: Table, n_parts: int, n_refits: int) -> dict[str, float]:
    start = time.perf_counter()
    labels = cluster(method, table, table.frame)
    seconds = time.perf_counter() - start
    rng = np.random.default_rng(1)
    parts = [draw_part(table, rng) for _ in range(n_parts)]
    on_parts = [adjusted_rand_score(p.truth, cluster(method, p, p.frame)) for p in parts]
    refit = partial(cluster, method, table)
    on_refits = [steadiness(refit, table.frame, labels, rng) for _ in range(n_refits)]
    return {
        "ARI": adjusted_rand_score(table.truth, labels),
        "parts": pd.Series(on_parts, dtype=float).mean(),
        "steadiness": pd.Series(on_refits, dtype=float).mean(),
        "seconds": seconds,
    }


def other_cuts(table: Table) -> Iterator[tuple[str, float]]:
    model = PDFCluster().fit(table.frame)
    told = min(len(set(table.truth)), len(model.mode_strengths_))
    for name, cuts in (("told k", [told]), ("best suggested", model.suggested_cuts_)):
        scores = [adjusted_rand_score(table.truth, model.cut(k).labels_) for k in cuts]
        yield f"PDFCluster, {name}", max(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--parts", type=int, default=0, help="random parts scored per set")
    parser.add_argument("--refits", type=int, default=0, help="refits on 95%% of each set")
    args = parser.parse_args()
    tables = list(read_tables(args.folder))
    if not tables:
        parser.error(f"no FAMILY/NAME.parquet files under {args.folder}")
    warnings.simplefilter("ignore")  # the peers warn about convergence and separate components
    for method in args.methods:  # the first call compiles
        if method not in MIXED_PEERS:
            cluster(method, tables[0], tables[0].frame)

    rows = []
    for table in tables:
        names = {"family": table.family, "set": table.name}
        for method in args.methods:
            if table.family == "mixed" or method not in MIXED_PEERS:
                figures = measure(method, table, args.parts, args.refits)
                rows.append({**names, "method": method, **figures})
        rows += [{**names, "method": name, "ARI": ari} for name, ari in other_cuts(table)]
    runs = pd.DataFrame(rows)
    show(runs.pivot_table("ARI", "set", "method", sort=False))
    by_family = runs.pivot_table("ARI", "method", "family", sort=False)
    overall = (
        runs[~runs["method"].isin(MIXED_PEERS)]
        .drop(columns=["family", "set"])
        .groupby("method")
        .mean()
    )
    show(by_family.join(overall.dropna(axis="columns", how="all")))


if __name__ == "__main__":
    main()
