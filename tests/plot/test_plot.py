import pickle
from io import BytesIO
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

from pdfclust import KDE, PDFCluster, cluster_tree, fit_loglinear, frequency_table, plot
from pdfclust.cluster.tree import mode_function
from pdfclust.datasets import olive_oil_components
from pdfclust.plot.style import colours, plain_text

X = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[0, 0], [4.5, 0]], 200, axis=0)


def new_axes():
    return Figure().subplots()


def dots(ax):
    return {dots.get_gid(): np.asarray(dots.get_offsets()) for dots in ax.collections}


@pytest.fixture(scope="module")
def model():
    return PDFCluster(2, background=True).fit(X)


def test_pairs_draws_each_row_as_what_it_is(model):
    before, ax = pickle.dumps(model), new_axes()
    assert plot.pairs(model, X, ax=ax) is ax
    labels, cores = model.labels_, model.core_labels_
    kinds = {"core": cores >= 0, "allocated": labels > cores, "background": labels < 0}
    for kind, rows in kinds.items():
        assert sorted(dots(ax)[kind].tolist()) == sorted(X[rows].tolist())
    assert {text.get_text(): text.get_position() for text in ax.texts} == {
        str(label): tuple(mode) for label, mode in enumerate(model.modes_)
    }
    assert pickle.dumps(model) == before


def test_pairs_samples_a_large_table_but_keeps_a_small_cluster():
    rows = np.random.default_rng(0).normal(size=(40_000, 2))
    rows[:200] += 30
    drawn = np.vstack([*dots(plot.pairs(PDFCluster(2).fit(rows), rows, ax=new_axes())).values()])
    assert len(drawn) < 7000 and (drawn[:, 0] > 20).sum() >= 20


def test_a_remote_row_does_not_squeeze_the_picture():
    rows = np.r_[X, [[9999, 0]]]
    ax = plot.pairs(PDFCluster().fit(rows), rows, ax=new_axes())
    assert ax.get_xlim()[1] < 20 and "left out" in ax.get_legend().get_title().get_text()
    assert plot.density(KDE().fit(rows), ax=new_axes()).get_xlim()[1] < 20


@pytest.mark.parametrize("columns", ["y", [0, 0], [], [2]])
def test_wrong_columns_are_refused(model, columns):
    with pytest.raises(ValueError, match="columns"):
        plot.pairs(model, X, columns=columns, ax=new_axes())


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.text("$\\^_{}a\n", max_size=40))
def test_any_name_can_be_drawn(name):
    figure = Figure(figsize=(1, 1))
    figure.text(0, 0, plain_text(name, 20))
    figure.savefig(BytesIO(), format="svg")
    assert "$" not in plain_text(name, 20).replace("\\$", "")


def test_panels_are_named_after_columns_and_levels():
    frame = pd.DataFrame(X, columns=["$a^$", "b"]).assign(kind=np.repeat(["u", "v"], 200))
    ax = plot.pairs(PDFCluster().fit(frame), frame, ax=new_axes())
    ax.figure.savefig(BytesIO())
    corner = ax.child_axes[1]
    assert (corner.get_xlabel(), corner.get_ylabel()) == (r"\$a^\$", "kind")
    assert [text.get_text() for text in corner.get_yticklabels()] == ["u", "v"]


def test_a_hundred_clusters_have_different_colours():
    assert len(np.unique((255 * colours(range(-1, 100))).round(), axis=0)) == 101


def test_tree_leaves_are_numbered_and_coloured_as_the_labels(model):
    ax = plot.tree(model, ax=new_axes())
    lines = ax.collections[1]
    for position, text in zip(ax.get_xticks(), ax.get_xticklabels(), strict=True):
        label = int(text.get_text())
        leaf = [segment[0, 0] for segment in lines.get_segments()].index(position)
        assert lines.get_segments()[leaf][1, 1] == model.log_density_[model.labels_ == label].max()
        assert lines.get_colors()[leaf, :3] == pytest.approx(colours([label])[0])
    assert len(ax.get_xticks()) == 2


def test_a_tree_of_2000_clusters_in_a_chain():
    height = np.c_[np.full((2000, 2), 3000), np.arange(2000)].ravel()[:-1].astype(float)
    graph = cluster_tree(height, np.c_[np.arange(len(height) - 1), np.arange(1, len(height))])
    assert nx.dag_longest_path_length(graph) > 1500
    labels = np.arange(len(height)) // 3
    fit = SimpleNamespace(tree_=graph, n_clusters_=2000, labels_=labels, log_density_=height)
    assert len(plot.tree(fit, ax=new_axes()).collections[1].get_segments()) == 3999
    assert plot.mode_function(fit, ax=new_axes()).lines[0].get_ydata().max() == 2000


def test_the_mode_function_counts_clusters_alone(model):
    assert plot.mode_function(model, ax=new_axes()).lines[0].get_ydata().max() == 2
    published = PDFCluster.published().fit(olive_oil_components())
    drawn = plot.mode_function(published, ax=new_axes()).lines[0].get_data()
    np.testing.assert_array_equal(drawn, mode_function(published.tree_))


def test_strengths_mark_the_clusters_and_the_cut(model):
    lines = {line.get_label(): line for line in plot.mode_strengths(model, ax=new_axes()).lines}
    assert sorted(lines["cluster"].get_ydata()) == sorted(model.strengths_)
    assert lines["cut"].get_xdata()[0] == 2.5


def test_contours_hold_their_probability():
    kde = KDE().fit(X)
    regions = plot.density(kde, probabilities=[0.5, 0.9], ax=new_axes()).collections[0]
    inside = regions.get_paths()[1].contains_points(kde.sample(20_000))
    assert inside.mean() == pytest.approx(0.5, abs=0.02)


def test_a_shaded_interval_is_the_normal_one():
    kde = KDE(bandwidth=1.0).fit([[0.0]])
    shaded = plot.density(kde, probabilities=[0.9], ax=new_axes()).collections[0]
    ends = shaded.get_paths()[0].get_extents().intervalx
    assert ends == pytest.approx(stats.norm.interval(0.9), abs=0.02)
    with pytest.raises(ValueError, match="strictly"):
        plot.density(kde, probabilities=[1.0])


def test_silhouette_bands_span_their_values():
    values, labels = [0.2, 1, -0.4, 0.5, np.nan, -1], [0, 0, 3, 3, 3, -1]
    ax = plot.silhouette(values, labels, ax=new_axes())
    spans = [path.get_extents().intervalx.tolist() for path in ax.collections[0].get_paths()]
    assert spans == [[0, 1], [-0.4, 0.5]]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["0", "3"]


def test_cells_are_those_of_independence():
    frame = pd.DataFrame({"a": list("uuuuuvv"), "b": list("xxxxyyy")})
    fit = fit_loglinear(frequency_table(frame), order=1, solver="ipf")
    counts = pd.crosstab(frame.a, frame.b).to_numpy()
    expected = np.c_[stats.contingency.expected_freq(counts).ravel(), counts.ravel()]
    drawn = plot.cells(fit, ax=new_axes()).lines[-1].get_xydata()
    np.testing.assert_allclose(sorted(drawn.tolist()), sorted(expected.tolist()))
