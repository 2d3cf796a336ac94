"""Builds the Flask app for one open store."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from flask import Flask, Request, Response, g, request
from werkzeug.routing import MapAdapter

from kg.endpoint import auth, cookies
from kg.endpoint.responses import error_response
from kg.endpoint.routes import ROUTES
from kg.endpoint.routing import Call, Route
from kg.endpoint.web import PAGES, forms
from kg.endpoint.web.rendering import error_page, see
from kg.events.dispatcher import Dispatcher
from kg.model.errors import BadInput, KgError, Unauthorized
from kg.services import Services

MAX_BODY = 256 << 20
_WITHOUT_INFERENCE = ("/api/backup", "/api/export")
"""These answer an administrator from the store as it lies, so that its data can always be got out."""


class _App(Flask):
    """Compiles URL rules on first use, a path prefix at a time: compiling them all would add 35 ms to every command."""

    def __init__(self) -> None:
        super().__init__(__name__, static_folder=None)
        self._routes: dict[str, list[Route]] = {}
        self._router = cache(self._compile)

    def add_route(self, route: Route, view: Callable[..., Response]) -> None:
        self._routes.setdefault(_prefix(route.path), []).append(route)
        self.view_functions[f"{route.method} {route.path}"] = view

    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        if request is None or (prefix := _prefix(request.path)) not in self._routes:
            return super().create_url_adapter(request)
        return self._router(prefix).create_url_adapter(request)

    def _compile(self, prefix: str) -> Flask:
        router = Flask(__name__, static_folder=None)
        for route in self._routes[prefix]:
            router.add_url_rule(route.path, f"{route.method} {route.path}", methods=[route.method])
        return router


def _prefix(path: str) -> str:
    """Return the first segment of a path, or the second under `/api`. No route may have a variable there."""
    return next((segment for segment in path.split("/") if segment not in ("", "api")), "")


def create_app(services: Services, dispatcher: Dispatcher) -> Flask:
    app = _App()
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY, MAX_FORM_MEMORY_SIZE=MAX_BODY)
    app.wsgi_app = auth.behind_proxy(services, app.wsgi_app)  # type: ignore[method-assign, assignment]
    app.register_error_handler(Exception, error_response)

    for routes, answer in ((ROUTES, _answer), (PAGES, _page)):
        for route in routes:
            app.add_route(route, partial(answer, route, services, dispatcher))
    app.register_error_handler(404, lambda error: error_page(error, services, None))
    app.register_error_handler(405, _wrong_method)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        if response.status_code == Unauthorized.status:
            response.headers.add("WWW-Authenticate", 'Bearer realm="lake-kg"')
            # Basic would make a browser put its own dialog over our page.
            if response.mimetype != "text/html" and not cookies.read(cookies.SESSION):
                response.headers.add("WWW-Authenticate", 'Basic realm="lake-kg", charset="UTF-8"')
        if services.state.tokens.requires_auth:  # a proxy must not hand one caller's answer to another
            response.cache_control.private = True
        with suppress(BadInput):  # a fault in kg.toml is for the routes to report
            if "Origin" in request.headers or request.method == "GET":
                auth.allow_origin(response, services.settings().network.cors)
        return response

    return app


def _admitted(route: Route, services: Services, dispatcher: Dispatcher) -> Call:
    request.environ["kg.route"] = f"{route.method} {route.path}"
    caller = auth.admit(services, route.access)
    request.environ["kg.user"] = caller.name
    if not (caller.admin and route.path in _WITHOUT_INFERENCE):
        services.writer.catch_up_for_reading()
        with suppress(KgError):  # a faulty file is for the next crawl to report
            services.domain_files.load()
    return Call(services, caller, dispatcher)


def _answer(route: Route, services: Services, dispatcher: Dispatcher, /, **from_path: str) -> Response:
    return route.respond(_admitted(route, services, dispatcher), from_path)


def _page(route: Route, services: Services, dispatcher: Dispatcher, /, **from_path: str) -> Response:
    call = None

    def respond() -> Response:
        nonlocal call
        call = _admitted(route, services, dispatcher)
        if not auth.has_bearer():
            cookies.require_own_page()
        return route.respond(call, from_path)

    try:
        g.notices = forms.take_notices()
        return forms.answer_once(respond)
    except Exception as error:  # noqa: BLE001 - `error_page` logs what is not one of ours
        return error_page(error, services, call.caller if call else None)


def _wrong_method(error: Exception) -> Response:
    """Lead a browser from an address that only takes a form, such as `/admin/tokens`, to the page above it."""
    if request.method == "GET" and any(route.path == request.path for route in PAGES):
        return see(request.path.rpartition("/")[0] or "/")
    return error_response(error)
