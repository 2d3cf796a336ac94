"""Migrates a store of format 1, where rules and measures shared a graph and SQLite held some of the truth.

Every step on the graph can be done twice, and one transaction of SQLite's comes last, so a kill loses nothing.
No inference runs here. What is needed is left as a record, for the first request.
"""

import base64
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import msgspec
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg.admin.direct import direct_write
from kg.admin.screening import screen_graph, screen_state
from kg.backend.quad_store import QuadStore
from kg.model.batching import batched
from kg.model.change import Claim, DocumentChange, Edit, Origin
from kg.model.graphs import SYSTEM, catalogs_of, claim_in, graph, is_stated, origin_of, outranked
from kg.rdf import iris
from kg.rdf.terms import Statement, n_triples, parse_statements, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, RDF, SCHEMA
from kg.store.folder import StoreFolder
from kg.store.graph.commit_log import counter
from kg.store.graph.documents import document_edit
from kg.store.graph.masking import masked_quads, masking_edits
from kg.store.graph.records import ROOTS, UNFINISHED, record_edit, record_text, report_times_key
from kg.store.graph.transaction import Transaction
from kg.store.state.database import Database
from kg.store.state.state import SCHEMA as STATE_SCHEMA

_BATCH = 20_000
_KEPT_TABLES = ("identity", "keyring", "stamps", "parts", "sketches", "tokens", "texts", "usage")
_KEPT_TABLES_OF_EVENTS = ("triggers", "matches", "subscribers", "sqlite_sequence")
# A part's reading may hold values that today's gate withholds, so only its location is kept, with the folder above it.
_PARTS = """INSERT INTO part_files (location, stamp, feed)
    SELECT parts.location, '', MAX(stamps.location) FROM stamps JOIN parts
    ON parts.location >= stamps.location || '/' AND parts.location < stamps.location || '0' GROUP BY parts.location;
    DROP TABLE parts"""
_NOW_CONCLUDED = (KG.similarTo, KG.similarSchema, KG.duplicateOf, KG.joinsWith, DCAT.previousVersion)
_MEASURED = frozenset(
    NamedNode(KG.IRI + name)
    for name in """domain domainConfidence similarityLink joinLink versionLink semanticVersion isVersionOf pairwise
    versionCount representationCount totalSize catalog inheritsFrom facetInForce missingFacet describes step input
    output upstreamColumn structure""".split()  # noqa: SIM905
) | {DCT.replaces, DCAT.downloadURL}
_DESCRIBED = (DCAT.Dataset, DCAT.DatasetSeries, SCHEMA.Dataset)

Step = Callable[[Transaction], Edit]


def is_format_1(database: Database) -> bool:
    return "keyring" in _tables(database)


def migrate(folder: StoreFolder, quads: QuadStore, database: Database) -> None:
    tables = _tables(database)

    def is_derived(statement: Statement) -> bool:
        return "derived" in tables and bool(
            database.select("SELECT 1 FROM derived WHERE fact = ?", n_triples([statement]))
        )

    migrate_graph(quads, is_derived)
    _write(quads, _documents(database, counter(quads, KG.lastCommit)))
    clocks = ((NamedNode(node), times) for node, times in database.select("SELECT node, times FROM clocks"))
    _write(quads, (_record(report_times_key(node), msgspec.msgpack.decode(times)) for node, times in clocks))
    _write(quads, [_record(ROOTS, [root for (root,) in database.select("SELECT location FROM roots")] or None)])
    screen_state(database)
    quads.sync()
    shutil.rmtree(folder.search, ignore_errors=True)
    # Dropping FTS5's own table drops those behind it.
    dropped = sorted(tables.difference(_KEPT_TABLES, _KEPT_TABLES_OF_EVENTS))
    renamed = "ALTER TABLE keyring RENAME TO access_tokens; ALTER TABLE tokens RENAME TO term_hashes"
    drops = (f'DROP TABLE IF EXISTS "{each}"' for each in dropped)
    database.execute_script("; ".join([*drops, renamed, STATE_SCHEMA, _PARTS]))


def migrate_graph(quads: QuadStore, is_derived: Callable[[Statement], bool] = lambda _: False) -> None:
    """Do the part that an export of format 1 needs too. `is_derived` tells what rules are known to have concluded."""
    _write(quads, map(_step, masking_edits(quads)))
    if not record_text(quads, UNFINISHED):
        _write(quads, [_unfinished])
    inferred = (name for name in quads.graph_names() if origin_of(name) == Origin.INFERRED)
    _write(quads, (_split(quad, is_derived) for name in inferred for quad in quads.match(None, None, None, name)))
    screen_graph(quads)


