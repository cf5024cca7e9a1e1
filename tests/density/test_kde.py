import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.neighbors import KernelDensity
from sklearn.utils.estimator_checks import parametrize_with_checks

from pdfclust import KDE, cell_weights

rng = np.random.default_rng(0)
B = rng.normal(size=(200, 2))
B[100:, 0] += 8
WIDE = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 3))
SETTINGS = [
    {},
    {"bandwidth": "normal_reference", "kernel": "t7"},
    {"bandwidth": "cv"},
    {"adaptivity": 0.5, "kernel": "epanechnikov"},
    {"interaction_order": 2},
]
each_setting = pytest.mark.parametrize("setting", SETTINGS, ids=str)


def count_modes(density):
    rising = np.diff(density[density > 1e-3 * density.max()]) > 0
    return int((rising[:-1] & ~rising[1:]).sum())


@pytest.mark.filterwarnings("ignore:The columns")
@parametrize_with_checks([KDE(), KDE("cv", kernel="t7", adaptivity=0.5, interaction_order="auto")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_matches_scikit_learn():
    weights = np.arange(1.0, 201)
    peer = KernelDensity(bandwidth=0.7).fit(B, sample_weight=weights)
    kde = KDE(0.35, bandwidth_scale=2).fit(B, sample_weight=weights)
    assert_allclose(kde.score_samples(B + 0.1), peer.score_samples(B + 0.1))
    assert kde.score(B, sample_weight=weights) == pytest.approx(weights @ peer.score_samples(B))


def test_adaptive_estimate_follows_silverman():
    x = B[:, 0]
    pilot = stats.norm.pdf(x[:, None], x, 0.5).mean(axis=1)
    widths = 0.5 * (pilot / stats.gmean(pilot)) ** -0.5
    found = KDE(0.5, adaptivity=0.5).fit(B[:, :1]).score_samples(B[:, :1])
    assert_allclose(np.exp(found), stats.norm.pdf(x[:, None], x, widths).mean(axis=1))


def test_log_linear_estimate_uses_the_cell_weights():
    frame, bins = pd.DataFrame(WIDE, columns=list("abc")), {"a": [0.0], "b": 3, "c": 4}
    weights = cell_weights(frame, 2, bins=bins)
    found = KDE(0.5, interaction_order=2, bins=bins).fit(frame).score_samples(frame)
    peer = KernelDensity(bandwidth=0.5).fit(WIDE, sample_weight=weights)
    assert weights.std() > 0.01
    assert_allclose(found, peer.score_samples(WIDE))


def test_automatic_order_is_reported():
    assert KDE(interaction_order="auto").fit(WIDE).interaction_order_ == 2
    assert KDE(interaction_order="auto").fit(B).interaction_order_ is None


@pytest.mark.parametrize("kernel", ["gaussian", "t7", "epanechnikov"])
def test_samples_follow_the_density(kernel):
    kde = KDE(kernel=kernel, adaptivity=0.5).fit(B[:, :1], sample_weight=np.arange(200))
    x = np.linspace(-60, 70, 20_001)
    cdf = np.cumsum(np.exp(kde.score_samples(x[:, None]))) * (x[1] - x[0])
    assert cdf[-1] == pytest.approx(1, abs=1e-4)
    assert stats.kstest(kde.sample(20_000)[:, 0], lambda v: np.interp(v, x, cdf)).pvalue > 1e-3
    assert_array_equal(kde.sample(5), kde.sample(5))
    assert (kde.sample(5) != kde.sample(5, random_state=1)).all()


@each_setting
@settings(derandomize=True, deadline=None, max_examples=4)
@given(seed=st.integers(0, 1000))
def test_weights_equal_repeated_rows_in_any_order(setting, seed):
    random = np.random.default_rng(seed)
    weights = random.integers(0, 4, len(WIDE))
    weights.flags.writeable = False
    repeated = KDE(**setting).fit(random.permutation(np.repeat(WIDE, weights, axis=0)))
    weighted = KDE(**setting).fit(WIDE, sample_weight=weights)
    assert_allclose(weighted.score_samples(WIDE), repeated.score_samples(WIDE), atol=1e-8)


@each_setting
@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), ([1e-6, 1e4, 1], 0), (1e-170, 0)])
def test_units_and_offsets_change_only_the_jacobian(setting, scale, offset):
    moved = WIDE * scale + offset
    found = KDE(**setting).fit(moved).score_samples(moved) + np.log(np.ones(3) * scale).sum()
    assert_allclose(found, KDE(**setting).fit(WIDE).score_samples(WIDE), atol=1e-4)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.int16),
        lambda a: a.astype(">f8"),
        np.asfortranarray,
        read_only,
        np.ndarray.tolist,
        pd.DataFrame,
    ],
)
def test_any_container_reads_as_its_float64_copy(convert):
    rows = np.round(B * 100)
    expected, kde = KDE(adaptivity=0.5).fit(rows), KDE(adaptivity=0.5).fit(convert(rows))
    assert_array_equal(kde.score_samples(convert(rows)), expected.score_samples(rows))
    assert_array_equal(kde.grid().density, expected.grid().density)


