import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.datasets import make_blobs

from pdfclust import PDFCluster, density_silhouette
from pdfclust.diagnostics import profile, stability

LABELS = np.repeat([0, 1], [120, 80])
X = np.random.default_rng(0).normal(size=(200, 2)) + np.outer(LABELS, [3, 0])


def log_ratios(rows, labels, at=slice(None)):
    joint = []
    for label in range(labels.max() + 1):
        part = rows[labels == label]
        bandwidth = part.std(axis=0, ddof=1) * len(part) ** (-1 / 6)
        terms = stats.norm.logpdf(rows[at, None], part, bandwidth).sum(axis=2)
        joint.append(special.logsumexp(terms, axis=1))
    is_own = labels[at] == np.arange(len(joint))[:, None]
    return np.where(is_own, joint, 0).sum(axis=0) - np.where(is_own, -np.inf, joint).max(axis=0)


def test_silhouette_follows_the_formula():
    ratio = log_ratios(X, LABELS)
    assert density_silhouette(X, LABELS) == pytest.approx(ratio / np.abs(ratio).max())


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(1e-6, 1e6), st.integers(0, 99))
def test_silhouette_ignores_units_and_weights_are_repeats(scale, seed):
    counts = np.random.default_rng(seed).integers(1, 4, 200)
    weighted = density_silhouette(X * [scale, 1], LABELS, sample_weight=counts)
    repeated = density_silhouette(X.repeat(counts, axis=0), LABELS.repeat(counts))
    assert weighted.repeat(counts) == pytest.approx(repeated)


def test_silhouette_of_one_cluster_and_background():
    expected = np.where(LABELS == 1, 0, np.nan)
    np.testing.assert_array_equal(density_silhouette(X, LABELS - 1), expected)


def test_mixed_columns():
    frame = pd.DataFrame({"x": X[:, 0].round(), "kind": np.array(["a", "b"])[LABELS]})
    found = profile(frame, LABELS).set_index(["cluster", "column"])
    distance = stats.ks_2samp(frame.x[:120], frame.x[120:]).statistic  # a shift: Kuiper's is KS
    assert found.loc[(0, "x"), "effect"] == pytest.approx(distance)
    assert found.loc[(1, "kind"), "level"] == "b"
    assert density_silhouette(frame, LABELS).min() > 0


@pytest.mark.parametrize("seed", range(3))
def test_a_forced_split_is_less_stable(seed):
    noise = np.random.default_rng(seed).normal(size=(200, 2))
    real, forced = (
        stability(PDFCluster(2).fit(rows), rows, n_resamples=10).clusters["jaccard"].min()
        for rows in (noise + np.outer(LABELS, [6, 0]), noise)
    )
    assert forced < 0.9 < real


def test_skipping_far_clusters_changes_nothing():
    rows, labels = make_blobs(600, centers=30, random_state=0)
    ratio = log_ratios(rows, labels)
    assert density_silhouette(rows, labels) == pytest.approx(ratio / np.abs(ratio).max())


def test_thinning_is_close_and_free_of_row_order():
    labels = np.repeat([0, 1], [6000, 3000])
    rows = np.random.default_rng(0).normal(size=(9000, 2)) + np.outer(labels, [3, 0])
    found = density_silhouette(rows, labels)
    ratio = log_ratios(rows, labels, slice(None, None, 20))
    assert 0.98 < np.corrcoef(found[::20], ratio)[0, 1] < 1 - 1e-9
    assert np.mean((found[::20] > 0) == (ratio > 0)) > 0.99
    assert density_silhouette(rows[::-1], labels[::-1])[::-1] == pytest.approx(found)


def test_identifiers_and_constants_say_nothing():
    frame = pd.DataFrame(X).assign(name=[f"row {i}" for i in range(200)], flat=1e9 + 0.1)
    assert density_silhouette(frame, LABELS) == pytest.approx(density_silhouette(X, LABELS))
    assert not density_silhouette(frame[["name"]], LABELS).any()
    effects = profile(frame, LABELS).groupby("column")["effect"].max()
    assert effects["flat"] == 0 and effects["name"] < 0.02


def test_labels_that_are_identifiers_are_refused():
    labels = np.arange(80_000)
    with pytest.raises(ValueError, match="rows times clusters"):
        density_silhouette(labels[:, None], labels)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(-1, 2), st.integers(0, 3)), max_size=20))
def test_an_effect_is_the_best_interval(records):
    x, labels, counts = np.array([(0, 0, 1), (3, 1, 1), *records]).T
    found = profile(x[:, None], labels, sample_weight=counts)
    x, labels = x.repeat(counts), labels.repeat(counts)
    assert found["cluster"].tolist() == sorted(set(labels) - {-1})
    intervals = np.array([(a <= x) & (x <= b) for a in range(7) for b in range(a, 7)])
    for row in found.itertuples():
        own = labels == row.cluster
        gaps = intervals[:, own].mean(axis=1) - intervals[:, ~own].mean(axis=1)
        assert row.effect == pytest.approx(np.abs(gaps).max(), abs=1e-8)
        assert (row.inside, row.overall) == pytest.approx((x[own].mean(), x.mean()))


def test_a_cluster_of_two_levels_is_fully_apart():
    frame = pd.DataFrame({"kind": list("aaabccdd")})
    first = profile(frame, [0] * 4 + [1] * 4).iloc[0]
    assert first[["level", "inside", "overall", "effect"]].tolist() == ["a", 0.75, 0.375, 1]


def test_profile_of_one_cluster_or_none():
    assert not profile(X, np.zeros(200, int))["effect"].any()
    assert profile(X, np.full(200, -1)).empty


def test_the_scale_of_survey_weights_does_not_matter():
    weights = np.random.default_rng(0).uniform(1, 2, 200)
    small, large = (density_silhouette(X, LABELS, sample_weight=weights * s) for s in (1, 1e5))
    assert small == pytest.approx(large)
