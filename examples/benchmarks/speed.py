"""Time, ARI and peak memory of the default clusterer beside four HDBSCANs, EVoC and FlowSOM.

Each method lives in a process of its own, is warmed up, and takes turns with the others. A method
is dropped from a size once the size before suggests that it would take longer than --patience.
hdbscan-rs and flowsom install on Python 3.13 at the latest, so they need another environment.
"""

import argparse
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import psutil
import timed_fit
from scoring import fill_noise, score, show
from simulated import SCALABLE
from timed_fit import METHODS

SCORED_ROWS = 100_000


class Worker:
    """One method in a process of its own, under any interpreter."""

    def __init__(self, method: str, python: str) -> None:
        command = [python, timed_fit.__file__, method]
        self.process = psutil.Popen(command, stdin=PIPE, stdout=PIPE)

    def fit(self, X: np.ndarray) -> tuple[float, np.ndarray]:
        pickle.dump(X, self.process.stdin, protocol=5)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def watched_fit(self, X: np.ndarray) -> tuple[float, np.ndarray, float]:
        """Also return the most memory that the process held, in MB."""
        with ThreadPoolExecutor(1) as pool:
            job, peak = pool.submit(self.fit, X), 0
            while wait([job], timeout=0.02).not_done:
                peak = max(peak, self.process.memory_info().rss)
        return *job.result(), max(peak, self.process.memory_info().rss) / 1e6


def compare(workers: dict[str, Worker], X: np.ndarray, y: np.ndarray) -> list[dict]:
    rows = []
    for method, worker in workers.items():
        seconds, labels, memory = worker.watched_fit(X)
        ari = score(y[:SCORED_ROWS], fill_noise(X[:SCORED_ROWS], labels[:SCORED_ROWS]))
        rows.append({"method": method, "seconds": seconds, "ARI": ari, "MB": memory})
    for _ in range(9 if len(X) <= 10_000 else 2):
        for row in rows:
            if row["seconds"] < (3 if len(X) > 10_000 else 0.3):
                row["seconds"] = min(row["seconds"], workers[row["method"]].fit(X)[0])
    return rows


def plot(runs: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    panels = list(runs[runs["data"] == "blobs"].groupby("columns"))[:3]
    figure, axes = plt.subplots(1, len(panels), figsize=(10, 3.3), sharey=True, squeeze=False)
    for ax, (d, panel) in zip(axes[0], panels, strict=True):
        ax.set_prop_cycle(color=["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#777777"])
        for method, line in panel.groupby("method", sort=False):
            ax.loglog(line["rows"], line["seconds"], "o-", label=method)
        ax.set(title=f"Ten blobs in {d} columns", xlabel="rows")
    axes[0, 0].set_ylabel("seconds to fit")
    axes[0, 0].legend(frameon=False, fontsize=8)
    figure.tight_layout()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=float, default=[1e3, 1e4, 1e5, 1e6])
    parser.add_argument("--columns", nargs="+", type=int, default=[2, 5, 10])
    parser.add_argument("--data", nargs="+", choices=SCALABLE, default=list(SCALABLE)[:3])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS)[:5])
    parser.add_argument("--patience", type=float, default=15, help="seconds; hdbscan-rs has 10x")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--other-python", help="an interpreter with those, else they are left out")
    args = parser.parse_args()
    python = dict.fromkeys(METHODS, sys.executable) | dict.fromkeys(
        ("hdbscan-rs", "FlowSOM"), args.other_python
    )
    workers = {method: Worker(method, python[method]) for method in args.methods if python[method]}
    runs = []
    for data in args.data:
        for d in args.columns:
            active, rng = dict(workers), np.random.default_rng(d)
            for worker in workers.values():
                worker.fit(SCALABLE[data](rng, 7000, d)[0])
            for n in map(int, args.rows):
                for row in compare(active, *SCALABLE[data](np.random.default_rng(d), n, d)):
                    runs.append({"data": data, "columns": d, "rows": n, **row})
                    growth = {
                        "hdbscan-rs": 1.5,
                        "PDFCluster": 0,
                        "fast_hdbscan": 15,
                        "EVoC": 0,
                        "FlowSOM": 0,
                    }
                    if row["seconds"] * growth.get(row["method"], 50) > args.patience:
                        del active[row["method"]]
    table = pd.DataFrame(runs)
    table["cell"] = [f"{r.seconds:.3g} s, {r.ARI:.2f}, {r.MB:.0f} MB" for r in table.itertuples()]
    cells = table.pivot(index=["data", "columns", "rows"], columns="method", values="cell")
    show(cells[list(workers)].fillna(""))
    if args.plot:
        plot(table, args.plot)


if __name__ == "__main__":
    main()
