import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from statsmodels.nonparametric.kernel_regression import KernelReg

from pdfclust import KDE, DensityRegressor, LocalLinearRegressor, VineKDE
from pdfclust.density import cross_validation

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::FutureWarning")

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (400, 2))
Y = np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=400)
QUERIES = rng.uniform(-1.5, 1.5, (30, 2))


def test_local_linear_matches_statsmodels():
    expected = KernelReg(Y, X, "cc", "ll", bw=[0.3, 0.7]).fit(QUERIES)[0]
    assert_allclose(
        LocalLinearRegressor([0.3, 0.7]).fit(X, Y).predict(QUERIES), expected, atol=1e-5
    )


def test_default_distribution_is_the_kernel_mixture():
    model = DensityRegressor().fit(X, Y)
    expected = KernelReg(Y, X, "cc", "lc", bw=model.bandwidth_).fit(QUERIES)[0]
    assert_allclose(model.predict(QUERIES), expected)
    shares = stats.norm.pdf(QUERIES[:, None], X, model.bandwidth_).prod(axis=2)
    cdf = shares @ stats.norm.cdf(0.2, Y, model.kernel_.bandwidth[-1]) / shares.sum(axis=1)
    assert_allclose(model.predict_cdf(QUERIES, 0.2), cdf, atol=2e-3)


@pytest.mark.parametrize("model", [LocalLinearRegressor(), DensityRegressor()], ids=repr)
def test_an_irrelevant_column_is_smoothed_away(model):
    model.fit(X, Y)
    assert model.bandwidth_[1] > 5 * model.bandwidth_[0]
    assert np.abs(model.predict(QUERIES) - np.sin(2 * QUERIES[:, 0])).mean() < 0.08


def test_local_linear_reproduces_a_plane_even_far_away():
    frame = pd.DataFrame(
        {"x": X[:, 0], "n": rng.poisson(2, 400), "g": rng.choice(list("abc"), 400)}
    )
    far = frame.assign(x=frame.x * 1e4)
    model = LocalLinearRegressor().fit(frame, 2 * frame.x - frame.n + 3 * (frame.g == "b"))
    assert_allclose(model.predict(far), 2 * far.x - far.n + 3 * (far.g == "b"), atol=1e-6)


@pytest.mark.parametrize("n_jitters", [0, 5])
def test_local_linear_recovers_a_mean_for_each_count(n_jitters):
    z, means = rng.integers(0, 5, (1500, 1)), np.array([0, 3, 1, 1, 4])
    model = LocalLinearRegressor(discrete_features=[0], n_jitters=n_jitters)
    model.fit(z, means[z[:, 0]] + 0.3 * rng.normal(size=1500))
    assert_allclose(model.predict(np.arange(5)[:, None]), means, atol=0.12)


def test_local_linear_search_gets_true_gradients(monkeypatch):
    def check(criterion, folds, start, *limits):
        numerical = optimize.approx_fprime(np.log(start), lambda v: criterion(v)[0].mean(), 1e-6)
        assert_allclose(criterion(np.log(start))[1].mean(axis=0), numerical, atol=1e-5)
        return 2 * start

    monkeypatch.setattr(cross_validation, "maximise", check)
    rows = np.c_[X, np.arange(400) % 3]
    assert LocalLinearRegressor(discrete_features={2: "nominal"}).fit(rows, Y).penalty_ == 2


@pytest.mark.parametrize("estimator", [None, KDE("cv"), VineKDE()], ids=repr)
def test_intervals_cover_new_rows(estimator):
    x = np.random.default_rng(1).uniform(0, 3, 1200)
    y = np.random.default_rng(2).normal(2 * x, 0.3 + x / 2)
    model = DensityRegressor(estimator).fit(x[:800, None], y[:800])
    low, high = model.predict_quantile(x[800:, None], [0.1, 0.9]).T
    assert 0.75 < ((low < y[800:]) & (y[800:] < high)).mean() < 0.9
    assert np.corrcoef(high - low, x[800:])[0, 1] > 0.7


RESPONSES = {
    "continuous": Y,
    "remote": np.r_[Y[:-1], 9999],
    "offset": Y + 1.7e9,
    "mostly zeros": np.maximum(Y - 0.8, 0),
    "binary": Y > 0,
    "count": rng.poisson(np.exp(Y)),
    "signed": np.rint(3 * Y),
    "wide count": np.rint(np.exp(3 * Y + 8)),
}


@pytest.mark.parametrize("name", RESPONSES)
@pytest.mark.parametrize("estimator", [None, KDE()], ids=repr)
@settings(derandomize=True, deadline=None, max_examples=3)
@given(st.lists(st.floats(0, 1), min_size=2, max_size=5).map(sorted))
def test_quantiles_invert_a_proper_distribution_function(name, estimator, levels):
    y = RESPONSES[name][-150:]
    model = DensityRegressor(estimator, n_jitters=1).fit(X[-150:], y)
    found = model.predict_quantile(QUERIES, levels)
    assert (np.diff(found) >= 0).all()
    assert_allclose(model.predict_cdf(QUERIES, [[-np.inf, np.inf]]), [[0, 1]] * 30, atol=1e-9)
    reached = model.predict_cdf(QUERIES, found) - levels
    if model.discrete_response_:
        assert_array_equal(found, np.rint(found))
        assert (reached > -1e-9).all() and (model.predict_cdf(QUERIES, found - 1) <= levels).all()
    else:
        assert_allclose(reached, 0, atol=1e-5)
    assert model.discrete_response_ == (name in ("binary", "count", "signed", "wide count"))
    low = model.predict_cdf(X[:200], np.sort(y.astype(float))[60])
    assert stats.spearmanr(low, Y[:200])[0] < -0.5


def test_quantiles_of_a_binary_response_stay_binary():
    model = DensityRegressor(KDE()).fit(X, Y > 0)
    assert set(model.predict_quantile(QUERIES, [0.01, 0.5, 0.99]).ravel()) == {0, 1}


def test_errors_name_their_cause():
    model = DensityRegressor().fit(X, Y)
    for call, message in [
        (lambda: model.predict_quantile(QUERIES, 50), "from 0 to 1"),
        (lambda: model.predict_cdf(QUERIES, [1, 2]), "30 rows"),
        (lambda: model.predict_cdf(QUERIES, np.nan), "missing"),
        (lambda: DensityRegressor(discrete_response=True).fit(X, Y), "discrete_response"),
        (lambda: DensityRegressor().fit(X, np.full(400, 0.5)), "no spread"),
        (lambda: DensityRegressor().fit(X, Y[:9]), "400 and 9"),
        (lambda: LocalLinearRegressor("auto").fit(X, Y), "bandwidth must be 'cv'"),
        (lambda: LocalLinearRegressor().fit(np.eye(400), Y), "up to 64 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
