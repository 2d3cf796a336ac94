"""Reaches a store on this machine: through its owner's socket, or by becoming its owner."""

import atexit
import os
import threading
import time
from typing import TYPE_CHECKING

import httpx

from kg.client.transport import Request, Transport
from kg.model.errors import StoreClosing, StoreError
from kg.store.folder import StoreFolder
from kg.store.lock import StoreLock

if TYPE_CHECKING:
    from kg.endpoint.owner import Owner

_TIMEOUT = 120.0


class LocalTransport(Transport):
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = StoreFolder(folder)
        self._store_lock = StoreLock(self._folder)
        self._lock = threading.Lock()
        self._owner: Owner | None = None
        self._client: httpx.Client | None = None

    def send(self, request: Request) -> httpx.Response:
        deadline = None
        while True:
            client = self._connect(request.writes)
            try:
                return request.send(client)
            except (StoreClosing, httpx.ConnectError):
                pass
            except httpx.TransportError as error:
                if not request.repeatable:
                    remedy = "It was stored whole or not at all; look before you send it again."
                    raise StoreError("the store's owner ended before it answered", remedy) from error
            deadline = deadline or time.monotonic() + _TIMEOUT
            if time.monotonic() > deadline:
                raise StoreError(f"the process that has {self._folder.path} open does not answer", "Stop it.")
            with self._lock:
                if self._client is client:
                    self._client = None
            time.sleep(0.02)

    def close(self) -> None:
        with self._lock:
            client, owner, self._client, self._owner = self._client, self._owner, None, None
        if owner:
            owner.close()
            atexit.unregister(self.close)
        if client:
            client.close()

    def _connect(self, create: bool) -> httpx.Client:
        with self._lock:
            if self._client is None:
                if create:
                    self._folder.create()
                self._folder.require()
                self._client = httpx.Client(transport=self._route(), base_url="http://localhost", timeout=None)
            return self._client

    def _route(self) -> httpx.BaseTransport:
        """Use the owner's socket if another process has the store open; otherwise open it in this process."""
        if self._store_lock.is_served() or not (ownership := self._store_lock.claim_ownership()):
            return httpx.HTTPTransport(uds=self._store_lock.socket_path(), verify=False)  # no TLS here to verify
        from kg.endpoint.owner import Owner

        self._owner = Owner(self._folder, ownership)
        atexit.register(self.close)
        return httpx.WSGITransport(self._owner.local_app)
