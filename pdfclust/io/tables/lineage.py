"""Carry an earlier model's cluster numbers over to a new fit."""

import numpy as np
import pandas as pd

from ..._base.arrays import Ints
from ...cluster.estimator import PDFCluster
from ...cluster.matching import inherit_numbers, match_placed, place_rows
from .saved import Numbering, SavedModel


def number_like(
    earlier: SavedModel, its_rows: pd.DataFrame, model: PDFCluster, rows: pd.DataFrame
) -> tuple[Numbering, list[str]]:
    """Reorder the model's clusters by their inherited numbers, and say what changed.

    The two frames hold the same rows, each as its own model reads them.
    """
    matches = match_placed(place_rows(earlier.model, its_rows), place_rows(model, rows))
    numbers = inherit_numbers(matches, *earlier.numbering)
    model._reorder_clusters(np.argsort(numbers))
    first_unused = max(earlier.numbering.first_unused, int(numbers.max()) + 1)
    lines = _describe(matches, earlier.numbering.numbers, numbers)
    return Numbering(np.sort(numbers), first_unused), lines


def _describe(matches: pd.DataFrame, earlier: Ints, numbers: Ints) -> list[str]:
    def listed(some: Ints) -> str:
        return ", ".join(map(str, np.sort(some)))

    stayed, appeared = (numbers[matches["change"] == change] for change in ("stayed", "appeared"))
    lines = ["Against the earlier model:"]
    if len(stayed):
        lines.append(f"  stayed: {listed(stayed)}")
    for source in matches.loc[matches["change"] == "split", "previous"].unique():
        parts = matches.loc[matches["previous"].eq(source).fillna(False), "cluster"]
        lines.append(f"  split: {earlier[source]} into {listed(numbers[parts])}")
    for cluster, sources in matches.attrs["merged"].items():
        lines.append(f"  merged: {listed(earlier[sources])} into {numbers[cluster]}")
    if len(appeared):
        lines.append(f"  appeared: {listed(appeared)}")
    if vanished := matches.attrs["vanished"]:
        lines.append(f"  vanished: {listed(earlier[vanished])}")
    return lines
