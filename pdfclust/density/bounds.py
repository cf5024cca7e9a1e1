"""Bounds on columns. Mass that a kernel puts beyond one is folded back, as in a mirror.

So the density at a row is the sum of the unbounded one over the row's mirror images.
"""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import Column, positions_of
from .grid import DensityGrid
from .kernels import Kernel

# Images are left out where the kernels have less than this mass beyond them.
_NEGLIGIBLE = 1e-5
#: The most images of one row: those of 12 bounds that all have rows near them.
MOST_IMAGES = 4096
_IMAGES_HELD = 500_000


def check_bounds(bounds: Any, columns: tuple[Column, ...], values: Floats) -> Floats | None:
    """Each column's low and high end, perhaps infinite. Raise if a row lies beyond one."""
    if bounds is None:
        return None
    if not isinstance(bounds, Mapping):
        raise ValueError(f'bounds must be a dict, as in {{"income": (0, None)}}, not {bounds!r}.')
    ends = np.tile([-np.inf, np.inf], (len(columns), 1))
    positions = positions_of(bounds, columns, "bounds")
    for position, given in zip(positions, bounds.values(), strict=True):
        name = columns[position].name
        try:
            low, high = given
            ends[position] = -np.inf if low is None else low, np.inf if high is None else high
        except TypeError, ValueError:
            ends[position] = np.nan
        if not ends[position, 0] < ends[position, 1]:
            raise ValueError(
                f"The bounds of column {name!r} must be (low, high), with None for no bound and "
                f"low under high, not {given!r}."
            )
        column = values[:, position]
        if len(beyond := column[column != column.clip(*ends[position])]):
            raise ValueError(f"Column {name!r} holds {beyond[0]}, beyond its bounds {given!r}.")
    return ends


def fold(values: Floats, ends: Floats) -> Floats:
    """The rows, reflected until they lie within the bounds."""
    values = values.copy()
    for column, (low, high) in zip(values.T, ends, strict=True):
        if np.isfinite(width := high - low):
            column[:] = (high - np.abs((column - low) % (2 * width) - width)).clip(low, high)
        elif np.isfinite(low):
            column[:] = low + np.abs(column - low)
        elif np.isfinite(high):
            column[:] = high - np.abs(column - high)
    return values


def kernel_reach(
    ends: Floats,
    centres: Floats,
    weights: Floats,
    bandwidth: Floats,
    factors: Floats,
    kernel: Kernel,
) -> Floats:
    """The bounds, moved out as far as the kernels put any mass."""
    reach = ends.copy()
    for position, side in zip(*np.nonzero(np.isfinite(ends)), strict=True):
        inside = np.abs(centres[:, position] - ends[position, side])
        width = bandwidth[position] * factors
        beyond = 0.0
        while weights @ kernel.cdf(-(inside + beyond) / width) > _NEGLIGIBLE:
            beyond = 1.5 * beyond or float(np.median(width))
        reach[position, side] += beyond if side else -beyond
    return reach


class _Mirror(NamedTuple):
    """The map from x to shift + sign x."""

    shift: float
    sign: float


class Mirrors:
    """Each column's images that lie within the kernels' reach, the identity first."""

    def __init__(self, ends: Floats, reach: Floats) -> None:
        self.ends = ends
        self.reach = reach
        self.by_column = [_mirrors(*own, *far) for own, far in zip(ends, reach, strict=True)]
        self.most_images = float(np.prod([float(len(own)) for own in self.by_column]))

    def log_density(self, values: Floats, unbounded: Callable[[Floats], Floats]) -> Floats:
        """The folded log density, given that of the kernels alone."""
        log_density = np.full(len(values), -np.inf)
        inside = np.flatnonzero((values == values.clip(*self.ends.T)).all(axis=1))
        step = max(int(_IMAGES_HELD // self.most_images), 1)
        for start in range(0, len(inside), step):
            rows = inside[start : start + step]
            owner, images = self._images(values[rows])
            np.logaddexp.at(log_density, rows[owner], unbounded(images))
        return log_density

    def grid(self, limits: Floats, unbounded: Callable[[Floats], DensityGrid]) -> DensityGrid:
        """The folded grid between the limits, given the kernels' own between any limits."""
        axes, density = unbounded(limits)
        for mirrors in list(product(*self.by_column))[1:]:
            shift, sign = np.transpose(mirrors)
            image = unbounded(np.sort(shift[:, None] + sign[:, None] * limits)).density
            density += np.flip(image, tuple(np.flatnonzero(sign < 0)))
        is_inside = [axis == axis.clip(*ends) for axis, ends in zip(axes, self.ends, strict=True)]
        folded = np.zeros_like(density)
        folded[np.ix_(*is_inside)] = density[np.ix_(*is_inside)]
        return DensityGrid(axes, folded)

    def _images(self, values: Floats) -> tuple[Ints, Floats]:
        owner = np.arange(len(values))
        images = values
        for position, mirrors in enumerate(self.by_column):
            parts = [(owner, images)]
            for shift, sign in mirrors[1:]:
                mirrored = shift + sign * images[:, position]
                is_reached = mirrored == mirrored.clip(*self.reach[position])
                added = images[is_reached]
                added[:, position] = mirrored[is_reached]
                parts.append((owner[is_reached], added))
            owner, images = map(np.concatenate, zip(*parts, strict=True))
        return owner, images


def _mirrors(low: float, high: float, lowest: float, highest: float) -> list[_Mirror]:
    mirrors = [_Mirror(0.0, 1.0)]
    for near, beyond, way in ((low, lowest, -1), (high, highest, 1)):
        if beyond == near:
            continue
        mirrors.append(_Mirror(2 * near, -1.0))
        # Between two bounds, a wide kernel is reflected to and fro.
        width = high - low
        for turn in range(1, min(int(abs(beyond - near) / width), MOST_IMAGES) + 1):
            if turn % 2:
                mirrors.append(_Mirror(way * (turn + 1) * width, 1.0))
            else:
                mirrors.append(_Mirror(2 * near + way * turn * width, -1.0))
    return mirrors
