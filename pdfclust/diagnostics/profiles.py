"""Which columns set each cluster apart."""

from typing import Any

import numpy as np
import pandas as pd

from .._base.checks import check_table
from .._base.columns import DiscreteFeatures
from .labelling import check_labels, members


def profile(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    discrete_features: DiscreteFeatures = "from_dtype",
) -> pd.DataFrame:
    """Compare each cluster with all other rows, column by column.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
    labels : array-like of int, of shape (n_rows,)
        -1 is no cluster.
    sample_weight : array-like of shape (n_rows,), optional
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `PDFCluster`.

    Returns
    -------
    DataFrame of shape (n_clusters * n_columns, 6)
        `cluster`, `column`, `level`, `inside`, `overall` and `effect`, with each cluster's largest
        effects first. For numbers, `inside` and `overall` are means, and `effect` is twice the
        chance that a member exceeds another row, less 1 (Cliff's delta). For categories, they are
        shares of the most over-represented `level`, and `effect` is its share among members less
        that among the others. Either way it runs from -1 to 1, and is 0 if there is no other row.

    Examples
    --------
    >>> profile([[0], [1], [9], [10]], [0, 0, 1, 1])["effect"].tolist()
    [-1.0, 1.0]
    """
    values, columns, weights = check_table(X, discrete_features, sample_weight)
    clusters = members(check_labels(labels, len(values)), weights)
    total, records = weights.sum(), []
    for numbers, column in zip(values.T, columns, strict=True):
        distinct, code = np.unique(numbers, return_inverse=True)
        shares = np.bincount(code, weights) / total
        rank, mean = 2 * np.cumsum(shares) - shares - 1, shares @ distinct
        for cluster, rows in clusters.items():
            held = weights[rows].sum()
            within, level = weights[rows] / held, None
            if column.levels is None:
                inside, overall, excess = within @ numbers[rows], mean, within @ rank[code[rows]]
            else:
                found = np.bincount(code[rows], within, len(shares))
                best = np.argmax(np.where(found > 0, found - shares, -np.inf))
                level = column.levels[int(distinct[best])]
                inside, overall, excess = found[best], shares[best], found[best] - shares[best]
            has_others = len(rows) < len(weights) and not np.isclose(held / total, 1, 0, 1e-12)
            effect = excess / (1 - held / total) if has_others else 0.0
            records.append((cluster, column.name, level, inside, overall, effect))
    records.sort(key=lambda record: (record[0], -abs(record[-1])))
    names = ["cluster", "column", "level", "inside", "overall", "effect"]
    return pd.DataFrame(records, columns=names)
