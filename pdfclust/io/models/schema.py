"""What a saved model holds, field by field, and the checks that make it safe to compute with.

The compiled loops test no bounds, so every size and index is tested here. A field's name in the
file is fixed by the format version; its `home` in the estimator may move.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._base.angles import Angles
from ..._base.columns import Column
from ...cluster.allocation import Partition
from ...cluster.completion import Completion
from ...cluster.geometry import Geometry
from ...cluster.landscape import Density, Landscape, Modes
from ...cluster.mixture import Mixture
from ...cluster.projection import Projection
from ...cluster.space import Space
from ...cluster.summits import Summits
from ...cluster.sweep import Forest, Merges, components
from ...density.kernels import KERNELS


class Field(NamedTuple):
    """An array or, with no `shape`, a number."""

    home: str  # the path of attributes from the estimator
    holds: str  # a key of `_CONTENTS`, or the size that its integers stay below
    shape: str = ""  # the names of its sizes
    least: int = 0  # of an index
    optional: bool = False


_CONTENTS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "flags": (np.bool_, np.isfinite),
    "counts": (np.int64, lambda values: values >= 0),
    "codes": (np.int64, lambda values: values >= -1),
    "values": (np.float64, lambda values: ~np.isinf(values)),
    "finite": (np.float64, np.isfinite),
    "extended": (np.float64, lambda values: ~np.isnan(values)),
    "positive": (np.float64, lambda values: np.isfinite(values) & (values > 0)),
    "weights": (np.float64, lambda values: np.isfinite(values) & (values >= 0)),
}

#: The only types that loading builds, by their place in a `PDFCluster`, innermost first.
RECORDS: dict[str, Any] = {
    "_geometry.angles": Angles,
    "_geometry.projection": Projection,
    "_geometry": Geometry,
    "_landscape.completion.mixture": Mixture,
    "_landscape.completion": Completion,
    "_landscape.space": Space,
    "_landscape.density": Density,
    "_landscape.forest": Forest,
    "_landscape.merges": Merges,
    "_landscape.modes": Modes,
    "_landscape": Landscape,
    "_partition": Partition,
    "_summits": Summits,
}

_MIXTURE = "_landscape.completion.mixture"

CLUSTER_FIELDS = {
    "geometry/latitude": Field("_geometry.angles.latitude", "columns", "latitudes"),
    "geometry/cyclic": Field("_geometry.angles.cyclic", "columns", "cycles"),
    "geometry/period": Field("_geometry.angles.period", "positive", "cycles"),
    "geometry/origin": Field("_geometry.origin", "finite", "cycles"),
    "geometry/is_cosine": Field("_geometry.is_cosine", "flags"),
    "projection/source": Field("_geometry.projection.source", "columns", "projected"),
    "projection/mean": Field("_geometry.projection.mean", "finite", "projected"),
    "projection/basis": Field("_geometry.projection.basis", "finite", "projected components"),
    "space/numeric": Field("_landscape.space.numeric", "counts", "numeric"),
    "space/centre": Field("_landscape.space.centre", "finite", "numeric"),
    "space/scale": Field("_landscape.space.scale", "positive", "numeric"),
    "space/bend": Field("_landscape.space.bend", "weights", "numeric"),
    "space/usual": Field("_landscape.space.usual", "extended", "numeric sides"),
    "space/categorical": Field("_landscape.space.categorical", "columns", "categorical"),
    "space/level_start": Field("_landscape.space.level_start", "levels", "categorical"),
    "space/scores": Field("_landscape.space.scores", "finite", "levels scores"),
    "space/axes": Field("_landscape.space.axes", "finite", "mapped_features mapped_axes"),
    "density/centres": Field("_landscape.density.points", "finite", "kernels axes"),
    "density/weights": Field("_landscape.density.weights", "weights", "kernels"),
    "density/widths": Field("_landscape.density.widths", "positive", "kernels"),
    "density/rtol": Field("_landscape.density.rtol", "weights"),
    "density/log_volume": Field("_landscape.density.log_volume", "finite"),
    "density/order": Field("_landscape.order", "counts"),
    "density/depth_unit": Field("_landscape.depth_unit", "finite"),
    "points/place": Field("_landscape.points", "finite", "points axes"),
    "points/reach": Field("_landscape.reach", "positive", "points"),
    "points/row": Field("_landscape.row", "rows", "points"),
    "points/mass": Field("_landscape.mass", "weights", "points"),
    "points/cell_weight": Field("_landscape.cell_weight", "weights", "points"),
    "points/height": Field("_landscape.height", "extended", "points"),
    "points/held": Field("_held", "weights", "points"),
    "points/label": Field("_partition.label", "clusters", "points"),
    "points/core_label": Field("_partition.core_label", "clusters", "points", least=-1),
    "points/is_sparse": Field("_partition.is_sparse", "flags", "points"),
    "forest/first": Field("_landscape.forest.first", "points", "edges"),
    "forest/second": Field("_landscape.forest.second", "points", "edges"),
    "forest/level": Field("_landscape.forest.level", "extended", "edges"),
    "merges/level": Field("_landscape.merges.level", "extended", "merges"),
    "merges/seed": Field("_landscape.merges.seed", "points", "merges sides"),
    "merges/peak": Field("_landscape.merges.peak", "points", "merges sides"),
    "merges/mass": Field("_landscape.merges.mass", "weights", "merges sides"),
    "merges/birth": Field("_landscape.merges.birth", "extended", "points"),
    "modes/seed": Field("_landscape.modes.seed", "points", "modes"),
    "modes/strength": Field("_landscape.modes.strength", "extended", "modes"),
    "modes/n_clear": Field("_landscape.modes.n_clear", "counts"),
    "basins/share": Field(f"{_MIXTURE}.share", "positive", "basins"),
    "basins/mean": Field(f"{_MIXTURE}.mean", "finite", "modelled basins"),
    "basins/noise": Field(f"{_MIXTURE}.noise", "positive", "modelled basins"),
    "basins/loadings": Field(f"{_MIXTURE}.loadings", "finite", "modelled factors basins"),
    "basins/chance": Field(f"{_MIXTURE}.chance", "positive", "cells basins"),
    "basins/level_cell": Field("_landscape.completion.level_cell", "cells", "modelled_levels"),
    "basins/usual_level": Field("_landscape.completion.usual_level", "codes", "categories basins"),
    "basins/cluster": Field("_landscape.completion.cluster", "basins", "basins"),
    "summits/point": Field("_summits.point", "points", "summits"),
    "summits/summit": Field("_summits.summit", "summits", "entries"),
    "summits/column": Field("_summits.column", "columns", "entries"),
    "summits/value": Field("_summits.value", "values", "entries"),
    "clusters/peak": Field("_partition.peak", "points", "clusters"),
    "clusters/strength": Field("_partition.strength", "extended", "clusters"),
    "rows/point": Field("_point", "points", "rows"),
    "rows/is_remote": Field("_is_remote", "flags", "rows"),
    "rows/is_blank": Field("_is_blank", "flags", "rows"),
    "rows/log_density": Field("log_density_", "extended", "rows"),
    "rows/label": Field("labels_", "clusters", "rows", least=-1),
    "rows/core_label": Field("core_labels_", "clusters", "rows", least=-1),
}

KDE_FIELDS = {
    "bandwidth": Field("bandwidth_", "positive", "columns"),
    "centres": Field("centres_", "finite", "centres columns"),
    "weights": Field("weights_", "weights", "centres"),
    "factors": Field("factors_", "positive", "centres", optional=True),
    "order": Field("interaction_order_", "counts", optional=True),
}


def check_layout(
    arrays: dict[str, np.ndarray], fields: dict[str, Field], n_columns: int
) -> dict[str, int]:
    """Test the types and shapes of the arrays, without reading them, and return the named sizes."""
    sizes = {"columns": n_columns, "sides": 2}
    for name, array in arrays.items():
        axes = fields[name].shape.split()
        expected = tuple(sizes.setdefault(*pair) for pair in zip(axes, array.shape, strict=False))
        require(array.ndim == len(axes) and array.shape == expected, f"{name} has the wrong shape")
        dtype, _ = _CONTENTS.get(fields[name].holds, (np.int64, None))
        require(np.can_cast(array.dtype, dtype, "equiv"), f"{name} has the type {array.dtype}")
    return sizes


def check_fields(
    arrays: dict[str, np.ndarray], fields: dict[str, Field], n_columns: int
) -> dict[str, Any]:
    """Test the layout and the values of the arrays, and return them by their homes."""
    sizes = check_layout(arrays, fields, n_columns)
    state = dict.fromkeys(field.home for field in fields.values())
    for name, array in arrays.items():
        field = fields[name]
        dtype, is_valid = _CONTENTS.get(field.holds, (np.int64, None))
        valid = (
            is_valid(array) if is_valid else (array >= field.least) & (array < sizes[field.holds])
        )
        require(valid.all(), f"{name} holds a value out of range")
        state[field.home] = np.ascontiguousarray(array, dtype) if field.shape else array.item()
    return state


def check_landscape(
    landscape: Landscape, partition: Partition, columns: tuple[Column, ...]
) -> None:
    """Test what holds between the fields of a `PDFCluster`."""
    space, density, forest = landscape.space, landscape.density, landscape.forest
    modes, n_points = landscape.modes, len(landscape.points)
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


def check_geometry(geometry: Geometry, space: Space, columns: tuple[Column, ...]) -> None:
    """Test that the lifted columns are the ones that the space reads."""
    n_cycles, n_components = len(geometry.origin), geometry.projection.n_components
    is_rescaled = geometry.is_cosine or n_components > 0
    require(len(geometry.angles.latitude) <= min(n_cycles, 1), "a latitude has no longitude")
    require(not (is_rescaled and (n_cycles or len(space.categorical))), "the metric does not fit")
    n_lifted = n_components or len(columns) + n_cycles
    require((space.numeric < n_lifted).all(), "space/numeric holds a value out of range")
    require(all(columns[j].is_unordered for j in space.categorical), "a number has levels")
    require(not np.isin(space.categorical, geometry.positions(len(columns))).any(), "a level wraps")


def check_completion(landscape: Landscape, columns: tuple[Column, ...]) -> None:
    """Test that the basins' mixture fits the space and the modes."""
    space, (mixture, level_cell, usual_level, cluster) = landscape.space, landscape.completion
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


def require(condition: Any, fault: str) -> None:
    """Raise unless `condition` holds."""
    if not condition:
        raise ValueError(fault)
