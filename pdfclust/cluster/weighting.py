"""The log-linear cell weights, as the settings of a `PDFCluster` ask for them."""

from numbers import Integral
from typing import Any

import numpy as np

from .._base.arrays import Bools, Floats
from ..loglinear.weights import has_useful_table, shifted_grid_weights
from .settings import CellSettings

# The order that Azzalini's simulations favour.
_AUTO_ORDER = 2
# A column of this few values enters the table by its levels, whatever its dtype.
_FEW_VALUES = 5
# A budget under which the weights cost less than the density that they weigh.
_QUICK: dict[str, Any] = {"max_cells": 1024, "n_shifts": 4, "tolerance": 0.02}


def weigh_cells(
    values: Floats, mass: Floats, discrete: Bools, settings: CellSettings, *, quick: bool
) -> tuple[Floats, int]:
    """Return a weight per row and the order of the model, which is 0 where none is fitted."""
    order = settings.order
    budget = {}
    if quick and order is not None and values.shape[1] > _AUTO_ORDER:
        discrete = discrete | [_has_few_values(column) for column in values.T]
    if order == "auto":
        budget = _QUICK if quick else {}
        limit = {"max_cells": _QUICK["max_cells"]} if quick else {}
        is_useful = has_useful_table(values, mass, _AUTO_ORDER, discrete=discrete, **limit)
        order = _AUTO_ORDER if is_useful else None
    if not isinstance(order, Integral):
        return np.ones(len(values)), 0
    weights = shifted_grid_weights(
        values,
        mass,
        int(order),
        discrete=discrete,
        solver=settings.solver,
        random_state=settings.random_state,
        n_jobs=settings.n_jobs,
        **budget,
    )
    return weights, int(order)


def _has_few_values(column: Floats) -> bool:
    # A look at the first rows spares most columns the sort.
    return len(set(column[:50].tolist())) <= _FEW_VALUES and len(np.unique(column)) <= _FEW_VALUES
