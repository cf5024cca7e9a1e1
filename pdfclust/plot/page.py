"""A self-contained HTML report of a fit."""

from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .._base.checks import check_query_rows
from ..cluster.estimator import PDFCluster
from ..diagnostics import profile, summary
from .levels import tree
from .strengths import mode_strengths

# Enough to characterise a cluster, and short even on a wide table.
_COLUMNS_PER_CLUSTER = 3

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Cluster report</title>
<style>
body {{ font-family: system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }}
div {{ overflow-x: auto }} img {{ max-width: 100% }} table {{ border-collapse: collapse }}
th, td {{ padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #ddd }}
</style></head><body>
<h1>Cluster report</h1>
<p>Rows: {n_rows:,}. Columns: {n_columns:,}. Clusters: {n_clusters:,}.</p>
<h2>Clusters</h2>
<p>A core is the part of a cluster above the level at which it touches another.
A mode is its densest row.</p>
<div>{clusters}</div>
<h2>What sets each cluster apart</h2>
<p>Means, or shares of a level. An effect of 1 or -1 is full separation from the other rows.</p>
<div>{profile}</div>
<h2>Cluster tree</h2>
<p>Clusters join at the density of the valley between them.</p>
<img alt="The cluster tree" src="data:image/png;base64,{tree}">
<h2>Strength of the modes</h2>
<p>A strength of 1 or more stands out from sampling noise.</p>
<img alt="Strengths of the modes, by rank" src="data:image/png;base64,{strengths}">
</body></html>
"""


def report(model: PDFCluster, X: Any, *, sample_weight: Any = None) -> str:
    """Describe a fit in one HTML page that needs no other file.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    X : array-like or DataFrame of shape (n_rows, n_columns)
        The training rows.
    sample_weight : array-like of shape (n_rows,), optional
        The weights given to `fit`.

    Returns
    -------
    str
        The page, to be saved as UTF-8.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> report(PDFCluster().fit(X), X)[:15]
    '<!DOCTYPE html>'
    """
    n_rows, n_columns = check_query_rows(model, X).shape
    if n_rows != len(model.labels_):
        raise ValueError(f"X has {n_rows} rows, but the model was fitted on {len(model.labels_)}.")
    kinds = {
        position: list(column.levels or ()) if column.kind == "ordered" else column.kind
        for position, column in enumerate(model.columns_)
    }
    effects = profile(X, model.labels_, sample_weight=sample_weight, discrete_features=kinds)
    effects = effects.groupby("cluster").head(_COLUMNS_PER_CLUSTER).set_index("cluster")
    effects["level"] = effects["level"].astype(object).where(effects["level"].notna(), "")
    return _PAGE.format(
        n_rows=n_rows,
        n_columns=n_columns,
        n_clusters=model.n_clusters_,
        clusters=_table(summary(model, sample_weight).round({"share": 4, "strength": 2})),
        profile=_table(effects.round({"effect": 2})),
        tree=_picture(tree, model),
        strengths=_picture(mode_strengths, model),
    )


def _picture(draw: Any, model: PDFCluster) -> str:
    figure, picture = Figure(figsize=(7, 3.5), layout="constrained"), BytesIO()
    draw(model, ax=figure.subplots())
    figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    return b64encode(picture.getvalue()).decode()


def _table(frame: pd.DataFrame) -> str:
    def row(tag: str, cells: Any) -> str:
        texts = (f"{cell:.10g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "\n".join(row("td", cells) for cells in frame.itertuples(name=None))
    return f"<table>{row('th', [frame.index.name, *frame.columns])}\n{body}</table>"
