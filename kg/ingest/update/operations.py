"""Splits an update request into its operations. Parsing can crash, so only workers call this.

Oxigraph checks the syntax, but offers no syntax tree and no way to run an update on the union of graphs. So the outline
of each operation is read here, and whatever stands in braces goes back to Oxigraph.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

from pyoxigraph import NamedNode, Quad, QuerySolutions

from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import misspelt, scan, syntax_error
from kg.model.errors import BadInput
from kg.rdf.vocabulary import PREFIXES

_FAILS_FIRST = "DROP GRAPH <urn:kg:absent> ;\n"
"""Oxigraph parses a whole request before it runs any of it, and on an empty store this stops the run."""
_ABSOLUTE = re.compile(r"<[A-Za-z][\w+.-]*:[^\\]*>")


@dataclass(frozen=True)
class Prologue:
    base: str | None
    prefixes: dict[str, str]

    @property
    def probing(self) -> dict[str, str]:
        """Return the prefixes for a text that has been `misspelt`."""
        return {misspelt(name): iri for name, iri in self.prefixes.items()} | self.prefixes

    def resolve(self, name: str) -> NamedNode:
        if _ABSOLUTE.fullmatch(name):
            with suppress(ValueError):
                return NamedNode(name[1:-1])
        query = f"SELECT ?g {{ VALUES ?g {{ {name} }} }}"
        try:
            rows = ScratchStore().query(query, base_iri=self.base, prefixes=self.prefixes)
            found = [row[0] for row in cast(QuerySolutions, rows)]
        except SyntaxError:
            found = []
        if len(found) != 1 or not isinstance(found[0], NamedNode):
            raise BadInput(f"SPARQL syntax error: {name[:200]} is not an IRI")
        return found[0]

    def parse(self, update: str) -> None:
        with suppress(RuntimeError):
            ScratchStore().update(_FAILS_FIRST + update, base_iri=self.base, prefixes=self.probing)

    def inserted_by(self, update: str) -> list[Quad]:
        """Return what an insertion puts into an empty store."""
        if (probe := misspelt(update)) != update:
            self.parse(probe)
        scratch = ScratchStore()
        scratch.update(update, base_iri=self.base, prefixes=self.prefixes)
        return list(scratch.match(None))


@dataclass(frozen=True)
class Operation:
    prologue: Prologue
    outline: list[str]
    """Keywords in upper case, names as written, and each outermost `{ ... }` as one item."""


def operations(text: str, base: str | None) -> list[Operation]:
    """Split a request into its operations, or raise `BadInput` if any is malformed."""
    prologue, found = Prologue(base, PREFIXES), []
    statements = list(_statements(text))
    for number, (parts, end) in enumerate(statements, 1):
        outline, at = [part for part, _ in parts], 0
        while True:
            match outline[at : at + 3]:
                case ["BASE", name, *_] if name[0] == "<":
                    prologue, at = replace(prologue, base=prologue.resolve(name).value), at + 2
                case ["PREFIX", prefix, name] if prefix[-1] == ":" and name[0] == "<":
                    declared = {prefix[:-1]: prologue.resolve(name).value}
                    prologue, at = replace(prologue, prefixes=prologue.prefixes | declared), at + 3
                case _:
                    break
        if at < len(outline):
            _check(prologue, text, parts[at][1], end)
            found.append(Operation(prologue, outline[at:]))
        elif number < len(statements):
            raise BadInput(f"SPARQL syntax error: operation {number} is empty", "Remove the spare `;`.")
    return found


def _statements(text: str) -> Iterator[tuple[list[tuple[str, int]], int]]:
    """Yield what lies between the outermost semicolons: each item with its offset, and the offset of the end."""
    parts: list[tuple[str, int]] = []
    depth = opened = 0
    for token in scan(text):
        word = token[0]
        if word == "{":
            opened = opened if depth else token.start()
            depth += 1
        elif depth:
            depth -= word == "}"
            if not depth:
                parts.append((text[opened : token.end()], opened))
        elif word == ";":
            yield parts, token.start()
            parts = []
        else:
            parts.append((word.upper() if word.isalpha() else word, token.start()))
    yield [*parts, (text[opened:], opened)] if depth else parts, len(text)


def _check(prologue: Prologue, text: str, start: int, end: int) -> None:
    try:
        prologue.parse(text[start:end])
    except SyntaxError as error:

        def in_request(place: re.Match[str]) -> str:
            line, column = int(place[1]) - 1, int(place[2])
            indent = start - text.rfind("\n", 0, start) - 1 if line == 1 else 0
            lines_before = text.count("\n", 0, start)
            return f"error at {lines_before + max(line, 1)}:{indent + column}"

        raise syntax_error(text, SyntaxError(re.sub(r"^error at (\d+):(\d+)", in_request, str(error)))) from error
