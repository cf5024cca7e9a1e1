"""Saved models come back whole, and bad files give errors."""

import io
import json
import pickle
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from folders import FIXTURES
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError

import pdfclust
from pdfclust import KDE, PDFCluster, load, save
from pdfclust.io.models.archive import from_json, to_json
from pdfclust.io.models.schema import CLUSTER_FIELDS

V1 = FIXTURES / "model_v1_cluster.model"
RECORD = json.loads((FIXTURES / "model_v1.json").read_text())
QUERIES = pd.DataFrame(RECORD["queries"])

B = np.random.default_rng(0).normal(size=(200, 2))
B[100:, 0] += 8
MIXED = pd.DataFrame(B, columns=["a", "b"]).assign(
    text=np.where(B[:, 0] > 4, "01", "1"), code=np.arange(200) // 70, flag=B[:, 0] > 3
)
CASES = {
    "default": (PDFCluster(), B, None),
    "weighted": (PDFCluster(background=True, min_cluster_size=5), B, np.arange(200) % 3),
    "mixed": (PDFCluster(discrete_features={"code": [2, 1, 0], 4: "boolean"}), MIXED, None),
    "categories": (PDFCluster(), MIXED[["text", "flag"]], None),
    "published": (PDFCluster.published(1, adaptivity=0.5), B, None),
    "sampled": (PDFCluster(), np.random.default_rng(1).normal(size=(6000, 1)), None),
    "rounded": (PDFCluster(), B.round(), None),
    "one row": (PDFCluster(), B[:1], None),
    "one row, published": (PDFCluster.published(), B[:1], None),
    "kde": (KDE(), MIXED[["a", "b"]], None),
    "kde, adaptive": (KDE((1, 2), 1, "t7", 0.5, 1, bins={"x0": 3}), B, np.arange(200) % 3),
}


def assert_same(one, other):
    if isinstance(one, tuple):
        assert type(one) is type(other)
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    elif isinstance(one, np.ndarray):
        assert_array_equal(one, other, strict=True)
    else:
        assert one == other


def altered(folder, original=V1, **changes):
    """A model file with some members changed, and correct checksums."""
    path = folder / "altered.model"
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(path, "w") as target:
        for member in source.namelist():
            content, name = source.read(member), member.rsplit(".")[0]
            if name == "model":
                content = json.dumps(json.loads(content) | changes.get(name, {}))
            elif name in changes:
                np.save(buffer := io.BytesIO(), changes[name](np.load(io.BytesIO(content))))
                content = buffer.getvalue()
            target.writestr(member, content)
    return path


