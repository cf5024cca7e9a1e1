"""Leave-one-out EM for a Gaussian kernel's covariance, and how far it follows the local scale.

Each held-out row is shared among the other rows' kernels. The scatter of those pairs is the next
covariance, which so follows the spread within groups, and not the distances between them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._base.arrays import Bools, Floats, Ints
from .cross_validation import Folds, outlier_floor
from .kernels import visit_shares
from .local_scale import sample_radii

# In kernel widths: a farther row has no say at all, as its squares would drown the others.
_REMOTE = 1e6
# The rows that the reference counts for: in the kernel's size, and per correlation in its shape.
_SIZE_PRIOR = 2.0
_SHAPE_PRIOR = 0.25
# The rows that speak for kernels of equal width.
_POWER_PRIOR = 10.0
_POWERS = np.linspace(0, 1.2, 13)
_FACTOR_RANGE = 0.2, 20.0
# EM creeps in few columns, so its steps are lengthened up to this much while they keep their way.
_MOST_STRETCH = 3.0
_SETTLED = 1e-3
# The steps at which the neighbourhoods are measured again, in the kernel's own metric.
_REMEASURED = (0, 3)


class _Pairs(NamedTuple):
    """What the E step finds, in coordinates where the present kernel is round."""

    scatter: Floats  # of the pairs' differences, each over its kernel's factor
    share: Floats  # (centres,) of the held-out rows that each kernel explains
    squares: Floats  # (centres,) their squared distances from it, times those shares


class ShapeSearch:
    """EM on points for which the normal reference is round.

    They are the folds' rows, and then any mirror images; `source` gives the row behind each.
    """

    def __init__(
        self,
        points: Floats,
        source: Ints,
        folds: Folds,
        is_free: Bools,
        least: Floats,
        adapts: bool,
        n_jobs: int | None,
    ) -> None:
        self.points = points
        self.source = source
        self.folds = folds
        self.is_free = is_free
        self.least = least
        self.adapts = adapts and len(folds.values) > 2
        self.n_jobs = n_jobs
        self.metric = np.eye(points.shape[1])  # in which the radii were measured
        self.radii = np.ones(len(points))
        self.usual_log_radius = 0.0

    def run(self, n_steps: int) -> tuple[Floats, float]:
        """Return the covariance, and the power of the radii."""
        n_columns = self.points.shape[1]
        covariance = np.eye(n_columns)
        power = 0.5 * self.adapts
        stretch = 1.0
        last = np.zeros(n_columns**2 + 1)
        for step in range(n_steps):
            root = np.linalg.cholesky(covariance)
            rounding = np.linalg.inv(root).T
            if self.adapts and step in _REMEASURED:
                self._measure_radii(rounding)
            log_radii = np.log(self.radii) - self.usual_log_radius
            pairs = self._pair(self.points @ rounding, local_factors(log_radii, power))
            ratios, directions = np.linalg.eigh(self._shrunk(pairs.scatter, rounding))
            gain = self._best_power(pairs, log_radii) - power if self.adapts else 0.0

            way = np.r_[((directions * np.log(ratios)) @ directions.T).ravel(), gain]
            if np.abs(way).max() < _SETTLED:
                break
            cosine = way @ last / (np.linalg.norm(way) * np.linalg.norm(last) + 1e-12)
            stretch = float(np.clip(stretch * 2**cosine, 1, _MOST_STRETCH))
            last = way
            # A stretched step never goes further than a factor of e, unless EM's own does.
            length = max(min(stretch, 1 / np.abs(np.log(ratios)).max(initial=1e-9)), 1)
            moved = root @ directions * ratios ** (length / 2)
            covariance = at_least(moved @ moved.T, self.least) * self.is_free
            power = float(np.clip(power + length * gain, 0, _POWERS[-1]))
        return covariance, power

    def _measure_radii(self, rounding: Floats) -> None:
        self.metric = rounding
        self.radii = sample_radii(self.points @ rounding)
        self.usual_log_radius = float(np.median(np.log(self.radii[: len(self.folds.values)])))

    def _pair(self, points: Floats, factors: Floats) -> _Pairs:
        folds = self.folds
        n_columns = points.shape[1]
        points = points.clip(-_REMOTE, _REMOTE)
        queries = points[folds.held_out]
        sharpness = factors**-2
        shares = np.empty((len(queries), len(points)))
        scores = np.empty(len(queries))

        def visit(rows: slice, found: Floats, log_sums: Floats) -> None:
            shares[rows] = found
            scores[rows] = log_sums

        own = (folds.held_out, folds.kept)
        unit = np.ones(n_columns)
        visit_shares(
            visit,
            queries,
            points,
            folds.weights[self.source],
            unit,
            factors=factors,
            own=own,
            n_jobs=self.n_jobs,
        )
        if len(points) > len(folds.values):  # a held-out row's images are left out with it
            images = shares[:, len(folds.values) :]
            images[self.source[len(folds.values) :] == folds.held_out[:, None]] *= 1e-200
            shares /= shares.sum(axis=1, keepdims=True)
        say = folds.weights[folds.held_out]
        say = say * expit(scores - outlier_floor(scores, say))
        say = say * (np.abs(queries).max(axis=1) < _REMOTE) + 1e-300
        say /= say.sum()

        powers = np.c_[np.ones(len(queries)), (queries**2).sum(axis=1), queries]
        sums = shares.T @ (say[:, None] * powers)
        share = sums[:, 0]
        totals = sums[:, 2:]
        squares = sums[:, 1] + np.einsum("ij,ij->i", points, share[:, None] * points - 2 * totals)
        cross = (points.T * sharpness) @ totals
        scatter = (queries.T * (say * (shares @ sharpness))) @ queries - cross - cross.T
        scatter += (points.T * (share * sharpness)) @ points
        return _Pairs(scatter, share, squares.clip(0))

    def _shrunk(self, scatter: Floats, rounding: Floats) -> Floats:
        """The scatter, moved towards the reference's shape and size as far as the rows are few."""
        n_columns = len(scatter)
        n_rows = len(self.folds.held_out)
        reference = rounding.T @ rounding
        ratios, directions = np.linalg.eigh(scatter * self.is_free)
        scatter = (directions * ratios.clip(0)) @ directions.T
        sized = reference * np.trace(scatter) / np.trace(reference)
        doubt = n_columns + _SHAPE_PRIOR * n_columns * (n_columns - 1) / 2
        scatter = (n_rows * scatter + doubt * sized) / (n_rows + doubt)
        size = self.folds.size
        return (size * scatter + _SIZE_PRIOR * reference) / (size + _SIZE_PRIOR)

    def _best_power(self, pairs: _Pairs, log_radii: Floats) -> float:
        """The M step for the power, with the kernels' common size left free."""
        n_columns = self.points.shape[1]
        factors = local_factors(log_radii, _POWERS[:, None])
        loss = np.log(factors**-2 @ pairs.squares + 1e-300) / 2 + np.log(factors) @ pairs.share
        loss = n_columns * loss + _POWER_PRIOR / self.folds.size * _POWERS**2 / 2
        best = int(np.clip(loss.argmin(), 1, len(loss) - 2))
        below, middle, above = loss[best - 1 : best + 2]
        vertex = best + (below - above) / max(2 * (below - 2 * middle + above), 1e-12)
        return float(np.interp(vertex, np.arange(len(loss)), _POWERS))


def at_least(covariance: Floats, least: Floats) -> Floats:
    """The covariance, widened in just the directions where it is below the `least`."""
    root = np.linalg.cholesky(covariance)
    ratios, directions = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, least).T))
    widened = root @ directions * np.sqrt(ratios.clip(1))
    return widened @ widened.T


def local_factors(log_radii: Floats, power: Floats | float) -> Floats:
    """Each kernel's multiple of the bandwidth."""
    return np.exp((power * log_radii).clip(*np.log(_FACTOR_RANGE)))
