"""Density-based clustering that needs no tuning, for continuous and mixed data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package (and `pdfclust --help`) costs nothing.
_HOMES = {
    "frequency_table": "loglinear.table",
    "fit_loglinear": "loglinear.model",
    "cell_weights": "loglinear.weights",
    "KDE": "density.kde",
    "VineKDE": "density.vine",
    "jitter": "mixed.noise",
    "JitteredDensity": "mixed.density",
    "DensityClassifier": "mixed.classifier",
    "DensityRegressor": "mixed.regressor",
    "LocalLinearRegressor": "mixed.local_linear",
    "cluster_tree": "cluster.tree",
    "PDFCluster": "cluster.estimator",
    "density_silhouette": "diagnostics.silhouette",
    "save": "io.models.model",
    "load": "io.models.model",
}
_SUBPACKAGES = ("datasets", "diagnostics", "io", "mixed", "plot")

__all__ = list(_HOMES)

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import diagnostics as diagnostics
    from . import io as io
    from . import mixed as mixed
    from . import plot as plot
    from .cluster.estimator import PDFCluster as PDFCluster
    from .cluster.tree import cluster_tree as cluster_tree
    from .density.kde import KDE as KDE
    from .density.vine import VineKDE as VineKDE
    from .diagnostics.silhouette import density_silhouette as density_silhouette
    from .io.models.model import load as load
    from .io.models.model import save as save
    from .loglinear.model import fit_loglinear as fit_loglinear
    from .loglinear.table import frequency_table as frequency_table
    from .loglinear.weights import cell_weights as cell_weights
    from .mixed.classifier import DensityClassifier as DensityClassifier
    from .mixed.density import JitteredDensity as JitteredDensity
    from .mixed.local_linear import LocalLinearRegressor as LocalLinearRegressor
    from .mixed.noise import jitter as jitter
    from .mixed.regressor import DensityRegressor as DensityRegressor


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES, "__version__"]
