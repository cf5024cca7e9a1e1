"""The weighted kernel density of the default recipe, with kernels of local width."""

import numpy as np

from ..._base.arrays import Floats
from ..._base.columns import Column
from ..density import Density
from ..settings import CellSettings
from ..weighting import weigh_cells
from .chart import Chart, Points
from .ordering import Standard

# A kernel's width over the radius of its neighbourhood, up to this many points.
_WIDTH, _WIDTH_POINTS = 0.7, 1000
# Far below the noise of the estimate, and lets large sums skip distant kernels.
_RTOL = 1e-3


def weigh_points(
    columns: tuple[Column, ...], points: Points, standard: Standard, settings: CellSettings
) -> tuple[Floats, int]:
    """Each point's log-linear cell weight, and the order of the model; 0 if there is none."""
    kinds = [columns[j].kind for j in (*standard.space.numeric, *standard.space.categorical)]
    has_levels = np.array([kind not in ("continuous", "integer") for kind in kinds] or [False])
    ranked = standard.place(points.values)
    return weigh_cells(ranked, points.mass, has_levels, settings, quick=True)


def estimate_density(chart: Chart, weights: Floats, bandwidth_scale: float) -> Density:
    """A kernel on each of the chart's points."""
    n_points, n_axes = chart.points.places.shape
    dimension = chart.neighbours.dimension(n_axes)
    # The points under a kernel grow at the rate that balances its bias against its noise.
    more_points = max(n_points / _WIDTH_POINTS, 1) ** (4 / (4 + dimension))
    growth = more_points ** (1 / dimension)
    widths = chart.neighbours.radius() * _WIDTH * growth * bandwidth_scale
    shares = weights / weights.sum()
    return Density(chart.points.places, shares, widths, "gaussian", _RTOL, chart.space.log_volume())
