"""Every row of a text file is in the output, named in the summary, or the cause of an error."""

import bz2
import csv
import gzip
import lzma
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from commands import FRAME, TEXT, N, fails, labelled_lines, run, write, written
from hypothesis import given, settings
from hypothesis import strategies as st

from pdfclust.io import TableFile

NUMBERS = FRAME[["income", "balance"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, **options):
    return pd.concat(chunk.cells.to_pandas() for chunk in TableFile(path, **options).open().chunks)


def with_notes(notes, delimiter=",", position=2, frame=NUMBERS):
    frame = frame.copy()
    frame.insert(position, "note", [notes.get(row, "ok") for row in range(len(frame))])
    return frame.to_csv(index=False, sep=delimiter, quoting=csv.QUOTE_NONE, quotechar="|")


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "closing", [{69: '12" pipe'}, {69: 'pipe 12"'}, {10: '12"'}, {}, {40: '"fine"'}], ids=str
)
def test_a_stray_quote_is_named_with_its_line(delimiter, position, closing):
    notes = {9: '"as is', **closing}
    write(with_notes(notes, delimiter, position))
    assert "quote in line 11 ('\"as is" in fails("cluster", "in.csv")
    assert f"Rows: {N}," in run("cluster", "in.csv", "--quotes", "literal")
    assert {row: written()["note"][row] for row in notes} == notes


@pytest.mark.parametrize("row", [9, 70_000])
def test_a_stray_quote_in_a_large_file(row):
    frame = pd.concat([NUMBERS] * 2000, ignore_index=True)
    write(with_notes({row: '"as is'}, frame=frame))
    assert f"quote in line {row + 2} " in fails("cluster", "in.csv")


@pytest.mark.parametrize("notes", [{}, {69: 'pipe 12"'}])
def test_a_stray_quote_in_the_header(notes):
    assert "quote in line 1 " in fails("cluster", write(with_notes(notes).replace("note", '"note')))


def test_cells_of_several_lines_need_no_option():
    addresses = ["1 High St,\nLeeds, Yorks, UK", "Dear Ann,\nthanks, and, again,\nBo", "a\n"] * 40
    NUMBERS.assign(address=addresses).to_csv("in.csv", index=False)
    assert read("in.csv")["address"].tolist() == addresses


TOTALS = f"{FRAME.income.sum():.0f},{FRAME.balance.sum():.2f}"
AROUND = {
    "Header: row 2": "Exported:,2024-01-05\n" + TEXT,
    "Header: row 3": "# made by us, in May, for you, by hand, twice\nRows:,120\n" + TEXT,
    "Header: row 4": "Made by,us,,,\nfor,you,in,May\n\n" + TEXT,
    "a note: 'Source: our survey'": TEXT + "Source: our survey\n",
    "a note: 'Source: 2024'": TEXT + ",,,,\nSource:,2024,,,\n,,,,\n",
    "a note: 'Rounded, as usual'": TEXT + '\nNotes\n"Rounded, as usual",,,,\n',
    "a note: 'Made 2024-01-05'": TEXT + "\nEnd\nMade,2024-01-05\nhttp://example.org/x\n",
    "as empty: 2 rows": TEXT + "NA,NA,,,\n,,,,\nSource: us,,,,\n",
    "a note: '(120 rows)'": TEXT + "(120 rows)\n",
    "totals: 'Total ": TEXT + "Total,17,,,\n",
    f"totals: '{TOTALS[:5]}": TEXT + f"{TOTALS},,,\nSource: us\n",
    f"totals: '{FRAME.income.mean():.1f}": TEXT + f"{FRAME.income.mean():.1f},,Mean,,\n",
}


@pytest.mark.parametrize("message", AROUND)
def test_lines_above_and_below_are_skipped_and_named(message):
    run("cluster", write(TEXT), "--save", "m")
    clean = labelled_lines()
    write(AROUND[message])
    for command in (["cluster"], ["predict", "m"]):
        assert message in run(*command, "in.csv")
        assert labelled_lines() == clean


def test_a_line_above_two_columns():
    assert read(write("Exported:,today\n" + NUMBERS.to_csv(index=False))).shape == (N, 2)


