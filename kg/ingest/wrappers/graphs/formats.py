"""Recognise and stream Turtle, TriG, N-Triples, N-Quads, RDF/XML and JSON-LD."""

import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from xml.parsers import expat

from pyoxigraph import Quad, RdfFormat, parse

from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.graphs.json_ld import is_json_ld, json_ld_quads
from kg.ingest.wrappers.graphs.summary import BASE, RDF, summarize
from kg.ingest.wrappers.source import HEAD_BYTES, Source, stream_of
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.ingest.wrappers.xml_parsing import feed_xml
from kg.model.errors import Unreadable
from kg.model.reading import Reading
from kg.values.encodings import xml_encoding
from kg.values.gate import mask_quoted

_TERSE, _BY_LINE = ("ttl", "turtle", "trig"), ("nt", "ntriples", "nq", "nquads")
_NAMES = {"ttl": "Turtle", "trig": "TriG", "nt": "N-Triples", "nq": "N-Quads", "rdf": "RDF/XML", "jsonld": "JSON-LD"}
_STATEMENT = re.compile(r"(?:\s++|#[^\r\n]*+)*+(?:(@prefix|@base|(?i:prefix|base)\s)|<[\w+.-]++:|_:)")
_OTHER_JSON = ("jsonl", "ndjson", "jsonlines", "ldjson", "geojson")


class Rdf(Wrapper):
    name = "rdf"
    extensions = (*_TERSE, *_BY_LINE, "rdf", "jsonld")
    specificity = Specificity.REFINEMENT

    def applies(self, source: Source) -> bool:
        return _format_of(source) is not None

    def read(self, source: Source) -> Reading:
        format_name = _format_of(source) or "ttl"
        try:
            return _read(source, format_name)
        except SyntaxError as error:
            # A file with one of these names is often in the other syntax.
            with suppress(SyntaxError):
                if other := {"ttl": "nt", "trig": "nt", "nt": "ttl", "nq": "ttl"}.get(format_name):
                    return _read(source, other)
            # The parser's message about a line quotes from it, which may be a personal value.
            fault = f" at line {error.lineno}, column {error.offset}" if error.lineno else f": {mask_quoted(error.msg)}"
            raise Unreadable(f"not valid {_NAMES[format_name]}{fault}") from error


def _format_of(source: Source) -> str | None:
    """Name the syntax, by the content where it proves one, and else by the extension."""
    text, extension = decode_head(source.head), source.extension
    if RDF in text and _is_rdf_xml(text, extension):
        return "rdf"
    if extension == "jsonld" or (extension not in _OTHER_JSON and is_json_ld(text)):
        return "jsonld"
    if extension in _TERSE:
        return "trig" if extension == "trig" else "ttl"
    if extension in _BY_LINE:
        return "nq" if extension.startswith("nq") else "nt"
    if opening := _STATEMENT.match(text):
        for name, syntax in (("nt", RdfFormat.N_QUADS), ("ttl", RdfFormat.TRIG))[bool(opening[1]) :]:
            with suppress(SyntaxError):
                if next(parse(text, syntax, base_iri=BASE), None):
                    return name
    return None


def _is_rdf_xml(text: str, extension: str) -> bool:
    """Test the root element, since SVG, XMP and other XML may hold some RDF further in."""
    roots: list[set[str]] = []

    def stop_at_root(name: str, attributes: dict[str, str]) -> None:
        roots.append({name, *attributes})
        raise expat.ExpatError

    parser = expat.ParserCreate(namespace_separator="")
    parser.StartElementHandler = stop_at_root
    with suppress(expat.ExpatError):
        parser.Parse(text.lstrip())
    marks = (RDF + name for name in ("RDF", "Description", "about"))
    return bool(roots) and (extension == "rdf" or not roots[0].isdisjoint(marks))


def _read(source: Source, format_name: str) -> Reading:
    stream, assumed = open_text(source, xml_encoding(source.head) if format_name == "rdf" else None)
    quads: Iterator[Quad]
    with stream:
        # Public dumps are full of IRIs and language tags that are slightly wrong, so those are not checked.
        if format_name == "jsonld":
            quads = json_ld_quads(stream)
        elif format_name == "rdf":
            plain = stream_of(_plain_xml(iter(lambda: stream.read(HEAD_BYTES), "")))
            quads = parse(plain, RdfFormat.RDF_XML, base_iri=BASE, lenient=True)
        else:
            syntax = RdfFormat.N_QUADS if format_name in ("nt", "nq") else RdfFormat.TRIG
            quads = parse(stream.buffer, syntax, base_iri=BASE, lenient=True)
        reading, has_graphs = summarize(quads)
    if format_name == "jsonld" and not (reading.graph and reading.graph.triples):
        raise Unreadable("nothing in this JSON is mapped to RDF")
    reading.format = {"ttl": "trig", "nt": "nq"}.get(format_name, format_name) if has_graphs else format_name
    reading.remarks[:0] = assumed
    return reading


def _plain_xml(chunks: Iterator[str]) -> Generator[bytes, None, None]:
    """Rewrite XML without its DTD. Oxigraph would expand entities without bound, and accept a truncated file."""
    from xml.sax.saxutils import escape, quoteattr  # which imports urllib and ssl

    pieces: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        pieces.append(f"<{name}{''.join([f' {key}={quoteattr(value)}' for key, value in attributes.items()])}>")

    def stripped() -> Iterator[str]:
        yield next(chunks, "").lstrip()
        yield from chunks

    for _ in feed_xml(stripped(), start, lambda text: pieces.append(escape(text)), lambda n: pieces.append(f"</{n}>")):
        yield "".join(pieces).encode()
        pieces.clear()
