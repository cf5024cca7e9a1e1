"""Colours and axes that the plots share."""

from matplotlib.axes import Axes

# Okabe and Ito's palette, distinct under colour blindness; its yellow is too pale for lines.
_PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
GREY = "#999999"


def colour(label: int) -> str:
    """The colour of a cluster; grey for -1."""
    return GREY if label < 0 else _PALETTE[label % len(_PALETTE)]


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
