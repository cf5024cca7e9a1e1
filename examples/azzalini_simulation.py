"""Azzalini's simulation study: do log-linear cell weights improve a kernel density estimate?

The error at a point is |estimate - f| / sqrt(f). R(p) is the share by which the weights lower its
p quantile, over all points and replications, so that R(p) > 0 is a gain.

    python examples/azzalini_simulation.py                      # ten minutes
    python examples/azzalini_simulation.py --replications 2500  # as in the slides; hours
    python examples/azzalini_simulation.py --tiny               # seconds, to see that it runs
    python examples/azzalini_simulation.py --dask               # on a local Dask cluster
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from matplotlib.figure import Figure
from tqdm import tqdm

from pdfclust import KDE
from pdfclust.datasets import SkewMixture, SkewT

DESIGN: dict[str, list[Any]] = {
    "bandwidth": ["normal_reference", "auto"],  # R pdfCluster's rule, and KDE's default
    "density": ["single", "mixture"],
    "df": [2.0, 5.0, np.inf],
    "correlation": ["none", "equal", "banded"],
    "d": [3, 4, 5],
    "n": [250, 500, 1000],
}
TINY_DESIGN = DESIGN | {"df": [5.0], "correlation": ["equal"], "d": [3, 4], "n": [250]}
ORDERS = [2, 3]
POINTS = ["grid", "sample"]
LEVELS = [0.5, 0.75, 0.95]
# Grids of 500 to 1000 points, over the box that holds the central 98% of each column.
GRID_STEPS = {3: 8, 4: 5, 5: 4}
BOX = [0.01, 0.99]


class Setting(NamedTuple):
    bandwidth: str
    density: str
    df: float
    correlation: str
    d: int
    n: int


def true_density(setting: Setting) -> SkewMixture:
    """One skewed component, or that and a smaller one with the opposite slant, 3 units away."""
    d = setting.d
    lags = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    scale = {"none": np.eye(d), "equal": np.where(lags, 0.5, 1.0), "banded": 0.75**lags}
    slant = np.linspace(3, -1, d)
    first = SkewT(np.zeros(d), scale[setting.correlation], slant, setting.df)
    if setting.density == "single":
        return SkewMixture([first])
    second = SkewT(np.full(d, -3 / np.sqrt(d)), first.scale, -slant, setting.df)
    return SkewMixture([first, second], [2, 1])


def grid_points(truth: SkewMixture) -> np.ndarray:
    """The centres of a regular division of the box."""
    low, high = np.quantile(truth.sample(50_000, random_state=0)[0], BOX, axis=0)
    steps = GRID_STEPS[len(low)]
    return low + (high - low) * (np.array(list(np.ndindex(*[steps] * len(low)))) + 0.5) / steps


def error_quantiles(setting: Setting, replications: int, seed: list[int]) -> np.ndarray:
    """Shape (estimators, points, levels): no weights, the tempered ones, then each order."""
    truth, rng = true_density(setting), np.random.default_rng(seed)
    grid = grid_points(truth)
    orders = [None, "auto", *(m for m in ORDERS if m < setting.d)]
    errors = np.empty((len(orders), replications, len(grid) + setting.n))
    for replication in range(replications):
        rows, _ = truth.sample(setting.n, rng)
        points = np.vstack([grid, rows])
        root = np.exp(truth.logpdf(points) / 2)
        for position, order in enumerate(orders):
            kde = KDE(
                setting.bandwidth, interaction_order=order, random_state=replication, n_jobs=1
            )
            kde.fit(rows)
            errors[position, replication] = abs(np.exp(kde.score_samples(points)) - root**2) / root
    found = np.full((2 + len(ORDERS), len(POINTS), len(LEVELS)), np.nan)
    for position, part in enumerate(np.split(errors, [len(grid)], axis=2)):
        found[: len(orders), position] = np.quantile(part, LEVELS, axis=(1, 2)).T
    return found


def run_study(design: dict[str, list[Any]], replications: int, seed: int) -> xr.Dataset:
    """Run every setting on the active joblib backend. The result does not depend on which."""
    settings = [Setting(*levels) for levels in product(*design.values())]
    tasks = (
        delayed(error_quantiles)(setting, replications, [seed, number])
        for number, setting in enumerate(settings)
    )
    results = tqdm(Parallel(return_as="generator")(tasks), "Settings", len(settings))
    coordinates = design | {"m": [0, -1, *ORDERS], "points": POINTS, "p": LEVELS}
    shape = [len(levels) for levels in coordinates.values()]
    found = xr.DataArray(np.reshape(list(results), shape), coordinates, list(coordinates))
    classical, weighted = found.sel(m=0, drop=True), found.sel(m=ORDERS)
    tempered = 1 - found.sel(m=-1, drop=True) / classical  # interaction_order="auto"
    return xr.Dataset(
        {"Q0": classical, "Q": weighted, "R": 1 - weighted / classical, "R_auto": tempered},
        attrs={"replications": replications, "seed": seed},
    )


def summarise(study: xr.Dataset) -> pd.DataFrame:
    """The figures that test the slides' claims, over all settings of each bandwidth rule."""
    factors = [name for name in DESIGN if name != "bandwidth"]
    second, third = study.R.sel(m=2, drop=True), study.R.sel(m=3, drop=True)
    single, mixture = (second.sel(density=name, drop=True) for name in DESIGN["density"])

    def share_positive(gain: xr.DataArray) -> xr.DataArray:
        return (gain > 0).where(gain.notnull()).mean([f for f in factors if f in gain.dims])

    figures = {
        "median R, auto": study.R_auto.median(factors),
        "share with R >= 0, auto": (study.R_auto >= 0).mean(factors),
        "median R, m = 2": second.median(factors),
        "median R, m = 3": third.median(factors),
        "share with R > 0, m = 2": share_positive(second),
        "share with R > 0, m = 3": share_positive(third),
        "share where m = 2 beats m = 3": share_positive(second - third),
        "share where single beats mixture": share_positive(single - mixture),
    }
    return xr.Dataset(figures).to_dataframe(["bandwidth", "points", "p"]).T


