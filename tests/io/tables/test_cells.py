"""Cells as numbers, kinds of column, and text that survives the way through."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pdfclust._base.columns import Column
from pdfclust.io import TableFile
from pdfclust.io.tables.cells import Spelling
from pdfclust.io.tables.distinct import DistinctCells
from pdfclust.io.tables.features import read_column
from pdfclust.io.tables.inference import infer
from pdfclust.io.tables.output import write_rows
from pdfclust.io.tables.source import Chunk

RNG = np.random.default_rng(0)
PROPERTY = settings(derandomize=True, deadline=None)


@PROPERTY
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1),
    st.sampled_from(["", "+", ",", "+.17e"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.booleans(),
)
def test_numbers_are_read_exactly(numbers, style, marks, with_text):
    cells = [format(number, style).translate(str.maketrans(",.", marks)) for number in numbers]
    parsed = Spelling((), marks[1], True).numbers(pa.array(cells + ["x"] * with_text))
    np.testing.assert_array_equal(parsed, numbers + [np.nan] * with_text)


@PROPERTY
@given(st.lists(st.text("019.,+-e_ x", max_size=7), min_size=1), st.sampled_from(".,"))
def test_a_cell_is_read_alike_in_any_company(cells, mark):
    spelling = Spelling(decimal=mark)
    alone = [spelling.numbers(pa.array([cell]))[0] for cell in cells]
    np.testing.assert_array_equal(spelling.numbers(pa.array(cells)), alone)


@PROPERTY
@given(
    st.lists(
        st.tuples(*[st.text('ab0 é,;"\n\t').map(lambda text: text.lstrip("\t"))] * 2), min_size=1
    ),
    st.sampled_from([",", ";", "\t"]),
)
@example(rows=[("", "0"), ("", "0"), ("", ";")], delimiter=",")
@example(rows=[("0", ""), ("0", ""), ("ab", "")], delimiter=",")
def test_any_text_passes_through(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [[*row, "z"] for row in rows]
    with open(path, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([list("abc"), *rows])
    (chunk,) = TableFile(path, delimiter=delimiter, quotes="enclose").open().chunks
    write_rows(out := io.BytesIO(), ",", chunk.cells, np.zeros(len(rows), int), np.ones(len(rows)))
    found = csv.reader(io.StringIO(out.getvalue().decode(), newline=""))
    assert list(found) == [[*row, "0", "1"] for row in rows]


def test_rows_keep_their_numbers_across_blocks(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f'{i},"x\ny"\n' for i in range(2, 450_000)))
    chunks = list(TableFile(tmp_path / "t.csv").open().chunks)
    assert len(chunks) > 1 and sum(len(chunk.cells) for chunk in chunks) == 449_998
    assert all(chunk.first_row == int(chunk.column("a")[0].as_py()) for chunk in chunks)


@pytest.mark.parametrize(
    ("name", "values", "kind", "objection"),
    [
        ("grid", RNG.poisson(3, 200), "integer", None),
        ("income", RNG.lognormal(11, 0.5, 200).astype(int), "integer", None),
        ("income", np.sort(RNG.normal(5e5, 5e4, 200).astype(int)), "integer", None),
        ("x", np.r_[RNG.integers(1e4, 2e4, 50), RNG.integers(8e4, 9e4, 50)], "integer", None),
        ("x", ["07", *RNG.integers(1, 30, 99)], "integer", None),
        ("x", ["n.d."] * 60 + list(RNG.random(40)), "continuous", None),
        ("month", ["01", "11", "12"] * 9, "nominal", None),
        ("class", ["1st", "2nd", "3rd"] * 9, "nominal", None),
        ("age", ["18-25", "26-35", "36-45", "46+"] * 9, "nominal", None),
        ("pain", ["None", "None", "Mild"] * 9, "nominal", None),
        ("x", ["TRUE", "false", ""] * 9, "boolean", None),
        ("x", np.arange(200.0), "integer", "running"),
        ("x", np.r_[100:150, 900:950], "integer", "running"),
        ("x", np.arange(20) * 10, "integer", "all different"),
        ("x", RNG.integers(10**8, 10**9, 15), "integer", "all different"),
        ("x", [f"{i:05}" for i in range(200)], "nominal", "leading zeros"),
        ("x", [f"P{i // 4}" for i in range(2000)], "nominal", "500 different"),
        ("x", ["checked"] * 9, "nominal", "the same text"),
        ("PatientID", np.arange(200) // 4, "integer", "by its name"),
        ("x", ["5 Jan 2024", "Feb 6, 2024"] * 9, "nominal", "dates"),
    ],
)
def test_kinds_of_column(name, values, kind, objection):
    chunk = Chunk(pa.table({name: [str(value) for value in values]}), first_row=2)
    verdict = infer(DistinctCells.of(chunk, name), Spelling(), None, takes_gaps=True)
    assert verdict.kind == kind
    assert verdict.objection is None if objection is None else objection in verdict.objection


@pytest.mark.parametrize("n_values", [3, 900])
def test_a_wrong_cell_is_named_by_its_row_whether_or_not_cells_repeat(n_values):
    cells = [str(row % n_values) for row in range(900)]
    cells[700] = cells[800] = "many"
    chunk = Chunk(pa.concat_tables(pa.table({"n": part}) for part in (cells[:250], cells[250:])), 2)
    with pytest.raises(ValueError, match="'many' in row 702"):
        read_column(chunk, Column("n", "integer"), Spelling())
    numbers = read_column(chunk, Column("n", "integer"), Spelling(missing=["many"]))
    expected = pd.to_numeric(pd.Series(cells), errors="coerce")
    np.testing.assert_array_equal(numbers, expected)
