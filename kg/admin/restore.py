"""Makes a new store from a backup, from an administrator's export, or from the graph of a store that lost its state."""

from contextlib import closing
from pathlib import Path

from kg.admin import format_1
from kg.admin.backup import DERIVED, copy_files, new_folder, verify
from kg.admin.direct import direct_write
from kg.admin.export import FILES
from kg.admin.migrations import prepare_store
from kg.backend.oxigraph import OxigraphStore
from kg.backend.quad_store import QuadStore
from kg.infer.measures.versions.changes import measured_version
from kg.model.change import Change, Origin
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.settings import Settings
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import n_triples
from kg.rdf.vocabulary import KG, OWL, RDF
from kg.store.extensions import EXTENSIONS
from kg.store.folder import StoreFolder
from kg.store.graph.records import ROOTS, read_record
from kg.store.graph.view import GraphView
from kg.store.state.state import SCHEMA, open_state, renew_identity, require_state


def restore(source: Path, target: StoreFolder, *, graph_only: bool = False) -> None:
    if source.is_file():
        with new_folder(target.path) as copy:
            copy.create()
            with closing(OxigraphStore(copy.graph)) as quads:
                _load(source, copy, quads)
                _begin_state(copy, quads)
        return
    backup = StoreFolder(source)
    if not (backup.format.exists() and backup.graph.is_dir()):
        raise NotFound(f"there is no backup at {source}", "Name a folder made by `kg backup`, or an export.")
    # Format 1 wrote no manifest, and the folder of a store that has been opened has none.
    has_manifest = backup.manifest.exists()
    if not (backup.require() == 1 or has_manifest or backup.index.is_dir() or graph_only):
        raise BadInput(
            f"the backup at {source} has lost its {backup.manifest.name}", "Copy it again, or restore another."
        )
    log = backup.sidecar.with_name(f"{backup.sidecar.name}-wal")
    if not graph_only and log.exists() and log.stat().st_size:
        raise Conflict(f"{backup.path} is a store in use, not a backup", "Run `kg backup` on it, and restore that.")
    with new_folder(target.path) as copy:
        copy_files(backup.path, copy.path, without=(*DERIVED, *[backup.sidecar.name] * graph_only))
        if has_manifest and not graph_only:
            verify(backup, copy)
        with closing(OxigraphStore(copy.graph)) as quads:
            if graph_only:
                if backup.require() == 1:
                    _upgrade(copy, quads)
                _begin_state(copy, quads)
                return
            require_state(backup.sidecar)
            with closing(prepare_store(copy, quads, Settings)) as state:
                # Sequence numbers past the backup will be given again, so the events need another source.
                renew_identity(state.database)


def _load(export: Path, folder: StoreFolder, quads: QuadStore) -> None:
    try:
        quads.load(export)
    except SyntaxError as error:
        raise BadInput(f"{export} is not N-Quads: {error}", "Name a file made by `kg export`.") from error
    if not GraphView(quads).has(iris.STORE, OWL.versionInfo):
        remedy = "Restore takes what `kg export` gives an administrator; `kg push` takes other RDF."
        raise BadInput(f"{export} is not the export of a whole store", remedy)
    if (files := read_record(quads, FILES, dict[str, bytes])) is None:
        _upgrade(folder, quads)
    for name, content in (files or {}).items():
        path = (folder.path / name).resolve()
        if path != folder.settings and not any(path.is_relative_to(folder.path / each) for each in EXTENSIONS):
            raise BadInput(f"{export} holds the file {name!r}, which has no place in a store", "Export it again.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    _apply(quads, Change(records={FILES: None}))


def _upgrade(folder: StoreFolder, quads: QuadStore) -> None:
    """A graph of format 1 came with no roots and no files, so work out the roots and write its Domains to a file."""
    format_1.migrate_graph(quads)
    view, roots = GraphView(quads), set()
    for dataset in view.subjects(KG.path):
        path = view.text(dataset, KG.path) or ""
        if decoded(dataset.value).endswith(f"/{path}"):
            roots.add(dataset.value.rsplit("/", path.count("/") + 1)[0])
    _apply(quads, Change(records={ROOTS: sorted(roots) or None}))
    loaded = [fact for node in set(view.subjects(RDF.type, KG.Domain)) for fact in view.claimed(Origin.EXTRACTED, node)]
    if loaded and not (domains := folder.path / "domains").exists():
        domains.mkdir()
        (domains / "restored.ttl").write_text(n_triples(loaded), encoding="utf-8")


def _begin_state(folder: StoreFolder, quads: QuadStore) -> None:
    """The next crawl reads every file again, for its sketches, and still learns which have gone."""
    view = GraphView(quads)
    crawled = [node for node in view.subjects(KG.path) if view.has(node, KG.current)]
    with closing(open_state(folder.sidecar, create=True)) as database:
        database.execute_script(SCHEMA)
    with closing(prepare_store(folder, quads, Settings)) as state:
        state.crawls.mark_pending([node.value for node in crawled if not iris.fragment_of(node)[1]])
        state.contents.mark_unread([version for node in crawled if (version := measured_version(view, node))])


def _apply(quads: QuadStore, change: Change) -> None:
    with direct_write(quads) as tx:
        tx.apply(change)
