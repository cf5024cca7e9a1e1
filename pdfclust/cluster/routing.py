"""How a row finds its point: through districts under the default recipe, and otherwise exactly."""

import math
from typing import Protocol

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.districts import Districts, find_centres
from .._base.kdtree import build_tree, nearest

_FEWEST_IN_DISTRICT = 64
# Up to this many axes a row visits two districts, and beyond it three.
_FEW_AXES = 5


class PointSearch(Protocol):
    def nearest(self, rows: Floats, skipped: Ints | None = None) -> tuple[Ints, Floats]:
        """Each row's point, other than the one `skipped`, and its squared distance."""


class _ExactSearch:
    def __init__(self, points: Floats) -> None:
        self.tree = build_tree(points)

    def nearest(self, rows: Floats, skipped: Ints | None = None) -> tuple[Ints, Floats]:
        k = 1 if skipped is None else min(2, len(self.tree.order))
        found, squares = nearest(self.tree, rows, k, 1)
        if skipped is None:
            return found[:, 0], squares[:, 0]
        kept = np.arange(len(rows)), (found[:, 0] == skipped) * (k - 1)
        return found[kept], squares[kept]


def district_centres(points: Floats) -> Floats:
    """So many that a row meets about as many centres as points."""
    n_districts = min(1.25 * math.sqrt(len(points)), len(points) / _FEWEST_IN_DISTRICT)
    return find_centres(points, max(int(n_districts), 1), n_rounds=2)


def search_among(points: Floats, centres: Floats) -> PointSearch:
    """Exact if there are no `centres`."""
    if not len(centres):
        return _ExactSearch(points)
    return Districts(points, centres, 2 if points.shape[1] <= _FEW_AXES else 3)
