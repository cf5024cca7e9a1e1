"""A kernel density on a regular grid, by linear binning and convolution."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._base.arrays import Bools, Floats, Ints
from .._base.compiled import jit, plain
from .kernels import KERNELS, Kernel, log_kernel_sum

# An adaptive kernel is split between the two nearest powers of this, one convolution each.
_FACTOR_RATIO = 1.1
_GAUSSIAN_RATIO = 1.2
# A grid that zooms in needs bins beyond its limits. Past this many, an exact sum is quicker.
_MAX_BINS = 2**22
# Adaptive kernels that are summed exactly, in about the time of three convolutions.
_MOST_SUMMED = 200
# In steps of the grid, and at most in the kernel's own widths.
_THINNEST_RIDGE = 0.5


class Kernels(NamedTuple):
    """A density in one or two columns."""

    centres: Floats
    weights: Floats
    factors: Floats | None
    bandwidth: Floats
    correlation: float
    kernel: str

    def take(self, rows: Bools) -> Kernels:
        factors = None if self.factors is None else self.factors[rows]
        return self._replace(
            centres=self.centres[rows], weights=self.weights[rows], factors=factors
        )


class DensityGrid(NamedTuple):
    """A density on a regular grid.

    Attributes
    ----------
    axes : tuple of ndarray
        The coordinates along each of the one or two columns.
    density : ndarray of shape (len(axes[0]),) or (len(axes[0]), len(axes[1]))
        The density, not its logarithm. Matplotlib's `contour` takes the transpose.
    """

    axes: tuple[Floats, ...]
    density: Floats

    def density_levels(self, probabilities: ArrayLike) -> Floats:
        """The densities whose contours enclose the given probabilities.

        Parameters
        ----------
        probabilities : float or array-like of shape (n_levels,)
            Each between 0 and 1.

        Returns
        -------
        ndarray of the shape of `probabilities`
            0 where the whole grid holds less than the probability.
        """
        falling = np.sort(self.density, axis=None)[::-1]
        enclosed = np.cumsum(falling) * np.prod([axis[1] - axis[0] for axis in self.axes])
        return np.append(falling, 0.0)[np.searchsorted(enclosed, check_fractions(probabilities))]


def check_fractions(probabilities: ArrayLike) -> Floats:
    """Return the probabilities as floats, or raise if one is outside [0, 1]."""
    fractions = np.asarray(probabilities, dtype=np.float64)
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"Probabilities must be from 0 to 1, not {probabilities!r}.")
    return fractions


def grid_density(kernels: Kernels, limits: Floats, n_points: Ints) -> DensityGrid:
    """The weighted kernel sum on `n_points` between each column's pair of `limits`."""
    axes = tuple(np.linspace(a, b, size) for (a, b), size in zip(limits, n_points, strict=True))
    step = (limits[:, 1] - limits[:, 0]) / (n_points - 1)
    # A ridge that is thinner than the grid would fall between its points.
    thinnest = min(_THINNEST_RIDGE / (kernels.bandwidth / step).min(), _THINNEST_RIDGE)
    most = np.sqrt(1 - thinnest**2)
    kernels = kernels._replace(correlation=float(np.clip(kernels.correlation, -most, most)))
    density = np.zeros(n_points)
    if kernels.factors is not None:
        # The widest few would each take a large convolution. Only bins keep a narrow one's mass.
        n_others = max(len(kernels.factors) - _MOST_SUMMED, 1)
        usual = np.partition(kernels.factors, n_others - 1)[n_others - 1]
        is_wide = kernels.factors > max(usual, (step / kernels.bandwidth).max())
        density += _summed(kernels.take(is_wide), axes)
        kernels = kernels.take(~is_wide)
    for part in _of_one_width(kernels):
        margin = np.ceil(KERNELS[part.kernel].reach * part.bandwidth / step)
        if (n_points + 2 * margin).prod() > _MAX_BINS:
            density += _summed(part, axes)
        else:
            density += _binned(part, limits[:, 0], step, n_points, margin.astype(np.int64))
    return DensityGrid(axes, np.maximum(density, 0))


