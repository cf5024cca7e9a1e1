import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from pdfclust import PDFCluster
from pdfclust.diagnostics import summary
from pdfclust.plot import mode_strengths, report, tree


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


def test_each_cluster_is_marked(fitted):
    marked = mode_strengths(fitted[0], ax=Figure().subplots()).lines[0].get_ydata()
    assert sorted(marked) == sorted(fitted[0].strengths_)


def test_the_tree_numbers_each_cluster(fitted):
    ax = tree(fitted[0], ax=Figure().subplots())
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1"]


def test_names_and_categories_stay_text(fitted):
    page = report(*fitted)
    assert "&lt;script&gt;" in page and "&lt;b&gt;$x" in page
    assert "<script>" not in page and "<b>" not in page


def test_other_rows_are_refused(fitted):
    with pytest.raises(ValueError, match="fitted on 200"):
        report(fitted[0], fitted[1][:50])
