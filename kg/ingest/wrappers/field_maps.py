"""Tells an object whose keys are data, such as ids or dates, from a record whose keys are a schema."""

import re
from collections.abc import Iterator

from kg.ingest.wrappers.fields import Field

_FEWEST_KEYS = 32
_MANY_KEYS = 200
_MOST_KEYS = 2000
_IDENTIFIER = re.compile(r"[-+]?\d[\d\s.,:/TZW+-]*|(?=.*\d)[\da-fA-F-]{12,}|\S+@\S+\.\w+|\w+://.*")


def find_maps(field: Field) -> Iterator[Field]:
    """The outermost objects, at or below a field, that are used as maps."""
    if _is_map(field):
        yield field
    else:
        for child in field.children.values():
            yield from find_maps(child)


def _is_map(field: Field) -> bool:
    members = {key: child for key, child in field.children.items() if key is not None}
    if len(members) < _FEWEST_KEYS:
        return False
    if len(members) > _MOST_KEYS or all(_IDENTIFIER.fullmatch(key) for key in members):
        return True
    if all(child.objects for child in members.values()) and _have_like_fields(list(members.values())):
        return True
    # Whole documents may well be sparse, as events of many kinds are.
    uses = sum(child.scalars + len(child.pending) + child.objects + child.elements for child in members.values())
    return bool(field.path) and len(members) >= _MANY_KEYS and uses * 10 < len(members) * field.objects


def _have_like_fields(records: list[Field]) -> bool:
    names = {name for record in records for name in record.children}
    return sum(len(record.children) for record in records) * 2 >= len(names) * len(records)
