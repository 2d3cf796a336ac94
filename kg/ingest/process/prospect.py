"""The graph as it will be once a Change is committed."""

from collections import defaultdict
from collections.abc import Iterable

from pyoxigraph import NamedNode

from kg.model.change import Change, Claim, Origin
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG
from kg.store.graph.precedence import claim_in, single_valued
from kg.store.graph.view import GraphView

STATED = (Origin.PUSHED, Origin.EXTRACTED)


class Prospect:
    """Reads through a Change, and adds to it."""

    def __init__(self, view: GraphView, change: Change) -> None:
        self.view = view
        self.change = change
        self._removed = set(change.remove)
        self._added: dict[tuple[NamedNode, NamedNode], list[Claim]] = defaultdict(list)
        self._pointing: dict[tuple[NamedNode, Term], list[NamedNode]] = defaultdict(list)
        for claim in change.add:
            self._index(claim)

    def values(self, subject: NamedNode, predicate: NamedNode, origins: Iterable[Origin] = Origin) -> list[Term]:
        """Of a single-valued property, only those of the highest origin."""
        stored = [claim for claim in self._stored(subject, predicate) if claim not in self._removed]
        claims = [*self._added.get((subject, predicate), ()), *stored]
        found: list[Term] = []
        for origin in origins:
            found += [claim.statement[2] for claim in claims if claim.origin == origin]
            if found and predicate in single_valued():
                break
        return list(dict.fromkeys(found))

    def nodes(self, subject: NamedNode, predicate: NamedNode, origins: Iterable[Origin] = Origin) -> list[NamedNode]:
        return [value for value in self.values(subject, predicate, origins) if isinstance(value, NamedNode)]

    def text(self, subject: NamedNode, predicate: NamedNode, origins: Iterable[Origin] = Origin) -> str | None:
        return next((value.value for value in self.values(subject, predicate, origins)), None)

    def subjects(self, predicate: NamedNode, value: Term) -> list[NamedNode]:
        found = dict.fromkeys([*self._pointing.get((predicate, value), ()), *self.view.subjects(predicate, value)])
        return [subject for subject in found if value in self.values(subject, predicate)]

    def claimed(self, origin: Origin, subject: NamedNode, *predicates: NamedNode) -> list[Statement]:
        """What one origin said of a node before this Change, and still says."""
        claims = (claim for predicate in predicates for claim in self._stored(subject, predicate))
        return [claim.statement for claim in claims if claim.origin == origin and claim not in self._removed]

    def restate(self, origin: Origin, earlier: Iterable[Statement], now: Iterable[Statement]) -> None:
        before, after = dict.fromkeys(earlier), dict.fromkeys(now)
        gone = [Claim(origin, statement) for statement in before if statement not in after]
        self.change.remove += gone
        self._removed.update(gone)
        for statement in after:
            if statement not in before:
                self.change.add.append(claim := Claim(origin, statement))
                self._index(claim)

    def structure(self, node: NamedNode) -> NamedNode | None:
        """What is said of a Dataset itself counts before what was read from its current version."""
        holders = (node, *self.nodes(node, KG.current))
        return next((structure for holder in holders for structure in self.nodes(holder, KG.structure)), None)

    def _stored(self, subject: NamedNode, predicate: NamedNode) -> list[Claim]:
        claims = map(claim_in, (*self.view.quads(subject, predicate), *self.view.quads(subject, KG.outranked)))
        return [claim for claim in claims if claim and claim.statement[1] == predicate]

    def _index(self, claim: Claim) -> None:
        subject, predicate, value = claim.statement
        self._added[subject, predicate].append(claim)
        self._pointing[predicate, value].append(subject)
