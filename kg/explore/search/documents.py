"""Makes the text index's entry for an entity, from the graphs of its own Catalog."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote
from zlib import crc32

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.api.ranges import microseconds
from kg.explore.ranges import creation_time
from kg.index.text.entries import ADMINISTRATORS, CONCEPT, EVERYONE, RESPONSIBLE, Entry, Passage
from kg.index.text.stems import stem
from kg.infer.measures.domains.personal import is_withheld
from kg.infer.measures.versions.changes import measured_version
from kg.model.graphs import DEFAULT_CATALOG, ONTOLOGY, catalogs_of
from kg.rdf.iris import owner_of
from kg.rdf.terms import Row, Term, python_value
from kg.rdf.vocabulary import DCAT, DCT, KG, OWL, PREFIXES, PROV, RDF, RDFS, SKOS, VOID
from kg.store.catalogs.definitions import catalog_node
from kg.store.graph.facets import facets_of
from kg.store.graph.view import Description, GraphView
from kg.store.state.contents import ContentStore
from kg.values import long_texts, words
from kg.values.closure import closure

KINDS = {
    "dataset": KG.Dataset,
    "operation": KG.Operation,
    "process": KG.OperationType,
    "source": KG.Source,
    "agent": KG.Agent,
    "project": KG.Project,
    "folder": KG.Folder,
    "unit": KG.DataUnit,
}
TOO_FINE = tuple(NamedNode(PREFIXES["sprov"] + name) for name in ("Invocation", "ComponentInstance"))
"""A workflow's run has thousands of these, and is found itself."""
PLACES = {"area": KG.area, "project": KG.project, "type": KG.objectType, "catalog": KG.catalog}
SYNONYMS = (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel)
CLASSES = (OWL.Class, NamedNode(RDFS.IRI + "Class"), NamedNode(SKOS.IRI + "Concept"), KG.Domain)
BROADER, NARROWER = NamedNode(SKOS.IRI + "broader"), NamedNode(SKOS.IRI + "narrower")
_NAMES = (RDFS.label, DCT.title, NamedNode(PREFIXES["foaf"] + "name"))
_TEXTS = {
    "description": (DCT.description, RDFS.comment, DCT.identifier, KG.alias),
    "keyword": (DCAT.keyword,),
    "process": (KG.sql, KG.expression, KG.command, KG.sourceCode, KG.codeLocation, KG.status, KG.errorMessage),
}
_FIELD_OF = {predicate: field for field, predicates in _TEXTS.items() for predicate in predicates}
_NOTES = frozenset((*_FIELD_OF, KG.term, KG.domain))
_FREQUENT = msgspec.json.Decoder(list[tuple[Any, Any]])
_LETTER = re.compile(r"[^\W\d_]{2}")
_BOUNDARY = re.compile("[/#]")
_STATISTICS = {KG.position, KG.nullCount, KG.distinctCount, KG.minimum, KG.maximum, KG.domainFit, KG.candidateDomain}
_STEP = re.compile(r"(?<=[^/])/(?=[^/])")
_TABLES = (KG.input, KG.output, KG.readsFrom, KG.writesTo)
_RUNS_READ = 20
_LONGEST_PASSAGE = 20_000
_Whole = Callable[[NamedNode], tuple[Description, set[NamedNode]]]
"""Describes a collection once for all its parts, and names the graphs that had something to say."""
_needs = cache(catalogs_of)
_indexed_name = lru_cache(maxsize=1 << 14)(words.indexed)
_whole_name = lru_cache(maxsize=1 << 14)(words.whole)


def searchable(view: GraphView) -> set[NamedNode]:
    """Find every node that may have an entry."""
    typed = {node for kind in (*KINDS.values(), *CLASSES) for node in view.subjects(RDF.type, kind)}
    return typed | {node for predicate in SYNONYMS for node in view.subjects(predicate)}


def text_rows(view: GraphView, nodes: Collection[NamedNode], contents: ContentStore) -> list[tuple[Entry, str]]:
    @lru_cache(maxsize=64)
    def whole(node: NamedNode) -> tuple[Description, set[NamedNode]]:
        reader = _EntryBuilder(view, contents, {}, None)
        return reader.describe(node), reader.graphs

    return [row for node in nodes for row in _entries_of(view, contents, node, whole)]


