"""The parts that the options, and the file itself, give to a table's columns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..._base.lookup import find_columns
from .output import ADDED_COLUMNS
from .table import OpenTable


class Roles(NamedTuple):
    """The options, with each column under the table's own name for it."""

    chosen: list[str]
    types: dict[str, str | Sequence[str]]
    weight: str | None
    truth: str | None
    described: list[str]
    wrapping: dict[str, Any]  # the settings `geographic` and `periodic`
    aside: dict[str, str]  # the columns that are left out whatever they hold, and why


def find_roles(
    table: OpenTable,
    columns: Sequence[str],
    exclude: Sequence[str],
    types: Mapping[str, str | Sequence[str]],
    weight: str | None,
    truth: str | None,
    describe: Sequence[str],
    geographic: Sequence[Hashable] | None,
    periodic: Mapping[str, float] | None,
) -> Roles:
    """Raise if an option names a column that the table lacks."""

    def named(keys: Iterable[Hashable], option: str) -> list[str]:
        return [table.names[position] for position in find_columns(keys, table.names, option)]

    chosen = named(columns, "--columns")
    types = dict(zip(named(types, "--type or --order"), types.values(), strict=True))
    place = named(geographic or (), "--geographic")
    cycles = dict(zip(named(periodic or {}, "--periodic"), (periodic or {}).values(), strict=True))
    numbers = [name for name in (*place, *cycles) if name not in table.source.categories]
    types = dict.fromkeys(numbers, "continuous") | types
    aside = {name: why for name, why in _unfit(table).items() if name not in (*chosen, *types)}
    if chosen:
        aside |= {name: "not in --columns" for name in table.names if name not in chosen}
    aside |= dict.fromkeys(named(exclude, "--exclude"), "excluded")

    def set_aside(key: str | None, option: str, why: str) -> str | None:
        if key is None:
            return None
        (name,) = named([key], option)
        if name in chosen:
            raise ValueError(f"{name!r} cannot be in both --columns and {option}.")
        aside[name] = why
        return name

    described = list(dict.fromkeys(named(describe, "--describe")))
    for name in described:
        set_aside(name, "--describe", "only described")
    weight = set_aside(weight, "--weight", "the weights")
    truth = set_aside(truth, "--truth", "the known groups")
    if unused := [name for name in (*place, *cycles) if name in aside]:
        raise ValueError(
            f"Column {unused[0]!r} is in --geographic or --periodic, but is left out: "
            f"{aside[unused[0]]}."
        )
    wrapping = {"geographic": tuple(place) or None, "periodic": cycles or None}
    return Roles(chosen, types, weight, truth, described, wrapping, aside)


def _unfit(table: OpenTable) -> dict[str, str]:
    reasons = dict.fromkeys(table.source.index, "the index")
    for position, (name, cell) in enumerate(zip(table.names, table.source.header, strict=True)):
        if not cell.strip() and len(table.names) > 1:
            reasons[name] = "a column without a name" if position else "an index without a name"
        elif name.replace("_input", "") in ADDED_COLUMNS:
            reasons[name] = "labels from an earlier run"
    return reasons
