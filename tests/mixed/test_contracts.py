"""The contracts and hard inputs that all the estimators for mixed tables share."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from pdfclust import (
    KDE,
    DensityClassifier,
    DensityRegressor,
    JitteredDensity,
    LocalLinearRegressor,
    VineKDE,
)

pytestmark = pytest.mark.filterwarnings("ignore:The columns", "error::RuntimeWarning")

NOISELESS = [JitteredDensity(), DensityClassifier(), DensityRegressor(), LocalLinearRegressor()]
JITTERED = [
    JitteredDensity(KDE(), n_jitters=2),
    DensityClassifier(KDE(), n_jitters=2),
    DensityClassifier(VineKDE(), n_jitters=1),
    DensityRegressor(KDE(), n_jitters=2),
    LocalLinearRegressor(n_jitters=2),
]
each_model = pytest.mark.parametrize("model", NOISELESS + JITTERED, ids=repr)

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": rng.normal(size=120),
        "count": rng.poisson(2, 120),
        "flag": rng.random(120) < 0.4,
        "size": pd.Categorical(rng.choice(["S", "M", "L"], 120), ["S", "M", "L", "XL"], True),
        "colour": rng.choice(["red", "green", "blue"], 120),
    }
)
Y = np.asarray(np.sin(2 * TABLE.x) + (TABLE.colour == "red") + 0.3 * rng.normal(size=120))


def fit(model, X=TABLE, y=Y, **options):
    return clone(model).fit(X, y > 0.3 if isinstance(model, DensityClassifier) else y, **options)


def answer(model, X=TABLE):
    for method in ("score_samples", "predict_proba", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(X)


def assert_much_the_same(found, expected):
    """Other noise moves a small fit, but a collapsed or a blurred one changes its whole spread."""
    assert np.abs(found - expected).mean() < 0.7 * expected.std()
    assert 0.6 < found.std() / expected.std() < 1.6


def exceptions(model):
    if isinstance(model, DensityClassifier) and model.estimator is not None:
        reason = "a DataFrame's integer columns are discrete and get noise; an array's do not"
        return {"check_classifier_data_not_an_array": reason}
    return {}


@parametrize_with_checks(NOISELESS + JITTERED, expected_failed_checks=exceptions)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_model
def test_weights_equal_repeated_rows_in_any_order(model):
    weights = np.random.default_rng(1).integers(0, 4, 120)
    rows = np.random.default_rng(2).permutation(np.arange(120).repeat(weights))
    repeated = fit(model, TABLE.iloc[rows], Y[rows])
    assert_allclose(answer(fit(model, sample_weight=weights)), answer(repeated), atol=1e-8)


def test_survey_weights_are_not_taken_for_ties():
    column = TABLE[["x"]]
    plain = JitteredDensity().fit(column).bandwidth_
    weighted = JitteredDensity().fit(column, sample_weight=np.full(120, 10_000)).bandwidth_
    assert_allclose(weighted, plain, rtol=0.05)


@each_model
def test_survey_weights_do_not_shatter_the_estimate(model):
    weights = np.random.default_rng(1).uniform(9_000, 11_000, 120)
    plain = answer(fit(model))
    for given in (weights, np.rint(weights), weights / weights.sum()):
        assert_much_the_same(answer(fit(model, sample_weight=given)), plain)


@each_model
def test_the_coding_of_categories_changes_nothing(model):
    expected = answer(fit(model))
    for codes in ({"red": "a", "green": "c", "blue": "b"}, {"red": 5, "green": -1, "blue": 70}):
        recoded = TABLE.assign(colour=TABLE.colour.map(codes).astype("category"))
        assert_allclose(answer(fit(model, recoded), recoded), expected, atol=1e-6)


@each_model
def test_an_unseen_level_gets_one_finite_answer_whatever_its_name(model):
    fitted = fit(model)
    pink, grey = (answer(fitted, TABLE.assign(colour=name)) for name in ("pink", "grey"))
    assert np.isfinite(pink).all()
    assert_array_equal(pink, grey)
    with pytest.raises(ValueError, match=r"'size' holds 'XS'"):
        answer(fitted, TABLE.assign(size="XS"))


@each_model
@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), (1e-6, 0), (1e170, 0)])
def test_units_and_offsets_do_not_matter(model, scale, offset):
    moved = TABLE.assign(x=TABLE.x * scale + offset, count=TABLE["count"] + int(offset))
    jacobian = np.log(scale) if isinstance(model, JitteredDensity) else 0
    assert_allclose(answer(fit(model, moved), moved) + jacobian, answer(fit(model)), atol=5e-3)


@each_model
def test_a_far_query_is_finite_and_leaves_its_batch_alone(model):
    fitted, batch = fit(model), pd.concat([TABLE[:5], TABLE[:1].assign(x=1e4, count=10_000)])
    found = answer(fitted, batch)
    assert np.isfinite(found).all()
    assert_allclose(found[:5], answer(fitted)[:5], atol=1e-10)
    if found.ndim == 2:
        assert_allclose(found.sum(axis=1), 1)


@each_model
def test_a_remote_row_leaves_the_rest_much_as_it_was(model):
    table, plain = pd.concat([TABLE, TABLE[:1].assign(x=9999.0)]), answer(fit(model))
    found = answer(fit(model, table, np.r_[Y, Y[0]]))
    assert_much_the_same(found, plain)


@each_model
@pytest.mark.parametrize(
    "table",
    [
        TABLE.assign(fixed=1e9 + 0.1, one_count=3, one_level="same"),
        TABLE.assign(copy=TABLE.x, total=TABLE.x + TABLE["count"]),
        TABLE.assign(x=np.where(TABLE.x > 0.8, TABLE.x, 0)),
        TABLE.assign(count=TABLE["count"] * 10**7),
        TABLE.drop(columns="x"),
        TABLE[["colour"]],
        TABLE[:3],
    ],
    ids=["constant", "collinear", "mostly zeros", "huge counts", "discrete", "nominal", "3 rows"],
)
def test_awkward_tables_give_finite_answers(model, table):
    y = np.r_[-1, 1, Y[2 : len(table)]]
    assert np.isfinite(answer(fit(model, table, y), table)).all()


@pytest.mark.parametrize("model", NOISELESS[:3], ids=repr)
def test_400_columns_do_not_overflow(model):
    X = np.random.default_rng(0).normal(size=(120, 400))
    assert np.isfinite(answer(fit(model, X), X + 0.5)).all()


@each_model
def test_bad_tables_are_named(model):
    with pytest.raises(ValueError, match=r"'colour'.*row 7"):
        fit(model, TABLE.assign(colour=TABLE.colour.where(TABLE.index != 7)))
    with pytest.raises(ValueError, match=r"'id' has 360 levels"):
        fit(model, pd.concat([TABLE] * 3).assign(id=[f"n{i}" for i in range(360)]), np.tile(Y, 3))
    with pytest.raises(ValueError, match="same order"):
        answer(fit(model), TABLE[TABLE.columns[::-1]])
    with pytest.raises(ValueError, match="shade"):
        answer(fit(model), TABLE.rename(columns={"colour": "shade"}))


@each_model
def test_refits_and_pickles_equal_a_fresh_fit_and_inputs_stay(model):
    X = np.column_stack([TABLE.x, TABLE["count"]])
    original, model = X.copy(), clone(model).set_params(discrete_features=[1])
    expected = answer(fit(model, X), X)
    target = Y > 0.3 if isinstance(model, DensityClassifier) else Y
    refitted = model.fit(X[::2] * 3, target[::2]).fit(X, target)
    assert_array_equal(answer(pickle.loads(pickle.dumps(refitted)), X), expected)
    assert_array_equal(X, original)
