"""What `cluster` says of its clusters, and Parquet output."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from commands import FRAME, GROUP, N, fails, run, write, written

from pdfclust.cli import main


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def to_parquet(*arguments):
    result = CliRunner().invoke(main, [*arguments, "-o", "out.parquet"])
    assert result.exit_code == 0, result.output
    return pd.read_parquet("out.parquet")


def test_described_columns_are_profiled_and_not_clustered_on():
    table = FRAME.assign(churn=(GROUP == 2) & (np.arange(N) % 2 == 0), paid=10 * GROUP, id=range(N))
    write(table.to_csv(index=False))
    summary = run("cluster", "in.csv", "--describe", "churn,paid", "--report", "r.html")
    label = written()["cluster"][2]
    assert re.search(r"churn left out: only described", summary)
    expected = "churn: yes 50% (overall 17%); median paid 20 (overall 10)"
    assert f"{label}: 40 rows (33.3%); {expected}" in summary
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<strong>yes: 50%</strong>" in page and re.search(r"Columns left out: .*id \[", page)
    typical = re.findall(r"Typical rows: (\d+),", page)
    assert written()["cluster"][[int(row) - 2 for row in typical]].tolist() == [0, 1, 2]
    assert "both --columns and --describe" in fails(
        "cluster", "in.csv", "--columns", "paid", "--describe", "paid"
    )
    assert "chum" in fails("cluster", "in.csv", "--describe", "chum")


def test_the_summary_and_the_report_doubt_the_same_clusters():
    X = np.random.default_rng(0).normal(size=(900, 2)) + 12 * (np.arange(900) < 300)[:, None]
    write(pd.DataFrame(X, columns=["x", "y"]).to_csv(index=False))
    plain = run("cluster", "in.csv")
    assert "oubtful" not in plain and plain.endswith("--n-clusters: 2")
    summary = run("cluster", "in.csv", "--n-clusters", "3", "--report", "r.html")
    flagged = re.findall(r"(\d): [\d,]+ rows \([\d.]+%\); DOUBTFUL", summary)
    cards = Path("r.html").read_text(encoding="utf-8").split('id="cluster-')[1:]
    assert [card[0] for card in cards if 'class="doubtful"' in card] == flagged
    assert f"Doubtful clusters: {flagged[0]}, {flagged[1]} Suggested" in summary


def test_the_report_keeps_inherited_numbers():
    X = np.random.default_rng(0).normal(size=(600, 2)) + 12 * (np.arange(600) % 3)[:, None]
    table = pd.DataFrame(X, columns=["x", "y"])
    write(table.to_csv(index=False))
    run("cluster", "in.csv", "--save", "m")
    write(table[written()["cluster"] > 0].to_csv(index=False))
    run("cluster", "in.csv", "--like", "m", "--report", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert re.findall(r"</span>Cluster (\d)", page) == ["1", "2"]


def test_text_becomes_parquet_with_numbers_where_they_were_read():
    serial = [str(2**60 + 10**15 * int(group) + row) for row, group in enumerate(GROUP)]
    table = FRAME.assign(note="=1+1", serial=serial, cluster="old")
    table.loc[3, "income"] = np.nan
    write(table.to_csv(index=False, sep=";", decimal=","))
    options = "--type", "serial=continuous"
    run("cluster", "in.csv", *options)
    found = to_parquet("cluster", "in.csv", "--save", "m", *options)
    pd.testing.assert_frame_equal(
        found.iloc[:, :-2], table.rename(columns={"cluster": "cluster_input"})
    )
    pd.testing.assert_frame_equal(found.iloc[:, -2:], written().iloc[:, -2:], check_dtype=False)
    predicted = to_parquet("predict", "m", "in.csv")
    pd.testing.assert_frame_equal(predicted.drop(columns="outlier_score"), found)


def test_parquet_keeps_its_types_over_several_chunks(monkeypatch):
    monkeypatch.setattr("pdfclust.io.tables.table._CHUNK_CELLS", 100)
    table = FRAME.assign(
        city=FRAME["city"].astype("category"),
        size=pd.Categorical.from_codes(2 - GROUP, ["S", "M", "L"], ordered=True),
        day=pd.date_range("2024-01-01", periods=N, tz="UTC"),
        visits=GROUP.astype("int16"),
    )
    Path("parts").mkdir()
    for part in range(3):
        table[40 * part : 40 * part + 40].to_parquet(f"parts/{part}.parquet", index=False)
    found = to_parquet("cluster", "parts")
    pd.testing.assert_frame_equal(found.iloc[:, :-2], table, check_categorical=False)
    assert found["size"].dtype == table["size"].dtype
    assert found["cluster"].nunique() == 3


@pytest.mark.parametrize(("name", "message"), [("o.xlsx", ".parquet"), ("o.parquet.gz", "within")])
def test_other_formats_are_refused(name, message):
    assert message in fails("cluster", write(FRAME.to_csv(index=False)), output=name)
