"""Reads and writes the query files: those that ship, and users' own, which override them."""

import threading
from difflib import get_close_matches
from pathlib import Path

from kg.api.saved import QUERY_NAME, SavedQuery, read_query
from kg.backend.files import sync, write_atomically
from kg.explore.saved.portability import needs_of
from kg.model.caller import Caller
from kg.model.errors import BadInput, Conflict, Forbidden, NotFound, StoreError
from kg.rdf.ontology import shipped
from kg.store.folder import StoreFolder
from kg.values.encodings import detect_encoding

_NAMING = "Use up to 80 letters, digits, - and _, and begin with a letter or a digit."
_WRITING = threading.Lock()


class Library:
    def __init__(self, folder: StoreFolder) -> None:
        self._folder, self._own = folder, folder.path / "queries"

    def all(self) -> list[SavedQuery]:
        return [self._read(path) for _, path in sorted(self._files().items())]

    def named(self, name: str) -> SavedQuery:
        query = self._read(self._file(name))
        if query.problem:
            raise BadInput(f"the saved query {name!r} cannot be used: {query.problem}")
        return query

    def check(self, name: str, caller: Caller, replace: bool) -> None:
        """Raise unless the caller may save a query by this name."""
        if not QUERY_NAME.fullmatch(name):
            raise BadInput(f"{name!r} cannot name a query", _NAMING)
        if name in self._files():
            if not replace:
                raise Conflict(
                    f"a query named {name!r} exists",
                    "Choose another name, or use --replace.",
                    page_remedy="Choose another name, or tick Replace.",
                )
            self._require_author(name, caller)

    def save(self, query: SavedQuery, caller: Caller, replace: bool) -> None:
        with _WRITING:
            self.check(query.name, caller, replace)
            try:
                self._own.mkdir(exist_ok=True)
                if not self._author(query.name).exists() or query.name not in self._files():
                    write_atomically(self._author(query.name), caller.name.encode())
                write_atomically(self._own / f"{query.name}.rq", query.text.encode())
                sync(self._own)
                sync(self._own.parent)
            except OSError as error:
                raise StoreError(f"cannot write to {self._own}: {error.strerror}") from error

    def delete(self, name: str, caller: Caller) -> SavedQuery:
        with _WRITING:
            path = self._file(name)
            query = self._read(path)
            if query.built_in:
                raise Conflict(f"{name!r} is built in, and cannot be deleted")
            self._require_author(name, caller)
            try:
                path.unlink()
                self._author(name).unlink(missing_ok=True)
                sync(self._own)
            except OSError as error:
                raise StoreError(f"cannot write to {self._own}: {error.strerror}") from error
        return query

    def _files(self) -> dict[str, Path]:
        found = (*shipped("queries").glob("*.rq"), *self._folder.files("queries").values())
        return {path.stem.encode(errors="replace").decode(): path for path in found if path.name[0] != "."}

    def _file(self, name: str) -> Path:
        files = self._files()
        if name not in files:
            near = "".join(f"Did you mean {other}? " for other in get_close_matches(name, files, 1))
            raise NotFound(f"there is no saved query {name!r}", f"{near}`kg queries` lists them.")
        return files[name]

    def _read(self, path: Path) -> SavedQuery:
        name = path.stem.encode(errors="replace").decode()
        try:
            if not QUERY_NAME.fullmatch(name):
                raise BadInput("its file's name cannot name a query", _NAMING)
            content = path.read_bytes()
            query = read_query(name, content.decode(detect_encoding(content)))
        except UnicodeDecodeError:
            return SavedQuery(name=name, problem="its file is not UTF-8. Save it as UTF-8.")
        except OSError as error:
            return SavedQuery(name=name, problem=f"its file cannot be read: {error.strerror}")
        except BadInput as error:
            return SavedQuery(name=name, problem=f"{error.cause}. {error.remedy}")
        query.needs = needs_of(query.text)
        query.built_in = path.parent == shipped("queries")
        return query

    def _author(self, name: str) -> Path:
        return self._own / f".{name}.author"

    def _require_author(self, name: str, caller: Caller) -> None:
        if f"queries/{name}.rq" in self._folder.project_files("queries"):
            raise Conflict(f"{name!r} is a file in the project's folder", "Change it there.")
        author = self._author(name)
        if not caller.admin and not (author.exists() and author.read_bytes() == caller.name.encode()):
            raise Forbidden(f"only its author or an administrator may change {name!r}", "Save it under another name.")
