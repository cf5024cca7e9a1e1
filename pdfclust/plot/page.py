"""A self-contained HTML report of a fit, for a reader who has not seen the manual."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._base.arrays import Ints, Matrix, TableLike
from .._base.weights import check_weights
from ..cluster.estimator import PDFCluster
from ..diagnostics import phrases
from ..diagnostics.borders import Border, find_borders
from ..diagnostics.described import part_described
from ..diagnostics.doubts import DOUBTFUL, FIRM, N_REFITS, Trust, judge_clusters
from ..diagnostics.labelling import check_fitted_rows
from ..diagnostics.portraits import Outcome, Portrait, draw_portraits
from ..diagnostics.traits import Figure
from . import briefing, markup
from .maps import FEW_CLUSTERS, draw_map
from .markup import Html, html, joined

# What fits on a line of the first table.
_TRAITS_IN_OVERVIEW = 3
_OUTCOMES_IN_OVERVIEW = 2


class Context(NamedTuple):
    """What a report needs beyond the model and its rows."""

    trusts: list[Trust]
    numbers: Ints  # under which the clusters are shown
    described: pd.DataFrame | None
    notes: Sequence[str]  # on rows and columns that were left out before the fit
    row_names: pd.Index
    row_naming: str  # says what those names are


class _Cluster(NamedTuple):
    label: int
    number: int
    portrait: Portrait
    trust: Trust


def report(
    model: PDFCluster, X: TableLike, *, describe: Any = None, sample_weight: ArrayLike | None = None
) -> str:
    """Describe a fit in one HTML page that needs no other file.

    It says how many clusters there are, how large and how sure, what marks each, which other cuts
    are supported, and what was left out. Then come a map, and each cluster's figures, typical rows
    and valley. Stability takes five refits on halves of the rows; the model is not changed.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
        The training rows.
    describe : DataFrame, Series, dict or names, optional
        Other columns of the same rows to profile, such as an outcome. If they are given by name,
        `X` is a DataFrame that holds them beside the model's columns.
    sample_weight : array-like of shape (n_rows,), optional
        The weights given to `fit`.

    Returns
    -------
    str
        The page, to be saved as UTF-8.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> page = report(PDFCluster().fit(X), X, describe={"churn": np.arange(300) >= 220})
    >>> "<h1>2 clusters in 300 rows</h1>" in page
    True
    """
    X, described, unused = part_described(model, X, describe)
    values = check_fitted_rows(model, X)
    row_names = pd.RangeIndex(values.shape[0])
    row_naming = "by position, counting from 0"
    if isinstance(X, pd.DataFrame):
        row_names = X.index
        row_naming = "by the table's index"
    context = Context(
        trusts=judge_clusters(model, X, sample_weight),
        numbers=np.arange(model.n_clusters_),
        described=described,
        notes=[f"Columns left out: {phrases.listed(unused)}."] if unused else [],
        row_names=row_names,
        row_naming=row_naming,
    )
    return write_report(model, values, sample_weight, context)


def write_report(
    model: PDFCluster, values: Matrix, sample_weight: ArrayLike | None, context: Context
) -> str:
    """The page for the coded training rows."""
    weights = check_weights(sample_weight, values.shape[0])
    portraits = draw_portraits(model, values, weights, context.described)
    known = zip(context.numbers.tolist(), portraits, context.trusts, strict=True)
    clusters = [_Cluster(label, *own) for label, own in enumerate(known)]
    borders = find_borders(model)
    unit = "rows" if (weights[weights > 0] == 1).all() else "weight"

    notes = [*context.notes, *briefing.coverage(model, values, weights)]
    columns = phrases.counted(values.shape[1], "column")
    facts = {
        "How sure": briefing.sureness(context.trusts, context.numbers),
        "Other cuts": briefing.other_cuts(model, context.numbers),
        "The data": " ".join(
            [f"{columns} went into the fit.", *(notes or ["Nothing was left out."])]
        ),
    }
    if len(clusters) == 1:
        found = "One cluster" if _is_one_by_setting(model) else "No separate clusters"
        title = f"{found} in {phrases.counted(len(weights), 'row')}"
        middle = _one_group(model, clusters[0], borders, facts, context)
    else:
        title = f"{len(clusters):,} clusters in {phrases.counted(len(weights), 'row')}"
        middle = html(t"{_facts(facts)}{_overview(clusters, unit)}")
    parts = [middle, _map(model, values, context.numbers)]
    if len(clusters) > 1:
        faintest = _faintest_borders(borders)
        cards = (_card(each, faintest.get(each.label), unit, context) for each in clusters)
        parts.append(html(t'<h2>Each cluster</h2><div class="cards">{joined(cards)}</div>'))
    parts.append(_glossary(len(clusters), context))
    return markup.page(title, joined(parts))


def _facts(facts: dict[str, str]) -> Html:
    lines = (html(t"<dt>{name}</dt><dd>{text}</dd>") for name, text in facts.items())
    return html(t"<dl>{joined(lines)}</dl>")


def _overview(clusters: list[_Cluster], unit: str) -> Html:
    described = list(clusters[0].portrait.outcomes)[:_OUTCOMES_IN_OVERVIEW]
    names = ["Cluster", unit.capitalize(), "What marks it", *described, "How sure"]
    head = joined(html(t'<th scope="col">{name}</th>') for name in names)
    lines = []
    for label, number, portrait, trust in clusters:
        outcomes = joined(_outcome_cell(name, portrait.outcomes[name]) for name in described)
        size = phrases.amount(portrait.size)
        share = phrases.percent(portrait.share)
        lines.append(
            html(t"""<tr><th scope="row" class="whole" data-name="Cluster">{markup.swatch(label)}\
