"""Time cross-validated fits to mixed tables beside statsmodels, and compare held-out errors.

Each table has two continuous columns, a count and a nominal column. Times are warm and cover the
fit. statsmodels is told the same column types and searches its bandwidths by the same criterion.

    python examples/benchmarks/mixed_estimators.py [--quick] [--seed N]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.nonparametric.kernel_density import KDEMultivariate
from statsmodels.nonparametric.kernel_regression import KernelReg

from pdfclust import DensityRegressor, JitteredDensity, LocalLinearRegressor

KINDS, VAR_TYPE, N_HELD_OUT = {2: "integer", 3: "nominal"}, "ccou", 2000
SHAPES = {"normal": stats.norm(), "skewed": stats.gamma(4, -2, 0.5), "heavy-tailed": stats.t(4)}


def draw_rows(n_rows: int, law: Any, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and the true log density at each."""
    shares = np.array([0.5, 0.3, 0.2])
    group = rng.choice(3, n_rows, p=shares)
    count_law = stats.binom(6, 0.25 + 0.15 * group)
    count, errors = count_law.rvs(random_state=rng), law.rvs((2, n_rows), random_state=rng)
    first = 1.5 * group + errors[0]
    rows = np.c_[first, 0.5 * count + np.sin(first) + errors[1], count, group]
    return rows, np.log(shares[group]) + count_law.logpmf(count) + law.logpdf(errors).sum(axis=0)


def true_mean(rows: np.ndarray) -> np.ndarray:
    return np.sin(rows[:, 0]) * (1 + (rows[:, 3] == 1)) + 0.5 * rows[:, 1] + np.sqrt(rows[:, 2])


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def compare_densities(shape: str, n_rows: int, rng: np.random.Generator) -> None:
    (rows, _), (new, truth) = (draw_rows(n, SHAPES[shape], rng) for n in (n_rows, N_HELD_OUT))
    ours, model = timed(lambda: JitteredDensity(discrete_features=KINDS).fit(rows))
    theirs, peer = timed(lambda: KDEMultivariate(rows, VAR_TYPE, bw="cv_ml"))
    scores = model.score_samples(new), np.log(peer.pdf(new))
    # statsmodels' density underflows at remote rows, which are left out for both.
    known = np.isfinite(scores[1])
    errors = " | ".join(f"{(truth - score)[known].mean():.3f}" for score in scores)
    print(f"| {shape} | {ours:.3f} | {theirs:.1f} | {theirs / ours:.0f}x | {errors} |", flush=True)


def compare_regressions(shape: str, n_rows: int, rng: np.random.Generator) -> None:
    rows, new = (draw_rows(n, SHAPES[shape], rng)[0] for n in (n_rows, N_HELD_OUT))
    y = true_mean(rows) + 0.5 * rng.normal(size=n_rows)
    ours, model = timed(lambda: LocalLinearRegressor(discrete_features=KINDS).fit(rows, y))
    theirs, peer = timed(lambda: KernelReg(y, rows, VAR_TYPE, reg_type="ll", bw="cv_ls"))
    constant = DensityRegressor(discrete_features=KINDS).fit(rows, y)
    means = model.predict(new), peer.fit(new)[0], constant.predict(new)
    errors = " | ".join(f"{np.sqrt(np.nanmean((m - true_mean(new)) ** 2)):.3f}" for m in means)
    print(f"| {shape} | {ours:.3f} | {theirs:.1f} | {theirs / ours:.0f}x | {errors} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="60 rows; a few seconds")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    n_rows, rng = 60 if arguments.quick else 500, np.random.default_rng(arguments.seed)
    shapes = list(SHAPES)[: 1 if arguments.quick else None]
    warnings.filterwarnings("ignore", category=RuntimeWarning)  # from statsmodels' searches
    warnings.filterwarnings("ignore", category=FutureWarning)
    JitteredDensity().fit(draw_rows(50, stats.norm(), rng)[0])

    print(f"### Density, {n_rows} x 4: Kullback-Leibler error on {N_HELD_OUT} new rows\n")
    print("| Errors | JitteredDensity (s) | KDEMultivariate (s) | Speed-up | Ours | statsmodels |")
    print("|---" * 6 + "|")
    for shape in shapes:
        compare_densities(shape, n_rows, rng)
    print(f"\n### Regression, {n_rows} x 4: root mean squared error from the true mean\n")
    print(
        "| Errors | LocalLinearRegressor (s) | KernelReg (s) | Speed-up | Ours | statsmodels "
        "| DensityRegressor |\n" + "|---" * 7 + "|"
    )
    for shape in shapes[:2]:
        compare_regressions(shape, n_rows, rng)


if __name__ == "__main__":
    main()
