"""Section 5 of Nagler's paper: diagnosing retinopathy from a joint density of mixed columns.

FILE is messidor_features.arff, from Antal and Hajdu (2014), Diabetic Retinopathy Debrecen, UCI
Machine Learning Repository, doi:10.24432/C5XP4P.

    python examples/retinopathy.py FILE      # prints pooled 10-fold AUCs and draws the ROC curves
    python examples/retinopathy.py --tiny    # seconds, on made-up rows, to see that it runs
"""

import argparse
import time
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib.figure import Figure
from scipy.io import arff
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdfclust import DensityClassifier, VineKDE

BINARY, COUNTS, N_FEATURES = [0, 1, 18], [2, 3, 4, 5, 6, 7], 19


class LiRacine(ClassifierMixin, BaseEstimator):
    """The paper's baseline: a product kernel density of the features and a binary class.

    Kernels are Gaussian for continuous columns and lambda^|difference| for discrete ones, with
    bandwidths of the best leave-one-out likelihood (Li and Racine 2003). Each kernel is
    exp(-rate * distance) over its total, so one search on the log rates covers all three kinds.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.rows_ = np.unique(y), np.c_[X, y]
        distances = self._distances(self.rows_)
        flat, binary = distances.reshape(len(distances), -1), [*BINARY, N_FEATURES]

        def loss(log_rates: np.ndarray) -> tuple[float, np.ndarray]:
            rates = np.exp(log_rates)
            terms = -(rates.astype(np.float32) @ flat).reshape(len(y), len(y))
            np.fill_diagonal(terms, -np.inf)
            top = terms.max(axis=1, keepdims=True)
            shares = np.exp(np.maximum(terms - top, -50))
            sums = shares.sum(axis=1, keepdims=True)
            log_totals, slopes = -log_rates / 2, np.full(len(rates), -0.5)
            r, b = rates[COUNTS], rates[binary]
            log_totals[COUNTS], slopes[COUNTS] = -np.log(np.tanh(r / 2)), -r / np.sinh(r)
            log_totals[binary], slopes[binary] = np.log1p(np.exp(-b)), -b * expit(-b)
            value = log_totals.sum() - (top + np.log(sums)).mean(dtype=np.float64)
            return value, slopes + rates * (flat @ (shares / sums).ravel()) / len(y)

        start = -np.log(distances.mean(axis=(1, 2), dtype=np.float64) + 1e-3) + 1
        bounds = [(-9, 3) if j in COUNTS + binary else (s - 5, s + 9) for j, s in enumerate(start)]
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
        self.rates_ = np.exp(found.x)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        tables = (np.c_[X, np.full(len(X), label)] for label in self.classes_)
        no, yes = (logsumexp(-np.tensordot(self.rates_, self._distances(t), 1), 1) for t in tables)
        return np.c_[expit(no - yes), expit(yes - no)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        powers = [1 if j in COUNTS else 2 for j in range(rows.shape[1])]
        columns = zip(
            rows.T.astype(np.float32), self.rows_.T.astype(np.float32), powers, strict=True
        )
        return np.array([np.abs(a[:, None] - b) ** power for a, b, power in columns])


def made_up_rows(n_rows: int = 100) -> np.ndarray:
    rng = np.random.default_rng(0)
    ill = rng.integers(0, 2, (n_rows, 1))
    rows = np.c_[rng.normal(ill / 2, 1, (n_rows, N_FEATURES)), ill]
    rows[:, COUNTS], rows[:, BINARY] = rng.poisson(np.exp(rows[:, COUNTS])), rows[:, BINARY] > 0
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="the UCI file, messidor_features.arff")
    parser.add_argument("--tiny", action="store_true", help="two folds of 100 made-up rows")
    parser.add_argument("--seed", type=int, default=1, help="shuffles the folds")
    parser.add_argument("--output", type=Path, default=Path("retinopathy.png"))
    arguments = parser.parse_args()
    if arguments.tiny:
        rows = made_up_rows()
    elif arguments.file and arguments.file.is_file():
        rows = np.array(arff.loadarff(arguments.file)[0].tolist()).astype(float)
    else:
        parser.error("give the path of messidor_features.arff, or --tiny")
    X, y = rows[:, :N_FEATURES], rows[:, N_FEATURES].astype(int)

    models: dict[str, tuple[Any, str, str]] = {
        "Jittered vine": (DensityClassifier(VineKDE(), BINARY + COUNTS), "#0072B2", "-"),
        "Li-Racine": (LiRacine(), "#D55E00", "--"),
        "Logistic regression": (
            make_pipeline(StandardScaler(), LogisticRegression(alpha=1e-4, max_iter=5000)),
            "#009E73",
            ":",
        ),
        "Gradient boosting": (HistGradientBoostingClassifier(random_state=0), "#777777", "-."),
    }
    folds = StratifiedKFold(2 if arguments.tiny else 10, shuffle=True, random_state=arguments.seed)
    figure = Figure(figsize=(5.2, 5), layout="constrained")
    ax = figure.subplots()
    print("| Classifier | Pooled AUC | Seconds |\n|---|---|---|")
    for name, (model, colour, style) in models.items():
        start = time.perf_counter()
        risk = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
        auc = roc_auc_score(y, risk)
        print(f"| {name} | {auc:.3f} | {time.perf_counter() - start:.1f} |", flush=True)
        ax.plot(*roc_curve(y, risk)[:2], style, color=colour, label=f"{name} (AUC {auc:.3f})")
    ax.plot([0, 1], [0, 1], color="0.85", zorder=0)
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    ax.legend(loc="lower right", frameon=False)
    figure.savefig(arguments.output, dpi=110)
    print(f"Saved {arguments.output}")


if __name__ == "__main__":
    main()
