"""A saved model as the commands use it: how its table was written, and its clusters' numbers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base.arrays import Ints
from ..._base.lookup import find_columns
from ...cluster.estimator import PDFCluster
from ..destination import FilePath
from ..models.model import load, load_metadata
from .cells import MISSING
from .features import measures, read_column
from .source import Chunk
from .table import OpenTable, TableFile

# The key of a model's metadata that the commands write.
_KEY = "pdfclust_table"


class Numbering(NamedTuple):
    """The numbers that a model's clusters go by. They rise, and skip those that have vanished."""

    numbers: Ints
    first_unused: int  # by this model, or by any that it descends from

    @classmethod
    def plain(cls, n_clusters: int) -> Numbering:
        return cls(np.arange(n_clusters), n_clusters)


class SavedModel(NamedTuple):
    model: PDFCluster
    notes: Mapping[str, Any]
    numbering: Numbering

    @classmethod
    def load(cls, path: FilePath) -> SavedModel:
        model = load(path)
        if not isinstance(model, PDFCluster):
            raise ValueError(f"{path} holds a {type(model).__name__}, which gives no labels.")
        notes = load_metadata(path).get(_KEY, {})
        numbering = Numbering.plain(model.n_clusters_)
        if len(notes.get("numbers", ())) == model.n_clusters_:  # unless it was cut again since
            numbering = Numbering(np.array(notes["numbers"], np.int64), notes["first_unused"])
        return cls(model, notes, numbering)

    def open(self, file: TableFile) -> OpenTable:
        """Open a table as the model's own was opened."""
        if file.missing is None and tuple(self.notes.get("missing", MISSING)) != MISSING:
            file = replace(file, missing=self.notes["missing"])
        return file.open(self.notes.get("decimal", "."))

    def adopt(self, table: OpenTable, first: Chunk, asker: str) -> None:
        """Give the model's columns the table's names, and check that their units are the same."""
        fitted = [self.notes.get("measures", {}).get(c.name) for c in self.model.columns_]
        _rename_columns(self.model, table.names, asker)
        given = measures(first, self.model.columns_)
        for column, measure in zip(self.model.columns_, fitted, strict=True):
            _check_measure(column.name, given.get(column.name), measure)

    def read(self, table: OpenTable, chunk: Chunk) -> pd.DataFrame:
        """The model's columns of some rows."""
        columns = self.model.columns_
        return pd.DataFrame(
            {c.name: read_column(chunk, c, table.spelling_of(c.name)) for c in columns}
        )


def describe_table(
    file: TableFile, table: OpenTable, measured: Mapping[str, str], numbering: Numbering
) -> dict[str, Any]:
    """The metadata that `SavedModel` reads."""
    notes = {
        "missing": list(MISSING if file.missing is None else file.missing),
        "decimal": table.spelling.decimal,
        "measures": measured,
        "numbers": numbering.numbers.tolist(),
        "first_unused": numbering.first_unused,
    }
    return {_KEY: notes}


def _rename_columns(model: PDFCluster, names: list[str], asker: str) -> None:
    wanted = [column.name for column in model.columns_]
    if not hasattr(model, "feature_names_in_") and not set(wanted) <= set(names):
        if len(names) != len(wanted):
            raise ValueError(
                f"The model was fitted on {len(wanted)} columns without names, so the table must "
                f"have just those, in order, but it has {len(names)}."
            )
        wanted = names
    wanted = [names[position] for position in find_columns(wanted, names, asker)]
    pairs = zip(model.columns_, wanted, strict=True)
    model.columns_ = tuple(replace(column, name=name, is_numbered=False) for column, name in pairs)
    model.feature_names_in_ = np.array(wanted, dtype=object)


def _check_measure(name: str, given: str | None, fitted: str | None) -> None:
    if given != fitted:
        raise ValueError(
            f"Column {name!r} is stored as {given or 'plain numbers or text'}, but the model was "
            f"fitted on {fitted or 'plain numbers'}, so their units may differ. Store it as it was "
            "then, or fit the model again."
        )
