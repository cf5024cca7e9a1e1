"""What `cluster` says of its clusters beyond their sizes, in the summary and in the report."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from ..._base.arrays import Floats, Ints
from ...cluster.estimator import PDFCluster
from ...diagnostics.doubts import Trust, judge_clusters
from ...diagnostics.labelling import check_fitted_rows
from ...diagnostics.phrases import inside_and_overall, listed, subject
from ...diagnostics.portraits import compare_outcomes
from .table import OpenTable
lazy from ...plot.page import Context, write_report


class Explanation(NamedTuple):
    trusts: list[Trust]
    numbers: Ints
    described: pd.DataFrame | None
    remarks: list[str]  # on each cluster
    lines: list[str]  # below the clusters


def explain(
    model: PDFCluster, X: pd.DataFrame, weights: Floats | None, others: pd.DataFrame, numbers: Ints
) -> Explanation:
    """For the rows `X` of a table, whose columns to describe are `others`."""
    trusts = judge_clusters(model, X, weights)
    described = others.loc[X.index] if len(others.columns) else None
    remarks = []
    for trust, outcomes in zip(trusts, compare_outcomes(model, described, weights), strict=True):
        parts = []
        if trust.doubt:
            parts.append(f"DOUBTFUL: {trust.doubt} (stability {trust.stability:.2f})")
        for figure in (outcome.figures[0] for outcome in outcomes.values() if outcome.figures):
            inside, overall = inside_and_overall(figure)
            parts.append(f"{subject(figure)} {inside} (overall {overall})")
        remarks.append("; ".join(parts))

    lines = []
    if doubtful := numbers[[bool(trust.doubt) for trust in trusts]].tolist():
        lines.append(f"Doubtful clusters: {', '.join(map(str, doubtful))}")
    lines.append(f"Suggested cuts, for --n-clusters: {', '.join(map(str, model.suggested_cuts_))}")
    return Explanation(trusts, numbers, described, remarks, lines)


def left_out_notes(
    table: OpenTable, left_out: Mapping[str, str], measures: Mapping[str, str], n_unlabelled: int
) -> list[str]:
    """What the file held that the fit did not see, as sentences."""
    notes = [f"{note.rstrip('.')}." for note in table.source.notes]
    if n_unlabelled:
        notes.append(f"Rows left out for their gaps: {n_unlabelled:,}.")
    if left_out:
        reasons = [f"{name} [{left_out[name]}]" for name in table.names if name in left_out]
        notes.append(f"Columns left out: {listed(reasons)}.")
    if measures:
        notes.append(f"In seconds: {listed(list(measures))}.")
    return notes


def report_on(
    model: PDFCluster,
    X: pd.DataFrame,
    weights: Floats | None,
    explanation: Explanation,
    notes: list[str],
    first_row: int,
) -> str:
    """The report, in which rows and clusters have the numbers that the files give them."""
    context = Context(
        trusts=explanation.trusts,
        numbers=explanation.numbers,
        described=explanation.described,
        notes=notes,
        row_names=X.index + first_row,
        row_naming=f"numbered as in the file, whose values start in row {first_row}",
    )
    return write_report(model, check_fitted_rows(model, X), weights, context)
