"""`kg why`, `kg reject`, `kg rules` and `kg group`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from kg.cli.documents import described
from kg.cli.options import client, kg
from kg.cli.personal import asking_first, publish_option
from kg.cli.terminal import exit_if_json, one_line, print_json, print_table, print_text, say
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.explanation import ExplainedFact

_ORIGINS = {
    "pushed": "not inferred: it was pushed",
    "extracted": "not inferred: a crawl extracted it",
    "rejected": "rejected; `kg reject --undo` lets it be inferred again",
}


@kg.command()
@click.argument("subject")
@click.argument("words", nargs=-1, metavar="[COLUMN] [PREDICATE OBJECT]")
def why(subject: str, words: tuple[str, ...], as_json: bool) -> None:
    """Give the rule and the evidence for what is inferred of a dataset, a column or any other SUBJECT,
    and the document for what was pushed.

    For example: kg why staff.csv, or kg why staff.csv mail kg:domain domain:email
    """
    if len(words) > 3:
        raise click.UsageError("too many arguments; quote a name that has spaces")
    column, fact = (words[0], words[1:]) if len(words) % 2 else (None, words)
    facts = client().why(subject, *fact, column=column)
    exit_if_json(facts, as_json)
    if not facts:
        say("Nothing is inferred of it.")
    for each in facts:
        print_text(each.in_words[0])
        for line in _reasons(each):
            print_text("  " + one_line(line))


@kg.command()
@click.argument("subject")
@click.argument("words", nargs=-1, metavar="[COLUMN] PREDICATE OBJECT")
@click.option("--undo", is_flag=True, help="Lift the rejection.")
@publish_option
def reject(subject: str, words: tuple[str, ...], undo: bool, publish: bool) -> None:
    """Remove an inferred fact, and keep it from being inferred again.

    For example: kg reject orders.csv code kg:domain domain:us-zip

    For a join: kg reject orders.csv code kg:joinsWith towns.csv#column=zip
    """
    if len(words) not in (2, 3):
        raise click.UsageError("give a predicate and an object, as `kg why` prints them")
    lake = client()
    write = partial(lake.unreject if undo else lake.reject, subject, *words[-2:])
    asking_first(partial(write, column=words[0] if words[2:] else None), publish)
    print_text("It may be inferred again." if undo else "Rejected.")


@kg.command()
@click.option("--rebuild", is_flag=True, help="Derive everything afresh, and try suspended rules again.")
@click.option("--show", metavar="NAME", help="Print a built-in rule, to save as STORE/rules/NAME.rq and edit.")
def rules(rebuild: bool, show: str | None, as_json: bool) -> None:
    """Apply any change to the files in STORE/rules, and list the rules. Exits with 1 if one cannot be used."""
    if show is not None:
        from kg.infer.reasoner.loader import shipped_rules

        if (text := shipped_rules().get(show.removesuffix(".rq"))) is None:
            raise click.BadParameter(f"choose from {', '.join(shipped_rules())}", param_hint="--show")
        click.echo(text, nl=False)
        return
    listed = client().rules(rebuild=rebuild)
    if as_json:
        print_json(listed)
    else:
        rows = [(rule.name, rule.facts, "NOT APPLIED" if rule.problem else rule.summary) for rule in listed]
        print_table(("rule", "facts", "summary"), rows)
    for rule in listed:
        if rule.problem:
            say(f"{rule.name}: {rule.problem}")
    if any(rule.problem for rule in listed):
        raise click.exceptions.Exit(1)


@kg.command()
@click.argument("by")
@click.option("--limit", type=click.IntRange(min=0), default=100, show_default=True, help="Groups to list.")
@click.option("--members", type=click.IntRange(min=0), default=10, show_default=True, help="Datasets to list in each.")
@click.option("--keep/--drop", default=None, help="Keep the groups in the graph as kg:Grouping, or take them out.")
def group(by: str, limit: int, members: int, keep: bool | None, as_json: bool) -> None:
    """Group datasets BY `tag`, `facet:KEY` or a property such as format, area, domain or language."""
    if keep is not None:
        (client().keep_grouping if keep else client().drop_grouping)(by)
        say(f"The groups by {by} are {'now' if keep else 'no longer'} kept in the graph.")
    groupings = client().group(by, limit=limit, members=members)
    exit_if_json(groupings, as_json)
    for each in groupings.results:
        also = f" (also {', '.join(each.equivalents)})" if each.equivalents else ""
        print_text(f"{each.value}{also}: {counted(each.size, 'dataset')}")
        for member in each.members:
            print_text(f"  {member.path or member.iri}")
        if 0 < len(each.members) < each.size:
            print_text(f"  and {each.size - len(each.members):,} more")
    say(f"{counted(groupings.total, 'group')}; {counted(groupings.ungrouped, 'dataset')} with no {by}")


def _reasons(fact: "ExplainedFact") -> list[str]:
    if reason := fact.explanation:
        evidence = fact.in_words[1:] or ["(its evidence is not open to you)"]
        return [f"by {reason.rule}: {reason.summary}".rstrip(": "), *(f"  {line}" for line in evidence)]
    if fact.origin == "inferred":
        return ["inferred, but no evidence for it is open to you"]
    origin = _ORIGINS.get(fact.origin, f"not inferred: it is in the graph <{fact.origin}>")
    return [origin, *(f"  in {described(document)}" for document in fact.documents)]
