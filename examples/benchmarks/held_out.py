"""Held-out log density on real tables, beside SciPy, scikit-learn and a Gaussian mixture.

FOLDER is as for real_data.py. Each numeric table of up to 40 columns is split two to one, with at
most 4000 rows to fit and 1500 to score. The lowest 2% of each method's scores are left out.
"""

import argparse
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from labelled import read_tables
from scipy.stats import gaussian_kde
from scoring import show
from sklearn.base import BaseEstimator
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KernelDensity

from pdfclust import KDE, JitteredDensity, PDFCluster

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def validated(model: BaseEstimator, **settings: Any) -> Scorer:
    """A peer on standardised columns, with the settings that do best on a fifth of the rows."""

    def score(rows: np.ndarray, new: np.ndarray) -> np.ndarray:
        mean, spread = rows.mean(axis=0), rows.std(axis=0)
        search = GridSearchCV(
            model,
            settings,
            scoring=lambda fitted, X: trimmed_mean(fitted.score_samples(X)),
            cv=ShuffleSplit(1, test_size=0.2, random_state=0),
        )
        search.fit((rows - mean) / spread)
        return search.score_samples((new - mean) / spread) - np.log(spread).sum()

    return score


METHODS: dict[str, Scorer] = {
    "SciPy": lambda rows, new: gaussian_kde(rows.T).logpdf(new.T),
    "KDE()": lambda rows, new: KDE().fit(rows).score_samples(new),
    'KDE("cv")': lambda rows, new: KDE("cv").fit(rows).score_samples(new),
    "JitteredDensity()": lambda rows, new: JitteredDensity().fit(rows).score_samples(new),
    # With one leaf, as the tree's sums are poor in the tails.
    "scikit-learn": validated(KernelDensity(leaf_size=4000), bandwidth=np.geomspace(0.02, 1, 12)),
    "Gaussian mixture": validated(
        GaussianMixture(random_state=0),
        n_components=[1, 2, 3, 5, 8, 12, 20],
        reg_covar=[1e-10, 1e-4, 1e-2],
    ),
}


def trimmed_mean(scores: np.ndarray) -> float:
    return np.sort(scores)[len(scores) // 50 :].mean()


def split(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = frame.dropna().sample(frac=1, random_state=seed)
    n_fitted = min(len(frame) * 2 // 3, 4000)
    frame = frame.loc[:, frame[:n_fitted].nunique() > 1]
    return frame[:n_fitted], frame[n_fitted:][:1500]


def against_scipy(rows: np.ndarray, new: np.ndarray) -> pd.Series:
    """Nats per column over SciPy's; NaN where that refuses collinear columns."""
    scores = pd.Series(np.nan, list(METHODS))
    for name, score in METHODS.items():
        with suppress(np.linalg.LinAlgError if name == "SciPy" else ()):
            scores[name] = trimmed_mean(score(rows, new)) / rows.shape[1]
    return scores.drop("SciPy") - scores["SciPy"]


def gain_of_cell_weights(rows: pd.DataFrame, new: pd.DataFrame) -> float:
    """In the clusterer's own density, in nats per row."""
    weighted, plain = (PDFCluster(interaction_order=order).fit(rows) for order in ("auto", None))
    return trimmed_mean(weighted.score_samples(new)) - trimmed_mean(plain.score_samples(new))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the mixtures warn about convergence
    margins, gains = {}, []
    for table in read_tables(args.folder):
        rows, new = split(table.frame, args.seed)
        gains.append({"sets": table.family, "gain": gain_of_cell_weights(rows, new)})
        if rows.select_dtypes("number").shape[1] == rows.shape[1] <= 40:
            margins[table.name] = against_scipy(rows.to_numpy(float), new.to_numpy(float))
    found = pd.DataFrame(margins).T.rename_axis("nats per column over SciPy")
    show(found)
    show(found.agg(["mean", "median", "min"]).rename_axis(found.index.name))
    by_family = pd.DataFrame(gains).groupby("sets")["gain"]
    helped = ("share helped", lambda gain: (gain > 0).mean())
    show(by_family.agg([("nats per row from cell weights", "mean"), helped]))


if __name__ == "__main__":
    main()
