"""Walk a root and find the files that are worth cataloguing."""

import re
from collections import deque
from collections.abc import Callable, Container

from msgspec import Struct

from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.storage import LOG_SUFFIXES, FileInfo, Storage, cause_of, log_of
from kg.ingest.crawl.table_folders import table_at
from kg.rdf.locations import holds, normalise, relative_path

_HOUSEKEEPING_FOLDERS = frozenset(
    {"_temporary", "_delta_log", "_spark_metadata", "__MACOSX", "__pycache__", "lost+found", "$RECYCLE.BIN"}
)
_HOUSEKEEPING_FILE = re.compile(
    r"_SUCCESS|_DONE|_(common_)?metadata|_(started|committed)_(vacuum)?\d+|(MD5|SHA\d+)SUMS(\.txt)?"
    r"|Thumbs\.db|desktop\.ini|~\$.*|#.*#",
    re.IGNORECASE,
)
_HOUSEKEEPING_ENDINGS = (
    *(".crc", ".md5", ".sha1", ".sha256", ".sha512", ".md5sum", ".sha256sum"),
    *(".lock", ".tmp", ".swp", "~", ".part", ".partial", ".crdownload", ".inprogress", "._copying_", "_$folder$"),
)
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
HUDI_FOLDER = ".hoodie"
PATHLESS = "has a key that is no path to a file, or is also a folder; skipped. Copy it to a plain key"
STORE_FILES = frozenset({"kg.toml", "FORMAT"})


class Listing(Struct):
    """What lies under a root."""

    files: dict[str, list[FileInfo]] = {}
    """The files directly in each folder that has any, by name."""
    tables: list[FileInfo] = []
    """Folders that are Delta Lake or Iceberg tables. Nothing in them is listed."""
    entries: dict[str, dict[str, FileInfo]] = {}
    """All that each listed folder holds, by name."""
    hudi: list[str] = []
    """Folders that are Hudi tables."""
    unopened: set[str] = set()
    """Folders that lie outside the scope of the crawl. They are among those passed over."""
    growing: set[str] = set()
    """Those of the files that are still being written."""
    unlisted: list[str] = []
    """Folders of which nothing is known, since they could not be listed."""
    passed_over: list[str] = []
    """Hidden and housekeeping names. They exist, and are in the catalog if they were crawled as roots."""
    logs: dict[str, FileInfo] = {}
    """By the location of a database, the write-ahead log that holds its latest changes."""
    pathless: list[str] = []
    """Objects whose keys are no paths to files. They exist, and are in the catalog if they were crawled as roots."""
    broken_links: list[str] = []
    warnings: list[str] = []


def list_root(
    root: FileInfo,
    storage: Storage,
    rules: PathRules,
    *,
    behind_link: bool = False,
    opens: Callable[[str], bool] = lambda _: True,
) -> Listing:
    return _Walk(storage, rules, opens).run(root, behind_link)


def is_housekeeping(name: str, siblings: Container[str] = ()) -> bool:
    if name.endswith(".wal") and (name[:-4] in siblings or name.endswith((".duckdb.wal", ".ddb.wal"))):
        return True
    if name.endswith(_SQLITE_COMPANIONS):
        database = name.rpartition("-")[0]
        if database in siblings or database.endswith((".db", ".sqlite", ".sqlite3")):
            return True
    return name.lower().endswith(_HOUSEKEEPING_ENDINGS) or _HOUSEKEEPING_FILE.fullmatch(name) is not None


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _HOUSEKEEPING_FOLDERS


