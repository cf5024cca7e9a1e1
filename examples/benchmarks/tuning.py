"""How the default's tuned constants were chosen, and what each of its rules is worth.

    python examples/benchmarks/tuning.py TABLES SHAPES --rules       # each rule off in turn
    python examples/benchmarks/tuning.py TABLES SHAPES --constants   # each constant down and up
    python examples/benchmarks/tuning.py TABLES SHAPES --shake 3     # all guards moved at once
    python examples/benchmarks/tuning.py TABLES SHAPES --try neck_limit=6,link_reach=3

TABLES is a folder as for real_data.py, and SHAPES one as for accuracy.py. The real sets are scored
in two halves, whole and in random parts. A change is worth taking if it gains on both halves and
on the parts, and loses on no other column; otherwise the constant stays in the flat middle.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from labelled import draw_part, read_suite, read_tables, steadiness
from scoring import score, show
from simulated import HARD, SHAPES, independent_tables, latent_classes, small_clear_groups, unimodal
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from pdfclust import PDFCluster
from pdfclust.cluster.default import ties
from pdfclust.cluster.default.constants import TUNING, Guard

Change = Callable[[], AbstractContextManager]
# Constants are moved down and up by this factor.
FACTOR = 1.4
GUARDS = {name: value for name, value in vars(Guard).items() if not name.startswith("_")}
CONSTANTS = TUNING._asdict() | GUARDS


def replaced(name: str, stand_in: Any) -> Change:
    return partial(patch, f"pdfclust.cluster.default.{name}", stand_in)


def retuned(**constants: float) -> Change:
    typed = {name: type(CONSTANTS[name])(value) for name, value in constants.items()}
    if typed and typed.keys() <= GUARDS.keys():
        return partial(patch.multiple, Guard, **typed)
    return replaced("recipe.TUNING", TUNING._replace(**typed))


RULES_OFF = {
    "Bending skewed columns": retuned(skew_onset=np.inf),
    "Ranges without their tails": retuned(tail_share=0),
    "Ranges without empty stretches": retuned(empty_stretch=1e100),
    "Jittering ties": replaced("jitter.find_cells", lambda given, _: ties.find_cells(given[:, :0])),
    "Widening lone values": replaced("lone_values.WIDE_COLUMNS", 0),
    "Leaving stray ties": retuned(inner_spike_share=0),
    "One jitter for twin columns": retuned(twin_levels=10**9),
    "Uneven steps make atoms": retuned(uneven_step=np.inf),
    "Repeats of a few rows count": replaced("sample.fewness", lambda _: 0),
    "Repeats that chance would give count": retuned(chance_repeats=0),
    "Blurring a category that a number decides": retuned(redundant=np.inf),
    "Latent classes": retuned(class_separation=1e6),
    "Spreading heavy rows": retuned(atom_weight=10**9),
    "Noise on categories": retuned(level_noise=0),
    "Whitening": retuned(whitening_rounds=0),
    "Leaving round groups unwhitened": retuned(round_enough=1),
    "Dropping a whitening that blurs": replaced("whitening.is_blurred", lambda *given: False),
    "Dropping scales that blur": replaced("survey.is_blurred", lambda *given: False),
    "Shrinking small samples' covariance": retuned(points_per_axis=0),
    "Fewer neighbours among clumps": replaced("graph._are_clumped", lambda *given: False),
    "Fading long links": retuned(link_reach=np.inf),
    "Meeting a large group by its near part": retuned(near_ratio=1e6),
    "Valleys on the line": retuned(line_width=1e6),
    "Valleys on the walk alone": retuned(walk_width=1e6),
    "Necks": retuned(neck_weight=0),
    "Allowing for length in a neck": retuned(length_power=0),
    "Isolation": retuned(isolation_weight=0),
    "Company": retuned(company_weight=0),
    "No company inside a large group": retuned(company_borders=1e9),
    "Discounting chance splits": retuned(sure_valley=0),
    "Shifting borders to valleys": replaced("borders._shift_to_valleys", lambda *given: given[2]),
    "Straightening borders": replaced("borders._STRAIGHTENINGS", 0),
    "No more clusters than the surveys find": replaced(
        "consensus._median_by_rank", lambda *given: np.inf
    ),
    "Consensus": retuned(most_surveys=1),
    "Bells draw the borders": retuned(more_links=-1e9, bell_strain=-np.inf),
    "Only where they suit the clusters": retuned(bell_strain=1e9),
    "Setting a background aside": replaced("foreground.find_background", lambda *given: None),
    "Rare groups": replaced("recipe.find_rare_groups", lambda *given: []),
    "Growing a crowded sample": replaced("recipe.is_crowded", lambda *given: False),
    "Stopping when a larger sample agrees": replaced("recipe.confirms", lambda *given: False),
    "Probing a patch": replaced("recipe.hides_clusters", lambda *given: False),
}


def moved_constants() -> Iterator[tuple[str, Change]]:
    for name, value in CONSTANTS.items():
        for moved in (value / FACTOR, value * FACTOR):
            moved = round(moved) if isinstance(value, int) else float(f"{moved:.3g}")
            yield f"{name}={moved}", retuned(**{name: moved})


def shaken_guards(seed: int) -> Change:
    """Every guard moved by up to a fifth, which shows whether the scores lean on their values."""
    factors = np.random.default_rng(seed).uniform(0.8, 1.2, len(GUARDS))
    moved = {}
    for (name, value), factor in zip(GUARDS.items(), factors, strict=True):
        moved[name] = round(value * factor) if isinstance(value, int) else value * factor
    return retuned(**moved)


def parse_change(text: str) -> Change:
    pairs = [pair.split("=") for pair in text.split(",")]
    return retuned(**{name: float(value) for name, value in pairs})


class Case(NamedTuple):
    column: str  # of the printed table
    name: str
    X: Any
    truths: list[np.ndarray]  # the best counts; none where steadiness is measured


@cache
def make_cases(tables: Path, shapes: Path, repeats: int) -> list[Case]:
    rng = np.random.default_rng(5)
    cases = []
    for position, table in enumerate(read_tables(tables)):
        half = "AB"[position % 2]
        cases.append(Case(f"real {half}", table.name, table.frame, [table.truth + 1]))
        cases.append(Case("steadiness", table.name, table.frame, []))
        for _ in range(repeats):
            part = draw_part(table, rng)
            cases.append(Case("parts", table.name, part.frame, [part.truth + 1]))
    cases += [Case("shapes", *one) for one in read_suite(shapes)]
    simulated = {
        "simulated": SHAPES * 3 * repeats,
        "small": [small_clear_groups] * 50 * repeats,
        "hard": HARD,
        "classes": [latent_classes] * 15 * repeats,
    }
    for column, makers in simulated.items():
        for make in makers:
            X, y = make(rng)
            cases.append(Case(column, make.__name__, X, [y]))
    for n in (50, 100, 300, 1000) * repeats:
        for d in (1, 2, 3, 5, 10, 30):
            for name, X in unimodal(rng, n, d):
                cases.append(Case("unimodal", f"{name} {n}x{d}", X, [np.ones(n)]))
    for n, d in [(200, 10), (1000, 2), (1000, 5)] * repeats:
        for name, X in independent_tables(rng, n, d):
            cases.append(Case("independent", f"{name} {n}x{d}", X, [np.ones(n)]))
    return cases


def score_cases(args: argparse.Namespace, change_name: str, share: slice) -> list[dict]:
    """Score every `share`th case. Each worker makes the cases itself, once."""
    cases = make_cases(args.tables, args.shapes, args.repeats)
    model = PDFCluster(interaction_order=None, n_jobs=1)  # the cell weights move no label
    rows, labels_of = [], {}
    with changes_asked(args)[change_name](), threadpool_limits(1):
        for case in cases:
            if case.column in args.skip or sum(case.name.encode()) % share.step != share.start:
                continue
            if case.truths:
                labels = labels_of[case.name] = model.fit_predict(case.X)
                value = max(score(truth, labels) for truth in case.truths)
            else:
                rng = np.random.default_rng(0)
                value = steadiness(model.fit_predict, case.X, labels_of[case.name], rng)
            rows.append(
                {"change": change_name, "column": case.column, "name": case.name, "ARI": value}
            )
    return rows


def changes_asked(args: argparse.Namespace) -> dict[str, Change]:
    changes = {"As it is": retuned()}
    if args.rules is not None:
        changes |= {name: RULES_OFF[name] for name in args.rules or RULES_OFF}
    changes |= dict(moved_constants()) if args.constants else {}
    changes |= {f"Guards shaken, seed {seed}": shaken_guards(seed) for seed in range(args.shake)}
    return changes | {text: parse_change(text) for text in args.tried}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path)
    parser.add_argument("shapes", type=Path)
    parser.add_argument("--rules", nargs="*", choices=RULES_OFF, metavar="RULE", help="or all")
    parser.add_argument("--constants", action="store_true")
    parser.add_argument("--shake", type=int, default=0, metavar="TIMES")
    parser.add_argument("--try", dest="tried", nargs="+", default=[], metavar="NAME=VALUE")
    parser.add_argument("--repeats", type=int, default=2, help="of the random cases")
    parser.add_argument("--skip", nargs="+", default=[], metavar="COLUMN", help="to save time")
    parser.add_argument("--details", type=Path, help="a CSV file for every case's score")
    args = parser.parse_args()
    n_workers = os.cpu_count() or 1
    with ProcessPoolExecutor(n_workers) as pool:
        jobs = [
            pool.submit(score_cases, args, name, slice(worker, None, n_workers))
            for name in changes_asked(args)
            for worker in range(n_workers)
        ]
        rows = []
        for job in tqdm(jobs):
            rows += job.result()
            if args.details:  # at every step, as a full run takes an hour
                pd.DataFrame(rows).to_csv(args.details, index=False)
    show(pd.DataFrame(rows).pivot_table("ARI", "change", "column", sort=False))


if __name__ == "__main__":
    main()
