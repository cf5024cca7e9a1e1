"""From a file to a file of labels: what the command line runs."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain

import numpy as np
import pandas as pd
from sklearn.base import clone
lazy from sklearn.metrics import adjusted_rand_score

from ..._base.arrays import Bools, Floats, Ints
from ..._base.checks import takes_gaps
from ..._base.columns import Column
from ..._base.progress import progress
from ...cluster.estimator import PDFCluster
from ..destination import FilePath, check_outputs, whole_file
from ..models.model import write_model
from .drift import Drift
from .explanation import explain, left_out_notes, report_on
from .features import measures, read_column, read_described, read_weights, select_columns
from .lineage import number_like
from .output import ADDED_COLUMNS, LABEL_COLUMNS
from .roles import find_roles
from .saved import Numbering, SavedModel, describe_table
from .source import Chunk
from .table import TableFile
from .tally import Tally
from .writers import check_output_format, open_writer

# Probabilities held at a time: 16 MB, however many clusters there are.
_PROBABILITIES_HELD = 2_000_000


def cluster_file(
    table: TableFile | FilePath,
    output: FilePath,
    model: PDFCluster | None = None,
    *,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    types: Mapping[str, str | Sequence[str]] | None = None,
    weight: str | None = None,
    describe: Sequence[str] = (),
    truth: str | None = None,
    like: FilePath | None = None,
    save: FilePath | None = None,
    report: FilePath | None = None,
) -> str:
    """Cluster a table, and write its rows with `cluster` and `cluster_probability`.

    Parameters
    ----------
    table : TableFile, str or path
    output : str or path
        A Parquet, CSV or TSV file; the last two are compressed if the name says so.
    model : PDFCluster, optional
        The settings to use, other than `discrete_features`. It is not changed.
    columns : sequence of str, optional
        Cluster on these alone. By default, on all but identifiers, free text and dates.
    exclude : sequence of str, optional
    types : dict, optional
        From a column to its kind, or to its levels in order.
    weight : str, optional
        The column that says how many times each row counts.
    describe : sequence of str, optional
        Columns to profile in each cluster, such as an outcome. They are not clustered on.
    truth : str, optional
        A column of known groups, to score the clusters against.
    like : str or path, optional
        An earlier model, whose cluster numbers are kept where the clusters match.
    save, report : str or path, optional
        Where to write the model and the HTML report.

    Returns
    -------
    str
        A summary: how each column was read, and the clusters' sizes, any doubt about them, and the
        suggested cuts. Judging that doubt takes five refits on halves of the rows.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pd.DataFrame({"x": [0.5, 0.1, 0.7]}).to_csv(f"{folder}/in.csv", index=False)
    ...     print(cluster_file(f"{folder}/in.csv", f"{folder}/out.csv"))
    Rows: 3, of which 3 labelled
    Columns:
      x  continuous
    Clusters: 1
      0: 3 rows (100.0%)
    Suggested cuts, for --n-clusters: 1
    """
    file = table if isinstance(table, TableFile) else TableFile(table)
    check_outputs([path for path in (output, save, report) if path is not None], [file.path])
    check_output_format(output)
    earlier = None if like is None else SavedModel.load(like)
    if like is not None:  # only the new model may take its place
        check_outputs([path for path in (output, report) if path is not None], [like])
    opened = file.open()
    fitted = PDFCluster() if model is None else clone(model)
    wrapping = fitted.geographic, fitted.periodic
    roles = find_roles(opened, columns, exclude, types or {}, weight, truth, describe, *wrapping)
    weight, truth = roles.weight, roles.truth
    chunks = list(opened.chunks)
    whole = Chunk.join(chunks)
    if earlier is not None:
        earlier.adopt(opened, whole, "The earlier model")
    frame, kinds, left_out = select_columns(
        opened, whole, roles.types, roles.chosen, roles.aside, takes_gaps(fitted)
    )
    described, others = read_described(opened, whole, roles.described, roles.types)
    if weight is not None:
        frame[weight] = read_weights(whole, weight, opened.spelling_of(weight))
    X = frame[_can_be_labelled(fitted, frame)]
    if X.empty:
        raise ValueError(
            f"Every row has a missing value, most often in {frame.isna().sum().idxmax()!r}. "
            "Leave such columns out with --exclude."
        )
    weights = None if weight is None else X.pop(weight).fillna(0).to_numpy()
    fitted.set_params(discrete_features=kinds, **roles.wrapping).fit(X, sample_weight=weights)
    numbering, changes = Numbering.plain(fitted.n_clusters_), list[str]()
    if earlier is not None:
        its_rows = earlier.read(opened, whole).loc[X.index]
        is_used = _can_be_labelled(earlier.model, its_rows)
        if weights is not None:
            is_used = is_used & (weights > 0)
        numbering, changes = number_like(earlier, its_rows[is_used], fitted, X[is_used])
    labels, probabilities = _label(fitted, frame)

    tally = Tally(fitted, measures(whole, fitted.columns_), numbering.numbers, LABEL_COLUMNS)
    tally.add(frame, labels)
    explanation = explain(fitted, X, weights, described, numbering.numbers)
    lines = tally.describe(opened, left_out, explanation.remarks)
    lines += explanation.lines + changes
    if truth is not None:
        known = read_column(whole, Column(truth, "nominal"), opened.spelling_of(truth))
        groups = pd.Categorical(known).codes
        lines.append(_agreement(truth, groups, labels, None if weight is None else frame[weight]))
    with ExitStack() as drafts:  # no file appears until all are written
        draft = drafts.enter_context(whole_file(output))
        read = [*fitted.columns_, *others, *([Column(weight)] if weight else [])]
        with open_writer(draft, output, opened, whole, read, LABEL_COLUMNS) as write:
            numbered = _numbered(labels, numbering.numbers)
            for chunk in progress(chunks, "Writing rows"):
                start = chunk.first_row - whole.first_row
                rows = slice(start, start + len(chunk.cells))
                write(chunk, numbered[rows], probabilities[rows])
        if save is not None:
            metadata = describe_table(file, opened, tally.measures, numbering)
            write_model(fitted, drafts.enter_context(whole_file(save)), metadata)
        if report is not None:
            in_seconds = measures(whole, read)
            notes = left_out_notes(opened, left_out, in_seconds, len(frame) - len(X))
            page = report_on(fitted, X, weights, explanation, notes, whole.first_row)
            drafts.enter_context(whole_file(report)).write_bytes(page.encode())
    return "\n".join(lines)


def predict_file(model: FilePath, table: TableFile | FilePath, output: FilePath) -> str:
    """Label a table with a saved model, a chunk at a time, and add each row's `outlier_score`.

    Parameters
    ----------
    model : str or path
        A saved `PDFCluster`. Its columns are found by name. If it was fitted on an array, the
        table must have just those columns, in order.
    table : TableFile, str or path
    output : str or path
        A Parquet, CSV or TSV file; the last two are compressed if the name says so.

    Returns
    -------
    str
        A summary: how each column was read, the clusters' sizes, and any drift.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table, model = f"{folder}/in.csv", f"{folder}/model"
    ...     pd.DataFrame({"x": [0.5, 0.1, 0.7]}).to_csv(table, index=False)
    ...     _ = cluster_file(table, f"{folder}/out.csv", save=model)
    ...     predict_file(model, table, f"{folder}/out.csv").splitlines()[0]
    'Rows: 3, of which 3 labelled'
    """
    file = table if isinstance(table, TableFile) else TableFile(table)
    check_outputs([output], [file.path, model])
    check_output_format(output)
    saved = SavedModel.load(model)
    fitted, numbers = saved.model, saved.numbering.numbers
    opened = saved.open(file)
    first = next(opened.chunks)
    saved.adopt(opened, first, "The model")
    tally = Tally(fitted, measures(first, fitted.columns_), numbers, ADDED_COLUMNS)
    drift = Drift(fitted._shares(), len(fitted.labels_))
    with (
        whole_file(output) as draft,
        open_writer(draft, output, opened, first, fitted.columns_, ADDED_COLUMNS) as write,
    ):
        for chunk in progress(chain([first], opened.chunks), "Labelling chunks"):
            frame = saved.read(opened, chunk)
            labels, probabilities = _label(fitted, frame)
            scores = _score(fitted, frame)
            tally.add(frame, labels)
            drift.add(scores)
            write(chunk, _numbered(labels, numbers), probabilities, scores)
    lines = tally.describe(opened, dict.fromkeys(opened.names, "not in the model"))
    return "\n".join(lines + drift.describe(tally.sizes, numbers))


def _numbered(labels: Ints, numbers: Ints) -> Ints:
    return np.append(numbers, -1)[labels]


def _score(model: PDFCluster, frame: pd.DataFrame) -> Floats:
    scores = np.full(len(frame), np.nan)
    if (is_scored := _can_be_labelled(model, frame)).any():
        scores[is_scored] = model.outlier_score(frame[is_scored])
    return scores


def _can_be_labelled(model: PDFCluster, frame: pd.DataFrame) -> Bools:
    return frame.notna().all(axis=1).to_numpy() | takes_gaps(model)


def _label(model: PDFCluster, frame: pd.DataFrame) -> tuple[Ints, Floats]:
    """Each row's label and its probability; -1 and NaN for a gap that the recipe cannot take."""
    labels, probabilities = np.full(len(frame), -1), np.full(len(frame), np.nan)
    complete = np.flatnonzero(_can_be_labelled(model, frame))
    X = frame[[column.name for column in model.columns_]]
    step = max(_PROBABILITIES_HELD // model.n_clusters_, 1)
    for start in range(0, len(complete), step):
        rows = complete[start : start + step]
        shares = model.predict_proba(X.iloc[rows])
        labels[rows] = model.predict(X.iloc[rows]) if model.background else shares.argmax(axis=1)
        probabilities[rows] = shares.max(axis=1)
    probabilities[labels < 0] = np.nan
    return labels, probabilities


def _agreement(name: str, groups: Ints, labels: Ints, weights: pd.Series | None) -> str:
    is_scored = (groups >= 0) & (labels >= 0)
    if not is_scored.any():
        raise ValueError(f"The truth column {name!r} has no value in any labelled row.")
    score = adjusted_rand_score(groups[is_scored], labels[is_scored])
    rows = f"{is_scored.sum():,} rows" + ("" if weights is None else ", unweighted")
    return f"Adjusted Rand index (ARI) against {name}: {score:.3f} ({rows})"
