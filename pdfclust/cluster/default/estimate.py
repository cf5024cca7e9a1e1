"""The weighted kernel density of the default recipe, with kernels of local width."""

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.columns import Column
from ..._base.rows import thin_groups
from ...density.tempering import normal_scores
from ..density import Density
from ..settings import CellSettings
from ..weighting import weigh_cells
from .chart import Chart, Points
from .cloud import MOST_AXES
from .graph import Neighbours
from .ordering import Standard

# A kernel's width over the radius of its neighbourhood, up to this many points.
_WIDTH = 0.7
_WIDTH_POINTS = 1000
# Far below the noise of the estimate, and lets large sums skip distant kernels.
_RTOL = 1e-3
# Each kernel covers dozens of points, so more of them than this would add little but time.
_MOST_KERNELS = 2000
_FEWEST_IN_LEAF = 4
# Too many columns for a table are weighed on the leading axes. In full, those weights often hurt.
_LEADING_AXES = 4
_LEADING_POWER = 0.5


def weigh_points(
    columns: tuple[Column, ...], points: Points, standard: Standard, settings: CellSettings
) -> tuple[Floats, int]:
    """Each point's log-linear cell weight, and the order of the model; 0 if there is none."""
    kinds = [columns[j].kind for j in (*standard.space.numeric, *standard.space.categorical)]
    has_levels = np.array([kind not in ("continuous", "integer") for kind in kinds] or [False])
    ranked = standard.place(points.values)
    weights, order = weigh_cells(ranked, points.mass, has_levels, settings, quick=True)
    # Where the space is itself a reduction, as of embeddings, those weights lower the likelihood.
    has_leading_axes = _LEADING_AXES <= points.places.shape[1] < MOST_AXES
    if order or settings.order != "auto" or not has_leading_axes:
        return weights, order
    centred = points.places - np.average(points.places, axis=0, weights=points.mass)
    leading = centred @ np.linalg.eigh(centred.T * points.mass @ centred)[1][:, -_LEADING_AXES:]
    leading *= np.where((leading**3).sum(axis=0) < 0, -1, 1)  # as an eigenvector has no sign
    scores = normal_scores(leading, points.mass)
    are_levels = np.zeros(_LEADING_AXES, bool)
    weights, order = weigh_cells(scores, points.mass, are_levels, settings, quick=True)
    weights = weights**_LEADING_POWER
    return weights / np.average(weights, weights=points.mass), order


def kernel_widths(neighbours: Neighbours, n_axes: int, bandwidth_scale: float) -> Floats:
    """The width that a kernel on each point has."""
    dimension = neighbours.dimension(n_axes)
    # The points under a kernel grow at the rate that balances its bias against its noise.
    more_points = max(len(neighbours.others) / _WIDTH_POINTS, 1) ** (4 / (4 + dimension))
    return neighbours.radius() * _WIDTH * more_points ** (1 / dimension) * bandwidth_scale


def estimate_density(chart: Chart, weights: Floats, widths: Floats) -> tuple[Density, Ints]:
    """Kernels on the chart's points, evenly thinned in each leaf if they are many; and on which."""
    n_points = len(weights)
    kept = np.arange(n_points)
    if n_points > _MOST_KERNELS:
        kept, weights = thin_groups(chart.points.leaf, weights, _MOST_KERNELS, _FEWEST_IN_LEAF)
    places = chart.points.places[kept]
    shares = weights / weights.sum()
    return Density(places, shares, widths[kept], "gaussian", _RTOL, chart.space.log_volume()), kept
