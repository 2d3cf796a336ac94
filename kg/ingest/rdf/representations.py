"""A Representation and its transformation, recorded without writing RDF."""

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.profile import NewRepresentation
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.model.change import Change
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.notation import iri
from kg.rdf import iris
from kg.rdf.locations import normalise
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.store.graph.view import GraphView


def representation_change(view: GraphView, dataset: NamedNode, new: NewRepresentation) -> Change:
    """Of the current version. One of the same name is replaced, and what was made from it stays."""
    if not new.name.strip() or not new.transformation.strip():
        raise BadInput("a representation needs a name and a transformation", "Say what it is and how it is made.")
    version = next(iter(view.nodes(dataset, KG.current)), None)
    if version is None:
        raise NotFound(f"{dataset} has no current version", "Crawl it, or record a run that writes it.")
    tree = _tree(view, version)
    named = {label.value: node for node in tree[1:] for label in view.values(node, RDFS.label)}
    node = named.get(new.name) or iris.within(version, "representation", new.name)
    source = version if new.made_from is None else named.get(new.made_from)
    if source is None:
        raise NotFound(f"the current version has no representation {new.made_from!r}", "`kg show` lists them.")
    if source in _tree(view, node):
        raise Conflict(f"{new.name!r} would be made from itself", "Representations form a tree under their version.")
    process = iris.within(node, "transformation", "1")
    facts: list[tuple[NamedNode, NamedNode, Term | str | int | None]] = [
        (node, RDF.type, KG.Representation),
        (node, RDFS.label, new.name),
        (node, KG.representationOf, source),
        (node, KG.transformation, process),
        (node, KG.onDemand, new.location is None),
        (node, PROV.atLocation, None if new.location is None else _location(new.location)),
        (node, KG.format, new.format),
        (node, KG.size, new.size),
        (process, RDF.type, KG.OperationType),
        (process, RDFS.label, new.transformation),
        (process, DCT.description, new.transformation),
        (process, KG.sourceCode, new.script),
    ]
    old: list[Statement] = [each for s, p, _ in facts for each in pushed_statements(view, s, p)]
    add = [Quad(s, p, Literal(v) if isinstance(v, str | int) else v) for s, p, v in facts if v is not None]
    return pushed_change(view, add, [Quad(*statement) for statement in old])


def _tree(view: GraphView, root: NamedNode) -> list[NamedNode]:
    nodes = [root]
    for node in nodes:
        nodes += set(view.subjects(KG.representationOf, node)).difference(nodes)
    return nodes


def _location(text: str) -> NamedNode:
    if not text.startswith("/") and ":" not in text:
        raise BadInput(f"{text!r} is no location", "Give an absolute path or a URL.")
    try:
        return iri(normalise(text))
    except ValueError as error:
        raise BadInput(f"{text!r} is no location: {error}", "Give an absolute path or a URL.") from error
