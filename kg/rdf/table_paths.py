"""Finds the table or the member that a path names as the catalog prints it, such as `shop.sqlite#Customer`."""

import re
from collections.abc import Iterable
from typing import Protocol

import msgspec
from pyoxigraph import NamedNode

from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import KG

_PRINTED = re.compile(r"(?:(table=)|(?!(?:member|column|version|facet|node|link|step|schema)=))(.+)")
_FURTHER = re.compile(r"&(?=(?:column|version|facet|node)=)")
_HOLDS_TABLES = (".sqlite", ".sqlite3", ".db", ".duckdb", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HOLDS_MEMBERS = (".zip", ".tar", ".tgz", ".tar.gz")


class FactReader(Protocol):
    def has(self, subject: NamedNode, predicate: NamedNode, /) -> bool: ...

    def nodes(self, subject: NamedNode, predicate: NamedNode, /) -> Iterable[NamedNode]: ...

    def text(self, subject: NamedNode, predicate: NamedNode, /) -> str | None: ...


def may_name_table(fragment: str) -> bool:
    return bool(_PRINTED.fullmatch(fragment))


def table_named(facts: FactReader, file: NamedNode, fragment: str, *, may_guess: bool = True) -> NamedNode | None:
    """Return what a fragment names in a file, or `None` if it stands as it is written.

    Before the crawl, `may_guess` lets the file's extension say whether it holds tables.
    """
    if not (printed := _PRINTED.fullmatch(fragment)):
        return None
    name, *further = _FURTHER.split(printed[2], maxsplit=1)
    if is_only_table(facts, file, decoded(name)):
        return NamedNode("#".join((file.value, *further)))
    if printed[1]:
        return None
    table, member = iris.table(file, decoded(name)), iris.member(file, decoded(name))
    found = next((part for part in (table, member) if facts.has(part, KG.path)), None)
    if not found and may_guess:
        place = file.value.lower()
        found = table if place.endswith(_HOLDS_TABLES) else member if place.endswith(_HOLDS_MEMBERS) else None
    return NamedNode("&".join((found.value, *further))) if found else None


def is_only_table(facts: FactReader, file: NamedNode, name: str) -> bool:
    """Tell whether a file is itself the table of some name, as a file with only one table is."""
    listed = (facts.text(version, KG.tableNames) for version in facts.nodes(file, KG.current))
    return facts.has(file, KG.column) and msgspec.json.encode([name]).decode() in listed
