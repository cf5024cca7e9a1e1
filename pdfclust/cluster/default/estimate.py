"""The weighted kernel density of the default recipe, with kernels of local width."""

import numpy as np

from ..._base.arrays import Floats
from ..._base.columns import Column
from ..landscape import Density
from ..settings import CellSettings
from ..space import Space
from ..weighting import weigh_cells
from .cloud import Cloud
from .ordering import Standard
from .survey import Survey

# A kernel's width over the radius of its neighbourhood, up to this many points.
_WIDTH, _WIDTH_POINTS = 0.7, 1000
# Far below the noise of the estimate, and lets large sums skip distant kernels.
_RTOL = 1e-3


def weigh_points(
    columns: tuple[Column, ...], cloud: Cloud, standard: Standard, settings: CellSettings
) -> tuple[Floats, int]:
    """Each point's log-linear cell weight, and the order of the model; 0 if there is none."""
    kinds = [columns[j].kind for j in (*standard.space.numeric, *standard.space.categorical)]
    has_levels = np.array([kind not in ("continuous", "integer") for kind in kinds] or [False])
    ranked = standard.place(cloud.values)
    return weigh_cells(ranked, cloud.mass, has_levels, settings, quick=True)


def estimate_density(
    survey: Survey, weights: Floats, space: Space, bandwidth_scale: float
) -> Density:
    """A kernel on each of the survey's points."""
    n_points, n_axes = survey.points.shape
    dimension = survey.neighbours.dimension(n_axes)
    # The points under a kernel grow at the rate that balances its bias against its noise.
    more_points = max(n_points / _WIDTH_POINTS, 1) ** (4 / (4 + dimension))
    growth = more_points ** (1 / dimension)
    widths = survey.neighbours.radius() * _WIDTH * growth * bandwidth_scale
    shares = weights / weights.sum()
    return Density(survey.points, shares, widths, "gaussian", _RTOL, space.log_volume())


def depth_unit(survey: Survey) -> float:
    """The fall in the estimate's log that stands for a fall of 1 in two dimensions."""
    n_axes = survey.points.shape[1]
    dimension = survey.neighbours.dimension(n_axes)
    # Kernels in n_axes coordinates exaggerate the slopes of data of lower dimension, and the log
    # density of any cluster ranges as the root of its dimension.
    return n_axes / dimension * float(np.sqrt(max(dimension / 2, 1)))
