import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity

from pdfclust import KDE, JitteredDensity, VineKDE
from pdfclust.density import cross_validation
from pdfclust.mixed.lattice import fit_lattice_kernel

rng = np.random.default_rng(0)
COUNT = rng.poisson(1.2, 200)
TABLE = pd.DataFrame(
    {"x": rng.normal(COUNT), "count": COUNT, "hue": rng.choice(list("rgb"), 200), "on": COUNT > 1}
)
VALUES = {"count": range(-6, 14), "hue": "rgb", "on": [False, True], "x": np.arange(-9, 15, 0.2)}


def total(fitted, names):
    cells = pd.DataFrame(itertools.product(*(VALUES[name] for name in names)), columns=names)
    return np.exp(fitted.score_samples(cells)).sum() * (0.2 if "x" in names else 1)


@pytest.mark.parametrize("names", [["count"], ["hue", "on"], ["x", "count", "hue"]], ids=str)
@pytest.mark.parametrize(
    ("estimator", "sampling_error"),
    [
        (None, 0),
        (KDE(), 0),
        (KDE("cv", adaptivity=0.5), 0),
        (KernelDensity(bandwidth=0.4), 0),
        (GaussianMixture(2, random_state=0), 0.03),
        (VineKDE(), 0.03),
    ],
    ids=repr,
)
def test_masses_sum_to_one(estimator, sampling_error, names):
    fitted = JitteredDensity(estimator, n_jitters=2).fit(TABLE[names])
    assert total(fitted, names) == pytest.approx(1, abs=1e-4 + sampling_error * ("x" in names))


def test_masses_sum_to_one_for_an_estimator_that_cannot_sample():
    estimator, names = KernelDensity(kernel="epanechnikov", bandwidth=0.9), ["x", "count"]
    assert total(JitteredDensity(estimator).fit(TABLE[names]), names) == pytest.approx(1, abs=0.02)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(1, 300), st.sampled_from([0.01, 0.5, 5, 400, 20_000]), st.booleans())
def test_masses_of_any_count_sum_to_one(n_rows, mean, is_jittered):
    counts = np.random.default_rng(n_rows).poisson(mean, (n_rows + is_jittered, 1))
    fitted = JitteredDensity(KDE() if is_jittered else None, [0]).fit(counts)
    values = np.arange(counts.min() - 3000, counts.max() + 3000)[:, None]
    assert np.exp(fitted.score_samples(values)).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("estimator", [None, KDE()], ids=repr)
def test_little_mass_leaks_past_a_bound(estimator):
    fitted = JitteredDensity(estimator, [0]).fit(COUNT[:, None])
    assert 0 < np.exp(fitted.score_samples(-np.arange(1, 9)[:, None])).sum() < 1 / len(COUNT)


@pytest.mark.parametrize("bandwidth", [0.2, 0.5, 1.5])
def test_the_default_kernel_is_the_average_over_jitters(bandwidth):
    z = np.arange(-12, 13)
    averaged = stats.norm.cdf(z + 0.5, 0, bandwidth) - stats.norm.cdf(z - 0.5, 0, bandwidth)
    lattice = (averaged[13] / averaged[12]) ** z**2
    assert np.abs(lattice / lattice.sum() - averaged).sum() / 2 < 0.005
    jittered = JitteredDensity(KDE(bandwidth), [0], n_jitters=20).fit(
        [[-20]] + [[0]] * 500 + [[20]]
    )
    assert_allclose(np.exp(jittered.score_samples(z[:, None])), averaged, atol=0.005)


def test_bandwidths_maximise_the_leave_one_out_likelihood():
    frame = TABLE[["x", "hue", "on"]]
    same = [frame[name].to_numpy()[:, None] == frame[name].to_numpy() for name in ("hue", "on")]

    def loss(log_bandwidth):
        width, *steps = np.exp(log_bandwidth)
        terms = stats.norm.pdf(frame.x.to_numpy()[:, None], frame.x, width)
        for is_same, step, n_others in zip(same, steps, (2, 1), strict=True):
            other = np.exp(-0.5 / step**2)
            terms = terms * np.where(is_same, 1, other) / (1 + n_others * other)
        np.fill_diagonal(terms, 0)
        return -np.log(terms.sum(axis=1)).sum()

    found = np.log(JitteredDensity().fit(frame).bandwidth_)
    assert loss(found) < optimize.minimize(loss, [-1, -0.5, -0.5]).fun + 1


@pytest.mark.parametrize("conditional", [False, True])
def test_the_search_gets_true_gradients(conditional, monkeypatch):
    def check(criterion, folds, start, *limits):
        numerical = optimize.approx_fprime(np.log(start), lambda logs: criterion(logs)[0], 1e-6)
        assert_allclose(criterion(np.log(start))[1], numerical, atol=1e-3)
        checked.append(True)
        return start

    checked, columns = [], JitteredDensity().fit(TABLE).columns_[::-1]
    values = np.c_[TABLE.on, pd.factorize(TABLE.hue)[0], COUNT, TABLE.x]
    monkeypatch.setattr(cross_validation, "maximise", check)
    for size in (3, 4):
        fit_lattice_kernel(
            values[:, :size], columns[:size], np.ones(200), conditional=conditional, n_jobs=1
        )
    assert len(checked) == 2


def test_a_thinned_sample_gets_bandwidths_for_the_whole():
    z = np.random.default_rng(0).poisson(2, 102_000)
    rows = np.c_[np.random.default_rng(1).normal(z), z]
    fitted, (x, z) = JitteredDensity(discrete_features=[1]).fit(rows[2000:]), rows[:2000].T
    truth = stats.poisson.logpmf(z, 2) + stats.norm.logpdf(x, z)
    assert abs((truth - fitted.score_samples(rows[:2000])).mean()) < 0.004


def test_an_unseen_level_is_rarer_than_any_seen():
    fitted = JitteredDensity().fit(TABLE[["hue"]])
    *seen, unseen = fitted.score_samples(pd.DataFrame({"hue": list("rgbz")}))
    assert -np.inf < unseen < min(seen) - 3


def test_errors_name_their_cause():
    with pytest.raises(ValueError, match="score_samples"):
        JitteredDensity(Ridge()).fit(TABLE)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        JitteredDensity(GaussianMixture()).fit(TABLE, sample_weight=rng.random(200))
    with pytest.raises(ValueError, match="n_jitters"):
        JitteredDensity(n_jitters=0).fit(TABLE)
    with pytest.raises(ValueError, match="Widen its bandwidth"):
        JitteredDensity(KDE(1e-9)).fit(TABLE)
    with pytest.raises(ValueError, match="no spread"):
        JitteredDensity().fit(np.ones((5, 2)))
