"""Keeps the latest result of each test on the Object that it tested, and rates the Object by them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from pyoxigraph import Literal, NamedNode

from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import moment, python_value
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, XSD
from kg.store.graph.editor import Editor
from kg.values.gate import mask, mask_quoted
from kg.values.secrets import MASK, is_secret_name

PUSHED = Origin.PUSHED
_VERSIONS_COMPARED = 20
_LONGEST_TEXT = 500
_VALUES = re.compile(r"(?<=\)=\()[^)\n]*|(?<!\w)'[^'\n]*'")
"""SQL's strings, and the values in PostgreSQL's `Key (id)=(7)`."""
_FIGURE = re.compile(r"[\d\s.,:+%TZe-]{1,40}[a-z]{0,7}|true|false", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Result:
    """One test's result as it is reported. Its texts are masked when it is recorded."""

    outcome: str
    """One of "passed", "failed", "error" and "skipped"."""
    time: datetime
    name: str | None = None
    kind: str | None = None
    column: str | None = None
    severity: str | None = None
    expected: str | None = None
    actual: str | None = None
    message: str | None = None
    definition: str = ""
    """What tells a test that has no name from others of its kind on its column."""


def record_tests(editor: Editor, version: NamedNode, results: Iterable[Result], run: NamedNode | None = None) -> None:
    """Add results to those of an Object. A test is known by its name and column, and its latest result stands.

    Results that come with a run follow that run, should it turn out to have read another Object.
    """
    seen = Counter[tuple[str | None, ...]]()
    for result in results:
        column = (result.column or "").casefold()
        test = (result.name, column) if result.name else (result.kind, column, result.definition)
        seen[test] += 1
        node = iris.within(version, "test", hashlib.sha256(repr((test, seen[test])).encode()).hexdigest()[:16])
        if _replaces(editor, node, result.outcome, result.time.timestamp()):
            _write(editor, node, result, run)
            editor.add(PUSHED, version, KG.testResult, node)
    if seen:
        _rate(editor, version)
        watch_quality(editor, version)


def move_tests(editor: Editor, old: NamedNode, new: NamedNode | None, run: NamedNode | None = None) -> None:
    """Hand an Object's recorded results, or only those of one run, to the Object that they turn out to be of."""
    prefix = iris.within(old, "test", "").value
    own = (node for node in editor.nodes(old, KG.testResult, PUSHED) if node.value.startswith(prefix))
    moving = [node for node in own if run is None or editor.node(node, KG.testedBy) == run]
    if old == new or not moving:
        return
    is_rated_by_tests = editor.values(old, KG.quality, PUSHED) == _share_passed(editor, old)
    for node in moving:
        outcome, time = editor.text(node, KG.outcome), editor.time(node, DCT.modified)
        if new and _replaces(editor, heir := iris.within(new, "test", node.value.removeprefix(prefix)), outcome, time):
            said = [(heir, predicate, value) for _, predicate, value in editor.claimed(PUSHED, node)]
            editor.replace(PUSHED, editor.claimed(PUSHED, heir), said)
            editor.add(PUSHED, new, KG.testResult, heir)
        editor.discard(PUSHED, old, KG.testResult, node)
        editor.erase(node, [PUSHED])
    if is_rated_by_tests:
        editor.put(PUSHED, old, KG.quality, *_share_passed(editor, old))
    if new:
        _rate(editor, new)
        watch_quality(editor, new)


def forget_tests(editor: Editor, version: NamedNode, name: str) -> None:
    """Remove an Object's results of a test that no longer exists, and rate it by the others."""
    is_rated_by_tests = editor.values(version, KG.quality, PUSHED) == _share_passed(editor, version)
    for node in editor.nodes(version, KG.testResult, PUSHED):
        if editor.text(node, KG.testName) == mask(name)[:_LONGEST_TEXT]:
            editor.discard(PUSHED, version, KG.testResult, node)
            editor.erase(node, [PUSHED])
    if is_rated_by_tests:
        editor.put(PUSHED, version, KG.quality, *_share_passed(editor, version))


def _replaces(editor: Editor, node: NamedNode, outcome: str | None, time: float | None) -> bool:
    """Tell whether a result outranks the one held. A skip clears nothing, and of two at one time a failure stands."""

    def rank(outcome: str | None, time: float | None) -> tuple[bool, float, bool]:
        return outcome != "skipped", time or 0, outcome != "passed"

    held = editor.text(node, KG.outcome)
    return held is None or rank(outcome, time) >= rank(held, editor.time(node, DCT.modified))


def _write(editor: Editor, node: NamedNode, result: Result, run: NamedNode | None) -> None:
    # What a test found may be values of the data, and what it expects of a secret's column may be the secret.
    is_secret = is_secret_name(result.column or "")
    expected = result.expected and (MASK if is_secret and result.expected != "0" else result.expected)
    is_figure = _FIGURE.fullmatch(result.actual or "") and expected != MASK
    for predicate, text in (
        (KG.outcome, result.outcome),
        (KG.testName, result.name or result.kind or "test"),
        (KG.testKind, result.kind),
        (KG.testedColumn, result.column),
        (KG.severity, result.severity and result.severity.lower()),
        (KG.expected, expected),
        (KG.actual, result.actual and (result.actual if is_figure else MASK)),
        (KG.testMessage, result.message and mask_quoted(_VALUES.sub(MASK, result.message))),
    ):
        editor.put(PUSHED, node, predicate, mask(text)[:_LONGEST_TEXT] if text else None)
    editor.put(PUSHED, node, RDF.type, KG.TestResult)
    editor.put(PUSHED, node, DCT.modified, moment(result.time))
    editor.put(PUSHED, node, KG.testedBy, run)


def _rate(editor: Editor, version: NamedNode) -> None:
    if share := _share_passed(editor, version):
        editor.put(PUSHED, version, KG.quality, *share)


def _share_passed(editor: Editor, version: NamedNode) -> list[Literal]:
    """Return the share that passed of the tests that were run, if any was."""
    outcomes = Counter(editor.text(node, KG.outcome) for node in editor.nodes(version, KG.testResult))
    if not (ran := outcomes.total() - outcomes["skipped"]):
        return []
    return [Literal(str(round(Decimal(outcomes["passed"]) / ran, 4).normalize()), datatype=XSD.decimal)]


def watch_quality(editor: Editor, version: NamedNode) -> None:
    """Raise an event if an Object's quality is below what it was, or below that of the last version that has one."""
    quality = _number(editor.values(version, KG.quality))
    earlier = _number(editor.before.values(version, KG.quality))
    at: NamedNode | None = version
    for _ in range(_VERSIONS_COMPARED):
        if earlier is None and at and (at := editor.node(at, KG.isVersionOf)):
            earlier = _number(editor.values(at, KG.quality))
    if quality is not None and earlier is not None and quality < earlier:
        editor.emit("quality.dropped", editor.node(version, PROV.specializationOf) or version)


def _number(values: list[NamedNode | Literal]) -> float | None:
    numbers = (value for value in map(python_value, values) if isinstance(value, int | float | Decimal))
    return next((float(Decimal(number)) for number in numbers), None)  # an int may be past what a float holds
