"""Data to try the package on."""

from .olive import load_olive_oil, olive_oil_components

__all__ = ["load_olive_oil", "olive_oil_components"]
