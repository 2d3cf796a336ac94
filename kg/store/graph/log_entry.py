"""Writes what the log says of one commit into its Transaction: its number, its events and the touched entities."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain, groupby
from operator import itemgetter

from pyoxigraph import Literal, NamedNode, Quad

from kg.model.caller import Caller
from kg.model.change import Change, Edit, Event
from kg.model.delta import Delta
from kg.model.graphs import EVENTS, SYSTEM, graph
from kg.model.personal import JUDGEMENTS
from kg.rdf import iris
from kg.rdf.terms import Statement, moment
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF
from kg.store.catalogs.resolver import is_shared
from kg.store.graph.anomaly_events import anomaly_events
from kg.store.graph.commit_log import CommitLog, Touched, counter_quad, touched_key
from kg.store.graph.contract_events import contract_events
from kg.store.graph.records import record_edit, record_quad
from kg.store.graph.transaction import Transaction

_ADMINISTRATORS = "-"
"""Stands where a Catalog's name would, and is no valid one."""
_UNINDEXED = frozenset(
    (
        KG.similarTo,
        KG.similarSchema,
        KG.similarityLink,
        KG.duplicateOf,
        KG.joinsWith,
        KG.joinLink,
        KG.compositeKey,
        KG.compositeKeyLink,
        KG.upstream,
        KG.copies,
        KG.checksumMatch,
        KG.due,
        KG.crawlDelay,
        DCAT.dataset,
        PROV.wasDerivedFrom,
    )
)
_INHERITED = (KG.facet, KG.key, KG.value, KG.partOf, KG.inheritsFrom)
_OF_UNITS = (KG.path, KG.catalog, KG.area, KG.project, KG.objectType)
"""What the search index gives a Data Unit of its collection's."""
_FORGOTTEN_AT_ONCE = 200
METADATA_CHANGED = "metadata.changed"
UNANNOUNCED = frozenset((KG.snapshot, KG.tally, KG.tallyBasis, KG.tallyCount, KG.tallyFault))
"""A copy of the same bytes may get another ETag, which is no news. A count is news if it breaks a contract."""
_ANNOUNCED = (KG.domain, KG.missingFacet, KG.catalog, DCT.description)
"""What inference decides of a Dataset that others act upon. Links are left out, since each new file changes many."""