<a href="#cluster-{number}">{number}</a></th>
<td class="whole" data-name="{unit}">{size} <br><small>{share}</small></td>
<td class="marks">{_marks(portrait)}</td>{outcomes}
<td class="whole">{_verdict(trust)} <br><small>stability {trust.stability:.2f}</small></td></tr>""")
        )
    body = joined(lines)
    return html(
        t'<table class="overview"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )


def _marks(portrait: Portrait) -> Html:
    if not portrait.traits:
        if portrait.share > 0.5:
            return Html("The bulk of the table: no column sets it apart from the whole.")
        return Html("No single column sets it apart.")
    items = (
        html(t"<li>{phrases.subject(trait)} <small>({phrases.comparison(trait)})</small></li>")
        for trait in portrait.traits[:_TRAITS_IN_OVERVIEW]
    )
    return html(t"<ul>{joined(items)}</ul>")


def _outcome_cell(name: str, outcome: Outcome) -> Html:
    if not outcome.figures:
        return html(t'<td class="outcome" data-name="{name}">not recorded</td>')
    figure = outcome.figures[0]
    inside, overall = phrases.inside_and_overall(figure)
    what = phrases.subject(figure).removeprefix(f"{name}: ") if figure.bounds else "median"
    said = html(t"{what}: {inside}")
    said = html(t"<strong>{said}</strong>") if outcome.stands_out else said
    return html(
        t'<td class="outcome" data-name="{name}">{said} <br><small>overall {overall}</small></td>'
    )


def _verdict(trust: Trust) -> Html:
    return html(t'<span class="{trust.verdict}">{trust.verdict}</span>')


def _map(model: PDFCluster, values: Matrix, numbers: Ints) -> Html:
    text = "Each dot is a row; a large table is sampled."
    if len(model.columns_) > 2 and len(numbers) > 1:
        text += " Clusters that overlap in this flat view can lie apart in other directions."
    # Lettering keeps its size in inches, so a smaller picture reads better on a phone.
    inches = 5.4 if len(numbers) <= FEW_CLUSTERS else 7.5
    image = markup.picture(draw_map, "The rows, by cluster", inches, model, values, numbers)
    return html(t'<div class="together"><h2>Map</h2><p>{text}</p>{image}</div>')


def _faintest_borders(borders: list[Border]) -> dict[int, Border]:
    """For each cluster, its faintest border, turned so that it is the first side."""
    faintest: dict[int, Border] = {}
    for border in borders:
        turned = border._replace(
            cluster=border.other, other=border.cluster, heights=border.heights[::-1, ::-1]
        )
        for each in (border, turned):
            faintest.setdefault(each.cluster, each)
    return faintest


def _card(cluster: _Cluster, border: Border | None, unit: str, context: Context) -> Html:
    label, number, portrait, trust = cluster
    size = f"{phrases.amount(portrait.size)} {'rows' if unit == 'rows' else 'in weight'}"
    doubt = f": {trust.doubt}" if trust.doubt else ""
    parts = [
        html(t"<h3>{markup.swatch(label)}Cluster {number}</h3>"),
        html(
            t"<p>{size} ({phrases.percent(portrait.share)}). Stability {trust.stability:.2f}, "
            t"{_verdict(trust)}{doubt}.</p>"
        ),
        _figures(portrait),
    ]
    if border is not None:
        other = context.numbers[border.other]
        lead = f"Its least clear border is with cluster {other}."
        parts.append(_valley(border, lead, (f"cluster {number}", f"cluster {other}")))
    parts.append(_typical(portrait, context))
    return html(t'<section class="card" id="cluster-{number}">{joined(parts)}</section>')


def _figures(portrait: Portrait) -> Html:
    def line(figure: Figure) -> Html:
        inside, overall = phrases.inside_and_overall(figure)
        note = Html(" <small>(median)</small>" if figure.form in ("high", "low") else "")
        name = phrases.subject(figure)
        return html(t"<tr><td>{name}{note}</td><td>{inside}</td><td>{overall}</td></tr>")

    described = [figure for each in portrait.outcomes.values() for figure in each.figures]
    parts = [
        html(
            t'<tbody><tr class="head"><th>{heading}</th><th>Here</th><th>Overall</th></tr>'
            t"{joined(map(line, figures))}</tbody>"
        )
        for heading, figures in (("Trait", portrait.traits), ("Not clustered on", described))
        if figures
    ]
    return html(t'<table class="figures">{joined(parts)}</table>') if parts else Html()


def _valley(border: Border, lead: str, ends: tuple[str, str]) -> Html:
    colour = markup.colour_of(border.cluster)
    bars = markup.stacked_bars(border.heights, colour, "The rows across the border")
    caption = f"{lead} {phrases.valley(border)} {phrases.direction(border)}"
    return html(
        t'<figure>{bars}<div class="ends"><small>{ends[0]}</small><small>{ends[1]}</small></div>'
        t"<figcaption>{caption}</figcaption></figure>"
    )


def _typical(portrait: Portrait, context: Context) -> Html:
    names = phrases.listed(context.row_names[portrait.typical].tolist())
    return html(t"<p><small>Typical rows: {names}</small></p>")


def _is_one_by_setting(model: PDFCluster) -> bool:
    return model._landscape.modes.n_clear > 1


def _one_group(
    model: PDFCluster,
    cluster: _Cluster,
    borders: list[Border],
    facts: dict[str, str],
    context: Context,
) -> Html:
    finding = "The rows form one group: no valley in their density is clear enough to split it."
    if _is_one_by_setting(model):
        finding = "The data have clear splits, but the settings leave one cluster."
    parts = [_facts({"The finding": finding} | facts)]
    if borders:
        parts.append(Html("<h2>The best split that was not made</h2>"))
        lead = f"It has a strength of {borders[0].strength:.2f}, where a split needs 1."
        parts.append(_valley(borders[0], lead, ("one side", "the other")))
    parts += [_figures(cluster.portrait), _typical(cluster.portrait, context)]
    return joined(parts)


def _glossary(n_clusters: int, context: Context) -> Html:
    terms = {
        "Valley": "A stretch with fewer rows than there are on both sides of it. The bars count "
        "the rows near a border, along the direction that best parts the sides. Chance gives up "
        "to about 3 standard errors, and 5 is clear.",
        "Typical rows": f"Those where the rows lie densest, {context.row_naming}.",
    }
    if n_clusters > 1:
        terms["Stability"] = (
            f"Half the rows were clustered afresh, {N_REFITS} times. This is the cluster's mean "
            f"overlap with its best match, from 0 to 1: firm from {FIRM}, and doubtful under "
            f"{DOUBTFUL}."
        )
        terms["Trait"] = (
            "A difference that is beyond chance, and moves at least a tenth of the cluster's rows. "
            "Overall figures are for all rows that have a value."
        )
        if context.described is not None:
            terms["Trait"] += " Such a difference in a column that was not clustered on is bold."
    return html(t'<div class="together"><h2>Terms</h2>{_facts(terms)}</div>')
