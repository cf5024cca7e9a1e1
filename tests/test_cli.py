"""The two commands, from a file to its labels."""

import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commands import (
    BODY,
    FRAME,
    GROUP,
    HEADER,
    LINES,
    RNG,
    TEXT,
    N,
    fails,
    labelled_lines,
    run,
    write,
    written,
)
from folders import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from pdfclust import KDE, PDFCluster, load, save
from pdfclust.cli import cluster
from pdfclust.datasets import olive_oil_components


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(TEXT, "utf-8")


@pytest.fixture(scope="module")
def expected():
    return PDFCluster().fit(FRAME)


def test_rows_labels_and_probabilities_are_those_of_the_library(expected):
    summary = run("cluster", "in.csv", "--save", "m", "--report", "r.html")
    assert "zip nominal, 3 levels: '00501', '01234', '90210' member boolean" in summary
    pd.testing.assert_frame_equal(written(dtype={"zip": str})[list(FRAME)], FRAME)
    assert_array_equal(written()["cluster"], expected.labels_)
    shares = expected.predict_proba(FRAME).max(axis=1)
    assert_allclose(written()["cluster_probability"], shares, atol=1e-6)
    assert "<h1>3 clusters" in Path("r.html").read_text("utf-8")
    assert_array_equal(load("m").predict(FRAME), expected.labels_)
    first = labelled_lines()
    run("predict", "m", "in.csv")
    assert labelled_lines() == first


def grouped(marks):
    incomes = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in FRAME["income"]]
    return FRAME.assign(income=incomes).to_csv(index=False, sep=";", decimal=marks[1])


SAME = {
    "decimal commas": [FRAME.to_csv(index=False, sep=";", decimal=",")],
    "quoted decimal commas": [FRAME.to_csv(index=False, decimal=",")],
    "thousands commas": [grouped(",.")],
    "thousands points": [grouped(".,")],
    "thousands spaces": [grouped("\u00a0,")],
    "tabs": [FRAME.to_csv(index=False, sep="\t")],
    "colons": [FRAME.to_csv(index=False, sep=":"), "--delimiter", ":"],
    "byte-order mark": ["\ufeff" + TEXT.replace("\n", "\r\n")],
    "old Mac": [TEXT.replace("\n", "\r")],
    "cp1252": [TEXT.encode("cp1252")],
    "utf-16": [TEXT.encode("utf-16")],
    "a named encoding": [TEXT.encode("mac_roman"), "--encoding", "mac_roman"],
    "R's write.table": [FRAME.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC)],
    "R's row names": [FRAME.to_csv(sep="\t", index_label=False)],
    "delimiter after the data alone": [HEADER + "\n" + BODY.replace("\n", ",\n")],
    "NumPy's header": ["# " + TEXT],
    "blank lines": ["\n" + TEXT.replace("\n", "\n\n  \n", 3)],
    "title": ["Members, by city\n\n" + TEXT, "--header-row", "3"],
    "padded title": ['"Our\nmembers",,,,\n,,,,\n' + TEXT],
    "sep line": ["sep=,\n" + TEXT],
    "header on two lines": ['"yearly\nincome"' + TEXT.removeprefix("income")],
    "no header": [BODY, "--header-row", "0"],
    "index": [FRAME.to_csv()],
    "spaces": [TEXT.replace(",", " , ")],
    "trailing delimiter": [TEXT.replace("\n", ",\n")],
    "typeset minus": [TEXT.replace("-", "\u2212")],
    "other accents and spaces": [TEXT.replace("ü", "u\u0308", 5).replace(" ", "\u00a0", 5)],
}


@pytest.mark.parametrize("case", SAME)
def test_files_as_people_save_them(case, expected):
    content, *options = SAME[case]
    run("cluster", write(content), "--save", "m", *options)
    assert_array_equal(written()["cluster"], expected.labels_)
    assert_allclose(load("m").log_density_, expected.log_density_)


@pytest.mark.parametrize("name", ["t.parquet", "t.XLSX", "t.csv.gz"])
@pytest.mark.parametrize("options", [[], ["--decimal", ","]])
def test_other_formats(name, options, expected):
    FRAME.to_parquet("t.parquet")
    FRAME.to_excel("t.xlsx", index=False, startrow=2, startcol=1)
    os.rename("t.xlsx", "t.XLSX")
    text = FRAME.to_csv(index=False, decimal="," if options else ".")
    write(gzip.compress(text.encode()), "t.csv.gz")
    run("cluster", name, "--save", "m", *options)
    assert_allclose(load("m").log_density_, expected.log_density_)
    assert written(dtype=str)["zip"].tolist() == FRAME["zip"].tolist()


