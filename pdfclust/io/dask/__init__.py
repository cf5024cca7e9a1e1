"""Fitting and labelling on Dask."""
