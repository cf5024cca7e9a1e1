"""What a fitted model shows in a notebook."""

from html import escape

import numpy as np
import pandas as pd

from .._base.arrays import Floats, Ints
from .._base.columns import Column

_MOST_CLUSTERS = 30
_MOST_COLUMNS = 8


def summary_html(
    labels: Ints,
    shares: Floats,
    strengths: Floats,
    modes: np.ndarray,
    columns: tuple[Column, ...],
    suggested_cuts: list[int],
) -> str:
    """A line on the fit, and a table of its clusters. pandas escapes the users' text."""
    figures = {
        "rows": np.bincount(labels[labels >= 0], minlength=len(shares)),
        "share": [f"{share:.1%}" for share in shares],
        "strength": strengths.round(2),
    }
    for column, values in zip(columns[:_MOST_COLUMNS], modes.T, strict=False):
        figures[f"mode: {column.name}"] = values
    table = pd.DataFrame(figures).infer_objects().rename_axis(columns="cluster")
    lead = f"Clusters: {len(shares):,}, in {len(labels):,} rows."
    if n_background := np.count_nonzero(labels < 0):
        lead += f" Background rows: {n_background:,}."
    lead += f" Suggested cuts: {', '.join(map(str, suggested_cuts))}."
    return f"<p>{escape(lead)}</p>\n{table.to_html(max_rows=_MOST_CLUSTERS, border=0, na_rep='')}"
