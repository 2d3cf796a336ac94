"""Loads the shapes: those of the release, of the store's `shapes/` folder, and of each Catalog's requirements.

Requirements are written with `kg:facetInForce`, so that any SHACL engine sees what is inherited.
"""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.api.catalogs import SPELLINGS, Requirement, allowed_terms, whole_pattern
from kg.model.errors import BadInput, StoreError
from kg.rdf import iris
from kg.rdf.ontology import shipped
from kg.rdf.spelling import nearest, suggestion
from kg.rdf.terms import bind
from kg.rdf.vocabulary import OWL, PREFIXES
from kg.store.catalogs.definitions import catalog_node
from kg.store.folder import StoreFolder
from kg.store.graph.view import GraphView
from kg.validate.compiler import TARGETS, MalformedShape, Shapes
from kg.validate.constraints import COMPONENTS
from kg.validate.graph import SHACL, Fact, facts_in, is_unknown, shown

_FORMATS = {
    **dict.fromkeys((".rdf", ".xml", ".owl"), RdfFormat.RDF_XML),
    **dict.fromkeys((".jsonld", ".json"), RdfFormat.JSON_LD),
}
_OTHER_PROPERTIES = """path property severity message deactivated closed ignoredProperties flags qualifiedValueShape
    qualifiedValueShapesDisjoint alternativePath inversePath zeroOrMorePath oneOrMorePath zeroOrOnePath name description
    order group defaultValue sparql select ask prefixes declare prefix namespace parameter optional labelTemplate
    validator nodeValidator propertyValidator shapesGraph suggestedShapesGraph"""
_UNDERSTOOD = frozenset([*COMPONENTS, *TARGETS, *_OTHER_PROPERTIES.split()])
_LOCAL = "https://w3id.org/lake-kg/shape/local/"
_IMPORTS, _VERSION_IRI = NamedNode(OWL.IRI + "imports"), NamedNode(OWL.IRI + "versionIRI")
_ALSO_WITHOUT_SHAPES = ("http://www.w3.org/ns/prov-o", "http://schema.org", "http://purl.org/dc/elements/1.1")
"""These vocabularies hold no shapes, like those that have a prefix, so to import one adds nothing."""
_HEAD = "".join(f"@prefix {name}: <{PREFIXES[name]}> .\n" for name in ("kg", "prov", "sh"))
_PRESENT = """$shape a sh:NodeShape ; sh:targetSubjectsOf kg:catalog ; sh:message $message ;
    sh:or (
        [ sh:not [ sh:path kg:catalog ; sh:hasValue $catalog ] ]
        [ sh:path ( kg:facetInForce kg:key ) ; sh:hasValue $key ]
        [ sh:path kg:partitionKey ; sh:hasValue $key ]
        [ sh:path prov:invalidatedAtTime ; sh:minCount 1 ]
        [ sh:class kg:DataUnit ]
    ) .
"""
_FITTING = """$shape a sh:NodeShape ; sh:targetSubjectsOf kg:facetInForce ; sh:message $message ;
    sh:or (
        [ sh:not [ sh:path kg:catalog ; sh:hasValue $catalog ] ]
        [ sh:path kg:facetInForce ;
          sh:or ( [ sh:not [ sh:path kg:key ; sh:hasValue $key ] ] [ sh:path kg:value ; sh:node $value ] ) ]
    ) .
$value a sh:NodeShape .
"""


class ShapesFile(NamedTuple):
    """Shapes as text. The name's extension gives the format."""

    name: str
    content: bytes


def shapes_in_force(view: GraphView, folder: StoreFolder) -> Shapes:
    """Read users' shapes, and those of the Catalogs' requirements. Only changed text is compiled again."""
    return _compiled((*_documents(folder.files("shapes")), *(ShapesFile(*named) for named in required_shapes(view))))


def check_shapes(files: Mapping[str, bytes]) -> None:
    """Raise BadInput unless these files could be users' shapes."""
    try:
        _compiled(tuple(ShapesFile(*named) for named in sorted(files.items())))
    except StoreError as error:
        raise BadInput(error.cause) from error


def _documents(files: Mapping[str, Path]) -> list[ShapesFile]:
    documents = []
    for name, path in sorted(files.items()):
        try:
            documents.append(ShapesFile(name, path.read_bytes()))
        except OSError as error:
            raise broken(name, error.strerror or "it cannot be read") from error
    return documents


@cache
def _built_in() -> dict[str, list[Fact]]:
    return {
        each.name: _read(each) for each in _documents({path.name: path for path in shipped("shapes").glob("*.ttl")})
    }


@lru_cache(maxsize=8)
def _compiled(documents: tuple[ShapesFile, ...]) -> Shapes:
    files = {document.name: _read(document) for document in documents} | _built_in()
    _check_imports(files)
    try:
        shapes = Shapes(list(dict.fromkeys(fact for facts in files.values() for fact in facts)))
    except MalformedShape as error:
        name = next(name for name, facts in files.items() if any(error.node in (s, o) for s, _, o in facts))
        raise broken(name, error.cause) from error
    shapes.files = {subject: name for name, facts in reversed(files.items()) for subject, _, _ in facts}
    return shapes


