"""From a file to a file of labels: what the command line runs."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain

from sklearn.base import clone

from ..._base.progress import progress
from ...cluster.estimator import PDFCluster
from ..destination import FilePath, check_outputs, whole_file
from ..models.model import write_model
from .drift import Drift
from .features import measures
from .job import ClusterJob
from .labels import label_rows, numbered, score_rows
from .output import ADDED_COLUMNS
from .roles import find_roles
from .saved import SavedModel, describe_table
from .table import TableFile
from .tally import Tally
from .writers import check_output_format, open_writer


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
    >>> import pandas as pd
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
    job = ClusterJob(opened, roles, fitted, earlier)

    with ExitStack() as drafts:  # no file appears until all are written
        job.write_rows(drafts.enter_context(whole_file(output)), output)
        if save is not None:
            metadata = describe_table(file, opened, job.measures, job.numbering)
            write_model(fitted, drafts.enter_context(whole_file(save)), metadata)
        if report is not None:
            drafts.enter_context(whole_file(report)).write_bytes(job.report().encode())
    return "\n".join(job.summary)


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
    >>> import pandas as pd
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
    fitted = saved.model
    numbers = saved.numbering.numbers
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
            labels, probabilities = label_rows(fitted, frame)
            scores = score_rows(fitted, frame)
            tally.add(frame, labels)
            drift.add(scores)
            write(chunk, numbered(labels, numbers), probabilities, scores)
    lines = tally.describe(opened, dict.fromkeys(opened.names, "not in the model"))
    return "\n".join(lines + drift.describe(tally.sizes, numbers))
