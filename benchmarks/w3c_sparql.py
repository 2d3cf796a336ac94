"""Runs the W3C's SPARQL 1.1 protocol cases against a fresh server: python benchmarks/w3c_sparql.py FOLDER"""

import re
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from io import BytesIO
from pathlib import Path

import httpx
from rdflib import RDF, RDFS, Graph, Namespace, URIRef
from rdflib.compare import isomorphic
from rdflib.query import Result

from kg.endpoint.server import ServerOptions, serving
from kg.store.folder import StoreFolder

MF = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
HT = Namespace("http://www.w3.org/2011/http#")
CNT = Namespace("http://www.w3.org/2011/content#")
UT = Namespace("http://www.w3.org/2009/sparql/tests/test-update#")
SD = Namespace("http://www.w3.org/ns/sparql-service-description#")
STATUSES = {status.phrase.replace(" ", ""): str(status.value) for status in HTTPStatus}
KNOWN_FAILURES = {
    *("put__graph_already_in_store", "delete__existing_graph", "post__existing_graph", "get_of_post__existing_graph"),
    *("post__multipart_formdata", "get_of_post__multipart_formdata"),
}
"""Cases of the deprecated suite `http-rdf-update`. The manual says why each fails."""


class Failed(Exception):
    pass


@dataclass
class Expected:
    statuses: list[str]
    """Such as `201` or `2xx`."""
    media: str | None = None
    turtle: str | None = None
    format: str | None = None
    boolean: bool | None = None


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failed(complaint)


def check(reply: httpx.Response, expected: Expected) -> None:
    allowed = "|".join(expected.statuses).replace("x", ".")
    require(re.fullmatch(allowed, str(reply.status_code)), f"{reply.status_code}, not {allowed}: {reply.text[:150]}")
    media = reply.headers.get("Content-Type", "")
    require(expected.media in (None, media), f"{media}, not {expected.media}")
    if expected.turtle:
        wanted, got = (Graph().parse(data=text, format="turtle") for text in (expected.turtle, reply.text))
        require(isomorphic(wanted, got), "another graph")
    if expected.format == "RDF":
        Graph().parse(data=reply.text, format=media.partition(";")[0])
    elif expected.format:
        result = Result.parse(BytesIO(reply.content), content_type=media.partition(";")[0])
        require(result.type == {"boolean": "ASK", "tabular": "SELECT"}[expected.format], f"a result of {result.type}")
        require(expected.boolean in (None, result.askAnswer), f"the answer {result.askAnswer}")


def run_described(http: httpx.Client, manifest: Graph, case: URIRef) -> None:
    """Run a case whose requests are described in RDF."""

    def headers(message: object) -> dict[str, str]:
        fields = manifest.items(listed) if (listed := manifest.value(message, HT.headers)) else ()
        return {str(manifest.value(f, HT.fieldName)).lower(): str(manifest.value(f, HT.fieldValue)) for f in fields}

    def body(message: object, part: URIRef = CNT.chars) -> str:
        return str(next(manifest.objects(message, HT.body / part), ""))

    http.post("/sparql", data={"update": "DROP ALL"}).raise_for_status()
    for data in manifest.objects(case, UT.graphData):
        content = Graph().parse(manifest.value(data, UT.graph)).serialize(format="nt")
        target, media = {"graph": str(manifest.value(data, RDFS.label))}, {"Content-Type": "application/n-triples"}
        http.put("/store", params=target, content=content, headers=media).raise_for_status()
    location = ""
    for request in manifest.items(next(manifest.objects(case, MF.action / HT.requests))):
        path = str(manifest.value(request, HT.absolutePath)).replace("$LOCATION$", location)
        path = re.sub("^/gsp", "/store", re.sub("^/sparql/", "/sparql", path))
        # A graph that is named by its own URL has this server's address in its IRI.
        if (case, MF.requires, MF.DirectGraphIdentification) in manifest:
            path = re.sub(r"http(%3A%2F%2F|://)www\.example(%2F|/)gsp", str(http.base_url.join("/store")), path)
        content = body(request).encode(body(request, CNT.characterEncoding) or "utf-8")
        reply = http.request(manifest.value(request, HT.methodName), path, content=content, headers=headers(request))
        response = manifest.value(request, HT.resp)
        names = [status.fragment for status in manifest.objects(response, MF.expectedStatus)]
        kind, answer = (manifest.value(response, term) for term in (MF.expectedFormat, MF.expectedBoolean))
        statuses = [STATUSES.get(name, name.removeprefix("StatusCode")) for name in names]
        media, boolean = headers(response).get("content-type"), None if answer is None else answer.toPython()
        check(reply, Expected(statuses, media, body(response), kind and str(kind), boolean))
        if manifest.value(response, MF.expectedLocation):
            require(location := reply.headers.get("Location", ""), "no Location")


