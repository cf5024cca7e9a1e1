import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pdfclust import PDFCluster, density_silhouette
from pdfclust.diagnostics import profile, stability

LABELS = np.repeat([0, 1], [120, 80])
X = np.random.default_rng(0).normal(size=(200, 2)) + np.outer(LABELS, [3, 0])


def test_silhouette_follows_the_formula():
    joint = []
    for part in (X[LABELS == 0], X[LABELS == 1]):
        bandwidth = part.std(axis=0, ddof=1) * len(part) ** (-1 / 6)
        joint.append(stats.norm.pdf(X[:, None], part, bandwidth).prod(axis=2).sum(axis=1))
    ratio = np.log(joint[0] / joint[1]) * (1 - 2 * LABELS)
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
    wins = stats.mannwhitneyu(frame.x[:120], frame.x[120:]).statistic / (120 * 80)
    assert found.loc[(0, "x"), "effect"] == pytest.approx(2 * wins - 1)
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