class LogEntry:
    """Make it once the Change is applied and before inference, since the step that finds moves reads its events."""

    def __init__(self, log: CommitLog, tx: Transaction, caller: Caller, change: Change) -> None:
        self.number: int | None = None
        """Set by `finish`, unless the commit changes nothing but the store's own records."""
        self.last_event = log.last_event
        self.events: list[Event] = []
        self.touched: Touched = {}
        self._log, self._tx, self._caller, self._change = log, tx, caller, change
        self._now, self._logs = moment(datetime.now(UTC)), set[str]()
        self._implied = ChangeEvents(change.events)
        self._schema_events: list[tuple[Event, NamedNode, NamedNode]] = []
        self._forgotten = log.forgotten
        if tx.has_changes or change.always_logged:
            self._emit([*change.events, *self._implied.for_writes(change, tx.changes_since())])
        self._inference_began = tx.position

    def finish(self, indexed_through: int) -> None:
        """Add the events of inference and the counters. What the indexes hold already need be on record no longer."""
        tx, log = self._tx, self._log
        if not (tx.has_changes or tx.moved or self._change.always_logged):
            return
        self.number = log.last_commit + 1
        self._emit(self._implied.for_inferences(tx.changes_since(self._inference_began)))
        began = log.last_event if self._change.crawl_began is None else self._change.crawl_began
        self._emit(anomaly_events(tx.view, tx.changes_since(), began))
        self._emit(contract_events(tx.view, tx.changes_since()))
        self._say_what_changed()
        self.touched = self._touched(tx.changes_since())
        edit = Edit([record_quad(touched_key(self.number), {node.value: i for node, i in self.touched.items()})])
        for name, old, new in (
            (KG.lastCommit, log.last_commit, self.number),
            (KG.lastEvent, log.last_event, self.last_event),
        ):
            edit.extend(Edit([counter_quad(name, new)], [counter_quad(name, old)]))
        self._forgotten = max(log.forgotten, min(indexed_through, log.last_commit, log.forgotten + _FORGOTTEN_AT_ONCE))
        edit.extend(
            record_edit(tx.view, dict.fromkeys(map(touched_key, range(log.forgotten + 1, self._forgotten + 1))))
        )
        tx.write(edit)

    def mark_written(self) -> None:
        if self.number is not None:
            self._log.last_commit, self._log.last_event = self.number, self.last_event
            self._log.forgotten = self._forgotten

    def _emit(self, events: list[Event]) -> None:
        resolver, number, quads = self._tx.view.catalogs(), self._log.last_commit + 1, []
        for event in events:
            catalog = _ADMINISTRATORS if event.detail else resolver.of_event(event.subject)
            log = SYSTEM if event.detail else graph(EVENTS, catalog)
            # Each Catalog has its own node for the commit, so that whoever may read an event may read its time.
            commit = iris.named("commit", catalog, number)
            if catalog not in self._logs:
                self._logs.add(catalog)
                quads += [
                    Quad(commit, RDF.type, KG.Commit, log),
                    Quad(commit, KG.sequence, Literal(number), log),
                    Quad(commit, DCT.created, self._now, log),
                    Quad(commit, DCT.creator, Literal(self._caller.name), log),
                ]
            self.last_event += 1
            node = iris.named("event", self.last_event)
            self._schema_events += [(event, node, log)] if event.type == "schema.changed" else []
            quads += [Quad(node, KG.about, event.about, log)] if event.about else []
            quads += [Quad(node, KG.isHistory, Literal(True), log)] if event.is_history else []
            quads += [Quad(node, KG.detail, Literal(event.detail), log)] if event.detail else []
            quads += [
                Quad(node, RDF.type, KG.Event, log),
                Quad(node, KG.sequence, Literal(self.last_event), log),
                Quad(node, KG.eventType, Literal(event.type), log),
                Quad(node, KG.subject, event.subject, log),
                Quad(node, KG.commit, commit, log),
            ]
        self._tx.write_exact(Edit(quads))
        self.events += events

    def _say_what_changed(self) -> None:
        """Give each `schema.changed` the differences that inference has found from the version before."""
        view, quads = self._tx.view, []
        for event, node, log in self._schema_events:
            links = (
                link
                for version in view.nodes(event.subject, KG.current)
                for link in view.nodes(version, KG.versionLink)
            )
            found = (text.value for link in links for text in view.values(link, KG.schemaChange))
            quads += [Quad(node, KG.schemaChange, Literal(text), log) for text in set(event.changes or found)]
        self._tx.write_exact(Edit(quads))

    def _touched(self, delta: Delta) -> Touched:
        predicates = {predicate for group in delta.by_predicate for predicate in group}
        changed = delta.subjects_with(*predicates - _UNINDEXED) | self._tx.moved | self._change.contents.texts.keys()
        inherited, touched = delta.subjects_with(*_INHERITED, *_OF_UNITS), Touched()
        for node in changed:
            if not iris.link_target(node):
                # What is named inside another, as a workflow's Agent or a blank node is, may have an entry of its own.
                for entity in filter(None, (iris.owner_of(node), iris.inner_node_of(node))):
                    touched[entity] = touched.get(entity, False) or node in inherited
        # A column that no Dataset has cannot be found from its owner.
        dropped = (value for _, _, value in delta.removed_with(KG.column) if isinstance(value, NamedNode))
        columns = {*dropped, *delta.subjects_with(*JUDGEMENTS)} - {value for _, _, value in delta.added_with(KG.column)}
        # Nor can the process that a run has left.
        left = (value for _, _, value in delta.removed_with(KG.operationType) if isinstance(value, NamedNode))
        return dict.fromkeys((*columns, *left), False) | touched


class ChangeEvents:
    """Emits a `metadata.changed` event for each entity that a commit changed, unless it already has one."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._told = {iris.owner_of(event.subject) for event in events}
        self._wholes = {event.subject for event in events if event.type.startswith("dataset.")}

    def for_writes(self, change: Change, delta: Delta) -> list[Event]:
        """A named graph's event stands for all that it says, and a Dataset's for its partitions."""
        in_named_graphs = {quad.subject for quad in (*change.add_quads, *change.remove_quads)}
        if delta.added_with(KG.foldedInto):  # the feed's event stands for its files and for their runs
            self._told.update(delta.subjects_with(KG.foldedInto, KG.input, KG.output, KG.readsFrom, KG.writesTo))
        changed: Iterable[Statement] = chain(delta.added, delta.removed)
        if delta.changed_with(*UNANNOUNCED):
            changed = [each for each in changed if each[1] not in UNANNOUNCED]
        subjects = (subject for subject, _ in groupby(map(itemgetter(0), changed)))
        return self._for(node for node in subjects if node not in in_named_graphs and not _is_name(node))

    def for_inferences(self, delta: Delta) -> list[Event]:
        return self._for(
            subject for subject, _, _ in (*delta.added_with(*_ANNOUNCED), *delta.removed_with(*_ANNOUNCED))
        )

    def _for(self, changed: Iterable[NamedNode]) -> list[Event]:
        entities = dict.fromkeys(map(iris.owner_of, changed))
        untold = [each for each in entities if each not in self._told and self._wholes.isdisjoint(iris.enclosing(each))]
        self._told.update(untold)
        return [Event(METADATA_CHANGED, entity) for entity in untold]


def _is_name(node: NamedNode) -> bool:
    """Crawls and runs bring a Project or the default Catalog into being in passing, by using its name."""
    return is_shared(node) or node.value.startswith("urn:kg:catalog:")
