"""`kg search`, `kg similar`, `kg clusters` and `kg joins`."""

import re
from typing import TYPE_CHECKING

import click

from kg.cli.options import client, kg
from kg.cli.terminal import (
    exit_if_json,
    inert,
    print_facts,
    print_json,
    print_record,
    print_table_or,
    print_text,
    say,
)
from kg.model.errors import BadInput
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.filters import Match
    from kg.api.search import Hit, Reason


# Without -h, since a negated filter such as -format:csv is passed on letter by letter.
@kg.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
@click.option("--limit", type=click.IntRange(0, 10_000), default=10, show_default=True, help="How many to list.")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@click.option("--match", type=click.Choice(["best", "all"]), help="With all, require every word.  [default: best]")
@click.option("--diverse", is_flag=True, help="List one hit for each group of similar Datasets.")
@click.option("--facets", is_flag=True, help="Count the hits by area, format and so on.")
@click.option("--sparql", is_flag=True, help="Print the search as SPARQL instead.")
def search(
    words: tuple[str, ...],
    limit: int,
    offset: int,
    match: "Match | None",
    diverse: bool,
    facets: bool,
    sparql: bool,
    as_json: bool,
) -> None:
    """Find data by a question, or by WORDS and filters, such as: orders area:landing 'size>1MB' -format:csv

    The filters are kind, is, name, area, project, type, catalog, format, size, rows, modified, created, facet,
    keyword, under, column, domain, term, from, into, process, agent, like, joins, group, owner, status and word.
    """
    from kg.display.discovery import hits_counted, superseded_note

    if unknown := [word for word in words if word.startswith("--") or word == "-h"]:
        raise click.NoSuchOption(unknown[0])
    if sparql and diverse:
        raise click.UsageError("--sparql gives every hit, so it cannot go with --diverse")
    if sparql and match == "best":
        raise click.UsageError("--sparql requires every word, so it cannot go with --match best")
    text = " ".join(map(_requoted, words)) if len(words) > 1 else "".join(words)
    if sparql:
        query = client().search_sparql(text)
        print_json({"query": query}) if as_json else print_text(query.rstrip())
        return
    hits = client().search(text, limit=limit, offset=offset, diverse=diverse, match=match or "best")
    exit_if_json(hits, as_json)
    for hit in hits:
        _print_hit(hit)
    if facets:
        print_text()
        print_facts((name, ", ".join(f"{n.value} {n.count:,}" for n in counts)) for name, counts in hits.facets.items())
    more = f"; --offset {offset + len(hits)} gives the next" if offset + len(hits) < hits.total else ""
    say(f"{len(hits):,} of {hits_counted(hits)}{more}" if hits.total else "Nothing matches.")
    if hits.superseded:
        say(superseded_note(hits))
    if hits.notice:
        say(hits.notice)


def _requoted(word: str) -> str:
    """Put back the quotes that the shell took from a filter such as column:"order date"."""
    from kg.api.filters import FILTER_NAMES

    found = re.fullmatch(rf'(-?(?:{"|".join(FILTER_NAMES)}):)([^"\\]* [^"\\]*)', word)
    return f'{found[1]}"{found[2]}"' if found else word


def _print_hit(hit: "Hit") -> None:
    from kg.display.discovery import REASONS_SHOWN, hit_notes, reason_place, reason_way

    notes = hit_notes(hit)
    title = hit.path or f"{hit.name}  <{hit.iri}>"
    print_text(title.replace("\n", " ") + (f"  ({', '.join(notes)})" if notes else ""))
    for reason in hit.why[:REASONS_SHOWN]:
        click.echo(f"    {_line(reason_place(reason))}: {_highlighted(reason)}{reason_way(reason)}")


def _highlighted(reason: "Reason") -> str:
    pieces, done = [], 0
    for start, end in reason.ranges:
        pieces += [_line(reason.text[done:start]), click.style(_line(reason.text[start:end]), bold=True)]
        done = end
    return "".join(pieces) + _line(reason.text[done:])


def _line(text: str) -> str:
    return inert(re.sub(r"\s+", " ", text))


@kg.command()
@click.argument("dataset")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="How many to list.")
def similar(dataset: str, limit: int, as_json: bool) -> None:
    """List the Datasets most like DATASET, with the columns that align."""
    from kg.display.discovery import SIMILAR_HEADER, similar_row

    reply = client().similar(dataset, limit=limit)
    exit_if_json(reply, as_json)
    print_table_or(SIMILAR_HEADER, list(map(similar_row, reply)), f"No dataset is like {dataset}.")


@kg.command()
@click.option(
    "--threshold", type=click.FloatRange(0.2, 1), default=0.4, show_default=True, help="The least score that connects."
)
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="How many to list.")
def clusters(threshold: float, limit: int, as_json: bool) -> None:
    """List clusters of similar Datasets, the largest first."""
    from kg.display.discovery import LISTED, some

    reply = client().clusters(threshold=threshold, limit=limit)
    exit_if_json(reply, as_json)
    for cluster in reply.results:
        print_text(counted(cluster.size, "dataset") + (f" with {some(cluster.columns)}" if cluster.columns else ""))
        for member in cluster.members[:LISTED]:
            print_text(f"  {member.path or member.iri}")
        if cluster.size > LISTED:
            print_text(f"  and {cluster.size - LISTED:,} more; --json lists them all")
    say(f"{len(reply.results):,} of {counted(reply.total, 'cluster')}")


@kg.command()
@click.argument("dataset")
@click.argument("other", required=False)
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True, help="The most joins to list.")
@click.option("--sql", "only_sql", is_flag=True, help="With OTHER: print the SQL alone.")
def joins(dataset: str, other: str | None, limit: int, only_sql: bool, as_json: bool) -> None:
    """List the columns that join DATASET, or give the join path to OTHER that best keeps its rows, with its SQL."""
    from kg.display.discovery import JOIN_HEADER, WITHOUT_SQL, join_rows

    if only_sql and (other is None or as_json):
        raise click.UsageError("--sql takes two datasets, and no --json")
    if other is None:
        found = client().joins(dataset, limit=limit)
        exit_if_json(found, as_json)
        print_table_or(JOIN_HEADER, join_rows(found), "No column joins this dataset.")
        return
    path = client().join_path(dataset, other)
    exit_if_json(path, as_json)
    if not only_sql:
        print_record(path)
    elif path.sql:
        print_text(f"{path.sql};")
    else:
        raise BadInput(path.no_sql or "", WITHOUT_SQL)
