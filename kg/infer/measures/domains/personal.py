"""Personal columns keep none of their values."""

from collections.abc import Collection

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.api.crawling import FileReport
from kg.infer.measures.domains.definitions import defined
from kg.infer.measures.domains.judge import evidence_in, name_in_file
from kg.model.change import Change, Claim, Origin
from kg.model.domains import Evidence, Fit
from kg.model.preview import Preview
from kg.rdf import iris
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView

VALUES = frozenset((KG.minimum, KG.maximum, KG.frequentValues))


def is_personal(view: GraphView, column: NamedNode) -> bool:
    """Whether the values of a column, or of a frozen copy of it, must stay out of indexes and previews.

    They need not where a rule sets `personal_values`.
    """
    dataset, name, everything = iris.owner_of(column), name_in_file(column), view.store.view()
    evidence = evidence_in(next((text.value for text in everything.values(dataset, KG.domainEvidence)), None))
    if evidence and evidence.keep_personal:
        return False
    if evidence and name in evidence.columns and evidence.columns[name].withheld:
        return True
    domains = defined(view.store).domains
    given = (node.value for each in {column, iris.column(dataset, name)} for node in everything.nodes(each, KG.domain))
    return any(iri in domains and domains[iri].personal for iri in given)


def withhold(view: GraphView, dataset: NamedNode, columns: Collection[NamedNode], change: Change) -> None:
    """Withdraw the values of some columns, and of their copies in every superseded version and preview."""
    every = set(view.subjects(PROV.specializationOf, dataset))
    for version in every:
        _redact_preview(view, version, set(map(name_in_file, columns)), change)
    versions = every.difference(view.nodes(dataset, KG.current))
    copies = [iris.column(version, name_in_file(column)) for version in versions for column in columns]
    for column in (*columns, *copies):
        change.remove += [claim for claim in view.claims(column) if claim.statement[1] in VALUES]


def note_withheld(
    view: GraphView, dataset: NamedNode, evidence: Evidence, names: Collection[str], change: Change
) -> None:
    """For values that a crawl did store: clear its part readings, and record that only a new reading has them."""

    def clear(part: FileReport) -> None:
        for table in part.reading.tables:
            for column in table.columns:
                if column.name in names:
                    column.withhold()
            if table.evidence:
                _mark(table.evidence, names)

    view.store.ledger.amend_parts(dataset.value, clear)
    _mark(evidence, names)
    before = view.values(dataset, KG.domainEvidence)
    change.remove += [Claim(Origin.EXTRACTED, (dataset, KG.domainEvidence, text)) for text in before]
    after = Literal(msgspec.json.encode(evidence).decode())
    change.add.append(Claim(Origin.EXTRACTED, (dataset, KG.domainEvidence, after)))


def _redact_preview(view: GraphView, version: NamedNode, names: set[str], change: Change) -> None:
    for claim in view.claims(version):
        preview = Preview.parse(claim.statement[2].value) if claim.statement[1] == KG.preview else None
        if preview is None or preview.without(names) == preview:
            continue
        # This Change may already have taken other columns out.
        if claim in change.remove:
            redacted = [c for c in change.add if c.origin == claim.origin and c.statement[:2] == (version, KG.preview)]
            change.add = [each for each in change.add if each not in redacted]
            preview = next((Preview.parse(each.statement[2].value) for each in redacted), None)
        change.remove.append(claim)
        if preview and (text := preview.without(names).text()):
            change.add.append(Claim(claim.origin, (version, KG.preview, Literal(text))))


def _mark(evidence: Evidence, names: Collection[str]) -> None:
    for name in names:
        evidence.columns.setdefault(name, Fit()).withheld = True
