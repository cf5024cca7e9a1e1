"""A `PDFCluster`'s settings: their checks, and what each recipe needs to know of them, frozen."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from sklearn.base import BaseEstimator

from .._base.checks import check_choice, check_number
from .._base.seeds import Seed
from .._base.threads import thread_count
from ..loglinear.model import SOLVERS
from .geometry import METRICS, Geometry

_PUBLISHED_ONLY = (
    "kernel",
    "adaptivity",
    "graph",
    "n_levels",
    "n_stages",
    "standard_error",
    "core_bandwidth",
)
_DEFAULT_ONLY = ("metric", "geographic", "periodic")
_FLAGS = (False, True, np.False_, np.True_)
_CHOICES = {
    "recipe": ("adaptive", "published"),
    "metric": METRICS,
    "solver": SOLVERS,
    "kernel": ("gaussian", "t7"),
    "graph": ("auto", "delaunay", "valley"),
    "standard_error": _FLAGS,
    "core_bandwidth": _FLAGS,
}


@dataclass(frozen=True)
class CellSettings:
    """How the log-linear cell weights are fitted."""

    order: int | str | None
    solver: str
    random_state: Seed
    n_jobs: int | None

    @classmethod
    def of(cls, model: BaseEstimator) -> CellSettings:
        return cls(model.interaction_order, model.solver, model.random_state, model.n_jobs)


@dataclass(frozen=True)
class DefaultSettings:
    cells: CellSettings
    geometry: Geometry
    keeps_units: bool
    expects_background: bool
    bandwidth_scale: float
    min_cluster_size: float | None
    n_jobs: int | None

    @classmethod
    def of(
        cls, model: BaseEstimator, geometry: Geometry, metric: str, scale: float | None
    ) -> DefaultSettings:
        """With the `metric` that was settled on, and the bandwidth `scale` of this attempt."""
        return cls(
            cells=CellSettings.of(model),
            geometry=geometry,
            keeps_units=metric != "auto",
            expects_background=bool(model.background),
            bandwidth_scale=scale or 1.0,
            min_cluster_size=model.min_cluster_size,
            n_jobs=model.n_jobs,
        )


@dataclass(frozen=True)
class PublishedSettings:
    cells: CellSettings
    bandwidth_scale: float | None
    kernel: str
    adaptivity: float
    graph: str
    n_levels: int | str | None
    n_stages: int
    standard_error: bool
    core_bandwidth: bool
    n_jobs: int | None

    @classmethod
    def of(cls, model: BaseEstimator) -> PublishedSettings:
        return cls(
            cells=CellSettings.of(model),
            bandwidth_scale=model.bandwidth_scale,
            n_jobs=model.n_jobs,
            **{name: getattr(model, name) for name in _PUBLISHED_ONLY},
        )


def check_settings(model: BaseEstimator, defaults: BaseEstimator) -> None:
    """Raise for a setting out of range, or one of the other recipe that is not at its default."""
    check_cut(model.n_clusters, model.min_cluster_size)
    for name, choices in _CHOICES.items():
        check_choice(name, getattr(model, name), choices)
    _check_background(model.background)
    check_number("adaptivity", model.adaptivity, 0, 1)
    check_number("n_stages", model.n_stages, 1, integer=True)
    if model.interaction_order not in ("auto", None):
        check_number("interaction_order", model.interaction_order, 1, integer=True)
    if model.n_levels not in ("auto", None):
        check_number("n_levels", model.n_levels, 2, integer=True)
    if model.bandwidth_scale is not None:
        check_number("bandwidth_scale", model.bandwidth_scale, 1e-3, 1e3)
    thread_count(model.n_jobs)

    is_published = model.recipe == "published"
    for name in _DEFAULT_ONLY if is_published else _PUBLISHED_ONLY:
        if np.array_equal(getattr(model, name), getattr(defaults, name)):
            continue
        if is_published:
            raise ValueError(f"{name} is not a setting of PDFCluster.published().")
        raise ValueError(f"{name} is a setting of PDFCluster.published() alone.")


def check_cut(n_clusters: object, min_cluster_size: object) -> None:
    if n_clusters is not None:
        check_number("n_clusters", n_clusters, 1, integer=True)
    if min_cluster_size is not None:
        check_number("min_cluster_size", min_cluster_size, 0)


def _check_background(background: object) -> None:
    is_share = isinstance(background, Real) and 0 <= float(background) < 1
    if not (is_share or isinstance(background, bool | np.bool_)):
        raise ValueError(
            f"background must be True, False or a share from 0 to under 1, not {background!r}."
        )
