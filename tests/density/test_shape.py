"""The learnt kernel, bounds, and tempered cell weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, signal, stats

from pdfclust import (
    KDE,
    DensityClassifier,
    JitteredDensity,
    PDFCluster,
    cell_weights,
    load,
    plot,
    save,
)

seeded = settings(derandomize=True, deadline=None, max_examples=8)


def tilted(rng, n_rows, n_columns=3):
    """Two groups, each a thin ellipse that lies across the line between them."""
    rows = rng.normal(size=(n_rows, 1)) + 0.15 * rng.normal(size=(n_rows, n_columns))
    rows[::2, 0] += 3
    return rows


def naive(kde, queries):
    root = kde.bandwidth_[:, None] * kde.shape_
    kernels = zip(kde.weights_, kde.centres_, kde.factors_, strict=True)
    return sum(
        w * stats.multivariate_normal(c, a * a * root @ root.T).pdf(queries) for w, c, a in kernels
    )


def test_the_density_and_its_draws_follow_the_attributes():
    rng = np.random.default_rng(0)
    kde, queries = KDE().fit(tilted(rng, 200), sample_weight=rng.random(200)), tilted(rng, 30)
    assert_allclose(np.exp(kde.score_samples(queries)), naive(kde, queries), rtol=1e-9)
    root = kde.bandwidth_[:, None] * kde.shape_
    covariance = np.cov(kde.centres_.T, aweights=kde.weights_, bias=True)
    covariance += kde.weights_ @ kde.factors_**2 * root @ root.T
    assert_allclose(np.cov(kde.sample(200_000).T), covariance, atol=0.02)


@pytest.mark.parametrize("bandwidth", ["auto", "cv"])
def test_it_beats_scipy_on_tilted_groups(bandwidth):
    rows, new = np.split(tilted(np.random.default_rng(0), 1600), 2)
    ours = KDE(bandwidth).fit(rows).score_samples(new).mean()
    assert ours > stats.gaussian_kde(rows.T).logpdf(new.T).mean() + 0.2


def test_the_local_scale_helps_a_tight_group_beside_a_wide_one():
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    rows[::2] = 0.1 * rows[::2] + 4
    adaptive, fixed = (KDE(adaptivity=own).fit(rows[:1000]) for own in ("auto", 0))
    assert fixed.factors_ is None
    assert adaptive.score(rows[1000:]) > fixed.score(rows[1000:]) + 500


@seeded
@given(st.integers(0, 99), st.sampled_from([150, 3000]))
def test_units_offsets_and_row_order_change_nothing(seed, n_rows):
    rng = np.random.default_rng(seed)
    rows, scale = tilted(rng, n_rows), 10.0 ** rng.integers(-30, 30, 3)
    moved = (rows + rng.normal(0, 100, 3)) * scale
    found = KDE().fit(rng.permutation(moved)).score_samples(moved[:50]) + np.log(scale).sum()
    assert_allclose(found, KDE().fit(rows).score_samples(rows[:50]), atol=1e-6)


@pytest.mark.parametrize("noise", [0, 1e-6])
def test_a_column_that_is_the_sum_of_others(noise):
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(1000, 2))
    rows = np.c_[parts, parts.sum(axis=1) + noise * rng.normal(size=1000)]
    kde = KDE().fit(rows[:500])
    scores = kde.score_samples(rows[500:])
    assert np.corrcoef(scores, stats.norm.logpdf(rows[500:]) @ [1, 1, 0])[0, 1] > 0.7
    assert scores.mean() > 8 and kde.score_samples([[0, 0, 0.01]]) < -1000
    (across, up), density = kde.grid([0, 2])
    assert density.sum() * np.diff(across)[0] * np.diff(up)[0] == pytest.approx(1, abs=0.01)


def test_fewer_rows_than_columns_make_no_thin_kernel():
    rows, new = np.split(np.random.default_rng(0).normal(size=(30, 25)), 2)
    assert (
        KDE().fit(rows).score_samples(new).mean() > stats.norm.logpdf(new).sum(axis=1).mean() - 12
    )


def test_rounded_correlated_columns_show_no_stripes():
    rows = (np.random.default_rng(0).normal(size=(3000, 2)) @ [[2, 2], [0, 0.8]]).round()
    across = np.outer(np.linspace(-2, 2, 200), [1, -1])
    assert len(signal.find_peaks(KDE().fit(rows).score_samples(across))[0]) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_an_exponential_column_has_no_dip_at_its_bound(sign):
    x = sign * np.random.default_rng(0).exponential(size=5000)
    kde = KDE(bounds={"x": (0, None) if sign > 0 else (None, 0)}).fit(pd.DataFrame({"x": x}))
    at = np.exp(kde.score_samples(pd.DataFrame({"x": sign * np.array([-1e-9, 0, 0.1, 0.3])})))
    assert at[0] == 0 and 0.85 < at[1] < 1.1 and at[1] > at[2] > at[3]


@pytest.mark.parametrize(
    "options",
    [{}, {"bandwidth": 3.0}, {"kernel": "t7"}, {"kernel": "epanechnikov"}, {"adaptivity": 0.5}],
    ids=str,
)
def test_the_bounded_density_has_total_1_and_matches_its_draws_and_grid(options):
    rows = np.random.default_rng(0).beta(1, 2, (150, 1)) + 5
    kde = KDE(bounds={0: (5, 6)}, **options).fit(rows)
    (axis,), on_grid = kde.grid()
    exact = np.exp(kde.score_samples(axis[:, None]))
    cumulative = integrate.cumulative_trapezoid(exact, axis, initial=0)
    assert (axis[0], axis[-1]) == (5, 6) and cumulative[-1] == pytest.approx(1, abs=1e-3)
    assert_allclose(on_grid, exact, atol=0.02)
    draws = kde.sample(20_000)[:, 0]
    assert draws.min() >= 5 and draws.max() <= 6
    assert stats.kstest(draws, lambda x: np.interp(x, axis, cumulative)).statistic < 0.015


def test_two_bounded_columns_that_are_correlated(tmp_path):
    rows = np.random.default_rng(0).exponential(size=(300, 2)) @ [[1, 0.7], [0, 1]]
    kde = KDE(bounds={0: (0, None), 1: (0, None)}).fit(rows)
    queries = np.array([[0, 0], [0.1, 0.5], [2, 3]])
    images = [queries * signs for signs in ([1, 1], [1, -1], [-1, 1], [-1, -1])]
    expected = sum(naive(kde, own) for own in images)
    assert_allclose(np.exp(kde.score_samples(queries)), expected, rtol=1e-3)
    axes, density = kde.grid(n_points=201, limits=[(-1, 9), (-1, 9)])
    assert not density[axes[0] < -1e-9].any() and not density[:, axes[1] < -1e-9].any()
    assert_allclose(density[22, 30], expected[1], rtol=0.03)
    ax = plot.density(kde, ax=Figure().subplots())
    assert ax.get_xlim()[0] == ax.get_ylim()[0] == 0
    save(kde, tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").score_samples(queries), kde.score_samples(queries))


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"x": (0.5, None)}, "'x' holds 0.0, beyond"),
        ({"x": (1, 0)}, "column 'x' must be"),
        ({"x": 0}, "column 'x' must be"),
        ({"x": ("low", None)}, "column 'x' must be"),
        ({"y": (0, 1)}, "'y'"),
        ((0, 1), "must be a dict"),
    ],
)
def test_wrong_bounds(bounds, message):
    with pytest.raises(ValueError, match=message):
        KDE(bounds=bounds).fit(pd.DataFrame({"x": np.linspace(0, 1, 20)}))


def test_only_bounds_with_rows_near_them_count_towards_the_limit():
    rows, bounds = np.random.default_rng(0).random((200, 14)), dict.fromkeys(range(14), (0, None))
    far = KDE(bounds=bounds).fit(rows + 50)
    assert_allclose(far.score_samples(rows + 50), KDE().fit(rows + 50).score_samples(rows + 50))
    with pytest.raises(ValueError, match="fewer columns"):
        KDE(bounds=bounds).fit(rows)


def test_tempered_weights_go_further_in_light_tails_and_help_in_both():
    powers = []
    for freedom in (2, 1000):
        law = stats.multivariate_t(
            shape=0.75 ** abs(np.subtract.outer(*[np.arange(5)] * 2)), df=freedom
        )
        rows, points = law.rvs(500, 0), 1.5 * law.rvs(2000, 1)
        plain, weighted = (KDE(interaction_order=order).fit(rows) for order in (None, "auto"))
        errors = [
            np.median(
                abs(np.exp(kde.score_samples(points)) - law.pdf(points)) / law.pdf(points) ** 0.5
            )
            for kde in (plain, weighted)
        ]
        assert errors[1] < errors[0]
        powers.append(weighted.cell_power_)
    assert 0 < powers[0] < powers[1]


def test_an_explicit_order_applies_the_weights_in_full():
    rows = np.random.default_rng(0).standard_t(3, (300, 3))
    assert_allclose(300 * KDE(interaction_order=2).fit(rows).weights_, cell_weights(rows))


def test_the_mixed_density_tilts_and_still_sums_to_1():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(tilted(rng, 800, 2), columns=["x", "y"]).assign(on=rng.random(800) < 0.3)
    for estimator in (None, KDE()):
        density = JitteredDensity(estimator).fit(rows[:400])
        upright = JitteredDensity(KDE(kernel="t7", adaptivity=0)).fit(rows[:400])
        assert density.score(rows[400:]) > upright.score(rows[400:]) + 20
        axis = np.arange(-6, 9, 0.06)
        cells = pd.MultiIndex.from_product([axis, axis, [False, True]], names=list(rows)).to_frame()
        assert np.exp(density.score_samples(cells)).sum() * 0.06**2 == pytest.approx(1, abs=0.01)


def test_the_classifier_finds_a_shape_beneath_a_common_size():
    rng, kind = np.random.default_rng(0), np.arange(600) % 2
    rows = 10 * rng.normal(size=(600, 1)) + 0.3 * rng.normal(size=(600, 6))
    rows[:, :3] += 0.7 * kind[:, None]
    assert DensityClassifier().fit(rows[:200], kind[:200]).score(rows[200:], kind[200:]) > 0.8


def test_the_clusterer_weighs_the_leading_axes_of_a_wide_table():
    rng = np.random.default_rng(0)
    rows, new = np.split(rng.normal(size=(3000, 12)) + 4 * (np.arange(3000) % 2)[:, None], [1000])
    weighted, plain = (PDFCluster(interaction_order=order).fit(rows) for order in ("auto", None))
    assert weighted.interaction_order_ == 2
    assert weighted.score_samples(new).mean() > plain.score_samples(new).mean() + 0.005
    assert len(set(zip(weighted.labels_, plain.labels_, strict=True))) == 2
