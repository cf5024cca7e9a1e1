"""What a saved model holds, field by field, and the checks on each.

The compiled loops test no bounds, so every size and index is tested. A field's name in the
file is fixed by the format version; its `home` in the estimator may move.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._base.angles import Angles
from ...cluster.allocation import Partition
from ...cluster.bells import Bells
from ...cluster.completion import Completion
from ...cluster.density import Density
from ...cluster.geometry import Geometry
from ...cluster.landscape import Landscape, Modes
from ...cluster.misfit import Misfit
from ...cluster.mixture import Mixture
from ...cluster.observations import Observations
from ...cluster.outliers import N_KNOTS, N_SIGNS, Outliers
from ...cluster.projection import Projection
from ...cluster.rarity import Rarity
from ...cluster.space import Space
from ...cluster.summits import Summits
from ...cluster.surroundings import Surroundings
from ...cluster.sweep import Forest, Merges
from ...cluster.units import Units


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
    "_landscape.units": Units,
    "_landscape.surroundings": Surroundings,
    "_landscape.bells": Bells,
    "_landscape.observations": Observations,
    "_landscape": Landscape,
    "_outliers.misfit": Misfit,
    "_outliers.rarity": Rarity,
    "_outliers": Outliers,
    "_partition.bells": Bells,
    "_partition": Partition,
    "_summits": Summits,
}

_FIXED_SIZES = {"sides": 2, "top_and_sides": 3, "signs": N_SIGNS + 1, "knots": N_KNOTS}
_MIXTURE = "_landscape.completion.mixture"
_OBSERVED = "_landscape.observations"


def _bell_fields(folder: str, home: str) -> dict[str, Field]:
    """The number of bells takes the folder's name."""
    return {
        f"{folder}/of_point": Field(f"{home}.of_point", folder, "points"),
        f"{folder}/rivals": Field(f"{home}.rivals", folder, f"{folder} {folder}_slots", least=-1),
        f"{folder}/log_height": Field(f"{home}.log_height", "finite", folder),
        f"{folder}/mean": Field(f"{home}.mean", "finite", f"{folder} axes"),
        f"{folder}/rounding": Field(f"{home}.rounding", "finite", f"{folder} axes axes"),
        f"{folder}/skew_axis": Field(f"{home}.skew_axis", "finite", f"{folder} axes"),
        f"{folder}/sides": Field(f"{home}.sides", "finite", f"{folder} top_and_sides"),
        f"{folder}/freedom": Field(f"{home}.freedom", "positive"),
    }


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
    "units/discrete": Field("_landscape.units.discrete", "columns", "discrete"),
    "units/level_start": Field("_landscape.units.level_start", "chances", "discrete"),
    "units/log_chance": Field("_landscape.units.log_chance", "finite", "chances parts"),
    "units/log_share": Field("_landscape.units.log_share", "finite", "parts"),
    "units/given": Field("_landscape.units.given", "finite", "axes given"),
    "units/log_scale": Field("_landscape.units.log_scale", "finite", "kernels"),
    "surroundings/radius": Field("_landscape.surroundings.radius", "positive", "points"),
    "surroundings/ambient": Field("_landscape.surroundings.ambient", "positive", "points"),
    "surroundings/closest": Field("_landscape.surroundings.closest", "points", "points"),
    "surroundings/gap": Field("_landscape.surroundings.gap", "weights", "points"),
    "background/is_diffuse": Field("_landscape.is_diffuse", "flags", "points"),
    "background/limit": Field("_sparseness_limit", "extended"),
    **_bell_fields("bells", "_landscape.bells"),
    **_bell_fields("cut_bells", "_partition.bells"),
    "misfit/basin": Field("_outliers.misfit.basin", "modes", "points"),
    "misfit/mean": Field("_outliers.misfit.mean", "finite", "sides modes numeric"),
    "misfit/spread": Field("_outliers.misfit.spread", "positive", "sides numeric"),
    "misfit/directions": Field("_outliers.misfit.directions", "finite", "sides directions numeric"),
    "misfit/precision": Field("_outliers.misfit.precision", "positive", "sides precisions"),
    "rarity/column": Field("_outliers.rarity.column", "counts", "counted"),
    "rarity/constant": Field("_outliers.rarity.constant", "finite", "constants"),
    "rarity/level_start": Field("_outliers.rarity.level_start", "tallies", "counted"),
    "rarity/seen": Field("_outliers.rarity.seen", "weights", "tallies"),
    "rarity/usual": Field("_outliers.rarity.usual", "finite", "counted"),
    "rarity/unit": Field("_outliers.rarity.unit", "positive"),
    "outliers/knots": Field("_outliers.knots", "finite", "signs knots"),
    "outliers/score": Field("outlier_scores_", "weights", "rows"),
    "points/place": Field("_landscape.points", "finite", "points axes"),
    "points/centres": Field("_landscape.centres", "finite", "districts axes"),
    "points/reach": Field("_landscape.reach", "positive", "points"),
    "points/row": Field("_landscape.row", "rows", "points"),
    "points/mass": Field("_landscape.mass", "weights", "points"),
    "points/cell_weight": Field("_landscape.cell_weight", "weights", "points"),
    "points/height": Field("_landscape.height", "extended", "points"),
    "points/held": Field("_held", "weights", "points"),
    "points/label": Field("_partition.label", "clusters", "points"),
    "points/core_label": Field("_partition.core_label", "clusters", "points", least=-1),
    "points/is_sparse": Field("_partition.is_sparse", "flags", "points"),
    "observations/point": Field(f"{_OBSERVED}.point", "points", "observations"),
    "observations/jitter": Field(f"{_OBSERVED}.jitter", "finite", "observations axes"),
    "observations/mass": Field(f"{_OBSERVED}.mass", "weights", "observations"),
    "observations/circle_axes": Field(f"{_OBSERVED}.circle_axes", "axes", "circles sides"),
    "observations/circle_centre": Field(f"{_OBSERVED}.circle_centre", "finite", "centred_axes"),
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
    "shape": Field("shape_", "finite", "columns columns", optional=True),
    "ends": Field("_ends", "extended", "columns sides", optional=True),
    "reach": Field("_reach", "extended", "columns sides", optional=True),
    "power": Field("cell_power_", "weights", optional=True),
    "order": Field("interaction_order_", "counts", optional=True),
}


def check_layout(
    arrays: dict[str, np.ndarray], fields: dict[str, Field], n_columns: int
) -> dict[str, int]:
    """Test the types and shapes of the arrays, without reading them, and return the named sizes."""
    sizes = {"columns": n_columns, **_FIXED_SIZES}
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


def require(condition: object, fault: str) -> None:
    """Raise unless `condition` holds."""
    if not condition:
        raise ValueError(fault)
