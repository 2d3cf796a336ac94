"""`kg search`."""

import re
from typing import TYPE_CHECKING, get_args

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import counted, inert, print_facts, print_json, print_text, say

if TYPE_CHECKING:
    from kg.api.search import Hit, Reason

_REASONS_SHOWN = 3


# Without -h, since a negated filter such as -format:csv is passed on letter by letter.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
@click.option("--limit", type=click.IntRange(0, 10_000), default=10, show_default=True, help="How many to list.")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@click.option("--diverse", is_flag=True, help="List one hit for each group of similar Datasets.")
@click.option("--facets", is_flag=True, help="Count the hits by area, format and so on.")
@click.option("--sparql", is_flag=True, help="Print the search as SPARQL instead.")
@json_option
@store_options
def search(
    words: tuple[str, ...], limit: int, offset: int, diverse: bool, facets: bool, sparql: bool, as_json: bool
) -> None:
    """Find data by WORDS and filters, such as: orders area:landing 'size>1MB' -format:csv

    The filters are kind, is, name, area, project, type, catalog, format, size, rows, modified, facet, keyword, under,
    column, domain, term, from, into, process, agent, like, joins and group.
    """
    if unknown := [word for word in words if word.startswith("--") or word == "-h"]:
        raise click.NoSuchOption(unknown[0])
    if sparql and diverse:
        raise click.UsageError("--sparql gives every hit, so it cannot go with --diverse")
    text = " ".join(map(_requoted, words)) if len(words) > 1 else "".join(words)
    if sparql:
        query = client().search_sparql(text)
        print_json({"query": query}) if as_json else print_text(query.rstrip())
        return
    hits = client().search(text, limit=limit, offset=offset, diverse=diverse)
    if as_json:
        print_json(hits)
        return
    for hit in hits:
        _print_hit(hit)
    if facets:
        print_text()
        print_facts((name, ", ".join(f"{n.value} {n.count:,}" for n in counts)) for name, counts in hits.facets.items())
    more = f"; --offset {offset + len(hits)} gives the next" if offset + len(hits) < hits.total else ""
    say(f"{len(hits):,} of {counted(hits.total, 'hit')}{more}" if hits.total else "Nothing matches.")


def _requoted(word: str) -> str:
    """The shell has taken the quotes from column:"order date"."""
    from kg.api.filters import Field

    found = re.fullmatch(rf'(-?(?:{"|".join(get_args(Field))}):)([^"\\]* [^"\\]*)', word)
    return f'{found[1]}"{found[2]}"' if found else word


def _print_hit(hit: "Hit") -> None:
    notes = [hit.kind] * (hit.kind != "dataset") + ["deleted"] * hit.deleted
    notes += [f"and {hit.similar:,} like it"] if hit.similar else []
    title = hit.path or f"{hit.name}  <{hit.iri}>"
    print_text(title.replace("\n", " ") + (f"  ({', '.join(notes)})" if notes else ""))
    for reason in hit.why[:_REASONS_SHOWN]:
        place = reason.field + (f" of {reason.column}" if reason.column and reason.field != "column" else "")
        way = "" if reason.way in ("word", "term") else f"  ({reason.way})"
        click.echo(f"    {_line(place)}: {_highlighted(reason)}{way}")


def _highlighted(reason: "Reason") -> str:
    pieces, done = [], 0
    for start, end in reason.ranges:
        pieces += [_line(reason.text[done:start]), click.style(_line(reason.text[start:end]), bold=True)]
        done = end
    return "".join(pieces) + _line(reason.text[done:])


def _line(text: str) -> str:
    return inert(re.sub(r"\s+", " ", text))
