"""Shows a person their own rights, tokens and sessions, and takes the forms that the admin page has for those too."""

import msgspec
from flask import Response, request

from kg.api.access import Grant, Token
from kg.endpoint import cookies
from kg.endpoint.routes import access
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.confirmation import ask
from kg.endpoint.web.forms import Notice
from kg.endpoint.web.rendering import render, see
from kg.endpoint.web.sign_in import with_session
from kg.model.errors import BadInput, KgError
from kg.store.state.grants import group_grants
from kg.values.amounts import counted

routes = Routes()
_WAY_BACK = "Only `kg token create NAME --admin`, run on the store's folder, can then make one."


@routes.add("GET", "/account", "account")
def account(call: Call) -> Response:
    return _page(call, None)


@routes.add("POST", "/account", "account")
def change_account(call: Call) -> Response:
    try:
        return submit(call, "/account", request.form.get("action", ""), request.form.get("name", call.caller.name))
    except KgError as problem:
        return _page(call, problem)


def submit(call: Call, page: str, action: str, name: str) -> Response:
    """Issue a token, revoke one or end a session, and go back to `page`."""
    if action == "end":
        return see(page, f"Ended {counted(len(access.end_session(call, name)), 'session')}.")
    return _revoke(call, page, name) if action == "revoke" else _issue(call, page, name)


def listings(call: Call, holder: str | None = None) -> dict[str, object]:
    """Return what the tables of tokens, sessions and groups show: all that the caller may see, or one holder's."""
    current = call.services.state.sessions.find(cookies.read(cookies.SESSION) or "")
    return {
        "tokens": [each for each in access.list_tokens(call) if holder in (None, each.name)],
        "sessions": [each for each in access.list_sessions(call) if holder in (None, each.name)],
        "current": current and current.id,
        "own": call.services.state.tokens.token_of(call.caller),
        "groups": group_grants(call.services.settings().sso) if call.caller.admin else [],
    }


def _page(call: Call, problem: KgError | None) -> Response:
    if call.caller.token is None:  # an open store has no accounts
        return see("/admin?tab=tokens")
    values = {"problem": problem, "kept": request.form, "catalogs": access.catalogs(call).results}
    listed = listings(call, call.caller.name)
    return render(call, "account.html", status=problem.status if problem else 200, allow=None, **values, **listed)


def _issue(call: Call, page: str, name: str) -> Response:
    tokens = call.services.state.tokens
    grant, is_first = _grant(name, tokens.token_of(call.caller)), not tokens.requires_auth
    if is_first and grant.has_rights and not grant.admin:
        consequence = f"The first token guards the store, which would have no administrator. {_WAY_BACK}"
        if question := ask(call, "Leave the store with no administrator?", consequence, "Issue it anyway", page):
            return question
    issued = access.create_token(call, grant)
    notice = Notice(f"The token of {name} is shown only this once. Copy it now.", secret=issued.token)
    if not is_first:
        return see(page, notice)
    # The first token guards the store, which would shut its maker out.
    return with_session(call, tokens.authenticate(issued.token), see(page if grant.admin else "/account", notice))


def _revoke(call: Call, page: str, name: str) -> Response:
    tokens, keep_issued = call.services.state.tokens, "keep_issued" in request.form
    ending = tokens.ending(call.caller, name, keep_issued)
    administrators = [each for each in tokens.readers() if each.admin]
    if administrators and all(isinstance(each, Token) and each.id in ending for each in administrators):
        consequence = f"The store would stay guarded, with no administrator. {_WAY_BACK}"
        if question := ask(call, "Revoke the last administrator?", consequence, "Revoke it anyway", page):
            return question
    revoked = access.revoke_token(call, name, keep_issued)
    return see("/sign-in" if call.caller.token in ending else page, f"Revoked {counted(len(revoked), 'token')}.")


def _grant(name: str, own: Token | None) -> Grant:
    form, day = request.form, request.form.get("expires")
    rights = {
        right: [key.removeprefix("right.") for key in form if key.startswith("right.") and form[key] == right]
        for right in ("read", "write", "administer")
    }
    # On the issuer's own last day, the token ends when the issuer does.
    is_last_day = own and own.expires and day == own.expires.date().isoformat()
    expires = f"{day}T23:59:59Z" if day and not is_last_day else None
    try:
        return msgspec.convert({"name": name, "admin": "admin" in form, "expires": expires, **rights}, Grant)
    except msgspec.ValidationError as error:
        raise BadInput(f"{day!r} is not a day", "Write it as 2031-06-30.") from error
