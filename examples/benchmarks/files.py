"""The command line on large files: python examples/benchmarks/files.py [--quick]

The full run writes about 2 GB to the temporary folder, and removes it.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scoring import show

from pdfclust.io import TableFile
from pdfclust.io.tables.features import select_columns
from pdfclust.io.tables.source import Chunk

COMMAND = [sys.executable, "-m", "pdfclust.cli"]
ROWS_AT_A_TIME = 100_000
# A child's peak includes its parent's memory at the fork, so a small process starts the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_table(path: Path, n_rows: int, digits: int = 17) -> Path:
    """Three normal groups in five columns."""
    rng, schema = np.random.default_rng(0), pa.schema(dict.fromkeys("abcde", pa.float64()))
    writer = pa.csv.CSVWriter if path.suffix == ".csv" else pa.parquet.ParquetWriter
    with writer(path, schema) as file:
        for start in range(0, n_rows, ROWS_AT_A_TIME):
            size = min(ROWS_AT_A_TIME, n_rows - start)
            X = rng.normal(size=(size, 5)) + 5 * np.eye(5)[rng.integers(3, size=size)]
            file.write(pa.table(list(X.round(digits).T), schema=schema))
    return path


def seconds(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([*COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def against_pandas(folder: Path, n_rows: int, repeats: int) -> pd.DataFrame:
    """The command, with its start-up, against pandas in this process, without its import."""
    rows, output = [], folder / "labels.csv"
    kinds = [
        ("CSV, all digits", "csv", 17),
        ("CSV, 3 decimals", "csv", 3),
        ("Parquet", "parquet", 17),
    ]
    for name, suffix, digits in kinds:
        table, ours, theirs = write_table(folder / f"rows.{suffix}", n_rows, digits), [], []
        for _ in range(repeats):
            start = time.perf_counter()
            getattr(pd, f"read_{suffix}")(table).to_csv(output, index=False)
            theirs.append(time.perf_counter() - start)
            ours.append(seconds("cluster", table, "-o", output))
        rows.append((f"{n_rows:,} x 5, {name}", min(theirs), min(ours), min(ours) / min(theirs)))
    columns = ["table", "pandas reads and writes (s)", "pdfclust cluster (s)", "ratio"]
    return pd.DataFrame(rows, columns=columns).set_index("table")


def read_columns(path: Path) -> pd.DataFrame:
    """What the command does before it fits: read the cells, judge each column, and parse it."""
    table = TableFile(path).open()
    return select_columns(table, Chunk.join(list(table.chunks)), {}, [], {}, True).frame


def reading(folder: Path, n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    mixed = {
        "amount": rng.normal(size=n_rows),
        "count": rng.poisson(5, n_rows),
        "region": rng.choice(["north", "south", "east"], n_rows),
        "plan": pd.Categorical(rng.choice(["free", "paid"], n_rows)),
    }
    frames = {
        "numbers": pd.DataFrame(rng.normal(size=(n_rows, 5)).round(4)).add_prefix("x"),
        "wide": pd.DataFrame(rng.normal(size=(n_rows // 200, 1000)).round(4)).add_prefix("x"),
        "mixed": pd.DataFrame(mixed),
    }
    rows = []
    for (name, frame), suffix in product(frames.items(), ("csv", "parquet")):
        path = folder / f"read.{suffix}"
        getattr(frame, f"to_{suffix}")(path, index=False)
        readers = getattr(pd, f"read_{suffix}"), read_columns
        theirs, ours = (min(repeat(partial(read, path), number=1)) for read in readers)
        label = f"{len(frame):,} x {frame.shape[1]}, {name}, {suffix}"
        rows.append((label, theirs, ours, ours / theirs))
    columns = ["table", "pandas reads (s)", "pdfclust reads and infers (s)", "ratio"]
    return pd.DataFrame(rows, columns=columns).set_index("table")


def predict_memory(folder: Path, model: Path, sizes: tuple[int, ...]) -> pd.DataFrame:
    rows, per_megabyte = [], 2**20 if sys.platform == "darwin" else 2**10
    for suffix in ("csv", "parquet"):
        for n_rows in sizes:
            table = write_table(folder / f"rows.{suffix}", n_rows)
            command = [*COMMAND, "predict", model, table, "-o", folder / "labels.csv"]
            start = time.perf_counter()
            peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, *command]))
            rows.append((suffix, f"{n_rows:,}", time.perf_counter() - start, peak // per_megabyte))
            table.unlink()
    columns = ["predict", "rows", "seconds", "peak memory (MB)"]
    return pd.DataFrame(rows, columns=columns).set_index("predict")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small files, to see that it runs")
    quick = parser.parse_args().quick
    n_rows = 10_000 if quick else 1_000_000
    median = np.median([seconds("--help") for _ in range(9)])
    show(pd.DataFrame({"seconds": [median]}, pd.Index(["pdfclust --help"], name="command")))
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), Path(name) / "model"
        table = write_table(folder / "rows.csv", n_rows)
        seconds("cluster", table, "-o", folder / "labels.csv", "--save", model)  # compiles, too
        show(reading(folder, n_rows))
        show(against_pandas(folder, n_rows, repeats=1 if quick else 2))
        show(predict_memory(folder, model, (n_rows, 10 * n_rows)))


if __name__ == "__main__":
    main()
