"""Where shapes come from: the release, and the store's own `shapes/` folder."""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import RdfFormat, parse

from kg.model.errors import StoreError
from kg.rdf.shipped import shipped
from kg.store.graph.view import GraphView
from kg.validate.compiler import TARGETS, MalformedShape, Shapes
from kg.validate.constraints import COMPONENTS
from kg.validate.graph import Fact, facts_in
from kg.validate.requirements import required_shapes
from kg.validate.terms import SHACL, is_unknown, nearest, shown, suggestion

_FORMATS = {
    **dict.fromkeys((".ttl", ".shacl", ".nt", ".n3", ".trig"), RdfFormat.TRIG),
    **dict.fromkeys((".rdf", ".xml", ".owl"), RdfFormat.RDF_XML),
    **dict.fromkeys((".jsonld", ".json"), RdfFormat.JSON_LD),
}
_OTHER_PROPERTIES = """path property severity message deactivated closed ignoredProperties flags qualifiedValueShape
    qualifiedValueShapesDisjoint alternativePath inversePath zeroOrMorePath oneOrMorePath zeroOrOnePath name description
    order group defaultValue sparql select ask prefixes declare prefix namespace parameter optional labelTemplate
    validator nodeValidator propertyValidator shapesGraph suggestedShapesGraph"""
_UNDERSTOOD = frozenset([*COMPONENTS, *TARGETS, *_OTHER_PROPERTIES.split()])


class ShapesFile(NamedTuple):
    """Shapes as text. The name's extension gives the format."""

    name: str
    content: bytes


def shapes_in_force(view: GraphView, store: Path) -> Shapes:
    """Read users' shapes, and those of the Catalogs' requirements. Only changed text is compiled again."""
    return _compiled((*_documents(store / "shapes", store), *(ShapesFile(*named) for named in required_shapes(view))))


def _documents(folder: Path, root: Path) -> list[ShapesFile]:
    documents = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(root)
        if path.suffix.lower() in _FORMATS and not any(part[0] == "." for part in name.parts) and not path.is_dir():
            try:
                documents.append(ShapesFile(str(name), path.read_bytes()))
            except OSError as error:
                raise broken(str(name), error.strerror or "it cannot be read") from error
    return documents


@cache
def _built_in() -> dict[str, list[Fact]]:
    return {document.name: _read(document) for document in _documents(shipped("shapes"), shipped("shapes"))}


@lru_cache(maxsize=8)
def _compiled(documents: tuple[ShapesFile, ...]) -> Shapes:
    files = {document.name: _read(document) for document in documents} | _built_in()
    try:
        shapes = Shapes(list(dict.fromkeys(fact for facts in files.values() for fact in facts)))
    except MalformedShape as error:
        name = next(name for name, facts in files.items() if any(error.node in (s, o) for s, _, o in facts))
        raise broken(name, error.cause) from error
    shapes.files = {subject: name for name, facts in reversed(files.items()) for subject, _, _ in facts}
    return shapes


def _read(document: ShapesFile) -> list[Fact]:
    syntax = _FORMATS[Path(document.name).suffix.lower()]
    base = "https://w3id.org/lake-kg/shape/local/" + "".join(filter(str.isalnum, ascii(document.name)))
    try:
        facts = facts_in(parse(document.content.decode("utf-8-sig"), syntax, base_iri=base, rename_blank_nodes=True))
    except SyntaxError as error:
        raise broken(document.name, error.msg) from error
    except UnicodeDecodeError as error:
        raise broken(document.name, f"it is not UTF-8 at byte {error.start}") from error
    # Either slip would make a shape that silently accepts everything.
    for fact in facts:
        for term in filter(is_unknown, fact):
            raise broken(document.name, f"{shown(term)} is not in the ontology; {suggestion(term)}")
        if fact[1].value.startswith(SHACL) and (name := fact[1].value.removeprefix(SHACL)) not in _UNDERSTOOD:
            guess = f"; did you mean sh:{near}?" if (near := nearest(name, _UNDERSTOOD)) else ""
            raise broken(document.name, f"sh:{name} is not in SHACL Core or SHACL-SPARQL{guess}")
    return facts


def broken(name: str, cause: str) -> StoreError:
    remedy = "Mend that file in the store's folder, or move it out. Until then only crawls can write."
    return StoreError(f"the shapes in {name} cannot be used: {cause}", remedy)