def _check_imports(files: Mapping[str, list[Fact]]) -> None:
    """Raise for an `owl:imports` that no file in force answers, since data would pass the shapes that it holds."""
    facts = [fact for some in files.values() for fact in some]
    declared = {subject.value for subject, _, _ in facts} | {o.value for _, p, o in facts if p == _VERSION_IRI}
    known = {each.rstrip("#/") for each in (*declared, *PREFIXES.values(), *_ALSO_WITHOUT_SHAPES)}
    for name, some in files.items():
        for imported in (value.value for _, predicate, value in some if predicate == _IMPORTS):
            others = {Path(other).name for other in files if other != name}
            if imported.rstrip("#/") not in known and unquote(imported.rpartition("/")[2]) not in others:
                shown_as = imported.removeprefix(_LOCAL)
                raise broken(
                    name,
                    f"it imports <{shown_as}>, which no file in shapes/ is named after or declares as an owl:Ontology. "
                    "Nothing is fetched: save that file there, or remove the owl:imports",
                )


def _read(document: ShapesFile) -> list[Fact]:
    syntax = _FORMATS.get(Path(document.name).suffix.lower(), RdfFormat.TRIG)
    base = _LOCAL + "".join(filter(str.isalnum, ascii(document.name)))
    try:
        facts = facts_in(parse(document.content.decode("utf-8-sig"), syntax, base_iri=base, rename_blank_nodes=True))
    except SyntaxError as error:
        raise broken(document.name, error.msg) from error
    except UnicodeDecodeError as error:
        raise broken(document.name, f"it is not UTF-8 at byte {error.start}") from error
    # Either slip would make a shape that silently accepts everything.
    for fact in facts:
        for term in filter(is_unknown, fact):
            raise broken(document.name, f"{shown(term)} is not in the ontology; {suggestion(term.value)}")
        if fact[1].value.startswith(SHACL) and (name := fact[1].value.removeprefix(SHACL)) not in _UNDERSTOOD:
            guess = f"; did you mean sh:{near}?" if (near := nearest(name, _UNDERSTOOD)) else ""
            raise broken(document.name, f"sh:{name} is not in SHACL Core or SHACL-SPARQL{guess}")
    return facts


def broken(name: str, cause: str) -> StoreError:
    remedy = "Mend that file, or move it out. Until then only crawls can write."
    return StoreError(f"the shapes in {name} cannot be used: {cause}", remedy)


def required_shapes(view: GraphView) -> Iterator[tuple[str, bytes]]:
    """Yield a name and the Turtle of the requirements of each Catalog that the caller may read."""
    for name, required in (catalogs := view.catalogs()).requirements().items():
        if catalogs.is_open(view.caller, name):
            yield f"the requirements of the Catalog {name}.ttl", _turtle(name, tuple(required))


@lru_cache(maxsize=256)
def _turtle(catalog: str, required: tuple[Requirement, ...]) -> bytes:
    return "".join([_HEAD, *(text for each in required for text in _shapes(catalog, each))]).encode()


def _shapes(catalog: str, required: Requirement) -> Iterator[str]:
    shape = iris.within(NamedNode(f"https://w3id.org/lake-kg/shape/catalog/{catalog}"), "requires", required.key)
    key, limits = Literal(required.key), list(_limits(required))
    facet = f"kg:facet [ kg:key {key} ; kg:value {Literal(required.values[0] if required.values else '...')} ]"
    wanted = " and ".join(wording for wording, _, _ in limits)
    absent = f'has no facet {key}, which Catalog "{catalog}" requires\nadd:  {facet}'
    absent += f"  (its value must {wanted})" * bool(limits)
    yield bind(_PRESENT, shape=shape, key=key, catalog=catalog_node(catalog), message=Literal(absent))
    if limits:
        value, fitting = iris.within(shape, "part", "value"), iris.within(shape, "part", "fitting")
        unfit = f'has a value of the facet {key} that Catalog "{catalog}" does not allow: it must {wanted}'
        message = Literal(f"{unfit}\nwrite:  {facet}")
        yield bind(_FITTING, shape=fitting, key=key, catalog=catalog_node(catalog), message=message, value=value)
        yield from (bind(f"$value {constraint} .\n", value=value, limit=limit) for _, constraint, limit in limits)


def _limits(required: Requirement) -> Iterator[tuple[str, str, list[Literal]]]:
    if required.values:
        listed = ", ".join(str(Literal(value)) for value in required.values)
        yield f"be one of {listed}", "sh:in ( $limit )", allowed_terms(required)
    if required.pattern:
        yield f"match {required.pattern}", "sh:pattern $limit", [Literal(whole_pattern(required))]
    if required.datatype:
        spelling = [Literal(SPELLINGS[required.datatype])]
        yield f"be written as an xsd:{required.datatype}", "sh:node [ sh:pattern $limit ]", spelling
