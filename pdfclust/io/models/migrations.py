"""Read the arrays of an older format as those of the present one."""

from collections.abc import Callable
from operator import attrgetter
from types import SimpleNamespace

import numpy as np

from ...cluster.completion import Completion, fit_completion
from ...cluster.estimator import PDFCluster
from ...cluster.geometry import Geometry
from ...cluster.summits import Summits
from .schema import CLUSTER_FIELDS

Reader = Callable[[str], np.ndarray]

# In version 1, a row was background this many kernel widths from its nearest point.
_VERSION_1_REACH = 4.0


def cluster_from_version_1(read: Reader) -> Reader:
    """Version 1 only centred and scaled the numbers, and its kernels sat on the tree's points."""
    n_numeric = len(read("space/numeric"))
    points = read("density/points")
    added = {
        "space/bend": np.zeros(n_numeric),
        "space/usual": np.tile([-np.inf, np.inf], (n_numeric, 1)),
        "space/axes": np.empty((0, 0)),
        "density/centres": points,
        "points/place": points,
        "points/reach": _VERSION_1_REACH * read("density/widths"),
        "rows/is_blank": np.zeros(len(read("rows/point")), bool),
    }
    records = SimpleNamespace(
        _geometry=Geometry.none(),
        _landscape=SimpleNamespace(completion=Completion.none()),
        _summits=Summits.of_rows(np.arange(len(points)), read("points/values")),
    )
    for name, field in CLUSTER_FIELDS.items():
        if name.startswith(("geometry/", "projection/", "basins/", "summits/")):
            added[name] = np.asarray(attrgetter(field.home)(records))
    return lambda name: added[name] if name in added else read(name)


def finish_version_1(model: PDFCluster) -> None:
    """It held every point's values. Learn from them what a gap could be, then keep the summits'."""
    landscape = model._landscape
    vertex = np.arange(len(landscape.points))
    values = model._summits.rows(vertex, len(model.columns_))
    model._summits = model._find_summits(values)
    if model.recipe != "published":
        space, forest, modes = landscape.space, landscape.forest, landscape.modes
        numbers = space.numbers(values)
        completion = fit_completion(
            space, values, numbers, landscape.mass, vertex, forest, modes.seed, modes.n_clear
        )
        model._landscape = landscape._replace(completion=completion)