def _entries_of(view: GraphView, contents: ContentStore, node: NamedNode, whole: _Whole) -> Iterator[tuple[Entry, str]]:
    """Yield one entry, with its document's text; or two, where other graphs than its Catalog's say something of it."""
    quads = {node: list(view.rows(node))}
    full = _EntryBuilder(view, contents, quads, None, whole)
    if not (made := full.entry(node)):
        return
    homes = {name for _, predicate, _, graph in quads[node] if predicate == RDF.type for name in _needs(graph) or ()}
    audience = min(homes, default=EVERYONE)
    own = {graph for graph in full.graphs if graph == ONTOLOGY or _needs(graph) == frozenset([audience])}
    made[0].audiences = [ADMINISTRATORS, audience] if own == full.graphs else [ADMINISTRATORS]
    made[0].keys["home"] = [audience]
    yield made
    if own != full.graphs and (narrow := _EntryBuilder(view, contents, quads, own).entry(node)):
        narrow[0].audiences, narrow[0].keys["home"] = [audience], [audience]
        yield narrow


@lru_cache(maxsize=1 << 12)
def local_name(iri: str) -> str:
    return unquote(re.split("[/#:]", iri.rstrip("/#"))[-1])


def folders_of(place: str) -> list[str]:
    """List the folders around a path or an IRI, outermost first."""
    return [place[: mark.start()] for mark in _STEP.finditer(place)]


