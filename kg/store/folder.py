"""The store folder: what it holds, and its format version."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from kg.backend.files import write_atomically
from kg.model.errors import BadInput, StoreError
from kg.model.settings_file import SettingsFile
from kg.store.extensions import EXTENSIONS, files_in

FORMAT = 2


class StoreFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self.format = self.path / "FORMAT"
        self.settings = self.path / "kg.toml"
        self.graph = self.path / "graph"
        self.sidecar = self.path / "sidecar.sqlite"
        self.index = self.path / "index"
        self.search = self.path / "search"
        self.model = self.path / "model.json"
        self.vectors = self.path / "vectors"
        self.mirrors = self.path / "mirrors"
        self.manifest = self.path / "MANIFEST.json"
        """Only a backup has one."""
        self.run = self.path / "run"
        """Locks, the socket and checkpoints: nothing in here outlives its process."""
        self.checkpoints = self.run / "checkpoints"
        self._read_settings = SettingsFile(self.settings)

    def files(self, kind: str) -> dict[str, Path]:
        """List users' files of one kind. The project's replace the store's own of the same name."""
        return files_in(self.path, kind) | self.project_files(kind)

    def project_files(self, kind: str) -> dict[str, Path]:
        if (named := self._read_settings().project.folder) is None:
            return {}
        project = self.path / os.path.expanduser(named)  # noqa: PTH111 (Path's own raises)
        # To go on without its rules and domains could store values that they withhold.
        if not (os.path.isdir(project) and os.access(project, os.R_OK | os.X_OK)):  # noqa: PTH112 (as above)
            cause = f"{self.settings}: the project's folder {os.path.normpath(project)} is missing or cannot be read"
            raise BadInput(cause, "Correct `folder` under [project]. A relative path starts at the store's folder.")
        return files_in(project, kind)

    def project_contents(self) -> dict[str, bytes]:
        """Read the project's files, which a copy of the store takes along. No fault in the settings stops a copy."""
        try:
            files = [each for kind in EXTENSIONS for each in self.project_files(kind).items()]
        except BadInput as error:
            logging.getLogger(__name__).warning("the copy has no files of a project's folder: %s", error.cause)
            return {}
        return {name: path.read_bytes() for name, path in files}

    def hide_from_git(self) -> None:
        with suppress(OSError):  # a full disk must not keep a store from being read
            if not os.path.lexists(ignored := self.path / ".gitignore"):
                write_atomically(ignored, Path(__file__).with_name("gitignore").read_bytes())

    def require(self) -> int:
        """Return the folder's format. One that this release cannot open is refused, and left untouched."""
        try:
            found = self.format.read_text(encoding="ascii", errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            remedy = "Make one with `kg crawl FOLDER`, or name yours with --store or KG_STORE."
            raise StoreError(f"there is no store at {self.path}", remedy) from None
        except OSError as error:
            raise StoreError(f"cannot read the store at {self.path}: {error.strerror}") from error
        if not found.isdecimal():
            raise StoreError(f"{self.format} is damaged", "Restore it from a backup; it holds one number.")
        if int(found) > FORMAT:
            cause = f"the store at {self.path} has format {found}, and this release reads up to {FORMAT}"
            raise StoreError(cause, "Upgrade lake-kg. The store was left as it is.")
        return int(found)

    def create(self) -> None:
        """Make the store unless it exists. Several processes may do so at once."""
        try:
            if not self.format.exists():
                self._fill()
        except OSError as error:
            cause = f"cannot make a store at {self.path}: {error.strerror}"
            raise StoreError(cause, "Name a folder that you can write to with --store or KG_STORE.") from error
        self.require()

    def _fill(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Settings and extensions may be put in place first; anything else suggests a mistyped --store.
        expected = {self.settings.name, *EXTENSIONS, "lost+found"}
        strangers = [name for name in os.listdir(self.path) if name not in expected and name[0] != "."]  # noqa: PTH208
        if self.format.exists():
            return
        if strangers:
            cause = f"{self.path} is not a store, and already holds other files such as {strangers[0]!r}"
            raise StoreError(cause, "Name a new or empty folder with --store or KG_STORE.")
        if not self.settings.exists():
            write_atomically(self.settings, Path(__file__).with_name("kg.toml").read_bytes())
        self.hide_from_git()
        write_atomically(self.format, b"%d\n" % FORMAT)
