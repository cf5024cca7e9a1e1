"""The clusterers that people use on real tables, each after the preparation that it is given there.

Gaps take the median or the commonest value, and categories are one-hot. Columns are standardised
unless they share a unit, as those of embeddings and of cells' components do.
Noise points take the label of the nearest clustered point.
"""

import random

import fast_hdbscan
import igraph
import numpy as np
import pandas as pd
import umap
from kmodes.kmodes import KModes
from kmodes.kprototypes import KPrototypes
from scoring import fill_noise
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from stepmix import StepMix

ONE_UNIT = ("cells", "embeddings")
MIXTURE_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 30)


def filled(frame: pd.DataFrame) -> pd.DataFrame:
    usual = {
        name: column.median() if column.dtype.kind == "f" else column.mode().iloc[0]
        for name, column in frame.loc[:, frame.isna().any()].items()
    }
    return frame.fillna(usual)


def as_numbers(frame: pd.DataFrame, family: str) -> np.ndarray:
    X = pd.get_dummies(filled(frame)).to_numpy(float)
    return np.ascontiguousarray(X if family in ONE_UNIT else scale(X))


def reduced(X: np.ndarray, most: int = 50) -> np.ndarray:
    if min(X.shape) <= most:
        return X
    return np.ascontiguousarray(PCA(most, random_state=0).fit_transform(X))


def hdbscan(X: np.ndarray, smallest: int | None = None) -> np.ndarray:
    X = reduced(X)
    smallest = smallest or max(len(X) // 200, 15)
    model = fast_hdbscan.HDBSCAN(min_cluster_size=smallest, min_samples=10)
    return fill_noise(X, model.fit_predict(X))


def plscan(X: np.ndarray) -> np.ndarray:
    X = reduced(X)
    return fill_noise(X, fast_hdbscan.PLSCAN().fit_predict(X))


def mixture(X: np.ndarray) -> np.ndarray:
    X = reduced(X, 15)
    fits = [GaussianMixture(k, reg_covar=1e-4, random_state=0).fit(X) for k in MIXTURE_SIZES]
    return min(fits, key=lambda fit: fit.bic(X)).predict(X)


def leiden(X: np.ndarray, resolution: float) -> np.ndarray:
    edges = np.transpose(kneighbors_graph(reduced(X), 15).nonzero())
    graph = igraph.Graph(len(X), edges).simplify()
    random.seed(0)  # igraph draws from Python's generator
    return np.array(graph.community_leiden("modularity", resolution=resolution).membership)


def umap_hdbscan(X: np.ndarray, family: str) -> np.ndarray:
    X = X if family == "embeddings" else reduced(X)
    # A seed would confine UMAP to one thread, and be unfair to its time.
    layout = umap.UMAP(n_neighbors=15, n_components=min(X.shape[1], 5), min_dist=0).fit_transform(X)
    return hdbscan(layout.astype(float), max(len(X) // 100, 10))


def latent_classes(frame: pd.DataFrame) -> np.ndarray:
    """The best by BIC of 1 to 8 classes, with numbers in quartiles and gaps left as they are."""
    codes = frame.apply(lambda column: pd.factorize(in_few_levels(column))[0])
    codes = codes.where(codes >= 0).to_numpy(float)
    settings = {"abs_tol": 1e-4, "verbose": 0, "progress_bar": 0, "random_state": 0}
    fits = [StepMix(k, measurement="categorical_nan", n_init=3, **settings) for k in range(1, 9)]
    return min(fits, key=lambda model: model.fit(codes).bic(codes)).predict(codes)


def in_few_levels(column: pd.Series) -> pd.Series:
    is_fine = is_number(column) and column.nunique() > 5
    return pd.qcut(column.astype(float), 4, duplicates="drop") if is_fine else column


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def prototypes(frame: pd.DataFrame, k: int) -> np.ndarray:
    """k-prototypes, which is k-modes without numbers and k-means without categories."""
    frame = filled(frame)
    numbers = frame.loc[:, [is_number(column) for _, column in frame.items()]]
    codes = frame.drop(columns=numbers.columns).apply(lambda column: pd.factorize(column)[0])
    if numbers.empty:
        return KModes(k, n_init=3, random_state=0).fit_predict(codes)
    if codes.empty:
        return k_means(scale(numbers), k)
    categorical = list(range(numbers.shape[1], frame.shape[1]))
    model = KPrototypes(k, n_init=3, random_state=0)
    return model.fit_predict(np.c_[scale(numbers), codes], categorical=categorical)


def k_means(X: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, n_init=10, random_state=0).fit_predict(X)


#: Each takes the numbers, the family and the number of classes.
PEERS = {
    "UMAP, HDBSCAN": lambda X, family, k: umap_hdbscan(X, family),
    "Leiden 1": lambda X, family, k: leiden(X, 1.0),
    "Leiden 0.2": lambda X, family, k: leiden(X, 0.2),
    "Mixture by BIC": lambda X, family, k: mixture(X),
    "PLSCAN": lambda X, family, k: plscan(X),
    "HDBSCAN": lambda X, family, k: hdbscan(X),
    "k-means, told k": lambda X, family, k: k_means(X, k),
}
#: Each takes a mixed table as it is, and the number of classes.
MIXED_PEERS = {
    "Latent classes by BIC": lambda frame, k: latent_classes(frame),
    "k-prototypes, told k": prototypes,
}
