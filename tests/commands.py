"""A small table, and ways to run the commands on it."""

from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from pdfclust.cli import main

N = 120
RNG, GROUP = np.random.default_rng(0), np.arange(N) % 3
FRAME = pd.DataFrame(
    {
        "income": RNG.normal(900 + 2500 * GROUP, 200).round(2),
        "balance": RNG.normal(-4 + 6 * (GROUP == 1)).round(2),
        "city": np.array(["Zürich", "São Paulo", "Köln"])[(GROUP + (RNG.random(N) < 0.1)) % 3],
        "zip": np.array(["01234", "00501", "90210"])[GROUP],
        "member": (GROUP == 1) ^ (RNG.random(N) < 0.1),
    }
)
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
LINES = TEXT.splitlines()


def run(*arguments):
    result = CliRunner().invoke(main, [*arguments, "-o", "out.csv"])
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def fails(*arguments, output="out.csv"):
    """The error of a command, which must be one line and leave the folder as it was."""
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    result = CliRunner().invoke(main, [*arguments, "-o", output])
    assert result.exit_code in (1, 2)
    assert result.stderr.startswith("Error: ") and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    return result.stderr


def written(**options):
    return pd.read_csv("out.csv", **options)


def labelled_lines():
    """The output's bytes, without the last column if that is `predict`'s score."""
    lines = Path("out.csv").read_bytes().splitlines()
    is_scored = lines[0].endswith(b",outlier_score")
    return tuple(line.rpartition(b",")[0] if is_scored else line for line in lines)


def write(content, name="in.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name
