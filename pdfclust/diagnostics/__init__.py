"""Tables that describe a clustering."""

from .overview import summary

__all__ = ["summary"]