def run_written(http: httpx.Client, text: str, values: dict[str, str]) -> None:
    """Run a case that is written out as an HTTP exchange, and builds on the cases before it."""
    text = text.replace("$HOST$/$GRAPHSTORE$", "$HOST$$GRAPHSTORE$")
    for name, value in values.items():
        text = text.replace(name, value)

    def message(block: str) -> tuple[list[str], dict[str, str], str]:
        head, _, content = textwrap.dedent(block).strip().partition("\n\n")
        first, *fields = head.splitlines()
        return first.split(), dict(field.split(": ", 1) for field in fields), content

    request, response = text.partition("#### Request")[2].split("#### Response")
    (method, path, *_), headers, content = message(request)
    reply = http.request(method, path, headers=headers, content=content.replace("\n", "\r\n"))
    values["$NEWPATH$"] = reply.headers.get("Location", values.get("$NEWPATH$", ""))
    (status, *_), headers, content = message(response)
    check(reply, Expected([status], headers.get("Content-Type"), content))


def run_description(http: httpx.Client, name: str) -> None:
    """Run a case of the service description. These have a name and no steps."""
    description = Graph().parse(data=http.get("/sparql").text, format="turtle")
    require(len(description), "no RDF")
    if name == "has-endpoint-triple":
        require((None, SD.endpoint, URIRef(str(http.base_url.join("/sparql")))) in description, "no sd:endpoint")
    if name == "conforms-to-schema":
        for service, predicate, value in description:
            require((service, RDF.type, SD.Service) in description, f"{predicate} is not said of a service")
            require(isinstance(value, URIRef), f"{predicate} has a value that is no IRI")


def cases(path: Path) -> Iterator[tuple[Graph, URIRef]]:
    manifest = Graph().parse(path)
    for listed in manifest.objects(None, MF.include):
        for included in manifest.items(listed):
            yield from cases(path.with_name(included.rpartition("/")[2]))
    for listed in manifest.objects(None, MF.entries):
        yield from ((manifest, case) for case in manifest.items(listed))


def run_suite(http: httpx.Client, path: Path) -> bool:
    """Tell whether every case passed that should."""
    http.post("/sparql", data={"update": "DROP ALL"}).raise_for_status()
    values = {"$HOST$": http.base_url.netloc.decode(), "$GRAPHSTORE$": "/store"}
    found, failures = list(cases(path)), {}
    for manifest, case in found:
        try:
            if (case, RDF.type, MF.ServiceDescriptionTest) in manifest:
                run_description(http, case.fragment)
            elif (case, MF.action, None) in manifest:
                run_described(http, manifest, case)
            else:
                run_written(http, max(map(str, manifest.objects(case, RDFS.comment)), key=len), values)
        except (Failed, SyntaxError) as failure:
            failures[case.fragment] = f"  {case.fragment}: {failure}"
    print(f"{path.parent.name}: {len(found) - len(failures)} of {len(found)}", *failures.values(), sep="\n")
    return bool(found) and failures.keys() <= KNOWN_FAILURES


def main(suites: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = StoreFolder(Path(scratch) / "store")
        folder.create()
        with (
            serving(folder, ServerOptions(port=0)) as url,
            httpx.Client(base_url=url, timeout=60, trust_env=False) as http,
        ):
            passed = [run_suite(http, path) for path in sorted(suites.glob("*/manifest.ttl"))]
    return bool(passed) and all(passed)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1])))
