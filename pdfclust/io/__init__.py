"""Tables in files, saved models, and data on Dask."""

from importlib import import_module
from typing import Any

# Names load on first use, so that saving a model imports neither Arrow's readers nor Dask.
_HOMES = {
    "save": "model",
    "load": "model",
    "load_metadata": "model",
    "TableFile": "table",
    "cluster_file": "commands",
    "predict_file": "commands",
    "fit_dask": "partitioned",
    "predict_dask": "partitioned",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(_HOMES)