def test_parquet_keeps_level_orders_and_odd_columns():
    size = pd.Categorical.from_codes(GROUP, ["S", "M", "L"], ordered=True)
    FRAME.assign(size=size, tags=[[i] * 2 for i in range(N)]).to_parquet("t.parquet")
    assert "size ordered, 3 levels: 'S' < 'M' < 'L'" in run(
        "cluster", "t.parquet", "--exclude", "tags"
    )
    assert written()["tags"][1] == "[1, 1]"


def test_workbook_sheets_and_padded_numbers():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [("x", "zip"), (0.5, 501), (0.7, 501), (0.1, 501)]:
        sheet.append(row)
        sheet.cell(sheet.max_row, 2).number_format = "00000"
    book.save("t.xlsx")
    assert "Sheet: 'Data'; skipped 'Sheet'" in run("cluster", "t.xlsx")
    book.copy_worksheet(sheet)
    book.save("t.xlsx")
    assert "--sheet" in fails("cluster", "t.xlsx")
    run("cluster", "t.xlsx", "--sheet", "Data")
    assert written(dtype=str)["zip"].tolist() == ["00501"] * 3


REFUSED = {
    "--encoding": TEXT.replace("Köln", "Москва").encode("cp1251", "replace"),
    "Name its encoding": TEXT.encode("utf-16-le"),
    "is empty": "",
    "no rows below": HEADER + "\n",
    "--header-row 0": BODY,
    "no name for column 5": TEXT.replace("member", ""),
    "'city' more than once": TEXT.replace("zip", "city"),
    "Row 122 ('1,2') has 2 cells": TEXT + "1,2\n",
    "never closed": 'x,note\n1.5,a\n2.5,"b\n3.5,c\n4.5,d\n',
    "'income' holds '12 kg' in row 122": TEXT + "12 kg,1,Köln,01234,True\n",
    "'income' holds 'inf' in row 122": TEXT + "inf,1,Köln,01234,True\n",
    "'x' holds '$1.50' in row 2": "x,y\n" + "$1.50,1\n$2.50,2\n" * 9,
    "--decimal . to read it as 1234, or --decimal , to read it as 1.234": "x\ty\n1,234\t5\n9\t7\n",
    "'1.234' may be a fraction": "x;y\n1.234;5\n987;7\n",
    "Row 6 ('Page two') has 1 cells": "\n".join([*LINES[:5], "Page two", *LINES[5:]]),
    "No column is left": "name\nAda\nBo\nCy\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(message):
    assert message in fails("cluster", write(REFUSED[message]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cluster absent.csv", "does not exist"),
        ("cluster in.csv --columns incme", "Did you mean 'income'?"),
        ("cluster in.csv --type zip=text", "not one of continuous"),
        ("cluster in.csv --type zip", "COLUMN=TYPE"),
        ("cluster in.csv --type income=integer", "in row 2, which is not whole"),
        ("cluster in.csv --order city=Köln,Zürich", "'São Paulo' in row 3"),
        ("cluster in.csv --weight balance", "negative number in row 2"),
        ("cluster in.csv --columns zip --truth zip", "both"),
        ("cluster in.csv --n-clusters 0", "--n-clusters"),
        ("cluster in.csv --n-clusters 99", "only"),
        ("cluster in.csv --encoding klingon", "no encoding"),
        ("cluster in.csv --save nowhere/m", "does not exist"),
        ("cluster in.csv --save out.csv", "would overwrite the output"),
        ("cluster in.csv --report ./in.csv", "would overwrite the input"),
        ("predict in.csv in.csv", "not a pdfclust model"),
    ],
)
def test_wrong_options(arguments, message):
    assert message in fails(*arguments.split())


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.xls", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(name):
    assert name in fails("cluster", write(TEXT, name))


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_input_is_safe_under_another_name(link, expected):
    link("in.csv", "out.csv")
    assert "would overwrite the input" in fails("cluster", "in.csv")
    save(expected, "m")
    assert "would overwrite the input" in fails("predict", "m", "in.csv", output="m")


def test_no_output_appears_unless_all_do(monkeypatch):
    def fail(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr("pdfclust.io.tables.job.report_on", fail)
    write("old", "out.csv")
    assert "No space" in fails("cluster", "in.csv", "--save", "m", "--report", "r.html")


def test_a_replaced_output_stays_private():
    os.chmod(write("old", "out.csv"), 0o600)
    run("cluster", "in.csv")
    assert os.stat("out.csv").st_mode & 0o777 == 0o600


def test_incomplete_rows_stay_in_place():
    frame = FRAME.astype(object)
    frame.loc[3, "income"], frame.loc[7, "city"], frame.loc[9] = "?", "NA", ""
    frame.loc[11, "balance"] = "-99.0"
    frame.to_csv("in.csv", index=False)
    summary = run("cluster", "in.csv", "--missing", "-99", "--missing", "NA", "--save", "m")
    assert "120 labelled Rows with missing values, judged by the rest: 3" in summary
    assert "Rows with no values, put in the largest cluster: 1" in summary
    labels = written()["cluster"]
    assert adjusted_rand_score(np.delete(GROUP, 9), labels.drop(9)) == 1
    assert written()["cluster_probability"][9] == pytest.approx(40 / 119, abs=1e-6)
    run("predict", "m", "in.csv")
    assert_array_equal(written()["cluster"], labels)


def test_the_published_recipe_leaves_incomplete_rows_unlabelled():
    frame = FRAME[["income", "balance"]].assign(rare=[1.5, None, None] * 40)
    frame.loc[[3, 7], "income"] = None
    frame.to_csv("in.csv", index=False)
    summary = run("cluster", "in.csv", "--published")
    assert "2 unlabelled for missing values" in summary and "rare left out" in summary
    assert np.flatnonzero(written()["cluster"].isna()).tolist() == [3, 7]
    assert "rare continuous; 80 missing" in run("cluster", "in.csv")
    assert "Every row has a missing" in fails("cluster", write("x,y\n1.5,\n,2.5\n"), "--published")


def test_a_row_without_a_weight_is_labelled_but_not_fitted():
    FRAME.assign(w=[None, *[1] * (N - 1)]).to_csv("in.csv", index=False)
    assert "without a weight, left out of the fit: 1" in run("cluster", "in.csv", "--weight", "w")
    assert_array_equal(written()["cluster"], PDFCluster().fit(FRAME[1:]).predict(FRAME))


@pytest.mark.parametrize("twin", ["KÖLN", "Köln.", "\uff2böln"])
def test_levels_that_look_alike_are_pointed_out(twin):
    summary = run("cluster", write(TEXT.replace("Köln", twin, 1)))
    assert "count as different" in summary and repr(twin) in summary


def test_na_can_be_a_category():
    write(TEXT.replace("Köln", "NA"))
    assert "120 labelled" in run("cluster", "in.csv", "--missing", "", "--save", "m")
    assert "120 labelled" in run("predict", "m", "in.csv")


def test_an_empty_line_in_a_lone_column_is_a_row():
    run("cluster", write("x\n1.5\n\n2.5\n"))
    assert written()["x"].isna().tolist() == [False, True, False]


def test_identifiers_and_prose_are_left_out_unless_named(expected):
    unfit = {
        "name": [f"C{i}" for i in range(N)],
        "n": RNG.permutation(N) + 1,
        "account": RNG.integers(10**6, size=N),
        "shop_id": GROUP,
        "note": ["we called and no one picked up the phone", "ok, they will ring us on Monday"]
        * 60,
        "day": ["2024-01-05", "2024-02-06"] * 60,
        "extra": [1.5] + [None] * (N - 1),
    }
    FRAME.assign(**unfit).to_csv("in.csv", index=False)
    summary = run("cluster", "in.csv", "--save", "m")
    assert all(f" {name} left out: " in summary for name in unfit)
    assert load("m").columns_[2:] == expected.columns_[2:]
    assert " n integer" in run("cluster", "in.csv", "--columns", "income,n")
    assert "shop_id nominal" in run("cluster", "in.csv", "--type", "shop_id=nominal")


def test_weights_orders_and_truth():
    weights, order = RNG.integers(0, 4, N), ["Zürich", "São Paulo", "Köln"]
    FRAME.assign(w=weights).to_csv("in.csv", index=False)
    options = "--weight w --truth zip --exclude member --save m --order".split()  # noqa: SIM905
    summary = run("cluster", "in.csv", *options, "city=" + ", ".join(order))
    model = PDFCluster(discrete_features={"city": order})
    model.fit(FRAME[["income", "balance", "city"]], sample_weight=weights)
    assert_allclose(load("m").log_density_, model.log_density_)
    assert "against zip: 1.000" in summary


def test_the_published_recipe_and_a_number_of_clusters():
    X = pd.DataFrame(olive_oil_components())
    X.to_csv("in.csv", index=False)
    run("cluster", "in.csv", "--published", "--n-clusters", "2")
    assert_array_equal(written()["cluster"], PDFCluster.published(n_clusters=2).fit_predict(X))


def test_cells_keep_their_text_and_none_is_a_formula():
    kept = ["007", "-1.50", "+3", "-1,5e-3", "-", " a ", 'say "a,b"\nthen', "1e5", "NA", ""]
    kept += ["-8 870,00", "-1'200.50", "-5\u00a0€"]
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=A1", "-inf", "\uff1d1+1", "\tx", "-1 -A1"]
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=22), "=note": kept + risky})
    frame.to_csv("in.csv", index=False)
    run("cluster", "in.csv", "--columns", "x")
    with open("out.csv", newline="") as stream:
        cells = [row[1] for row in csv.reader(stream)]
    assert cells == ["'=note", *kept, *(f"'{cell}" for cell in risky)]


