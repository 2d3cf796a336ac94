"""Defines the SPARQL functions that read JSON literals, and the one that finds the IRI of a location."""

import math
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.backend.reading import QuadSource
from kg.model.preview import Preview
from kg.model.reading import Spread
from kg.rdf.locations import child, normalise, normalize_iri
from kg.rdf.table_paths import table_named
from kg.rdf.terms import Term
from kg.rdf.vocabulary import FUNCTIONS, KG, RDFS, XSD
from kg.values.caching import cached_method

_INTEGER, _DATE = NamedNode(XSD.IRI + "integer"), NamedNode(XSD.IRI + "date")
_PAIRS = msgspec.json.Decoder(list[tuple[str, int]])
_KEY = re.compile(r"((?:^|&)(?:table|member|column|version|facet|node|link|target|step|schema)=)")
_MOST_MARKS = 8
_UNCRAWLED = 1000
"""How many versions that runs wrote are passed in search of the last crawled one."""


def functions_for(database: QuadSource, readable: Iterable[str] | None) -> dict[NamedNode, Callable[..., Any]]:
    """Make the functions for one query. They read only the caller's graphs, or all if those are `None`."""
    facts = _Facts(database, readable)
    bodies: dict[NamedNode, Callable[..., Term | None]] = {
        FUNCTIONS.valueAt: lambda node, rank: Literal(_nth(facts.pairs(node), rank)[0]),
        FUNCTIONS.countAt: lambda node, rank: Literal(_nth(facts.pairs(node), rank)[1]),
        FUNCTIONS.countOf: lambda node, value: Literal(dict(facts.pairs(node))[value.value]),
        FUNCTIONS.binCount: lambda column, number: Literal(_nth(facts.histogram(column), number)),
        FUNCTIONS.binStart: lambda column, number: facts.bin(column, number)[0],
        FUNCTIONS.binEnd: lambda column, number: facts.bin(column, number)[1],
        FUNCTIONS.mean: lambda column: Literal(facts.spread(column).mean),
        FUNCTIONS.deviation: lambda column: None if (n := facts.spread(column).deviation) is None else Literal(n),
        FUNCTIONS.quartile: lambda column, number: Literal(_nth(facts.spread(column).quartiles, number)),
        FUNCTIONS.quartilesEstimated: lambda column: Literal(facts.spread(column).is_estimate),
        FUNCTIONS.locationIri: lambda text: facts.location(text.value),
    }
    return {name: partial(_or_unbound, body) for name, body in bodies.items()}


def location_iri(database: QuadSource, readable: Iterable[str] | None, text: str) -> Term | None:
    """Return what `kg:locationIri` gives for a text."""
    return _or_unbound(_Facts(database, readable).location, text)


def _or_unbound(body: Callable[..., Term | None], *arguments: object) -> Term | None:
    """Give no value for wrong arguments or a missing fact, as SPARQL's own functions do."""
    try:
        return body(*arguments)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, msgspec.DecodeError):
        return None


def _nth(items: list[Any], number: Literal) -> Any:
    if (position := int(number.value)) < 1:
        raise IndexError(position)
    return items[position - 1]


