"""Parses JSON-LD and loads its contexts, so that nothing is dropped in silence.

The standard discards a node with a malformed IRI and a key with no mapping. So the document is parsed leniently,
under a vocabulary of last resort, and what the standard would have lost shows in the result.

Our context and schema.org's are built in. Any other is fetched only if the settings allow it.
"""

import difflib
import json
import re
import time
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg.ingest.rdf.parsers import DocumentText, load_json
from kg.ingest.rdf.syntax import JSON_TOKENS, check_brackets, position, position_in_json, syntax_error
from kg.model.errors import BadInput, TooLarge
from kg.model.hosts import is_allowed
from kg.model.notation import iri, read_term
from kg.model.settings import Settings
from kg.rdf.ontology import ontology
from kg.rdf.vocabulary import KG, OWL, PREFIXES, RDF, RDFS, XSD

CONTEXT_PATH = "/context.jsonld"
CONTEXT_IRI = "https://w3id.org/lake-kg" + CONTEXT_PATH
_OURS = re.compile(r"https?://(?:w3id\.org/lake-kg|(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?)/context\.jsonld")
_SCHEMA_ORG = re.compile(r"https?://(?:www\.)?schema\.org(?:/|/docs/jsonldcontext\.json(?:ld)?)?")
_SCHEMA_LINKS = """acquireLicensePage additionalType archivedAt codeRepository contentUrl discussionUrl downloadUrl
    embedUrl image isBasedOn isPartOf license logo mainEntityOfPage publishingPrinciples sameAs thumbnailUrl url"""
SCHEMA_LINKS = frozenset(_SCHEMA_LINKS.split())
_MAX_MB, _MAX_SECONDS, _MAX_REDIRECTS = 4, 10, 5
_UNMAPPED = "urn:kg:unmapped:"
_EXPONENT = re.compile(r"-?\d\.\d+E-?\d{1,3}")
_PREFIXED = re.compile(f"({'|'.join(PREFIXES)}):(?!//)")
_MAY_NEED_NORMALIZING = re.compile(f'<{_PREFIXED.pattern}|#decimal>|"@[a-z0-9-]*[A-Z]')
_MAX_CONTEXTS = 1000
_MAX_GUESSES = 100
_KEYWORDS = """base container context direction graph id import included index json language list nest none prefix
    propagate protected reverse set type value version vocab"""
_KNOWN = frozenset(f"@{word}" for word in _KEYWORDS.split())


@cache
def own_context() -> dict[str, Any]:
    """Build our context: every term of the metamodel by its local name, and everyday names for borrowed ones."""
    # `schema` and `domain` are properties as well as prefixes. The property has the name here.
    terms: dict[str, Any] = {"@version": 1.1, "id": "@id", "type": "@type"}
    ranges = ontology().links(RDFS.range)
    for term, kinds in sorted(ontology().links(RDF.type).items(), key=lambda pair: pair[0].value):
        if not term.value.startswith(KG.IRI):
            continue
        name, spans = term.value.removeprefix(KG.IRI), {span.value for span in ranges.get(term, ())}
        if OWL.ObjectProperty in kinds:
            named_values = term in (KG.operator, KG.structure)
            terms[name] = {"@id": term.value, "@type": "@vocab" if named_values else "@id"}
        elif typed := spans & {XSD.dateTime.value, XSD.IRI + "decimal"}:
            terms[name] = {"@id": term.value, "@type": typed.pop()}
        else:
            terms[name] = term.value
    for coerced, names in (
        (None, "rdfs:label rdfs:comment dct:title dct:description dct:identifier dcat:keyword dcat:Distribution"),
        ("@id", "dct:license dct:publisher dcat:distribution dcat:downloadURL prov:specializationOf"),
        ("@id", "prov:wasAssociatedWith prov:wasAttributedTo prov:wasDerivedFrom"),
        (XSD.dateTime.value, "prov:startedAtTime prov:endedAtTime prov:generatedAtTime"),
    ):
        for prefix, name in (each.split(":") for each in names.split()):
            terms[name] = {"@id": PREFIXES[prefix] + name} | ({"@type": coerced} if coerced else {})
    terms |= {"name": terms["label"], "keywords": terms["keyword"], "facets": terms["facet"], "terms": terms["term"]}
    return terms | {prefix: namespace for prefix, namespace in PREFIXES.items() if prefix not in terms}


