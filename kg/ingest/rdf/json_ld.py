"""JSON-LD, read so that nothing is dropped in silence.

The standard discards a node with a malformed IRI and a key with no mapping. So the document is parsed leniently,
under a vocabulary of last resort, and what the standard would have lost shows in the result.
"""

import difflib
import json
import re
from collections import Counter
from decimal import Decimal
from typing import Any
from urllib.parse import urljoin

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg.ingest.rdf import limits
from kg.ingest.rdf.contexts import CONTEXT_IRI, SCHEMA_LINKS, load_context, own_context
from kg.ingest.rdf.error_position import position_in_json
from kg.ingest.rdf.reading import DocumentText
from kg.model.errors import BadInput, TooLarge
from kg.model.notation import iri
from kg.rdf.vocabulary import PREFIXES, XSD

_UNMAPPED = "urn:kg:unmapped:"
_EXPONENT = re.compile(r"-?\d\.\d+E-?\d{1,3}")
_PREFIXED = re.compile(f"({'|'.join(PREFIXES)}):(?!//)")
_MAY_NEED_NORMALIZING = re.compile(f'<{_PREFIXED.pattern}|#decimal>|"@[a-z0-9-]*[A-Z]')
_MAX_CONTEXTS = 1000
_MAX_GUESSES = 100
_KEYWORDS = """base container context direction graph id import included index json language list nest none prefix
    propagate protected reverse set type value version vocab"""
_KNOWN = frozenset(f"@{word}" for word in _KEYWORDS.split())


