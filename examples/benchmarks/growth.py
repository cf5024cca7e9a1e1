"""How a fit grows with the clusters and the categories, and the time of one row, and a report."""

from collections.abc import Callable
from functools import partial
from timeit import repeat
from typing import Any

import hdbscan
import numpy as np
import pandas as pd
from scoring import score, show
from simulated import Labelled, blobs

from pdfclust import PDFCluster, plot


def small_clusters(rng: np.random.Generator, n_clusters: int) -> Labelled:
    cluster = np.arange(n_clusters).repeat(20)
    return rng.normal(rng.normal(0, 4, (n_clusters, 20))[cluster]), cluster + 1


def categories(rng: np.random.Generator, n_columns: int) -> Labelled:
    """3000 rows of four classes, each with a favourite among the five levels of every column."""
    group = rng.integers(4, size=3000)
    favourite = rng.integers(5, size=(4, n_columns))[group]
    codes = np.where(
        rng.random(favourite.shape) < 0.4, favourite, rng.integers(5, size=favourite.shape)
    )
    return pd.DataFrame(codes).astype("category"), group + 1


def seconds(call: Callable[[], object]) -> float:
    return min(repeat(call, number=1, repeat=3))


def growth() -> pd.DataFrame:
    rows = {}
    for name, make, size in [
        ("clusters of 20 rows in 20 columns", small_clusters, 100),
        ("categorical columns", categories, 30),
    ]:
        times, model = [], PDFCluster()
        for count in (size, 10 * size):
            X, truth = make(np.random.default_rng(count), count)
            times.append(seconds(partial(model.fit, X)))
        row = *times, times[1] / times[0], score(truth, model.labels_)
        rows[f"{size}, then {10 * size} {name}"] = row
    columns = ["seconds", "then", "ratio", "ARI of the larger"]
    return pd.DataFrame(rows, columns).T.rename_axis("table")


def one_row() -> pd.DataFrame:
    """The mean over fresh rows, as those near a border take longer."""
    rows = {}
    for d in (2, 5, 30):
        X, _ = blobs(np.random.default_rng(d), 10_000, d)
        peer = hdbscan.HDBSCAN(min_cluster_size=20, min_samples=10, prediction_data=True).fit(X)
        times = {}
        for kind, table in ("array", X), ("DataFrame", pd.DataFrame(X).add_prefix("x")):
            fresh = [table[row : row + 1] + 0.1 for row in range(0, len(X), 25)]
            calls = {
                "predict": PDFCluster().fit(table).predict,
                "hdbscan": partial(hdbscan.approximate_predict, peer),
            }
            for name, call in calls.items():
                in_all = seconds(partial(call_on_each, call, fresh))
                times[f"{name}, {kind} (ms)"] = 1e3 * in_all / len(fresh)
        rows[d] = times
    return pd.DataFrame(rows).T.rename_axis("columns")


def call_on_each(call: Callable[[Any], object], inputs: list) -> None:
    for given in inputs:
        call(given)


def reports() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    sizes = (300, 4), (10_000, 5), (1_000_000, 5), (30_000, 384)
    tables = {f"{n:,} x {d}": blobs(rng, n, d)[0] for n, d in sizes}
    tables["3,000 x 30 categories"] = categories(rng, 30)[0]
    tables["300 clusters"] = small_clusters(rng, 300)[0]
    rows = {}
    for name, X in tables.items():
        model = PDFCluster()
        fit, report = seconds(partial(model.fit, X)), seconds(partial(plot.report, model, X))
        rows[name] = {"fit (s)": fit, "report (s)": report, "ratio": report / fit}
    return pd.DataFrame(rows).T.rename_axis("table")


if __name__ == "__main__":
    show(growth())
    show(one_row())
    show(reports())
