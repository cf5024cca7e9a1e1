"""PDFCluster beside scikit-learn's clusterers, on real tables and on shapes: ARI, time, pictures.

Methods marked * are told the number of clusters. The peers get standardised columns, DBSCAN gets
a radius from the data, and noise points take the label of the nearest clustered point.
"""

import argparse
import time
import warnings
from itertools import islice
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import cluster, datasets
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import scale

from pdfclust import PDFCluster
from pdfclust.datasets import load_olive_oil

Tables = dict[str, tuple[np.ndarray, np.ndarray]]
COLOURS = np.array(["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555"])


def real_tables() -> Tables:
    oils = load_olive_oil()
    return {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "olive regions": (np.asarray(oils.data), oils.frame["region"]),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
    }


def shapes(n: int) -> Tables:
    blobs, groups = datasets.make_blobs(n, random_state=170)
    return {
        "circles": datasets.make_circles(n, factor=0.5, noise=0.05, random_state=1),
        "moons": datasets.make_moons(n, noise=0.05, random_state=1),
        "unequal blobs": datasets.make_blobs(n, cluster_std=[1, 2.5, 0.5], random_state=170),
        "slanted blobs": (blobs @ [[0.6, -0.6], [-0.4, 0.8]], groups),
        "no structure": (np.random.default_rng(1).random((n, 2)), np.zeros(n)),
    }


def methods(Z: np.ndarray, k: int) -> dict[str, object]:
    radius = np.quantile(NearestNeighbors(n_neighbors=10).fit(Z).kneighbors()[0][:, -1], 0.8)
    return {
        "PDFCluster": PDFCluster(),
        "PDFCluster*": PDFCluster(k),
        "HDBSCAN": cluster.HDBSCAN(min_cluster_size=15, copy=True),
        "DBSCAN": cluster.DBSCAN(radius, min_samples=10),
        "OPTICS": cluster.OPTICS(min_samples=10, min_cluster_size=0.05),
        "MeanShift": cluster.MeanShift(bin_seeding=Z.shape[1] < 10),
        "KMeans*": cluster.KMeans(k, n_init=10, random_state=0),
        "Gaussians*": GaussianMixture(k, n_init=3, random_state=0),
        "Spectral*": cluster.SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
        "Ward*": cluster.AgglomerativeClustering(k),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("compare_sklearn.png"))
    parser.add_argument("--quick", action="store_true", help="a few small tables")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn about separate components and ties
    real, drawn = real_tables(), shapes(200 if args.quick else 1000)
    if args.quick:
        real, drawn = dict(islice(real.items(), 2)), dict(islice(drawn.items(), 1))
    data = real | drawn
    PDFCluster().fit(real["iris"][0])  # compiles, the first time
    figure, axes = plt.subplots(len(data), 10, figsize=(14, 1.4 * len(data)), layout="constrained")
    ari, milliseconds = pd.DataFrame(), pd.DataFrame()
    for row, (name, (X, y)) in zip(axes, data.items(), strict=True):
        Z = scale(X)
        view = Z if Z.shape[1] == 2 else PCA(2).fit_transform(Z)
        for ax, (method, model) in zip(row, methods(Z, len(set(y))).items(), strict=True):
            start = time.perf_counter()
            labels = model.fit_predict(X if isinstance(model, PDFCluster) else Z)
            milliseconds.loc[name, method] = 1000 * (time.perf_counter() - start)
            if 0 < (is_noise := labels < 0).sum() < len(Z):
                nearest = KNeighborsClassifier(1).fit(Z[~is_noise], labels[~is_noise])
                labels[is_noise] = nearest.predict(Z[is_noise])
            ari.loc[name, method] = adjusted_rand_score(y, labels)
            ax.scatter(*view.T, c=COLOURS[labels % len(COLOURS)], s=3, linewidths=0)
            ax.text(0.98, 0.02, f"{ari.loc[name, method]:.2f}", ha="right", transform=ax.transAxes)
            ax.set(xticks=[], yticks=[], title=method if name == next(iter(data)) else "")
        row[0].set_ylabel(name)
    ari.loc["mean, real"] = ari.loc[list(real)].mean()
    ari.loc["mean, shapes"] = ari.loc[list(drawn)].mean()
    print(f"Adjusted Rand index (* was told k)\n{ari.round(2).to_string()}\n")
    print(f"Milliseconds\n{milliseconds.round().astype(int).to_string()}")
    figure.savefig(args.output, dpi=80)
    print(f"Saved {args.output}")


if __name__ == "__main__":
    main()
