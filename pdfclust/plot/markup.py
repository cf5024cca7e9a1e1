"""HTML for tables, pictures and a page. All text is escaped here."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from html import escape
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from .style import colours

# Sharp at the page's width, and about 50 kB a picture.
_DPI = 110
# Beyond this many zeros, a number reads better with an exponent.
_FIXED_DIGITS = 8

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font-family: system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: white; line-height: 1.4 }}
img {{ max-width: 100% }}
div {{ overflow: auto; max-height: 32rem }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #ddd }}
th {{ position: sticky; top: 0; background: white; vertical-align: bottom }}
@media print {{ div {{ max-height: none }} }}
</style></head><body>
<h1>{title}</h1>
<p>{lead}</p>
{sections}
</body></html>
"""


def page(title: str, lead: str, sections: list[tuple[str, str, str]]) -> str:
    """A whole page; a section is a heading, a paragraph, and the HTML of a table or picture."""
    parts = (
        f"<h2>{escape(name)}</h2>\n<p>{escape(text)}</p>\n{body}" for name, text, body in sections
    )
    return _PAGE.format(title=escape(title), lead=escape(lead), sections="\n".join(parts))


def table(frame: pd.DataFrame) -> str:
    """A table indexed by cluster, with each cluster's colour beside its number."""
    head = "".join(f"<th>{escape(str(name))}</th>" for name in ["cluster", *frame.columns])
    lines = [f"<tr>{head}</tr>"]
    for (label, *cells), shade in zip(
        frame.itertuples(name=None), colours(frame.index), strict=True
    ):
        key = f'<td>{int(label)}&nbsp;<span style="color: {to_hex(shade)}">&#9632;</span></td>'
        lines.append(f"<tr>{key}{''.join(f'<td>{escape(str(cell))}</td>' for cell in cells)}</tr>")
    return '<div tabindex="0"><table>\n' + "\n".join(lines) + "\n</table></div>"


def picture(
    draw: Callable[..., Any], description: str, *arguments: Any, height: float = 3.6, **options: Any
) -> str:
    """A plot as an image that is embedded in the page."""
    figure, png = Figure(figsize=(7.5, height), layout="constrained"), BytesIO()
    draw(*arguments, ax=figure.subplots(), **options)
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box; the tables still show it.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(png, format="png", dpi=_DPI, metadata={"Software": None})
    encoded = b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{encoded}">'


def number(value: float, spread: float) -> str:
    """Write a value down to about a hundredth of its column's spread, whatever its offset."""
    if spread == 0 or value == 0:
        return f"{value:.12g}"
    last = int(np.floor(np.log10(spread))) - 2
    if abs(last) > _FIXED_DIGITS:
        digits = int(np.floor(np.log10(abs(value)))) - last
        return f"{value:.{digits}e}" if digits >= 0 else "0"
    return f"{value:z,.{max(-last, 0)}f}"
