"""Runs `kg serve`: owns the store for as long as the process lives, and offers it on a TCP port."""

import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import IO

from msgspec.structs import replace

from kg.admin.migrations import has_tokens
from kg.endpoint import memory
from kg.endpoint.owner import Owner
from kg.model.errors import BadInput, Conflict, Forbidden, StoreError
from kg.model.hosts import is_loopback
from kg.model.settings import Settings
from kg.model.settings_file import load_settings
from kg.store.folder import StoreFolder
from kg.store.lock import HANDOVER, StoreLock

_TIMEOUT = 120.0
_SWITCH_INTERVAL = 0.0005
"""A read gives up Python's lock at each system call, and during a commit waits so long to have it back."""


@dataclass(frozen=True)
class ServerOptions:
    host: str = "127.0.0.1"
    port: int = 7878
    cors: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    query_timeout: float | None = None

    def over(self, settings: Settings) -> Settings:
        network, query = settings.network, settings.query
        network = replace(network, cors=network.cors + self.cors, allow_hosts=network.allow_hosts + self.allow_hosts)
        return replace(settings, network=network, query=replace(query, timeout=self.query_timeout or query.timeout))


@contextmanager
def serving(folder: StoreFolder, options: ServerOptions) -> Iterator[str]:
    """Serve until the block ends, and yield the server's URL."""
    if not is_loopback(options.host) and not (has_tokens(folder) or load_settings(folder.settings).sso):
        cause = f"a server on {options.host} would be open to the network, with nothing to keep strangers out"
        raise Forbidden(cause, "Make a token first, with `kg token create NAME --admin`; or serve on 127.0.0.1.")
    memory.limit_arenas()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    folder.create()
    if load_settings(folder.settings).sso:
        import_module("kg.endpoint.oidc")  # says now, and not at the first sign-in, if Authlib is missing
    store_lock = StoreLock(folder)
    with ExitStack() as held:
        held.enter_context(_sole_server(store_lock, folder))
        bound = held.enter_context(_bind(options.host, options.port))
        host, port = bound.getsockname()[:2]
        owner = Owner(folder, _take_over(store_lock, folder), options.over)
        held.callback(owner.close)
        owner.listen(bound)
        owner.clock.every(memory.TRIM_EVERY, "trim", memory.trim)
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _sole_server(store_lock: StoreLock, folder: StoreFolder) -> IO[bytes]:
    # Another process may hold the lock for an instant, only to see whether there is a server.
    for _ in range(50):
        if claim := store_lock.claim_service():
            return claim
        time.sleep(0.02)
    raise Conflict(f"the store at {folder.path} is already being served", "Use that server, or stop it first.")


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}", "Choose another with --port.") from error


def _take_over(store_lock: StoreLock, folder: StoreFolder) -> IO[bytes]:
    """Ask the command or notebook that has the store open to hand it over. It then goes on through the socket."""
    deadline = time.monotonic() + _TIMEOUT
    while not (ownership := store_lock.claim_ownership()):
        if time.monotonic() > deadline:
            raise StoreError(f"another process will not let go of the store at {folder.path}", "Stop it first.")
        with suppress(OSError), socket.socket(socket.AF_UNIX) as line:
            line.settimeout(5)
            line.connect(store_lock.socket_path())
            line.sendall(f"POST {HANDOVER} HTTP/1.0\r\n\r\n".encode())
            line.recv(1024)
        time.sleep(0.05)
    return ownership
