"""The lines at the top of a report: how sure it is, the other cuts, and what was left out."""

import numpy as np
from scipy import sparse

from .._base.arrays import Floats, Ints, Matrix
from .._base.rows import row_blocks
from ..cluster.estimator import PDFCluster
from ..diagnostics.doubts import Trust
from ..diagnostics.phrases import counted, listed, percent

# Clusters that are spelt out for a coarser cut.
_MOST_JOINED = 12
# And for a verdict.
_MOST_NAMED = 8
_MEANINGS = {
    "firm": "found again when half the rows are clustered afresh",
    "fair": "mostly found again in half the rows",
    "doubtful": "not found again reliably, or split off without evidence",
}


def sureness(trusts: list[Trust], numbers: Ints) -> str:
    if len(trusts) == 1:
        if trusts[0].verdict == "firm":
            return "Refits on half the rows also give one group."
        return "Refits on half the rows sometimes split it, so there may be faint groups."
    sentences = []
    for verdict, meaning in _MEANINGS.items():
        own = numbers[[trust.verdict == verdict for trust in trusts]].tolist()
        if own:
            sentences.append(f"{_which_are(own, len(trusts))} {verdict}: {meaning}.")
    return " ".join(sentences)


def _which_are(numbers: list[int], n_clusters: int) -> str:
    if len(numbers) == n_clusters:
        return "Both are" if n_clusters == 2 else "All are"
    if len(numbers) == 1:
        return f"Cluster {numbers[0]} is"
    if len(numbers) <= _MOST_NAMED:
        return f"Clusters {listed(numbers)} are"
    return f"{len(numbers):,} clusters are"


def other_cuts(model: PDFCluster, numbers: Ints) -> str:
    """The other supported numbers of clusters, and how each follows from the present ones."""
    others = [count for count in model.suggested_cuts_ if count != model.n_clusters_]
    if not others:
        return "No other number of clusters is well supported."
    cuts = [f"{counted(count, 'cluster')} ({_change(model, count, numbers)})" for count in others]
    if model.suggested_cuts_[0] == model.n_clusters_:
        return f"The data also support {listed(cuts)}."
    return f"This number was asked for. The data support {listed(cuts)}."


def _change(model: PDFCluster, n_clusters: int, numbers: Ints) -> str:
    if n_clusters == 1:
        return "join them all"
    seeds, label, _ = model._choose_clusters(n_clusters, model.min_cluster_size)
    if n_clusters > model.n_clusters_:
        n_parts = np.bincount(model._partition.label[seeds], minlength=len(numbers))
        return f"split {listed(numbers[n_parts > 1].tolist())}"
    joined = label[model._partition.peak]
    groups = [numbers[joined == new].tolist() for new in np.flatnonzero(np.bincount(joined) > 1)]
    if sum(map(len, groups)) > _MOST_JOINED:
        return "made by joining these"
    return "join " + listed([" + ".join(map(str, group)) for group in groups])


def coverage(model: PDFCluster, values: Matrix, weights: Floats) -> list[str]:
    """Which rows and columns the clusters rest on, and which had gaps."""
    is_counted = weights > 0
    n_gaps = np.zeros(values.shape[1], np.int64)
    has_gaps = np.zeros(len(weights), bool)
    for rows in () if sparse.issparse(values) else row_blocks(*values.shape):
        is_missing = np.isnan(values[rows]) & is_counted[rows, None]
        n_gaps += is_missing.sum(axis=0)
        has_gaps[rows] = is_missing.any(axis=1)
    names = np.array([column.name for column in model.columns_], dtype=object)
    is_blank = model._is_blank & is_counted
    is_background = (model.labels_ < 0) & is_counted

    notes = []
    if n_unweighed := np.count_nonzero(~is_counted):
        notes.append(f"Left out for having no weight: {counted(n_unweighed, 'row')}.")
    if is_background.any():
        share = percent(weights[is_background].sum() / weights.sum())
        notes.append(f"Background, in no cluster: {counted(is_background.sum(), 'row')} ({share}).")
    if n_partial := np.count_nonzero(has_gaps & ~is_blank):
        notes.append(f"Rows with gaps, placed by their other columns: {n_partial:,}.")
    if is_blank.any():
        notes.append(
            f"Rows with no value to go by, put in the largest cluster: {is_blank.sum():,}."
        )
    if n_gaps.any():
        gapped = np.argsort(-n_gaps, kind="stable")[: np.count_nonzero(n_gaps)]
        notes.append(f"Gaps are in {listed([f'{names[j]} ({n_gaps[j]:,})' for j in gapped], 5)}.")
    if idle := names[_idle_columns(model)].tolist():
        notes.append(f"Constant or unrelated to the rest, and so not used: {listed(idle)}.")
    return notes


def _idle_columns(model: PDFCluster) -> Ints:
    """The columns that cannot move a row in the space."""
    space = model._landscape.space
    geometry = model._geometry
    if geometry.projection.n_components or geometry.is_cosine:
        return np.empty(0, np.int64)
    scores = np.split(space.scores, space.level_start)[1:]
    scored = space.categorical[np.array([own.any() for own in scores], bool)]
    return np.setdiff1d(np.arange(len(model.columns_)), np.r_[space.numeric, scored])
