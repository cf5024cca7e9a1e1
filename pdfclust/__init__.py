"""Density-based clustering that needs no tuning, for continuous and mixed data."""

from ._base.version import __version__ as __version__

# Names load on first use, so that importing the package (and `pdfclust --help`) costs nothing.
lazy from . import datasets as datasets
lazy from . import diagnostics as diagnostics
lazy from . import io as io
lazy from . import mixed as mixed
lazy from . import plot as plot
lazy from .cluster.estimator import PDFCluster
lazy from .cluster.matching import match_clusters
lazy from .cluster.tree import cluster_tree
lazy from .density.kde import KDE
lazy from .density.vine import VineKDE
lazy from .diagnostics.silhouette import density_silhouette
lazy from .io.models.model import load, save
lazy from .loglinear.model import fit_loglinear
lazy from .loglinear.table import frequency_table
lazy from .loglinear.weights import cell_weights
lazy from .mixed.classifier import DensityClassifier
lazy from .mixed.density import JitteredDensity
lazy from .mixed.local_linear import LocalLinearRegressor
lazy from .mixed.noise import jitter
lazy from .mixed.regressor import DensityRegressor

__all__ = [
    "KDE",
    "DensityClassifier",
    "DensityRegressor",
    "JitteredDensity",
    "LocalLinearRegressor",
    "PDFCluster",
    "VineKDE",
    "cell_weights",
    "cluster_tree",
    "density_silhouette",
    "fit_loglinear",
    "frequency_table",
    "jitter",
    "load",
    "match_clusters",
    "save",
]