class _Facts:
    """Reads what the functions need. A fact that is missing, or that the caller may not read, raises `LookupError`."""

    def __init__(self, database: QuadSource, readable: Iterable[str] | None) -> None:
        self._database = database
        self._readable = None if readable is None else set(readable)
        self._preview = cached_method(self._read_preview, 256)

    def pairs(self, node: Term) -> list[tuple[str, int]]:
        """Read a column's frequent values, a document's bag of words, or such a literal itself."""
        if isinstance(node, Literal):
            return _PAIRS.decode(node.value)
        listed = self._values(node, KG.frequentValues) or self._values(node, KG.bagOfWords)
        return _PAIRS.decode((listed or self._of_last_crawled(node, KG.bagOfWords))[0].value)

    def histogram(self, column: NamedNode) -> list[int]:
        return self._preview(self._subjects(KG.column, column)[0]).histograms[self._name(column)]

    def spread(self, column: NamedNode) -> Spread:
        return self._preview(self._subjects(KG.column, column)[0]).spreads[self._name(column)]

    def bin(self, column: NamedNode, number: Literal) -> tuple[Literal, Literal]:
        bins = len(self.histogram(column))
        low, high = self._values(column, KG.minimum)[0], self._values(column, KG.maximum)[0]
        return _bounds(low, high, _nth([*range(bins)], number), bins)

    def location(self, text: str) -> NamedNode:
        """Find the IRI of a URL, an absolute path, or a path in the lake.

        A `#` may belong to the name of a file or of a table, so the first reading that the catalog knows is taken.
        """
        readings = self._readings(text)
        return next((node for node in readings if self.has(node, None)), None) or readings[0]

    def has(self, subject: NamedNode, predicate: NamedNode | None) -> bool:
        return bool(self._quads(subject, predicate, None))

    def nodes(self, subject: NamedNode, predicate: NamedNode) -> list[NamedNode]:
        return [value for value in self._values(subject, predicate) if isinstance(value, NamedNode)]

    def text(self, subject: NamedNode, predicate: NamedNode) -> str | None:
        return next((value.value for value in self._values(subject, predicate)), None)

    def _readings(self, text: str) -> list[NamedNode]:
        """List what a text may name, the likeliest first. In a URL a `#` usually begins a fragment."""
        is_remote = _is_remote(text)
        is_url = is_remote or text.lower().startswith("file:")
        in_name = "%23" if is_url else "#"
        tables, others = list[NamedNode](), list[NamedNode]()
        if is_remote and "#" in text:
            with suppress(ValueError):
                others.append(NamedNode(normalize_iri(text)))
        for mark in islice(re.finditer("#", text), _MOST_MARKS):
            with suppress(ValueError):
                file = self._place(text[: mark.start()].replace("#", in_name))
                written = text[mark.end() :]
                fragment = _escaped(unquote(written) if is_url else written)
                if table := table_named(self, file, fragment):
                    tables.append(table)
                elif is_url or _KEY.match(fragment):
                    others.append(NamedNode(f"{file.value}#{fragment if _KEY.match(fragment) else written}"))
        with suppress(ValueError):
            others.append(self._place(text.replace("#", in_name)))
        return tables + others

    def _place(self, text: str) -> NamedNode:
        if _is_remote(text):
            return NamedNode(normalise(text))
        if not text.startswith("/") and not text.lower().startswith("file:"):
            return self._in_lake(posixpath.normpath(text))
        # Where a symbolic link on this machine leads is told only if the caller may read what lies there.
        resolved = NamedNode(normalise(text) if text.startswith("/") else normalize_iri(text))
        if self._readable is None or self._quads(resolved, None, None):
            return resolved
        return NamedNode(child("file:///", posixpath.normpath(text).lstrip("/")) if text.startswith("/") else text)

    def _in_lake(self, path: str) -> NamedNode:
        """Follow a path from the nearest Dataset on it, since a partition has no `kg:path`."""
        start = path
        while start and not self._subjects(KG.path, Literal(start)):
            start = start.rpartition("/")[0]
        (found,) = set(self._subjects(KG.path, Literal(start)))
        return found if start == path else NamedNode(child(found.value, path[len(start) + 1 :]))

    def _name(self, column: NamedNode) -> str:
        return str(self._values(column, RDFS.label)[0].value)

    def _read_preview(self, dataset: NamedNode) -> Preview:
        written = self._of_last_crawled(dataset, KG.preview)
        return (Preview.parse(written[0].value) if written else None) or Preview()

    def _of_last_crawled(self, dataset: NamedNode, predicate: NamedNode) -> list[Any]:
        versions = self._values(dataset, KG.current)
        with suppress(IndexError):
            for _ in range(_UNCRAWLED):
                if (found := self._values(versions[0], predicate)) or self._values(versions[0], KG.storage):
                    return found
                versions = self._values(versions[0], KG.isVersionOf)
        return []

    def _values(self, subject: NamedNode, predicate: NamedNode) -> list[Any]:
        return [quad.object for quad in self._quads(subject, predicate, None)]

    def _subjects(self, predicate: NamedNode, value: Term) -> list[NamedNode]:
        return [quad.subject for quad in self._quads(None, predicate, value)]

    def _quads(self, *pattern: Term | None) -> list[Any]:
        quads: Iterable[Any] = self._database.match(*pattern)
        return [quad for quad in quads if self._readable is None or quad.graph_name.value in self._readable]


def _is_remote(text: str) -> bool:
    return "://" in text and not text.lower().startswith("file:")


def _escaped(fragment: str) -> str:
    """Escape the names in a fragment such as `Order lines&column=unit price`."""
    return "".join(part if at % 2 else quote(part, safe="") for at, part in enumerate(_KEY.split(fragment)))


def _bounds(low: Literal, high: Literal, index: int, bins: int) -> tuple[Literal, Literal]:
    """Return the ends of one of some equal bins. Of integers and dates, those are its first and its last value."""
    shares = Fraction(index, bins), Fraction(index + 1, bins)
    if low.datatype == XSD.dateTime:
        start, end = datetime.fromisoformat(low.value), datetime.fromisoformat(high.value)
        texts = [(start + (end - start) * share.numerator / share.denominator).isoformat() for share in shares]
    elif low.datatype in (_INTEGER, _DATE):
        is_date = low.datatype == _DATE
        least, most = (date.fromisoformat(end.value).toordinal() if is_date else int(end.value) for end in (low, high))
        first, beyond = (least + math.ceil((most - least) * share) for share in shares)
        ends = first, most if shares[1] == 1 else beyond - 1
        texts = [date.fromordinal(end).isoformat() if is_date else str(end) for end in ends]
    else:
        origin, width = Decimal(low.value), Decimal(high.value) - Decimal(low.value)
        texts = [f"{origin + width * share.numerator / share.denominator:f}" for share in shares]
    return Literal(texts[0], datatype=low.datatype), Literal(texts[1], datatype=low.datatype)
