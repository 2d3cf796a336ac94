"""Hands the shapes that are beyond the fast engine to pySHACL, in a worker that can be killed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

import msgspec
from pyoxigraph import NamedNode, RdfFormat, parse

from kg.backend.reading import ScratchStore
from kg.backend.workers import Workers
from kg.model.errors import BadInput, LimitExceeded
from kg.model.settings import Settings
from kg.rdf.terms import n_triples
from kg.store.graph.view import GraphView
from kg.validate.compiler import Shapes
from kg.validate.effect import Effect
from kg.validate.graph import Fact, Graph, Node, Stored, facts_in, sh
from kg.validate.shape import Path, Result, read_path
from kg.validate.sources import broken


class PyShaclTask(msgspec.Struct):
    """All in N-Triples. `targets` links each shape to its focus nodes by `sh:targetNode`."""

    shapes: str
    targets: str
    added: str
    removed: str
    readable: list[str] | None


@dataclass(frozen=True)
class PyShacl:
    workers: Workers
    settings: Callable[[], Settings]

    def __call__(self, view: GraphView, shapes: Shapes, effect: Effect, pairs: list[tuple[Node, Node]]) -> list[Result]:
        """Return the results for each shape and focus node in `pairs`, on the store as an Effect would leave it."""
        if not pairs:
            return []
        targets = n_triples((shape, sh("targetNode"), focus) for shape, focus in pairs)
        readable = None if view.graphs is None else [name.value for name in view.graphs]
        task = PyShaclTask(
            n_triples(shapes.facts), targets, n_triples(effect.added), n_triples(effect.removed), readable
        )
        files = " or ".join(sorted({shapes.files[shape] for shape, _ in pairs}))
        try:
            reply = self.workers.run(run_pyshacl, task, self.settings().query)
        except LimitExceeded as error:
            raise LimitExceeded(f"the shapes in {files} could not be checked: {error.cause}", error.remedy) from error
        except BadInput as error:
            raise broken(files, error.cause) from error
        reply.output.close()
        return results_in(_facts(reply.result))


def run_pyshacl(database: ScratchStore, request: PyShaclTask, output: IO[bytes]) -> str:
    from kg.validate.reference import report_by_pyshacl

    stored = Stored(
        GraphView(database, graphs=None if request.readable is None else list(map(NamedNode, request.readable)))
    )
    data = Graph(_facts(request.added), _facts(request.removed), stored)
    return n_triples(report_by_pyshacl(data, _facts(request.shapes), _facts(request.targets)))


def results_in(report: list[Fact]) -> list[Result]:
    """Read the results of a standard validation report."""
    graph = Graph(report)

    def result(node: Node) -> Result:
        def one(name: str) -> Node:
            return graph.objects(node, sh(name))[0]

        path: Path | None = next((read_path(graph, each) for each in graph.objects(node, sh("resultPath"))), None)
        value = next(iter(graph.objects(node, sh("value"))), None)
        message = min((text.value for text in graph.objects(node, sh("resultMessage"))), default="breaks a shape")
        origin = one("sourceShape"), one("sourceConstraintComponent"), one("resultSeverity")
        return Result(one("focusNode"), path, value, *origin, message)

    return [result(node) for _, _, node in graph.match(None, sh("result"), None)]


def _facts(text: str) -> list[Fact]:
    return facts_in(parse(text, RdfFormat.N_TRIPLES))
