"""Kernel sums, bandwidths and density estimators for continuous columns."""
