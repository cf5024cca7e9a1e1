"""What must hold between the fields of a saved model, for it to be safe to compute with."""

import numpy as np

from ..._base.columns import Column
from ...cluster.allocation import Partition
from ...cluster.bells import Bells
from ...cluster.geometry import Geometry
from ...cluster.landscape import Landscape
from ...cluster.outliers import Outliers
from ...cluster.space import Space
from ...cluster.sweep import components
from ...cluster.units import Units
from ...density.bounds import MOST_IMAGES, Mirrors
from ...density.kde import KDE
from ...density.kernels import KERNELS
from .schema import require


def check_landscape(
    landscape: Landscape, partition: Partition, columns: tuple[Column, ...]
) -> None:
    """Test what holds between the fields of a `PDFCluster`."""
    space = landscape.space
    density = landscape.density
    forest = landscape.forest
    modes = landscape.modes
    n_points = len(landscape.points)
    check_density(density.kernel, density.weights, density.rtol)
    require(density.points.shape[1] == space.n_axes, "the points do not fit the columns")
    require(
        space.axes.shape in ((0, 0), (space.n_features, space.n_axes)),
        "the axes do not fit the columns",
    )
    require((space.usual[:, 0] < space.usual[:, 1]).all(), "a usual range is empty")
    n_levels = _count_levels(space, columns)
    require((space.level_start + n_levels <= len(space.scores)).all(), "a level has no score")
    require(
        len(forest.level) == n_points - 1 and not components(n_points, forest).any(),
        "the forest is not one tree",
    )
    observed = landscape.observations
    require(
        not len(observed.circle_axes) or len(observed.circle_centre) == space.n_axes,
        "a circle has no centre",
    )
    require(
        not len(observed.point) or np.bincount(observed.point, minlength=n_points).all(),
        "a point has no observation",
    )
    living = set(modes.seed.tolist())
    require(1 <= modes.n_clear <= len(living) == len(modes.seed), "the modes are miscounted")
    for weaker, stronger in landscape.merges.seed.tolist():
        require(weaker != stronger and {weaker, stronger} <= living, "a merge joins no two modes")
        living.remove(weaker)
    require(len(living) == 1, "a mode never merges")
    require(
        np.array_equal(partition.label[partition.peak], np.arange(len(partition.peak))),
        "a cluster does not hold its own peak",
    )


def check_kde(model: KDE) -> None:
    """Test what holds between the fields of a `KDE`."""
    check_density(model.kernel, model.weights_, model.rtol)
    shape = model.shape_
    ends = model._ends
    reach = model._reach
    require(
        shape is None or ((np.diag(shape) > 0).all() and not np.triu(shape, 1).any()),
        "the kernel's shape is no Cholesky factor",
    )
    require((ends is None) == (reach is None), "the bounds have no reach")
    if ends is not None and reach is not None:
        are_nested = (reach[:, 0] <= ends[:, 0]) & (ends[:, 1] <= reach[:, 1])
        require((are_nested & (ends[:, 0] < ends[:, 1])).all(), "the bounds are out of order")
        require((np.isfinite(reach) == np.isfinite(ends)).all(), "a bound reaches without end")
        require(Mirrors(ends, reach).most_images <= MOST_IMAGES, "the bounds are too many")


def check_geometry(geometry: Geometry, space: Space, columns: tuple[Column, ...]) -> None:
    """Test that the lifted columns are the ones that the space reads."""
    n_cycles = len(geometry.origin)
    n_components = geometry.projection.n_components
    is_rescaled = geometry.is_cosine or n_components > 0
    require(len(geometry.angles.latitude) <= min(n_cycles, 1), "a latitude has no longitude")
    require(not (is_rescaled and (n_cycles or len(space.categorical))), "the metric does not fit")
    n_lifted = n_components or len(columns) + n_cycles
    require((space.numeric < n_lifted).all(), "space/numeric holds a value out of range")
    require(all(columns[j].is_unordered for j in space.categorical), "a number has levels")
    require(not np.isin(space.categorical, geometry.positions(len(columns))).any(), "a level wraps")


def check_completion(landscape: Landscape, columns: tuple[Column, ...]) -> None:
    """Test that the basins' mixture fits the space and the modes."""
    space = landscape.space
    (mixture, level_cell, usual_level, cluster) = landscape.completion
    sizes = len(cluster), len(mixture.mean), len(level_cell), len(usual_level)
    expected = len(landscape.modes.seed), len(space.numeric), len(space.scores)
    require(sizes == (*expected, len(space.categorical)), "the basins do not fit the space")
    require(np.bincount(cluster).all(), "a cluster has no basin")
    require((_count_levels(space, columns) > usual_level.T).all(), "a usual level is unknown")


def _count_levels(space: Space, columns: tuple[Column, ...]) -> list[int]:
    return [columns[position].n_levels for position in space.categorical]


def check_density(kernel: str, weights: np.ndarray, rtol: float) -> None:
    """Test what a kernel sum relies on."""
    require(kernel in KERNELS, f"there is no kernel {kernel!r}")
    require(np.isclose(weights.sum(), 1), "the kernels' weights do not sum to 1")
    require(0 <= rtol <= 1, "rtol is out of range")


def check_bells(bells: Bells) -> None:
    """Test that each bell has points, and is first among its rivals."""
    own = np.arange(len(bells.mean))
    require(np.array_equal(np.unique(bells.of_point), own), "a bell has no point")
    require(bells.rivals.size and (bells.rivals[:, 0] == own).all(), "a bell is not its own rival")
    require((bells.sides[:, 1:] > 0).all(), "a bell has no width")


def check_units(units: Units, columns: tuple[Column, ...]) -> None:
    """Test that every level has a chance."""
    ends = units.level_start + [columns[j].n_levels for j in units.discrete]
    require((ends < len(units.log_chance)).all(), "a level has no chance")


def check_outliers(outliers: Outliers, geometry: Geometry, columns: tuple[Column, ...]) -> None:
    """Test that the yardstick for outliers fits the columns."""
    misfit, rarity, knots = outliers
    n_directions = misfit.directions.shape[1]
    require(misfit.precision.shape[1] == n_directions + 1, "a direction has no precision")
    require((np.diff(knots) >= 0).all(), "the outliers' quantiles do not rise")
    n_lifted = geometry.projection.n_components or len(columns) + len(geometry.origin)
    require((rarity.column < n_lifted).all(), "rarity/column holds a value out of range")
    coded = rarity.column[: len(rarity.column) - len(rarity.constant)]
    require((coded < len(columns)).all(), "a coordinate has levels")
    n_levels = [columns[j].n_levels for j in coded] + [1] * len(rarity.constant)
    require(len(n_levels) == len(rarity.column), "a constant has no column")
    require((rarity.level_start + n_levels < len(rarity.seen)).all(), "a level has no count")
