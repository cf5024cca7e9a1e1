"""The `pdfclust` command. The library loads only once a command runs, so `--help` is instant."""

import csv
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from . import __version__, io
lazy from . import PDFCluster

_FILE = click.Path(dir_okay=False)


class _OneLineErrors(click.Group):
    """Shows any failure as one line: status 2 for a wrong command line, and 1 otherwise."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line(), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
            return super().invoke(ctx)


@contextmanager
def _one_line() -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, BrokenPipeError:
        raise
    except click.UsageError as error:
        raise click.UsageError(error.format_message()) from error  # without the usage text
    except Exception as error:
        is_explained = isinstance(error, ValueError | OSError)
        message = str(error) if is_explained else f"{type(error).__name__}: {error}"
        raise click.ClickException(" ".join(message.split())) from error


def _show(summary: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # which may lack the letters of a column's name
    click.echo(summary.encode(encoding, "backslashreplace").decode(encoding))


def _split(text: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def _names(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [name for text in texts for name in _split(text)]


def _pairs(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(name and value for name, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _place(ctx: click.Context, option: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    if text is not None and len(_split(text)) != 2:
        raise click.BadParameter(f"write it as {option.metavar}.")
    return None if text is None else tuple(_split(text))


def _periods(
    ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float] | None:
    periods = {}
    for name, text in _pairs(ctx, option, texts).items():
        try:
            periods[name] = float(text)
        except ValueError:
            raise click.BadParameter(f"the period of {name!r}, {text!r}, is no number.") from None
    return periods or None


def _table_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of `TableFile`, which both commands take."""
    options = [
        click.option("--delimiter", metavar="CHAR", help="Between cells, if not , ; | or tab."),
        click.option("--decimal", metavar="MARK", help=". or , where 1,234 or 1.234 is in doubt."),
        click.option("--encoding", metavar="NAME", help="If not UTF-8, Windows-1252 or UTF-16."),
        click.option(
            "--quotes",
            type=click.Choice(["enclose", "literal"]),
            help="Whether double quotes enclose cells or are plain text, where in doubt.",
        ),
        click.option(
            "--header-row",
            type=click.IntRange(0),
            metavar="N",
            help="The header's row number, or 0 for none.",
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option(
            "--missing",
            multiple=True,
            callback=lambda ctx, option, texts: texts or None,
            help="Means no value. Among categories it replaces NA and the like. Repeatable.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


_output_option = click.option(
    "-o", "--output", required=True, type=_FILE, help="The CSV, TSV or Parquet file to write."
)


@click.group(cls=_OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pdfclust")
def main() -> None:
    """Density-based clustering of CSV, TSV, Parquet, Arrow and xlsx tables."""


@main.command()
@click.argument("table", type=click.Path())
@_output_option
@click.option("--n-clusters", type=click.IntRange(1), metavar="K", help="Default: the data decide.")
@click.option(
    "--min-cluster-size",
    type=click.FloatRange(0),
    metavar="N",
    help="The fewest rows in a cluster.",
)
@click.option(
    "--background", is_flag=True, help="Leave the rows of a diffuse background unlabelled."
)
@click.option("--published", is_flag=True, help="Use the recipe of R's pdfCluster.")
@click.option("--columns", multiple=True, callback=_names, metavar="A,B", help="Use these alone.")
@click.option("--exclude", multiple=True, callback=_names, metavar="A,B", help="Leave these out.")
@click.option(
    "--type",
    "types",
    multiple=True,
    callback=_pairs,
    metavar="COLUMN=TYPE",
    help="continuous, integer, boolean, nominal or ordered. Repeatable.",
)
@click.option(
    "--order",
    "orders",
    multiple=True,
    callback=_pairs,
    metavar="COLUMN=A,B,C",
    help="The levels of an ordered column, lowest first. Repeatable.",
)
@click.option(
    "--metric",
    type=click.Choice(["auto", "euclidean", "cosine"]),
    default="auto",
    help="Learn the columns' scales (the default), keep their units, or compare directions.",
)
@click.option("--geographic", callback=_place, metavar="LAT,LON", help="A place, in degrees.")
@click.option(
    "--periodic",
    multiple=True,
    callback=_periods,
    metavar="COLUMN=PERIOD",
    help="A column that wraps round, as in hour=24. Repeatable.",
)
@click.option("--weight", metavar="COLUMN", help="How many times each row counts.")
@click.option(
    "--describe",
    multiple=True,
    callback=_names,
    metavar="A,B",
    help="Profile these in each cluster, without clustering on them.",
)
@click.option("--truth", metavar="COLUMN", help="Known groups: print the ARI against them.")
@click.option(
    "--like", type=_FILE, metavar="MODEL", help="Keep this earlier model's cluster numbers."
)
@click.option("--save", type=_FILE, help="Write the model, which holds rows of the table.")
@click.option("--report", type=_FILE, help="Write an HTML report.")
@_table_options
def cluster(
    table: str,
    output: str,
    n_clusters: int | None,
    min_cluster_size: float | None,
    background: bool,
    published: bool,
    columns: list[str],
    exclude: list[str],
    types: dict[str, str],
    orders: dict[str, str],
    metric: str,
    geographic: tuple[str, ...] | None,
    periodic: dict[str, float] | None,
    weight: str | None,
    describe: list[str],
    truth: str | None,
    like: str | None,
    save: str | None,
    report: str | None,
    **reading: Any,
) -> None:
    """Find the clusters in TABLE, and write its rows with their labels.

    Identifiers, free text and dates are left out, unless --columns or --type names them.
    """
    recipe = PDFCluster.published if published else PDFCluster
    summary = io.cluster_file(
        io.TableFile(table, **reading),
        output,
        recipe(
            n_clusters=n_clusters,
            min_cluster_size=min_cluster_size,
            background=background,
            metric=metric,
            geographic=geographic,
            periodic=periodic,
        ),
        columns=columns,
        exclude=exclude,
        types={**types, **{name: _split(levels) for name, levels in orders.items()}},
        weight=weight,
        describe=describe,
        truth=truth,
        like=like,
        save=save,
        report=report,
    )
    _show(summary)


@main.command()
@click.argument("model", type=_FILE)
@click.argument("table", type=click.Path())
@_output_option
@_table_options
def predict(model: str, table: str, output: str, **reading: Any) -> None:
    """Label the rows of TABLE with a saved MODEL, and score how unusual each is."""
    _show(io.predict_file(model, io.TableFile(table, **reading), output))


if __name__ == "__main__":
    main()
