"""Writes a lineage graph in the PROV formats, and as DOT."""

import re
from typing import TYPE_CHECKING, Any

from kg.api.lineage import FAILED, Lineage, LineageFormat, LineageNode
from kg.explore.lineage.reader import instant
from kg.rdf.vocabulary import KG, RDFS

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


def export(graph: Lineage, form: LineageFormat) -> str:
    if form == "dot":
        return _dot(graph)
    document = _document(graph)
    if form == "ttl":
        return str(document.serialize(format="rdf", rdf_format="turtle"))
    return f"{document.serialize(format=_SERIALIZERS[form])}\n"


def _document(graph: Lineage) -> "ProvDocument":
    from prov.model import ProvDocument

    document, spaces = ProvDocument(), dict[str, Any]()
    ours = document.add_namespace("kg", KG.IRI)

    def name(iri: str) -> Any:
        """Make a qualified name, the only kind in PROV, by splitting an IRI before its longest valid local name."""
        split = found.start() if (found := _LOCAL_NAME.search(iri)) else len(iri)
        if iri[:split] not in spaces:
            spaces[iri[:split]] = document.add_namespace(f"n{len(spaces) + 1}", iri[:split])
        return spaces[iri[:split]][iri[split:]]

    for node in graph.nodes:
        facts: dict[Any, Any] = {"prov:label": _NOT_IN_XML.sub(" ", node.label)}
        if graph.truncated and node.iri == graph.root:
            facts[document.add_namespace("rdfs", RDFS.IRI)["comment"]] = _CUT
        if node.kind == "operation":
            facts |= {ours["status"]: node.status} if node.status else {}
            document.activity(name(node.iri), instant(node.time) if node.time else None, None, facts)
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
    return document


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
