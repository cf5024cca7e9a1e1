"""Float noise, atoms, remote rows and nearly whole weights; and what a failure leaves behind."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import find_peaks
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import pdfclust
from pdfclust import KDE, JitteredDensity, PDFCluster, VineKDE
from pdfclust._base.rounding import without_float_noise
from pdfclust.diagnostics import stability

DENSITIES = [KDE(), KDE("cv"), KDE("normal_reference"), JitteredDensity(), VineKDE()]


def generator():
    return np.random.default_rng(0)


def peaks(grid):
    return grid.axes[0][find_peaks(grid.density, prominence=0.01 * grid.density.max())[0]]


def noisy_columns():
    spread = generator().normal(size=10)
    a, b = generator().normal(20, 0.4, (2, 2000)).round(1)
    tied = np.r_[[0.3] * 90, spread]
    return {
        "sum": (np.r_[[0.3] * 60, [0.1 + 0.2] * 30, spread], tied),
        "single precision": (np.r_[[0.3] * 60, [np.float32(0.3)] * 30, spread], tied),
        "zeros": (np.r_[np.sin(np.pi * np.arange(90)), spread], np.r_[[0] * 90, spread]),
        "difference": (a - b, (a - b).round(1)),
    }


@pytest.mark.parametrize("model", DENSITIES, ids=repr)
@pytest.mark.parametrize("case", noisy_columns())
def test_float_noise_changes_no_density(model, case):
    noisy, clean = (column[:, None] for column in noisy_columns()[case])
    found, expected = (clone(model).fit(X).score_samples(clean) for X in (noisy, clean))
    assert_allclose(found, expected, atol=1e-3)


def test_a_column_of_nothing_but_noise_is_constant():
    with pytest.raises(ValueError, match="no spread"):
        KDE().fit([[0.3], [0.1 + 0.2]] * 20)


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_real_differences_are_not_noise(offset):
    X = offset + np.r_[generator().normal(size=200), 1e30][:, None]
    assert_array_equal(without_float_noise(X), X)


def test_bursts_of_timestamps_are_not_noise():
    X = 1.7e9 + generator().normal(3e7 * (np.arange(90) % 3), 30)[:, None]
    assert_array_equal(without_float_noise(X), X)


@pytest.mark.parametrize("share", [0.5, 0.8, 0.97])
def test_cv_keeps_the_peak_beside_an_atom(share):
    rest = generator().normal(8, 1, round(2000 * (1 - share)))
    kde = KDE("cv").fit(np.r_[np.zeros(2000 - len(rest)), rest][:, None])
    assert_allclose(kde.bandwidth_, KDE("cv").fit(rest[:, None]).bandwidth_, rtol=0.3)
    assert kde.score_samples([[4]]) < kde.score_samples([[8]]) - 3


@pytest.mark.parametrize("model", [KDE("cv"), JitteredDensity()], ids=repr)
def test_cv_with_two_atoms_and_with_an_atom_in_one_column(model):
    rest = generator().lognormal(3, 0.3, 200)
    alone = clone(model).fit(rest[:, None]).bandwidth_[0]
    x = np.r_[[0] * 500, [90] * 300, rest]
    for X in (x[:, None], np.c_[x, generator().normal(size=1000)]):
        assert clone(model).fit(X).bandwidth_[0] == pytest.approx(alone, rel=0.2)


@pytest.mark.parametrize("n_remote", [1, 20, 150])
def test_remote_rows_do_not_blur_a_grid(n_remote):
    x = np.r_[generator().normal(8 * (np.arange(1000) % 2)), [9999] * n_remote]
    found = peaks(KDE().fit(x[:, None]).grid())
    assert_allclose(found, [0, 8, 9999] if n_remote > 100 else [0, 8], atol=1)


@pytest.mark.parametrize(
    "model", [*DENSITIES, JitteredDensity(estimator=KDE()), PDFCluster.published()], ids=repr
)
def test_a_slight_change_of_a_weight_changes_little(model):
    rng = generator()
    X = pd.DataFrame({"x": rng.normal(size=300), "n": rng.poisson(9, 300)})
    whole = rng.integers(1, 6, 300).astype(float)
    nudged = whole + 1e-6 * (np.arange(300) == 7)
    one, other = (clone(model).fit(X, sample_weight=w).score_samples(X) for w in (whole, nudged))
    assert_allclose(one, other, atol=0.02 if isinstance(model, VineKDE) else 1e-3)


def test_no_count_of_distinct_rows_switches_their_repeats_off():
    rng = np.random.default_rng(0)
    sizes = []
    for n_distinct in range(10, 28):
        X = rng.normal(size=(n_distinct, 3))
        model = PDFCluster().fit(X, sample_weight=np.full(n_distinct, 100))
        sizes.append(len(model._landscape.density.points))
    assert sizes[0] == 500
    assert sizes[-1] == 27
    assert np.abs(np.diff(sizes)).max() < 60


def test_a_tiny_weight_is_nearly_none():
    X = generator().normal(size=(400, 2))
    weights = np.where(np.arange(400) < 200, 1, 1e-12)
    assert_allclose(KDE().fit(X, sample_weight=weights).bandwidth_, KDE().fit(X[:200]).bandwidth_)


@pytest.mark.parametrize(
    "name",
    [
        "KDE",
        "VineKDE",
        "JitteredDensity",
        "PDFCluster",
        "DensityClassifier",
        "DensityRegressor",
        "LocalLinearRegressor",
    ],
)
def test_a_refit_that_fails_leaves_the_estimator_unfitted(name):
    X, y = generator().normal(size=(60, 2)), np.arange(60) % 2
    model = getattr(pdfclust, name)().fit(X, y)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X[:, :1], y, sample_weight=-y)
    with pytest.raises(NotFittedError):
        model.predict(X) if hasattr(model, "predict") else model.score_samples(X)


def test_stability_where_a_half_has_too_few_large_modes():
    X = load_iris().data
    model = PDFCluster(4, min_cluster_size=25).fit(X)
    assert stability(model, X).clusters["jaccard"].max() > 0.9


def test_a_column_is_found_alike_by_every_option(tmp_path):
    frame = pd.DataFrame(generator().poisson([5, 50, 500], (99, 3)), columns=[2, 0, 1])
    assert PDFCluster(discrete_features=[0]).fit(frame).columns_[1].kind == "integer"
    pdfclust.save(KDE().fit(frame), tmp_path / "m")
    assert 40 < pdfclust.load(tmp_path / "m").grid(0).axes[0].mean() < 60
    named = KDE().fit(frame.set_axis(["2", "0", "net\u00a0weight"], axis=1))
    assert named.grid(0).axes[0].mean() < 10
    assert named.grid("net weight").axes[0].mean() > 400


@pytest.mark.skipif(os.name != "posix", reason="signals of POSIX")
def test_ctrl_c_ends_a_triangulation():
    script = """
import numpy as np, scipy.spatial, signal
from pdfclust.cluster.published.graphs import delaunay_edges
signal.signal(signal.SIGINT, signal.default_int_handler)
print(flush=True)
delaunay_edges(np.random.default_rng(0).normal(size=(12_000, 6)))  # minutes of work
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()