def _schema_org() -> dict[str, Any]:
    links = {name: {"@id": PREFIXES["schema"] + name, "@type": "@id"} for name in SCHEMA_LINKS}
    return {"@vocab": PREFIXES["schema"], "id": "@id", "type": "@type", **PREFIXES, **links}


def built_in_context(url: str) -> dict[str, Any] | None:
    """Return the context at a URL if it is ours or schema.org's."""
    return _schema_org() if _SCHEMA_ORG.fullmatch(url) else own_context() if _OURS.fullmatch(url) else None


def load_context(url: str, settings: Settings, server: str | None) -> Any:
    """Load the value of `@context` in the document at a URL. `server` is this server's own URL, if that is known."""
    if file := settings.push.contexts.get(url):
        try:
            return _context_in(url, Path(file).expanduser().read_bytes())
        except OSError as error:
            remedy = "Correct its path under [push.contexts] in kg.toml."
            raise BadInput(f"cannot read the file for the context {url}: {error.strerror}", remedy) from error
    if _SCHEMA_ORG.fullmatch(url):
        return _schema_org()
    if (
        url == CONTEXT_IRI
        or _is_on(server, url)
        or (_OURS.fullmatch(url) and not is_allowed(url, settings.network.allow_hosts))
    ):
        return own_context()
    return _context_in(url, _fetch(url, settings))


def _is_on(server: str | None, url: str) -> bool:
    """Tell whether a URL names this server's context. The scheme is ignored, since a proxy may end TLS."""
    own = server and server.partition("://")[2].rstrip("/") + CONTEXT_PATH
    return bool(own) and url.lower() in (f"http://{own}".lower(), f"https://{own}".lower())


def _fetch(url: str, settings: Settings) -> bytes:
    import httpx

    deadline, headers = time.monotonic() + _MAX_SECONDS, {"Accept": "application/ld+json, application/json"}
    for _ in range(_MAX_REDIRECTS):
        if not is_allowed(url, settings.network.allow_hosts):
            remedy = (
                "In kg.toml, map it to a file under [push.contexts] or add its host to `allow_hosts`; or inline it."
            )
            raise BadInput(f"the remote context {url} is not allowed", remedy)
        try:
            with httpx.stream("GET", url, headers=headers, timeout=_MAX_SECONDS) as reply:
                if reply.has_redirect_location:
                    url = urljoin(url, reply.headers["Location"])
                    continue
                content = bytearray()
                for chunk in reply.raise_for_status().iter_bytes():
                    content += chunk
                    if len(content) > _MAX_MB << 20 or time.monotonic() > deadline:
                        raise TooLarge(f"the context {url} exceeds {_MAX_MB} MB or {_MAX_SECONDS} seconds")
                return bytes(content)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            remedy = "Map it to a file under [push.contexts] in kg.toml."
            raise BadInput(f"cannot fetch the context {url}: {error}", remedy) from error
    raise BadInput(f"the context {url} redirects too often")


def _context_in(url: str, content: bytes) -> Any:
    try:
        text = content.decode("utf-8-sig")
        check_brackets(text, JSON_TOKENS)
        return json.loads(text)["@context"]
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{url} is not a JSON-LD context", 'It must be a JSON object with a "@context".') from error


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
    quads = _normalized(quads, text)
    for quad in quads:
        if quad.predicate == KG.term and isinstance(quad.object, NamedNode):
            read_term(quad.object.value)  # JSON-LD takes an undefined prefix for a scheme
    return quads


def _flattened(document: Any) -> list[Any]:
    """Return the top-level objects. Many with one context become one, so that the context is processed once."""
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
    """Keep a schema.org link as text if it is given in words, as `"license": "CC BY 4.0"` often is."""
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

        raise syntax_error("JSON-LD", position_in_json(text.content, fails, "@context"), fault) from error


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
        f"the {kind} {name.removeprefix(_UNMAPPED)!r} is not defined in the context, and {effect}"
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
            where = f"{position(text.content, offset)}: " if offset > 0 else ""
            remedy = "Correct the IRI or language tag; a space in an IRI is written %20."
            raise BadInput(f"{where}{term} is malformed and would be discarded: {error}", remedy) from error


def _normalized(quads: list[Quad], text: DocumentText) -> list[Quad]:
    """Correct what the parser leaves: an undefined prefix as in `dct:title`, 0.5 as "5.0E-1", and the case of tags."""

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
