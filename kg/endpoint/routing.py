"""Declares routes as typed functions, whose signatures drive request parsing and the OpenAPI description."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_origin, get_type_hints

import msgspec
from flask import Response, request
from msgspec import Meta

from kg.backend.workers import TaskResult
from kg.commit import BuildChange
from kg.events.dispatcher import Dispatcher
from kg.model.caller import Caller
from kg.model.change import Receipt
from kg.model.errors import BadInput, UnsupportedFormat
from kg.model.settings import QuerySettings
from kg.services import Services
from kg.store.graph.view import GraphView

Access = Literal["open", "read", "account", "write", "admin"]
"""`account` is for anyone who has signed in or brings a token, whatever their rights."""
Handler = TypeVar("Handler", bound=Callable[..., object])
Limit = Annotated[int, Meta(ge=1, le=100_000)]
MSGPACK = "application/msgpack"
_LARGEST_NUMBER = 2**53


@dataclass
class Call:
    """One request's store and caller."""

    services: Services
    caller: Caller
    dispatcher: Dispatcher

    @cached_property
    def view(self) -> GraphView:
        return self.services.view(self.caller)

    @property
    def account(self) -> str | None:
        """The name that the caller's queries count against. A store with no tokens cannot tell callers apart."""
        return self.caller.name if self.services.state.tokens.requires_auth else None

    def run(self, task: Callable[..., object], query: object, limits: QuerySettings | None = None) -> TaskResult:
        """Run a query in a worker, within the caller's share of them."""
        return self.services.workers.run(task, query, limits or self.services.settings().query, caller=self.account)

    def commit(self, build: BuildChange, dry_run: bool = False) -> Receipt:
        return self.services.writer.commit(self.caller, build, dry_run=dry_run)


@dataclass(frozen=True)
class RouteParameter:
    name: str
    type: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


@dataclass
class Route:
    """The handler takes a Call, then `body` from the request's body and its other parameters from the URL.

    It returns a record, which is sent as JSON with `status`, or a Response. A handler that reads the request or makes
    the Response itself declares the media types that it `takes` and `gives`, and the URL parameters that it `reads`.
    """

    method: str
    path: str
    access: Access
    handler: Callable[..., object]
    status: int = 200
    takes: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()

    @cached_property
    def parameters(self) -> list[RouteParameter]:
        types = get_type_hints(self.handler, include_extras=True)
        declared = list(inspect.signature(self.handler).parameters.values())[1:]
        return [RouteParameter(each.name, types[each.name], each.default) for each in declared]

    def respond(self, call: Call, from_path: dict[str, str]) -> Response:
        arguments = {parameter.name: _argument(parameter, from_path) for parameter in self.parameters}
        result = self.handler(call, **arguments)
        if isinstance(result, Response):
            return result
        return Response(msgspec.json.encode(result), self.status, mimetype="application/json")


class Routes(list[Route]):
    def add(
        self, method: str, path: str, access: Access, status: int = 200, **declared: tuple[str, ...]
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, access, handler, status, **declared))
            return handler

        return register


def _argument(parameter: RouteParameter, from_path: dict[str, str]) -> object:
    name = parameter.name
    if name == "body":
        return _body(parameter.type)
    given = [from_path[name]] if name in from_path else request.args.getlist(name)
    if not given:
        if parameter.required:
            raise BadInput(f"the parameter `{name}` is missing", f"Add {name}=... to the URL.")
        return parameter.default
    try:
        repeats = get_origin(parameter.type) in (list, tuple)
        value = msgspec.convert(given if repeats else given[-1], parameter.type, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"the parameter `{name}` cannot be {given[-1]!r}: {error}") from error
    if isinstance(value, int | float) and not abs(value) <= _LARGEST_NUMBER:
        raise BadInput(f"the parameter `{name}` cannot be {given[-1][:40]!r}", "Give a number of at most 2^53.")
    return value


def _body(kind: Any) -> object:
    if request.mimetype != MSGPACK and not request.is_json:
        raise UnsupportedFormat(f"this route does not take {request.mimetype or 'untyped'} content", "Send JSON.")
    try:
        if request.mimetype == MSGPACK:
            return msgspec.msgpack.decode(request.get_data(), type=kind)
        return msgspec.json.decode(request.get_data().decode("utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"the request's body is malformed: {error}") from error
