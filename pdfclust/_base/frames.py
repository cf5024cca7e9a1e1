"""polars and Arrow tables as pandas ones, with the kinds of their columns kept."""

import pandas as pd
lazy import pyarrow as pa

from .arrays import TableLike


def is_foreign_frame(X: TableLike) -> bool:
    """Whether this is another library's table, which can hand itself over to Arrow."""
    is_table = hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns")
    return is_table and not isinstance(X, pd.DataFrame)


def as_pandas(X: TableLike) -> pd.DataFrame:
    """Integers and booleans stay so where they have nulls."""

    def nullable(kind: pa.DataType) -> pd.ArrowDtype | None:
        is_whole = pa.types.is_integer(kind) or pa.types.is_boolean(kind)
        return pd.ArrowDtype(kind) if is_whole or pa.types.is_dictionary(kind) else None

    return pa.table(X).to_pandas(types_mapper=nullable)


def with_pandas_levels(series: pd.Series) -> pd.Series:
    """A column of Arrow's dictionary type as a pandas category; any other as it is."""
    kind = getattr(series.dtype, "pyarrow_dtype", None)
    if kind is None or not hasattr(kind, "ordered"):
        return series
    coded = pa.chunked_array(pa.array(series)).combine_chunks()
    codes = coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    return pd.Series(pd.Categorical.from_codes(codes, coded.dictionary.to_pylist(), kind.ordered))
