"""Keeps the graph in step with users' files of Domains."""

from collections.abc import Mapping

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput, InferenceFailed, KgError
from kg.model.graphs import ONTOLOGY
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF
from kg.store.folder import StoreFolder
from kg.store.graph.view import GraphView
from kg.writer import Writer


class DomainFiles:
    def __init__(self, folder: StoreFolder, writer: Writer) -> None:
        self._folder, self._writer = folder, writer
        self._last: tuple[object, KgError | None] = (None, None)

    def load(self) -> None:
        """Commit the files if any has changed. A faulty file raises BadInput, and leaves the Domains as they were."""
        try:
            paths = list(self._folder.files("domains").values())
            fingerprint = [(path, (status := path.stat()).st_mtime_ns, status.st_size) for path in paths]
            files = {str(path): path.read_bytes() for path in paths if self._last[0] != fingerprint}
        except OSError as error:
            raise BadInput(f"cannot read {error.filename}: {error.strerror}", "Mend or remove the file.") from error
        if self._last[0] != fingerprint:
            try:
                if paths or _loaded(self._writer.view()):
                    self._writer.commit(SYSTEM_CALLER, lambda view: _change(view, files), trusted=True)
                self._last = fingerprint, None
            except (BadInput, InferenceFailed) as error:
                self._last = fingerprint, error
        if fault := self._last[1]:
            raise fault.with_traceback(None)

    def check(self, files: Mapping[str, bytes]) -> None:
        """Raise what `load` would if these were the files, and store nothing."""
        self._writer.commit(SYSTEM_CALLER, lambda view: _change(view, files), trusted=True, dry_run=True)


def _change(view: GraphView, files: Mapping[str, bytes]) -> Change:
    wanted = {statement for path, content in files.items() for statement in _read(view, path, content)}
    return Change(add=[Claim(Origin.EXTRACTED, statement) for statement in wanted], remove=_loaded(view))


def _loaded(view: GraphView) -> list[Claim]:
    domains = set(view.subjects(RDF.type, KG.Domain))
    return [claim for domain in domains for claim in view.claims(domain) if claim.origin == Origin.EXTRACTED]


def _read(view: GraphView, path: str, content: bytes) -> list[Statement]:
    """Read what a file says about its own Domains and the built-in ones."""
    try:
        quads = list(parse(content.decode("utf-8-sig"), RdfFormat.TURTLE))
    except (SyntaxError, UnicodeDecodeError) as error:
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
