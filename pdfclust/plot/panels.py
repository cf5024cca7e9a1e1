"""Choosing columns and their ranges, and laying out one panel for each pair of them."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._base.arrays import Floats
from .._base.columns import Column, positions_of
from .._base.moments import quantiles
from .style import plain_text

Columns = int | str | Sequence[int | str] | None

#: Columns shown unless others are asked for: their panels are still readable at a usual size.
USUAL_COLUMNS = 4
# Beyond this, panels are too small to read on any page and slow to draw.
_MOST_COLUMNS = 10
# The space between panels, as a share of one.
_GAP = 0.08
# Characters that fit along whole axes of a usual size.
_NAME_WIDTH = 48
#: Up to this share of the rows is left out at each end, so that strays do not squeeze a picture.
STRAY_SHARE = 0.005
# From this many rows on, one row at each end can be a stray, though it exceeds that share.
_FEWEST_TRIMMED = 20


def choose_columns(columns: Columns, known: tuple[Column, ...]) -> list[int]:
    """The positions of the named or numbered columns; the first few by default."""
    if columns is None:
        return list(range(min(len(known), USUAL_COLUMNS)))
    chosen = positions_of(columns, known, "columns")
    if not 1 <= len(chosen) <= _MOST_COLUMNS or len(set(chosen)) < len(chosen):
        raise ValueError(f"columns must be 1 to {_MOST_COLUMNS} different columns, not {columns}.")
    return chosen


def usual_range(values: Floats, weights: Floats, share: float = STRAY_SHARE) -> tuple[float, float]:
    """The range of the values, less any that lie beyond the bulk by more than its width."""
    share = max(share, 1.5 / len(values)) if len(values) >= _FEWEST_TRIMMED else 0
    low, high = quantiles(values, weights, [share, 1 - share])
    near = values[(values >= 2 * low - high) & (values <= 2 * high - low)] if low < high else values
    return near.min(), near.max()


def panels(
    ax: Axes, chosen: list[int], known: tuple[Column, ...], *, diagonal: bool
) -> Iterator[tuple[Axes, int, int]]:
    """Yield named axes with their x and y columns, which are equal for a column on its own.

    One or two columns take `ax` itself, and more take a triangle of insets in its place.
    """
    if len(chosen) <= 2:
        ax.set_xlabel(plain_text(known[chosen[0]].name, _NAME_WIDTH))
        if len(chosen) == 2:
            ax.set_ylabel(plain_text(known[chosen[1]].name, _NAME_WIDTH))
        yield ax, chosen[0], chosen[-1]
        return
    ax.set_axis_off()
    down = chosen if diagonal else chosen[1:]
    side = len(down)
    step = 1 / (side - _GAP)
    for row, y in enumerate(down):
        for place, x in enumerate(chosen[: row + 1]):
            size = step * (1 - _GAP)
            panel = ax.inset_axes((place * step, (side - 1 - row) * step, size, size))
            is_bottom = row == side - 1
            is_left = place == 0 and x != y
            panel.tick_params(labelsize="x-small", labelbottom=is_bottom, labelleft=is_left)
            for axis, column, is_outer in ((panel.xaxis, x, is_bottom), (panel.yaxis, y, is_left)):
                axis.set_major_locator(MaxNLocator(3, prune="upper"))
                axis.get_offset_text().set(visible=is_outer, fontsize="x-small")
                if is_outer:
                    name = plain_text(known[column].name, _NAME_WIDTH // side)
                    axis.set_label_text(name, fontsize="small")
            yield panel, x, y
