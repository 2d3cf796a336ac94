"""What a lineage graph says of each node."""

from pyoxigraph import NamedNode

from kg.api.lineage import LineageNode, NodeKind
from kg.explore.lineage.reader import GENERATED_BY, USED, Reader
from kg.rdf import iris
from kg.rdf.ids import id_of
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import KG, PROV, RDF


def kind_of(read: Reader, node: NamedNode) -> NodeKind:
    if read.current(node):
        return "dataset"
    types = read.out(node, RDF.type)
    if KG.Source in types:
        return "source"
    if KG.Dataset in types:
        return "dataset"
    if KG.Object in types:
        return "object"
    if KG.Attribute in types or "#column=" in node.value or "&column=" in node.value:
        return "column"
    if KG.Operation in types or PROV.Activity in types:
        return "operation"
    return "operation" if read.follow(node, USED, 1) or read.follow(node, GENERATED_BY, 1, back=True) else "entity"


def describe(read: Reader, node: NamedNode, kind: NodeKind | None = None) -> LineageNode:
    kind = kind or kind_of(read, node)
    named = read.dataset_of(node) if kind == "object" else node
    told = LineageNode(iri=node.value, id=id_of(node), kind=kind, label=read.label(named))
    if kind == "operation":
        told.label, told.status, told.time = read.process_of(node)[1], read.text(node, KG.status), read.run_time(node)
    elif kind == "source":
        told.trust = read.number(node, KG.trust)
    elif kind == "dataset":
        told.path, told.status = read.text(node, KG.path), _status(read, node)
        told.quality = read.number(current, KG.quality) if (current := read.current(node)) else None
    elif kind == "column":
        dataset = dataset_of_column(read, node)
        told.dataset, told.path = dataset.value, read.text(dataset, KG.path)
        told.label = f"{read.label(dataset)}.{column_name(read, node)}"
    else:
        told.time, told.quality = read.version_time(node), read.number(node, KG.quality)
        told.status = next((read.text(run, KG.status) for run in read.follow(node, GENERATED_BY)), None)
        if named != node:
            told.dataset, told.path = named.value, read.text(named, KG.path)
            key = node.value.rpartition("version=")[2] if "version=" in node.value else None
            told.version = read.text(node, KG.semanticVersion) or key
    return told


def dataset_of_column(read: Reader, column: NamedNode) -> NamedNode:
    owner = iris.owner_of(column)
    return owner if owner != column else next(iter(read.into(column, KG.column, 1)), column)


def column_name(read: Reader, column: NamedNode) -> str:
    _, named, name = column.value.rpartition("column=")
    return decoded(name) if named else read.label(column)


def _status(read: Reader, dataset: NamedNode) -> str | None:
    if not read.current(dataset) and read.text(dataset, PROV.invalidatedAtTime):
        return "deleted"
    run = read.last_run(dataset)
    return read.text(run, KG.status) if run else None
