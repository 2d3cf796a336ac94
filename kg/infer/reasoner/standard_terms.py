"""Decides where a rule may restate our facts in a standard vocabulary: only where nothing better is known.

Rules cannot test for absence, so each such test is here, with the changes that can turn it.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime

from pyoxigraph import NamedNode

from kg.infer.engine.facts import Facts, Pattern
from kg.infer.reasoner.feedback import feed_each_other, misjudged
from kg.model.change import STATED, Origin
from kg.model.delta import Delta
from kg.rdf.terms import Statement, Term, python_value, zoned
from kg.rdf.vocabulary import DCAT, DCT, KG, OWL, PROV, RDFS, SCHEMA, SPROV

STANDARD_RULES = ("dcat-", "prov-", "provone-", "sprov-")
"""How the names of the restating rules begin."""
_DEFAULTS = (
    *(DCT.title, DCT.modified, DCAT.version, DCAT.byteSize, DCAT.mediaType, DCAT.compressFormat),
    *(PROV.generatedAtTime, PROV.qualifiedAssociation),
)
"""A stated value of one of these takes the place of the derived one."""
_MINTED = {
    "prov-plan": "node=association",
    "prov-agent": "node=association",
    "provone-parameter": "node=usage",
}
"""The rules that describe a node which another rule has named, and how that name ends."""
_WRITES = (KG.writesTo, PROV.generated)
_UNSHARED = frozenset((DCT.title, DCT.modified, DCT.isPartOf, SPROV.format, SPROV.size, SPROV.source))


class StandardTerms:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def allows(self, fact: Statement, rule: str) -> bool:
        node, predicate, value = fact
        if rule in _MINTED:
            return node.value.endswith(_MINTED[rule])
        if predicate in _DEFAULTS and any(map(self._is_stated, self._facts.match((node, predicate, None)))):
            return False
        match rule:
            case "dcat-dataset":
                return not self._values(value, PROV.invalidatedAtTime)
            case "dcat-default-catalog":
                return not (self._values(value, KG.catalog) or self._values(value, PROV.invalidatedAtTime))
            case "dcat-title":
                names = self._values(node, SCHEMA.name)
                # A measured label is itself taken from a title, which it would keep alive.
                return value in names if names else self._facts.origin((node, RDFS.label, value)) != Origin.MEASURED
            case "dcat-modified":
                return _is_among(value, self._beyond(self._values(node, KG.current), DCT.modified))
            case "dcat-access":
                folders = self._beyond(self._subjects(KG.current, node), KG.folder)
                return _is_among(value, folders) and "://" in value.value
            case "prov-derivation":
                return not feed_each_other(self._facts, node, value)
            case "prov-generation":
                runs = [
                    *self._values(node, PROV.wasGeneratedBy),
                    *(r for by in _WRITES for r in self._subjects(by, node)),
                ]
                return value == max(self._beyond(runs, PROV.endedAtTime), key=_in_time, default=value)
        return True

    def is_borrowed(self, fact: Statement) -> bool:
        """Tell whether `owl:sameAs` would give a node what was only derived for its twin, such as the twin's name."""
        if fact[1] not in _UNSHARED:
            return False
        node, predicate, value = fact
        originals = [(twin, predicate, value) for twin in self._subjects(OWL.sameAs, node)]
        originals += [(node, predicate, twin) for twin in self._subjects(OWL.sameAs, value)]
        return all(self._facts.origin(each) in (None, Origin.INFERRED) for each in originals)

    def reconsidered(self, delta: Delta) -> list[Pattern]:
        """Return what a Delta may newly allow or forbid. A new fact matters only where something is concluded."""
        lapsed = set(self._at_stake(Delta(removed=delta.removed, restated=delta.restated)))
        new = filter(self._is_concluded, set(self._at_stake(delta)) - lapsed)
        return [*lapsed, *new, *misjudged(self._facts, delta.subjects_with(KG.upstream))]

    def _at_stake(self, delta: Delta) -> Iterator[Pattern]:
        yield from ((node, predicate, None) for node, predicate, _ in delta.changed_with(*_DEFAULTS))
        yield from ((None, DCAT.dataset, node) for node in delta.subjects_with(PROV.invalidatedAtTime, KG.catalog))
        yield from ((node, DCT.title, None) for node in delta.subjects_with(SCHEMA.name))
        feeds = delta.subjects_with(KG.folder)
        yield from ((node, DCAT.accessURL, None) for feed in feeds for node in self._values(feed, KG.current))
        for node in delta.subjects_with(DCT.modified):
            yield from ((dataset, DCT.modified, None) for dataset in self._subjects(KG.current, node))
        made: list[Term] = [*delta.subjects_with(PROV.wasGeneratedBy)]
        made += [node for _, _, node in delta.changed_with(*_WRITES)]
        for run in delta.subjects_with(PROV.endedAtTime):
            made += self._subjects(PROV.wasGeneratedBy, run)
        yield from ((node, PROV.generatedAtTime, None) for node in made)

    def _is_concluded(self, pattern: Pattern) -> bool:
        return any(self._facts.origin(fact) == Origin.INFERRED for fact in self._facts.match(pattern))

    def _is_stated(self, fact: Statement) -> bool:
        return self._facts.origin(fact) in STATED

    def _values(self, node: Term, predicate: NamedNode) -> list[Term]:
        return [value for _, _, value in self._facts.match((node, predicate, None))]

    def _beyond(self, nodes: Iterable[Term], predicate: NamedNode) -> list[Term]:
        return [value for node in nodes for value in self._values(node, predicate)]

    def _subjects(self, predicate: NamedNode, value: Term) -> list[NamedNode]:
        return [node for node, _, _ in self._facts.match((None, predicate, value))]


def _is_among(value: Term, preferred: list[Term]) -> bool:
    return not preferred or value in preferred


def _in_time(value: Term) -> tuple[float, str]:
    time = python_value(value)
    return zoned(time).timestamp() if isinstance(time, datetime) else 0, value.value
