"""Opens `sidecar.sqlite`, which holds all that cannot be derived from the graph, under one versioned schema."""

import uuid
from collections.abc import Callable
from pathlib import Path

from kg.model.errors import StoreError
from kg.model.settings import Settings
from kg.store.state import parts
from kg.store.state.clauses import WithheldClauses
from kg.store.state.contents import ContentStore
from kg.store.state.crawl_state import CrawlState
from kg.store.state.database import Database
from kg.store.state.registry import Record, Registry, TriggerRegistry
from kg.store.state.sessions import SessionStore
from kg.store.state.tokens import TokenStore
from kg.store.state.usage import Usage

VERSION = 2
_NAMED = "number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE NOT NULL, entry BLOB NOT NULL"
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS identity (uuid TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS access_tokens (hash TEXT PRIMARY KEY, token BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS sessions (hash TEXT PRIMARY KEY, session BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS stamps (location TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verdicts (location TEXT PRIMARY KEY, verdict BLOB NOT NULL) WITHOUT ROWID;
{parts.SCHEMA}
CREATE TABLE IF NOT EXISTS sketches (object TEXT PRIMARY KEY, columns BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS term_hashes (object TEXT PRIMARY KEY, columns BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS texts (object TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS unread (object TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS usage (time REAL NOT NULL, user TEXT NOT NULL, action TEXT NOT NULL, what TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS usage_by_time ON usage (time);
CREATE TABLE IF NOT EXISTS triggers ({_NAMED});
CREATE TABLE IF NOT EXISTS matches (trigger INTEGER, key BLOB, PRIMARY KEY (trigger, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS subscribers ({_NAMED});
CREATE TABLE IF NOT EXISTS jobs ({_NAMED});
PRAGMA user_version = {VERSION}"""
LOST_REMEDY = (
    "It holds the store's tokens, so it is never made anew. Put the file back, or `kg restore` a backup. With neither, "
    "`kg restore STORE --graph-only --store NEW` makes a store of the graph alone, with no tokens or triggers."
)


class State:
    def __init__(self, path: Path, settings: Callable[[], Settings]) -> None:
        self.database = database = open_state(path)
        self.identity = f"urn:uuid:{identity_in(database)}"
        self.tokens = TokenStore(database, settings)
        self.sessions = SessionStore(database, self.tokens, settings)
        self.crawls = CrawlState(database)
        self.contents = ContentStore(database)
        self.clauses = WithheldClauses(database)
        self.usage = Usage(database, settings)

    def triggers(self, kind: type[Record]) -> TriggerRegistry[Record]:
        return TriggerRegistry(self.database, "trigger", kind)

    def subscribers(self, kind: type[Record]) -> Registry[Record]:
        return Registry(self.database, "subscriber", kind)

    def jobs(self, kind: type[Record]) -> Registry[Record]:
        return Registry(self.database, "job", kind)

    def close(self) -> None:
        self.usage.flush()
        self.database.close()


def open_state(path: Path, *, create: bool = False) -> Database:
    if not create:
        require_state(path)
    database = Database(path, LOST_REMEDY)
    database.open()
    return database


def identity_in(database: Database) -> str:
    return str(database.value("SELECT uuid FROM identity") or "")


def renew_identity(database: Database) -> None:
    database.execute_script(f"DELETE FROM identity; INSERT INTO identity VALUES ('{uuid.uuid4()}')")


def require_state(path: Path) -> None:
    if not (path.is_file() and path.stat().st_size):
        raise lost_state(path)


def lost_state(path: Path) -> StoreError:
    return StoreError(f"{path} is {'empty' if path.exists() else 'missing'}", LOST_REMEDY)
