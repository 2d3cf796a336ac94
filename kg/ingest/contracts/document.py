"""Parses a YAML or JSON document into values that know their line, so that every fault can name it."""

import json
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import yaml

from kg.model.errors import BadInput, TooLarge
from kg.model.plain_text import clipped
from kg.values.bounds import read_bound

LONGEST = 1_000_000
_MOST_VALUES = 300_000
"""Aliases let a short text stand for any number of values."""
_DEEPEST = 60
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _Loader(yaml.BaseLoader):  # type: ignore[misc]
    def fetch_flow_collection_start(self, token: object) -> None:
        """Stop at deep brackets early, since the scanner's time grows with the square of their depth."""
        if self.flow_level > _DEEPEST:
            raise RecursionError
        super().fetch_flow_collection_start(token)


class _Source:
    def __init__(self, name: str) -> None:
        self.name, self.values = name, 0


class Value:
    """A mapping, a list or a scalar. A scalar is the text that was written, so `NO` and `007` stay as they are."""

    def __init__(self, node: Any, key: str, source: _Source, depth: int = 0) -> None:
        self._node, self.key, self._source, self._depth = node, key, source, depth
        self.line: int = node.start_mark.line + 1
        source.values += 1
        if source.values > _MOST_VALUES or depth > _DEEPEST:
            cause = f"it holds over {_MOST_VALUES:,} values, or is nested over {_DEEPEST} deep"
            raise TooLarge(f"{source.name}, line {self.line}: {cause}", "Split it, or use fewer aliases.")

    def fault(self, cause: str, remedy: str = "") -> BadInput:
        return BadInput(f"{self._source.name}, line {self.line}: {cause}", remedy)

    @property
    def is_null(self) -> bool:
        is_plain = isinstance(self._node, yaml.ScalarNode) and not self._node.style
        return is_plain and self._node.value in ("", "~", "null", "Null", "NULL")

    @property
    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    @cached_property
    def fields(self) -> dict[str, "Value"]:
        """The members of a mapping that are not null, those of a merge key included."""
        if not isinstance(self._node, yaml.MappingNode):
            raise self.fault(f"{self.key} must be a mapping", "Write it as lines of `name: value`.")
        merged, own = dict[str, Value](), dict[str, Value]()
        for name_node, node in self._node.value:
            name = self._child(name_node, "a name")
            value = self._child(node, f"`{clipped(name.text, 60)}`")
            value.line = name.line
            if name.text == "<<":
                for each in value.one_or_more:
                    merged = each.fields | merged
            elif own.setdefault(name.text, value) is not value:
                raise name.fault(f"{value.key} is given twice", "Keep one of them.")
        return {name: value for name, value in (merged | own).items() if not value.is_null}

    @cached_property
    def items(self) -> list["Value"]:
        if not self.is_list:
            raise self.fault(f"{self.key} must be a list", "Start each of its members with `- `.")
        return [self._child(node, f"a member of {self.key}") for node in self._node.value]

    @property
    def one_or_more(self) -> list["Value"]:
        return self.items if self.is_list else [self]

    @property
    def text(self) -> str:
        if not isinstance(self._node, yaml.ScalarNode):
            raise self.fault(f"{self.key} must be a single value", "Put it in quotes if it has brackets or a colon.")
        # JSON escapes a character beyond U+FFFF as two halves, which the parser leaves apart.
        return str(self._node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    @property
    def number(self) -> Decimal:
        if not isinstance(value := read_bound(self.text), Decimal):
            raise self.fault(f"{self.key} must be a number")
        return value

    @property
    def truth(self) -> bool | None:
        return _TRUTH.get(self.text.lower())

    def get(self, name: str) -> "Value | None":
        return self.fields.get(name)

    def need(self, name: str) -> "Value":
        if name not in self.fields:
            raise self.fault(f"{self.key} has no `{name}`", "Add it.")
        return self.fields[name]

    def text_of(self, name: str) -> str:
        return self.fields[name].text if name in self.fields else ""

    def list_of(self, name: str) -> list["Value"]:
        return self.fields[name].items if name in self.fields else []

    def flag(self, name: str) -> bool:
        if (value := self.get(name)) and value.truth is None:
            raise value.fault(f"{value.key} must be true or false")
        return bool(value and value.truth)

    def among(self, choices: Collection[str]) -> str:
        if self.text not in choices:
            raise self.fault(f"{self.key} cannot be {clipped(self.text, 60)!r}", f"Use one of {', '.join(choices)}.")
        return self.text

    def allow(self, names: Collection[str]) -> None:
        """Refuse any other member, since a misspelt clause would never be tested."""
        for name, value in self.fields.items():
            if name not in names:
                near = get_close_matches(name[:60], names, 1)
                remedy = f"Did you mean `{near[0]}`?" if near else "Remove it, or put it under `customProperties`."
                raise value.fault(f"the standard has no {value.key} here", remedy)

    def _child(self, node: Any, key: str) -> "Value":
        return Value(node, key, self._source, self._depth + 1)


def parse_document(text: str, name: str) -> Value:
    if len(text) > LONGEST:
        raise TooLarge(f"{name} is over {LONGEST:,} characters long", "Give each table a contract of its own.")
    with suppress(ValueError, RecursionError):
        json.loads(text)
        text = text.replace("\t", " ")  # JSON may be indented by tabs, and YAML may not
    try:
        nodes = [Value(node, "the contract", _Source(name)) for node in yaml.compose_all(text, _Loader)]
    except yaml.MarkedYAMLError as error:
        mark, begun = error.problem_mark or error.context_mark, error.context_mark
        context = f" ({error.context}, from line {begun.line + 1})" if begun and error.context else ""
        cause = f"{name}, line {mark.line + 1 if mark else 1}: not valid YAML: {error.problem}{context}"
        raise BadInput(cause, "Check the indentation, brackets and quotes there.") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadInput(f"{name}, line {line}: not valid YAML: it holds a control character", "Remove it.") from None
    except RecursionError:
        raise TooLarge(f"{name} is nested over {_DEEPEST} deep", "Flatten it.") from None
    except (ValueError, OverflowError):
        raise BadInput(f"{name} is not valid YAML: an escape names no character", "Use single quotes.") from None
    if not (documents := [each for each in nodes if not each.is_null]):
        raise BadInput(f"{name} is empty", "`kg contract draft DATASET` writes a contract to start from.")
    if len(documents) > 1:
        raise documents[1].fault("a second document begins", "Give each contract a file of its own.")
    return documents[0]
