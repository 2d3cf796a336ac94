"""Shows the admin pages, each of whose forms calls the route of the API that does the same."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar

import msgspec
from flask import Response, request

from kg.api.events import Condition, NewSubscriber, NewTrigger, TriggerMatches
from kg.api.maintenance import Moved, NewMove
from kg.endpoint.routes import access, events, maintenance, mirrors
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web import account, catalog_forms
from kg.endpoint.web.formatting import url
from kg.endpoint.web.forms import Notice, tell
from kg.endpoint.web.rendering import render, see
from kg.model.errors import BadInput, Forbidden, KgError
from kg.values.amounts import counted

routes = Routes()
Tab = Literal["catalogs", "tokens", "triggers", "schedule", "mirrors", "move"]
Record = TypeVar("Record")


@routes.add("GET", "/admin", "write")
def admin(call: Call, tab: Tab | None = None) -> Response:
    return _page(call, tab or ("catalogs" if call.caller.admin else "tokens"))


@routes.add("POST", "/admin/catalogs", "admin")
def change_catalogs(call: Call) -> Response:
    return _submitted(call, "catalogs", partial(catalog_forms.submit, call))


@routes.add("POST", "/admin/tokens", "write")
def change_tokens(call: Call) -> Response:
    return _submitted(call, "tokens", partial(account.submit, call, url("/admin", tab="tokens")))


@routes.add("POST", "/admin/triggers", "admin")
def change_triggers(call: Call) -> Response:
    def act(action: str, name: str) -> Response | None:
        form = request.form
        if action == "remove":
            events.remove_trigger(call, name)
            return None
        condition = {"query" if form.get("kind") == "query" else "search": form.get("condition", "")}
        if action == "test":
            return _page(call, "triggers", matches=events.test_trigger(call, Condition(**condition)))
        events.add_trigger(call, _record(NewTrigger, name=name, condition=condition, existing="existing" in form))
        return None

    return _submitted(call, "triggers", act)


@routes.add("POST", "/admin/subscribers", "admin")
def change_subscribers(call: Call) -> Response:
    def act(action: str, name: str) -> Response | None:
        form = request.form
        if action == "remove":
            events.remove_subscriber(call, name)
            return None
        wanted = {"types": form.get("types", "").replace(",", " ").split(), "trigger": form.get("trigger") or None}
        wanted["owner"] = form.get("owner", "").strip() or None
        address = {"url": form.get("url", ""), "format": form.get("format") or None}
        added = events.add_subscriber(call, _record(NewSubscriber, name=name, filter=wanted, **address))
        if added.secret:
            tell(Notice(f"The signing key of {name} is shown only this once. Copy it now.", secret=added.secret))
        return None

    return _submitted(call, "triggers", act)


@routes.add("POST", "/admin/mirrors", "admin")
def forget_mirror(call: Call) -> Response:
    def act(action: str, name: str) -> None:
        mirrors.forget_mirror(call, name)

    return _submitted(call, "mirrors", act)


@routes.add("POST", "/admin/move", "admin")
def move(call: Call) -> Response:
    def act(action: str, _: str) -> Response | None:
        old, new = (request.form.get(end, "").strip() for end in ("old", "new"))
        asked = NewMove(old=old, new=new, overwrite="overwrite" in request.form, dry_run=action == "test")
        moved = maintenance.move(call, asked)
        if moved.dry_run:
            return _page(call, "move", moved=moved)
        merging = f", merging {moved.merged:,} with what is known there" if moved.merged else ""
        tell(f"Moved {counted(moved.datasets, 'dataset')} to {moved.new}{merging}.")
        tell(*(f"The Catalog {name} gets {directory}." for directory, name in moved.directories.items()))
        tell(*(Notice(warning, "warn") for warning in moved.warnings))
        return None

    return _submitted(call, "move", act)


def _submitted(call: Call, tab: Tab, act: Callable[[str, str], Response | None]) -> Response:
    try:
        reply = act(request.form.get("action", ""), request.form.get("name", "").strip())
    except KgError as problem:
        return _page(call, tab, problem=problem)
    return reply or see(url("/admin", tab=tab))


def _page(
    call: Call,
    tab: Tab,
    problem: KgError | None = None,
    matches: TriggerMatches | None = None,
    moved: Moved | None = None,
) -> Response:
    if not (call.caller.admin or (tab == "tokens" and call.caller.administers)):
        raise Forbidden("this is for administrators of the store", "Sign in with an administrator's token.")
    listed: dict[str, object] = {"catalogs": access.catalogs(call).results if tab in ("catalogs", "tokens") else []}
    if tab == "tokens":
        listed |= account.listings(call)
    elif tab == "catalogs":
        listed |= catalog_forms.listings(call)
    elif tab == "triggers":
        listed["triggers"] = events.list_triggers(call).results
        listed["subscribers"] = events.list_subscribers(call).results
    elif tab == "schedule":
        listed["jobs"] = maintenance.schedule(call).results
    elif tab == "mirrors":
        listed["mirrors"] = mirrors.list_mirrors(call).results
    elif tab == "move":
        listed |= {"moves": call.view.forwarding().moves, "moved": moved}
    kept = request.form if problem or matches is not None or moved else {}
    told = {"tab": tab, "problem": problem, "matches": matches, "kept": kept}
    response = render(
        call, f"admin_{tab}.html", status=problem.status if problem else 200, allow=None, **told, **listed
    )
    response.headers["Cache-Control"] = "no-store"
    return response


def _record(kind: type[Record], **fields: Any) -> Record:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        if str(error).endswith("`$.name`"):
            remedy = "Use up to 64 letters, digits, dots, hyphens and underscores; start with a letter or digit."
            raise BadInput(f"{fields['name']!r} cannot be its name", remedy) from error
        raise BadInput(f"the form cannot be used: {error}") from error
