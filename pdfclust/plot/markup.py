"""HTML from template strings. Every value that is put into one is escaped, unless it is `Html`."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files
from io import BytesIO
from string.templatelib import Template
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from .._base.arrays import Floats
from .style import colours

# A picture's width, which is sharp on the page and in print, and its height over that.
_PIXELS = 1000
_ASPECT = 0.75
# The axes' left, bottom, width and height. A layout engine would draw everything twice.
_BOX_WITH_TICKS = 0.16, 0.13, 0.82, 0.82
_BOX_WITHOUT_TICKS = 0.06, 0.08, 0.93, 0.9


class Html(str):
    """Text that is markup already."""

    __slots__ = ()


def html(template: Template) -> Html:
    parts = [
        part if isinstance(part, str) else _escaped(part.value, part.format_spec)
        for part in template
    ]
    return Html("".join(parts))


def joined(parts: Iterable[Html]) -> Html:
    return Html("\n".join(parts))


def _escaped(value: object, spec: str) -> str:
    return value if isinstance(value, Html) else escape(format(value, spec))


def page(title: str, body: Html) -> str:
    """A whole page, with its style sheet inside it."""
    style = Html(files(__package__).joinpath("report.css").read_text(encoding="utf-8"))
    return str(
        html(t"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style></head><body>
<h1>{title}</h1>
{body}
</body></html>
""")
    )


def colour_of(label: int) -> str:
    return to_hex(tuple(colours([label])[0]))


def swatch(label: int) -> Html:
    return html(t'<span class="swatch" style="background: {colour_of(label)}"></span>')


def picture(draw: Callable[..., Any], description: str, inches: float, *arguments: object) -> Html:
    """A plot as an image that is embedded in the page."""
    figure = Figure(figsize=(inches, _ASPECT * inches), dpi=_PIXELS / inches)
    png = BytesIO()
    ax = draw(*arguments, ax=figure.add_axes(_BOX_WITH_TICKS))
    if not len(ax.get_yticks()):
        ax.set_position(_BOX_WITHOUT_TICKS)
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box; the tables still show it.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        quick = {"compress_level": 3}
        figure.savefig(
            png, format="png", dpi="figure", metadata={"Software": None}, pil_kwargs=quick
        )
    encoded = b64encode(png.getvalue()).decode()
    return html(t'<img alt="{description}" src="data:image/png;base64,{encoded}">')


def stacked_bars(heights: Floats, colour: str, description: str) -> Html:
    """Two histograms, the first in colour and the second in grey on top of it."""
    own = heights[0]
    total = heights.sum(axis=0)
    outlines = []
    for tops, fill in ((total, "#bbb"), (own, colour)):
        levels = np.round(100 - 100 * tops / (total.max() or 1), 1)
        steps = "".join(f"V{level:g}h1" for level in levels)
        outlines.append(html(t'<path fill="{fill}" d="M0 100{steps}V100z"/>'))
    return html(
        t'<svg role="img" aria-label="{description}" viewBox="0 0 {len(own)} 100" '
        t'preserveAspectRatio="none">{joined(outlines)}</svg>'
    )
