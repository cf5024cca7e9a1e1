"""Iterative proportional fitting: scale a table to each observed margin in turn."""

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit, plain
from .margins import MarginIndex

# Sweeps run in batches of about this many cell updates (20 ms), so that Ctrl-C is heard.
_BATCH_COST = 20_000_000
# A well-filled table has converged after this many sweeps. A sparse one creeps, and gets momentum.
_PLAIN_SWEEPS = 4


def fit_ipf(
    counts: Floats, index: MarginIndex, tolerance: float, max_sweeps: int
) -> tuple[Floats, bool]:
    """Return the fitted flat table, and whether its margins came within relative `tolerance`."""
    index = plain(index, np.uint32)
    bounds = np.append(0, index.max(axis=1).astype(np.int64) + 1)
    targets = np.zeros(bounds[-1])
    cells = np.empty(len(counts), np.int64)
    live_index = np.empty_like(index)
    n_live = _drop_empty_margins(counts, index, targets, cells, live_index)
    live, last, begun = np.ones((3, n_live))
    totals = np.zeros(len(targets))
    converged = False
    batch = max(1, _BATCH_COST // (n_live * len(index)))
    for done in range(0, max_sweeps, batch):
        stop = min(done + batch, max_sweeps)
        converged = _sweep(
            live, last, begun, live_index, bounds, targets, totals, tolerance, done, stop
        )
        if converged:
            break
    fitted = np.zeros(len(counts))
    fitted[cells[:n_live]] = live
    return fitted, converged


@jit
def _drop_empty_margins(
    counts: Floats, index: MarginIndex, targets: Floats, cells: Ints, live_index: MarginIndex
) -> int:
    """Sum the margins into `targets`; list and index the cells that lie in no empty one."""
    for cell in range(len(counts)):
        if counts[cell] > 0:
            for margin in range(len(index)):
                targets[index[margin, cell]] += counts[cell]
    n_live = 0
    for cell in range(len(counts)):
        is_live = True
        for margin in range(len(index)):
            live_index[margin, n_live] = index[margin, cell]
            if targets[index[margin, cell]] == 0:
                is_live = False
                break
        cells[n_live] = cell
        n_live += is_live
    return n_live


@jit
def _sweep(
    fitted: Floats,
    last: Floats,
    begun: Floats,
    index: MarginIndex,
    bounds: Ints,
    targets: Floats,
    totals: Floats,
    tolerance: float,
    start: int,
    stop: int,
) -> bool:
    """Run sweeps `start` to `stop`. The latest began at `begun`; the one before ended at `last`.

    Each sweep starts with a push that repeats the latest change of the log fit (Nesterov's
    momentum), and so stays within the model. There is none after a sweep that pulled against it.
    """
    for sweep in range(start, stop):
        agreement = 0.0
        if sweep >= _PLAIN_SWEEPS:
            for cell in range(len(fitted)):
                agreement += (fitted[cell] - begun[cell]) * (fitted[cell] / last[cell] - 1)
        for cell in range(len(fitted)):
            push = fitted[cell] / last[cell] if agreement > 0 else 1.0
            last[cell] = fitted[cell]
            begun[cell] = fitted[cell] = fitted[cell] * push
            totals[index[0, cell]] += fitted[cell]
        converged = True
        for margin in range(len(index)):
            for total in range(bounds[margin], bounds[margin + 1]):
                if totals[total] > 0:
                    totals[total] = targets[total] / totals[total]
                    if abs(totals[total] - 1) > tolerance:
                        converged = False
            # This margin's totals now hold factors. One pass applies them and sums the next.
            scaled = index[margin]
            summed = index[min(margin + 1, len(index) - 1)]
            is_last = margin + 1 == len(index)
            for cell in range(len(fitted)):
                fitted[cell] *= totals[scaled[cell]]
                if not is_last:
                    totals[summed[cell]] += fitted[cell]
            for total in range(bounds[margin], bounds[margin + 1]):
                totals[total] = 0.0
        if converged:
            return True
    return False
