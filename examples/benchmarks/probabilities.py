"""`predict_proba` against the true posterior: python examples/benchmarks/probabilities.py

Each table holds two or three overlapping groups. The scores are taken on fresh rows.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from scoring import show
from simulated import rotation
from sklearn.mixture import GaussianMixture
from tqdm import tqdm

from pdfclust import PDFCluster

FRESH_ROWS = 10_000


class Law(NamedTuple):
    """A group's distribution about its centre."""

    draw: Callable[[np.random.Generator, int], np.ndarray]
    log_density: Callable[[np.ndarray], np.ndarray]


def independent(margins: list[Any], axes: np.ndarray) -> Law:
    """Independent margins along the rows of `axes`."""
    inverse, log_volume = np.linalg.inv(axes), np.linalg.slogdet(axes)[1]

    def draw(rng: np.random.Generator, n: int) -> np.ndarray:
        return np.transpose([margin.rvs(n, random_state=rng) for margin in margins]) @ axes

    def log_density(X: np.ndarray) -> np.ndarray:
        columns = zip(margins, (X @ inverse).T, strict=True)
        return sum(margin.logpdf(column) for margin, column in columns) - log_volume

    return Law(draw, log_density)


def centred(family: Any, shape: float) -> Any:
    return family(shape, -family.mean(shape) / family.std(shape), 1 / family.std(shape))


def student(d: int) -> Law:
    law = stats.multivariate_t(np.zeros(d), 0.7 * np.eye(d), df=4)
    return Law(lambda rng, n: law.rvs(n, rng).reshape(n, d), law.logpdf)


def tilted(rng: np.random.Generator, d: int) -> Law:
    deviations = np.r_[rng.uniform(0.7, 1.3, min(d, 3)), np.ones(max(d - 3, 0))]
    return independent([stats.norm()] * d, deviations[:, None] * rotation(rng, d))


def skewed(margin: Any, d: int) -> Law:
    return independent([margin, *[stats.norm()] * (d - 1)], np.eye(d))


FAMILIES = {
    "normal": lambda rng, d: independent([stats.norm()] * d, np.eye(d)),
    "normal, tilted": tilted,
    "skew-normal": lambda rng, d: skewed(centred(stats.skewnorm, 4), d),
    "log-normal": lambda rng, d: skewed(centred(stats.lognorm, 0.35), d),
    "Student t": lambda rng, d: student(d),
    "t in each column": lambda rng, d: independent([stats.t(4, scale=0.8)] * d, np.eye(d)),
}


class Problem(NamedTuple):
    X: np.ndarray
    fresh: np.ndarray
    truth: np.ndarray
    posterior: np.ndarray


def make_problem(family: str, d: int, k: int, n: int, gap: float, seed: int) -> Problem:
    rng = np.random.default_rng([seed, d, k])
    laws = [FAMILIES[family](rng, d) for _ in range(k)]
    triangle = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    places = np.arange(k)[:, None] if d == 1 else triangle[:k] @ np.eye(2, d)
    shares = rng.dirichlet(np.full(k, 15))
    truth = rng.choice(k, n + FRESH_ROWS, p=shares)
    X = float(gap) * places[truth]
    for group, law in enumerate(laws):
        X[truth == group] += law.draw(rng, int(np.sum(truth == group)))
    log_joint = [law.log_density(X[n:] - gap * at) for law, at in zip(laws, places, strict=True)]
    posterior = softmax(np.transpose(log_joint) + np.log(shares), axis=1)
    X = X @ rotation(rng, d)
    return Problem(X[:n], X[n:], truth[n:], posterior)


def log_loss(probabilities: np.ndarray, truth: np.ndarray) -> float:
    return -np.log(probabilities[np.arange(len(truth)), truth].clip(1e-15)).mean()


def judge(probabilities: np.ndarray, problem: Problem) -> tuple[float, float]:
    """The log loss over the true posterior's, and the calibration error in ten bins."""
    truth = problem.truth
    matched = linear_sum_assignment(-np.eye(truth.max() + 1)[truth].T @ probabilities)[1]
    probabilities = probabilities[:, matched]
    confidence = probabilities.max(axis=1)
    excess = confidence - (probabilities.argmax(axis=1) == truth)
    error = np.abs(np.bincount((confidence * 9.999).astype(int), excess)).sum() / len(truth)
    return log_loss(probabilities, truth) / log_loss(problem.posterior, truth), error


def run(n: int, gap: float, seed: int) -> Iterator[dict[str, Any]]:
    for family, d, k in tqdm(list(product(FAMILIES, (1, 2, 5, 20, 50), (2, 3)))):
        problem = make_problem(family, d, k, n, gap, seed)
        model = PDFCluster(k).fit(problem.X)
        ratio, error = judge(model.predict_proba(problem.fresh), problem)
        mixture = GaussianMixture(k, n_init=3, random_state=0).fit(problem.X)
        yield {
            "family": family,
            "columns": d,
            "found unaided": float(model.suggested_cuts_[0] == k),
            "log loss ratio": ratio,
            "within 1.25": float(ratio <= 1.25),
            "calibration error": error,
            "under 0.02": float(error < 0.02),
            "ratio of a Gaussian mixture": judge(mixture.predict_proba(problem.fresh), problem)[0],
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--gap", type=float, default=4.0, help="between centres, in deviations")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    results = pd.DataFrame(run(args.rows, args.gap, args.seed))
    show(results.drop(columns="columns").groupby("family", sort=False).mean())
    show(results.drop(columns="family").groupby("columns").mean())
