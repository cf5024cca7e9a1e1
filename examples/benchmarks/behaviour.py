"""The default clusterer on tables without clusters, olive oils and mixed tables."""

import argparse
import warnings

import numpy as np
import pandas as pd
from peers import MIXED_PEERS
from scoring import fill_noise, score, show
from simulated import independent_tables, latent_classes, mixed_table, unimodal
from sklearn.cluster import HDBSCAN
from sklearn.preprocessing import scale

from pdfclust import PDFCluster
from pdfclust.datasets import load_olive_oil, olive_oil_components


def one_cluster_rates(rng: np.random.Generator, repeats: int) -> None:
    runs = pd.DataFrame(
        {"one cluster": name, "n": n, "d": d, "rate": PDFCluster().fit(X).n_clusters_ == 1}
        for n in (50, 200, 1000, 10_000, 100_000)
        for d in (1, 2, 3, 5, 10, 30, 100)
        for _ in range(repeats if n <= 1000 else max(repeats // 10, 1))
        for name, X in unimodal(rng, n, d)
    )
    show(runs.pivot_table("rate", "one cluster", "n", margins=True))
    show(runs.pivot_table("rate", "one cluster", "d"))


def independent_columns(rng: np.random.Generator, repeats: int) -> None:
    runs = pd.DataFrame(
        {"independent columns": name, "n": n, "rate": PDFCluster().fit(X).n_clusters_ == 1}
        for n in (100, 500, 3000, 20_000)
        for d in (2, 4, 10, 30)
        for _ in range(repeats if n <= 500 else max(repeats // 4, 1))
        for name, X in independent_tables(rng, n, d)
    )
    show(runs.pivot_table("rate", "independent columns", "n", margins=True))


def olive_oils(rng: np.random.Generator, repeats: int) -> None:
    X, oils = np.asarray(olive_oil_components()), load_olive_oil().frame
    regions, areas = (pd.factorize(oils[name])[0] + 1 for name in ("region", "macro_area"))
    runs = []
    for kept in [np.arange(572), *(rng.permutation(572)[:515] for _ in range(5 * repeats))]:
        model = PDFCluster().fit(X[kept])
        runs.append(
            {
                "olive scores": "all rows" if len(kept) == 572 else "mean of 90% subsamples",
                "default, against regions": score(regions[kept], model.labels_),
                "3 is suggested": float(3 in model.suggested_cuts_),
                "cut(3), against areas": score(areas[kept], model.cut(3).labels_),
            }
        )
    show(pd.DataFrame(runs).groupby("olive scores").mean())


def mixed_scores(frame: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    one_hot = scale(pd.get_dummies(frame).astype(float))
    scores = {"PDFCluster": score(y, PDFCluster().fit_predict(frame))}
    for size in (5, 15, 50):
        labels = HDBSCAN(min_cluster_size=size, copy=True).fit_predict(one_hot)
        scores[f"HDBSCAN {size}"] = score(y, fill_noise(one_hot, labels))
    return scores | {name: score(y, peer(frame, y.max())) for name, peer in MIXED_PEERS.items()}


def mixed_tables(rng: np.random.Generator, repeats: int) -> None:
    runs = pd.DataFrame(
        {"signal": signal, **mixed_scores(*mixed_table(rng, signal))}
        for signal in ("continuous", "discrete", "both")
        for _ in range(max(repeats // 2, 1))  # the peers are slow
    )
    overlapping = pd.DataFrame(mixed_scores(*latent_classes(rng)) for _ in range(repeats))
    runs = pd.concat([runs, overlapping.assign(signal="overlapping classes")])
    table = runs.groupby("signal", sort=False).mean()
    show(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=101)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn about convergence
    for part in (one_cluster_rates, independent_columns, olive_oils, mixed_tables):
        part(np.random.default_rng(args.seed), args.repeats)