def _of_one_width(kernels: Kernels) -> Iterator[Kernels]:
    """Split each adaptive kernel between the two nearest of a few widths."""
    if kernels.factors is None:
        yield kernels
        return
    ratio = _GAUSSIAN_RATIO if kernels.kernel == "gaussian" else _FACTOR_RATIO
    least = kernels.factors.min()
    powers = np.log(kernels.factors / least) / np.log(ratio)
    for power in range(int(np.ceil(powers.max())) + 1):
        if len(own := np.flatnonzero(np.abs(powers - power) < 1)):
            yield kernels._replace(
                centres=kernels.centres.take(own, axis=0),
                weights=kernels.weights[own] * (1 - np.abs(powers[own] - power)),
                factors=None,
                bandwidth=kernels.bandwidth * least * ratio**power,
            )


def _summed(kernels: Kernels, axes: tuple[Floats, ...]) -> Floats:
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    centres, weights, factors, bandwidth, correlation, kernel = kernels
    shape = np.array([[1, 0], [correlation, np.sqrt(1 - correlation**2)]]) if correlation else None
    flat = points.reshape(-1, len(axes))
    log_sums = log_kernel_sum(
        flat, centres, weights, bandwidth, kernel=kernel, factors=factors, shape=shape
    )
    return np.exp(log_sums).reshape(points.shape[:-1])


def _binned(kernels: Kernels, first: Floats, step: Floats, n_points: Ints, margin: Ints) -> Floats:
    form = KERNELS[kernels.kernel]
    width = kernels.bandwidth / step
    masses = np.zeros(n_points + 2 * margin)
    add_to_bins = _bin_line if len(step) == 1 else _bin_plane
    add_to_bins(plain(kernels.centres), kernels.weights, first - margin * step, 1 / step, masses)
    if kernels.correlation:
        return _convolve_tilted(masses, width, kernels.correlation, margin) / step.prod()
    for axis in range(len(step)):
        masses = _convolve(masses.T, form, width[axis], margin[axis])
    return masses / step.prod()


def _convolve(masses: Floats, shape: Kernel, width: float, margin: int) -> Floats:
    """Smooth along the last axis, and drop its margins, into which the transform wraps round."""
    taps = shape.pdf(np.arange(-margin, margin + 1) / width)
    size = masses.shape[-1]
    length = fft.next_fast_len(size, real=True)
    # Taps that sum to 1 keep the mass right even where the grid is too coarse for the kernel.
    spectrum = fft.rfft(masses, length) * fft.rfft(taps / taps.sum(), length)
    return fft.irfft(spectrum, length)[..., 2 * margin : size]


def _convolve_tilted(masses: Floats, width: Floats, correlation: float, margin: Ints) -> Floats:
    """`_convolve` along both axes at once, by a Gaussian with this correlation."""
    across = np.arange(-margin[0], margin[0] + 1)[:, None] / width[0]
    up = np.arange(-margin[1], margin[1] + 1) / width[1]
    taps = np.exp(-(across**2 + (up - correlation * across) ** 2 / (1 - correlation**2)) / 2)
    lengths = [fft.next_fast_len(size, real=True) for size in masses.shape]
    spectrum = fft.rfft2(masses, lengths) * fft.rfft2(taps / taps.sum(), lengths)
    n_across, n_up = masses.shape
    return fft.irfft2(spectrum, lengths)[2 * margin[0] : n_across, 2 * margin[1] : n_up]


@jit
def _bin_line(centres: Floats, weights: Floats, first: Floats, scale: Floats, out: Floats) -> None:
    x_first = first[0]
    x_scale = scale[0]
    x_last = len(out) - 1
    for row in range(len(centres)):
        x = (centres[row, 0] - x_first) * x_scale
        if 0 <= x < x_last:
            i = int(x)
            upper = weights[row] * (x - i)
            out[i] += weights[row] - upper
            out[i + 1] += upper


@jit
def _bin_plane(centres: Floats, weights: Floats, first: Floats, scale: Floats, out: Floats) -> None:
    for row in range(len(centres)):
        x = (centres[row, 0] - first[0]) * scale[0]
        y = (centres[row, 1] - first[1]) * scale[1]
        if 0 <= x < out.shape[0] - 1 and 0 <= y < out.shape[1] - 1:
            i = int(x)
            j = int(y)
            for side, mass in enumerate((weights[row] * (1 - x + i), weights[row] * (x - i))):
                out[i + side, j] += mass * (1 - y + j)
                out[i + side, j + 1] += mass * (y - j)
