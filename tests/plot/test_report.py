import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pdfclust import PDFCluster
from pdfclust.diagnostics import stability, summary
from pdfclust.diagnostics.doubts import _thinned
from pdfclust.diagnostics.phrases import number, percent
from pdfclust.plot import report


def text_of(markup):
    body = re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", markup)
    return " ".join(unescape(body).split())


def overview(page):
    """The cells of each cluster's line in the first table."""
    lines = re.findall(r"(?s)<tr>(.*?)</tr>", page[: page.index("</table>")])[1:]
    return [[text_of(cell) for cell in re.findall(r"(?s)<t[hd].*?</t[hd]>", at)] for at in lines]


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
    assert set(re.findall(r'(?:src|href)="(.{8})', page)) == {"data:ima", "#cluster"}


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
    assert model.n_clusters_ == 1 or overview(page)[0][1].startswith(f"{size} ")
    assert not re.search(r"\b(nan|None|inf)\b", text_of(page))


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


def test_only_all_and_none_are_100_and_0_percent():
    shares = [0, 1e-4, 0.004, 0.5, 0.996, 0.9999, 1]
    expected = ["0%", "under 0.1%", "0.4%", "50%", "99.6%", "over 99.9%", "100%"]
    assert list(map(percent, shares)) == expected


@pytest.fixture(scope="module")
def customers():
    rng, group = np.random.default_rng(1), np.repeat([0, 1], [1800, 1200])
    table = pd.DataFrame(
        {
            "spend": rng.normal(500 + 900 * group, 100).round(),
            "age": rng.normal(45 + 0.5 * group, 10),
            "degree": np.where(rng.random(3000) < 0.5 + 0.03 * group, "graduate", "other"),
            "plan": np.where(rng.random(3000) < 0.1 + 0.7 * group, "full", "basic"),
            "churn": (rng.random(3000) < 0.4 - 0.35 * group).astype(int),
        },
        index=[f"c{row}" for row in range(3000)],
    )
    X = table.drop(columns="churn")
    model = PDFCluster().fit(X)
    return model, table, report(model, X, describe=table["churn"])


def test_medians_and_shares_are_those_of_pandas(customers):
    model, table, page = customers
    assert len(overview(page)) == 2
    for (_, size, marks, churn, _), (_, own) in zip(
        overview(page), table.groupby(model.labels_), strict=True
    ):
        assert size == f"{len(own):,} {len(own) / 3000:.0%}"
        assert f"spend (median {own.spend.median():g}, overall {table.spend.median():g})" in marks
        plan = own.plan.mode()[0]
        shares = (own.plan == plan).mean(), (table.plan == plan).mean()
        assert "plan: {} ({:.0%}, overall {:.0%})".format(plan, *shares) in marks
        assert churn == f"1: {own.churn.mean():.0%} overall {table.churn.mean():.0%}"


def test_a_slight_difference_is_no_trait(customers):
    assert not any(re.search("age|degree", line[2]) for line in overview(customers[2]))


def test_typical_rows_are_central_members_by_their_index(customers):
    model, table, page = customers
    for label, names in enumerate(re.findall(r"Typical rows: (c\d+), (c\d+) and (c\d+)", page)):
        own = table[model.labels_ == label]
        assert (abs(own.spend[list(names)] - own.spend.median()) < 60).all()
    assert label == 1


def test_described_columns_by_name_or_by_value(customers):
    model, table, page = customers
    assert report(model, table, describe=["churn"]) == page
    assert "Columns left out: id." in report(model, table.assign(id=1), describe="churn")
    X = table.drop(columns="churn")
    with pytest.raises(ValueError, match="another index"):
        report(model, X, describe=table["churn"][::-1])
    with pytest.raises(ValueError, match="describe has 5 rows"):
        report(model, X, describe=np.ones(5))
    with pytest.raises(ValueError, match="chum"):
        report(model, table, describe=["chum"])


def test_described_text_stays_text(fitted):
    described = {'"><i>': np.repeat(["<u>", "</td>"], 100)}
    model, X = fitted
    page = report(model, X.set_axis([f"<s>{row}" for row in range(200)]), describe=described)
    assert not re.search("<[ius]>", page)
    assert '"><i>' in text_of(page) and "</td>: 100%" in text_of(page)


def test_whole_weights_give_the_figures_of_repeated_rows():
    weights = np.arange(200) % 3 + 1
    repeated = B.repeat(weights, axis=0)
    weighted = report(PDFCluster().fit(B, sample_weight=weights), B, sample_weight=weights)
    plain = report(PDFCluster().fit(repeated), repeated)
    figures = (
        [re.findall(r"[\d.]+", " ".join(line[1:3])) for line in overview(page)]
        for page in (weighted, plain)
    )
    np.testing.assert_allclose(*(np.array(own, float) for own in figures), atol=0.01)


