"""Keeps the graph in step with the Turtle files in the store's `domains` folder."""

from pathlib import Path
from weakref import WeakKeyDictionary

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.commit import commit
from kg.infer.measures.domains.definitions import refuse_faulty
from kg.model.change import Change, Claim, Delta, Origin
from kg.model.errors import BadInput
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF
from kg.services import SYSTEM_CALLER, Store
from kg.store.catalogs.resolver import ONTOLOGY
from kg.store.graph.view import GraphView

_LOADED: WeakKeyDictionary[Store, tuple[object, BadInput | None]] = WeakKeyDictionary()


def load_domain_files(store: Store) -> None:
    """Cheap when no file has changed. A faulty file raises BadInput, and leaves the Domains as they were."""
    try:
        paths = sorted((store.folder.path / "domains").glob("[!.]*.ttl"))
        stamp = [(path, (status := path.stat()).st_mtime_ns, status.st_size) for path in paths]
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}", "Mend or remove the file.") from error
    if store not in _LOADED or _LOADED[store][0] != stamp:
        try:
            if paths or _loaded(store.view()):
                commit(store, SYSTEM_CALLER, lambda view: _draft(view, paths), trusted=True)
            _LOADED[store] = stamp, None
        except BadInput as error:
            _LOADED[store] = stamp, error.with_traceback(None)
    if fault := _LOADED[store][1]:
        raise fault.with_traceback(None)


def _draft(view: GraphView, paths: list[Path]) -> Change:
    had = _loaded(view)
    wanted = {statement for path in paths for statement in _read(view, path)}
    refuse_faulty(view, Delta(list(wanted), [claim.statement for claim in had]))
    return Change(add=[Claim(Origin.EXTRACTED, statement) for statement in wanted], remove=had)


def _loaded(view: GraphView) -> list[Claim]:
    domains = set(view.subjects(RDF.type, KG.Domain))
    return [claim for domain in domains for claim in view.claims(domain) if claim.origin == Origin.EXTRACTED]


def _read(view: GraphView, path: Path) -> list[Statement]:
    """What a file says about its own Domains and the built-in ones."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        quads = list(parse(text, RdfFormat.TURTLE))
    except (SyntaxError, OSError, UnicodeDecodeError) as error:
        raise BadInput(f"{path}: {error}", "Correct the file, which must be Turtle in UTF-8.") from error
    shipped = {quad.subject for quad in view.quads(None, RDF.type, KG.Domain) if quad.graph_name == ONTOLOGY}
    domains = shipped | {quad.subject for quad in quads if quad.predicate == RDF.type and quad.object == KG.Domain}
    statements: list[Statement] = []
    for quad in quads:
        subject, predicate, value = quad.subject, quad.predicate, quad.object
        if subject not in domains or not isinstance(subject, NamedNode) or not isinstance(value, NamedNode | Literal):
            remedy = "Give each domain an IRI and `a kg:Domain`, use no blank nodes, and push anything else."
            raise BadInput(f"{path}: the statement {quad.triple} is no part of a domain's definition", remedy)
        if not (subject in shipped and value == KG.Domain):
            statements.append((subject, predicate, value))
    return statements
