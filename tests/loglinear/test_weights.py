"""Cell weights: their formula, what they must not depend on, and what they gain."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pdfclust import cell_weights, fit_loglinear, frequency_table
from pdfclust.loglinear.weights import has_useful_table, shifted_grid_weights


def correlated(n=300, d=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + rng.normal(size=(n, 1))


def log_gap(first, second):
    return np.abs(np.log(first / second)).mean()


@st.composite
def samples(draw):
    """Rows from tiny to moderate, heavy-tailed, and rounded or not; and a generator."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows = rng.standard_t(2, (draw(st.sampled_from([1, 2, 5, 40, 200])), draw(st.integers(3, 4))))
    return rows.round(draw(st.sampled_from([0, 1, 12]))), rng


many = settings(derandomize=True, deadline=None, max_examples=40)


@pytest.mark.parametrize(("solver", "rtol"), [("glm", 1e-6), ("ipf", 1e-2)])
def test_one_grid_gives_fitted_over_observed(solver, rtol):
    rows = correlated()
    table = frequency_table(rows)
    cells = tuple(table.indexes[name].get_indexer(rows[:, j]) for j, name in enumerate(table.dims))
    expected = fit_loglinear(table).fitted.values[cells] / table.values[cells]
    found = cell_weights(rows, n_shifts=1, solver=solver)
    assert_allclose(found, expected / expected.mean(), rtol=rtol)


def test_order_one_on_given_cuts_is_the_product_of_the_margins():
    rows = correlated()
    signs = pd.DataFrame(rows >= 0).assign(share=1 / len(rows))
    margins = [signs.groupby(j)["share"].transform("sum") for j in range(3)]
    expected = np.prod(margins, axis=0) / signs.groupby([0, 1, 2])["share"].transform("sum")
    assert_allclose(cell_weights(rows, 1, bins=[[0.0]] * 3), expected)


def test_solvers_agree_on_shifted_sparse_grids():
    rows = correlated(60, 4)
    exact = cell_weights(rows, n_shifts=4, solver="glm")
    assert_allclose(cell_weights(rows, n_shifts=4), exact, rtol=0.02)


def test_more_shifts_leave_less_to_the_seed():
    rows = correlated()
    few, lots = (
        log_gap(*(cell_weights(rows, n_shifts=count, random_state=seed) for seed in (0, 1)))
        for count in (2, 64)
    )
    assert 0 < lots < few / 4


@many
@given(samples())
def test_row_order_units_offsets_and_constant_columns_do_not_matter(sample):
    rows, rng = sample
    expected, order = cell_weights(rows), rng.permutation(len(rows))
    assert (expected > 0).all()
    assert expected.mean() == pytest.approx(1)
    changed = (rows[order] + 1e4) * 10.0 ** rng.integers(-150, 150, rows.shape[1])
    changed = np.insert(changed, 1, 1e9 + 0.1, axis=1)
    assert_allclose(cell_weights(changed), expected[order], rtol=1e-8)


@many
@given(samples())
def test_sample_weights_are_frequencies_of_any_total(sample):
    rows, rng = sample
    counts = np.r_[1, rng.integers(0, 4, len(rows) - 1)]
    found = cell_weights(rows, sample_weight=counts)
    assert_allclose(found.repeat(counts), cell_weights(rows.repeat(counts, axis=0)), rtol=1e-8)
    assert_allclose(cell_weights(rows, sample_weight=counts * 1e6), found, rtol=1e-8)


def test_coding_of_categories_does_not_matter():
    rows = correlated()
    codes = np.digitize(rows[:, 0], [-1, 0, 1])
    named = pd.DataFrame(rows).assign(kind=np.array(["c", "a", "d", "b"])[codes])
    numbered = np.c_[rows, codes**5]
    assert_allclose(cell_weights(named), cell_weights(numbered, discrete_features=[3]), rtol=1e-8)


def test_threads_do_not_matter_and_inputs_are_left_alone():
    rows, weights = correlated(30_000, 5), np.ones(30_000)
    rows.flags.writeable = weights.flags.writeable = False
    one, three = (shifted_grid_weights(rows, weights, 2, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one, three)


def test_how_remote_a_value_is_does_not_matter():
    near, far = correlated(), correlated()
    near[0], far[0] = 10, 1e300
    assert_array_equal(cell_weights(far), cell_weights(near))


def test_a_column_of_nearly_all_zeros_keeps_its_bins():
    rows = correlated()
    rows[3:, 0] = 0
    assert frequency_table(rows).shape[0] > 1


@pytest.mark.parametrize("state", [None, np.random.RandomState(0), np.random.default_rng(0)])
def test_every_kind_of_random_state_gives_new_shifts_each_time(state):
    first, second = (cell_weights(correlated(), random_state=state) for _ in range(2))
    assert 0 < log_gap(first, second) < 0.2


def test_useful_tables():
    rows, ones = correlated(d=7), np.ones(300)
    assert has_useful_table(rows[:, :3], ones, 2)
    assert not has_useful_table(rows[:, :2], ones, 2)
    assert not has_useful_table(np.c_[rows[:, :2], ones], ones, 2)
    assert not has_useful_table(rows, np.eye(300)[5], 2)
    assert not has_useful_table(rows, ones, 2, max_cells=1000)
    assert has_useful_table(np.sign(rows), ones, 2, discrete=np.full(7, True), max_cells=1000)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (correlated(d=2), {}, "at least 3 columns"),
        (correlated(120, 400), {}, "fewer columns"),
        (correlated(d=15), {"order": 7}, "Lower the order"),
        (correlated(), {"n_shifts": 0}, "n_shifts"),
        (correlated(), {"solver": "newton"}, "solver"),
        ([[0, 1, 2], [3, np.nan, 5]], {}, "'x1'.*row 1"),
    ],
)
def test_bad_requests_say_what_is_wrong(rows, options, message):
    with pytest.raises(ValueError, match=message):
        cell_weights(rows, **options)


@many
@given(samples(), st.sampled_from([3, 10, 100]))
def test_wildly_unequal_sample_weights_give_usable_weights(sample, spread):
    rows, rng = sample
    given_weights = np.exp(spread * rng.normal(size=len(rows)))
    found = cell_weights(rows, sample_weight=given_weights)
    assert (np.isfinite(found) & (found > 0)).all()
    assert np.average(found, weights=given_weights) == pytest.approx(1)
