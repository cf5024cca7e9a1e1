"""Save and load fitted models, as arrays and JSON."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args
from zipfile import ZipFile

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._base.columns import Column, Kind
from ..._base.version import __version__
from ...cluster.estimator import PDFCluster
from ...density.kde import KDE
from ..destination import FilePath, whole_file
from . import consistency, migrations, schema
from .archive import from_json, open_archive, read_array, read_layouts, to_json, write_archive

_ESTIMATORS: dict[str, tuple[Any, dict[str, schema.Field]]] = {
    "PDFCluster": (PDFCluster, schema.CLUSTER_FIELDS),
    "KDE": (KDE, schema.KDE_FIELDS),
}


def save(
    model: PDFCluster | KDE, path: FilePath, *, metadata: Mapping[str, Any] | None = None
) -> None:
    """Write a fitted model to a file that loads without running any code.

    The file reveals training rows: all of them for a `KDE`, and the sample behind the tree (every
    distinct row, up to 5000) for a `PDFCluster`. Share it as you would share the data.

    Parameters
    ----------
    model : PDFCluster or KDE
        Fitted.
    path : str or path
        Written whole or not at all.
    metadata : dict, optional
        Numbers, text, lists and dicts to keep with the model; see `load_metadata`.

    Examples
    --------
    >>> import tempfile
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(KDE().fit(X), f"{folder}/density.model")
    ...     load(f"{folder}/density.model").centres_.shape
    (300, 2)
    """
    with whole_file(path) as draft:
        write_model(model, draft, metadata)


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    PDFCluster or KDE
        Fitted, with the settings, attributes and predictions of the original.

    Raises
    ------
    ValueError
        If the file is of another kind, truncated, damaged, or of a newer format.

    Examples
    --------
    >>> import tempfile
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(PDFCluster().fit(X), f"{folder}/groups.model")
    ...     load(f"{folder}/groups.model").predict([[0, 0], [11, 1]])
    array([0, 1])
    """
    with open_archive(path) as (document, archive):
        estimator, fields = _ESTIMATORS[document["estimator"]]
        model = estimator(**{key: from_json(value) for key, value in document["settings"].items()})
        _restore_columns(model, document)
        state = _read_fields(archive, document, fields, model.n_features_in_)
        if estimator is PDFCluster:
            _restore_cluster(model, state, document)
        else:
            vars(model).update(state)
            consistency.check_kde(model)
    return model


def load_metadata(path: FilePath) -> dict[str, Any]:
    """Read the `metadata` that was given to `save`, without loading the model.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    dict

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(KDE().fit([[0.0], [1.0]]), f"{folder}/m", metadata={"unit": "mm"})
    ...     load_metadata(f"{folder}/m")
    {'unit': 'mm'}
    """
    with open_archive(path) as (document, _):
        return dict(from_json(document["metadata"]))


def write_model(model: Any, draft: Path, metadata: Mapping[str, Any] | None) -> None:
    """Write a model into the draft of its file."""
    name = type(model).__name__
    if type(model) not in [estimator for estimator, _ in _ESTIMATORS.values()]:
        raise TypeError(f"save takes a PDFCluster or a KDE, not a {name}. Use pickle for it.")
    estimator, fields = _ESTIMATORS[name]
    check_is_fitted(model)
    values = {key: attrgetter(field.home)(model) for key, field in fields.items()}
    document = {
        "estimator": name,
        "written_by": __version__,
        "settings": {
            key: to_json(value, f"the setting {key}") for key, value in model.get_params().items()
        },
        "columns": [_describe_column(column) for column in model.columns_],
        "has_names": hasattr(model, "feature_names_in_"),
        "absent": [key for key, value in values.items() if value is None],
        "metadata": to_json(metadata or {}, "the metadata"),
    }
    if estimator is PDFCluster:
        document["kernel"] = model._landscape.density.kernel
        document["modes"] = to_json(model.modes_, "the modes")
    arrays = {key: np.asarray(value) for key, value in values.items() if value is not None}
    schema.check_fields(arrays, fields, model.n_features_in_)  # never write what would not load
    write_archive(draft, document, arrays)


