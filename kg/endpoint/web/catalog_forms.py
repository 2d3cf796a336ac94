"""Takes the forms that create, change and remove a Catalog, and says who would then see its data."""

from collections.abc import Iterator, Sequence

import msgspec
from flask import Response, request
from msgspec.structs import replace

from kg.api.access import Grant
from kg.api.catalogs import Catalog, CatalogChange, parse_requirement, requirement_text
from kg.endpoint.routes import access
from kg.endpoint.routing import Call
from kg.endpoint.web.confirmation import ask
from kg.endpoint.web.rendering import see
from kg.explore.catalogs import find_catalog
from kg.model.errors import BadInput, Conflict
from kg.store.catalogs.exposure import Definitions, Transfer, new_readers, transfers

_PAGE = "/admin?tab=catalogs"


def submit(call: Call, action: str, name: str) -> Response:
    with call.services.writer.lock:  # what is compared here must still hold when it is written
        if action == "create":
            access.create_catalog(call, name, _typed())
            return see(_PAGE, f"Created the Catalog {name}.")
        return _remove(call, name) if action == "remove" else _change(call, name)


def listings(call: Call) -> dict[str, object]:
    """Return what the forms need beside the Catalogs themselves."""
    catalogs, grants = call.view.catalogs().definitions(), call.services.state.tokens.readers()
    audiences = {
        name: {other: _audience(Transfer(name, source, target), grants) for other, target in catalogs.items()}
        for name, source in catalogs.items()
    }
    fates = {name: _destinations(catalogs, name, grants) for name in catalogs}
    seen = _seen()
    wanted = seen and _changed_public(seen)
    return {"audiences": audiences, "fates": fates, "snapshot": _snapshot, "wanted_public": wanted}


def _change(call: Call, name: str) -> Response:
    now = find_catalog(call.services.view(call.caller), name)
    seen, typed = _seen() or now, _typed()
    change = replace(
        typed,
        public=_changed_public(seen),
        # What somebody else has removed meanwhile is no fault.
        remove_directories=[each for each in typed.remove_directories if each in now.directories],
        remove_requires=[each for each in typed.remove_requires if each in _requirements(now)],
        remove_facets=[each for each in typed.remove_facets if each in now.facets],
    )
    if clashes := list(_clashes(seen, now, change)):
        cause = "\n".join([f"the Catalog {name} was changed while this form was open, so nothing was saved.", *clashes])
        raise Conflict(cause, "The form still has what you entered. Save again if it should stand.")
    if change == CatalogChange():
        return see(_PAGE, "Nothing was changed.")
    access.change_catalog(call, name, change)
    return see(_PAGE, "Saved.")


def _clashes(seen: Catalog, now: Catalog, change: CatalogChange) -> Iterator[str]:
    """Describe where a change meets one that its author has not seen."""
    facets = dict.fromkeys(change.remove_facets) | change.facets
    required = dict.fromkeys(change.remove_requires) | {each.key: requirement_text(each) for each in change.requires}
    for kind, mine, before, after in (
        ("facet", facets, seen.facets, now.facets),
        ("requirement", required, _requirements(seen), _requirements(now)),
    ):
        for key, value in mine.items():
            if after.get(key) not in (before.get(key), value):
                theirs = f"now {after[key]!r}" if key in after else "now removed"
                yield f"The {kind} {key} is {theirs}, and you {'removed it' if value is None else f'wrote {value!r}'}."
    unseen = [each for each in now.directories if each not in seen.directories]
    if change.public and unseen and not now.public:
        yield f"It now also holds {', '.join(unseen)}, which you would make public."
    if change.directories and now.public and not seen.public and change.public is None:
        yield "It is now public, so anyone would see the directories that you add."


def _remove(call: Call, name: str) -> Response:
    catalogs, into = call.services.view(call.caller).catalogs().definitions(), request.form.get("into") or None
    if name in catalogs and into in catalogs:
        transfer = Transfer(name, catalogs[name], catalogs[into])
        if readers := new_readers(transfer, call.services.state.tokens.readers()):
            consequence = f"The data of {name} would go to {into}, and be shown to {readers}."
            if question := ask(call, "Show its data to more people?", consequence, "Remove and show it", _PAGE):
                return question
    access.remove_catalog(call, name, into)
    return see(_PAGE, f"Removed the Catalog {name}.")


def _destinations(catalogs: Definitions, name: str, grants: Sequence[Grant]) -> str:
    """Say where a Catalog's directories would fall without it, and who would see them there."""
    rest = {other: each for other, each in catalogs.items() if other != name}
    fates = {f"{each.target.name} ({_audience(each, grants)})" for each in transfers(catalogs, rest)}
    return " and ".join(sorted(fates))


def _audience(transfer: Transfer, grants: Sequence[Grant]) -> str:
    readers = new_readers(transfer, grants)
    return f"also shown to {readers}" if readers else "shown to nobody new"


def _snapshot(catalog: Catalog) -> str:
    return msgspec.json.encode(catalog).decode()


def _seen() -> Catalog | None:
    """Return the Catalog as it was when the form was drawn."""
    try:
        return msgspec.json.decode(request.form.get("seen", ""), type=Catalog)
    except msgspec.DecodeError:
        return None


def _changed_public(seen: Catalog) -> bool | None:
    ticked = "public" in request.form
    return None if ticked == seen.public else ticked


def _requirements(catalog: Catalog) -> dict[str, str]:
    return {each.key: requirement_text(each) for each in catalog.requires}


def _typed() -> CatalogChange:
    form = request.form
    return CatalogChange(
        directories=_lines("directories"),
        requires=[parse_requirement(line) for line in _lines("requires")],
        facets=dict(map(_facet, _lines("facets"))),
        public="public" in form,
        remove_directories=form.getlist("remove_directories"),
        remove_requires=form.getlist("remove_requires"),
        remove_facets=form.getlist("remove_facets"),
        into=form.get("into") or None,
        take_from=[name for name in form.getlist("take_from") if name],
    )


def _lines(field: str) -> list[str]:
    return [line.strip() for line in request.form.get(field, "").splitlines() if line.strip()]


def _facet(line: str) -> tuple[str, str]:
    key, sign, value = line.partition("=")
    if not sign:
        raise BadInput(f"{line!r} is no Facet", "Write it as KEY=VALUE.")
    return key.strip(), value.strip()