def test_a_forced_split_is_doubtful_however_well_it_comes_back():
    X = np.random.default_rng(0).exponential(size=(2000, 2)) * [1, 0.2]
    X[:600] += 20
    model = PDFCluster(3).fit(X)
    page = report(model, X)
    assert sorted(line[-1].split()[0] for line in overview(page)) == ["doubtful"] * 2 + ["firm"]
    assert "This number was asked for. The data support 2 clusters (join" in text_of(page)
    shown = [float(line[-1].split()[-1]) for line in overview(page)]
    expected = stability(model, X, n_resamples=5).clusters["jaccard"]
    np.testing.assert_allclose(shown, expected, atol=0.005)
    assert model.n_clusters_ == 3


def test_a_cluster_that_does_not_come_back_is_doubtful():
    X = np.random.default_rng(0).normal(size=(150, 2))
    model = PDFCluster.published(bandwidth_scale=0.3).fit(X)
    verdicts = [line[-1].split() for line in overview(report(model, X))]
    assert any(verdict == "doubtful" for verdict, *_ in verdicts)
    assert all((word == "doubtful") == (float(value) < 0.6) for word, _, value in verdicts)


def test_a_rare_group_that_is_lost_in_halves_says_why():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(60_000, 3)), rng.normal(30, 1, (28, 3))]
    text = text_of(report(PDFCluster().fit(X), X))
    assert "doubtful : it has few rows" in text and "The bulk of the table" in text


def test_a_rare_group_in_a_long_table_is_firm():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(600_000, 2)), rng.normal(30, 1, (80, 2))]
    X[:200_000, 0] += 8
    verdicts = [line[-1].split()[0] for line in overview(report(PDFCluster().fit(X), X))]
    assert verdicts == ["firm"] * 3


def test_gaps_and_unused_rows_and_columns_are_named():
    X = pd.DataFrame(B, columns=["x", "y"]).assign(same=1.0)
    X.loc[:6, "y"] = X.loc[10, ["x", "y"]] = np.nan
    weights = np.arange(200) < 196
    text = text_of(report(PDFCluster().fit(X, sample_weight=weights), X, sample_weight=weights))
    assert "no weight: 4 rows" in text and "other columns: 7." in text
    assert "largest cluster: 1." in text and "y (8) and x (1)" in text and "not used: same" in text


def test_one_group_shows_the_rejected_split():
    X = np.random.default_rng(0).normal(size=(500, 20))
    text = text_of(report(PDFCluster().fit(X), X))
    assert "No separate clusters in 500 rows" in text
    assert "The best split that was not made" in text


def test_hours_around_midnight_are_one_stretch():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.normal(np.repeat([0, 12], 300), 1) % 24, "x": rng.random(600)})
    marks = " ".join(
        line[2] for line in overview(report(PDFCluster(periodic={"hour": 24}).fit(X), X))
    )
    assert re.search(r"hour from 22\.\d+ to 1\.\d+ \(80%, overall 40%\)", marks)


def test_a_sparse_matrix_is_marked_by_its_words():
    rng, topic = np.random.default_rng(0), np.arange(600) % 2
    rates = np.full((600, 300), 0.05)
    rates[topic == 0, :10] = rates[topic == 1, 10:20] = 2
    X = sparse.csr_array(rng.poisson(rates))
    model = PDFCluster().fit(X)
    for label, line in enumerate(overview(report(model, X))):
        own = topic[model.labels_ == label][0]
        words = [int(word) // 10 for word in re.findall(r"high x(\d+)", line[2])]
        assert set(words) <= {own} and "x" in line[2]
    assert label == 1


def test_a_notebook_shows_the_summary_of_a_fit(fitted):
    shown = fitted[0]._repr_mimebundle_()["text/html"]
    summary_part = shown[: shown.index("</table>")]
    assert "Clusters: 2, in 200 rows" in summary_part and "50.0%" in summary_part
    assert "&lt;script&gt;" in summary_part and "<b>" not in summary_part
    assert "Clusters: 2" in fitted[0]._repr_html_()
    assert "Suggested cuts" not in PDFCluster()._repr_html_()


@pytest.mark.parametrize("setting", [{"n_clusters": 1}, {"min_cluster_size": 450}])
def test_one_cluster_by_a_setting_is_not_called_a_finding(setting):
    X = np.random.default_rng(0).normal(size=(600, 2)) + 12 * (np.arange(600) % 2)[:, None]
    text = text_of(report(PDFCluster(**setting).fit(X), X))
    assert "One cluster in 600 rows" in text
    assert "The data have clear splits" in text


def test_refits_of_a_large_table_see_its_rows_by_weight(monkeypatch):
    monkeypatch.setattr("pdfclust.diagnostics.doubts._MOST_ROWS", 5000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 2))
    weights = np.where(X[:, 0] > 1, 30.0, 1.0)
    rows, mass = _thinned(PDFCluster(n_clusters=1).fit(X, sample_weight=weights), X, weights)
    assert len(rows) < len(X)
    expected = np.average(X[:, 0], weights=weights)
    assert np.average(rows[:, 0], weights=mass) == pytest.approx(expected, abs=0.05)
