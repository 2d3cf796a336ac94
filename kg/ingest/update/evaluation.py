"""Evaluates a user's SPARQL update in a worker, on a sandbox where each operation sees what the earlier ones wrote."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, cast

import msgspec
import pyoxigraph
from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, QuerySolutions, RdfFormat

from kg.backend.functions import functions_for
from kg.backend.query import dataset
from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import parse_query, refuse_services, scan
from kg.ingest.update.operations import Operation, Prologue, operations
from kg.model import graphs
from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput, Conflict, Forbidden, KgError, NotFound
from kg.model.graphs import RDFLIB_DEFAULT, Graph, writable
from kg.model.notation import iri
from kg.model.settings import Settings
from kg.rdf.terms import statement_in
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.precedence import resolve
from kg.store.graph.view import GraphView

_BLANK = "urn:kg:blank:"
_VARIABLE = "urn:kg:variable:"
_CLEARED = "only what was pushed is cleared: the ontology and what was extracted or inferred are read-only"
Row = dict[NamedNode, Any]
"""A solution, keyed by the IRIs that stand for its variables in a template."""


class Sandbox:
    """Most requests only read the checkpoint. A WHERE that follows a write reads a hard-linked copy of it instead."""

    def __init__(self, checkpoint: ScratchStore, readable: list[NamedNode] | None, scratch: Path) -> None:
        self.wanted: dict[Quad, bool] = {}
        """Each quad that was inserted or deleted, and whether it is there in the end."""
        self.has_read = False
        self._checkpoint = checkpoint
        self._readable = readable
        self._scratch = scratch
        self._copy: ScratchStore | None = None
        self._behind: dict[Quad, bool] = {}

    def write(self, quads: Iterable[Quad], present: bool) -> None:
        for quad in quads:
            if isinstance(quad.object, pyoxigraph.Triple):
                raise BadInput("the store holds RDF 1.1, which has no triple terms", "Use rdf:Statement instead.")
            placed = Quad(quad.subject, quad.predicate, quad.object, graphs.writable(cast(Graph, quad.graph_name)))
            self.wanted[placed] = self._behind[placed] = present

    def contents(self, graph: Graph) -> list[Quad]:
        """Return a graph's quads. Those of the default graph are what was pushed."""
        self.has_read = True
        quads = dict.fromkeys(GraphView(self._checkpoint, graphs=self._readable).graph_contents(graph), True)
        quads |= {quad: present for quad, present in self.wanted.items() if quad.graph_name == graph}
        return [quad for quad, present in quads.items() if present]

    def users_graphs(self) -> list[NamedNode]:
        self.has_read = True
        names = {*self._checkpoint.graph_names(), *(quad.graph_name for quad in self.wanted)}
        return [name for name in names if isinstance(name, NamedNode) and graphs.is_users(name)]

    def readable(self) -> list[NamedNode] | None:
        if self._readable is None:
            return None
        # A graph that this request begins is not on the list yet, and holds nothing but the caller's own words.
        new = set(self.database().graph_names()).difference(self._checkpoint.graph_names())
        return [*self._readable, *new]

    def database(self) -> ScratchStore:
        self.has_read = True
        if self._behind:
            if self._copy is None:
                self._copy = self._checkpoint.writable_copy(self._scratch / "copy")
            insert, delete, _ = resolve(self._copy, self._catching_up(), CatalogResolver(self._copy).graph_for)
            self._copy.write([Quad(*row) for row in insert], delete)
            self._behind = {}
        return self._checkpoint if self._copy is None else self._copy

    def _catching_up(self) -> Change:
        change = Change()
        for quad, present in self._behind.items():
            ground = Quad(_named(quad.subject), quad.predicate, _named(quad.object), quad.graph_name)
            if isinstance(quad.graph_name, DefaultGraph):
                (change.add if present else change.remove).append(Claim(Origin.PUSHED, statement_in(ground)))
            else:
                (change.add_quads if present else change.remove_quads).append(ground)
        return change


def _named(term: Any) -> Any:
    return NamedNode(_BLANK + term.value) if isinstance(term, BlankNode) else term


def as_written(term: Any) -> Any:
    """Return a term of a solution, with the blank nodes of earlier operations blank again."""
    blank = isinstance(term, NamedNode) and term.value.startswith(_BLANK)
    return BlankNode(term.value.removeprefix(_BLANK)) if blank else term


class Update(msgspec.Struct, kw_only=True):
    text: str
    base: str | None = None
    using: list[str] = []
    using_named: list[str] = []


class UpdateTask(msgspec.Struct):
    update: Update
    readable: list[str] | None
    settings: Settings
    scratch: str
    """An empty folder on the store's disk."""


