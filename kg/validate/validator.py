"""Validates a Change, which it accepts with any warnings or refuses, and audits a whole store."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.workers import Workers
from kg.index.paths import PathIndex
from kg.model.change import Change
from kg.model.errors import Violation
from kg.model.notation import has_scheme
from kg.model.settings import Settings
from kg.rdf.spelling import suggestion
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import KG, PREFIXES, RDF
from kg.store.folder import StoreFolder
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView
from kg.validate import shape
from kg.validate.compiler import Shapes, TargetedShape
from kg.validate.effect import Effect, effect_of, stated_in
from kg.validate.fallback import PyShacl
from kg.validate.focus_nodes import FocusNodes
from kg.validate.graph import Graph, Node, Stored, is_unknown, sh, shown
from kg.validate.linked_terms import missing_terms
from kg.validate.provenance import new_faults, stored_faults
from kg.validate.provenance_graph import Fault
from kg.validate.report import MOST_RESULTS, validation_error, violation, warning
from kg.validate.shape import Result
from kg.validate.sources import shapes_in_force

_VOCABULARY = NamedNode("https://w3id.org/lake-kg/shape/Vocabulary")
_WITHHELD = Result(
    NamedNode("urn:kg:withheld"),
    None,
    None,
    NamedNode("urn:kg:withheld"),
    sh("NodeConstraintComponent"),
    sh("Violation"),
    "the change breaks a shape together with data that you may not read\nask an administrator to make it",
)
_UNTOLD = "the report is at odds with provenance that you may not read\nask an administrator to run kg check"
_WORSE_WITH_MORE = (sh("MaxCountConstraintComponent"), sh("UniqueLangConstraintComponent"))
_BATCH = 2000
_MOST_WARNINGS = 20


class Validator:
    """Holds what validation uses: the store's folder for users' shapes, and workers for those that need pySHACL."""

    def __init__(
        self, folder: StoreFolder, workers: Workers, settings: Callable[[], Settings], paths: PathIndex
    ) -> None:
        self._folder, self._paths, self._settings = folder, paths, settings
        self._pyshacl = PyShacl(workers, settings)

    def shapes(self, view: GraphView) -> Shapes:
        return shapes_in_force(view, self._folder)

    def validate(self, view: GraphView, change: Change, tx: Transaction) -> list[str]:
        """Raise `Invalid` if a Transaction would break a shape or be impossible, and otherwise return its warnings.

        The whole store decides. A caller, whose `view` is from before the Change, is told only what that also shows.
        """
        everything = GraphView(tx.stored)
        shapes = self.shapes(everything)

        def found(reader: GraphView) -> list[Result]:
            return _enough(new_results(reader, shapes, effect_of(reader, change, tx, self._paths), self._pyshacl))

        results = found(everything)
        if results and view.graphs is not None:
            seen = set(found(view))
            visible = [result for result in results if result in seen]
            results = visible + [_WITHHELD] * any(result.refuses for result in results if result not in seen)
        results = [*islice(chain(_misused_terms(change), _unexpanded_terms(view, change)), MOST_RESULTS), *results]
        results += self._impossible(view, change, tx, is_report=False)
        if any(result.refuses for result in results):
            raise validation_error(results, change)
        after = GraphView(tx.view, view.caller, view.graphs)
        return [*map(warning, results), *missing_terms(after, tx.changes_since(), self._settings)]

    def review(self, view: GraphView, change: Change, tx: Transaction) -> list[str]:
        """Return warnings of what is impossible in a report of runs, and take out any link that closes a cycle."""
        warnings = [warning(result) for result in self._impossible(view, change, tx, is_report=True)]
        rest = len(warnings) - _MOST_WARNINGS
        return warnings[:_MOST_WARNINGS] + [f"and {rest} more faults of provenance"] * (rest > 0)

    def _impossible(self, view: GraphView, change: Change, tx: Transaction, *, is_report: bool) -> list[Result]:
        faults = list(new_faults(tx, self._settings().lineage.slack, is_report=is_report))
        own = set(stated_in(change)) if faults and view.graphs is not None and not is_report else set()
        readable, results = set(view.graphs or ()), []
        for fault, is_mended in faults:
            severity = sh("Warning" if is_report or is_mended else "Violation")
            if view.graphs is None or all(q.graph_name in readable or statement_in(q) in own for q in fault.evidence):
                results.append(_result(fault, severity))
            elif severity == _WITHHELD.severity:
                results.append(_WITHHELD)
            else:
                results.append(_WITHHELD._replace(severity=severity, message=_UNTOLD))
        return _enough(iter(results))

    def audit(self, view: GraphView) -> Iterator[Violation]:
        """Yield every result in the caller's graphs, warnings included. Use it up on the thread that began it.

        Focus nodes are taken a batch at a time, so that memory stays bounded.
        """
        shapes = self.shapes(view)
        for rule in shapes.rules:
            nodes = _focus_nodes(view, rule)
            while batch := list(islice(nodes, _BATCH)):
                graph = Graph(stored=Stored(view))
                if rule.parts is None:
                    results = self._pyshacl(view, shapes, Effect([], []), [(rule.node, focus) for focus in batch])
                else:
                    results = [
                        result for focus in batch for part in rule.parts for result in part.results(graph, focus)
                    ]
                yield from map(violation, results)
        for fault in stored_faults(view, self._settings().lineage.slack):
            yield violation(_result(fault, sh("Violation")))


def _result(fault: Fault, severity: NamedNode) -> Result:
    shape_node = NamedNode(f"https://w3id.org/lake-kg/shape/{fault.kind}")
    return Result(fault.focus, None, None, shape_node, sh("NodeConstraintComponent"), severity, fault.message)


def new_results(
    view: GraphView, shapes: Shapes, effect: Effect, ask_pyshacl: PyShacl, stored: Stored | None = None
) -> Iterator[Result]:
    """Yield the results that an Effect causes or makes worse. A fault that it leaves as it was is not among them."""
    focus_nodes = FocusNodes(shapes, stored or Stored(view), effect)
    added = {(subject, predicate) for subject, predicate, _ in effect.added}

    def caused(now: list[Result], earlier: list[Result]) -> Iterator[Result]:
        old = {result[:5] for result in earlier}
        for result in now:
            worse = (
                result.component in _WORSE_WITH_MORE and result.path and (result.focus, result.path.predicate) in added
            )
            if worse or result[:5] not in old:
                yield result

    fresh: list[tuple[Node, Node]] = []
    known: list[tuple[Node, Node]] = []
    for rule in shapes.rules:
        newcomers = focus_nodes.newly_targeted(rule)
        if rule.parts is None:
            fresh += [(rule.node, focus) for focus in newcomers]
            known += [(rule.node, focus) for focus in focus_nodes.around(rule) if _stays(rule, focus_nodes, focus)]
        has_targets = focus_nodes.may_have_targets(rule)
        for part in rule.parts or ():
            for focus in newcomers:
                yield from part.results(focus_nodes.after, focus)
            for focus, values in focus_nodes.affected(part, rule).items() if has_targets else ():
                if _stays(rule, focus_nodes, focus) and (now := list(part.results(focus_nodes.after, focus, values))):
                    yield from caused(now, list(part.results(focus_nodes.before, focus, values)))
    if now := ask_pyshacl(view, shapes, effect, fresh + known):
        yield from caused(now, ask_pyshacl(view, shapes, Effect([], []), known))


def _stays(rule: TargetedShape, focus_nodes: FocusNodes, focus: Node) -> bool:
    return rule.targets(focus_nodes.after, focus) and rule.targets(focus_nodes.before, focus)


def _enough(results: Iterator[Result]) -> list[Result]:
    """Cap the number of results. However many warnings come first, a violation is still found."""
    violations: dict[Result, None] = {}
    warnings: dict[Result, None] = {}
    for result in results:
        if len(kept := violations if result.refuses else warnings) < MOST_RESULTS:
            kept[result] = None
        if len(violations) == MOST_RESULTS:
            break
    return [*violations, *warnings]


def _misused_terms(change: Change) -> Iterator[Result]:
    """Report unknown and reserved terms. No shape can: a misspelt class has none, so its instances conform."""
    checked: set[Node] = set()
    for subject, predicate, value in stated_in(change):
        for term in (subject, predicate, value.datatype if isinstance(value, Literal) else value):
            if term in checked:
                continue
            checked.add(term)
            if is_unknown(term):
                message = f"uses {shown(term)}, which is not in the ontology\n{suggestion(term.value)}"
                yield _misuse(subject, predicate, "InConstraintComponent", message)
        if predicate == KG.outranked:
            message = "uses kg:outranked, which only the store writes\nleave that statement out"
            yield _misuse(subject, predicate, "ClosedConstraintComponent", message)


def _unexpanded_terms(view: GraphView, change: Change) -> Iterator[Result]:
    """Report a link to a term such as `<dbr:Lyon>`. One that is already stored may still be copied or moved."""
    for subject, predicate, value in stated_in(change):
        if predicate == KG.term and isinstance(value, NamedNode) and not has_scheme(value.value):
            prefix, _, name = value.value.partition(":")
            if prefix in PREFIXES and not view.has(None, KG.term, value):
                message = f"has the term {value}, a prefixed name in angle brackets, which links to nothing"
                message += f"\nwrite:  kg:term <{PREFIXES[prefix]}{name}>"
                yield _misuse(subject, predicate, "PatternConstraintComponent", message)


def _misuse(subject: Node, predicate: NamedNode, component: str, message: str) -> Result:
    return Result(subject, shape.Path(predicate), None, _VOCABULARY, sh(component), sh("Violation"), message)


def _focus_nodes(view: GraphView, rule: TargetedShape) -> Iterator[Node]:
    """Yield each once, with no set of those seen: a node counts only at the first quad that makes it a target."""
    hierarchy = Graph(stored=Stored(view))
    kinds = dict.fromkeys(kind for top in rule.classes for kind in hierarchy.descendants(top))
    patterns: list[tuple[NamedNode, Node | None, bool]] = [(RDF.type, kind, False) for kind in kinds]
    patterns += [(link, None, False) for link in rule.subjects_of] + [(link, None, True) for link in rule.objects_of]

    def quads(node: Any, link: NamedNode, kind: Node | None, as_object: bool) -> Iterator[Quad]:
        return view.match(*((None, link, node) if as_object else (node, link, kind)))

    yield from rule.nodes
    for pattern in patterns:
        for quad in quads(None, *pattern):
            node = cast(Node, quad.object if pattern[2] else quad.subject)
            usable = (each for each in patterns if each[2] or isinstance(node, NamedNode))
            first = next(((each, q) for each in usable for q in quads(node, *each)), None)
            if first == (pattern, quad) and node not in rule.nodes:
                yield node
