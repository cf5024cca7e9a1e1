"""What each recipe needs to know of a `PDFCluster`'s settings, checked and frozen."""

from dataclasses import dataclass

import numpy as np

from .geometry import Geometry


@dataclass(frozen=True)
class CellSettings:
    """How the log-linear cell weights are fitted."""

    order: int | str | None
    solver: str
    random_state: int | np.random.Generator | np.random.RandomState | None
    n_jobs: int | None


@dataclass(frozen=True)
class DefaultSettings:
    cells: CellSettings
    geometry: Geometry
    keeps_units: bool
    expects_background: bool
    bandwidth_scale: float
    min_cluster_size: float | None
    n_jobs: int | None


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
