import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from pdfclust import KDE

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 3)) * [1, 100, 0.01] + [0, 1.7e9, 0]
WEIGHTS = rng.lognormal(size=300)


def marginal(kde, columns, axes):
    """The marginal density from its definition, a kernel at a time."""
    law = {"gaussian": stats.norm(), "t7": stats.t(7), "epanechnikov": stats.beta(2, 2, -1, 2)}
    factors, parts = 1 if kde.factors_ is None else kde.factors_, []
    if len(columns) == 2 and kde.shape_ is not None:
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) / kde.bandwidth_[columns]
        root, centres = kde.shape_[columns], (kde.centres_ / kde.bandwidth_)[:, columns]
        widths = np.broadcast_to(factors, len(centres))
        laws = (
            stats.multivariate_normal(c, a * a * root @ root.T)
            for c, a in zip(centres, widths, strict=True)
        )
        total = sum(w * own.pdf(points) for w, own in zip(kde.weights_, laws, strict=True))
        return total / kde.bandwidth_[columns].prod()
    for j, axis in zip(columns, axes, strict=True):
        width = kde.bandwidth_[j] * factors
        parts.append(law[kde.kernel].pdf((axis[:, None] - kde.centres_[:, j]) / width) / width)
    return parts[0] @ kde.weights_ if len(parts) == 1 else parts[0] * kde.weights_ @ parts[1].T


@pytest.mark.parametrize("kernel", ["gaussian", "t7", "epanechnikov"])
@pytest.mark.parametrize("adaptivity", [0, 0.5])
@pytest.mark.parametrize(("columns", "n_points"), [([1], None), ([2, 0], (120, 150))])
def test_grid_matches_the_marginal(kernel, adaptivity, columns, n_points):
    kde = KDE(kernel=kernel, adaptivity=adaptivity).fit(X, sample_weight=WEIGHTS)
    axes, density = kde.grid(columns, n_points)
    expected = marginal(kde, columns, axes)
    assert_allclose(
        density, expected, atol=(0.02 if kernel == "epanechnikov" else 0.012) * expected.max()
    )
    assert density.min() >= 0


@pytest.mark.parametrize("reach", [0.5, 1e-4])
def test_rows_outside_the_limits_still_count(reach):
    kde = KDE().fit(X)
    axes, density = kde.grid([0, 2], 40, np.outer([1, 0.01], [-reach, reach]))
    assert_allclose(density, marginal(kde, [0, 2], axes), rtol=0.01)


def test_a_coarse_grid_keeps_the_mass():
    (axis,), density = KDE().fit(np.r_[X[:, 0], 9999][:, None]).grid(limits=(-20, 10_020))
    assert density.sum() * (axis[1] - axis[0]) == pytest.approx(1)


def test_levels_of_one_kernel_are_the_normal_ones():
    kde, probabilities = KDE([1, 3]).fit([[0, 0]]), np.array([0.25, 0.5, 0.95])
    expected = (1 - probabilities) / (2 * np.pi * 3)
    assert_allclose(kde.grid().density_levels(probabilities), expected, rtol=0.02)
    assert_allclose(np.exp(kde.log_density_levels(probabilities)), expected, rtol=0.06)
    assert kde.grid(limits=[(-1, 1), (-1, 1)]).density_levels(0.9) == 0


def test_regions_hold_their_probability():
    kde = KDE(adaptivity=0.5).fit(X)
    scores = kde.score_samples(kde.sample(20_000, random_state=5))
    held = (scores[:, None] >= kde.log_density_levels([0.5, 0.9])).mean(axis=0)
    assert_allclose(held, [0.5, 0.9], atol=0.015)


def test_columns_by_name_and_bad_requests():
    kde = KDE().fit(pd.DataFrame(X, columns=["u", "v", "w"]))
    assert_array_equal(kde.grid("w").density, kde.grid(-1).density)
    for arguments, message in [
        ((), "one or two"),
        ((["u", 0],), "different"),
        (("z",), "'z', which is not among"),
        (("u", 1), "n_points"),
        (("u", 50, (2, 1)), "limits"),
    ]:
        with pytest.raises(ValueError, match=message):
            kde.grid(*arguments)
    with pytest.raises(ValueError, match="from 0 to 1"):
        kde.log_density_levels(95)
