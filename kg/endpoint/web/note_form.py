"""Reads the form that edits notes. It writes only what the user changed, and never over another's unseen edit."""

from contextlib import suppress
from typing import NamedTuple

import msgspec
from flask import request
from pyoxigraph import NamedNode

from kg.api.writes import Tags
from kg.endpoint.routing import Call
from kg.model.errors import BadInput, Conflict, EditConflict, KgError, NoteConflict, NotFound
from kg.store.graph.glossary import Glossary
from kg.store.graph.notes import FACET, Notes, notes_of
from kg.store.graph.view import GraphView

_FIELDS = ("description", "domain", "personal", "status", "successor")


class FormState(NamedTuple):
    changed: dict[str, str]
    """What the user had changed in a form that was refused, by the name of each note."""
    facets: dict[tuple[str, str], str]
    """The same for each Facet, by its key and earlier value."""
    conflicts: list[NoteConflict]
    seen: Notes
    """What the next save expects the notes to say."""


def form_state(view: GraphView, node: NamedNode, refusal: KgError | None) -> FormState:
    """Say what to lay over a fresh form. A conflict that it shows counts as seen, so that saving again settles it."""
    seen = notes_of(view, node)
    if refusal is None:
        return FormState({}, {}, [], seen)
    conflicts = refusal.conflicts if isinstance(refusal, EditConflict) else []
    with suppress(BadInput):
        seen |= _expected()
    seen |= {each.note: each.theirs for each in conflicts}
    return FormState(_changed(), _changed_facets(), conflicts, seen)


def edits_in_form(call: Call, node: NamedNode, column: str | None) -> Tags:
    """Collect the fields that the user changed, so that the rest keep their origin and others' edits stand."""
    typed, changed = request.form, _changed()
    description, domain, mark, status, successor = map(changed.get, _FIELDS)
    owner, contact = typed.get("owner", "").strip(), typed.get("contact", "").strip()
    return Tags(
        dataset=node.value,
        column=column,
        expected={**_expected()},
        description=description or None,
        remove_description=description == "",
        domain=domain or None,
        remove_domain=domain == "",
        personal=mark == "true" if mark else None,
        remove_personal=mark == "",
        keywords=[word.strip() for word in typed.get("keywords", "").split(",") if word.strip()],
        remove_keywords=typed.getlist("remove_keyword"),
        facets={key: _facet_value(key, value) for key, value in _facets().items()},
        remove_facets=typed.getlist("remove_facet"),
        terms=[_term(call, term)] if (term := typed.get("term", "").strip()) else [],
        remove_terms=typed.getlist("remove_term"),
        owners=[f"{owner} <{contact}>"] if contact else [owner] if owner else [],
        remove_owners=typed.getlist("remove_owner"),
        status=status or None,
        remove_status=status == "",
        successor=successor or None,
        remove_successor=successor == "",
    )


def _expected() -> Notes:
    """Return what the changed notes said when the form was made."""
    if "seen" not in request.form:
        return {}
    try:
        seen = msgspec.json.decode(request.form["seen"], type=Notes)
    except msgspec.DecodeError as error:
        raise BadInput("the form is damaged", "Look it over, and save again.") from error
    names = [*_changed(), *(FACET + key for key in (*_facets(), *request.form.getlist("remove_facet")))]
    return {name: seen.get(name, []) for name in names}


def _changed() -> dict[str, str]:
    def text(name: str) -> str:
        return request.form.get(name, "").replace("\r\n", "\n").strip()

    return {name: text(name) for name in _FIELDS if text(name) != text(f"was_{name}")}


def _changed_facets() -> dict[tuple[str, str], str]:
    rows = zip(*map(request.form.getlist, ("key", "was_value", "value")), strict=False)
    return {(key, was): value for key, was, value in rows if value != was}


def _facets() -> dict[str, str]:
    """Return the value that was typed for each key. A required Facet is one whose earlier value is empty."""
    removed = request.form.getlist("remove_facet")
    added = zip(*map(request.form.getlist, ("new_key", "new_value")), strict=False)
    facets = {key: value for (key, _), value in _changed_facets().items() if key not in removed}
    return facets | {key.strip(): value for key, value in added if key.strip() or value.strip()}


def _facet_value(key: str, value: str) -> str:
    if not value.strip():
        raise BadInput(f"the facet {key!r} has no value", "Give it one, or remove it.")
    return value.strip()


def _term(call: Call, text: str) -> str:
    """Resolve an IRI, or a label that only one term has. The glossary goes before loaded ontologies."""
    from kg.explore.search.hits import matcher_for

    if own := Glossary(call.view).find(text):
        return own.value
    named = [each.iri for each in matcher_for(call.view, call.services.indexes).concepts_named(text)]
    if len(named) > 1:
        raise Conflict(f"{len(named)} terms are called {text!r}", "\n".join(["Give one of these IRIs:", *named]))
    if not named and ":" not in text:
        raise NotFound(
            f"no loaded ontology has the term {text!r}, nor has the glossary",
            "Choose one of those offered, or give an IRI.",
        )
    return named[0] if named else text
