"""Describes each crawled location as a lasting Dataset, and marks it as deleted once it is gone."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

import msgspec
from pyoxigraph import NamedNode

from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.describe.crawled import PLACE, CrawledDataset, encode_names, has_failed, place_facts, was_interrupted
from kg.ingest.describe.graphs import describe_graph
from kg.ingest.describe.renames import follow_renames
from kg.ingest.describe.versions import (
    describe_version,
    freeze_columns,
    has_other_schema,
    if_reported,
    last_readable,
    last_with,
    returned_version,
    same_content,
    same_time,
    tables_of,
)
from kg.rdf import iris
from kg.rdf.terms import moment
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF, VOID

CrawlStatus = Literal["created", "updated", "unchanged"]
_STATE = (KG.current, KG.column, KG.domainEvidence, DCT.language, PROV.invalidatedAtTime)
_NAMES = (DCT.title, DCAT.keyword)


def describe_dataset(builder: ChangeBuilder, found: CrawledDataset) -> CrawlStatus:
    node, report, size = found.node, found.report, builder.size
    _leave_feed(builder, node)
    found = replace(found, withheld=(*found.withheld, *found.withheld_within.get(node, ())))
    # Runs may have written versions since the one that a crawl last read.
    newest = builder.extracted(node).node(KG.current)
    returned = None if newest or has_failed(report) else returned_version(builder, node, report)
    current = last_with(builder, newest, KG.storage)
    same = current is not None and same_content(builder, found, current)
    same = same and (newest == current or was_interrupted(report) or same_time(builder, current, report))
    last = last_readable(builder, node) if current or builder.extracted(node)[PROV.invalidatedAtTime] else None
    if last and found.table:
        follow_renames(builder, node, last, found.table, found.beside)
    if last and not (same and last == current) and not builder.view.has(last, KG.tableNames):
        builder.restate(last, [(KG.tableNames, encode_names(tables_of(builder, node, last)))], only=[KG.tableNames])
    schemas.withhold(builder, node, found.withheld)
    if current and same and (has_failed(report) or was_interrupted(report)):
        # A reading that fails says nothing against what an earlier one found in the same bytes.
        kind = VOID.Dataset if builder.extracted(node)[VOID.triples] else None
        builder.restate(node, [*place_facts(builder, found), (RDF.type, kind)], only=PLACE)
        builder.restate(current, [(KG.readError, report.reading.error)], only=[KG.readError])
        for column in builder.extracted(node).nodes(KG.column):
            builder.restate(column, (), only=found.withheld)
        if found.withheld:
            builder.change.contents.texts[current] = ""
            builder.change.always_logged = True
            _name_document(builder, found, current)
    else:
        if not same:
            freeze_columns(builder, node, found.withheld, shared=found.is_dated)
        if returned:
            schemas.thaw(builder, returned)
        version = describe_version(builder, found, returned or current, same or bool(returned))
        _name_document(builder, found, current)
        if report.reading.facets or newest:
            _state_facets(builder, node, {} if found.category == "table" else report.reading.facets)
        describe_graph(builder, node, report.reading.graph)
        columns: list[Fact] = [(KG.column, column) for column in schemas.describe_columns(builder, node, found.table)]
        if found.table and found.table.evidence:
            columns.append((KG.domainEvidence, msgspec.json.encode(found.table.evidence).decode()))
        language = None if found.category == "table" else report.reading.language
        builder.restate(
            node,
            [
                *place_facts(builder, found),
                (KG.current, newest if same else version),
                (DCT.language, language),
                *columns,
            ],
            only=(*PLACE, *_STATE),
        )

    if current is None:
        builder.emit("dataset.updated" if if_reported(builder, newest) else "dataset.created", node)
        return "created"
    if builder.size > size:
        builder.emit("metadata.changed" if same else "dataset.updated", node)
    if last and not has_failed(report) and has_other_schema(builder, found, last):
        builder.emit("schema.changed", node)
    return "unchanged" if same else "updated"


def _leave_feed(builder: ChangeBuilder, node: NamedNode) -> None:
    """Forget that a file or folder was part of a feed, now that it is a Dataset."""
    facts = builder.extracted(node)
    for each in (node, *facts.nodes(KG.facet)) if facts[KG.foldedInto] or KG.DataUnit in facts[RDF.type] else ():
        builder.clear(each)


def mark_deleted(builder: ChangeBuilder, dataset: NamedNode) -> bool:
    """Mark a Dataset as deleted, keeping its versions. Return whether it had a current one."""
    current = builder.extracted(dataset).node(KG.current)
    if current is None:
        return False
    freeze_columns(builder, dataset, ())
    schemas.describe_columns(builder, dataset, None)
    _state_facets(builder, dataset, {})
    describe_graph(builder, dataset, None)
    builder.restate(dataset, [(PROV.invalidatedAtTime, moment(datetime.now(UTC)))], only=_STATE)
    builder.emit("dataset.deleted", dataset)
    drop_parts(builder, dataset, keep=set())
    return True


def drop_parts(builder: ChangeBuilder, whole: NamedNode, keep: set[NamedNode]) -> None:
    """Deal with the tables and partitions that a Dataset no longer has."""
    for part in set(builder.view.subjects(KG.partOf, whole)) - keep:
        facts = builder.extracted(part)
        if whole not in facts[KG.partOf]:
            continue
        if KG.DataUnit in facts[RDF.type]:
            drop_unit(builder, whole, part)
        else:
            mark_deleted(builder, part)


def drop_unit(builder: ChangeBuilder, whole: NamedNode, unit: NamedNode) -> None:
    facts = builder.extracted(unit)
    for node in (unit, *facts.nodes(KG.facet)) if whole in facts[KG.partOf] else ():
        builder.erase(node)


def _name_document(builder: ChangeBuilder, found: CrawledDataset, current: NamedNode | None) -> None:
    """Restate a document's title and keywords. Other Datasets are left alone, since runs give keywords too."""
    reading = found.report.reading
    names: list[Fact] = [(DCT.title, reading.title), *((DCAT.keyword, keyword) for keyword in reading.keywords)]
    if found.category == "table":
        return
    states_title = current and builder.view.has(iris.stated_facet(found.node, "title"))
    if reading.title or reading.keywords or (current and (states_title or builder.view.has(current, KG.bagOfWords))):
        builder.restate(found.node, () if found.withheld else names, only=_NAMES)


def _state_facets(builder: ChangeBuilder, dataset: NamedNode, stated: dict[str, str]) -> None:
    """Restate the Facets that the file itself states. Runs give Facets too, so these are told apart by name."""
    prefix, had = iris.stated_facet(dataset).value, builder.extracted(dataset).nodes(KG.facet)
    own = {facet for facet in had if facet.value.startswith(prefix)}
    facets = {iris.stated_facet(dataset, key): (key, value) for key, value in stated.items()}
    for facet, (key, value) in facets.items():
        builder.restate(facet, [(RDF.type, KG.Facet), (KG.key, key), (KG.value, value)])
    for facet in own - facets.keys():
        builder.erase(facet)
    if own != facets.keys():
        builder.restate(dataset, [(KG.facet, facet) for facet in (*(set(had) - own), *facets)], only=[KG.facet])
