"""Prints the manual's reference of commands, settings, routes and queries, from the code: `make docs`."""

import ast
import inspect
import json
import sys
from itertools import pairwise

import click
import msgspec
from msgspec.inspect import DictType, LiteralType, StructType, UnionType, VarTupleType

from kg.api.saved import read_query
from kg.cli import kg
from kg.cli.jobs import JOBS
from kg.endpoint.routes import ROUTES
from kg.model.settings import Settings
from kg.rdf.ontology import shipped

INTRODUCTION = """# Commands, settings and routes

Look up any command, key of `kg.toml`, route or built-in query here. For example, `kg search` has the flag `--limit`,
and prints its part of this page with `--help`. `make docs` generates the page from the code.
"""
COMMANDS = """## Commands

Every command also takes `--store DIR` or `--url URL`. [Using the command](api.md#the-command) says how to name a
Dataset, and what an exit status means.
"""
SETTINGS = """## Settings

`kg.toml` in the store's folder holds the settings. A change applies to the next request or crawl.
An unknown key is an error.
"""
HTTP = """## Routes

A caller needs the right under *Needs*. A parameter in bold is required, and `body` is JSON. `/api/openapi.json` has the
schemas. Routes under `/internal/` serve the client of the same release, and are left out.
"""
QUERIES = """## Built-in queries

`kg query NAME -p KEY=VALUE` runs one of these [saved queries](queries.md#saved-queries).
`kg queries NAME` prints it.
A parameter in bold is required, and one with `[]` takes a list.
"""
SHARED = ("--store", "--url")


def table(header, rows):
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, ["---"] * len(header), *rows])
    return "".join(f"| {line} |\n" for line in lines)


def flowed(text):
    return " ".join((text or "").split())


def command_blocks(command, name):
    if isinstance(command, click.Group):
        for word, below in command.commands.items():
            yield from command_blocks(below, f"{name} {word}")
        return
    context = click.Context(command, info_name=name)
    usage = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
    yield f"**`{f'{name} {usage}'.strip()}`**: {flowed(command.help)}\n"
    records = filter(None, (each.get_help_record(context) for each in command.params if isinstance(each, click.Option)))
    options = [f"- `{flags}` {flowed(text)}\n" for flags, text in records if flags.split()[0] not in SHARED]
    yield from ["".join(options)] if options else []


def meanings(section):
    """Map each field of a class to the docstring below it."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    return {
        field.target.id: flowed(below.value.value)
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def options_of(kind):
    return kind.types if isinstance(kind, UnionType) else (kind,)


def setting_row(section, field):
    kind = options_of(field.type)[0]
    default = field.default_factory() if field.default_factory is not msgspec.NODEFAULT else field.default
    choices = kind.values if isinstance(kind, LiteralType) else ()
    if isinstance(kind, StructType):
        choices, default = [each.name for each in kind.fields], None
    shown = "required" if field.required else f"`{json.dumps(default)}`" if default not in (None, (), {}) else ""
    among = f" It takes {', '.join(f'`{each}`' for each in choices)}." if choices else ""
    return [f"`{field.name}`", shown, meanings(section)[field.name] + among]


def section_blocks(heading, kind):
    yield f"### `{heading}`\n\n{flowed(kind.cls.__doc__)}\n"
    yield table(["Key", "Default", "Meaning"], [setting_row(kind.cls, field) for field in kind.fields])
    for field in kind.fields:
        if isinstance(field.type, DictType) and isinstance(field.type.value_type, StructType):
            yield from section_blocks(f"{heading[:-1]}.{field.name}.NAME]", field.type.value_type)


def setting_blocks():
    for field in msgspec.inspect.type_info(Settings).fields:
        kind = options_of(field.type)[0]
        if isinstance(kind, VarTupleType):
            yield from section_blocks(f"[[{field.name}]]", kind.item_type)
        elif isinstance(kind, StructType):
            yield from section_blocks(f"[{field.name}]", kind)
        else:
            defaults = ", ".join(f"`{name}`" for name in field.default_factory())
            yield f"### `[{field.name}]`\n\n{meanings(Settings)[field.name]} They are {defaults}.\n"


def route_row(route):
    names = [f"**`{each.name}`**" if each.required else f"`{each.name}`" for each in route.parameters]
    names += [f"`{name}`" for name in route.reads]
    does = flowed(inspect.getdoc(route.handler).partition("\n\n")[0])
    return [f"`{route.method} {route.path}`", route.access, ", ".join(names), does]


def query_row(path):
    query = read_query(path.stem, path.read_text(encoding="utf-8"))
    names = {f"`{each.name}{'[]' * each.is_list}`": each.default is None for each in query.parameters}
    parameters = ", ".join(f"**{name}**" if is_required else name for name, is_required in names.items())
    return [f"`{query.name}`", parameters, flowed(f"{query.description} {query.partial}")]


def reference():
    blocks = [INTRODUCTION, COMMANDS]
    for job, names in JOBS.items():
        blocks += [
            f"### {job}\n",
            *(each for name in names for each in command_blocks(kg.commands[name], f"kg {name}")),
        ]
    public = [each for each in ROUTES if ".web." not in each.handler.__module__ and "/internal/" not in each.path]
    routes = table(["Route", "Needs", "Parameters", "Does"], map(route_row, sorted(public, key=lambda each: each.path)))
    queries = table(["Name", "Parameters", "Answers"], map(query_row, sorted(shipped("queries").glob("*.rq"))))
    return "\n".join([*blocks, SETTINGS, *setting_blocks(), HTTP, routes, QUERIES, queries])


if __name__ == "__main__":
    sys.stdout.write(reference())
