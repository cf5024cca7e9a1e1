"""Time KDE beside SciPy, scikit-learn and KDEpy, on standard normal rows with equal bandwidths.

Times are warm, and cover fitting and evaluation. scikit-learn scores a subset of the queries, and
its scoring time is scaled up. Needs the `benchmark` extra.

    python examples/benchmarks/density.py [--quick]

held_out.py compares their accuracy on real tables.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from KDEpy import FFTKDE
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity

from pdfclust import KDE

RTOL = 1e-3


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least time of the calls, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def normal_rows(n_rows: int, n_columns: int, seed: int = 0) -> tuple[np.ndarray, float]:
    """The rows, and Scott's bandwidth for them."""
    rows = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return rows, n_rows ** (-1 / (n_columns + 4))


def exact(n_rows: int) -> None:
    (rows, width), (queries, _) = normal_rows(n_rows, 5), normal_rows(n_rows, 5, seed=1)
    # SciPy scales its kernel by the covariance; on whitened rows that is our product kernel.
    rows = rows @ np.linalg.inv(np.linalg.cholesky(np.cov(rows.T))).T
    ours, found = timed(lambda: KDE(width).fit(rows).score_samples(queries), 3)
    peer, expected = timed(lambda: gaussian_kde(rows.T, width)(queries.T), 2)
    error = np.abs(np.exp(found) / expected - 1).max()
    learnt, _ = timed(lambda: KDE().fit(rows).score_samples(queries), 3)
    times = f"{ours:.3f} | {learnt:.3f} | {peer:.2f}"
    print(f"| {n_rows:,} | 5 | {times} | {peer / ours:.0f}x | {error:.0e} |")


def bounded(n_rows: int, n_columns: int, n_subset: int) -> None:
    (rows, width), (queries, _) = normal_rows(n_rows, n_columns), normal_rows(n_rows, n_columns, 1)
    ours, found = timed(lambda: KDE(width, rtol=RTOL).fit(rows).score_samples(queries), 2)
    building, model = timed(lambda: KernelDensity(bandwidth=width, rtol=RTOL).fit(rows))
    scoring, _ = timed(lambda: model.score_samples(queries[:n_subset]))
    peer = building + scoring * n_rows / n_subset
    error = np.abs(np.expm1(found - KDE(width).fit(rows).score_samples(queries))).max()
    print(
        f"| {n_rows:,} | {n_columns} | {ours:.2f} | {peer:.1f} | {peer / ours:.0f}x | {error:.0e} |"
    )


def on_grid(n_rows: int, n_columns: int, n_points: int) -> None:
    rows, width = normal_rows(n_rows, n_columns)
    ours, grid = timed(lambda: KDE(width).fit(rows).grid(n_points=n_points), 15)
    fitted = KDE(width).fit(rows)
    alone, _ = timed(lambda: fitted.grid(n_points=n_points), 15)
    peer, _ = timed(lambda: FFTKDE(bw=width).fit(rows).evaluate(n_points), 15)
    some = tuple(np.random.default_rng(0).integers(n_points, size=(n_columns, 300)))
    points = np.column_stack([axis[at] for axis, at in zip(grid.axes, some, strict=True)])
    expected = np.exp(fitted.score_samples(points))
    error = np.abs(grid.density[some] - expected).max() / grid.density.max()
    size = " x ".join([str(n_points)] * n_columns)
    times = " | ".join(f"{seconds * 1e3:.2f}" for seconds in (alone, ours, peer))
    print(f"| {n_rows:,} | {size} | {times} | {peer / ours:.1f}x | {error:.0e} |")


def header(title: str, *names: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="small sizes; a few seconds")
    quick = parser.parse_args().quick
    warm, _ = normal_rows(3000, 2)
    KDE(rtol=RTOL).fit(warm).score_samples(warm)

    rest = "Speed-up", "Largest relative error"
    header(
        "Exact sums",
        "Rows and queries",
        "Columns",
        "KDE (s)",
        "KDE(), learnt (s)",
        "SciPy (s)",
        *rest,
    )
    exact(2000 if quick else 20_000)
    n_rows, n_subset = (5000, 200) if quick else (100_000, 4000)
    peer = f"scikit-learn (s, scaled from {n_subset} queries)"
    header(f"Sums with rtol={RTOL}", "Rows and queries", "Columns", "KDE (s)", peer, *rest)
    for n_columns in (2, 3, 5):
        bounded(n_rows, n_columns, n_subset)
    times = "grid alone (ms)", "fit and grid (ms)", "FFTKDE (ms)"
    header("Grids", "Rows", "Grid", *times, "Speed-up with fit", "Error over the peak")
    for n_rows in (1000,) if quick else (1000, 100_000, 1_000_000):
        on_grid(n_rows, 1, 1024)
        on_grid(n_rows, 2, 256)


if __name__ == "__main__":
    main()
