"""Every public call, at a usual size and ten times it, on several kinds of table, beside a peer."""

import argparse
import io
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fast_hdbscan
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde
from scoring import show
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_samples
from sklearn.preprocessing import scale

import pdfclust as pc
from pdfclust import diagnostics, plot

KINDS = ("plain", "wide", "tied", "mixed", "weighted", "300 clusters")
Call = Callable[[], Any]


def make_case(kind: str, n: int) -> SimpleNamespace:
    rng = np.random.default_rng(n)
    d, k, box = 30 if kind == "wide" else 4, *((300, 70) if kind == KINDS[-1] else (6, 10))
    values, y = make_blobs(n, d, centers=k, center_box=(-box, box), random_state=7)
    X = pd.DataFrame(values.round() if kind == "tied" else values).add_prefix("x")
    if kind == "mixed":
        X["kind"] = pd.Categorical(np.where(rng.random(n) < 0.8, y % 3, rng.integers(0, 3, n)))
        X["count"] = rng.poisson(1 + y)
    weights = rng.lognormal(5, 0.7, n) if kind == "weighted" else None
    scaled = np.ascontiguousarray(scale(pd.get_dummies(X).astype(float)))
    return SimpleNamespace(kind=kind, X=X, y=y, w=weights, Z=scaled)


def drawn(draw: Callable[..., Any], *arguments: Any) -> Call:
    def call() -> None:
        figure = Figure()
        draw(*arguments, ax=figure.subplots())
        figure.savefig(io.BytesIO())

    return call


def clustering_calls(c: SimpleNamespace, folder: Path) -> Iterator[tuple[str, Call, Call | None]]:
    """Each call, with its peer if it has one."""
    X, w, model, file = c.X, c.w, pc.PDFCluster(), folder / "model"
    peer = fast_hdbscan.HDBSCAN(min_samples=10, min_cluster_size=max(15, len(X) // 1000))
    yield "PDFCluster.fit", lambda: model.fit(X, sample_weight=w), lambda: peer.fit(c.Z)
    yield "predict", lambda: model.predict(X), None
    yield "predict_proba", lambda: model.predict_proba(X), None
    yield "score_samples", lambda: model.score_samples(X), None
    yield "cut, then tree_", lambda: model.cut().tree_, None
    yield "save, then load", lambda: (pc.save(model, file), pc.load(file)), None
    labels = model.labels_
    yield "summary", lambda: diagnostics.summary(model, w), None
    yield "profile", lambda: diagnostics.profile(X, labels, sample_weight=w), None
    yield "stability", lambda: diagnostics.stability(model, X, sample_weight=w), None
    yield "valley_score", lambda: diagnostics.valley_score(model, X), None
    yield (
        "density_silhouette",
        lambda: pc.density_silhouette(X, labels, sample_weight=w),
        lambda: silhouette_samples(c.Z, c.y),
    )
    for draw in (plot.tree, plot.mode_function, plot.mode_strengths, plot.valleys):
        yield f"plot.{draw.__name__}", drawn(draw, model), None
    yield "valleys", lambda: diagnostics.valleys(model), None
    yield "plot.cluster_map", drawn(plot.cluster_map, model, X), None
    yield "plot.pairs", drawn(plot.pairs, model, X), None
    yield "plot.silhouette", drawn(plot.silhouette, np.tanh(c.Z[:, 0]), labels), None
    yield "plot.report", lambda: plot.report(model, X, sample_weight=w), None


def density_calls(c: SimpleNamespace, folder: Path) -> Iterator[tuple[str, Call, Call | None]]:
    X, w, numbers = c.X, c.w, c.X.select_dtypes("float")
    kde, few, array = pc.KDE(), X.iloc[:, :4], numbers.to_numpy().T
    yield (
        "KDE.fit, score_samples",
        lambda: kde.fit(numbers, sample_weight=w).score_samples(numbers),
        lambda: gaussian_kde(array, weights=w)(array),
    )
    yield 'KDE("cv").fit', lambda: pc.KDE("cv").fit(numbers, sample_weight=w), None
    yield "KDE.sample", lambda: kde.sample(len(X)), lambda: gaussian_kde(array).resample(len(X))
    yield "KDE.grid", lambda: kde.grid([0, 1]), None
    yield "KDE.log_density_levels", lambda: kde.log_density_levels(0.9), None
    yield "plot.density", drawn(plot.density, kde), None
    yield "cell_weights", lambda: pc.cell_weights(few, sample_weight=w), None
    table = pc.frequency_table(few, bins=5)
    yield "frequency_table", lambda: pc.frequency_table(few, sample_weight=w), None
    yield "fit_loglinear (5^4 cells)", lambda: pc.fit_loglinear(table), None
    yield "plot.cells", drawn(plot.cells, pc.fit_loglinear(table)), None
    line = np.c_[np.arange(len(X) - 1), np.arange(1, len(X))]
    yield "cluster_tree", lambda: pc.cluster_tree(c.Z[:, 0], line), None
    yield "published().fit, 2 columns", lambda: pc.PDFCluster.published().fit(array[:2].T), None
    yield "jitter", lambda: pc.jitter(X), None
    if c.kind not in ("plain", "mixed"):  # the rest take seconds each
        return
    rows = {pc.VineKDE: numbers, pc.JitteredDensity: X}
    for make in (pc.VineKDE, pc.JitteredDensity):
        yield (
            f"{make.__name__}.fit, score_samples",
            lambda make=make: make().fit(rows[make], sample_weight=w).score_samples(rows[make]),
            None,
        )
    for make in (pc.DensityClassifier, pc.DensityRegressor, pc.LocalLinearRegressor):
        y = c.y % 3 if make is pc.DensityClassifier else c.y + np.sin(c.Z[:, 0])
        yield (
            f"{make.__name__}.fit, predict",
            lambda make=make, y=y: make().fit(X, y, sample_weight=w).predict(X),
            None,
        )


def seconds(call: Call) -> float:
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(calls: Callable[..., Any], n: int, kinds: list[str], folder: Path) -> None:
    """Peers run at the smaller size only, as two of them are quadratic."""
    for _, call, peer in calls(make_case("plain", 1000), folder):  # compiles
        call(), peer and peer()
    cells: dict[str, dict[str, str]] = {}
    for kind in kinds:
        sizes = (calls(make_case(kind, size), folder) for size in (n, 10 * n))
        for (name, small, peer), (_, large, _) in zip(*sizes, strict=True):
            cell = f"{seconds(small):.2g} / {seconds(large):.2g}"
            cells.setdefault(name, {})[kind] = cell + (f" ({seconds(peer):.2g})" if peer else "")
    show(pd.DataFrame(cells).T.fillna("").rename_axis(f"seconds at {n:,} / {10 * n:,} rows (peer)"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="a fifth of it for the densities")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        measure(clustering_calls, args.rows, args.kinds, Path(scratch))
        measure(density_calls, args.rows // 5, args.kinds, Path(scratch))
