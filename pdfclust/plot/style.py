"""Colours, axes and lettering that the plots share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike
lazy from matplotlib import pyplot

from .._base.arrays import Floats

# Okabe and Ito's palette, distinct under colour blindness; its yellow is too pale for lines.
_PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#332288")
BLUE = _PALETTE[0]
GREY = "#999999"
# Later rounds of the palette go up to this far towards black or white; more would lose the hue.
_MOST_SHADE = 0.55
# Steps of the golden ratio never repeat, and keep successive rounds far apart.
_SHADE_STEP = (5**0.5 - 1) / 2
#: More cluster numbers than this would overlap along axes of a usual size.
MOST_NUMBERED = 25


def colours(labels: ArrayLike) -> Floats:
    """One RGB row per label: a hue and, from the eighth cluster on, a shade of it. Grey for -1."""
    labels = np.asarray(labels, dtype=np.int64)
    turn, hue = np.divmod(labels, len(_PALETTE))
    shade = 2 * _MOST_SHADE * ((turn[:, None] * _SHADE_STEP + 0.5) % 1 - 0.5)
    rgb = to_rgba_array(_PALETTE)[hue, :3] * (1 - np.abs(shade)) + shade.clip(0)
    return np.where(labels[:, None] < 0, to_rgba_array(GREY)[:, :3], rgb)


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    return pyplot.subplots(layout="constrained")[1]


def numbered(n_clusters: int) -> slice:
    """Evenly spaced clusters, few enough for their numbers to fit along an axis."""
    return slice(None, None, max(-(-n_clusters // MOST_NUMBERED), 1))


def plain_text(text: object, width: int) -> str:
    """A user's name on one line of at most `width` characters, with `$` starting no formula."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > width:
        line = f"{line[: width // 2]}…{line[len(line) - (width - 1) // 2 :]}"
    return line.replace("$", r"\$")
