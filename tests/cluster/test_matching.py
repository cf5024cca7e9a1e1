"""Clusters from one fit to the next, in Python and on the command line, and drift."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import fails, run, written
from numpy.testing import assert_array_equal

from pdfclust import PDFCluster, load, match_clusters

PLACES = {"a": [0, 0], "b": [14, 0], "c": [0, 14], "d": [14, 14], "e": [40, 7]}


def table(seed, **sizes):
    names = np.repeat(list(sizes), list(sizes.values()))
    places = np.random.default_rng(seed).normal([PLACES[name] for name in names])
    return pd.DataFrame(places, columns=["x", "y"]).assign(group=names)


def labels_of_groups(frame, labels):
    return pd.Series(labels).groupby(frame["group"]).agg(lambda own: own.mode()[0]).to_dict()


def fit(frame, n_clusters=None):
    return PDFCluster(n_clusters).fit(frame[["x", "y"]])


def test_clusters_that_stay_appear_and_vanish():
    before, after = table(0, a=400, b=300, c=200), table(1, b=200, c=500, e=100)
    previous, model = fit(before), fit(after)
    old, new = labels_of_groups(before, previous.labels_), labels_of_groups(after, model.labels_)
    matches = match_clusters(previous, model, after)
    assert list(matches) == ["cluster", "previous", "overlap", "change"]
    assert matches["cluster"].tolist() == [0, 1, 2]
    for name in "bc":
        assert matches.loc[new[name]].tolist() == [new[name], old[name], 1, "stayed"]
    assert matches.loc[new["e"], "change"] == "appeared"
    assert matches["previous"].isna().tolist() == [label == new["e"] for label in range(3)]
    assert matches.attrs["vanished"] == [old["a"]]
    on_both = match_clusters(previous, model, pd.concat([before, after]))
    assert on_both["change"].tolist() == matches["change"].tolist()
    assert on_both.attrs == matches.attrs


def test_splits_and_merges():
    frame = table(0, a=300, b=100, e=200)
    fine, coarse = fit(frame), fit(frame, 2)
    is_joined = np.bincount(coarse.labels_[np.unique(fine.labels_, return_index=True)[1]]) == 2
    split = match_clusters(coarse, fine, frame)
    assert sorted(split["change"]) == ["split", "split", "stayed"]
    assert split.loc[split["change"] == "split", "overlap"].sum() == pytest.approx(1)
    merged = match_clusters(fine, coarse, frame)
    assert_array_equal(merged["change"] == "merged", is_joined)
    assert len(merged.attrs["merged"][is_joined.argmax()]) == 2
    assert not merged.attrs["vanished"]


def test_models_on_different_columns():
    frame = table(0, a=300, b=200, c=200)
    matches = match_clusters(PDFCluster().fit(frame[["x"]]), fit(frame), frame)
    assert sorted(matches["change"]) == ["split", "split", "stayed"]


@pytest.fixture
def first(tmp_path, monkeypatch):
    """The numbers that a first run gives to the groups, and its model in the file `m`."""
    monkeypatch.chdir(tmp_path)
    return cluster(table(0, a=400, b=300, c=200), "--save", "m")[0]


def cluster(frame, *options):
    frame.to_csv("in.csv", index=False)
    summary = run("cluster", "in.csv", "--truth", "group", *options)
    return labels_of_groups(frame, written()["cluster"]), summary


def test_like_keeps_the_numbers_in_the_output_and_in_the_model(first):
    frame = table(1, a=100, b=200, c=500, d=900)
    numbers, summary = cluster(frame, "--like", "m", "--save", "next")
    assert numbers == first | {"d": 3}
    assert "stayed: 0, 1, 2 appeared: 3" in summary
    model = load("next")
    assert_array_equal(model.predict(frame[["x", "y"]]), written()["cluster"])
    assert_array_equal(model.predict_proba(frame[["x", "y"]]).argmax(axis=1), model.labels_)


def test_a_vanished_number_is_never_used_again(first):
    numbers, summary = cluster(table(1, b=300, c=300, d=300), "--like", "m", "--save", "m")
    assert numbers == {"b": first["b"], "c": first["c"], "d": 3}
    assert f"vanished: {first['a']}" in summary
    labels = written()["cluster"]
    run("predict", "m", "in.csv")
    assert_array_equal(written()["cluster"], labels)
    cluster(table(2, b=300, c=300), "--like", "m", "--save", "m")
    numbers, _ = cluster(table(3, b=300, e=300), "--like", "m")
    assert numbers == {"b": first["b"], "e": 4}


def test_like_names_a_missing_column_and_spares_its_model(first):
    table(1, a=50).drop(columns="y").to_csv("narrow.csv", index=False)
    assert "'y'" in fails("cluster", "narrow.csv", "--like", "m")
    Path("m").rename("m.csv")
    assert "m.csv" in fails("cluster", "in.csv", "--like", "m.csv", output="m.csv")


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ({"a": 800, "b": 600, "c": 400}, None),
        ({"a": 4, "b": 1}, None),
        ({"a": 400, "b": 300, "c": 200, "e": 60}, "of its rows score over 0.99"),
        ({"a": 100, "b": 300, "c": 200}, "holds 16.7% of its rows, and held 44.4%"),
    ],
)
def test_predict_scores_each_row_and_tells_of_drift(first, sizes, cause):
    frame = table(1, **sizes)
    frame.to_csv("new.csv", index=False)
    summary = run("predict", "m", "new.csv")
    expected = load("m").outlier_score(frame[["x", "y"]])
    assert written()["outlier_score"].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert ("has drifted" in summary) == (cause is not None)
    assert (cause or "Unusual rows") in summary


def test_background_and_least_size_on_the_command_line(first):
    scatter = pd.DataFrame(np.random.default_rng(0).uniform(-20, 40, (900, 2)), columns=["x", "y"])
    pd.concat([table(1, a=400, b=400, c=100), scatter])[["x", "y"]].to_csv("in.csv", index=False)
    summary = run("cluster", "in.csv", "--background", "--min-cluster-size", "390", "--save", "m")
    assert "Clusters: 2" in summary
    assert written()["cluster"][900:].isna().mean() > 0.9
    assert "drifted" not in run("predict", "m", "in.csv")
    assert written()["outlier_score"].notna().all()
