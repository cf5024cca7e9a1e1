"""Tables in files, saved models, and data on Dask."""

from importlib import import_module
from typing import Any

# Names load on first use, so that saving a model imports neither Arrow's readers nor Dask.
_HOMES = {
    "save": "models.model",
    "load": "models.model",
    "load_metadata": "models.model",
    "TableFile": "tables.table",
    "cluster_file": "tables.commands",
    "predict_file": "tables.commands",
    "fit_dask": "dask.partitioned",
    "predict_dask": "dask.partitioned",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(_HOMES)
