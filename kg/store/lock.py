"""Lets processes agree on which of them owns a store, and where to reach it.

The locks are `flock`s, which the system releases however a process ends.
"""

import fcntl
import os
import shutil
import socket
import tempfile
from pathlib import Path
from typing import IO
from weakref import WeakSet

from kg.model.errors import StoreError
from kg.store.folder import StoreFolder

HANDOVER = "/internal/handover"
"""A request for this path on the socket asks the owner to close the store, so that a server can open it."""
_LONGEST_SOCKET_PATH = 100
_held: WeakSet[IO[bytes] | socket.socket] = WeakSet()


def _leave_to_parent() -> None:
    """A forked process would keep the store locked, and its socket unanswered, after the owner has let go."""
    for each in list(_held):
        each.close()


os.register_at_fork(after_in_child=_leave_to_parent)


class StoreLock:
    def __init__(self, folder: StoreFolder) -> None:
        self._run = folder.run
        self._socket = folder.run / "socket"

    def claim_ownership(self) -> IO[bytes] | None:
        """The right to open the store, held until the result is closed."""
        return self._lock("owner.lock", fcntl.LOCK_EX)

    def claim_service(self) -> IO[bytes] | None:
        """Held by `kg serve`. It tells other processes to leave the store to the server."""
        return self._lock("server.lock", fcntl.LOCK_EX)

    def is_served(self) -> bool:
        probe = self._lock("server.lock", fcntl.LOCK_SH)
        if probe:
            probe.close()
        return probe is None

    def socket_path(self) -> str:
        try:
            return str(self._socket.readlink())
        except OSError:
            return str(self._socket)

    def bind(self) -> socket.socket:
        """The owner's socket, in a folder that only its user can enter."""
        self.unbind()
        path = self._socket
        if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
            path = Path(tempfile.mkdtemp(prefix="kg-", dir="/tmp")) / "socket"
            self._socket.symlink_to(path)
        bound = socket.socket(socket.AF_UNIX)
        try:
            bound.bind(str(path))
            path.chmod(0o600)
        except OSError as error:
            bound.close()
            raise StoreError(f"cannot make a socket at {path}: {error}", "Keep the store on a local disk.") from error
        _held.add(bound)
        return bound

    def unbind(self) -> None:
        elsewhere = Path(self.socket_path()).parent
        if elsewhere.parent == Path("/tmp") and elsewhere.name.startswith("kg-") and self._socket.is_symlink():
            shutil.rmtree(elsewhere, ignore_errors=True)
        self._socket.unlink(missing_ok=True)

    def _lock(self, name: str, kind: int) -> IO[bytes] | None:
        try:
            self._run.mkdir(mode=0o700, exist_ok=True)
            file = (self._run / name).open("ab")
        except OSError as error:
            remedy = "Run as the store's owner, or reach its server with --url."
            raise StoreError(f"cannot use the store at {self._run.parent}: {error.strerror}", remedy) from error
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        _held.add(file)
        return file
