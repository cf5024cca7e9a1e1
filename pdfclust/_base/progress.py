"""Progress bars that show only on long runs that someone is watching."""

import sys
from collections.abc import Iterable

lazy from tqdm import tqdm

_DELAY_SECONDS = 2.0


def progress[Item](
    items: Iterable[Item], description: str | None, total: int | None = None
) -> Iterable[Item]:
    """Wrap `items` in a bar that appears after two seconds, in a terminal or a notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if description is None or not watched:
        return items
    return tqdm(items, desc=description, total=total, delay=_DELAY_SECONDS, leave=False)
