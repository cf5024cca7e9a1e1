"""The process in which speed.py runs one method: arrays in, and times and labels out."""

import pickle
import sys
import time
from importlib import import_module

import numpy as np

METHODS = {
    "PDFCluster": "pdfclust",
    "hdbscan-rs": "hdbscan_rs",
    "fast_hdbscan": "fast_hdbscan",
    "hdbscan": "hdbscan",
    "scikit-learn": "sklearn.cluster",
    "EVoC": "evoc",
    "FlowSOM": "flowsom.models",
}


def fit(method: str, X: np.ndarray) -> tuple[float, np.ndarray]:
    module = import_module(METHODS[method])
    if method == "PDFCluster":
        model = module.PDFCluster()
    elif method == "EVoC":
        model = module.EVoC()
    elif method == "FlowSOM":
        model = module.FlowSOMEstimator(n_clusters=12, seed=0)  # as many as `cytometry` has
    else:
        extra = {"copy": True, "n_jobs": -1} if method == "scikit-learn" else {}
        model = module.HDBSCAN(min_samples=10, min_cluster_size=max(15, len(X) // 1000), **extra)
    start = time.perf_counter()
    labels = model.fit_predict(X)
    return time.perf_counter() - start, labels


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        pickle.dump(fit(sys.argv[1], pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.flush()
