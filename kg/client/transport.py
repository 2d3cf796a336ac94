"""Carries requests to a store's app, and turns its problems back into errors."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar

import httpx
import msgspec

from kg.api.tabular import with_tables
from kg.model.errors import BadInput, EditConflict, Invalid, KgError, NoteConflict, StoreError, Violation, error_named
from kg.model.hosts import is_loopback

Record = TypeVar("Record")


@dataclass
class Request:
    method: str
    path: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    json: object = None
    """A body to send as JSON, in place of `content`."""
    writes: bool = False
    """A request that writes makes the store if there is none."""
    repeatable: bool = True
    """Whether sending it twice does no harm, should the first answer be lost."""
    sink: IO[bytes] | None = None
    """Takes the body of a successful reply as it comes, in place of memory."""

    def __post_init__(self) -> None:
        if self.json is None:
            return
        self.headers = {**self.headers, "Content-Type": "application/json"}
        try:
            self.content = msgspec.json.encode(self.json)
        except UnicodeEncodeError as error:
            raise BadInput(f"{error.object[:80]!r} is not valid Unicode text at character {error.start}") from error
        except TypeError as error:
            raise BadInput(f"the request cannot be sent: {error}", "Give Unicode text, numbers or booleans.") from error

    def send(self, client: httpx.Client) -> httpx.Response:
        given = {name: value for name, value in self.parameters.items() if value is not None}
        try:
            with client.stream(
                self.method, self.path, params=given, content=self.content, headers=self.headers
            ) as reply:
                if self.sink and reply.is_success:
                    self.sink.writelines(reply.iter_bytes())
                else:
                    reply.read()
        except UnicodeEncodeError as error:
            raise BadInput(f"{error.object!r} is not valid Unicode text") from error
        # httpx's own stream lies in a cycle with the reply, which would keep the request's body until a collection.
        reply.stream = httpx.ByteStream(b"")
        if reply.is_success:
            return reply
        raise _error_in(reply)


class Transport(ABC):
    fingerprint = ""
    """A digest of the server's address and the token, which gives away neither. Empty on a store's folder."""

    @abstractmethod
    def send(self, request: Request) -> httpx.Response:
        """Send a request and return the reply, or raise the error that the reply names."""

    @abstractmethod
    def close(self) -> None: ...

    def get(self, path: str, returns: type[Record], /, **parameters: Any) -> Record:
        return self.call(Request("GET", path, parameters), returns)

    def call(self, request: Request, returns: type[Record]) -> Record:
        """Send a request, and decode its JSON reply."""
        reply = self.send(request)
        try:
            record = msgspec.json.decode(reply.content, type=returns)
        except msgspec.DecodeError as error:
            remedy = "Check that it is a lake-kg server of the same release."
            raise StoreError(f"the server's answer to {reply.url.path} makes no sense: {error}", remedy) from error
        return record if request.path.startswith("/internal/") else with_tables(record)


class RemoteTransport(Transport):
    def __init__(self, url: str, token: str | None) -> None:
        try:
            address = httpx.URL(url.rstrip("/").removesuffix("/sparql"))
        except httpx.InvalidURL as error:
            raise BadInput(f"the server's URL is malformed: {error}") from error
        self._shown = address.copy_with(userinfo=b"")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self.fingerprint = hashlib.sha256(f"{self._shown} {(token or '').strip()}".encode()).hexdigest()[:32]
        # A proxy from the environment would not find this machine's own server.
        far = not is_loopback(address.host)
        timeout = httpx.Timeout(None, connect=10)
        trusted = httpx.create_ssl_context()  # by SSL_CERT_FILE, on loopback too
        self._client = httpx.Client(base_url=address, headers=headers, timeout=timeout, verify=trusted, trust_env=far)

    def send(self, request: Request) -> httpx.Response:
        try:
            return request.send(self._client)
        except httpx.TransportError as error:
            remedy = "Check --url or KG_URL, and that `kg serve` is running there."
            raise StoreError(f"cannot reach {self._shown}: {error}", remedy) from error

    def close(self) -> None:
        self._client.close()


def _error_in(reply: httpx.Response) -> KgError:
    try:
        problem = reply.json()
        error = error_named(problem["type"].rpartition(":")[2], problem["detail"], problem.get("remedy", ""))
        if isinstance(error, EditConflict):
            error.conflicts = msgspec.convert(problem.get("conflicts", []), list[NoteConflict])
        if isinstance(error, Invalid):
            error.violations = msgspec.convert(problem.get("violations", []), list[Violation])
            error.report = problem.get("report", "")
        return error
    except (ValueError, KeyError, TypeError):
        cause = f"the server answered {reply.status_code} {reply.reason_phrase} to {reply.url.path}"
        return StoreError(cause, "Check that the URL is that of a lake-kg server.")