def test_earlier_labels_are_kept_and_not_clustered_on(expected):
    for _ in range(3):
        summary = run("cluster", "in.csv", "--save", "m")
        os.replace("out.csv", "in.csv")
    assert "cluster left out: labels from an earlier run; written as cluster_input_input" in summary
    assert load("m").n_features_in_ == FRAME.shape[1]
    assert list(pd.read_csv("in.csv"))[5::2] == ["cluster_input", "cluster_input_input", "cluster"]


def test_predict_reads_every_chunk_as_the_model_says(monkeypatch):
    monkeypatch.setattr("pdfclust.io.tables.table._CHUNK_CELLS", 1)
    monkeypatch.setattr("pdfclust.io.tables.columnar._BATCH_CELLS", 1)
    monkeypatch.setattr("pdfclust.io.tables.columnar._FEWEST_ROWS", 10)
    monkeypatch.setattr("pdfclust.io.tables.footer._TAIL_ROWS", 10)
    frame = FRAME.assign(zip=np.array(["01", "1", "x"])[GROUP]).sort_values("zip")
    frame.to_csv("in.csv", index=False)
    run("cluster", "in.csv", "--type", "zip=nominal", "--save", "m")
    frame.iloc[0, 3], frame.iloc[10:20, 0] = "001", np.nan
    frame.iloc[:, ::-1].assign(more=1).to_parquet("t.parquet", index=False)
    assert "1 of unseen levels" in run("predict", "m", "t.parquet")
    shares = load("m").predict_proba(frame.dropna())
    assert_array_equal(written().dropna()["cluster"], shares.argmax(axis=1))
    assert_allclose(written().dropna()["cluster_probability"], shares.max(axis=1), atol=1e-6)
    frame.assign(balance=["1"] * (N - 1) + ["one"]).to_parquet("t.parquet", index=False)
    assert "'one' in row 120" in fails("predict", "m", "t.parquet")


