"""Data to try the package on: the olive oils, and skewed distributions with known densities."""

from .olive import load_olive_oil, olive_oil_components
from .skew import SkewMixture, SkewT

__all__ = ["SkewMixture", "SkewT", "load_olive_oil", "olive_oil_components"]
