"""Rows with gaps, in a fit, in every prediction, and in what explains them."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from folders import FIXTURES
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, norm
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import get_tags

from pdfclust import KDE, PDFCluster, density_silhouette, diagnostics, load, plot, save
from pdfclust.cluster.mixture import fit_mixture
from pdfclust.diagnostics.silhouette import _log_marginal_sum
from pdfclust.io import fit_dask, predict_dask

seeded = settings(derandomize=True, deadline=None, max_examples=10)
seeds = st.integers(0, 10**6)


def holed(X, share=0.25, seed=0):
    is_gap = np.random.default_rng(seed).random(X.shape) < share
    return X.mask(is_gap) if isinstance(X, pd.DataFrame) else np.where(is_gap, np.nan, X)


def groups(n=1500, d=5, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    means = 5 * np.eye(3, d) + rng.normal(0, 0.5, (3, d))
    return means[truth] + rng.normal(size=(n, d)), truth, means


def mixed(n=500, seed=0):
    X, truth, _ = groups(n, 3, seed)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(X, columns=["x", "y", "z"]).assign(
        kind=pd.Categorical(np.where(rng.random(n) < 0.9, truth, 3)),
        plan=np.array(["a", "b", "c"])[np.where(rng.random(n) < 0.8, truth, 0)],
        flag=pd.array(rng.random(n) < 0.2 + 0.6 * (truth == 1), "boolean"),
        visits=pd.array(rng.poisson(2 + 3 * truth), "Int64"),
        grade=pd.Categorical.from_codes(rng.binomial(2, 0.5, n), ["C", "B", "A"], True),
    )
    return holed(frame, seed=seed), truth


@pytest.mark.parametrize("d", [3, 6, 60])
def test_labels_are_nearly_those_of_the_true_posterior(d):
    X, truth, means = groups(d=d)
    X = holed(X)
    log_joint = np.nansum(norm.logpdf(X[:, None], means), axis=2) + np.log([0.5, 0.3, 0.2])
    best = adjusted_rand_score(truth, log_joint.argmax(axis=1))
    assert adjusted_rand_score(truth, PDFCluster().fit_predict(X)) > best - 0.04


def test_modes_are_central_and_the_trees_rows_lie_in_their_own_clusters():
    X, _, means = groups(d=3)
    model = PDFCluster().fit(holed(X, 0.4))
    assert np.abs(model.modes_[:, None] - means).max(axis=2).min(axis=1).max() < 1.2
    leaves = [model.tree_.nodes[node] for node in model.tree_ if not model.tree_.out_degree(node)]
    assert [model.labels_[leaf["mode"]] for leaf in leaves] == [leaf["label"] for leaf in leaves]


def test_gaps_do_not_join_curved_clusters():
    X, truth = make_moons(1500, noise=0.06, random_state=0)
    X = holed(X, 0.2)
    whole = ~np.isnan(X).any(axis=1)
    assert adjusted_rand_score(truth[whole], PDFCluster().fit_predict(X)[whole]) > 0.95


@pytest.mark.parametrize("pattern", ["random", "two sources", "by value", "empty rows"])
def test_gaps_make_no_clusters(pattern):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4)) + rng.normal(size=(2000, 1))
    if pattern == "random":
        X = holed(X, 0.4)
    elif pattern == "two sources":
        X[:1000, 0] = X[1000:, 3] = np.nan
    elif pattern == "by value":
        X[X[:, 0] > 0.5, 1:3] = np.nan
    else:
        X[:800] = np.nan
    assert PDFCluster().fit(X).n_clusters_ == 1


def test_a_model_of_whole_rows_is_less_sure_the_less_it_is_told():
    X, _, _ = groups()
    model = PDFCluster().fit(X)
    sureness = [model.predict_proba(holed(X, share)).max(axis=1).mean() for share in (0, 0.3, 0.7)]
    assert sureness[0] > sureness[1] > sureness[2] + 0.1
    for n_clusters in (3, 2, 5):
        shares = np.bincount(model.cut(n_clusters).labels_) / len(X)
        assert_allclose(model.predict_proba(np.full((1, 5), np.nan)), [shares])
        assert model.predict(np.full((1, 5), np.nan)) == shares.argmax()


@pytest.mark.filterwarnings("error")
def test_a_column_that_is_constant_in_one_group():
    X, truth, _ = groups()
    X[truth == 0, 4] = 0.1
    X[:, 0] = holed(X[:, 0], 0.1)
    assert adjusted_rand_score(truth, PDFCluster().fit_predict(X)) > 0.9


def test_masked_values_are_missing():
    X = groups(300)[0]
    model, is_gap = PDFCluster().fit(X), np.isnan(holed(X))
    assert_array_equal(
        model.predict_proba(np.ma.array(X, mask=is_gap)), model.predict_proba(holed(X))
    )


def test_a_gap_in_a_column_that_does_not_count_changes_nothing():
    frame = pd.DataFrame(groups(400)[0]).assign(same=1.0, region=list("nsew") * 100)
    model = PDFCluster().fit(frame.rename(columns=str))
    lacking = frame.assign(same=np.nan, region=None).rename(columns=str)
    assert_array_equal(model.predict_proba(lacking), model.predict_proba(frame.rename(columns=str)))


def test_empty_rows_and_columns_leave_the_fit_as_it_was():
    X = groups(400)[0]
    padded = np.pad(X, ((0, 50), (0, 1)), constant_values=np.nan)
    assert_array_equal(PDFCluster().fit_predict(padded)[:400], PDFCluster().fit_predict(X))
    with pytest.raises(ValueError, match="Every value of the rows is missing"):
        PDFCluster().fit(padded[400:])


@seeded
@given(seeds, st.booleans())
def test_contracts(seed, background):
    frame, rng = mixed(250, seed)[0], np.random.default_rng(seed)
    before, counts = frame.copy(), rng.integers(0, 3, 250)
    model = PDFCluster(background=background).fit(frame, sample_weight=counts)
    pd.testing.assert_frame_equal(frame, before)
    rows = rng.permutation(np.arange(250).repeat(counts))
    other = frame.iloc[rows, rng.permutation(8)].assign(x=lambda f: 1000 * f["x"] - 7)
    assert_array_equal(PDFCluster(background=background).fit_predict(other), model.labels_[rows])
    assert_allclose(model.log_density_, model.score_samples(frame), atol=2e-3)
    assert not pd.isna(model.modes_).any()
    for n_clusters in (None, 2):
        shares, labels = model.cut(n_clusters).predict_proba(frame), model.labels_
        assert_array_equal(model.predict(frame), labels)
        assert_array_equal(shares.argmax(axis=1)[labels >= 0], labels[labels >= 0])
        assert_array_equal(model.predict_proba(frame[7:8]), shares[7:8])


@seeded
@given(seeds, st.integers(1, 12), st.integers(1, 3), st.floats(0, 0.9))
def test_any_small_table_gets_labels(seed, n, d, share):
    X = holed(np.random.default_rng(seed).integers(0, 4, (n, d + 1)).astype(float), share, seed)
    X[0, 0] = 1
    model = PDFCluster(discrete_features={d: "nominal"}).fit(X)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.score_samples(X)).all()


@pytest.mark.parametrize("d", [1, 4, 30])
def test_the_mixture_agrees_with_scipy(d):
    rng = np.random.default_rng(d)
    X, no_cells = rng.normal(size=(300, d)) @ rng.normal(size=(d, d)), np.empty((300, 0), np.int64)
    mixture = fit_mixture(X, no_cells, 1, np.arange(300) % 2, np.ones(300))
    queries = holed(X[:20], 0.4)
    log_joint, factors = mixture.explain(queries, no_cells[:20])
    expected = mixture.expect(factors, np.ones(20, np.int64))
    mean, loadings = mixture.mean[:, 1], mixture.loadings[..., 1]
    covariance = loadings @ loadings.T + np.diag(mixture.noise[:, 1])
    for row, seen in enumerate(~np.isnan(queries)):
        if seen.any():
            own = covariance[np.ix_(seen, seen)]
            density = multivariate_normal(mean[seen], own).logpdf(queries[row, seen])
            assert log_joint[row, 1] == pytest.approx(np.log(0.5) + density)
            pull = np.linalg.solve(own, queries[row, seen] - mean[seen])
            assert_allclose(expected[row, ~seen], (mean + covariance[:, seen] @ pull)[~seen])


def test_saved_models_take_gaps(tmp_path):
    frame = mixed()[0].assign(unknown=pd.Categorical([None] * 500))
    model = PDFCluster().fit(frame)
    save(model, tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict_proba(frame), model.predict_proba(frame))
    assert_array_equal(load(tmp_path / "m").cut(2).labels_, model.cut(2).labels_)
    old = load(FIXTURES / "model_v1_cluster.model")
    modes = pd.DataFrame(old.modes_, columns=old.feature_names_in_).assign(x=np.nan)
    assert old.predict(modes).tolist() == list(range(old.n_clusters_))


def test_dask_gives_the_labels_of_fit():
    frame = mixed()[0]
    partitioned = dd.from_pandas(frame, npartitions=3)
    labels = predict_dask(fit_dask(PDFCluster(), partitioned), partitioned).compute()
    assert_array_equal(labels, PDFCluster().fit_predict(frame))


def test_only_the_default_recipe_claims_to_take_gaps():
    claims = [
        get_tags(m).input_tags.allow_nan for m in (PDFCluster(), PDFCluster.published(), KDE())
    ]
    assert claims == [True, False, False]


def test_a_profile_uses_the_values_that_each_column_has():
    frame, truth = mixed()
    frame.loc[truth == 2, "y"] = np.nan
    table = diagnostics.profile(frame, truth).set_index(["column", "cluster"]).sort_index()
    assert_allclose(table.loc["y", "inside"], frame["y"].groupby(truth).mean())
    assert table.loc[("y", 2), "effect"] == 0
    seen = frame["plan"].notna()
    alone = diagnostics.profile(frame.loc[seen, ["plan"]], truth[seen])
    assert_allclose(table.loc["plan", "effect"], alone["effect"])


def test_the_silhouette_of_a_row_comes_from_its_own_columns():
    rng = np.random.default_rng(0)
    centres, queries, widths = (
        rng.normal(size=(30, 3)),
        holed(rng.normal(size=(40, 3))),
        [1, 2, 3.0],
    )
    kernels = np.exp(np.nansum(norm.logpdf(queries[:, None], centres, widths), axis=2))
    found = _log_marginal_sum(queries, centres, np.full(30, 1 / 30), np.array(widths))
    assert_allclose(found, np.log(kernels.mean(axis=1)), atol=1e-12)
    X, truth, _ = groups()
    X[::2, :3] = np.nan
    firmness = density_silhouette(X, truth)
    assert firmness[::2].mean() < firmness[1::2].mean() / 3


def test_diagnostics_and_plots_take_gaps():
    frame = mixed(900)[0]
    model = PDFCluster().fit(frame)
    assert diagnostics.stability(model, frame, n_resamples=2).clusters["jaccard"].min() > 0.8
    X = holed(groups(d=3)[0], 0.15)
    scores = [diagnostics.valley_score(PDFCluster(k).fit(X), X) for k in (1, 3, 6)]
    assert np.argmax(scores) == 1
    ax = plot.pairs(model, frame, columns=["x", "y"], ax=Figure().subplots())
    n_drawn = sum(
        np.isfinite(dots.get_offsets().filled(np.nan)).all(1).sum() for dots in ax.collections
    )
    assert n_drawn == len(frame[["x", "y"]].dropna())
    page = plot.report(model, frame)
    assert f"other columns: {(frame.isna().any(axis=1) & frame.notna().any(axis=1)).sum()}." in page
    assert ">nan<" not in page
