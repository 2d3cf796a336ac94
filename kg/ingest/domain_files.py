"""Keeps the graph in step with the Turtle files in the store's `domains` folder."""

from pathlib import Path

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput, InferenceFailed, KgError
from kg.model.graphs import ONTOLOGY
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.writer import Writer


class DomainFiles:
    def __init__(self, folder: Path, writer: Writer) -> None:
        self._folder, self._writer = folder, writer
        self._last: tuple[object, KgError | None] = (None, None)

    def load(self) -> None:
        """Commit the files if any has changed. A faulty file raises BadInput, and leaves the Domains as they were."""
        try:
            paths = sorted(self._folder.glob("[!.]*.ttl"))
            fingerprint = [(path, (status := path.stat()).st_mtime_ns, status.st_size) for path in paths]
        except OSError as error:
            raise BadInput(f"cannot read {error.filename}: {error.strerror}", "Mend or remove the file.") from error
        if self._last[0] != fingerprint:
            try:
                if paths or _loaded(self._writer.view()):
                    self._writer.commit(SYSTEM_CALLER, lambda view: _change(view, paths), trusted=True)
                self._last = fingerprint, None
            except (BadInput, InferenceFailed) as error:
                self._last = fingerprint, error
        if fault := self._last[1]:
            raise fault.with_traceback(None)


def _change(view: GraphView, paths: list[Path]) -> Change:
    wanted = {statement for path in paths for statement in _read(view, path)}
    return Change(add=[Claim(Origin.EXTRACTED, statement) for statement in wanted], remove=_loaded(view))


def _loaded(view: GraphView) -> list[Claim]:
    domains = set(view.subjects(RDF.type, KG.Domain))
    return [claim for domain in domains for claim in view.claims(domain) if claim.origin == Origin.EXTRACTED]


def _read(view: GraphView, path: Path) -> list[Statement]:
    """Read what a file says about its own Domains and the built-in ones."""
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
