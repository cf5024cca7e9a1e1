"""The regressors' and the classifier's time to fit, and their error, on long and wide tables.

Four columns decide the response, and the rest are idle. The error is the root mean square, on fresh
rows, from the true mean or the true probability. Only names that 0.1.0 has are used, to compare.
"""

import argparse
import time
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scoring import show

from pdfclust import DensityClassifier, DensityRegressor, LocalLinearRegressor

ESTIMATORS = DensityRegressor, LocalLinearRegressor, DensityClassifier
SIZES = (10_000, 5), (1000, 50)
N_FRESH = 1000
NOISE = 0.5


def measure(estimator: type, size: tuple[int, int], is_correlated: bool, seed: int) -> dict:
    n_rows, n_columns = size
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + N_FRESH, n_columns))
    X += is_correlated * rng.normal(size=(len(X), 1))
    mean = np.sin(2 * X[:, 0]) + (X[:, 1] * X[:, 2] + X[:, 3]) / 2
    y = rng.normal(mean, NOISE)[:n_rows]
    is_classifier = estimator is DensityClassifier
    start = time.perf_counter()
    model = estimator().fit(X[:n_rows], y > 0 if is_classifier else y)
    seconds = time.perf_counter() - start
    if is_classifier:
        errors = model.predict_proba(X[n_rows:])[:, 1] - ndtr(mean[n_rows:] / NOISE)
    else:
        errors = model.predict(X[n_rows:]) - mean[n_rows:]
    return {
        "table": f"{n_rows:,} x {n_columns}" + ", correlated" * is_correlated,
        "estimator": estimator.__name__,
        "seconds": seconds,
        "error": np.sqrt(np.mean(errors**2)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    seeds = parser.parse_args().seeds
    for estimator in ESTIMATORS:  # compiles
        measure(estimator, (300, 12), True, 0)
    cases = product(ESTIMATORS, SIZES, (False, True), seeds)
    results = pd.DataFrame([measure(*case) for case in cases])
    for figure in ("seconds", "error"):
        show(results.pivot_table(figure, "table", "estimator", sort=False).rename_axis(figure))


if __name__ == "__main__":
    main()
