import re

import numpy as np
import pandas as pd
import pytest

from pdfclust import PDFCluster
from pdfclust.diagnostics import summary
from pdfclust.plot import report
from pdfclust.plot.markup import number


@pytest.fixture(scope="module")
def fitted():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["<b>$x", "size"])
    X.iloc[100:, 0] += 8
    X["kind"] = np.repeat(["<script>", "a&b"], 100)
    return PDFCluster(2).fit(X), X


def test_summary_totals_the_weights(fitted):
    model, weights = fitted[0], np.arange(200.0)
    expected = pd.Series(weights).groupby(model.labels_).sum()
    assert summary(model, weights)["size"].tolist() == expected.tolist()


def test_names_and_categories_stay_text(fitted):
    page = report(*fitted)
    assert "&lt;script&gt;" in page and "&lt;b&gt;$x" in page
    assert "<script>" not in page and "<b>" not in page
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/png"] * 6


def test_other_rows_are_refused(fitted):
    with pytest.raises(ValueError, match="fitted on 200"):
        report(fitted[0], fitted[1][:50])


B = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0, 0], [8, 0]], 100, axis=0)
HARD = {
    "one row": (np.ones((1, 2)), None),
    "equal rows": (np.ones((20, 3)), None),
    "constant column and offset": (np.c_[B + 1.7e9, np.full(200, 1e9 + 0.1)], None),
    "one group and a stray": (np.r_[B[:100, :1], [[9999]]], None),
    "categories alone": (pd.DataFrame({"名": list("ab") * 50, "on": [True, False] * 50}), None),
    "zero weights": (
        pd.DataFrame(B, columns=["x", "y"]).assign(
            cluster=["unseen", *"a" * 199], count=np.arange(200) % 5
        ),
        np.arange(200) % 3,
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", HARD)
def test_hard_inputs(case):
    X, weights = HARD[case]
    model = PDFCluster(background=True).fit(X, sample_weight=weights)
    page = report(model, X, sample_weight=weights)
    size = np.sum((model.labels_ == 0) * (1 if weights is None else weights))
    assert f"</td><td>{size}</td>" in page and not re.search(r">(nan|None|inf)<", page)


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (1.23456, 1, "1.23"),
        (1.7e9 + 0.126, 4, "1,700,000,000.13"),
        (-1e-9, 1, "0.00"),
        (52345.6, 2e4, "52,346"),
        (1.2345e-20, 1e-20, "1.23e-20"),
        (1e9 + 0.1, 0, "1000000000.1"),
    ],
)
def test_digits_follow_the_spread(value, spread, text):
    assert number(value, spread) == text
