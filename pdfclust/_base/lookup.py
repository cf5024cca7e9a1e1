"""Finding a column by its name or its position, alike for every option that takes one."""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

# Keeps an error about a wide table to a line or two.
_LABELS_SHOWN = 20


def plain_spelling(label: object) -> str:
    """One spelling for texts that look the same, whatever their spaces and accents are made of."""
    return unicodedata.normalize("NFC", " ".join(str(label).split()))


def find_columns(keys: Iterable[Any], labels: Sequence[Hashable], asker: str) -> list[int]:
    """The position of each key's column. `asker` is the option that gave the keys.

    A key is a label; failing that, an integer is a position; failing that, it is spelt as a label.
    """
    by_label = {label: position for position, label in enumerate(labels)}
    by_spelling = {plain_spelling(label): position for position, label in enumerate(labels)}
    positions = []
    for key in keys:
        if key in by_label:
            positions.append(by_label[key])
        elif isinstance(key, Integral) and -len(labels) <= int(key) < len(labels):
            positions.append(int(key) % len(labels))
        elif plain_spelling(key) in by_spelling:
            positions.append(by_spelling[plain_spelling(key)])
        else:
            near = get_close_matches(str(key), by_spelling, 1)
            hint = f". Did you mean {near[0]!r}?" if near else f" {list(labels[:_LABELS_SHOWN])}."
            raise ValueError(f"{asker} names {key!r}, which is not among the columns{hint}")
    return positions
