"""The summary that the commands print, which accounts for every row and column."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..._base.arrays import Ints
from ..._base.checks import takes_gaps
from ..._base.columns import Column
from ...cluster.estimator import PDFCluster
from .header import is_number
from .output import renamed_columns
from .table import OpenTable

# Keeps the summary to about a screen.
_LEVELS_SHOWN = 5
_CLUSTERS_SHOWN = 20


class Tally:
    """Counts of labels, missing values and unseen levels, gathered chunk by chunk."""

    def __init__(
        self, model: PDFCluster, measures: Mapping[str, str], numbers: Ints, added: Sequence[str]
    ) -> None:
        self.numbers = numbers
        self.added = added
        self.measures = measures
        self.columns = {column.name: column for column in model.columns_}
        self.wrapping = _wrapping(model)
        self.sizes = np.zeros(model.n_clusters_, np.int64)
        self.takes_gaps = takes_gaps(model)
        self.n_rows = self.n_incomplete = self.n_empty = self.n_unweighed = 0
        self.missing: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()

    def add(self, frame: pd.DataFrame, labels: Ints) -> None:
        """Count rows, as they were read and labelled."""
        is_missing = frame.isna()
        self.n_rows += len(frame)
        is_needed = is_missing.columns.isin(list(self.columns)) | (not self.takes_gaps)
        self.n_incomplete += int(is_missing.loc[:, is_needed].any(axis=1).sum())
        self.n_empty += int(is_missing.loc[:, is_needed].all(axis=1).sum())
        self.n_unweighed += int(is_missing.loc[:, ~is_needed].any(axis=1).sum())
        self.sizes += np.bincount(labels[labels >= 0], minlength=len(self.sizes))
        self.missing.update({str(name): int(count) for name, count in is_missing.sum().items()})
        for name, column in self.columns.items():
            if column.kind == "nominal":
                is_known = frame[name].isin(column.levels or ()) | is_missing[name]
                self.unseen[name] += int((~is_known).sum())

    def describe(
        self, table: OpenTable, left_out: Mapping[str, str], remarks: Sequence[str] = ()
    ) -> list[str]:
        """The lines of the summary, with any remark on each cluster."""
        return [
            *self._on_rows(),
            *_on_file(table),
            "Columns:",
            *self._on_columns(table, left_out),
            f"Clusters: {len(self.sizes)}",
            *self._on_clusters(remarks),
        ]

    def _on_rows(self) -> list[str]:
        n_labelled = int(self.sizes.sum())
        n_refused = 0 if self.takes_gaps else self.n_incomplete
        n_background = self.n_rows - n_labelled - n_refused
        rows = f"Rows: {self.n_rows:,}, of which {n_labelled:,} labelled"
        if n_refused:
            rows += f", {n_refused:,} unlabelled for missing values"
        if n_background:
            rows += f", {n_background:,} unlabelled as background"
        lines = [rows]
        if self.takes_gaps and (n_partial := self.n_incomplete - self.n_empty):
            lines.append(f"Rows with missing values, judged by the rest: {n_partial:,}")
        if self.takes_gaps and self.n_empty:
            lines.append(f"Rows with no values, put in the largest cluster: {self.n_empty:,}")
        if self.n_unweighed:
            lines.append(f"Rows without a weight, left out of the fit: {self.n_unweighed:,}")
        return lines

    def _on_columns(self, table: OpenTable, left_out: Mapping[str, str]) -> Iterator[str]:
        width = max(map(len, table.names))
        renamed = renamed_columns(table.names, self.added)
        for name in table.names:
            is_used = name in self.columns
            notes = [_kind(self.columns[name]) if is_used else f"left out: {left_out[name]}"]
            notes += [self.wrapping[name]] if name in self.wrapping else []
            is_stored_text = name in table.source.typed and name not in table.source.categories
            if is_used and is_stored_text and _are_numerals(self.columns[name]):
                notes.append("numbers stored as text, which --type can read as numbers")
            if name in self.measures:
                notes.append(f"{self.measures[name]}, in seconds")
            for what, counts in (("missing", self.missing), ("of unseen levels", self.unseen)):
                if counts[name]:
                    notes.append(f"{counts[name]:,} {what}")
            if name in renamed:
                notes.append(f"written as {renamed[name]}")
            yield f"  {name:{width}}  {'; '.join(notes)}"

    def _on_clusters(self, remarks: Sequence[str]) -> Iterator[str]:
        for label, size in enumerate(self.sizes[:_CLUSTERS_SHOWN]):
            share = size / max(self.sizes.sum(), 1)
            line = f"  {self.numbers[label]}: {size:,} rows ({share:.1%})"
            yield f"{line}; {remarks[label]}" if remarks and remarks[label] else line
        if len(self.sizes) > _CLUSTERS_SHOWN:
            yield f"  and {len(self.sizes) - _CLUSTERS_SHOWN} more"


def _on_file(table: OpenTable) -> Iterator[str]:
    if table.source.rows_above > 1:
        yield f"Header: row {table.source.rows_above}; the rows above it are skipped"
    yield from table.source.notes
    if table.spelling.decimal == ",":
        yield "Decimal mark: comma"


def _wrapping(model: PDFCluster) -> dict[str, str]:
    """What is said of each place and cycle."""
    latitude, cyclic, period = model._geometry.angles
    notes = {j: f"wraps at {length:g}" for j, length in zip(cyclic, period, strict=True)}
    if len(latitude):
        notes |= {latitude[0]: "latitude", cyclic[0]: "longitude"}
    return {model.columns_[position].name: note for position, note in notes.items()}


def _are_numerals(column: Column) -> bool:
    levels = column.levels or ()
    is_text = column.kind == "nominal" and all(isinstance(level, str) for level in levels)
    return is_text and all(is_number(level) and not re.match(r"0\d", level) for level in levels)


def _kind(column: Column) -> str:
    if column.levels is None:
        return column.kind
    shown = [repr(level) for level in column.levels[:_LEVELS_SHOWN]]
    shown += ["..."] * (len(column.levels) > _LEVELS_SHOWN)
    joint = " < " if column.kind == "ordered" else ", "
    kind = f"{column.kind}, {len(column.levels):,} levels: {joint.join(shown)}"
    first_of: dict[str, Any] = {}
    for level in column.levels:
        twin = first_of.setdefault(normalize("NFKC", str(level)).casefold().rstrip("."), level)
        if twin != level:
            return f"{kind}; note that {twin!r} and {level!r} count as different"
    return kind
