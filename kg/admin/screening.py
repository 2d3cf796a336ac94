"""Passes what earlier crawls stored through today's gate, since their files may be gone or never be crawled again.

A column is judged by its name and the few values that it shows. The next crawl reads and judges each file in full.
"""

from collections.abc import Iterator
from typing import TypeVar

import msgspec
from pyoxigraph import NamedNode

from kg.admin.direct import direct_write
from kg.admin.ontology import load_ontology
from kg.backend.quad_store import QuadStore
from kg.index.index import batches
from kg.infer.measures.domains.classifier import DomainClassifier, evidence_of
from kg.infer.rejections import is_rejected, personal_mark
from kg.model.change import Change, Origin
from kg.model.domains import DISTINCTIVE, Evidence, Fit, PersonalOverride, ValueTest
from kg.model.preview import Preview
from kg.model.reading import Column, Reading, ReadOptions, Table
from kg.rdf import iris
from kg.rdf.terms import n_triples
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDFS, XSD
from kg.store.graph.editor import Editor
from kg.store.graph.records import UNFINISHED, read_record
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView
from kg.store.state.database import Database
from kg.values.gate import Gate, mask
from kg.values.secrets import MASK

T = TypeVar("T")
_READ = Origin.EXTRACTED
_TEXTS = (KG.readError, KG.assumption, KG.ambiguity)


def screen_graph(quads: QuadStore) -> None:
    """Screen every version of every crawled Dataset. It can be done twice, and runs no inference."""
    load_ontology(quads)  # for today's Domains
    view = GraphView(quads)
    classifier = DomainClassifier(view)
    gate = Gate(classifier.chooser.domains.values())
    crawled = {
        dataset for version in view.subjects(KG.storage) for dataset in view.nodes(version, PROV.specializationOf)
    }
    for datasets in batches(crawled):
        with direct_write(quads) as tx:
            editor = Editor(tx.view, Change())
            for dataset in datasets:
                _StoredDataset(editor, gate, classifier, dataset).screen()
            tx.apply(editor.finish())
            _leave_to_inference(tx)


def screen_state(database: Database) -> None:
    """Mask the documents' texts, and have the next crawl read every file."""
    for (version,) in database.select("SELECT object FROM texts"):
        text = database.value("SELECT text FROM texts WHERE object = ?", version)
        if (masked := mask(text)) != text:
            database.execute("UPDATE texts SET text = ? WHERE object = ?", masked, version)
    for table in ("sketches", "tokens"):
        for (version,) in database.select(f"SELECT object FROM {table}"):
            packed = database.value(f"SELECT columns FROM {table} WHERE object = ?", version)
            columns = msgspec.msgpack.decode(packed, type=dict[str, bytes])
            if len(kept := {name: each for name, each in columns.items() if mask(name) == name}) < len(columns):
                packed = msgspec.msgpack.encode(kept)
                database.execute(f"UPDATE {table} SET columns = ? WHERE object = ?", packed, version)
    # A database is known by the start of its fingerprint.
    database.execute("UPDATE stamps SET stamp = stamp || '?' WHERE stamp != ''")


def _overrides(classifier: DomainClassifier, dataset: NamedNode) -> Iterator[PersonalOverride]:
    """Keep to what people have said of the columns."""
    view, domains = classifier.view, classifier.chooser.domains
    personal = [NamedNode(iri) for iri, domain in domains.items() if domain.personal]
    for column in view.nodes(dataset, KG.column):
        name = iris.column_name(column) or ""
        if (mark := personal_mark(view, column)) is not None:
            yield PersonalOverride(None, name, mark)
        elif stated := classifier.stated_domain(column):
            yield PersonalOverride(None, name, stated in domains and domains[stated].personal)
        elif any(is_rejected(view, (column, KG.domain, each)) for each in personal):
            yield PersonalOverride(None, name, personal=False)


