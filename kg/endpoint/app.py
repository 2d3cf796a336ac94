"""The Flask app over one open store."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from flask import Flask, Response, request
from werkzeug.routing import Rule

from kg.endpoint import auth, cookies, problems
from kg.endpoint.routes import ROUTES
from kg.endpoint.routing import Call, Route
from kg.endpoint.web import PAGES, errors
from kg.events.dispatcher import Dispatcher
from kg.ingest.domain_files import load_domain_files
from kg.model.errors import BadInput, Unauthorized
from kg.services import Store

MAX_BODY = 256 << 20


class _Rule(Rule):
    """Werkzeug compiles two URL builders for each rule up front, which would slow the start of every command."""

    def _compile_builder(self, append_unknown: bool = True) -> Callable[..., tuple[str, str]]:
        compiled = cache(partial(super()._compile_builder, append_unknown))
        return lambda rule, /, **values: compiled()(rule, **values)


def create_app(store: Store, dispatcher: Dispatcher) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_rule_class = _Rule
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY, MAX_FORM_MEMORY_SIZE=MAX_BODY)
    app.wsgi_app = auth.behind_proxy(store, app.wsgi_app)  # type: ignore[method-assign, assignment]
    app.register_error_handler(Exception, problems.report)

    for routes, answer in ((ROUTES, _answer), (PAGES, _page)):
        for route in routes:
            view = partial(answer, route, store, dispatcher)
            app.add_url_rule(route.path, f"{route.method} {route.path}", view, methods=[route.method])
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
