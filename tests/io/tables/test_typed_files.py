"""Parquet, Arrow and xlsx keep their types, nulls, categories, units and index."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import FRAME, GROUP, N, fails, labelled_lines, run, written
from numpy.testing import assert_array_equal

from pdfclust import PDFCluster, load, save

NUMBERS = FRAME[["income", "balance"]]
WRITERS = {
    "t.parquet": lambda frame: frame.to_parquet("t.parquet"),
    "t.feather": lambda frame: frame.to_feather("t.feather"),
    "t.xlsx": lambda frame: frame.to_excel("t.xlsx", index=False),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_fitted_as(name, frame):
    summary = run("cluster", name, "--save", "m")
    model, expected = load("m"), PDFCluster().fit(frame)
    assert model.columns_ == expected.columns_
    assert_array_equal(model.log_density_, expected.log_density_)
    run("predict", "m", name)
    assert_array_equal(written()["cluster"], expected.labels_)
    return summary


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("levels", [["NA", "EU", "null"], ["1", "2", "10"], ["None", "-", "?"]])
def test_stored_text_is_a_level(name, levels):
    WRITERS[name](frame := NUMBERS.assign(region=np.array(levels)[GROUP]))
    assert ("numbers stored as text" in assert_fitted_as(name, frame)) == ("1" in levels)
    assert "40 missing" in run("cluster", name, "--missing", levels[0])


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
def test_types_are_those_of_the_frame(name):
    frame = NUMBERS.assign(
        shop=pd.Categorical(np.array([30, 10, 20])[GROUP]),
        grade=pd.Categorical(np.array([5, 1, 2])[GROUP], ordered=True),
        flag=pd.Categorical(GROUP == 1),
        whole=GROUP.astype(float),
        single=NUMBERS["balance"].astype("float32") / 3,
        exact=[Decimal(f"{value / 7:.4f}") for value in NUMBERS["income"]],
    )
    WRITERS[name](frame)
    assert_fitted_as(name, frame)


def test_arrow_keeps_an_order_of_numbers():
    frame = NUMBERS.assign(rank=pd.Categorical.from_codes(GROUP, [3, 1, 2], ordered=True))
    frame.to_feather("t.feather")
    assert_fitted_as("t.feather", frame)


def test_levels_fitted_as_text_are_found_among_typed_values():
    frame = FRAME.assign(day=pd.to_datetime(["2024-01-01 00:00", "2024-02-01 09:30"] * 60))
    text = frame.astype({"member": str}).assign(day=frame["day"].astype(str) + ".000")
    save(PDFCluster().fit(text), "m")
    frame.to_parquet("t.parquet")
    assert "unseen" not in run("predict", "m", "t.parquet")


def test_periods_and_a_last_row_like_a_note_pass_through():
    frame = NUMBERS.assign(month=pd.period_range("2024-01", periods=N, freq="M"), remark="ok")
    frame.loc[N - 1, ["income", "balance", "remark"]] = None, None, "Note: none"
    frame.to_parquet("t.parquet")
    assert "month left out" in run("cluster", "t.parquet")
    assert written()["month"].tolist() == frame["month"].astype(str).tolist()


def test_an_infinity_is_refused_unless_it_means_no_value():
    NUMBERS.assign(income=NUMBERS["income"].mask(np.arange(N) == 4, -np.inf)).to_parquet(
        "t.parquet"
    )
    assert "holds '-inf' in row 5" in fails("cluster", "t.parquet")
    assert "1 missing" in run("cluster", "t.parquet", "--missing", "-inf")


def test_dictionaries_and_string_views():
    city = pa.array(FRAME["city"].tolist())
    table = pa.table({"income": FRAME["income"], "a": city.dictionary_encode()})
    table = table.append_column("b", city.cast(pa.string_view()))
    frame = FRAME[["income"]].assign(a=FRAME["city"], b=FRAME["city"])
    pq.write_table(table, "t.parquet")
    with pa.ipc.new_file("t.arrow", table.schema) as file:
        file.write(table)
    assert_fitted_as("t.parquet", frame)
    assert_fitted_as("t.arrow", frame)


@pytest.mark.parametrize("origin", [pd.Timedelta(0), pd.Timestamp("2024-01-05")], ids=type)
def test_time_is_read_alike_in_any_unit(origin):
    time = origin + pd.to_timedelta(FRAME["income"] * 1000, "ms").dt.round("ms")
    outputs = []
    for unit, command in [("ns", "cluster"), ("us", "predict"), ("ms", "predict")]:
        time.dt.as_unit(unit).to_frame("t").to_parquet("t.parquet")
        options = ["m"] if command == "predict" else ["--columns", "t", "--save", "m"]
        assert ", in seconds Clusters: 3" in run(command, *options, "t.parquet")
        outputs.append(labelled_lines())
    assert len(set(outputs)) == 1
    time.astype("int64").to_frame("t").to_parquet("plain.parquet")
    assert "'t' is stored as plain numbers" in fails("predict", "m", "plain.parquet")
    save(PDFCluster().fit(pd.read_parquet("plain.parquet")), "m")
    assert "fitted on plain numbers" in fails("predict", "m", "t.parquet")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.random.default_rng(0).normal(size=N), name="depth"),
        pd.RangeIndex(N, name="line"),
        pd.RangeIndex(7, 7 + 2 * N, 2),
        pd.MultiIndex.from_arrays([np.array(list("abc"))[GROUP], GROUP], names=["u", "v"]),
    ],
    ids=["floats", "named range", "range", "two levels"],
)
def test_an_index_is_written_but_not_clustered_on(index):
    NUMBERS.set_axis(index).to_parquet("t.parquet")
    assert "left out: the index" in assert_fitted_as("t.parquet", NUMBERS)
    found = written(dtype=str).iloc[:, 2:-3]
    assert found.to_numpy().tolist() == index.to_frame().astype(str).to_numpy().tolist()


def test_a_folder_of_parts():
    Path("parts").mkdir()
    for number in range(12):
        FRAME[10 * number :][:10].to_parquet(f"parts/part.{number}.parquet", index=False)
    Path("parts/_SUCCESS").touch()
    assert_fitted_as("parts", FRAME)
    FRAME.assign(more=1.5).to_parquet("parts/part.12.parquet", index=False)
    assert "more continuous; 120 missing" in run("cluster", "parts")


def test_a_folder_by_the_values_of_a_column():
    frame = NUMBERS.assign(year=pd.Categorical(2020 + GROUP))
    frame.to_parquet("parts", partition_cols=["year"], index=False)
    assert_fitted_as("parts", frame.sort_values("year", kind="stable"))
    assert "in the input folder" in fails("cluster", "parts", output="parts/out.csv")


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [list(FRAME), *FRAME.to_numpy().tolist()]:
        sheet.append(row)
    return sheet


def test_what_surrounds_the_table_in_a_workbook(sheet):
    sheet.insert_rows(1, 3)
    sheet["A1"], sheet["A2"], sheet["B2"] = "Members", "Exported:", datetime.date(2024, 1, 5)
    sheet.merge_cells("A1:E1")
    sheet["G6"] = "check these with Ann"
    sheet.append(["Total", 12.5])
    sheet.append(["Source: our survey"])
    sheet.merge_cells(f"A{sheet.max_row}:E{sheet.max_row}")
    notes = sheet.parent.create_sheet("Read me", 0)
    for name in FRAME:
        notes.append([name, "as given"])
    sheet.parent.save("t.xlsx")
    summary = assert_fitted_as("t.xlsx", FRAME)
    for line in ["Header: row 4", "skipped 'Read me'", "totals: 'Total", "a note: 'Source"]:
        assert line in summary
    assert "check these with Ann" in Path("out.csv").read_text("utf-8")


def test_merged_cells_share_their_value(sheet):
    sheet.merge_cells("C2:C5")
    sheet.parent.save("t.xlsx")
    assert_fitted_as("t.xlsx", FRAME.assign(city=[FRAME["city"][0]] * 4 + [*FRAME["city"][4:]]))


def test_formulas_without_values_and_errors(sheet):
    sheet["B3"], sheet["C4"], sheet["B5"] = "#DIV/0!", "#N/A", "n/a"
    sheet.parent.save("t.xlsx")
    assert "judged by the rest: 3" in run("cluster", "t.xlsx")
    sheet["B7"] = "=A7*2"
    sheet.parent.save("t.xlsx")
    assert "B7 of the sheet 'Sheet' holds a formula with no" in fails("cluster", "t.xlsx")


@pytest.mark.parametrize("name", WRITERS)
def test_numbers_saved_as_text_are_too_many_for_levels(name):
    WRITERS[name](NUMBERS.astype(str))
    assert_fitted_as(name, NUMBERS)