def _leave_to_inference(tx: Transaction) -> None:
    """Note the columns that were renamed, so that the first request withdraws what was concluded about them."""
    delta = tx.changes_since()
    added, removed = n_triples(delta.added_with(KG.column)), n_triples(delta.removed_with(KG.column))
    if removed:
        before = read_record(tx.view, UNFINISHED, list[str]) or [""] * 3
        tx.apply(Change(records={UNFINISHED: [before[0] + added, before[1] + removed, before[2]]}))


class _StoredDataset:
    """Turns the stored facts of one Dataset back into readings, and writes back what the gate leaves of them."""

    def __init__(self, editor: Editor, gate: Gate, classifier: DomainClassifier, node: NamedNode) -> None:
        self._editor, self._gate, self._node = editor, gate, node
        self._domains, self._overrides = classifier.chooser.domains, list(_overrides(classifier, node))
        self._evidence = evidence_of(editor.before, node)
        self._options = ReadOptions(personal_values=bool(self._evidence and self._evidence.keep_personal))

    def screen(self) -> None:
        editor, personal = self._editor, set[str]()
        versions = [
            each for each in editor.subjects(PROV.specializationOf, self._node) if editor.text(each, KG.storage)
        ]
        stored = {version: self._columns(version) for version in versions}
        for columns in stored.values():
            table = Table(columns=list(columns.values()))
            self._gate.screen_table(table, self._options, self._overrides)
            personal.update(name for name, fit in (table.evidence or Evidence()).columns.items() if fit.withheld)
        for version, columns in stored.items():
            for column in columns.values():
                if column.name in personal:
                    column.withhold()
            self._write_version(version, columns)
        self._write_evidence(personal)
        self._screen_document(versions)
        self._screen_facets()
        for unit in editor.subjects(KG.partOf, self._node) if editor.text(self._node, KG.partitionKey) else ():
            self._screen_partition(unit, personal)

    def _text(self, node: NamedNode, predicate: NamedNode) -> str | None:
        return self._editor.text(node, predicate, _READ)

    def _json(self, node: NamedNode, predicate: NamedNode) -> list[tuple[str, int]]:
        return msgspec.json.decode(self._text(node, predicate) or "[]", type=list[tuple[str, int]])

    def _put(self, node: NamedNode, predicate: NamedNode, *texts: str | None) -> None:
        """Write texts unless they are there already, which keeps the datatype of a value that passed."""
        if {value.value for value in self._editor.values(node, predicate, _READ)} != set(texts) - {None}:
            self._editor.put(_READ, node, predicate, *texts)

    def _columns(self, version: NamedNode) -> dict[NamedNode, Column]:
        editor, columns = self._editor, {}
        preview = Preview.parse(self._text(version, KG.preview)) or Preview()
        first = dict(zip(preview.columns, zip(*preview.rows, strict=True), strict=False))
        for schema in editor.nodes(version, KG.schema, _READ):
            for node in editor.nodes(schema, KG.attribute, _READ):
                name = self._text(node, RDFS.label) or ""
                columns[node] = Column(
                    name=name,
                    datatype=(self._text(node, KG.datatype) or "string").removeprefix(XSD.IRI),  # type: ignore[arg-type]
                    description=self._text(node, DCT.description),
                    minimum=_whole(self._text(node, KG.minimum)),
                    maximum=_whole(self._text(node, KG.maximum)),
                    frequent=[(_whole(value), count) for value, count in self._json(node, KG.frequentValues)],
                    first=list(map(_whole, first.get(name, ()))),
                    histogram=preview.histograms.get(name, []),
                    spread=preview.spreads.get(name),
                )
        return dict(sorted(columns.items(), key=lambda each: int(self._text(each[0], KG.position) or 0)))

    def _write_version(self, version: NamedNode, columns: dict[NamedNode, Column]) -> None:
        editor = self._editor
        for node, column in columns.items():
            self._put(node, KG.minimum, column.minimum)
            self._put(node, KG.maximum, column.maximum)
            self._put(node, KG.frequentValues, _encoded(column.frequent))
            self._put(node, DCT.description, column.description)
            if column.name != self._text(node, RDFS.label):
                self._put(node, RDFS.label, column.name)
                self._rename(
                    node, iris.column(version if node.value.startswith(version.value) else self._node, column.name)
                )
        if self._text(version, KG.preview):
            self._put(version, KG.preview, Preview.of(Table(columns=list(columns.values()))).text())
        for predicate in _TEXTS:
            self._put(version, predicate, *(mask(each.value) for each in editor.values(version, predicate, _READ)))

    def _rename(self, old: NamedNode, new: NamedNode) -> None:
        facts = self._editor.claimed(_READ, old)
        self._editor.replace(_READ, facts, [(new, predicate, value) for _, predicate, value in facts])
        self._editor.redirect(old, new, _READ)

    def _write_evidence(self, personal: set[str]) -> None:
        if evidence := self._evidence:
            names = {iris.column_name(column) for column in self._editor.nodes(self._node, KG.column, _READ)}
            evidence.columns = {name: fit for name, fit in evidence.columns.items() if name in names}
            for column in self._editor.nodes(self._node, KG.column, _READ):
                self._keep_domain(column, evidence)
            for name in personal & names:
                evidence.columns.setdefault(name or "", Fit()).withheld = True
            self._put(self._node, KG.domainEvidence, msgspec.json.encode(evidence).decode())

    def _keep_domain(self, column: NamedNode, evidence: Evidence) -> None:
        """Let a Domain whose test has changed stand by the old one, until a crawl has tried the new."""
        fit = evidence.columns.get(iris.column_name(column) or "")
        for node in self._editor.nodes(column, KG.domain, Origin.MEASURED):
            domain = self._domains.get(node.value)
            if fit and fit.passed and domain and domain.test != ValueTest() and domain.key not in evidence.tests:
                fit.passed |= dict.fromkeys((domain.key, domain.key + DISTINCTIVE), max(fit.passed.values()))

    def _screen_document(self, versions: list[NamedNode]) -> None:
        """Screen a title and keywords. The counted words have no digit and no `@`, and the next crawl renews them."""
        keywords = [each.value for each in self._editor.values(self._node, DCAT.keyword, _READ)]
        reading = Reading(format="", title=self._text(self._node, DCT.title), keywords=keywords)
        self._gate.screen(reading, self._options)
        self._put(self._node, DCT.title, reading.title)
        if any(self._text(version, KG.bagOfWords) for version in versions):
            self._put(self._node, DCAT.keyword, *reading.keywords)

    def _screen_facets(self) -> None:
        prefix = iris.stated_facet(self._node).value
        nodes = [each for each in self._editor.nodes(self._node, KG.facet, _READ) if each.value.startswith(prefix)]
        stated = {self._text(node, KG.key) or "": self._text(node, KG.value) or "" for node in nodes}
        for node, (key, value) in zip(nodes, self._gate.screen_facets(stated, self._options).items(), strict=True):
            self._put(node, KG.value, value)
            if key not in stated:
                self._put(node, KG.key, key)
                self._rename(node, iris.stated_facet(self._node, key))

    def _screen_partition(self, unit: NamedNode, personal: set[str]) -> None:
        label = self._text(unit, RDFS.label) or ""
        for facet in self._editor.nodes(unit, KG.facet, _READ):
            key, value = self._text(facet, KG.key), self._text(facet, KG.value) or ""
            if (shown := MASK if key in personal else mask(value)) != value:
                self._put(facet, KG.value, shown)
                label = "/".join(f"{key}={shown}" if each.startswith(f"{key}=") else each for each in label.split("/"))
        self._put(unit, RDFS.label, label or None)


def _whole(text: T) -> T:
    """Drop the last word of a value that was shortened, if it may be the start of an address or a secret."""
    if isinstance(text, str) and text.endswith("…") and not set(":=@._").isdisjoint(last := text.rpartition(" ")[2]):
        return text.removesuffix(last) + "…"  # type: ignore[return-value]
    return text


def _encoded(counts: list[tuple[str, int]]) -> str | None:
    return msgspec.json.encode(counts).decode() if counts else None
