"""Puts into words why a column is personal, from what one caller may read."""

from collections.abc import Iterator
from functools import cache

from pyoxigraph import NamedNode

from kg.api.personal import Personal
from kg.index.column_names import ColumnNameIndex
from kg.infer.measures.domains.classifier import ColumnResult, DomainClassifier, evidence_of
from kg.infer.measures.domains.personal import column_title
from kg.infer.measures.domains.steps import chosen, measured_lines
from kg.infer.rejections import personal_mark
from kg.model.change import Origin
from kg.model.graphs import is_stated, origin_in
from kg.model.personal import GROUNDS, PERSONAL_DATA
from kg.rdf import iris
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG

_SOURCES_NAMED = 3


class PersonalReasons:
    """Make one for each question, since it classifies each table once."""

    def __init__(self, classifier: DomainClassifier, index: ColumnNameIndex) -> None:
        self._classifier, self._index, self._view = classifier, index, classifier.view
        view = classifier.view
        self._columns = cache(lambda dataset: {each.node: each for each in classifier.classify(dataset).columns})
        self._keeps = cache(lambda dataset: bool((found := evidence_of(view, dataset)) and found.keep_personal))

    def of(self, column: NamedNode) -> Personal | None:
        view = self._view
        if (link := next((each for each in GROUNDS if view.has(column, each)), None)) is None:
            return None
        domains, withheld = sorted(set(view.nodes(column, link)), key=str), not self._keeps(iris.owner_of(column))
        notice = "personal" if link == KG.personalAs else "possibly personal"
        return Personal(
            status="personal" if link == KG.personalAs else "suspected",
            withheld=withheld,
            notice=f"{notice}, values {'withheld' if withheld else 'kept by the setting personal_values'}",
            domains=[domain.value for domain in domains],
            category=", ".join(sorted({view.text(domain, KG.personalCategory) or "other" for domain in domains})),
            reason="; ".join(self.lines(column, link)),
        )

    def lines(self, column: NamedNode, link: NamedNode) -> list[str]:
        """List the reasons for a column's `kg:personalAs` or `kg:suspectedAs`."""
        view, origins = self._view, {origin_in(quad) for quad in self._view.quads(column, link)}
        own = list(self._own(column, link)) if Origin.MEASURED in origins else []
        own += [f"someone stated {short(link.value)}"] if any(map(is_stated, view.quads(column, link))) else []
        sources = [each for each in set(view.nodes(column, KG.copies)) if view.has(each, link)]
        # Duplicates copy each other, so that tells nothing new of a column that has reasons of its own.
        sources = [each for each in sources if not (own and view.has(each, KG.copies, column))]
        named = sorted(column_title(view, each) for each in sources)
        if named[_SOURCES_NAMED:]:
            named[_SOURCES_NAMED:] = [f"{len(named) - _SOURCES_NAMED:,} more"]
        if named:
            return [*own, f"it is copied from {', '.join(named)}"]
        return own or ["it is copied from a column that is not open to you"]

    def _own(self, node: NamedNode, link: NamedNode) -> Iterator[str]:
        view, classifier = self._view, self._classifier
        if personal_mark(view, node):
            yield f"{view.text(node, KG.markedBy) or 'someone'} marked it as personal"
        for quad in view.quads(node, KG.domain):
            if origin_in(quad) != Origin.MEASURED and view.has(node, link, domain := quad.object):  # type: ignore[arg-type]
                yield f"{'someone' if is_stated(quad) else 'a rule'} gave it {short(domain.value)}"  # type: ignore[union-attr]
                return
        if column := self._column(node):
            choice = column.suspected if link == KG.suspectedAs else chosen(classifier, self._index, column)
            if choice and choice.domain.iri == PERSONAL_DATA.value and link == KG.suspectedAs:
                yield "some of its values look like names, passwords or other personal data"
            elif choice and choice.domain.personal:
                yield from measured_lines(classifier, self._index, column, choice)
                if link == KG.suspectedAs:
                    yield "that is too little to be sure" if column.options else "its Domain is not inferred"

    def _column(self, node: NamedNode) -> ColumnResult | None:
        return next((self._columns(each).get(node) for each in self._view.subjects(KG.column, node)), None)
