"""Parquet and Arrow files, and folders of them, streamed with their types."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pandas.io.parquet import get_engine
from pyarrow.parquet import ParquetFile

from .header import column_names
from .source import Source
from .typed import is_text

ARROW_SUFFIXES = (".arrow", ".feather", ".ipc")
_BATCH_CELLS = 400_000
_FEWEST_ROWS = 8192
_BUFFER_BYTES = 2**20


class _Part:
    """One file, and the values that the names of its folders give, as in `year=2024/`."""

    def __init__(self, path: str, keys: dict[str, Any]) -> None:
        self.path = path
        self.keys = keys
        self.is_arrow = Path(path).suffix.lower() in ARROW_SUFFIXES
        self.schema = self._written_schema()
        self.index = []
        self.range: dict[str, Any] | None = None  # an index that pandas only describes
        for entry in (self.schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(entry, str):
                self.index.append(entry)
            elif (entry["name"], entry["start"], entry["step"]) != (None, 0, 1):
                is_named = entry["name"] is not None and entry["name"] not in self.schema.names
                self.range = entry | {"name": entry["name"] if is_named else "__index_level_0__"}
                self.index.append(self.range["name"])

    def plain_schema(self) -> pa.Schema:
        """The columns, with categories as their values and all text of one type."""
        fields = {field.name: _plain_type(field.type) for field in self.schema}
        if self.range:
            fields[self.range["name"]] = pa.int64()
        keys = {name: pa.scalar(value).type for name, value in self.keys.items()}
        return pa.schema(fields | {name: keys[name] for name in keys if name not in fields})

    def batches(self) -> Iterator[pa.RecordBatch]:
        if self.is_arrow:
            with pa.OSFile(self.path) as stream:
                file = pa.ipc.open_file(stream)
                yield from map(file.get_batch, range(file.num_record_batches))
        else:
            with ParquetFile(self.path, pre_buffer=False, buffer_size=_BUFFER_BYTES) as file:
                yield from file.iter_batches(max(_BATCH_CELLS // len(self.schema), _FEWEST_ROWS))

    def batches_as(self, schema: pa.Schema) -> Iterator[list[pa.Array]]:
        n_read = 0
        for batch in self.batches():
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            if self.range:
                steps = self.range["step"] * np.arange(n_read, n_read + len(batch))
                columns[self.range["name"]] = pa.array(self.range["start"] + steps)
            for name in set(schema.names) - set(columns):
                columns[name] = pa.repeat(self.keys.get(name), len(batch))
            n_read += len(batch)
            yield [_decoded(columns[field.name], field.type) for field in schema]

    def _written_schema(self) -> pa.Schema:
        if self.is_arrow:
            with pa.OSFile(self.path) as stream:
                return pa.ipc.open_file(stream).schema
        with ParquetFile(self.path) as file:
            schema = file.schema_arrow
            stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
        if stored is None:
            return schema
        # Arrow gives categories of numbers back as plain numbers, but the writer's schema is kept.
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
        categories = {field.name: field for field in written if pa.types.is_dictionary(field.type)}
        return pa.schema([categories.get(field.name, field) for field in schema], schema.metadata)


def read_columnar(path: Path) -> Source:
    """Read the schema of a file, or of a folder of Parquet parts."""
    get_engine("pyarrow")  # registers pandas' own types, or periods would pass for integers
    parts = _find_parts(path) if path.is_dir() else [_Part(str(path), {})]
    column_names(parts[0].schema.names)  # to refuse a name that repeats
    schema = pa.unify_schemas([part.plain_schema() for part in parts], promote_options="permissive")
    names = column_names(schema.names)
    name_of = dict(zip(schema.names, names, strict=True))

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts:
            for columns in part.batches_as(schema):
                yield pa.record_batch(columns, names)

    categories = {name_of[name]: kind for name, kind in _find_categories(parts).items()}
    index = [name_of[name] for part in parts for name in part.index if name in name_of]
    return Source(
        schema.names,
        0,
        batches,
        typed=frozenset(names),
        categories=categories,
        index=index,
        is_columnar=True,
    )


def _find_parts(folder: Path) -> list[_Part]:
    fragments = ds.dataset(folder, schema=None, partitioning="hive").get_fragments()
    parts = [_Part(one.path, ds.get_partition_keys(one.partition_expression)) for one in fragments]
    if not parts:
        raise ValueError(f"The folder {folder} holds no Parquet files.")
    # So that part.2 comes before part.10.
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.path))


def _find_categories(parts: list[_Part]) -> dict[str, Any]:
    categories: dict[str, Any] = dict.fromkeys(parts[0].keys, "nominal")
    for part in parts:
        fields = [field for field in part.schema if pa.types.is_dictionary(field.type)]
        has_orders = any(field.type.ordered for field in fields)
        first = next(filter(len, part.batches()), None) if has_orders else None
        for field in fields:
            if not field.type.ordered:
                categories.setdefault(field.name, "nominal")
            elif first is not None and pa.types.is_dictionary(first[field.name].type):
                levels = first[field.name].dictionary.to_pylist()
                if categories.setdefault(field.name, levels) != levels:
                    raise ValueError(
                        f"Column {field.name!r} has other ordered levels in {part.path} than in "
                        "an earlier part. Write all parts with the same levels."
                    )
            else:
                categories.setdefault(field.name, "ordered")  # Parquet keeps no order of numbers
    return categories


def _plain_type(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.large_string() if is_text(kind) or pa.types.is_string_view(kind) else kind


def _decoded(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return column.dictionary.cast(kind).take(column.indices)
    return column if column.type == kind else column.cast(kind)
