"""Data that does not fit in memory."""

from pdfclust.io.partitioned import fit_dask, predict_dask

__all__ = ["fit_dask", "predict_dask"]
