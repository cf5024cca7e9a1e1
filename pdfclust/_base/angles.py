"""The columns that wrap round: a longitude, with its latitude, and any that have a period."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Ints
from .checks import check_number
from .columns import Column, positions_of


class Angles(NamedTuple):
    """Positions in the table."""

    latitude: Ints  # none or one; its longitude is the first cyclic column
    cyclic: Ints
    period: Floats

    @classmethod
    def none(cls) -> Angles:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    def check_degrees(self, values: Floats, columns: tuple[Column, ...]) -> None:
        """Raise for a latitude or longitude that cannot be in degrees."""
        if not len(self.latitude):
            return
        limits = ("latitude", self.latitude[0], -90, 90), ("longitude", self.cyclic[0], -180, 360)
        for meaning, position, low, high in limits:
            wrong = np.flatnonzero((values[:, position] < low) | (values[:, position] > high))
            if len(wrong):
                raise ValueError(
                    f"Column {columns[position].name!r} holds {values[wrong[0], position]:.10g} at "
                    f"row {wrong[0]}, but a {meaning} lies from {low} to {high} degrees. Name the "
                    'latitude first; for map coordinates, use metric="euclidean" instead.'
                )

    def periods(self) -> dict[int, float]:
        """The period of each cyclic column, by its position."""
        return dict(zip(self.cyclic.tolist(), self.period.tolist(), strict=True))

    def concentrations(self, values: Floats, weights: Floats) -> Floats:
        """For each cyclic column: 0 if it is spread evenly round its circle, and 1 if constant."""
        pairs = zip(self.cyclic, self.period, strict=True)
        sums = [np.nansum(weights * on_circle(values[:, j], period)) for j, period in pairs]
        return np.abs(sums) / weights.sum()


def on_circle(column: Floats, period: float) -> Floats:
    """The values as complex numbers of length 1."""
    return np.exp(2j * np.pi * (column % period) / period)


def find_angles(geographic: Any, periodic: Any, columns: tuple[Column, ...]) -> Angles:
    """Read the settings `geographic` and `periodic`."""
    is_pair = np.ndim(geographic) == 1 and len(geographic) == 2
    if not (geographic is None or is_pair):
        raise ValueError(
            f"geographic must name two columns, the latitude and the longitude, not {geographic!r}."
        )
    if not (periodic is None or isinstance(periodic, Mapping)):
        raise ValueError(
            f'periodic must map columns to periods, as in {{"hour": 24}}, not {periodic!r}.'
        )
    if not (is_pair or periodic):
        return Angles.none()
    place = positions_of(geographic, columns, "geographic") if is_pair else []
    cycles = positions_of(periodic or {}, columns, "periodic")
    periods = list((periodic or {}).values())
    for position, period in zip(cycles, periods, strict=True):
        check_number(f"The period of column {columns[position].name!r}", period, 1e-100, 1e100)
    for position in place + cycles:
        name = columns[position].name
        kind = columns[position].kind
        if (place + cycles).count(position) > 1:
            raise ValueError(f"Column {name!r} is named twice in geographic and periodic.")
        if kind in ("nominal", "boolean") or (kind == "ordered" and position in place):
            raise ValueError(f"Column {name!r} is {kind}, but places and cycles need numbers.")
    return Angles(
        latitude=np.array(place[:1], np.int64),
        cyclic=np.array(place[1:] + cycles, np.int64),
        period=np.array([360] * is_pair + periods, np.float64),
    )