def by_tails(study: xr.Dataset) -> pd.DataFrame:
    """R(0.5) on the grid, by the degrees of freedom."""
    gains = xr.Dataset({"auto": study.R_auto, "m = 2": study.R.sel(m=2, drop=True)})
    table = gains.sel(points="grid", p=0.5, drop=True).to_dataframe()
    share = ("share >= 0", lambda gain: (gain >= 0).mean())
    return table.groupby(["bandwidth", "df"]).agg(["median", share, "min"])


def draw(study: xr.Dataset) -> Figure:
    """One dot per setting and a bar at the median, by order, level and kind of density."""
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    panels = figure.subplots(len(POINTS), 2 * len(ORDERS), sharex=True, sharey="row")
    styles = {"single": ("#D55E00", "o", -0.2), "mixture": ("#0072B2", "^", 0.2)}
    views = product(POINTS, DESIGN["bandwidth"], ORDERS)
    for ax, (points, bandwidth, m) in zip(panels.flat, views, strict=True):
        shown = study.R.sel(points=points, bandwidth=bandwidth, m=m)
        for (density, (colour, marker, side)), p in product(styles.items(), LEVELS):
            gains = shown.sel(p=p, density=density).to_series().dropna()
            x, label = LEVELS.index(p) + side, density if p == LEVELS[0] else None
            spread = np.linspace(-0.13, 0.13, len(gains))
            ax.scatter(x + spread, gains, 12, colour, marker=marker, lw=0, alpha=0.7, label=label)
            ax.hlines(gains.median(), x - 0.16, x + 0.16, color="black")
        ax.axhline(0, color="grey", lw=0.8)
        ax.set_title(f'{points} points, m = {m}\nbandwidth="{bandwidth}"', fontsize=10)
        ax.set_xticks(range(len(LEVELS)), [f"p = {p}" for p in LEVELS])
    for ax in panels[:, 0]:
        ax.set_ylabel("R(p), the share of error removed")
    panels[0, -1].legend(markerscale=2)
    figure.suptitle(
        f"Gain from cell weights, {study.replications} replications per setting\n"
        "Within a group, degrees of freedom rise from left to right; bars are medians"
    )
    return figure


@contextmanager
def workers(n_jobs: int, use_dask: bool) -> Iterator[None]:
    """Choose where joblib runs its tasks."""
    if not use_dask:
        with parallel_config(n_jobs=n_jobs):
            yield
        return
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=effective_n_jobs(n_jobs), **local) as cluster,
        Client(cluster),
        parallel_config("dask", n_jobs=-1),
    ):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replications", type=int, help="samples per setting (default: 30)")
    parser.add_argument("--tiny", action="store_true", help="8 settings and 3 replications")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int, default=-1, help="processes (default: every core)")
    parser.add_argument("--dask", action="store_true", help="needs the extra named dask")
    parser.add_argument(
        "--output", type=Path, default=Path("simulation.png"), help="the figure; results go in .nc"
    )
    options = parser.parse_args()
    design, replications = (TINY_DESIGN, 3) if options.tiny else (DESIGN, 30)
    if options.replications is not None:
        replications = options.replications
    if replications < 1:
        parser.error("--replications must be at least 1")
    options.output.parent.mkdir(parents=True, exist_ok=True)

    with workers(options.n_jobs, options.dask):
        study = run_study(design, replications, options.seed)
    print(summarise(study).round(2).to_string())
    print(by_tails(study).round(2).to_string())
    study.to_netcdf(options.output.with_suffix(".nc"), engine="scipy")
    draw(study).savefig(options.output, dpi=100)
    print(f"Wrote {options.output} and {options.output.with_suffix('.nc')}")


if __name__ == "__main__":
    main()
