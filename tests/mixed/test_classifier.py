import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from pdfclust import KDE, DensityClassifier, VineKDE

rng = np.random.default_rng(0)
PRIOR, MEANS, RATES = np.array([0.5, 0.3, 0.2]), np.array([0, 2, 0]), np.array([1, 2, 5])
Y = rng.choice(3, 1500, p=PRIOR)
X = np.c_[rng.normal(MEANS[Y]), rng.poisson(RATES[Y]), rng.normal(size=1500)]


@pytest.mark.parametrize("estimator", [None, KDE(), VineKDE()], ids=repr)
def test_probabilities_approach_the_true_posterior(estimator):
    names = np.array(["a", "b", "c"])
    model = DensityClassifier(estimator, [1]).fit(X[:1000], names[Y[:1000]])
    likelihood = stats.norm.logpdf(X[1000:, :1], MEANS) + stats.poisson.logpmf(X[1000:, 1:2], RATES)
    truth, found = (
        special.softmax(likelihood + np.log(PRIOR), axis=1),
        model.predict_proba(X[1000:]),
    )
    assert np.abs(found - truth).mean() < 0.08
    assert_array_equal(model.predict(X[1000:]), names[found.argmax(axis=1)])


@pytest.mark.parametrize("discrete_features", [None, [0, 1]])
def test_learns_exclusive_or_from_tied_rows(discrete_features):
    bits = rng.integers(0, 2, (200, 2))
    model = DensityClassifier(discrete_features=discrete_features).fit(
        bits, bits[:, 0] ^ bits[:, 1]
    )
    found = model.predict_proba([[0, 0], [0, 1], [1, 0], [1, 1]])[:, 1]
    assert_allclose(found, [0, 1, 1, 0], atol=0.05)


def test_falls_back_on_the_prior_where_there_is_no_density():
    model = DensityClassifier(KDE(kernel="epanechnikov"), [1]).fit(X, Y)
    assert_allclose(model.predict_proba([[1e4, 0, 0]])[0], np.bincount(Y) / len(Y))


def test_a_class_of_weight_zero_is_left_out():
    assert list(DensityClassifier().fit(X, Y, sample_weight=Y != 1).classes_) == [0, 2]
    with pytest.raises(ValueError, match="only one class"):
        DensityClassifier().fit(X, Y, sample_weight=Y == 1)


def test_dozens_of_idle_columns_are_smoothed_away():
    rows = np.random.default_rng(1).normal(size=(1400, 40))
    chance = special.expit(3 * rows[:, 0] * rows[:, 1])
    classes = np.random.default_rng(2).random(1400) < chance
    model = DensityClassifier().fit(rows[:400], classes[:400])
    errors = model.predict_proba(rows[400:])[:, 1] - chance[400:]
    assert np.sqrt(np.mean(errors**2)) < 0.18
