"""JSON-LD contexts named by URL: ours and schema.org's are built in, and any other needs the settings' leave."""

import json
import re
import time
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from kg.ingest.rdf import limits
from kg.model.errors import BadInput, TooLarge
from kg.model.network import is_allowed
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


@cache
def own_context() -> dict[str, Any]:
    """Every term of the metamodel by its local name, and everyday names for the borrowed ones."""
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


def load_context(url: str, settings: Settings, server: str | None) -> Any:
    """The value of `@context` in the document at a URL. `server` is this server's own URL, if that is known."""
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
    """The scheme does not count, since a proxy in front of the server may end TLS."""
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
        limits.check_brackets(text, limits.JSON_TOKENS)
        return json.loads(text)["@context"]
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{url} is not a JSON-LD context", 'It must be a JSON object with a "@context".') from error