class _Walk:
    """Walks breadth first and by name, so that of two links to one target the same one is kept each time."""

    def __init__(self, storage: Storage, rules: PathRules, opens: Callable[[str], bool]) -> None:
        self._opens = opens
        self._storage = storage
        self._rules = rules
        self._listing = Listing()
        self._folders: deque[tuple[str, bool]] = deque()
        """Folders to list, and whether a link led to each."""
        self._targets: set[str] = set()

    def run(self, root: FileInfo, behind_link: bool) -> Listing:
        if self._rules.ignores(root.location, folder=root.kind == "folder"):
            self._warn(root.location, "is covered by crawl.ignore in kg.toml")
        else:
            self._take(root, root.location.rpartition("/")[0], behind_link)
            if root.kind == "file" and (log := log_of(root.location, self._storage)):
                self._listing.logs[root.location] = log
        while self._folders:
            self._list(*self._folders.popleft())
        return self._listing

    def _list(self, folder: str, behind_link: bool) -> None:
        try:
            listed = list(self._storage.entries(folder))
            entries = {entry.name: entry for entry in listed if entry.kind != "pathless"}
            table = table_at(folder, self._storage, entries)
        except OSError as error:
            self._listing.unlisted.append(folder)
            self._warn(folder, f"cannot be listed ({cause_of(error)}); what the catalog knows of it is kept")
            return
        if table:
            self._listing.tables.append(table)
            return
        if all(name in entries for name in STORE_FILES):
            return
        for entry in listed:
            if entry.kind == "pathless":
                self._report_pathless(entry)
        self._listing.entries[folder] = entries
        self._listing.hudi += [folder] if HUDI_FOLDER in entries else []
        for name in sorted(entries):
            entry = entries[name]
            is_folder = entry.kind == "folder"
            if is_hidden(name) or (not is_folder and is_housekeeping(name, entries)):
                self._listing.passed_over.append(entry.location)
            elif is_folder and not self._opens(entry.location):
                self._listing.passed_over.append(entry.location)
                self._listing.unopened.add(entry.location)
            elif not self._rules.ignores(entry.location, folder=is_folder):
                self._take(entry, folder, behind_link or entry.link)
                has_log = any(name + suffix in entries for suffix in LOG_SUFFIXES)
                if has_log and (log := log_of(entry.location, self._storage)):
                    self._listing.logs[entry.location] = log

    def _take(self, entry: FileInfo, folder: str, behind_link: bool) -> None:
        if entry.kind == "broken":
            self._listing.broken_links.append(entry.location)
            self._warn(entry.location, "is a link that leads nowhere; skipped")
        elif entry.kind == "special":
            self._warn(entry.location, "is not a regular file or folder; skipped")
        elif not behind_link or self._claim_target(entry):
            if not entry.name.isascii() and any("\udc80" <= letter <= "\udcff" for letter in entry.name):
                self._warn(entry.location, "has a name that is not UTF-8; it is catalogued with escapes")
            if entry.kind == "folder":
                self._folders.append((entry.location, behind_link))
            else:
                self._listing.files.setdefault(folder, []).append(entry)

    def _report_pathless(self, entry: FileInfo) -> None:
        self._listing.pathless.append(entry.location)
        if is_housekeeping(entry.name) or self._rules.ignores(entry.location, folder=False):
            return
        if entry.name:
            self._warn(entry.location, PATHLESS)
        else:
            self._warn(entry.location, "starts more keys that are no paths to files; skipped. Copy them to plain keys")

    def _claim_target(self, entry: FileInfo) -> bool:
        """Decide whether a link's target is catalogued under this path, so that it is catalogued only once."""
        target, base = normalise(entry.location), self._rules.base
        if self._rules.ignores(target, folder=entry.kind == "folder"):
            return False
        if entry.link:
            self._rules.add_link(entry.location, target)
        if target in self._targets or (holds(base, target) and self._is_walked(target, entry.kind == "folder")):
            return False
        if holds(target, base):
            self._warn(entry.location, "is a link to a folder above the root; not followed")
            return False
        self._targets.add(target)
        return True

    def _is_walked(self, location: str, folder: bool) -> bool:
        """Test whether a crawl of the base reaches a location without following a link."""
        if location == self._rules.base:
            return True
        names = relative_path(self._rules.base, location).split("/")
        return not (any(map(is_hidden, names)) or (not folder and is_housekeeping(names[-1])))

    def _warn(self, location: str, text: str) -> None:
        self._listing.warnings.append(f"{relative_path(self._rules.base, location)} {text}")