def test_fit_neither_changes_nor_keeps_its_input():
    rows, weights = WIDE.copy(), np.ones(len(WIDE))
    KDE(interaction_order=2).fit(rows, sample_weight=weights)
    kde = KDE().fit(rows)
    assert_array_equal(rows, WIDE)
    assert (weights == 1).all()
    rows[:] = 0
    assert_array_equal(kde.score_samples(WIDE), KDE().fit(WIDE).score_samples(WIDE))


@pytest.mark.parametrize("bandwidth", ["auto", "cv"])
@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        (np.vstack([B, B[:3].repeat(30, axis=0)]), None),
        (np.round(B), None),
        (np.vstack([B, [9999, 9999]]), None),
        (B, rng.uniform(1e3, 1e5, 200)),
        (B, rng.integers(1_000, 100_000, 200)),
        (B, np.full(200, 1 / 200)),
    ],
    ids=["repeats", "rounded", "remote", "survey", "whole survey", "shares"],
)
def test_two_groups_stay_two_modes(bandwidth, rows, weights):
    kde = KDE(bandwidth).fit(rows, sample_weight=weights)
    assert count_modes(kde.grid(0, limits=(-3, 11)).density) == 2


@pytest.mark.parametrize("bandwidth", ["auto", "cv"])
def test_counts_have_one_mode(bandwidth):
    counts = np.random.default_rng(0).binomial(6, 0.4, (2000, 1))
    assert count_modes(KDE(bandwidth).fit(counts).grid().density) == 1


@pytest.mark.parametrize("bandwidth", ["auto", "normal_reference", "cv"])
@pytest.mark.parametrize(
    "rows",
    [
        B[:2],
        B[:3],
        rng.normal(size=(4, 9)),
        rng.normal(size=(120, 400)),
        np.c_[B, B.sum(axis=1)],
        np.c_[B, (rng.random(200) < 0.2) * rng.exponential(size=200)],
    ],
    ids=["2 rows", "3 rows", "4 by 9", "400 columns", "collinear", "mostly zeros"],
)
def test_awkward_tables_give_finite_densities(bandwidth, rows):
    kde = KDE(bandwidth).fit(rows)
    scores = kde.score_samples(np.vstack([rows, np.full(rows.shape[1], 1e4)]))
    assert (kde.bandwidth_ > 0).all() and np.isfinite(scores).all()
    assert_array_equal(scores[:-1], kde.score_samples(rows))


@pytest.mark.parametrize("bandwidth", ["auto", "normal_reference", "cv"])
def test_no_spread_is_reported(bandwidth):
    for rows in (B[:1], np.full((50, 2), 1e9 + 0.1)):
        with pytest.raises(ValueError, match="no spread"):
            KDE(bandwidth).fit(rows)
        assert KDE(1.0).fit(rows).score_samples(rows[:1]) == pytest.approx(-np.log(2 * np.pi))
    rows = np.c_[B, np.full(200, 1e9 + 0.1)]
    with pytest.warns(UserWarning, match=r"\['x2'\] have no spread"):
        found = KDE(bandwidth).fit(rows).score_samples(rows)
    without = KDE(bandwidth, adaptivity=0).fit(B).score_samples(B)
    assert_allclose(found, without + stats.norm.logpdf(0))


@pytest.mark.parametrize(
    "setting",
    [
        *({"bandwidth": bad} for bad in ("scott", 0, -1.0, np.nan, [1, 2, 3], None, True)),
        {"bandwidth_scale": 0},
        {"kernel": "box"},
        {"adaptivity": 2},
        {"rtol": -1},
        {"interaction_order": "two"},
    ],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        KDE(**setting).fit(B)


def test_bad_rows_are_named():
    frame = pd.DataFrame(B, columns=["u", "v"])
    with pytest.raises(ValueError, match=r"'v'.*row 7"):
        KDE().fit(frame.assign(v=frame.v.where(frame.index != 7)))
    with pytest.raises(ValueError, match=r"\['v', 'u'\]"):
        KDE().fit(frame).score_samples(frame[["v", "u"]])
    with pytest.raises(ValueError, match="negative"):
        KDE().fit(B, sample_weight=-np.ones(200))
    with pytest.raises(ValueError, match="order"):
        KDE(interaction_order=2).fit(B)


@each_setting
def test_refits_threads_and_pickles_equal_a_fresh_fit(setting):
    expected = KDE(**setting).fit(WIDE).score_samples(WIDE)
    refitted = KDE(**setting).fit(WIDE[::2] * 3).fit(WIDE)
    with ThreadPoolExecutor(2) as pool:
        threaded = list(pool.map(lambda kde: clone(kde).fit(WIDE), [refitted] * 2))
    for kde in (refitted, pickle.loads(pickle.dumps(refitted)), *threaded):
        assert_array_equal(kde.score_samples(WIDE), expected)
    state = {name: value for name, value in vars(refitted).items() if name != "columns_"}
    assert all(isinstance(value, np.ndarray | int | float | str | None) for value in state.values())


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threaded_scoring_survives_a_fork():
    rows = np.random.default_rng(0).normal(size=(3000, 2))
    kde = KDE(n_jobs=2).fit(rows)
    expected = kde.score_samples(rows)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(kde.score_samples, [rows]).get(60), expected)
