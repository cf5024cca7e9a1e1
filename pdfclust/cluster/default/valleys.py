"""The significance of a valley between two groups of places on a line.

The places get kernel densities of several widths. Each dip between the groups is compared with
the lower of the peaks on its two sides, as two Poisson counts. The best comparison counts.
"""

import math

import numpy as np

from ..._base.arrays import Floats
from ..._base.compiled import jit_vectorised

_N_BINS = 128
# Each width is this many times the one before, which makes at most this many widths.
_WIDTH_STEP = 1.5
_MOST_WIDTHS = 10
# Epanechnikov's kernel of deviation 1 has this half-width, and gathers a count as a box this wide.
_HALF_WIDTH = math.sqrt(5)
_BOX_WIDTH = 5 / 3 * _HALF_WIDTH


@jit_vectorised
def valley_significance(
    place: Floats, weight: Floats, n_first: int, least_width: float, least_share: float
) -> float:
    """`find_valley`'s standard errors for weighted places. `weight` is empty if all are equal."""
    unweighted = find_valley(place, weight[:0], n_first, least_width, least_share)[0]
    if not len(weight):
        return unweighted
    # Weights are worth Kish's effective number of observations. By that measure a light group
    # beside a heavy one is worth next to none, so a gap that the points themselves show is
    # judged in the light group's units.
    per_unit = find_valley(place, weight, n_first, least_width, least_share)[0]
    first_total, first_squares = _total_and_squares(weight[:n_first])
    second_total, second_squares = _total_and_squares(weight[n_first:])
    overall = (first_total + second_total) / (first_squares + second_squares)
    lighter = second_total / second_squares
    if first_total < second_total:
        lighter = first_total / first_squares
    return max(per_unit * math.sqrt(overall), min(per_unit * math.sqrt(lighter), unweighted))


@jit_vectorised
def find_valley(
    place: Floats, count: Floats, n_first: int, least_width: float, least_share: float
) -> tuple[float, float, float]:
    """The best valley's standard errors, its place, and its share of the peak; zeros if none.

    The first `n_first` places should lie below the rest. `count` is empty if each counts once. No
    kernel's deviation is under `least_width`, nor under `least_share` of that within the groups.
    """
    low, high, spread = _means_and_spread(place, n_first)
    if not high > low:
        return 0.0, 0.0, 0.0
    span = high - low
    margin = span / 4 + min(spread, span) / 2
    step = (span + 2 * margin) / (_N_BINS - 1)
    room = np.zeros((_MOST_WIDTHS + 2, _N_BINS))
    binned = room[0]
    peak = room[1]
    density = room[2:]
    first_filled = float(_N_BINS)
    last_filled = 0.0
    for i in range(len(place)):
        position = (place[i] - low + margin) / step
        if 0 <= position < _N_BINS - 1:
            first_filled = min(first_filled, position)
            last_filled = max(last_filled, position)
            cell = int(position)
            own = count[i] if len(count) else 1.0
            binned[cell] += own * (cell + 1 - position)
            binned[cell + 1] += own * (position - cell)

    # From here on, lengths are in bins.
    narrowest = max(least_width / step, least_share * spread / step, 2 / _HALF_WIDTH)
    n_widths = 1
    while n_widths < _MOST_WIDTHS and narrowest * _WIDTH_STEP**n_widths * _BOX_WIDTH < span / step:
        n_widths += 1
    for width in range(n_widths):
        _smooth(binned, narrowest * _WIDTH_STEP**width * _HALF_WIDTH, density[width])

    best = best_place = best_fall = 0.0
    for peak_width in range(n_widths):
        _fill_dips(density[peak_width], peak)
        for dip_width in range(max(peak_width - 2, 0), n_widths):
            # A wide kernel that overhung the outermost places would see a dip where there is none.
            overhang = (_WIDTH_STEP**dip_width - _WIDTH_STEP**peak_width) * narrowest * _HALF_WIDTH
            start = max(margin / step, first_filled + overhang)
            stop = min((margin + span) / step, last_filled - overhang)
            lowest = -1
            fall = 0.0
            for cell in range(int(start) + 1, int(stop) + 1):
                if peak[cell] > density[peak_width, cell]:
                    own_fall = math.sqrt(peak[cell]) - math.sqrt(density[dip_width, cell])
                    if own_fall > fall:
                        lowest = cell
                        fall = own_fall
            if lowest >= 0:
                peak_box = narrowest * _WIDTH_STEP**peak_width * _BOX_WIDTH
                dip_box = narrowest * _WIDTH_STEP**dip_width * _BOX_WIDTH
                dip = density[dip_width, lowest]
                deviance = _deviance(peak[lowest], peak_box, dip, dip_box)
                if deviance > best:
                    best = deviance
                    best_place = low - margin + lowest * step
                    best_fall = 1 - dip / peak[lowest]
    return math.sqrt(best), best_place, best_fall


@jit_vectorised
def _total_and_squares(weight: Floats) -> tuple[float, float]:
    total = 0.0
    squares = 1e-300
    for own in weight:
        total += own
        squares += own * own
    return total, squares


@jit_vectorised
def _means_and_spread(place: Floats, n_first: int) -> tuple[float, float, float]:
    low = high = squares = 0.0
    for i in range(len(place)):
        low += place[i] * (i < n_first)
        high += place[i] * (i >= n_first)
    low /= n_first
    high /= len(place) - n_first
    for i in range(len(place)):
        squares += (place[i] - (low if i < n_first else high)) ** 2
    return low, high, math.sqrt(squares / len(place))


@jit_vectorised
def _smooth(binned: Floats, half_width: float, density: Floats) -> None:
    reach = min(int(half_width), _N_BINS - 1)
    area = 0.0
    for offset in range(-reach, reach + 1):
        area += 1 - (offset / half_width) ** 2
    for offset in range(-reach, reach + 1):
        share = (1 - (offset / half_width) ** 2) / area
        source = binned[max(offset, 0) :]
        sink = density[max(-offset, 0) :]
        for cell in range(_N_BINS - abs(offset)):
            sink[cell] += share * source[cell]


@jit_vectorised
def _fill_dips(density: Floats, peak: Floats) -> None:
    """Write, for each cell, the lower of the highest densities to its left and to its right."""
    highest = 0.0
    for cell in range(_N_BINS):
        highest = max(highest, density[cell])
        peak[cell] = highest
    highest = 0.0
    for cell in range(_N_BINS - 1, -1, -1):
        highest = max(highest, density[cell])
        peak[cell] = min(peak[cell], highest)


@jit_vectorised
def _deviance(peak: float, peak_box: float, dip: float, dip_box: float) -> float:
    """The likelihood-ratio statistic for the counts in two boxes having one density."""
    common = (peak * peak_box + dip * dip_box) / (peak_box + dip_box)
    from_peak = peak * peak_box * math.log(peak / common)
    from_dip = dip * dip_box * math.log(dip / common) if dip > 0 else 0.0
    return 2 * (from_peak + from_dip)