@pytest.mark.parametrize(
    "last",
    ["Mary Ann Lee,,", "Total,2500,1", "Mean Girls,3416,-2.1", "Alien: Covenant,6.4,", "z,1e7,1"],
)
def test_a_last_row_of_data_is_kept(last):
    text = NUMBERS.rename(index="n{}".format).to_csv(index_label="name")
    assert len(read(write(text + last))) == N + 1


def colours(header):
    cells = {"x": "{}.5", "colour": "red", "name": "n{}"}
    row = ",".join(cells[name.rstrip("2")] for name in header.split(","))
    return header + "\n" + "".join(row.replace("{}", str(i)) + "\n" for i in range(N))


@pytest.mark.parametrize(
    ("header", "last"),
    [
        ("x,x2,colour,name", "unknown,,blue,"),
        ("x,x2,colour,name", ",unknown,blue,"),
        ("x,x2,colour,name", "unknown,,,Bo"),
        ("x,colour,name", "unknown,red,"),
        ("name,colour,x", "Alien: Covenant,red,"),
        ("name,colour,x", "The Man Who Fell,red,"),
    ],
)
def test_a_last_row_without_numbers_is_kept_for_its_gaps_or_its_category(header, last):
    assert len(read(write(colours(header) + last))) == N + 1


@pytest.mark.parametrize("notes", ["Colour:,red,", "Made by,us,\nChecked by,us,", ",,Page: one"])
def test_notes_beside_a_column_of_categories_are_skipped(notes):
    assert len(read(write(colours("x,colour,name") + notes))) == N


def test_totals_below_many_chunks(monkeypatch):
    monkeypatch.setattr("pdfclust.io.tables.table._CHUNK_CELLS", 1)
    frame = pd.concat([NUMBERS] * 2000)
    assert len(read(write(frame.to_csv(index=False) + "{},{}".format(*frame.sum())))) == len(frame)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("n_plain", [1, 150_000])
def test_letters_are_right_wherever_they_first_appear(encoding, n_plain):
    words = ["plain"] * n_plain + ["São Paulo", "it\u2019s 5 €", "Tromsø"]
    write(
        "".join(f"1.5,{word}\n" for word in ["w", *words]).replace("1.5", "x", 1).encode(encoding)
    )
    assert read("in.csv")["w"].tolist() == words


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text(st.characters(categories=["L", "S", "M"]), min_size=1), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "words.csv"
    path.write_bytes(("x\tw\n" + "".join(f"1.5\t{word}\n" for word in words)).encode())
    assert read(path)["w"].tolist() == words


@pytest.mark.parametrize(("suffix", "codec"), [(".GZ", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_input_and_output(suffix, codec):
    from pdfclust.io import cluster_file

    cluster_file(write(TEXT), "plain.tsv")
    cluster_file(write(codec.compress(TEXT.encode()), f"t.CSV{suffix}"), f"out.tsv{suffix}")
    assert codec.decompress(Path(f"out.tsv{suffix}").read_bytes()) == Path("plain.tsv").read_bytes()
    cut_short = codec.compress(TEXT.encode())[:-30]
    assert f"Cannot read t.csv{suffix}" in fails("cluster", write(cut_short, f"t.csv{suffix}"))


@pytest.mark.skipif(os.name != "posix", reason="limits and signals of POSIX")
@pytest.mark.parametrize(
    ("trouble", "status", "message"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))", 1, "Cannot write out.csv: "),
        ("os.kill(os.getpid(), signal.SIGTERM)", 128 + signal.SIGTERM, ""),
    ],
)
def test_a_write_that_is_cut_short_leaves_nothing(trouble, status, message):
    script = f"""
import os, resource, signal
from pdfclust.cli import main
from pdfclust.io.tables import writers
write_rows = writers.write_rows
writers.write_rows = lambda *given: ({trouble}, write_rows(*given))
main(["cluster", "in.csv", "-o", "out.csv"])
"""
    write(TEXT)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == status
    assert message in done.stderr
    assert os.listdir() == ["in.csv"]
