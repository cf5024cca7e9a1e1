"""The one-dimensional margins of a vine: kernel estimates on a scale that tames long tails."""

from typing import NamedTuple

import numpy as np
from scipy import special
lazy from pyvinecopulib.core import FitControlsKde1d, Kde1d
lazy from scipy.optimize import minimize

from .._base.arrays import Floats
from .._base.moments import deviation, quantiles, robust_spread
from .bandwidth import lattice_floor, normal_reference
from .grid import Kernels, grid_density
from .kernels import KERNELS

_GRID_POINTS = np.array([1024])
# Bounds on the scale of asinh, in spreads. The least makes it a logarithm over most of the data,
# short of blowing up a pile of equal values; the greatest makes it a straight line.
_SCALE_BOUNDS = (0.05, 20.0)
# Ties drive a plug-in bandwidth to 0; three well-parted groups need about this much of the rule.
_LEAST_OF_REFERENCE = 0.2


class Margin(NamedTuple):
    """A density of t = asinh((x - centre) / scale): a tabulated KDE, mixed with a logistic tail."""

    centre: float
    scale: float
    axis: Floats  # values of t
    density: Floats  # of the kernel part, on the axis
    cumulative: Floats
    tail_share: float
    tail_centre: float
    tail_scale: float

    def log_pdf(self, x: Floats) -> Floats:
        t, z = self._scales(x)
        log_tail = special.log_expit(z) + special.log_expit(-z) - np.log(self.tail_scale)
        with np.errstate(divide="ignore"):
            log_kernels = np.log(np.interp(t, self.axis, self.density, 0, 0))
        log_slope = np.log(2 / self.scale) - np.logaddexp(t, -t)
        return np.logaddexp(log_kernels, np.log(self.tail_share) + log_tail) + log_slope

    def cdf(self, x: Floats) -> Floats:
        t, z = self._scales(x)
        return np.interp(t, self.axis, self.cumulative) + self.tail_share * special.expit(z)

    def ppf(self, u: Floats) -> Floats:
        tail = special.expit((self.axis - self.tail_centre) / self.tail_scale)
        table = self.cumulative + self.tail_share * tail
        t = np.interp(u, table, self.axis)
        for beyond, rest, sign in ((u < table[0], u, 1), (u > table[-1], 1 - u, -1)):
            z = sign * special.logit(rest[beyond] / self.tail_share)
            t[beyond] = self.tail_centre + self.tail_scale * z
        return self.centre + self.scale * np.sinh(t)

    def _scales(self, x: Floats) -> tuple[Floats, Floats]:
        with np.errstate(over="ignore"):
            t = np.arcsinh(np.nan_to_num((x - self.centre) / self.scale))
        return t, (t - self.tail_centre) / self.tail_scale


def fit_margin(x: Floats, counts: Floats, bandwidth_scale: float) -> Margin:
    """Fit a column that is not constant; `counts` are the rows' frequencies."""
    centre, scale = _most_normal_scale(x, counts)
    t = np.arcsinh((x - centre) / scale)[:, None]
    plug_in = Kde1d().fit(t[:, 0].copy(), FitControlsKde1d(degree=0, weights=counts)).bandwidth
    least = np.maximum(_LEAST_OF_REFERENCE * normal_reference(t, counts), lattice_floor(t))
    bandwidth = bandwidth_scale * np.fmax(plug_in, least)
    reach = KERNELS["gaussian"].reach * bandwidth[0]
    tail_share = 1 / (counts.sum() + 1)
    limits = np.array([[t.min() - reach, t.max() + reach]])
    kernels = Kernels(t, counts, None, bandwidth, 0.0, "gaussian")
    (axis,), density = grid_density(kernels, limits, _GRID_POINTS)
    cumulative = np.r_[0, np.cumsum((density[1:] + density[:-1]) / 2 * np.diff(axis))]
    share = (1 - tail_share) / cumulative[-1]
    tail = np.average(t[:, 0], weights=counts), deviation(t, counts)[0] / 2
    return Margin(centre, scale, axis, share * density, share * cumulative, tail_share, *tail)


def _most_normal_scale(x: Floats, counts: Floats) -> tuple[float, float]:
    """The centre and scale that make asinh of the column most nearly normal (Johnson's S_U)."""
    median = quantiles(x, counts, 0.5)
    spread = robust_spread(x[:, None], counts)[0]
    standard = (x - median) / spread
    shares = counts / counts.sum()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        u = (standard - parameters[0]) / np.exp(parameters[1])
        t = np.arcsinh(u)
        slope = 1 / np.hypot(1, u)
        t -= shares @ t
        variance = shares @ t**2
        pull = shares * slope * (t / variance + u * slope)
        value = np.log(variance) / 2 + parameters[1] - shares @ np.log(slope)
        return value, np.array([-pull.sum() / np.exp(parameters[1]), 1 - pull @ u])

    bounds = [(standard.min(), standard.max()), np.log(_SCALE_BOUNDS)]
    shift, log_scale = minimize(loss, [0, 0], jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(median + spread * shift), float(spread * np.exp(log_scale))
