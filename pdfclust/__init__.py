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
    "save": "io.model",
    "load": "io.model",
}
_SUBPACKAGES = ("datasets", "diagnostics", "io", "mixed", "plot")

__all__ = list(_HOMES)

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES, "__version__"]
