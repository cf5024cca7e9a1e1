"""A bell for each cluster, which says how the clusters share the ground where they overlap.

A kernel estimate shows the sum of the clusters, but not how far each one's tail runs under the
next. A bell does: it is Student's t, with one axis along which its two sides may differ in width.
Bells are compared only between *rivals*, the neighbours that they are known to suit.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._base.arrays import Bools, Floats, Ints
from .._base.compiled import jit_vectorised, plain


class Bells(NamedTuple):
    of_point: Ints  # the bell that each point of the landscape lies under
    rivals: Ints  # (bells, slots) first each bell itself; -1 in the slots left over
    log_height: Floats  # (bells,) at its top, its share of the rows included
    mean: Floats  # (bells, axes)
    rounding: Floats  # (bells, axes, axes) lower triangular; it makes the bell round
    skew_axis: Floats  # (bells, axes) of length 1, after rounding; or zeros
    sides: Floats  # (bells, 3) on that axis: the top, and the widths below and above it
    freedom: float  # the degrees of freedom, common to all

    @classmethod
    def none(cls, n_points: int, n_axes: int) -> Bells:
        """One bell, which has no rival and so decides nothing."""
        return cls(
            of_point=np.zeros(n_points, np.int64),
            rivals=np.zeros((1, 1), np.int64),
            log_height=np.zeros(1),
            mean=np.zeros((1, n_axes)),
            rounding=np.eye(n_axes)[None],
            skew_axis=np.zeros((1, n_axes)),
            sides=np.array([[0.0, 1.0, 1.0]]),
            freedom=1.0,
        )

    @property
    def have_rivals(self) -> bool:
        return self.rivals.shape[1] > 1

    def squares(self, places: Floats, bell: Ints) -> Floats:
        """Each place's squared distance from the top of each bell in its row; infinite for -1."""
        squares = np.full(bell.shape, np.inf)
        shapes = self.mean, self.rounding, self.skew_axis, self.sides
        _measure(*shapes, plain(places), plain(bell, np.int64), squares)
        return squares

    def log_density(self, squares: Floats, bell: Ints) -> Floats:
        """Up to a constant that all the bells share."""
        power = (self.freedom + self.mean.shape[1]) / 2
        return self.log_height[bell] - power * np.log(1 + squares / self.freedom)

    def contest(self, places: Floats, own: Ints) -> tuple[Ints, Floats]:
        """For each place, its `own` bell and the rivals of that; and their log densities there."""
        rivals = self.rivals.take(own, axis=0)
        return rivals, self.log_density(self.squares(places, rivals), rivals)

    def shares(self, places: Floats, own: Ints) -> tuple[Ints, Floats]:
        """`contest`, with the densities as shares of their sum."""
        rivals, log_density = self.contest(places, own)
        return rivals, softmax(log_density, axis=1)

    def likeliest(self, places: Floats, own: Ints) -> Ints:
        """The highest bell at each place, among its `own` and the rivals of that."""
        likeliest = own.copy()
        if self.have_rivals:
            contested = np.flatnonzero((self.rivals[:, 1] >= 0)[own])
            rivals, log_density = self.contest(places.take(contested, axis=0), own[contested])
            log_density[:, 0] += 1e-9  # so that rounding breaks no tie
            likeliest[contested] = rivals[np.arange(len(rivals)), log_density.argmax(axis=1)]
        return likeliest

    def sure_reach(self, points: Floats) -> Floats:
        """From each point, a distance within which no rival can be higher than its own bell."""
        rivals, log_density = self.contest(points, self.of_point)
        # The steepest that a bell's log density ever is.
        narrowest_side = self.sides[:, 1:].min(axis=1).clip(max=1)
        steepest = np.linalg.matrix_norm(self.rounding, ord=2) / narrowest_side
        steepest *= (self.freedom + points.shape[1]) / (2 * math.sqrt(self.freedom))
        lead = log_density[:, :1] - log_density[:, 1:]
        closing_rate = steepest[rivals[:, :1]] + steepest[rivals[:, 1:]]
        return (lead / closing_rate).min(axis=1, initial=np.inf)

    def keeping(self, is_kept: Bools) -> Bells:
        """With only these of the rivals, given in the shape of `rivals`."""
        is_kept = is_kept & (self.rivals >= 0)
        is_kept[:, 0] = True
        kept_first = np.argsort(~is_kept, axis=1, kind="stable")[:, : is_kept.sum(axis=1).max()]
        rivals = np.take_along_axis(np.where(is_kept, self.rivals, -1), kept_first, axis=1)
        return self._replace(rivals=rivals)


@jit_vectorised
def _measure(
    mean: Floats,
    rounding: Floats,
    skew_axis: Floats,
    sides: Floats,
    places: Floats,
    bell: Ints,
    squares: Floats,
) -> None:
    n_axes = places.shape[1]
    offset = np.empty(n_axes)
    for place in range(len(places)):
        for slot in range(bell.shape[1]):
            own = bell[place, slot]
            if own < 0:
                break
            for axis in range(n_axes):
                offset[axis] = places[place, axis] - mean[own, axis]
            total = along = 0.0
            for axis in range(n_axes):
                rounded = 0.0
                for other in range(n_axes):
                    rounded += rounding[own, axis, other] * offset[other]
                total += rounded * rounded
                along += rounded * skew_axis[own, axis]
            from_top = along - sides[own, 0]
            from_top /= sides[own, 1] if from_top < 0 else sides[own, 2]
            squares[place, slot] = min(abs(total - along * along) + from_top * from_top, 1e300)
