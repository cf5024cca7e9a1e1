"""One run of `pdfclust cluster`: a whole table is read, fitted, labelled and explained."""

from pathlib import Path

import numpy as np
import pandas as pd
lazy from sklearn.metrics import adjusted_rand_score

from ..._base.checks import takes_gaps
from ..._base.columns import Column
from ..._base.progress import progress
from ...cluster.estimator import PDFCluster
from ..destination import FilePath
from .explanation import explain, left_out_notes, report_on
from .features import measures, read_column, read_described, read_weights, select_columns
from .labels import can_be_labelled, label_rows, numbered
from .lineage import number_like
from .output import LABEL_COLUMNS
from .roles import Roles
from .saved import Numbering, SavedModel
from .source import Chunk
from .table import OpenTable
from .tally import Tally
from .writers import open_writer


class ClusterJob:
    """Fits the `model` in place when it is made, and then holds what each output needs."""

    def __init__(
        self, table: OpenTable, roles: Roles, model: PDFCluster, earlier: SavedModel | None
    ) -> None:
        self.table = table
        self.roles = roles
        self.model = model
        self.chunks = list(table.chunks)
        self.whole = Chunk.join(self.chunks)
        if earlier is not None:
            earlier.adopt(table, self.whole, "The earlier model")
        self._read_columns()
        self._fit()
        self.numbering, changes = self._number_like(earlier)
        self.labels, self.probabilities = label_rows(model, self.frame)
        self.measures = measures(self.whole, model.columns_)
        numbers = self.numbering.numbers
        self.explanation = explain(model, self.X, self.weights, self.described, numbers)
        self.summary = self._summarise(changes)

    def write_rows(self, draft: Path, name: FilePath) -> None:
        labels = numbered(self.labels, self.numbering.numbers)
        read = self._columns_read()
        with open_writer(draft, name, self.table, self.whole, read, LABEL_COLUMNS) as write:
            for chunk in progress(self.chunks, "Writing rows"):
                start = chunk.first_row - self.whole.first_row
                rows = slice(start, start + len(chunk.cells))
                write(chunk, labels[rows], self.probabilities[rows])

    def report(self) -> str:
        in_seconds = measures(self.whole, self._columns_read())
        n_unlabelled = len(self.frame) - len(self.X)
        notes = left_out_notes(self.table, self.left_out, in_seconds, n_unlabelled)
        first_row = self.whole.first_row
        return report_on(self.model, self.X, self.weights, self.explanation, notes, first_row)

    def _read_columns(self) -> None:
        table = self.table
        roles = self.roles
        self.frame, self.kinds, self.left_out = select_columns(
            table, self.whole, roles.types, roles.chosen, roles.aside, takes_gaps(self.model)
        )
        self.described, self.described_columns = read_described(
            table, self.whole, roles.described, roles.types
        )
        if roles.weight is not None:
            spelling = table.spelling_of(roles.weight)
            self.frame[roles.weight] = read_weights(self.whole, roles.weight, spelling)

    def _fit(self) -> None:
        self.X = self.frame[can_be_labelled(self.model, self.frame)]
        if self.X.empty:
            emptiest = self.frame.isna().sum().idxmax()
            raise ValueError(
                f"Every row has a missing value, most often in {emptiest!r}. "
                "Leave such columns out with --exclude."
            )
        weight = self.roles.weight
        self.weights = None if weight is None else self.X.pop(weight).fillna(0).to_numpy()
        self.model.set_params(discrete_features=self.kinds, **self.roles.wrapping)
        self.model.fit(self.X, sample_weight=self.weights)

    def _number_like(self, earlier: SavedModel | None) -> tuple[Numbering, list[str]]:
        if earlier is None:
            return Numbering.plain(self.model.n_clusters_), []
        its_rows = earlier.read(self.table, self.whole).loc[self.X.index]
        is_used = can_be_labelled(earlier.model, its_rows)
        if self.weights is not None:
            is_used = is_used & (self.weights > 0)
        return number_like(earlier, its_rows[is_used], self.model, self.X[is_used])

    def _summarise(self, changes: list[str]) -> list[str]:
        tally = Tally(self.model, self.measures, self.numbering.numbers, LABEL_COLUMNS)
        tally.add(self.frame, self.labels)
        lines = tally.describe(self.table, self.left_out, self.explanation.remarks)
        lines += self.explanation.lines + changes
        if self.roles.truth is not None:
            lines.append(self._agreement(self.roles.truth))
        return lines

    def _agreement(self, name: str) -> str:
        known = read_column(self.whole, Column(name, "nominal"), self.table.spelling_of(name))
        groups = pd.Categorical(known).codes
        scored = np.flatnonzero((groups >= 0) & (self.labels >= 0))
        if not len(scored):
            raise ValueError(f"The truth column {name!r} has no value in any labelled row.")
        score = adjusted_rand_score(groups[scored], self.labels[scored])
        rows = f"{len(scored):,} rows" + ("" if self.weights is None else ", unweighted")
        return f"Adjusted Rand index (ARI) against {name}: {score:.3f} ({rows})"

    def _columns_read(self) -> list[Column]:
        weight = [Column(self.roles.weight)] if self.roles.weight else []
        return [*self.model.columns_, *self.described_columns, *weight]
