"""A self-contained HTML report of a fit."""

from typing import Any

import numpy as np
import pandas as pd

from .._base.arrays import Floats
from .._base.columns import Column
from .._base.moments import by_column, robust_spread
from .._base.weights import check_weights
from ..cluster.estimator import PDFCluster
from ..density.kde import KDE
from ..diagnostics import density_silhouette, profile, summary
from ..diagnostics.labelling import check_fitted_rows, column_kinds
from . import markup
from .densities import density
from .levels import mode_function, tree
from .panels import USUAL_COLUMNS
from .rows import pairs
from .silhouettes import silhouette
from .strengths import mode_strengths

# Enough to characterise a cluster, and short even on a wide table.
_COLUMNS_PER_CLUSTER = 3
# Columns in the table of modes: more are too many to scroll through.
_MODE_COLUMNS = 30
# Inches, for pictures that are about square.
_TALL = 6.0


def report(model: PDFCluster, X: Any, *, sample_weight: Any = None) -> str:
    """Describe a fit in one HTML page that needs no other file.

    It holds the summary, the profile, and plots of the rows, the tree, the mode function, the
    strengths, the silhouette and the marginal densities. Nothing is refitted.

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
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> report(PDFCluster().fit(X), X)[:15]
    '<!DOCTYPE html>'
    """
    values, known = check_fitted_rows(model, X), model.columns_
    weights, labels = check_weights(sample_weight, len(model.labels_)), model.labels_
    reading: dict[str, Any] = {
        "sample_weight": weights,
        "discrete_features": column_kinds(known),
        "geographic": model.geographic,
        "periodic": model.periodic,
    }
    effects, firmness = profile(X, labels, **reading), density_silhouette(X, labels, **reading)
    spread = by_column(robust_spread, values[weights > 0], weights[weights > 0])
    telling = _most_telling(effects, known, spread)
    shown = sorted(telling[:USUAL_COLUMNS])
    figures = summary(model, sample_weight)
    sections = [
        (
            "Clusters",
            "A core is the part of a cluster above the level at which it touches another. "
            "The automatic cut keeps the modes of strength 1 or more.",
            markup.table(_sizes(figures)),
        ),
        (
            "Modes",
            "The densest row of each cluster"
            + (", in the most telling columns." if len(known) > _MODE_COLUMNS else "."),
            markup.table(_modes(figures, known, spread, sorted(telling[:_MODE_COLUMNS]))),
        ),
        (
            "What sets each cluster apart",
            "Means, or shares of a level. An effect of 1 is no overlap with the other rows.",
            markup.table(_effects(effects, known, spread)),
        ),
        (
            "Rows",
            "In the columns that best tell the clusters apart. A large table is sampled.",
            markup.picture(pairs, "The rows by cluster", model, X, columns=shown, height=_TALL),
        ),
        (
            "Cluster tree",
            "Clusters join at the density of the valley between them.",
            markup.picture(tree, "The cluster tree", model),
        ),
        (
            "Mode function",
            "How many clusters stand apart among the densest rows.",
            markup.picture(mode_function, "The mode function", model),
        ),
        (
            "Strength of the modes",
            "A wide gap at the cut makes the number of clusters clear.",
            markup.picture(mode_strengths, "Strengths of the modes, by rank", model),
        ),
        (
            "Silhouette",
            "How firmly each row belongs. Below 0, another cluster is likelier.",
            markup.picture(silhouette, "The silhouette", firmness, labels, sample_weight=weights),
        ),
    ]
    numeric = [j for j in telling if spread[j] > 0 and known[j].kind in ("continuous", "integer")]
    smooth = sorted(numeric[:USUAL_COLUMNS])
    frame = pd.DataFrame(values[:, smooth], columns=[known[j].name for j in smooth]).dropna()
    if smooth and np.count_nonzero(weights[frame.index]) > 1:
        kde = KDE(n_jobs=model.n_jobs).fit(frame, sample_weight=weights[frame.index])
        text = "From a plain kernel estimate, which can blur clusters that the fit tells apart."
        if len(frame) < len(values):
            text += f" It uses the {len(frame):,} rows that have all these columns."
        image = markup.picture(density, "Marginal densities", kde, height=_TALL)
        sections.append(("Marginal densities", text, image))
    lead = f"Rows: {len(values):,}. Columns: {len(known):,}. Clusters: {model.n_clusters_:,}."
    if n_gapped := np.isnan(values).any(axis=1).sum():
        lead += f" Rows with missing values: {n_gapped:,}."
    if (labels < 0).any():
        lead += f" Background: {weights[labels < 0].sum() / weights.sum():.1%}."
    return markup.page("Cluster report", lead, sections)


def _most_telling(effects: pd.DataFrame, known: tuple[Column, ...], spread: Floats) -> list[int]:
    """Column positions by falling mean effect; constant ones only if there are no others."""
    means = effects.groupby("column")["effect"].mean().reindex([column.name for column in known])
    order = np.argsort(-means.to_numpy(), kind="stable").tolist()
    return [j for j in order if spread[j] > 0] or order


def _sizes(figures: pd.DataFrame) -> pd.DataFrame:
    def total(size: float) -> str:
        return f"{size:,.0f}" if size >= 100 else f"{size:.3g}"

    return pd.DataFrame(
        {
            "size": figures["size"].map(total),
            "share": figures["share"].map(lambda share: f"{100 * share:.3g}%"),
            "core size": figures["core_size"].map(total),
            "strength": figures["strength"].map("{:.2f}".format),
        }
    )


def _modes(
    figures: pd.DataFrame, known: tuple[Column, ...], spread: Floats, chosen: list[int]
) -> pd.DataFrame:
    written = {}
    for j in chosen:
        modes = figures[f"mode_{known[j].name}"]
        if known[j].kind == "continuous":
            modes = modes.apply(markup.number, args=(spread[j],))
        written[known[j].name] = modes.map("{:.0f}".format) if known[j].kind == "integer" else modes
    return pd.DataFrame(written)


def _effects(effects: pd.DataFrame, known: tuple[Column, ...], spread: Floats) -> pd.DataFrame:
    position, lines = {column.name: j for j, column in enumerate(known)}, []
    best = effects.groupby("cluster").head(_COLUMNS_PER_CLUSTER)
    for _, name, level, *means, effect in best.itertuples(index=False, name=None):
        j = position[name]
        if known[j].levels is None:
            level, means = "", [markup.number(mean, spread[j]) for mean in means]
        else:
            means = [f"{share:.1%}" for share in means]
        lines.append((name, f"{effect:.2f}", level, *means))
    table = pd.DataFrame(lines, best["cluster"], ["column", "effect", "level", "inside", "overall"])
    return table if any(column.levels for column in known) else table.drop(columns="level")