@pytest.mark.parametrize("case", CASES)
def test_every_attribute_comes_back(case, tmp_path):
    model, X, weights = CASES[case]
    save(model.fit(X, sample_weight=weights), tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert vars(loaded).keys() == vars(model).keys()
    for name, value in vars(model).items():
        assert_same(value, getattr(loaded, name))
    assert_array_equal(loaded.score_samples(X), model.score_samples(X))
    if isinstance(model, PDFCluster):
        assert dict(loaded.tree_.nodes) == dict(model.tree_.nodes)
        k = min(2, len(model.mode_strengths_))
        assert_array_equal(loaded.cut(k).predict_proba(X), model.cut(k).predict_proba(X))


def test_a_new_process_predicts_exactly_the_same(tmp_path):
    model = PDFCluster().fit(B).cut(3)
    save(model, tmp_path / "m")
    np.save(tmp_path / "x.npy", B + 0.3)
    script = (
        "import numpy as np, pdfclust; m, X = pdfclust.load('m'), np.load('x.npy');"
        "np.savez('y', m.predict(X), m.predict_proba(X), m.score_samples(X))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    methods = model.predict, model.predict_proba, model.score_samples
    with np.load(tmp_path / "y.npz") as results:
        for found, method in zip(results.values(), methods, strict=True):
            assert_array_equal(found, method(B + 0.3))


@pytest.mark.parametrize("version", [1, 2])
def test_files_of_every_version_predict_as_recorded(version):
    model = load(FIXTURES / f"model_v{version}_cluster.model")
    record = json.loads((FIXTURES / f"model_v{version}.json").read_text())
    queries = pd.DataFrame(record["queries"])
    assert model.labels_.tolist() == record["labels_"]
    assert len(model.tree_) == record["n_nodes"]
    # Probabilities are learnt anew for a file of version 1, which had no outlier scores.
    later = ["predict_proba", "outlier_score"] if version > 1 else []
    for method in ("predict", "score_samples", *later):
        assert_allclose(getattr(model, method)(queries), record[method], rtol=1e-9, atol=1e-12)
    assert model.predict_proba(queries).argmax(axis=1).tolist() == record["predict"]
    assert 0.3 < model.outlier_scores_.mean() < 0.7
    assert model.cut(2).predict(queries).tolist() == record["predict_after_cut"]


def test_a_version_1_density_predicts_as_recorded():
    kde = load(FIXTURES / "model_v1_kde.model")
    assert_allclose(kde.score_samples(QUERIES[["x", "y"]]), RECORD["kde_score_samples"])


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["rounded", "published"])
def test_version_1_files_keep_their_tree_and_cuts(name, saved_again, tmp_path):
    record = json.loads((FIXTURES / "model_v1_cuts.json").read_text())
    queries, recorded = record["queries"], record[name]
    model = load(FIXTURES / f"model_v1_{name}.model")
    if saved_again:
        save(model, tmp_path / "m")
        model = load(tmp_path / "m")
    assert_allclose(model.score_samples(queries), recorded["score_samples"], rtol=1e-9)
    assert [model.tree_.nodes[node] for node in model.tree_] == recorded["nodes"]
    assert [list(edge) for edge in model.tree_.edges] == recorded["edges"]
    assert model.suggested_cuts_[0] == model.n_clusters_
    for k, cut in enumerate(recorded["cuts"], 1):
        model.cut(k)
        assert model.predict(queries).tolist() == cut["predict"]
        for attribute in ("labels_", "core_labels_", "modes_"):
            assert getattr(model, attribute).tolist() == cut[attribute]


def test_a_file_holds_the_values_of_its_modes_alone(tmp_path):
    for model in (PDFCluster().fit(B), load(V1)):
        save(model, tmp_path / "m")
        with np.load(tmp_path / "m") as arrays:
            assert arrays["summits/summit"].max() + 1 == len(model.mode_strengths_)
            assert "points/values" not in arrays


def test_equal_models_give_equal_bytes(tmp_path):
    for name in "ab":
        save(PDFCluster().fit(B), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with zipfile.ZipFile(tmp_path / "a") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps([]), V1.read_bytes()[:-40]])
