"""Tables in files, saved models, and data on Dask."""

# Names load on first use, so that saving a model imports neither Arrow's readers nor Dask.
lazy from .dask.partitioned import fit_dask, predict_dask
lazy from .models.model import load, load_metadata, save
lazy from .tables.commands import cluster_file, predict_file
lazy from .tables.table import TableFile

__all__ = [
    "TableFile",
    "cluster_file",
    "fit_dask",
    "load",
    "load_metadata",
    "predict_dask",
    "predict_file",
    "save",
]
