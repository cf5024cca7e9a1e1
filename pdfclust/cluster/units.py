"""From the density in the space to one in the table's own units, which sums and integrates to 1.

The kernels spread over every axis, but a row can lie only at its levels, and on its circles. So the
numbers get their density *given* the levels, and the levels a probability from a mixture in which
they are independent. Each kernel is also scaled by the part of it that lies on the circles.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import i0e, logsumexp

from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .density import Density
from .geometry import Geometry
from .mixture import one_hot
from .space import Space

# A part's shares of the levels are shrunk to the overall ones by this many points.
_PRIOR_POINTS = 10.0
# Beyond this many chances, the parts are merged into one.
_MOST_CHANCES = 1_000_000


class Units(NamedTuple):
    """With no `discrete` columns and all of `log_scale` 0, the density is taken as it is."""

    discrete: Ints  # the positions of the columns that have levels
    level_start: Ints  # each one's row of `log_chance` for an unseen level; its levels follow
    log_chance: Floats  # (1 + levels, parts); row 0 is all zeros, for a missing level
    log_share: Floats  # (parts,)
    given: Floats  # (axes, directions) orthonormal: those in which only the levels move a row
    log_scale: Floats  # (kernels,) added to each one's log weight

    @classmethod
    def none(cls, density: Density) -> Units:
        n_kernels, n_axes = density.points.shape
        index = np.empty(0, np.int64)
        no_direction = np.empty((n_axes, 0))
        return cls(index, index, np.zeros((1, 1)), np.zeros(1), no_direction, np.zeros(n_kernels))

    def log_density(
        self, space: Space, density: Density, values: Floats, places: Floats, n_jobs: int | None
    ) -> Floats:
        """At lifted rows, which lie at these places."""
        log_density = density.reweighted(self.log_scale).log_at(places, n_jobs)
        if self.given.shape[1]:
            margin = density._replace(points=density.points @ self.given, log_volume=0.0)
            along = np.einsum("ij,jk->ik", places, self.given)
            log_density -= margin.log_at(along, n_jobs)
        return log_density + space.log_stretch(values) + self.log_probability(values)

    def log_probability(self, values: Floats) -> Floats:
        """Of the levels that each row has."""
        if not len(self.discrete):
            return np.zeros(len(values))
        cells = _cells(values[:, self.discrete], self.level_start)
        log_joint = one_hot(cells, len(self.log_chance)) @ self.log_chance + self.log_share
        return logsumexp(log_joint, axis=1)


def fit_units(
    space: Space,
    density: Density,
    columns: tuple[Column, ...],
    geometry: Geometry,
    values: Floats,
    part: Ints,
) -> Units:
    """`values` are the rows behind the kernels, and `part` groups those that are alike."""
    units = Units.none(density)
    if space.n_axes < space.n_features:  # principal components have no units but their own
        return units
    units = units._replace(log_scale=-_log_share_on_shapes(space, density, columns, geometry))
    has_levels = np.array([column.levels is not None or column.is_unordered for column in columns])
    discrete = np.flatnonzero(has_levels)
    if not len(discrete):
        return units

    is_free = ~has_levels[space.numeric]
    free_axes = space.axes[: len(is_free)][is_free]
    # The density is now per unit of the free numbers alone.
    log_volume = np.log(space.scale[is_free]).sum() - np.log(np.linalg.svdvals(free_axes)).sum()
    n_cells = 1 + np.array([columns[j].n_levels for j in discrete])
    level_start = 1 + np.cumsum(n_cells) - n_cells
    cells = _cells(values[:, discrete], level_start)
    chance, share = _fit_levels(cells, n_cells, part, density.weights)
    return Units(
        discrete=discrete,
        level_start=level_start,
        log_chance=np.log(chance),
        log_share=np.log(share),
        given=np.ascontiguousarray(null_space(free_axes)),
        log_scale=units.log_scale + density.log_volume - log_volume,
    )


def _cells(codes: Floats, level_start: Ints) -> Ints:
    return np.where(np.isnan(codes), 0, codes + 1 + level_start).astype(np.int64)


def _fit_levels(cells: Ints, n_cells: Ints, part: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """The chance of each level in each part, and the parts' shares."""
    part = np.unique(part, return_inverse=True)[1]
    if (part.max() + 1) * n_cells.sum() > _MOST_CHANCES:
        part = np.zeros_like(part)
    count = weights / weights.mean()
    membership = one_hot(part[:, None], int(part.max()) + 1) * count[:, None]
    seen = (one_hot(cells, 1 + int(n_cells.sum())).T @ membership).toarray()[1:]
    starts = np.cumsum(n_cells) - n_cells

    def within_columns(counts: Floats) -> Floats:
        return counts / np.add.reduceat(counts, starts).repeat(n_cells, axis=0)

    # The levels that the sample lacks share about one observation.
    overall = within_columns(seen.sum(axis=1) + 1 / n_cells.repeat(n_cells))
    chance = within_columns(seen + _PRIOR_POINTS * overall[:, None])
    return np.r_[np.ones_like(chance[:1]), chance], np.bincount(part, weights).clip(1e-300)


def _log_share_on_shapes(
    space: Space, density: Density, columns: tuple[Column, ...], geometry: Geometry
) -> Floats:
    """The log of each kernel's integral along the circles and over the sphere."""
    total = np.zeros(len(density.widths))
    positions = geometry.positions(len(columns) - len(geometry.origin))
    for cycle, radius in enumerate(geometry.radii()):
        own = np.flatnonzero(np.isin(space.numeric, positions[geometry.shapes() == cycle]))
        if len(own) < 2:
            continue
        width = density.widths * space.scale[own[0]] / np.linalg.norm(space.axes[own[0]])
        sharpness = (radius / width) ** 2
        if len(own) == 2:
            total += np.log(i0e(sharpness) * sharpness / radius)
        else:
            total += np.log(-np.expm1(-2 * sharpness) / (width * np.sqrt(2 * np.pi)))
    return total