class UpdateResult(msgspec.Struct):
    """The quads to insert and to delete, as N-Quads."""

    insert: bytes
    delete: bytes
    has_read: bool
    """Whether another state of the store could give other quads."""
    warnings: list[str]


def evaluate_data(database: ScratchStore, request: UpdateTask, output: IO[bytes]) -> UpdateResult | None:
    """Evaluate an update on an empty database, or return `None` unless it has only INSERT DATA and DELETE DATA."""
    steps = operations(request.update.text, request.update.base)
    return _result(database, request, steps) if all(step.outline[1:2] == ["DATA"] for step in steps) else None


def evaluate(database: ScratchStore, request: UpdateTask, output: IO[bytes]) -> UpdateResult:
    return _result(database, request, operations(request.update.text, request.update.base))


def _result(database: ScratchStore, request: UpdateTask, steps: list[Operation]) -> UpdateResult:
    readable = None if request.readable is None else list(map(iri, request.readable))
    sandbox = Sandbox(database, readable, Path(request.scratch))
    evaluation = _Evaluation(request, sandbox)
    try:
        for operation in steps:
            evaluation.perform(operation)
    except (SyntaxError, RuntimeError) as error:
        raise BadInput(f"the update cannot be evaluated: {error}") from error
    except OSError as error:
        raise KgError(f"the update failed: {error}", "If it calls a SERVICE, check that endpoint.") from error

    def quads(present: bool) -> bytes:
        chosen = (quad for quad, wanted in sandbox.wanted.items() if wanted == present)
        return pyoxigraph.serialize(chosen, format=RdfFormat.N_QUADS) or b""

    return UpdateResult(quads(True), quads(False), sandbox.has_read, list(dict.fromkeys(evaluation.warnings)))