def load_json(text: DocumentText) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            text.warnings.append(f"the key {key!r} is repeated in one object; only its last value is kept")
        return found

    limits.check_brackets(text.content, limits.JSON_TOKENS)
    try:
        return json.loads(text.content, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise limits.syntax_error("JSON", f"line {error.lineno}, column {error.colno}", error.msg) from error
    except ValueError as error:
        raise limits.syntax_error("JSON", None, str(error)) from error


def read_json_ld(text: DocumentText) -> list[Quad]:
    document = _flattened(load_json(text))
    contexts: dict[str, Any] = {}
    quads = _read(document, _Inliner(text, {"@vocab": _UNMAPPED}, contexts), text)
    if unmapped := _unmapped(quads, ours=own_context() in contexts.values()):
        text.warnings += unmapped
        quads = _read(document, _Inliner(text, {}, contexts), text)
        quads = [quad for quad in quads if _is_iri(quad.predicate.value)]
    _refuse_malformed(quads, text)
    if not quads and unmapped:
        remedy = f'Add "@context": "{CONTEXT_IRI}", or a context of your own.'
        raise BadInput(f"nothing in this JSON is mapped to RDF: {unmapped[0]}", remedy)
    return _normalized(quads, text)


def _flattened(document: Any) -> list[Any]:
    """The top-level objects. Many with one context become one, so that the context is processed once."""
    nodes = document if isinstance(document, list) else [document]
    for node in nodes:
        if not isinstance(node, dict):
            raise BadInput(f"{json.dumps(node)[:60]} is not a JSON-LD node", "Write each node as a JSON object.")
    if len(nodes) > 1 and all("@graph" not in n and n.get("@context") == nodes[0].get("@context") for n in nodes):
        bare = [{key: value for key, value in node.items() if key != "@context"} for node in nodes]
        return [{"@context": nodes[0].get("@context", []), "@graph": bare}]
    return nodes


class _Inliner:
    """Puts each remote context in its place, and `fallback` beneath every context."""

    def __init__(self, text: DocumentText, fallback: dict[str, str], loaded: dict[str, Any]) -> None:
        self._text, self._fallback, self._loaded = text, fallback, loaded
        self._uses = 0

    def document(self, nodes: list[Any]) -> list[Any]:
        self._uses = 0
        inlined = [self._walk(node) for node in nodes]
        for node in inlined:
            self._refuse_floating(node.get("@graph"))
        return [node | {"@context": [self._fallback, *node.get("@context", [])]} for node in inlined]

    def _refuse_floating(self, members: Any) -> None:
        for member in members if isinstance(members, list) else ():
            if member is not None and (not isinstance(member, dict | list) or "@value" in member or "@list" in member):
                cause = f"{json.dumps(member)[:60]} in @graph belongs to no node, and would be discarded"
                raise BadInput(cause, "Make it the value of a property.")

    def _walk(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        if not isinstance(value, dict) or "@value" in value:
            return value
        self._text.warnings += [
            f"the key {key!r} is no JSON-LD keyword, and is ignored"
            for key in value
            if key.startswith("@") and key not in _KNOWN
        ]
        return {
            key: self._context(item, self._text.base, ()) if key == "@context" else self._walk(_words(key, item))
            for key, item in value.items()
        }

    def _context(self, context: Any, base: str, within: tuple[str, ...]) -> list[Any]:
        inlined: list[Any] = []
        for entry in context if isinstance(context, list) else [context]:
            if isinstance(entry, str):
                inlined += self._remote(entry, base, within)
            elif isinstance(entry, dict):
                inlined.append(self._definitions(entry, base, within))
            else:
                inlined += [entry, self._fallback]
        return inlined

    def _definitions(self, entry: dict[str, Any], base: str, within: tuple[str, ...]) -> dict[str, Any]:
        terms: dict[str, Any] = {}
        if isinstance(entry.get("@import"), str):
            for imported in self._remote(entry["@import"], base, within):
                terms |= imported if isinstance(imported, dict) else {}
        for term, definition in entry.items():
            if isinstance(definition, dict) and "@context" in definition:
                terms[term] = definition | {"@context": self._context(definition["@context"], base, within)}
            elif term != "@import":
                terms[term] = definition
        return terms | self._fallback if terms.get("@vocab", "") is None else terms

    def _remote(self, reference: str, base: str, within: tuple[str, ...]) -> list[Any]:
        try:
            url = urljoin(base, reference)
        except ValueError as error:
            raise BadInput(f"the context {reference!r} is not a URL") from error
        self._uses += 1
        if url in within or len(within) > 4:
            raise BadInput(f"the context {url} includes itself, or lies behind too many others", "Inline it.")
        if self._uses > _MAX_CONTEXTS:
            raise TooLarge(f"remote contexts are named over {_MAX_CONTEXTS} times", "Name each once, at the top.")
        if url not in self._loaded:
            self._loaded[url] = load_context(url, self._text.settings, self._text.server)
        return self._context(self._loaded[url], url, (*within, url))


def _words(key: str, value: Any) -> Any:
    """schema.org's links are often given in words, as in `"license": "CC BY 4.0"`. Those are kept as text."""
    return {"@value": value} if key in SCHEMA_LINKS and isinstance(value, str) and " " in value else value


def _read(document: list[Any], inliner: _Inliner, text: DocumentText) -> list[Quad]:
    try:
        return _parse(inliner.document(document), text)
    except SyntaxError as error:
        fault = _fault(error)

        def fails(beginning: str) -> bool:
            try:
                _parse(inliner.document(_flattened(json.loads(beginning))), text)
            except (SyntaxError, BadInput) as other:
                return isinstance(other, SyntaxError) and _fault(other) == fault
            return False

        raise limits.syntax_error("JSON-LD", position_in_json(text.content, fails, "@context"), fault) from error


def _fault(error: SyntaxError) -> str:
    return error.msg.partition(": ")[2] if error.msg.startswith("Parser error") else error.msg


def _parse(document: list[Any], text: DocumentText) -> list[Quad]:
    # Inside an array, a lone `@graph` would be a named graph.
    content = json.dumps(document[0] if len(document) == 1 else document)
    return list(parse(content, RdfFormat.JSON_LD, base_iri=text.base, lenient=True))


def _unmapped(quads: list[Quad], ours: bool) -> list[str]:
    keys = {
        key if _is_iri(key) else _UNMAPPED + key.removeprefix(_UNMAPPED) for key in {q.predicate.value for q in quads}
    }
    values = {quad.object.value for quad in quads if isinstance(quad.object, NamedNode)}
    values |= {quad.object.datatype.value for quad in quads if isinstance(quad.object, Literal)}
    return [
        f"the {kind} {name.removeprefix(_UNMAPPED)!r} is not defined in the context, and {fate}"
        + (_guess(name) if ours and len(names) < _MAX_GUESSES else "")
        for kind, names, effect in (("key", keys, "is left out"), ("name", values, "is read as a relative IRI"))
        for name in sorted(names)
        if name.startswith(_UNMAPPED)
    ]


def _guess(name: str) -> str:
    close = difflib.get_close_matches(word := name.removeprefix(_UNMAPPED), own_context(), 1, 0.8)
    return f"; did you mean {close[0]!r}?" if close and close[0] != word else ""


def _refuse_malformed(quads: list[Quad], text: DocumentText) -> None:
    for term in {term for quad in quads for term in (quad.subject, quad.predicate, quad.object, quad.graph_name)}:
        try:
            if isinstance(term, NamedNode):
                NamedNode(term.value)
            elif isinstance(term, Literal):
                Literal("", language=term.language) if term.language else NamedNode(term.datatype.value)
        except ValueError as error:
            value = (term.language or term.datatype.value) if isinstance(term, Literal) else getattr(term, "value", "")
            offset = text.content.find(value if value in text.content else value.rpartition("/")[2])
            where = f"{limits.position(text.content, offset)}: " if offset > 0 else ""
            remedy = "Correct the IRI or language tag; a space in an IRI is written %20."
            raise BadInput(f"{where}{term} is malformed and would be discarded: {error}", remedy) from error


def _normalized(quads: list[Quad], text: DocumentText) -> list[Quad]:
    """As parsed, `dct:title` is an IRI if `dct` is undefined, 0.5 is "5.0E-1", and language tags keep their case."""

    def normalize(term: Any) -> Any:
        if isinstance(term, Literal) and term.datatype == XSD.decimal and _EXPONENT.fullmatch(term.value):
            return Literal(f"{Decimal(term.value):f}", datatype=XSD.decimal)
        if isinstance(term, Literal) and term.language:
            return Literal(term.value, language=term.language, direction=term.direction)
        if isinstance(term, Literal):
            return Literal(term.value, datatype=normalize(term.datatype))
        if isinstance(term, NamedNode) and (found := _PREFIXED.match(term.value)):
            if own_context()[found[1]] == PREFIXES[found[1]]:  # our context cannot define `schema` and `domain` twice
                text.warnings.append(f"the prefix {found[1]!r} is not defined, and is read as {PREFIXES[found[1]]}")
            return iri(PREFIXES[found[1]] + term.value[found.end() :])
        return term

    return [
        Quad(normalize(q.subject), normalize(q.predicate), normalize(q.object), q.graph_name)
        if _MAY_NEED_NORMALIZING.search(str(q))
        else q
        for q in quads
    ]


def _is_iri(text: str) -> bool:
    try:
        NamedNode(text)
    except ValueError:
        return False
    return True