def test_predict_doubts_a_point_after_a_table_with_decimal_commas():
    run("cluster", write("x\ty\n1.234\t5,5\n987\t6,5\n"), "--decimal", ",", "--save", "m")
    assert "--decimal" in fails("predict", "m", write("x\ty\n1.234\t5\n"))
    assert "1 labelled" in run("predict", "m", write("x,y\n1234,5.5\n"))


def test_predict_with_models_fitted_in_python():
    frame = FRAME.assign(zip=FRAME["zip"].astype(int), member=FRAME["member"].astype("category"))
    model = PDFCluster(discrete_features={"zip": "nominal"}, background=True).fit(frame)
    save(model, "m")
    write(TEXT + "1e6,0,Köln,501,True\n")
    assert "unseen" not in run("predict", "m", "in.csv")
    assert written()["cluster"].fillna(-1).tolist() == [*model.labels_, -1]
    assert "names 'income', which is not" in fails("predict", "m", write("a,b\n1,2\n"))

    X = FRAME[["income", "balance"]]
    save(model := PDFCluster().fit(X.to_numpy()), "m")
    run("predict", "m", write(X.to_csv(index=False)))
    assert_array_equal(written()["cluster"], model.labels_)
    assert "without names" in fails("predict", "m", write(TEXT))
    save(KDE().fit(X), "m")
    assert "gives no labels" in fails("predict", "m", "in.csv")


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "pdfclust.cli", "cluster", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--n-clusters" in done.stdout
    assert "click" in done.stderr and "numpy" not in done.stderr


def test_the_manual_names_every_option():
    manual = (ROOT / "docs/command-line.md").read_text("utf-8")
    options = [name for option in cluster.params for name in option.opts if name[0] == "-"]
    assert [name for name in options if f"`{name}" not in manual] == []
