"""Accepts a Change, perhaps with warnings, or refuses it."""

from collections.abc import Iterator
from itertools import islice

from pyoxigraph import Literal, NamedNode

from kg.model.change import Change
from kg.rdf.vocabulary import KG
from kg.store.graph.precedence import Edit
from kg.store.graph.view import GraphView
from kg.validate.compiler import Rule, Shapes
from kg.validate.fallback import ask_pyshacl
from kg.validate.focus_nodes import Reach
from kg.validate.graph import Node, Stored
from kg.validate.outcome import Outcome, outcome_of, stated_in
from kg.validate.paths import Path
from kg.validate.report import MOST_RESULTS, refusal, warning
from kg.validate.shape import Result
from kg.validate.sources import shapes_in_force
from kg.validate.terms import is_unknown, sh, shown, suggestion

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
_WORSE_WITH_MORE = (sh("MaxCountConstraintComponent"), sh("UniqueLangConstraintComponent"))


def validate(view: GraphView, change: Change, edit: Edit) -> list[str]:
    """Raise `Invalid` if the Change would break a shape, and otherwise return its warnings.

    The whole store decides. A caller who may not read it all is told only what their own graphs also show.
    """
    everything = view.store.view()
    shapes = shapes_in_force(everything)
    results = _enough(new_results(everything, shapes, outcome_of(everything, change, edit)))
    if results and view.graphs is not None:
        seen = set(_enough(new_results(view, shapes, outcome_of(view, change, edit))))
        told = [result for result in results if result in seen]
        results = told + [_WITHHELD] * any(result.refuses for result in results if result not in seen)
    results = [*islice(_misused_terms(change), MOST_RESULTS), *results]
    if any(result.refuses for result in results):
        raise refusal(results, change)
    return [warning(result) for result in results]


def new_results(view: GraphView, shapes: Shapes, outcome: Outcome, stored: Stored | None = None) -> Iterator[Result]:
    """The results that an outcome causes or makes worse. A fault that it leaves as it was is not among them."""
    reach = Reach(shapes, stored or Stored(view.store.database, view.graphs), outcome)
    added = {(subject, predicate) for subject, predicate, _ in outcome.added}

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
        newcomers = reach.newly_targeted(rule)
        if rule.parts is None:
            fresh += [(rule.node, focus) for focus in newcomers]
            known += [(rule.node, focus) for focus in reach.around(rule) if _stays(rule, reach, focus)]
        for part in rule.parts or ():
            for focus in newcomers:
                yield from part.results(reach.after, focus)
            for focus, values in reach.doubts(part, faults_only=True).items():
                if _stays(rule, reach, focus) and (now := list(part.results(reach.after, focus, values))):
                    yield from caused(now, list(part.results(reach.before, focus, values)))
    if now := ask_pyshacl(view, shapes, outcome, fresh + known):
        yield from caused(now, ask_pyshacl(view, shapes, Outcome([], []), known))


def _stays(rule: Rule, reach: Reach, focus: Node) -> bool:
    return rule.targets(reach.before, focus) and rule.targets(reach.after, focus)


def _enough(results: Iterator[Result]) -> list[Result]:
    """However many warnings come first, a violation is still found."""
    violations: dict[Result, None] = {}
    warnings: dict[Result, None] = {}
    for result in results:
        if len(kept := violations if result.refuses else warnings) < MOST_RESULTS:
            kept[result] = None
        if len(violations) == MOST_RESULTS:
            break
    return [*violations, *warnings]


def _misused_terms(change: Change) -> Iterator[Result]:
    """No shape can do this: a misspelt class has no shape, so its instances would conform."""
    checked: set[Node] = set()
    for subject, predicate, value in stated_in(change):
        for term in (subject, predicate, value.datatype if isinstance(value, Literal) else value):
            if term in checked:
                continue
            checked.add(term)
            if is_unknown(term):
                message = f"uses {shown(term)}, which is not in the ontology\n{suggestion(term)}"
                yield Result(
                    subject, Path(predicate), None, _VOCABULARY, sh("InConstraintComponent"), sh("Violation"), message
                )
        if predicate == KG.outranked:
            message = "uses kg:outranked, which only the store writes\nleave that statement out"
            yield Result(
                subject, Path(predicate), None, _VOCABULARY, sh("ClosedConstraintComponent"), sh("Violation"), message
            )