def _unfinished(tx: Transaction) -> Edit:
    """Turn the markers of a commit that was cut short into a Delta, and add what format 2 has yet to measure."""
    view, subjects, removed = tx.view, set[str](), list[Statement]()
    edit = Edit(delete=view.quads(iris.STORE, KG.pending))
    for marker in edit.delete:
        names, _, triples = (
            zlib.decompress(base64.b64decode(cast(Literal, marker.object).value)).decode().partition("\n")
        )
        subjects.update(names.split())
        removed += parse_statements(triples)
    for name in (KG.lastCommit, KG.lastEvent):
        edit.delete += [quad for quad in view.quads(iris.STORE, name) if quad.object != Literal(counter(view, name))]
    said = (quad for subject in subjects for quad in view.quads(NamedNode(subject)) if quad.graph_name != SYSTEM)
    added = [statement_in(quad) for quad in said if quad.predicate != KG.outranked]
    restated: list[Statement] = [(node, KG.seriesLink, node) for node in view.subjects(KG.current)]
    restated += [statement_in(q) for kind in _DESCRIBED for q in view.quads(None, RDF.type, kind) if is_stated(q)]
    delta = added, [each for each in removed if not view.has(*each)], restated
    edit.extend(record_edit(view, {UNFINISHED: list(map(n_triples, delta))}))
    return edit


def _split(quad: Quad, is_derived: Callable[[Statement], bool]) -> Step:
    """Move a measure's fact to the graph of measures. A rule's stays, unless it is outranked."""
    statement = cast(Claim, claim_in(quad)).statement
    subject, predicate, value = statement
    measured = graph(Origin.MEASURED, *catalogs_of(cast(NamedNode, quad.graph_name)) or ())
    edit, is_outranked = Edit(), quad.predicate == KG.outranked
    is_part = iris.link_target(subject) or "step=" in iris.fragment_text(subject)
    if (
        (predicate in _MEASURED or is_part)
        and predicate not in _NOW_CONCLUDED
        and (predicate == KG.pairwise or not is_derived(statement))
    ):
        kept = outranked(Claim(Origin.MEASURED, statement)) if is_outranked else statement
        edit = Edit([Quad(*kept, measured)], [quad])
    elif is_outranked:
        edit.delete.append(quad)
    if predicate == KG.duplicateOf and not is_derived(statement):
        edit.insert.append(Quad(subject, KG.checksumMatch, value, measured))
    return _step(edit)


def _step(edit: Edit) -> Step:
    return lambda _: edit


def _documents(database: Database, last_commit: int) -> Iterator[Step]:
    def step(change: DocumentChange, sequence: int) -> Step:
        def edit(tx: Transaction) -> Edit:
            masked = (masked_quads(tx.view, each) for each in (change.added, change.removed, change.deleted))
            return document_edit(tx.view, DocumentChange(change.document, *masked), sequence)

        return edit

    last = 0
    while rows := database.select(
        "SELECT rowid, document, turn, quads FROM said WHERE rowid > ? ORDER BY 1 LIMIT 999", last
    ):
        yield from (step(DocumentChange(name, _quads(text.split("\n"))), turn) for _, name, turn, text in rows)
        last = rows[-1][0]
    # These were noted ahead of their commits, and count if those were written.
    for turn, packed in database.select(
        "SELECT turn, saying FROM sayings WHERE commit_number <= ? ORDER BY 1", last_commit
    ):
        name, *lines = msgspec.msgpack.decode(packed)
        yield step(DocumentChange(name, *map(_quads, lines)), turn)


def _record(key: NamedNode, record: Any) -> Step:
    return lambda tx: record_edit(tx.view, {key: record})


def _write(quads: QuadStore, steps: Iterable[Step]) -> None:
    for batch in batched(steps, _BATCH):
        with direct_write(quads) as tx:
            for step in batch:
                tx.write(step(tx))


def _quads(lines: list[str]) -> list[Quad]:
    return list(parse("".join(f"{line} .\n" for line in lines if line), RdfFormat.N_QUADS, lenient=True))


def _tables(database: Database) -> set[str]:
    return {name for (name,) in database.select("SELECT name FROM sqlite_schema WHERE type = 'table'")}
