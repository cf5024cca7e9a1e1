import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from pdfclust import jitter
from pdfclust.mixed import noise_distribution


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.floats(0.01, 0.99), st.integers(1, 9))
def test_noise_follows_example_3(theta, nu):
    noise, beta, x = noise_distribution(theta, nu), stats.beta(nu, nu), np.linspace(-1, 1, 4001)
    expected = beta.cdf((x + 0.5) / theta + 0.5) - beta.cdf((x - 0.5) / theta + 0.5)
    assert_allclose(noise.pdf(x), expected, atol=1e-12)
    assert_allclose(noise.cdf(x), integrate.cumulative_trapezoid(expected, x, initial=0), atol=1e-4)
    assert noise.var() == pytest.approx(np.trapezoid(x**2 * expected, x), abs=1e-5)


def test_theta_zero_is_uniform():
    x, uniform = np.linspace(-1, 1, 50), stats.uniform(-0.5, 1)
    assert_allclose(noise_distribution().pdf(x), uniform.pdf(x))
    assert_allclose(noise_distribution().cdf(x), uniform.cdf(x))


@pytest.mark.parametrize("theta", [0.0, 0.8])
@pytest.mark.parametrize("quasi_random", [False, True])
def test_draws_follow_the_law(theta, quasi_random):
    noise = noise_distribution(theta, 2)
    drawn = jitter(np.zeros((20_000, 1)), [0], theta, 2, quasi_random=quasi_random)[:, 0]
    assert stats.kstest(drawn, noise.cdf).pvalue > 0.01
    assert stats.kstest(noise.rvs(20_000, random_state=0), noise.cdf).pvalue > 0.01


def test_quasi_random_noise_is_even_in_each_level_and_independent_between_columns():
    Z = np.c_[np.arange(4000) % 2, np.zeros(4000)]
    noise = jitter(Z, [0, 1], quasi_random=True) - Z
    assert_array_equal(np.histogram(noise[::2, 0], 20, (-0.5, 0.5))[0], 100)
    assert np.abs(np.corrcoef([*noise.T, Z[:, 0], np.arange(4000)]) - np.eye(4)).max() < 0.05


def test_noise_is_independent_of_data_drawn_with_the_same_seed():
    Z = np.random.default_rng(0).binomial(4, 0.3, (2000, 1))
    assert abs(np.corrcoef(Z[:, 0], (jitter(Z, [0], random_state=0) - Z)[:, 0])[0, 1]) < 0.1


def test_a_frame_is_coded_by_its_dtypes_and_left_unchanged():
    size = pd.Categorical(["L", "S", "S"], ["S", "L"], ordered=True)
    columns = {"x": [0.25, 1.5, 2.0], "n": [3, 0, 7], "on": [True, False, True], "size": size}
    frame = pd.DataFrame(columns | {"hue": ["r", "g", "b"]}, index=list("abc"))
    original, found = frame.copy(), jitter(frame)
    assert list(found) == ["x", "n", "on", "size", "hue=b", "hue=g", "hue=r"]
    assert found.x.equals(frame.x) and frame.equals(original) and found.equals(jitter(frame))
    coded = [[3, 1, 1, 0, 0, 1], [0, 0, 0, 0, 1, 0], [7, 1, 0, 1, 0, 0]]
    assert_array_equal(found.iloc[:, 1:].round(), coded)
    assert (found.to_numpy()[:, 1:] != coded).all()


@pytest.mark.parametrize("setting", [{"theta": 1.0}, {"theta": -0.1}, {"nu": 0}], ids=str)
def test_bad_shapes_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        noise_distribution(**setting)
    with pytest.raises(ValueError, match=next(iter(setting))):
        jitter([[1]], **setting)
