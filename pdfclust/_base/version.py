"""The package's version, which saved models record."""

__version__ = "0.2.0"