def test_foreign_and_truncated_files(content, tmp_path):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ValueError, match="not a pdfclust model, or it is truncated"):
        load(tmp_path / "m")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"version": 3}}, "version 3, which is newer"),
        ({"model": {"estimator": "Pipeline"}}, "damaged"),
        ({"model": {"settings": {"recipe": {"set": []}}}}, "no type of this format"),
        ({"model": {"kernel": "box"}}, "no kernel"),
        ({"model": {"columns": []}}, "no columns"),
        ({"points/mass": lambda a: a.astype(object)}, "type object"),
        ({"forest/first": lambda a: a.astype(float)}, "type float64"),
        ({"forest/first": np.zeros_like}, "not one tree"),
        ({"merges/seed": np.zeros_like}, "joins no two modes"),
        ({"density/points": lambda a: a[:, 1:]}, "do not fit"),
        ({"points/label": np.zeros_like}, "its own peak"),
    ],
)
def test_inconsistent_files(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(altered(tmp_path, **changes))


def test_every_array_is_checked(tmp_path):
    def spoil(array):
        return np.full(array.shape, -2 if array.dtype.kind == "i" else wrong_number)

    rng = np.random.default_rng(0)
    placed = MIXED.assign(
        same=1.0, lat=rng.normal(size=len(MIXED)), lon=rng.normal(size=len(MIXED))
    )
    save(PDFCluster(geographic=("lat", "lon")).fit(placed), tmp_path / "placed")
    save(PDFCluster(metric="cosine").fit(rng.random((50, 140))), tmp_path / "projected")
    hours = rng.integers(24, size=(200, 2))
    save(PDFCluster(periodic={0: 24}).fit(hours), tmp_path / "wrapped")
    for name, field in CLUSTER_FIELDS.items():
        examples = {"projection": "projected", "observations": "wrapped"}
        path = tmp_path / examples.get(name.split("/")[0], "placed")
        wrong_number = np.inf if field.holds == "values" else np.nan
        has_fixed_length = bool(field.shape) and not name.endswith(
            ("points/centres", "circle_axes")
        )
        for change in [spoil, lambda a: a[:-1]][: 1 + has_fixed_length]:
            with pytest.raises(ValueError, match="damaged"):
                load(altered(tmp_path, path, **{name: change}))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(place=st.integers(0, V1.stat().st_size - 1), bits=st.integers(1, 255))
def test_a_changed_byte_is_caught_or_harmless(tmp_path_factory, place, bits):
    content, path = bytearray(V1.read_bytes()), tmp_path_factory.getbasetemp() / "changed"
    content[place] ^= bits
    path.write_bytes(content)
    try:
        model = load(path)
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert_allclose(model.score_samples(QUERIES), RECORD["score_samples"])


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@settings(derandomize=True, deadline=None)
@given(st.recursive(SCALARS, lambda s: st.lists(s) | st.tuples(s, s) | st.dictionaries(SCALARS, s)))
def test_plain_data_survives_strict_json(value):
    assert repr(from_json(json.loads(json.dumps(to_json(value, ""), allow_nan=False)))) == repr(
        value
    )


def test_a_refused_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "m").write_text("old")
    with pytest.raises(NotFittedError):
        save(PDFCluster(), path)
    with pytest.raises(TypeError, match="Use pickle"):
        save(pdfclust.JitteredDensity().fit(B), path)
    with pytest.raises(TypeError, match="random_state: it holds a Generator"):
        save(KDE(random_state=np.random.default_rng(0)).fit(B), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


PUBLIC = [getattr(pdfclust, name) for name in pdfclust.__all__]


@pytest.mark.parametrize(
    "kind", [kind for kind in PUBLIC if isinstance(kind, type) and issubclass(kind, BaseEstimator)]
)
def test_every_public_estimator_pickles(kind):
    model = kind()
    model.fit(B, B[:, 0] > 4 if is_classifier(model) else B.sum(axis=1))
    copy = pickle.loads(pickle.dumps(model))
    method = "predict" if hasattr(model, "predict") else "score_samples"
    assert_array_equal(getattr(copy, method)(B + 0.1), getattr(model, method)(B + 0.1))


@pytest.mark.parametrize(("level", "message"), [(9, "declares a size"), (1, "wrong shape")])
def test_a_file_of_compressed_zeros_is_refused_unread(level, message, tmp_path):
    save(KDE().fit([[0.0], [1.0]]), tmp_path / "small")
    with (
        zipfile.ZipFile(tmp_path / "small") as small,
        zipfile.ZipFile(tmp_path / "m", "w", zipfile.ZIP_DEFLATED, compresslevel=level) as large,
    ):
        for name in set(small.namelist()) - {"weights.npy"}:
            large.writestr(name, small.read(name))
        with large.open("weights.npy", "w") as member:
            np.save(member, np.zeros(5_000_000))
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "m")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000


def test_a_model_of_equal_rows_still_loads(tmp_path):
    save(KDE(1.0).fit(np.zeros((1000, 5000))), tmp_path / "m")
    assert load(tmp_path / "m").centres_.shape == (1000, 5000)
