"""A model's answers for rows that were read from a file, which may have gaps that it refuses."""

import numpy as np
import pandas as pd

from ..._base.arrays import Bools, Floats, Ints
from ..._base.checks import takes_gaps
from ...cluster.estimator import PDFCluster

# Probabilities held at a time: 16 MB, however many clusters there are.
_PROBABILITIES_HELD = 2_000_000


def numbered(labels: Ints, numbers: Ints) -> Ints:
    """The numbers that the labels go by; -1 stays."""
    return np.append(numbers, -1)[labels]


def score_rows(model: PDFCluster, frame: pd.DataFrame) -> Floats:
    """Each row's `outlier_score`, or NaN."""
    scores = np.full(len(frame), np.nan)
    if (is_scored := can_be_labelled(model, frame)).any():
        scores[is_scored] = model.outlier_score(frame[is_scored])
    return scores


def can_be_labelled(model: PDFCluster, frame: pd.DataFrame) -> Bools:
    return frame.notna().all(axis=1).to_numpy() | takes_gaps(model)


def label_rows(model: PDFCluster, frame: pd.DataFrame) -> tuple[Ints, Floats]:
    """Each row's label and its probability; -1 and NaN for a gap that the recipe cannot take."""
    labels = np.full(len(frame), -1)
    probabilities = np.full(len(frame), np.nan)
    complete = np.flatnonzero(can_be_labelled(model, frame))
    X = frame[[column.name for column in model.columns_]]
    step = max(_PROBABILITIES_HELD // model.n_clusters_, 1)
    for start in range(0, len(complete), step):
        rows = complete[start : start + step]
        shares = model.predict_proba(X.iloc[rows])
        labels[rows] = model.predict(X.iloc[rows]) if model.background else shares.argmax(axis=1)
        probabilities[rows] = shares.max(axis=1)
    probabilities[labels < 0] = np.nan
    return labels, probabilities