class _Evaluation:
    def __init__(self, request: UpdateTask, sandbox: Sandbox) -> None:
        self.warnings: list[str] = []
        self._request = request
        self._sandbox = sandbox

    def perform(self, operation: Operation) -> None:
        prologue = operation.prologue
        match operation.outline:
            case ["INSERT" | "DELETE" as verb, "DATA", quads]:
                self._sandbox.write(prologue.inserted_by(f"INSERT DATA {quads}"), verb == "INSERT")
            case ["DELETE", "WHERE", pattern]:
                self._modify(prologue, ["DELETE", pattern], pattern)
            case [*clauses, "WHERE", pattern]:
                self._modify(prologue, clauses, pattern)
            case [verb, "SILENT", *rest]:
                try:
                    self._manage(prologue, [verb, *rest])
                except Forbidden:
                    raise
                except KgError as error:
                    self.warnings.append(f"{verb} SILENT did nothing: {error.cause}")
            case outline:
                self._manage(prologue, outline)

    def _modify(self, prologue: Prologue, clauses: list[str], pattern: str) -> None:
        given: dict[str, list[str]] = defaultdict(list)
        for keyword, value in pairwise(clauses):
            if keyword.isalpha() and not value.isalpha():
                given[keyword].append(value)
        if given.keys() - {"WITH", "DELETE", "INSERT", "USING", "NAMED"}:
            raise _run_together()
        within, using, named = (list(map(prologue.resolve, given[word])) for word in ("WITH", "USING", "NAMED"))
        within, using = ([name for name in names if name != RDFLIB_DEFAULT] for names in (within, using))
        query = f"SELECT * WHERE {_without_rdflibs_default(pattern)}"
        allowed = self._request.settings.network.allow_hosts
        refuse_services(query, allowed, lambda text: parse_query(text, prologue.base, prologue.probing))
        options = self._dataset(within, using, named)
        readable = self._sandbox.readable()
        graphs = None if readable is None else [graph.value for graph in readable]
        options["custom_functions"] = functions_for(self._sandbox.database(), graphs)
        found = self._sandbox.database().query(query, base_iri=prologue.base, prefixes=prologue.prefixes, **options)
        solutions = cast(QuerySolutions, found)
        variables = solutions.variables
        marks = [NamedNode(f"{_VARIABLE}{number}") for number in range(len(variables))]
        rows = [dict(zip(marks, map(as_written, solution), strict=True)) for solution in solutions]
        # Inserting a template with an IRI for each variable has Oxigraph spell it out as quads.
        marked = " ".join(f"BIND({mark} AS {variable})" for variable, mark in zip(variables, marks, strict=True))
        for verb in ("DELETE", "INSERT"):
            for template in given[verb]:
                quads = prologue.inserted_by(f"INSERT {template} WHERE {{ {marked} }}")
                graph: Graph = within[0] if within else DefaultGraph()
                self._sandbox.write((quad for row in rows for quad in _filled(quads, row, graph)), verb == "INSERT")

    def _dataset(self, within: list[NamedNode], using: list[NamedNode], named: list[NamedNode]) -> dict[str, Any]:
        update, readable = self._request.update, self._sandbox.readable()
        if update.using or update.using_named:
            if within or using or named:
                cause = "the update has USING or WITH, and the request has `using-graph-uri` or `using-named-graph-uri`"
                raise BadInput(cause, "Name the graphs in one place.")
            using, named = list(map(iri, update.using)), list(map(iri, update.using_named))
        elif within and not using and not named:
            return {"default_graph": within} if readable is None else dataset(readable, within, readable)
        return dataset(readable, using, named)

    def _manage(self, prologue: Prologue, outline: list[str]) -> None:
        def graph(name: str) -> Graph:
            found = RDFLIB_DEFAULT if name == "DEFAULT" else prologue.resolve(name)
            return DefaultGraph() if found == RDFLIB_DEFAULT else found

        match [word for word in outline if word != "GRAPH"]:
            case ["CLEAR" | "DROP", "ALL" | "NAMED" | "DEFAULT" as scope]:
                named = [] if scope == "DEFAULT" else self._sandbox.users_graphs()
                self._clear(*named, *([] if scope == "NAMED" else [DefaultGraph()]))
                self.warnings.append(_CLEARED)
            case ["CLEAR" | "DROP", name]:
                self._clear(graph(name))
            case ["CREATE", name]:
                if self._sandbox.contents(writable(graph(name))):
                    raise Conflict(f"the graph {graph(name)} exists already", "Use CREATE SILENT, or DROP it first.")
            case ["ADD" | "COPY" | "MOVE" as verb, source, "TO", target]:
                self._transfer(verb, graph(source), writable(graph(target)))
            case ["LOAD", source]:
                self._load(prologue.resolve(source), DefaultGraph())
            case ["LOAD", source, "INTO", target]:
                self._load(prologue.resolve(source), writable(graph(target)))
            case _:
                raise _run_together()

    def _clear(self, *graphs: Graph) -> None:
        for graph in graphs:
            writable(graph)
            self._sandbox.write(self._sandbox.contents(graph), False)

    def _transfer(self, verb: str, source: Graph, target: Graph) -> None:
        if source == target:
            return
        quads = self._sandbox.contents(source)
        if not quads and isinstance(source, NamedNode):
            raise NotFound(f"there is no graph {source} to {verb}", "Check its IRI; an empty graph does not exist.")
        self._clear(*{"ADD": [], "COPY": [target], "MOVE": [target, source]}[verb])
        self._sandbox.write((Quad(quad.subject, quad.predicate, quad.object, target) for quad in quads), True)

    def _load(self, source: NamedNode, target: Graph) -> None:
        from kg.ingest.update.loading import load

        document = load(source.value, self._request.settings)
        self.warnings += document.warnings
        quads = document.quads
        if isinstance(target, NamedNode):
            quads = [Quad(quad.subject, quad.predicate, quad.object, target) for quad in quads]
        self._sandbox.write(quads, True)


def _without_rdflibs_default(pattern: str) -> str:
    """Make a plain group of each GRAPH block that rdflib puts around patterns for the default graph."""
    pieces, end = [], 0
    for keyword, name in pairwise(scan(pattern)):
        if keyword[0].upper() == "GRAPH" and name[0] == str(RDFLIB_DEFAULT):
            pieces.append(pattern[end : keyword.start()])
            end = name.end()
    return "".join(pieces) + pattern[end:]


def _filled(template: list[Quad], row: Row, graph: Graph) -> Iterator[Quad]:
    """Fill in a template. As the standard says, a quad with an unbound variable or a misplaced term is left out."""
    fresh: dict[BlankNode, BlankNode] = defaultdict(BlankNode)
    for quad in template:
        terms: list[Any] = [fresh[t] if isinstance(t, BlankNode) else row.get(cast(NamedNode, t), t) for t in quad]
        subject, predicate, value, name = terms
        name = graph if isinstance(name, DefaultGraph) else name
        in_place = isinstance(subject, NamedNode | BlankNode) and isinstance(predicate, NamedNode)
        if in_place and value is not None and isinstance(name, NamedNode | DefaultGraph):
            yield Quad(subject, predicate, value, name)


def _run_together() -> BadInput:
    return BadInput("the update's keywords cannot be told apart", "Put a space before and after each keyword.")
