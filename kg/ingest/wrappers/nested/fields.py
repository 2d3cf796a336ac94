"""Flatten nested documents into leaf fields, named like `address.city` and `items[].sku`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from kg.model.preview import ROWS, cell, joined

MAX_DEPTH = 32
MAX_FIELDS = 5000
_MAX_COUNTED_SHAPES = 4096
_ELEMENTS_SHOWN = 20

FieldPath = tuple[str | None, ...]
"""The steps from a document to a field: the name of a member, or `None` for the elements of an array."""
_FEWEST_KEYS = 32
_MANY_KEYS = 200
_MOST_KEYS = 2000
IDENTIFIER = re.compile(r"[-+]?\d[\d\s.,:/TZW+-]*|(?=.*\d)[\da-fA-F-]{12,}|\S+@\S+\.\w+|\w+://.*")


class Elements:
    """An array that is streamed, and so can be read only once."""

    def __init__(self, parts: Iterator[Any]) -> None:
        self.parts = parts


class Members:
    """An object that is streamed, and so can be read only once."""

    def __init__(self, parts: Iterator[tuple[str, Any]]) -> None:
        self.parts = parts


_NESTED = frozenset({dict, list, Elements, Members})


def members_of(value: Any) -> Iterable[tuple[str, Any]]:
    return value.parts if isinstance(value, Members) else value.items() if isinstance(value, dict) else ()


def elements_of(value: Any) -> Iterable[Any]:
    return value.parts if isinstance(value, Elements) else value if isinstance(value, list) else ()


def whole(value: Any) -> Any:
    """Gather a streamed value, since the parser moves on."""
    if isinstance(value, Members):
        return {name: whole(member) for name, member in value.parts}
    return [whole(each) for each in value.parts] if isinstance(value, Elements) else value


class Field:
    """One path through the documents, with the scalars found there that are not yet profiled."""

    def __init__(self, path: FieldPath, number: int) -> None:
        self.path = path
        self.bit = 1 << number
        self.children: dict[str | None, Field] = {}
        self.pending: list[Any] = []
        self.first: dict[int, str | None] = {}
        """What each of the first documents has here, by its number."""
        self.objects = 0
        """How many objects stood here."""
        self.elements = 0
        """How many elements the arrays that stood here had in all."""
        self.scalars = 0
        """How many values other than null stood here and are profiled."""
        self.is_declared = False
        """Whether a schema gives it a scalar type."""
        self.is_map = False
        self.is_opaque = False

    @property
    def name(self) -> str:
        name = "".join("[]" if step is None else f".{step if step.strip() else '(blank)'}" for step in self.path)
        # JSON can spell half a surrogate pair, which no UTF-8 can hold.
        return (name[1:] if name.startswith(".") else f"value{name}").encode(errors="replace").decode()

    def descendants(self) -> Iterator["Field"]:
        """Yield this field and those below it, in the order of the documents."""
        yield self
        for child in self.children.values():
            yield from child.descendants()


class FieldTree:
    """Collects the fields of documents. An object at one of `maps` counts as an array of `key` and `value` pairs."""

    def __init__(self, maps: Iterable[FieldPath] = ()) -> None:
        self._maps = set(maps)
        self.size = 0
        self.root = self._new_field(())
        self.documents = 0
        self.shapes: Counter[int] = Counter()
        """How many documents have each set of fields, a set being the union of its fields' bits."""
        self.too_deep = False
        self.too_wide = False
        self.kept: list[Any] = []
        self.most_kept: float = 0
        """How many of the first documents are kept whole."""

    def add(self, document: Any) -> None:
        if self.documents < self.most_kept:
            self.kept.append(document := whole(document))
        shape = self._visit_first(document) if self.documents < ROWS else self._visit(self.root, document)
        self.documents += 1
        if len(self.shapes) < _MAX_COUNTED_SHAPES or shape in self.shapes:
            self.shapes[shape] += 1

    def child(self, field: Field, step: str | None) -> Field | None:
        """Return the field one step below another, making it if it is new and there is room."""
        if step not in field.children:
            if self.size >= MAX_FIELDS:
                self.too_wide = True
                return None
            field.children[step] = self._new_field((*field.path, step))
        return field.children[step]

    def column(self, leaf: Field) -> list[Any]:
        """List what each kept document has at a leaf: a scalar, within a list for each array on the way."""

        def follow(value: Any, field: Field, steps: FieldPath) -> Any:
            if not steps:
                is_nested = type(value) in _NESTED
                return (json.dumps(value, default=str) if field.is_opaque else None) if is_nested else value
            if field.is_map and isinstance(value, dict):
                value = [{"key": key, "value": member} for key, member in value.items()]
            child = field.children[steps[0]]
            if steps[0] is None:
                return [follow(each, child, steps[1:]) for each in value] if isinstance(value, list) else None
            return follow(value.get(steps[0]), child, steps[1:]) if isinstance(value, dict) else None

        return [follow(document, self.root, leaf.path) for document in self.kept]

    def leaves(self) -> Iterator[tuple[Field, int]]:
        """Yield each field that is a column, and the number of places where it could have had a value."""
        return self._leaves(self.root, self.documents)

    def _leaves(self, field: Field, places: int) -> Iterator[tuple[Field, int]]:
        if field.scalars or field.is_declared or (field.path and not field.children):
            yield field, places
        for step, child in field.children.items():
            yield from self._leaves(child, field.elements if step is None else places)

    def _new_field(self, path: FieldPath) -> Field:
        field = Field(path, self.size)
        field.is_map = path in self._maps
        self.size += 1
        return field

    def _visit_first(self, document: Any) -> int:
        before = {field: len(field.pending) for field in self.root.descendants()}
        shape = self._visit(self.root, document)
        for field in self.root.descendants():
            start = before.get(field, 0)
            if values := field.pending[start : start + _ELEMENTS_SHOWN]:
                field.first[self.documents] = cell(values[0]) if len(values) == 1 else joined(map(cell, values))
        return shape

    def _visit(self, field: Field, value: Any) -> int:
        kind = type(value)
        if kind not in _NESTED:
            field.pending.append(value)
            return field.bit
        if field.is_opaque or len(field.path) >= MAX_DEPTH:
            self.too_deep |= not field.is_opaque
            field.is_opaque = True
            return field.bit
        if kind is list or kind is Elements:
            return self._visit_elements(field, value if kind is list else value.parts)
        members = value.items() if kind is dict else value.parts
        if field.is_map:
            return self._visit_elements(field, ({"key": key, "value": member} for key, member in members))
        field.objects += 1
        shape = field.bit
        children = field.children
        for name, member in members:
            child = children.get(name) or self.child(field, name)
            if child is None:
                continue
            # Scalars are most of the work, so they are spared a call.
            if type(member) in _NESTED:
                shape |= self._visit(child, member)
            else:
                child.pending.append(member)
                shape |= child.bit
        return shape

    def _visit_elements(self, field: Field, elements: Iterable[Any]) -> int:
        child = self.child(field, None)
        if child is None:
            return field.bit
        shape = field.bit | child.bit
        for element in elements:
            field.elements += 1
            shape |= self._visit(child, element)
        return shape


def find_maps(field: Field) -> Iterator[Field]:
    """Find the outermost objects, at or below a field, whose keys are data, such as ids or dates."""
    if _is_map(field):
        yield field
    else:
        for child in field.children.values():
            yield from find_maps(child)


def _is_map(field: Field) -> bool:
    members = {key: child for key, child in field.children.items() if key is not None}
    if len(members) < _FEWEST_KEYS:
        return bool(members) and all("@" in key[1:] and IDENTIFIER.fullmatch(key) for key in members)
    if len(members) > _MOST_KEYS or all(IDENTIFIER.fullmatch(key) for key in members):
        return True
    if all(child.objects for child in members.values()) and _have_like_fields(list(members.values())):
        return True
    # Whole documents may well be sparse, as events of many kinds are.
    uses = sum(child.scalars + len(child.pending) + child.objects + child.elements for child in members.values())
    return bool(field.path) and len(members) >= _MANY_KEYS and uses * 10 < len(members) * field.objects


def _have_like_fields(records: list[Field]) -> bool:
    names = {name for record in records for name in record.children}
    return sum(len(record.children) for record in records) * 2 >= len(names) * len(records)
