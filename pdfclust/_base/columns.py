"""Column types, and the coding of a user's table as a float array."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils import check_array

from .arrays import Floats, Sparse, TableLike
from .compiled import plain
from .frames import as_pandas, is_foreign_frame, with_pandas_levels
from .lookup import find_columns
from .rows import row_blocks

Kind = Literal["continuous", "integer", "boolean", "ordered", "nominal"]
DiscreteFeatures = str | Iterable[Any] | Mapping[Any, Any] | None

#: The code of a nominal level that the training rows did not hold.
UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    """A column's name, its kind and, for categories, the levels that codes 0, 1, ... stand for."""

    name: str
    kind: Kind = "continuous"
    levels: tuple[Any, ...] | None = None
    is_numbered: bool = field(default=False, repr=False)  # its label is an integer, not text

    @property
    def label(self) -> str | int:
        return int(self.name) if self.is_numbered else self.name

    @property
    def n_levels(self) -> int:
        """Of a category or a boolean."""
        return len(self.levels or (0, 1))

    @property
    def is_discrete(self) -> bool:
        return self.kind != "continuous"

    @property
    def is_unordered(self) -> bool:
        return self.kind in ("nominal", "boolean")


def as_table(X: TableLike, allow_sparse: bool = False) -> Any:
    """Return a non-empty DataFrame, 2-D array or CSR array, with the values as they were given."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f":
        return X  # scikit-learn's check would be a tenth of a small fit
    if allow_sparse and sparse.issparse(X):
        return _as_csr(X)
    if np.ma.is_masked(X):
        X = np.ma.filled(np.ma.asarray(X, np.float64), np.nan)
    if is_foreign_frame(X):
        X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        array = check_array(X, dtype=None, ensure_all_finite=False)
        if array.dtype.kind in "US" and isinstance(X, list | tuple):
            return np.array(X, dtype=object)  # NumPy would turn the numbers into text too
        return np.asarray(array)
    if 0 in X.shape:
        raise ValueError(f"The table has {X.shape[0]} rows and {X.shape[1]} columns: it is empty.")
    if X.columns.has_duplicates:
        repeated = list(X.columns[X.columns.duplicated()].unique())
        raise ValueError(f"Column names must be unique, but {repeated} appear more than once.")
    return X


def describe_columns(
    table: pd.DataFrame | np.ndarray, discrete_features: DiscreteFeatures = "from_dtype"
) -> tuple[Column, ...]:
    """Find each column's kind and levels.

    `discrete_features` is "from_dtype" (a DataFrame's dtypes decide, and an array is all
    continuous), None (all continuous), a list of names or positions or a mask (those are
    discrete, the rest continuous), or a mapping from a name or position to a kind or to a list of
    ordered levels (dtypes decide the rest).
    """
    is_frame = isinstance(table, pd.DataFrame)
    labels = list(table.columns) if is_frame else [f"x{j}" for j in range(table.shape[1])]  # type: ignore[union-attr]
    declared = _declared_kinds(discrete_features, labels)
    # Taking out each column is slow in a wide frame, and one of floats needs no look.
    are_floats = [True] * len(labels)
    if isinstance(table, pd.DataFrame):
        are_floats = [isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in table.dtypes]
    columns = []
    for position, label in enumerate(labels):
        name = str(label)
        wanted = declared.get(position, "from_dtype")
        if wanted == "continuous" or (wanted == "from_dtype" and are_floats[position]):
            column = Column(name)
        else:
            column = _describe(name, _column(table, position), wanted)
        is_numbered = isinstance(label, Integral) and not isinstance(label, bool)
        columns.append(replace(column, is_numbered=True) if is_numbered else column)
    return tuple(columns)


def positions_of(keys: Any, columns: Sequence[Column], asker: str) -> list[int]:
    """The positions of one or several of the described columns."""
    keys = [keys] if np.isscalar(keys) else keys
    return find_columns(keys, [column.label for column in columns], asker)


def encode(
    table: Any,
    columns: tuple[Column, ...],
    allow_missing: bool = False,
    allow_singles: bool = False,
) -> Floats:
    """Return the table as floats, with categories as codes, perhaps without a copy.

    They are finite, or NaN where that is allowed. A sparse matrix stays as it is, and so may
    a table in single precision.
    """
    if sparse.issparse(table):
        _check_sparse(table, columns)
        return table
    dtypes = list(table.dtypes) if isinstance(table, pd.DataFrame) else [table.dtype]
    is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
    if is_numeric and all(column.levels is None for column in columns):
        are_singles = allow_singles and all(dtype == np.float32 for dtype in dtypes)
        if isinstance(table, pd.DataFrame) and len(set(dtypes)) == 1:
            table = table.to_numpy()  # several times quicker than NumPy's own conversion
        values = np.asarray(table) if are_singles else plain(table)
    else:
        values = np.empty(table.shape)
        for position, column in enumerate(columns):
            values[:, position] = _encode_column(_column(table, position), column)
    if not all(np.isfinite(values[rows]).all() for rows in row_blocks(*values.shape)):
        is_wrong = np.isinf(values) if allow_missing else ~np.isfinite(values)
        if is_wrong.any():
            row, position = divmod(int(is_wrong.argmax()), len(columns))
            raise _not_finite(values.item(row, position), row, columns[position])
    return values


def decode(values: Floats, columns: tuple[Column, ...]) -> pd.DataFrame:
    """Turn coded rows back into a table of numbers and levels."""
    decoded: dict[str, Any] = {}
    for codes, column in zip(values.T, columns, strict=True):
        if column.levels is not None:
            ordered = column.kind == "ordered"
            decoded[column.name] = pd.Categorical.from_codes(
                np.rint(np.nan_to_num(codes, nan=-1)).astype(int), list(column.levels), ordered
            )
        else:
            is_boolean = column.kind == "boolean" and not np.isnan(codes).any()
            decoded[column.name] = codes.astype(bool) if is_boolean else codes
    return pd.DataFrame(decoded)


def drop_unused_levels(
    values: Floats, columns: tuple[Column, ...], weights: Floats
) -> tuple[Floats, tuple[Column, ...]]:
    """Forget nominal levels that only rows of weight 0 hold, as if those rows were left out."""
    kept = list(columns)
    for position, column in enumerate(columns):
        if column.kind == "nominal" and column.levels is not None:
            is_seen = ~np.isnan(values[:, position])
            codes = values[is_seen, position].astype(int)
            used = np.bincount(codes, weights[is_seen], len(column.levels)) > 0
            values[is_seen, position] = np.where(used, np.cumsum(used) - 1, UNSEEN)[codes]
            levels = tuple(level for level, keep in zip(column.levels, used, strict=True) if keep)
            kept[position] = replace(column, levels=levels)
    return values, tuple(kept)


def _as_csr(matrix: TableLike) -> Sparse:
    rows = sparse.csr_array(check_array(matrix, "csr", dtype=np.float64, ensure_all_finite=False))
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _check_sparse(matrix: Sparse, columns: tuple[Column, ...]) -> None:
    if coded := [column.name for column in columns if column.levels is not None]:
        raise ValueError(f"Column {coded[0]!r} holds categories, which a sparse matrix cannot.")
    wrong = np.flatnonzero(~np.isfinite(matrix.data))
    if len(wrong):
        row = int(np.searchsorted(matrix.indptr, wrong[0], side="right")) - 1
        raise _not_finite(matrix.data[wrong[0]], row, columns[matrix.indices[wrong[0]]])


def _not_finite(value: float, row: int, column: Column) -> ValueError:
    what = "a missing value (NaN)" if np.isnan(value) else "infinity"
    return ValueError(
        f"Column {column.name!r} holds {what}, first at row {row} (counting from 0). Drop such "
        "rows or fill them in."
    )


def _column(table: pd.DataFrame | np.ndarray, position: int) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        series = with_pandas_levels(table.iloc[:, position])
    elif sparse.issparse(table):
        series = pd.Series(table[:, [position]].data)
    else:
        series = pd.Series(table[:, position])
    if isinstance(series.dtype, np.dtype) and not series.dtype.isnative:
        series = series.astype(series.dtype.newbyteorder("="))
    return series.infer_objects() if series.dtype == object else series


def _declared_kinds(discrete_features: DiscreteFeatures, labels: list[Hashable]) -> dict[int, Any]:
    if isinstance(discrete_features, str):
        if discrete_features != "from_dtype":
            raise ValueError(
                'discrete_features must be "from_dtype", None, a list of columns or a mapping, '
                f"not {discrete_features!r}."
            )
        return {}
    if isinstance(discrete_features, Mapping):
        positions = find_columns(discrete_features, labels, "discrete_features")
        kinds = [
            kind if isinstance(kind, str) else list(kind) for kind in discrete_features.values()
        ]
        return dict(zip(positions, kinds, strict=True))
    keys = [] if discrete_features is None else list(discrete_features)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(labels):
            raise ValueError(
                f"The discrete_features mask has {len(keys)} entries for {len(labels)} columns."
            )
        named = set(np.flatnonzero(keys).tolist())
    else:
        named = set(find_columns(keys, labels, "discrete_features"))
    return {j: "discrete" if j in named else "continuous" for j in range(len(labels))}


def _describe(name: str, series: pd.Series, wanted: Any) -> Column:
    if isinstance(wanted, list):
        if len(set(wanted)) != len(wanted):
            raise ValueError(f"The levels given for column {name!r} repeat: {wanted}.")
        return Column(name, "ordered", tuple(wanted))
    kind = wanted
    if wanted in ("from_dtype", "discrete"):
        kind = _kind_of_dtype(name, series)
        if wanted == "discrete" and kind == "continuous":
            kind = "integer"
    if kind not in get_args(Kind):
        raise ValueError(f"Column {name!r}: the kind {kind!r} is not one of {get_args(Kind)}.")
    if kind == "ordered" and isinstance(series.dtype, pd.CategoricalDtype):
        return Column(name, kind, tuple(series.cat.categories.tolist()))
    if kind == "ordered" and not types.is_numeric_dtype(series):
        raise ValueError(f"Column {name!r} is ordered text: give its levels as a list, in order.")
    if kind in ("ordered", "nominal"):
        seen = series.dropna().unique().tolist()
        return Column(name, kind, tuple(sorted(seen, key=lambda v: (type(v).__name__, v))))
    if kind in ("integer", "boolean") and wanted != "from_dtype":
        numbers = _encode_column(series, Column(name))
        allowed = np.rint(numbers) if kind == "integer" else numbers > 0
        wrong = np.flatnonzero(np.isfinite(numbers) & (numbers != allowed))
        if len(wrong):
            raise ValueError(
                f"Column {name!r} is declared {kind} but holds {numbers[wrong[0]]} at row "
                f'{wrong[0]}. Declare it "ordered", "nominal" or "continuous".'
            )
    return Column(name, kind)


def _kind_of_dtype(name: str, series: pd.Series) -> Kind:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "ordered" if series.dtype.ordered else "nominal"
    if types.is_bool_dtype(series):
        return "boolean"
    if types.is_integer_dtype(series):
        return "integer"
    content = types.infer_dtype(series)
    if content in ("floating", "mixed-integer-float", "decimal", "integer", "empty"):
        return "continuous"
    if content in ("string", "boolean"):
        return "nominal"
    raise ValueError(
        f"Column {name!r} holds {content} values. Convert it to numbers or to categories."
    )


def _encode_column(series: pd.Series, column: Column) -> Floats:
    if column.levels is None:
        if series.dtype.kind in "mMc":
            raise ValueError(f"Column {column.name!r} has dtype {series.dtype}: make it numbers.")
        try:
            return series.to_numpy(dtype=np.float64, na_value=np.nan)
        except ValueError as error:
            raise ValueError(f"Column {column.name!r} should hold numbers: {error}.") from error
    found, seen = pd.factorize(series)
    code_of = {level: float(code) for code, level in enumerate(column.levels)}
    codes = np.array([*(code_of.get(level, UNSEEN) for level in seen), np.nan])[found]
    if column.kind == "ordered" and (codes == UNSEEN).any():
        row = int(np.argmax(codes == UNSEEN))
        raise ValueError(
            f"Column {column.name!r} holds {series.iloc[row]!r} at row {row}, which has no place "
            f"in its order {list(column.levels)}."
        )
    return codes
