"""Frequency tables, log-linear models, and the row weights that they give a kernel density."""
