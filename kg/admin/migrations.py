"""Brings a store that is being opened up to this release: its format, and its copy of the ontology."""

from collections.abc import Callable
from contextlib import closing

from kg.admin import format_1
from kg.admin.ontology import load_ontology
from kg.backend.files import write_atomically
from kg.backend.quad_store import QuadStore
from kg.backend.reading import exists
from kg.model.errors import StoreError
from kg.model.graphs import SYSTEM
from kg.model.settings import Settings
from kg.rdf import iris
from kg.rdf.vocabulary import OWL
from kg.store.folder import FORMAT, StoreFolder
from kg.store.state import clauses
from kg.store.state.state import SCHEMA, VERSION, State, identity_in, lost_state, open_state, renew_identity


def prepare_store(folder: StoreFolder, quads: QuadStore, settings: Callable[[], Settings]) -> State:
    """Migrate a store if it needs that, and return its State. Only a store whose graph is new may have none yet."""
    is_new = not exists(quads, iris.STORE, OWL.versionInfo, None, SYSTEM)
    with closing(open_state(folder.sidecar, create=is_new)) as database:
        is_format_1 = format_1.is_format_1(database)
        if not (is_new or is_format_1 or database.value("PRAGMA user_version") == VERSION):
            raise lost_state(folder.sidecar)
        if is_new and (is_format_1 or (database.value("PRAGMA user_version") and identity_in(database))):
            remedy = "Put that folder back in place of the empty one, or `kg restore` a backup."
            raise StoreError(f"the graph in {folder.graph} is lost", remedy)
        # First, so that the release before refuses a store that is half migrated.
        if folder.require() < FORMAT:
            write_atomically(folder.format, b"%d\n" % FORMAT)
        if is_format_1:
            format_1.migrate(folder, quads, database)
        if is_new:
            database.execute_script(SCHEMA)
        database.execute(clauses.SCHEMA)
        load_ontology(quads)
        if not identity_in(database):
            quads.sync()  # a state with an identity has had a graph
            renew_identity(database)
    folder.manifest.unlink(missing_ok=True)  # a backup that is opened becomes a store
    return State(folder.sidecar, settings)


def has_tokens(folder: StoreFolder) -> bool:
    """Tell whether a store requires a token, without opening it."""
    if not (folder.sidecar.exists() or folder.graph.exists()):
        return False
    folder.require()
    with closing(open_state(folder.sidecar)) as database:
        table = "keyring" if format_1.is_format_1(database) else "access_tokens"
        return bool(database.select(f"SELECT 1 FROM {table} LIMIT 1"))
