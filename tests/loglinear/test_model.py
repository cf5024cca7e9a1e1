"""Frequency tables, and the models fitted to them."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from pdfclust import fit_loglinear, frequency_table
from pdfclust.datasets import olive_oil_components

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
both_solvers = pytest.mark.parametrize("solver", ["glm", "ipf"])


@pytest.mark.parametrize("bins", [None, 4, [3, [-1.0, 0.0, 0.3], None], {"x1": 1}])
def test_table_is_numpys_histogram_on_its_own_labels(bins):
    rng = np.random.default_rng(0)
    rows, weights = rng.standard_t(3, (300, 3)).round(1), rng.uniform(size=300)
    table = frequency_table(rows, bins, sample_weight=weights)
    edges = [[*table.indexes[name].left, np.inf] for name in table.dims]
    assert_allclose(table, np.histogramdd(rows, edges, weights=weights)[0])


def test_bin_counts_are_kept_and_automatic_ones_capped():
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    assert frequency_table(rows, [2, 7, [0.0]]).shape == (2, 7, 2)
    assert frequency_table(rows).size > 125
    assert frequency_table(rows, max_cells=125).shape == (5, 5, 5)
    assert frequency_table(rows, {"x0": 30}, max_cells=125).shape == (30, 2, 2)


def test_discrete_levels_enter_as_they_are():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], 200),
            "count": rng.choice([0, 1, 50], 200),
            "flag": rng.random(200) < 0.3,
        }
    )
    assert frequency_table(frame, bins=2).to_series().to_dict() == frame.value_counts().to_dict()


def test_rows_of_weight_zero_leave_no_level_behind():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": ["x", "y", "z"]})
    table = frequency_table(frame, sample_weight=[2, 0, 1])
    assert table.identical(frequency_table(frame.iloc[[0, 0, 2]]))


@both_solvers
@pytest.mark.parametrize("order", [1, 2, 3])
def test_fit_is_that_of_a_statsmodels_formula(solver, order):
    counts = np.random.default_rng(order).poisson(6, (3, 2, 4, 2))
    cells = pd.DataFrame(list(np.ndindex(counts.shape)), columns=list("abcd")).astype(str)
    terms = "a + b + c + d" if order == 1 else f"(a + b + c + d) ** {order}"
    data = cells.assign(n=counts.ravel())
    expected = smf.glm(f"n ~ {terms}", data, family=sm.families.Poisson()).fit()
    fit = fit_loglinear(counts, order, solver)
    assert_allclose(fit.fitted.values.ravel(), expected.mu, rtol=1e-6)
    assert_allclose([fit.deviance, fit.aic], [expected.deviance, expected.aic], rtol=1e-7)
    assert fit.df_resid == expected.df_resid


@both_solvers
def test_zeros_in_opposite_corners_are_fitted_exactly(solver):
    # No margin is empty, yet no table without these zeros has the same margins.
    counts = np.array([[[0, 3], [5, 2]], [[4, 7], [1, 0]]])
    fit = fit_loglinear(counts, 2, solver)
    assert_allclose(fit.fitted, counts, rtol=1e-8)
    assert fit.df_resid == 0


def test_solvers_agree_on_a_sparse_real_table():
    table = frequency_table(olive_oil_components(), bins=5)
    glm, ipf = fit_loglinear(table, solver="glm"), fit_loglinear(table, solver="ipf")
    assert (glm.fitted == 0).any()
    assert_allclose(ipf.fitted, glm.fitted, rtol=1e-5, atol=1e-8)
    assert glm.fitted.coords.equals(table.coords)


sparse_tables = arrays(
    np.int64,
    array_shapes(min_dims=3, max_dims=4, min_side=1, max_side=3),
    elements=st.sampled_from([0, 0, 0, 1, 2, 9]),
    fill=st.nothing(),
).filter(np.any)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(sparse_tables, st.integers(1, 2), st.sampled_from([1e-6, 1.0, 1e7]))
def test_both_solvers_keep_the_margins_and_agree(counts, order, scale):
    table = counts * scale
    glm, ipf = (fit_loglinear(table, order, solver).fitted.values for solver in ("glm", "ipf"))
    assert_array_equal(table, counts * scale)
    assert_allclose(ipf / scale, glm / scale, atol=1e-6)
    for summed in combinations(range(counts.ndim), counts.ndim - order):
        assert_allclose(ipf.sum(summed), table.sum(summed), rtol=1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_loglinear(np.ones((2, 2)), 2), "at least 3 columns"),
        (lambda: fit_loglinear(np.ones((2, 2)), 0), "order must be an integer"),
        (lambda: fit_loglinear(np.ones((2, 2)), 1, "newton"), "solver"),
        (lambda: fit_loglinear([[1, -1], [1, 1]], 1), "not negative"),
        (lambda: fit_loglinear([[1, np.nan], [1, 1]], 1), "finite"),
        (lambda: fit_loglinear(np.zeros((2, 2)), 1), "all zero"),
        (lambda: fit_loglinear(np.ones((9,) * 5)), 'solver="ipf"'),
        (lambda: fit_loglinear(np.ones((100, 100, 2)), solver="ipf"), "terms"),
        (lambda: fit_loglinear(np.ones((2,) * 15), 7), "Lower the order"),
        (lambda: frequency_table(np.eye(3), [2, 2]), "2 entries for 3 columns"),
        (lambda: frequency_table(np.eye(3), {"height": 2}), "height"),
        (lambda: frequency_table(np.eye(3), 2.5), "number of bins"),
        (lambda: frequency_table(np.eye(2), [[1, 0], None]), "increasing"),
        (lambda: frequency_table(np.eye(3), 1000), "1,000,000,000 cells"),
    ],
)
def test_bad_requests_say_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_very_uneven_tables_are_fitted_or_refused_but_never_misfitted():
    rng, refusals = np.random.default_rng(0), []
    for _ in range(25):
        table = rng.poisson(1, (3, 3, 3, 3)) * np.exp(4 * rng.normal(size=(3, 3, 3, 3)))
        expected = fit_loglinear(table, 2, "ipf").fitted
        try:
            assert_allclose(
                fit_loglinear(table, 2, "glm").fitted, expected, atol=1e-7 * table.max()
            )
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) < 10
    assert all('solver="ipf"' in message for message in refusals)
