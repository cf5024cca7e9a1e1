"""Two Dask workers of 1 GB each: python examples/benchmarks/larger_than_memory.py [--quick]"""

import argparse
import resource
import sys
import time

import dask.array as da
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from scoring import show
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster
from pdfclust.io import fit_dask, predict_dask

SHARES = [0.6, 0.3, 0.1]


def groups(part: int, size: int) -> np.ndarray:
    return np.random.default_rng([0, part]).choice(len(SHARES), size, p=SHARES)


def rows(size: int, shift: float, block_id: tuple[int, int]) -> np.ndarray:
    noise = np.random.default_rng([1, block_id[0]]).normal(size=(size, 5))
    return noise + shift * np.eye(5)[groups(block_id[0], size)]


def generate(n_rows: int, size: int, shift: float) -> da.Array:
    """Three normal groups in five columns, made anew whenever a partition is needed."""
    chunks = ((size,) * (n_rows // size), (5,))
    return da.map_blocks(rows, size, shift, chunks=chunks, meta=np.empty((0, 0)))


def n_right(labels: np.ndarray, block_id: tuple[int]) -> np.ndarray:
    """Labels are numbered by falling height, and the groups by falling share."""
    return np.array([(labels == groups(block_id[0], len(labels))).sum()])


def peak_megabytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)


def at_scale(client: Client, n_rows: int, size: int) -> pd.DataFrame:
    X, workers, start = generate(n_rows, size, 5.0), set(client.nthreads()), time.perf_counter()
    model = fit_dask(PDFCluster(), X)
    fitted = time.perf_counter()
    right = predict_dask(model, X).map_blocks(n_right, chunks=(1,), meta=np.empty(0, int))
    figures = {
        "in their own group": f"{right.sum().compute() / n_rows:.2%}",
        "fit (s)": fitted - start,
        "label (s)": time.perf_counter() - fitted,
        "clusters": model.n_clusters_,
        "worker peak (MB)": max(client.run(peak_megabytes).values()),
        "client peak (MB)": peak_megabytes(),
        "restarts": len(workers - set(client.nthreads())),
    }
    return pd.DataFrame(figures, pd.Index([f"{n_rows:,} x 5"], name="rows"))


def agreement(n_rows: int) -> pd.DataFrame:
    table = []
    for shift in (5.0, 4.0, 3.0):
        X = generate(n_rows, n_rows // 10, shift)
        labels = predict_dask(fit_dask(PDFCluster(), X, sample_size=n_rows // 2), X).compute()
        whole = X.compute()
        in_memory = PDFCluster().fit_predict(whole)
        # How far two fits in memory differ, which no way of sampling can be expected to beat.
        again = PDFCluster().fit(whole[n_rows // 100 :]).predict(whole)
        truth = np.concatenate([groups(part, n_rows // 10) for part in range(10)])
        pairs = (labels, in_memory), (again, in_memory), (labels, truth), (in_memory, truth)
        table.append((f"{shift * 2**0.5:.1f}", *(adjusted_rand_score(*pair) for pair in pairs)))
    distance = f"distance between centres ({n_rows:,} rows)"
    columns = [distance, "ARI: Dask, memory", "99% of rows, memory", "Dask, truth", "memory, truth"]
    return pd.DataFrame(table, columns=columns).set_index(distance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a hundredth of the rows")
    scale = 100 if parser.parse_args().quick else 1
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, memory_limit="1GB", **local) as cluster,
        Client(cluster) as client,
    ):
        show(at_scale(client, 10**8 // scale, 10**6 // scale))
        show(agreement(10**6 // scale))


if __name__ == "__main__":
    main()
