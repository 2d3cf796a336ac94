"""Writes a lineage graph in the PROV formats, and as DOT."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pyoxigraph import Literal, NamedNode

from kg.api.lineage import FAILED, Lineage, LineageFormat, LineageNode
from kg.explore.lineage.reader import Reader, describe, instant
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, PROV, RDFS, XSD
from kg.store.graph.view import GraphView

if TYPE_CHECKING:
    from prov.model import ProvDocument

MEDIA_TYPES: dict[LineageFormat, str] = {
    "prov-json": "application/json",
    "prov-n": "text/provenance-notation",
    "prov-xml": "application/provenance+xml",
    "ttl": "text/turtle",
    "dot": "text/vnd.graphviz",
}
_SERIALIZERS = {"prov-json": "json", "prov-n": "provn", "prov-xml": "xml"}
_SHAPES = {"operation": "box", "source": "house", "dataset": "cylinder"}
_LOCAL_NAME = re.compile(r"(?<!%)(?<!%[0-9A-Fa-f])[A-Za-z_](?:[A-Za-z0-9_.-]*[A-Za-z0-9_])?$")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_CUT = "Truncated: the limit on nodes left part of this lineage out."


def export(view: GraphView, graph: Lineage, form: LineageFormat) -> str:
    if form == "dot":
        return _dot(graph)
    document = _document(Reader(view), graph)
    if form == "ttl":
        return str(document.serialize(format="rdf", rdf_format="turtle"))
    return f"{document.serialize(format=_SERIALIZERS[form])}\n"


def _document(read: Reader, graph: Lineage) -> "ProvDocument":
    from prov.model import ProvDocument

    document, spaces = ProvDocument(), dict[str, Any]()
    ours = document.add_namespace("kg", KG.IRI)
    spaces[KG.IRI] = ours

    def name(iri: str) -> Any:
        """Make a qualified name, the only kind in PROV, by splitting an IRI before its longest valid local name."""
        split = found.start() if (found := _LOCAL_NAME.search(iri)) else len(iri)
        if iri[:split] not in spaces:
            spaces[iri[:split]] = document.add_namespace(f"n{len(spaces) + 1}", iri[:split])
        return spaces[iri[:split]][iri[split:]]

    # Between Datasets, a run is named on the link that it made.
    datasets = {node.iri for node in graph.nodes if node.kind in ("dataset", "source")}
    made = [
        (edge.source, edge.operation, edge.target) for edge in graph.edges if edge.operation and edge.target in datasets
    ]
    runs = sorted({run for _, run, _ in made} - {node.iri for node in graph.nodes})
    for node in (*graph.nodes, *(describe(read, NamedNode(run), "operation") for run in runs)):
        facts: dict[Any, Any] = {"prov:label": _NOT_IN_XML.sub(" ", node.label)}
        if graph.truncated and node.iri == graph.root:
            facts[document.add_namespace("rdfs", RDFS.IRI)["comment"]] = _CUT
        if node.kind == "operation":
            facts |= {ours["status"]: node.status} if node.status else {}
            _add_run(document, name, read, NamedNode(node.iri), facts)
        else:
            document.entity(name(node.iri), facts)
            if node.kind == "object" and node.dataset:
                document.specializationOf(name(node.iri), name(node.dataset))
    relations: dict[str, Any] = {
        "used": document.used,
        "generated": document.wasGeneratedBy,
        "informed": document.wasInformedBy,
        "member": document.hadMember,
    }
    for edge in graph.edges:
        relations.get(edge.kind, document.wasDerivedFrom)(name(edge.target), name(edge.source))
    for run, source in sorted({(run, source) for source, run, _ in made}):
        document.used(name(run), name(source))
    for target, run in sorted({(target, run) for _, run, target in made}):
        document.wasGeneratedBy(name(target), name(run))
    return document


def _add_run(document: "ProvDocument", name: Callable[[str], Any], read: Reader, run: NamedNode, facts: Any) -> None:
    """Add an activity. Each parameter and measure is an entity with a key and a value, as in the catalog."""
    from prov import model

    def value(term: Term) -> Any:
        if not isinstance(term, Literal):
            return name(term.value)
        text, kind = _NOT_IN_XML.sub(" ", term.value), term.datatype.value.removeprefix(XSD.IRI)
        if term.language:
            return model.Literal(text, langtag=term.language)
        return model.Literal(text, name(kind) if kind == term.datatype.value else model.XSD[kind])

    times = (read.text(run, predicate) for predicate in (PROV.startedAtTime, PROV.endedAtTime))
    started, ended = (instant(time) if time else None for time in times)
    activity = document.activity(name(run.value), started, ended, facts)
    for link in (KG.parameter, KG.qualityMeasure):
        for facet in sorted(read.out(run, link), key=str):
            activity.add_attributes({name(link.value): name(facet.value)})
            said = ((part, term) for part in (KG.key, KG.value) for term in read.view.values(facet, part))
            document.entity(name(facet.value), [(name(part.value), value(term)) for part, term in said])


def _dot(graph: Lineage) -> str:
    numbers = {node.iri: number for number, node in enumerate(graph.nodes)}
    lines = ["digraph lineage {", "  rankdir=LR;", *([f"  label={_quoted(_CUT)};"] if graph.truncated else [])]
    for number, node in enumerate(graph.nodes):
        look = f"shape={_SHAPES.get(node.kind, 'ellipse')}" + (", color=red" if node.status in FAILED else "")
        lines.append(f"  n{number} [label={_quoted(_caption(node))}, tooltip={_quoted(node.iri)}, {look}];")
    for edge in graph.edges:
        label = edge.process_label if edge.kind == "upstream" else edge.kind
        lines.append(f"  n{numbers[edge.source]} -> n{numbers[edge.target]} [label={_quoted(label or '')}];")
    return "\n".join([*lines, "}", ""])


def _caption(node: LineageNode) -> str:
    return node.label + (f"@{node.version}" if node.version else "")


def _quoted(text: str) -> str:
    text = _NOT_IN_XML.sub(" ", text).replace("&", "&amp;")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
