"""The paper's results, on a law that is known exactly: Z ~ Binomial(4, 0.3), X | Z ~ N(Z, 1)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.base import BaseEstimator
from sklearn.neighbors import KernelDensity

from pdfclust import KDE, DensityClassifier, DensityRegressor, JitteredDensity, jitter
from pdfclust.mixed import noise_distribution

LEVELS = np.arange(5)
MASSES = stats.binom.pmf(LEVELS, 4, 0.3)
rng = np.random.default_rng(0)
Z = rng.binomial(4, 0.3, 100_000)
X = rng.normal(Z)
each_theta = pytest.mark.parametrize("theta", [0.0, 0.3, 0.9])


def joint(x):
    """The mixed density at every level, shape (len(x), 5)."""
    return MASSES * stats.norm.pdf(np.reshape(x, (-1, 1)), LEVELS)


def convolved(z, x, theta):
    """Proposition 1's density of (Z + E, X)."""
    return (joint(x) * noise_distribution(theta).pdf(np.reshape(z, (-1, 1)) - LEVELS)).sum(axis=1)


class Oracle(BaseEstimator):
    """An estimator that has converged: it returns the convolved density itself."""

    def __init__(self, theta=0.0, z_column=0):
        self.theta, self.z_column = theta, z_column

    def fit(self, rows):
        return self

    def score_samples(self, rows):
        with np.errstate(divide="ignore"):
            return np.log(convolved(rows[:, self.z_column], rows[:, 1 - self.z_column], self.theta))


@each_theta
def test_proposition_1_gives_the_law_of_jittered_rows(theta):
    z, x = jitter(np.c_[Z, X], [0], theta).T
    fine = (np.arange(-1000, 5000) + 0.5) / 1000
    edges, below = np.linspace(-1, 5, 25), MASSES * stats.norm.cdf(1, LEVELS)
    density = noise_distribution(theta).pdf(fine[:, None] - LEVELS) @ below
    expected = density.reshape(24, -1).sum(axis=1) / 1000
    assert_allclose(np.histogram(z[x < 1], edges)[0] / len(z), expected, atol=0.0025)


@each_theta
def test_proposition_2_the_densities_meet_at_the_integers(theta):
    assert_allclose(convolved(LEVELS, 0.7, theta), joint(0.7)[0])
    fitted = JitteredDensity(Oracle(theta), [0], theta).fit(np.c_[Z, X][:2000])
    found = fitted.score_samples(np.c_[LEVELS, np.full(5, 0.7)])
    assert_allclose(np.exp(found), joint(0.7)[0], rtol=0.02)


def test_proposition_2_needs_both_neighbours_near_a_half_integer():
    noise, (_, lower, upper, *_) = noise_distribution(0.3), joint(0.7)[0]
    assert convolved(1.45, 0.7, 0.3) > 1.02 * lower * noise.pdf(0.45)
    assert_allclose(convolved(1.45, 0.7, 0.3), lower * noise.pdf(0.45) + upper * noise.pdf(-0.55))


@each_theta
def test_proposition_3_the_density_is_flat_around_the_integers(theta):
    for step in np.linspace(-0.99, 0.99, 7) * (1 - theta) / 2:
        assert_allclose(convolved(LEVELS + step, 0.7, theta), convolved(LEVELS, 0.7, theta))


@each_theta
def test_proposition_4_a_continuous_response(theta):
    model = DensityRegressor(Oracle(theta), [0], theta=theta, n_jitters=1)
    model.fit(Z[:5000, None], X[:5000])
    z, levels = LEVELS[:, None], [0.05, 0.5, 0.9]
    assert_allclose(model.predict(z), LEVELS, atol=0.005)
    assert_allclose(model.predict_cdf(z, 1.3), stats.norm.cdf(1.3, LEVELS), atol=0.002)
    assert_allclose(model.predict_quantile(z, levels), stats.norm.ppf(levels, z), atol=0.005)


@each_theta
def test_proposition_5_a_discrete_response(theta):
    x = np.array([-1.0, 0.7, 3.0])
    posterior = joint(x) / joint(x).sum(axis=1, keepdims=True)
    model = DensityRegressor(Oracle(theta, 1), theta=theta, n_jitters=1).fit(
        X[:5000, None], Z[:5000]
    )
    means, cdf = model.predict(x[:, None]), model.predict_cdf(x[:, None], [LEVELS])
    assert_allclose(means, posterior @ LEVELS)
    assert_allclose(cdf, posterior.cumsum(axis=1))
    for level in (0.1, 0.5, 0.95):
        expected = (posterior.cumsum(axis=1) >= level).argmax(axis=1)
        assert_array_equal(model.predict_quantile(x[:, None], level), expected)

    # The paper reaches the same figures by integrating the convolved density.
    z = np.arange(-2000, 10_001) / 2000
    density = convolved(z, 0.7, theta)
    density /= np.trapezoid(density, z)
    g = integrate.cumulative_trapezoid(density, z, initial=0) + density / 2
    assert_allclose(cdf[1], g[np.isin(z, LEVELS)], atol=1e-3)
    assert means[1] == pytest.approx(np.trapezoid(z * density, z), abs=1e-3)


def test_example_7_class_probabilities():
    x = np.array([-1.0, 0.7, 3.0])
    model = DensityClassifier(Oracle(0.3, 1), theta=0.3).fit(X[Z < 2][:500, None], Z[Z < 2][:500])
    expected = joint(x)[:, :2] / joint(x)[:, :2].sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(x[:, None]), expected)


def test_example_8_converges_to_the_mixed_density():
    fitted = JitteredDensity(KDE(0.2), [0], n_jitters=1).fit(np.c_[Z, X])
    found = fitted.score_samples(np.c_[LEVELS, np.full(5, 0.7)])
    assert_allclose(np.exp(found), joint(0.7)[0], atol=0.005)


def test_example_10_gives_the_sample_frequencies():
    fitted = JitteredDensity(KernelDensity(kernel="tophat", bandwidth=0.5), [0]).fit(Z[:700, None])
    assert_allclose(np.exp(fitted.score_samples(LEVELS[:, None])), np.bincount(Z[:700]) / 700)
