import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from scipy.special import logsumexp

from pdfclust.density.kernels import KERNELS, log_kernel_sum, visit_shares

LAWS = {"gaussian": stats.norm(), "t7": stats.t(7), "epanechnikov": stats.beta(2, 2, -1, 2)}
each_kernel = pytest.mark.parametrize("kernel", list(LAWS))


def naive(queries, centres, weights, bandwidth, kernel="gaussian", factors=None):
    widths = np.outer(np.ones(len(centres)) if factors is None else factors, bandwidth)
    terms = LAWS[kernel].logpdf((queries[:, None] - centres) / widths) - np.log(widths)
    return logsumexp(terms.sum(axis=2), b=weights, axis=1)


def problem(n_queries, n_centres, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(n_queries, n_columns)) * 1.5,
        rng.normal(size=(n_centres, n_columns)),
        rng.lognormal(size=n_centres),
        rng.uniform(0.2, 1.5, n_columns),
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(list(LAWS)), st.integers(1, 1200), st.integers(1, 7), st.booleans())
def test_matches_the_formula(kernel, n_centres, n_columns, adaptive):
    arrays = problem(9, n_centres, n_columns, n_centres)
    factors = np.random.default_rng(1).lognormal(0, 0.5, n_centres) if adaptive else None
    found = log_kernel_sum(*arrays, kernel=kernel, factors=factors)
    assert_allclose(found, naive(*arrays, kernel, factors), rtol=1e-12, atol=1e-11)


@each_kernel
def test_400_columns_do_not_overflow(kernel):
    queries, centres, weights, _ = problem(5, 120, 400)
    bandwidth = np.full(400, 9.0 if kernel == "epanechnikov" else 0.01)
    arrays = np.vstack([queries, centres[:3]]), centres, weights, bandwidth
    found = log_kernel_sum(*arrays, kernel=kernel)
    assert np.isfinite(found).all()
    assert_allclose(found, naive(*arrays, kernel), rtol=1e-12)


@pytest.mark.parametrize("kernel", ["gaussian", "t7"])
def test_far_queries_stay_finite(kernel):
    _, *rest = problem(1, 700, 2)
    far = np.array([[1e4, 0], [-1e30, 1e30], [1e308, -1e308]])
    found = log_kernel_sum(far, *rest, kernel=kernel)
    assert np.isfinite(found).all()
    assert_allclose(found[:2], naive(far[:2], *rest, kernel), rtol=1e-12)


@pytest.mark.parametrize("unit", [1.0, 2.0**-600, 2.0**600])
def test_offsets_and_units_cost_no_precision(unit):
    queries, centres, weights, bandwidth = problem(20, 300, 3)
    queries, centres = queries + 1.7e9, centres + 1.7e9
    found = log_kernel_sum(queries * unit, centres * unit, weights, bandwidth * unit)
    assert_allclose(found + 3 * np.log(unit), naive(queries, centres, weights, bandwidth), 0, 1e-11)


@each_kernel
@pytest.mark.parametrize("rtol", [0.0, 1e-3])
def test_a_row_ignores_its_batch_and_the_threads(kernel, rtol):
    queries, *rest = problem(2000, 3000, 3)
    whole = log_kernel_sum(queries, *rest, kernel=kernel, rtol=rtol, n_jobs=2)
    assert_array_equal(whole, log_kernel_sum(queries, *rest, kernel=kernel, rtol=rtol, n_jobs=1))
    assert_array_equal(
        whole[77:78], log_kernel_sum(queries[77:78], *rest, kernel=kernel, rtol=rtol)
    )


def test_zero_weights_drop_out():
    queries, centres, weights, bandwidth = problem(5, 40, 2)
    weights[::2] = 0
    found = log_kernel_sum(queries, centres, weights, bandwidth)
    assert_allclose(found, naive(queries, centres[1::2], weights[1::2], bandwidth))
    assert np.isneginf(log_kernel_sum(queries, centres, 0 * weights, bandwidth)).all()


@each_kernel
def test_kernel_table_describes_one_law(kernel):
    shape, law, z = KERNELS[kernel], LAWS[kernel], np.linspace(-4, 4, 41)
    assert_allclose(shape.pdf(z), law.pdf(z), atol=1e-14)
    assert_allclose(shape.cdf(z), law.cdf(z), atol=1e-14)
    assert 2 * law.sf(shape.reach) < 1e-7
    assert stats.kstest(shape.draw(np.random.default_rng(0), (5000,)), law.cdf).pvalue > 0.01

    def canonical(law):
        return (
            integrate.quad(lambda x: law.pdf(x) ** 2, *law.support())[0] / law.var() ** 2
        ) ** 0.2

    assert shape.width == pytest.approx(canonical(law) / canonical(stats.norm()), abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from(list(LAWS)),
    st.integers(1, 5),
    st.sampled_from([1e-8, 1e-3, 0.3]),
    st.sampled_from([0.01, 0.1, 1.0]),
    st.booleans(),
)
def test_rtol_bounds_the_error(kernel, n_columns, rtol, scale, adaptive):
    queries, centres, weights, bandwidth = problem(200, 6000, n_columns)
    centres[:2000], queries[0] = np.round(centres[:2000]), 1e4
    arrays = queries, centres, weights**4, bandwidth * scale
    factors = np.random.default_rng(1).lognormal(0, 0.7, 6000) if adaptive else None
    exact = log_kernel_sum(*arrays, kernel=kernel, factors=factors)
    found = log_kernel_sum(*arrays, kernel=kernel, factors=factors, rtol=rtol)
    assert_allclose(found, exact, rtol=1e-13, atol=np.log1p(rtol) + 1e-12)


def test_rtol_skips_kernels():
    queries, centres, weights, bandwidth = problem(200, 6000, 2)
    arrays = queries, centres, weights, bandwidth / 4
    assert (log_kernel_sum(*arrays) - log_kernel_sum(*arrays, rtol=0.1)).max() > 1e-6


def test_too_many_pairs_are_refused():
    rows = np.zeros((600_000, 1))
    with pytest.raises(ValueError, match=r"600,000 x 600,000 is past the limit.*rtol"):
        log_kernel_sum(rows, rows, np.ones(len(rows)), np.ones(1))


def test_shares_leave_out_part_of_the_own_row():
    _, centres, weights, bandwidth = problem(1, 700, 2)
    kept, shares, log_sums = np.tile([0, 0.5], 350), np.empty((700, 700)), np.empty(700)

    def visit(rows, found, sums):
        shares[rows], log_sums[rows] = found, sums

    visit_shares(visit, centres, centres, weights, bandwidth, own=(np.arange(700), kept))
    terms = weights * np.exp(-0.5 * (((centres[:, None] - centres) / bandwidth) ** 2).sum(axis=2))
    terms[np.diag_indices(700)] *= kept
    assert_allclose(shares * np.exp(log_sums)[:, None], terms, rtol=1e-11, atol=1e-50)
    assert_allclose(shares.sum(axis=1), 1)
