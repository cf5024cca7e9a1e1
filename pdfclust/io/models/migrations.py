"""Read the arrays of an older format as those of the present one."""

from collections.abc import Callable
from operator import attrgetter
from types import SimpleNamespace

import numpy as np

from ...cluster.allocation import locate
from ...cluster.bell_fitting import bells_of_cut
from ...cluster.bells import Bells
from ...cluster.completion import Completion, fit_completion
from ...cluster.estimator import PDFCluster
from ...cluster.geometry import Geometry
from ...cluster.observations import Observations
from ...cluster.outliers import fit_outliers
from ...cluster.summits import Summits
from ...cluster.surroundings import Surroundings
from ...cluster.units import Units
from .schema import CLUSTER_FIELDS

Reader = Callable[[str], np.ndarray]

# In version 1, a row was background this many kernel widths from its nearest point.
_VERSION_1_REACH = 4.0
_LEARNT_ON_LOADING = (
    "units",
    "surroundings",
    "background",
    "bells",
    "cut_bells",
    "misfit",
    "rarity",
    "outliers",
)
#: A `KDE` of version 1 had no tilt, no bounds and no tempered weights.
NOT_IN_VERSION_1_KDE = "shape", "ends", "reach", "power"
#: The fields that `cluster_from_version_1` can read.
VERSION_1_FIELDS = {
    name: field for name, field in CLUSTER_FIELDS.items() if not name.startswith(_LEARNT_ON_LOADING)
}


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
        "points/centres": points[:0],
        "points/reach": _VERSION_1_REACH * read("density/widths"),
        "rows/is_blank": np.zeros(len(read("rows/point")), bool),
    }
    records = SimpleNamespace(
        _geometry=Geometry.none(),
        _landscape=SimpleNamespace(
            completion=Completion.none(), observations=Observations.none(points.shape[1])
        ),
        _summits=Summits.of_rows(np.arange(len(points)), read("points/values")),
    )
    for name, field in CLUSTER_FIELDS.items():
        if name.startswith(("geometry/", "projection/", "basins/", "observations/", "summits/")):
            added[name] = np.asarray(attrgetter(field.home)(records))
    return lambda name: added[name] if name in added else read(name)


def finish_version_1(model: PDFCluster) -> None:
    """It held every point's values. Learn from them what it lacks, then keep only the summits'."""
    points = model._landscape.points
    landscape = model._landscape._replace(
        units=Units.none(model._landscape.density),
        is_diffuse=np.zeros(len(points), bool),
        surroundings=Surroundings.of_points(points),
        bells=Bells.none(*points.shape),
    )
    vertex = np.arange(len(points))
    values = model._summits.rows(vertex, len(model.columns_))
    if model.recipe != "published":
        space = landscape.space
        forest = landscape.forest
        modes = landscape.modes
        numbers = space.numbers(values)
        completion = fit_completion(
            space, values, numbers, landscape.mass, vertex, forest, modes.seed, modes.n_clear
        )
        landscape = landscape._replace(completion=completion)
    model._landscape = landscape
    model._summits = model._find_summits(values)
    model._sparseness_limit = np.inf
    bells = bells_of_cut(
        landscape.bells, points, landscape.mass, model._partition.label, landscape.is_diffuse
    )
    model._partition = model._partition._replace(bells=bells)

    # The points stand in for the training rows.
    of_points = landscape._replace(row=vertex)
    located = locate(of_points, values, model.n_jobs)
    model._outliers, scores = fit_outliers(
        of_points, values, landscape.mass, model.columns_, located, model.n_jobs
    )
    model.outlier_scores_ = scores[model._point]