class _EntryBuilder:
    """Reads some graphs, or all but those of links between Catalogs, and remembers which had something to say."""

    def __init__(
        self,
        view: GraphView,
        contents: ContentStore,
        quads: dict[NamedNode, list[Row]],
        allowed: set[NamedNode] | None,
        whole: _Whole | None = None,
    ) -> None:
        self._whole = whole
        self._view, self._contents, self._quads, self._allowed = view, contents, quads, allowed
        self._described: dict[NamedNode, Description] = {}
        self._passages: list[Passage] = []
        self._keys: dict[str, set[str]] = defaultdict(set)
        self.graphs: set[NamedNode] = set()

    def describe(self, node: NamedNode) -> Description:
        if (facts := self._described.get(node)) is None:
            facts = self._described[node] = Description(list)
            if node not in self._quads:
                self._quads[node] = list(self._view.rows(node))
            admitted = None
            for _, predicate, value, graph in self._quads[node]:
                if predicate not in _STATISTICS and (graph is admitted or graph in self.graphs or self._admit(graph)):
                    admitted = graph
                    facts[predicate].append(value)
        return facts

    def entry(self, node: NamedNode) -> tuple[Entry, str] | None:
        facts = self.describe(node)
        types = facts[RDF.type]
        kinds = [kind for kind, each in KINDS.items() if each in types and not any(t in types for t in TOO_FINE)]
        if not kinds:
            return self._concept(node, facts)
        names = _in_order(dict.fromkeys(name for predicate in _NAMES for name in facts.get(predicate, ())))
        path = min(facts.texts(KG.path), default=None)
        entry = Entry(node.value, kinds[0], names[0] if names else local_name(node.value), path, [], [], {}, {})
        self._keys["kind"].update(kinds)
        if self._whole and "unit" in kinds:
            for each in facts.nodes(KG.partOf):
                self._described[each], graphs = self._whole(each)
                self.graphs |= graphs
        self._identify(entry, names, facts)
        self._annotate(facts, None)
        for key, values in sorted(facets_of(self.describe, node).items()):
            self._add_facet(key, values, None)
        if "process" in kinds:
            self._process(node, facts)
        for column in sorted(facts.nodes(KG.column), key=str):
            self._column(column)
        if VOID.triples in facts:
            self._graph(facts)
        if "unit" in kinds:
            self._unit(node, entry)
        if (created := creation_time(self._view, node, facts)) is not None:
            entry.numbers["created"] = created
        text = self._version(node, entry, current) if (current := facts.node(KG.current)) else ""
        return self._finished(entry), text

    def _admit(self, graph: NamedNode) -> bool:
        admitted = len(_needs(graph) or ()) < 2 if self._allowed is None else graph in self._allowed
        if admitted:
            self.graphs.add(graph)
        return admitted

    def _identify(self, entry: Entry, names: list[str], facts: Description) -> None:
        for name in names or [entry.name]:
            self._add_passage("name", name)
            self._keys["whole"].update((words.whole(name), words.whole(name.rpartition(".")[0] or name)))
        self._keys["label"].update(name.lower() for name in facts.texts(RDFS.label))
        is_deleted = facts[PROV.invalidatedAtTime] and not facts[KG.current]
        self._keys["is"].add("deleted" if is_deleted else "superseded" if facts[KG.supersededBy] else "present")
        if entry.path or entry.kind in ("dataset", "folder"):
            self._add_passage("path", entry.path or unquote(entry.iri))
        self._add_places(*filter(None, (entry.path, entry.iri)))
        if entry.kind == "dataset":
            self._add_to_tree(entry, facts)
            if not facts[KG.catalog]:
                self._keys["catalog"].add(catalog_node(DEFAULT_CATALOG).value)
        for name, predicate in PLACES.items():
            for place in facts.texts(predicate):
                self._keys[name].add(place)
                if name in ("project", "type"):
                    self._add_passage("keyword", local_name(place))
        for process in facts.texts(KG.operationType):
            self._add_passage("process", local_name(process))

    def _unit(self, node: NamedNode, entry: Entry) -> None:
        """Place a Data Unit where its collection is, and note the keys of the Facets that it has from no Dataset."""
        above = [self.describe(each) for each in closure([node], lambda part: self.describe(part).nodes(KG.partOf))]
        paths = sorted(path for facts in above for path in facts.texts(KG.path))
        self._add_places(*paths)
        self._add_passage("path", f"{paths[0]}/{entry.name}" if paths else unquote(entry.iri))
        for facts in above:
            for name, predicate in PLACES.items():
                self._keys[name].update(facts.texts(predicate))
            for facet in facts.nodes(KG.facet) if KG.DataUnit in facts[RDF.type] else ():
                self._keys["unit_facet"].update(self.describe(facet).texts(KG.key))
        self._add_figures(entry, self.describe(node))

    def _add_places(self, *places: str) -> None:
        for place in places:
            self._keys["under"].update((place, *(place[: mark.start()] for mark in _BOUNDARY.finditer(place))))

    def _add_figures(self, entry: Entry, *states: Description) -> None:
        """Add the size, rows and time, each from the first state that has it."""
        for name, predicate in (("size", KG.size), ("rows", KG.rowCount), ("modified", DCT.modified)):
            terms = (term for state in states if (term := state.one(predicate)))
            if isinstance(value := next(map(python_value, terms), None), int | datetime):
                number = microseconds(value) if isinstance(value, datetime) else value
                entry.numbers[name] = max(-(2**63), min(number, 2**63 - 1))

    def _add_to_tree(self, entry: Entry, facts: Description) -> None:
        """Add each folder on the way, under its parent. A table counts in its file's folders, but lies in the file."""
        file = NamedNode(entry.iri.partition("#table=")[0])
        is_table = file.value != entry.iri and facts[KG.partOf] and KG.Dataset in self.describe(file)[RDF.type]
        place = min(self.describe(file).texts(KG.path), default=file.value) if is_table else entry.path or entry.iri
        folder = ""
        for inner in folders_of(place):
            self._keys["folder"].add(f"{folder}\0{inner}")
            folder = inner
        if is_table:
            self._keys["table_of"].add(file.value)
        else:
            self._keys["in"].add(folder)

    def _annotate(self, facts: Description, column: str | None) -> None:
        if DCAT.keyword in facts:
            self._keys["keyword"].update(keyword.lower() for keyword in facts.texts(DCAT.keyword))
        for predicate in sorted(filter(_FIELD_OF.__contains__, facts), key=str):
            for text in facts.texts(predicate):
                self._add_passage(_FIELD_OF[predicate], text, column)
        for name, predicate in (("term", KG.term), ("domain", KG.domain)):
            for term in facts.texts(predicate) if predicate in facts else ():
                self._keys[name].add(term)
                self._add_passage("term", local_name(term), column)

    def _add_facet(self, key: str, values: Iterable[str], column: str | None) -> None:
        self._keys["facet_key"].add(key)
        for value in sorted(values):
            self._keys["facet"].add(f"{key}={value}")
            self._add_passage("facet", f"{key}={value}", column)

    def _process(self, node: NamedNode, facts: Description) -> None:
        """Index who answers for a process, and the tables that it, its Steps and some of its runs name."""
        for agent in sorted({agent for link in RESPONSIBLE for agent in facts[link]}, key=str):
            names = self.describe(agent).texts(RDFS.label) if isinstance(agent, NamedNode) else [agent.value]
            self._add_passage("owner", min(names, default=local_name(agent.value)))
        linked = self._view.quads(None, KG.operationType, node, _RUNS_READ)
        runs = (self.describe(quad.subject) for quad in linked if isinstance(quad.subject, NamedNode))
        steps = facts.nodes(KG.step)
        holders = [facts, *map(self.describe, steps), *(run for run in runs if node in run[KG.operationType])]
        ends = {end for holder in holders for link in _TABLES for end in holder.nodes(link)}.difference(steps)
        tables = {local_name(owner_of(end).value) for end in ends if not end.value.startswith("urn:kg:node:")}
        tables.update(name for holder in holders for name in holder.texts(KG.inputName) + holder.texts(KG.outputName))
        for table in sorted(tables):
            self._add_passage("table", table.removeprefix("table="))

    def _graph(self, facts: Description) -> None:
        """Index the classes, properties and vocabularies that an RDF file uses."""
        for link, of in ((VOID.classPartition, VOID.class_), (VOID.propertyPartition, VOID.property)):
            for term in sorted(term for node in facts.nodes(link) for term in self.describe(node).texts(of)):
                self._keys["term"].add(term)
                self._add_passage("term", local_name(term))
        for vocabulary in sorted(facts.texts(VOID.vocabulary)):
            self._keys["term"].add(vocabulary)
            prefixes = (prefix for prefix, iri in PREFIXES.items() if iri.removesuffix("#") == vocabulary)
            self._add_passage("term", " ".join((*prefixes, vocabulary.rpartition("//")[2])))

    def _column(self, column: NamedNode) -> None:
        facts, name = self.describe(column), None
        for name in facts.texts(RDFS.label):
            self._passages.append(Passage("column", name, name, _indexed_name(name)))
            self._keys["column"].add(name.lower())
            self._keys["whole"].add(_whole_name(name) or name.strip())
        if not _NOTES.isdisjoint(facts):
            self._annotate(facts, name)
        for facet in map(self.describe, sorted(facts.nodes(KG.facet), key=str)) if KG.facet in facts else ():
            for key in sorted(facet.texts(KG.key)):
                self._add_facet(key, facet.texts(KG.value), name)
        if (listed := facts.text(KG.frequentValues)) and _LETTER.search(listed) and not is_withheld(self._view, column):
            with suppress(msgspec.DecodeError):
                self._add_passage("value", ", ".join([str(value) for value, _ in _FREQUENT.decode(listed)]), name)

    def _version(self, dataset: NamedNode, entry: Entry, version: NamedNode) -> str:
        """Index a version, and return its text. One that a run wrote has only a time; the last crawl gives the rest."""
        facts = newest = self.describe(version)
        if not facts[KG.storage] and not facts[KG.format] and entry.path:
            version = measured_version(self._view, dataset) or version
            facts = self.describe(version)
        self._keys["format"].update(name.lower() for name in facts.texts(KG.format))
        self._add_figures(entry, newest, facts)
        if text := self._contents.text(version):
            entry.document, entry.text_digest = version.value, crc32(text.encode())
            if long_texts.CUT in text:
                self._keys["text"].add("cut")
        return "\n".join(long_texts.unpacked(text).values()) if text else ""

    def _concept(self, node: NamedNode, facts: Description) -> tuple[Entry, str] | None:
        synonyms = [label for predicate in SYNONYMS for label in facts[predicate]]
        if not synonyms and (not any(each in facts[RDF.type] for each in CLASSES) or node.value.startswith(KG.IRI)):
            return None
        names = [*_in_order(facts[SKOS.prefLabel]), *_in_order(facts[RDFS.label]), *_in_order(synonyms)]
        names = names or [local_name(node.value)]
        self._keys["kind"].add(CONCEPT)
        self._keys["whole"].update(map(words.whole, names))
        self._keys["synonym"].update(label.value for label in synonyms)
        self._keys["defined"].update(stem(word) for text in facts.texts(SKOS.definition) for word in words.parts(text))
        self._keys["broader"].update(facts.texts(BROADER), facts.texts(RDFS.subClassOf))
        self._keys["narrower"].update(facts.texts(NARROWER))
        return self._finished(Entry(node.value, CONCEPT, names[0], None, [], [], {}, {})), ""

    def _add_passage(self, field: str, text: str, column: str | None = None) -> None:
        text = text[:_LONGEST_PASSAGE]
        self._passages.append(Passage(field, text, column, words.indexed(text)))

    def _finished(self, entry: Entry) -> Entry:
        entry.passages = self._passages
        entry.keys = {name: sorted(values) for name, values in self._keys.items() if values}
        return entry


def _in_order(labels: Iterable[Term]) -> list[str]:
    """Sort labels: untagged first, then English."""
    texts = (label for label in labels if isinstance(label, Literal))
    ordered = sorted(texts, key=lambda text: (text.language not in (None, "en"), text.language or "", text.value))
    return list(dict.fromkeys(text.value for text in ordered))
