"""Two Dask workers of 1 GB each: python examples/benchmarks/larger_than_memory.py [--quick]"""

import argparse
import resource
import sys
import time
from typing import Any

import dask.array as da
import dask.dataframe as dd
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


def mixed_rows(part: int, size: int) -> pd.DataFrame:
    rng, group = np.random.default_rng([1, part]), groups(part, size)
    plan = (group + (rng.random(size) < 0.1)) % 3
    columns = {
        "spend": rng.lognormal(2 * group, 0.3),
        "visits": rng.poisson(2 + 8 * group),
        "age": np.where(rng.random(size) < 0.05, np.nan, rng.normal(45, 10, size)),
        "plan": pd.Categorical.from_codes(plan, ["free", "basic", "full"]),
    }
    return pd.DataFrame(columns)


def embedded_rows(size: int, block_id: tuple[int, int]) -> np.ndarray:
    topics = np.random.default_rng(2).standard_normal((len(SHARES), 384), np.float32)
    X = np.random.default_rng([1, block_id[0]]).standard_normal((size, 384), np.float32)
    X += topics[groups(block_id[0], size)]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def n_right(labels: np.ndarray, block_id: tuple[int]) -> np.ndarray:
    """Labels are numbered by falling height, and the groups by falling share."""
    return np.array([(labels == groups(block_id[0], len(labels))).sum()])


def peak_megabytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)


def at_scale(client: Client, name: str, X: Any, n_rows: int, **options: int) -> pd.DataFrame:
    workers, start = set(client.nthreads()), time.perf_counter()
    model = fit_dask(PDFCluster(), X, **options)
    fitted = time.perf_counter()
    labels = predict_dask(model, X)
    labels = labels if isinstance(labels, da.Array) else labels.to_dask_array()
    right = labels.map_blocks(n_right, chunks=(1,), meta=np.empty(0, int))
    figures = {
        "in their own group": f"{right.sum().compute() / n_rows:.2%}",
        "fit (s)": fitted - start,
        "label (s)": time.perf_counter() - fitted,
        "clusters": model.n_clusters_,
        "worker peak (MB)": max(client.run(peak_megabytes).values()),
        "client peak (MB)": peak_megabytes(),
        "restarts": len(workers - set(client.nthreads())),
    }
    return pd.DataFrame(figures, pd.Index([f"{n_rows:,} x {name}"], name="rows"))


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
        size, wide_size = 10**6 // scale, 25_000 // scale
        mixed = dd.from_map(mixed_rows, range(40), size=size // 2)
        chunks = (wide_size,) * 200, (384,)
        wide = da.map_blocks(embedded_rows, wide_size, chunks=chunks, meta=np.empty((0, 0), "f4"))
        runs = [
            at_scale(client, "5", generate(100 * size, size, 5.0), 100 * size),
            at_scale(client, "4, mixed", mixed, 20 * size),
            at_scale(client, "384, float32", wide, 200 * wide_size, sample_size=20_000),
        ]
        show(pd.concat(runs))
        show(agreement(10**6 // scale))


if __name__ == "__main__":
    main()