def _read_fields(
    archive: ZipFile, document: dict[str, Any], fields: dict[str, schema.Field], n_columns: int
) -> dict[str, Any]:
    """The checked arrays by their homes, as the present format has them."""
    read: Callable[[str], np.ndarray] = partial(read_array, archive)
    absent = document["absent"]
    is_old_cluster = document["version"] == 1 and document["estimator"] == "PDFCluster"
    if is_old_cluster:
        fields = migrations.VERSION_1_FIELDS
    elif document["version"] == 1:
        absent = [*absent, *migrations.NOT_IN_VERSION_1_KDE]

    declared = {name: array for name, array in read_layouts(archive).items() if name in fields}
    schema.check_layout(declared, fields, n_columns)  # before any array takes memory
    if is_old_cluster:
        read = migrations.cluster_from_version_1(read)
    present = [name for name, field in fields.items() if not (field.optional and name in absent)]
    return schema.check_fields({name: read(name) for name in present}, fields, n_columns)


def _describe_column(column: Column) -> dict[str, Any]:
    levels = None if column.levels is None else list(column.levels)
    what = f"the levels of column {column.name!r}"
    return {"name": column.name, "kind": column.kind, "levels": to_json(levels, what)}


def _restore_columns(model: Any, document: dict[str, Any]) -> None:
    columns = []
    for entry in document["columns"]:
        name = entry["name"]
        kind = entry["kind"]
        levels = from_json(entry["levels"])
        has_levels = kind in ("ordered", "nominal")
        schema.require(
            isinstance(name, str)
            and kind in get_args(Kind)
            and (len(set(levels)) == len(levels) if has_levels else levels is None),
            f"column {name!r} is ill-described",
        )
        is_numbered = not document["has_names"] and name.removeprefix("-").isdecimal()
        columns.append(Column(name, kind, tuple(levels) if has_levels else None, is_numbered))
    schema.require(columns, "it has no columns")
    model.columns_ = tuple(columns)
    model.n_features_in_ = len(columns)
    if document["has_names"]:
        model.feature_names_in_ = np.array([column.name for column in columns], dtype=object)


def _restore_cluster(model: Any, state: dict[str, Any], document: dict[str, Any]) -> None:
    state["_landscape.density.kernel"] = document["kernel"]
    for home, record in schema.RECORDS.items():
        # What an older file lacks is None until its migration is finished.
        state[home] = record(*(state.pop(f"{home}.{name}", None) for name in record._fields))
    vars(model).update(state)
    _check_and_migrate(model, document["version"])
    _derive_attributes(model, from_json(document["modes"]))


def _check_and_migrate(model: PDFCluster, version: int) -> None:
    """A migration computes with the arrays, so what it uses is checked before it runs."""
    landscape = model._landscape
    partition = model._partition
    model._check_settings()
    consistency.check_landscape(landscape, partition, model.columns_)
    consistency.check_geometry(model._geometry, landscape.space, model.columns_)
    has_place = len(model._geometry.angles.latitude) > 0
    schema.require(has_place == (model.geographic is not None), "the place has no latitude")
    if version == 1:
        migrations.finish_version_1(model)
    if model.recipe != "published":
        consistency.check_completion(model._landscape, model.columns_)
    consistency.check_bells(model._landscape.bells)
    consistency.check_bells(model._partition.bells)
    consistency.check_units(model._landscape.units, model.columns_)
    consistency.check_outliers(model._outliers, model._geometry, model.columns_)
    peaks = model._find_summits(np.empty((len(landscape.points), 0))).point
    has_row = np.isin(np.r_[peaks, partition.peak], model._summits.point)
    schema.require(has_row.all() and (np.diff(model._summits.point) > 0).all(), "a peak has no row")


def _derive_attributes(model: PDFCluster, given_modes: list[list[object]]) -> None:
    model._describe_tree()
    model.n_clusters_ = len(model._partition.peak)
    model.strengths_ = model._partition.strength
    has_levels = any(column.levels is not None for column in model.columns_)
    modes = np.array(given_modes, dtype=object if has_levels else np.float64)
    model.modes_ = modes.reshape(model.n_clusters_, model.n_features_in_)
