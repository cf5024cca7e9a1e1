import json

import numpy as np
import pytest
from folders import FIXTURES
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.decomposition import PCA

from pdfclust.datasets import SkewMixture, SkewT, load_olive_oil, olive_oil_components

SN_CASES = json.loads((FIXTURES / "sn_densities.json").read_text())["cases"]


def recorded(case):
    return SkewT(case["location"], case["scale"], case["slant"], float(case["df"]))


def test_olive_oils_have_the_published_groups_and_are_compositions():
    oils = load_olive_oil()
    counts = dict(zip(oils.target_names, np.bincount(oils.target), strict=True))
    assert counts == {"South": 323, "Sardinia": 98, "Centre-North": 151}
    assert oils.frame["region"].nunique() == 9
    assert_array_equal(oils.frame[oils.feature_names], oils.data)
    assert_allclose(oils.data.sum(axis=1), 10_000, rtol=0.03)


def test_olive_components_are_scikit_learns_up_to_sign():
    acids = load_olive_oil().frame.iloc[:, 2:] + 1
    ratios = -np.log(acids.drop(columns="oleic").div(acids["oleic"], axis=0))
    expected = PCA(5).fit_transform((ratios - ratios.mean()) / ratios.std())
    found = olive_oil_components()
    assert_allclose(found, expected * np.sign(found[0] * expected[0]), atol=1e-9)


@pytest.mark.parametrize("case", SN_CASES)
def test_density_matches_r_sn(case):
    assert_allclose(recorded(case).logpdf(case["points"]), case["log_density"], rtol=1e-9)


@pytest.mark.parametrize("case", [case for case in SN_CASES if float(case["df"]) > 8])
def test_samples_have_the_moments_that_r_sn_gives(case):
    rows = recorded(case).rvs(100_000, random_state=0)
    spread = np.sqrt(np.diag(case["covariance"]))
    assert_allclose((rows.mean(axis=0) - case["mean"]) / spread, 0, atol=0.015)
    assert_allclose((np.cov(rows.T) - case["covariance"]) / np.outer(spread, spread), 0, atol=0.025)


def test_one_dimension_is_scipys_skew_normal():
    x = np.linspace(-8, 12, 30)
    found = SkewT([1], [[4]], [-3]).logpdf(x[:, None])
    assert_allclose(found, stats.skewnorm.logpdf(x, -3, 1, 2))


@pytest.mark.parametrize("df", [2, 5, np.inf])
def test_mixture_samples_fill_a_box_as_the_density_says(df):
    first = SkewT([0, 0], [[1, 0.6], [0.6, 2]], [4, -2], df)
    mixture = SkewMixture([first, SkewT([2, 1], np.eye(2), [-3, 0], df)], [3, 1])
    rows, labels = mixture.sample(100_000, random_state=1)
    assert labels.mean() == pytest.approx(0.25, abs=0.005)
    for low, high in [([0, -1], [1, 1]), ([-3, -3], [0, 0]), ([1, 0], [6, 6])]:
        mass = integrate.cubature(mixture.pdf, low, high, rtol=1e-5).estimate
        inside = ((rows > low) & (rows < high)).all(axis=1)
        assert inside.mean() == pytest.approx(mass, abs=0.005)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SkewT([0, 0], np.eye(2), [1]), "shapes"),
        (lambda: SkewT([0, np.nan], np.eye(2), [1, 1]), "finite"),
        (lambda: SkewT([0, 0], [[1, 2], [2, 1]], [1, 1]), "positive definite"),
        (lambda: SkewT([0], [[1]], [1], df=0), "df"),
        (lambda: SkewT([0], [[1]], [1]).pdf([[1, 2]]), r"shape \(n, 1\)"),
        (lambda: SkewMixture([]), "one or more"),
        (lambda: SkewMixture([SkewT([0], [[1]], [1])], [-1]), "proportions"),
    ],
)
def test_bad_parameters_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
