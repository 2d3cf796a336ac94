"""Refuses a write whose author believed that a note said something else than it does now."""

from collections.abc import Mapping, Sequence

from pyoxigraph import NamedNode

from kg.api.writes import Tags
from kg.model.errors import BadInput, EditConflict, NoteConflict
from kg.model.plain_text import clipped
from kg.rdf import iris
from kg.store.graph.notes import FACET, NOTES, comparable, notes_of
from kg.store.graph.view import GraphView

_SHOWN, _LONGEST_SHOWN = 20, 300


def check_expected(view: GraphView, entity: NamedNode, tags: Tags) -> None:
    """Raise unless each expected note is as the writer saw it, or already as the writer wants it."""
    if unknown := [name for name in tags.expected if name not in NOTES.values() and not name.startswith(FACET)]:
        raise BadInput(f"there is no note {unknown[0]!r} to expect", f"Use {', '.join(NOTES.values())} or {FACET}KEY.")
    notes, conflicts = notes_of(view, entity) if tags.expected else {}, []
    for name, believed in tags.expected.items():
        expected = comparable([believed] if isinstance(believed, str) else believed or ())
        wanted = _wanted(tags, name, expected)
        if comparable(found := notes.get(name, [])) not in (expected, comparable(wanted)):
            conflicts.append(NoteConflict(entity=entity.value, note=name, theirs=found, yours=wanted))
    if conflicts:
        raise edit_conflict(conflicts, "Nothing was changed. Look at the new text, and edit again.")


def edit_conflict(conflicts: Sequence[NoteConflict], remedy: str) -> EditConflict:
    def quoted(texts: list[str]) -> str:
        return repr(clipped("; ".join(texts), _LONGEST_SHOWN)) if texts else "nothing"

    def line(each: NoteConflict) -> str:
        node = NamedNode(each.entity)
        column = f"the column {name!r} of " if (name := iris.column_name(node)) is not None else ""
        place = f"row {each.row}: " * bool(each.row) + f"the {each.note} of {column}{iris.owner_of(node).value}"
        return f"{place} changed meanwhile\n    theirs: {quoted(each.theirs)}\n    yours:  {quoted(each.yours)}"

    more = [f"and {len(conflicts) - _SHOWN:,} more"] * (len(conflicts) > _SHOWN)
    return EditConflict("\n  ".join([*map(line, conflicts[:_SHOWN]), *more]), remedy, conflicts)


def _wanted(tags: Tags, name: str, expected: list[str]) -> list[str]:
    """Return what a note would say after the write, had it been as expected."""
    lists = {
        "owners": (tags.owners, tags.remove_owners),
        "keywords": (tags.keywords, tags.remove_keywords),
        "terms": (tags.terms, tags.remove_terms),
    }
    if name in lists:
        return sorted(set(expected).difference(lists[name][1]).union(lists[name][0]))
    singles: Mapping[str, tuple[object, bool]] = {
        "description": (tags.description, tags.remove_description),
        "status": (tags.status, tags.remove_status),
        "successor": (tags.successor, tags.remove_successor),
        "domain": (tags.domain, tags.remove_domain),
        "personal": (tags.personal, tags.remove_personal),
    }
    key = name.removeprefix(FACET)
    value, removed = singles.get(name) or (tags.facets.get(key), key in tags.remove_facets)
    if value is None:
        return [] if removed else expected
    return [str(value).lower() if isinstance(value, bool) else str(value)]
