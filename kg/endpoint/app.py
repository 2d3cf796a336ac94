"""The Flask app over one open store."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from flask import Flask, Request, Response, request
from werkzeug.routing import MapAdapter

from kg.endpoint import auth, cookies, problems
from kg.endpoint.routes import ROUTES
from kg.endpoint.routing import Call, Route
from kg.endpoint.web import PAGES, errors
from kg.events.dispatcher import Dispatcher
from kg.ingest.domain_files import load_domain_files
from kg.model.errors import BadInput, Unauthorized
from kg.services import Store

MAX_BODY = 256 << 20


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


def create_app(store: Store, dispatcher: Dispatcher) -> Flask:
    app = _App()
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY, MAX_FORM_MEMORY_SIZE=MAX_BODY)
    app.wsgi_app = auth.behind_proxy(store, app.wsgi_app)  # type: ignore[method-assign, assignment]
    app.register_error_handler(Exception, problems.report)

    for routes, answer in ((ROUTES, _answer), (PAGES, _page)):
        for route in routes:
            app.add_route(route, partial(answer, route, store, dispatcher))
    app.register_error_handler(404, lambda error: errors.report(error, store, None))

    @app.before_request
    def notice_domain_files() -> None:
        with suppress(BadInput):  # a faulty file is for the next crawl to report
            load_domain_files(store)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        if response.status_code == Unauthorized.status:
            response.headers.add("WWW-Authenticate", 'Bearer realm="lake-kg"')
            # Basic would make a browser put its own dialog over our page.
            if response.mimetype != "text/html" and not cookies.signed_in_token():
                response.headers.add("WWW-Authenticate", 'Basic realm="lake-kg", charset="UTF-8"')
        if store.keyring.is_guarded:  # a proxy must not hand one caller's answer to another
            response.cache_control.private = True
        with suppress(BadInput):  # a fault in kg.toml is for the routes to report
            if "Origin" in request.headers or request.method == "GET":
                auth.allow_origin(response, store.settings.network.cors)
        return response

    return app


def _admitted(route: Route, store: Store, dispatcher: Dispatcher) -> Call:
    request.environ["kg.route"] = f"{route.method} {route.path}"
    caller = auth.admit(store, route.access)
    request.environ["kg.user"] = caller.name
    return Call(store, caller, dispatcher)


def _answer(route: Route, store: Store, dispatcher: Dispatcher, /, **from_path: str) -> Response:
    return route.respond(_admitted(route, store, dispatcher), from_path)


def _page(route: Route, store: Store, dispatcher: Dispatcher, /, **from_path: str) -> Response:
    call = None
    try:
        call = _admitted(route, store, dispatcher)
        if not auth.has_bearer():
            cookies.require_own_page()
        return route.respond(call, from_path)
    except Exception as error:  # noqa: BLE001 - `errors.report` logs what is not one of ours
        return errors.report(error, store, call.caller if call else None)
