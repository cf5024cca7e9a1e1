"""Continuous convolution (Nagler): estimators for tables of discrete and continuous columns."""

from .noise import jitter, noise_distribution

__all__ = ["jitter", "noise_distribution"]
