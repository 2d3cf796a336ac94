"""Defines the pattern types, which decide what an output derives from."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from numbers import Number
from typing import Any

from kg.capture.provenance_type import Event, InvocationState, ProvenanceType

_ALL_GROUPS = "all groups"
_MOST_FIELDS = 16


class SingleInvocationFlow(ProvenanceType):
    """An output derives from the inputs of its own invocation."""


class AccumulateFlow(ProvenanceType):
    """An output derives from every input since the last invocation that wrote."""

    def apply_derivation_rule(self, event: Event) -> None:
        if event.kind == "end" and not event.void:
            self.discard_state()


class SlideFlow(ProvenanceType):
    """An output derives from the inputs of the last `window` invocations, its own included."""

    window: int

    def apply_derivation_rule(self, event: Event) -> None:
        if event.kind == "end":
            self.ignore_past_flow(keep=self.window - 1)

    def _problem(self) -> str:
        fits = isinstance(self.window, int) and self.window > 0
        return "" if fits else f"window is a number of invocations, 1 or more, and not {self.window!r}"


class Nby1Flow(ProvenanceType):
    """Ports are read in lock-step: an output derives from the oldest unused input of each."""

    def __init__(self) -> None:
        super().__init__()
        self._arrived: Counter[str] = Counter()
        self._used: Counter[str] = Counter()

    def apply_derivation_rule(self, event: Event) -> None:
        if event.kind == "write":
            for port in self._waiting():
                self.depend_on(f"{port}[{self._used[port]}]")
                self.ignore_inputs(port)
            return
        for port in event.inputs:
            self.update_prov_state(f"{port}[{self._arrived[port]}]", port=port)
            self._arrived[port] += 1
        if not event.void:
            for port in self._waiting():
                self.discard_state(f"{port}[{self._used[port]}]")
                self._used[port] += 1
        self.ignore_past_flow()

    def _waiting(self) -> list[str]:
        return [port for port, count in self._arrived.items() if count > self._used[port]]


class ASTGrouped(ProvenanceType):
    """An output derives from its own input and from the state that earlier inputs of the same group have built.

    A total of another group, or one that follows the last input, derives from the group that it names.
    """

    group_by: str | int | Sequence[str | int] | Callable[[Any], Hashable]
    """An argument's name; or a key, index or dotted attribute of the input; a list of those; or a function of it."""
    running: bool = False
    """Whether a group's state outlives a write, as in a running total."""

    def __init__(self) -> None:
        super().__init__()
        self._closed: set[str] = set()
        """The groups for which the present invocation has written."""

    def apply_derivation_rule(self, event: Event) -> None:
        if event.kind == "write":
            self._derive(event)
            return
        self.ignore_past_flow()
        closed, self._closed = self._closed, set()
        self.discard_state(_ALL_GROUPS, *(() if self.running else closed))
        if event.inputs:
            group = self._group(event.inputs)
            if self.running or _tag(group) not in closed:
                self.update_prov_state(_tag(group), dep=[_tag(group)], metadata={"group": group})

    def _derive(self, event: Event) -> None:
        own = [_tag(self._group(event.inputs))] if event.inputs else []
        invocation = self._invocation()
        if invocation is None:
            return
        if own and not invocation.drained:
            groups = self._known(self._keys(event.data, by_name=True), own) or own
        else:
            groups = self._groups_of_total(event.data, invocation, own)
        if own and own[0] not in groups:
            self.ignore_inputs()
        self.depend_on(*groups)
        self._closed.update(groups)

    def _groups_of_total(self, data: Any, invocation: InvocationState, own: list[str]) -> list[str]:
        """Find the groups of an output that follows the last input, by what it and its metadata hold."""
        about = invocation.about
        said = self._keys(data) + self._keys(about.get("metadata")) + self._keys(about, by_name=True)
        for keys in chain(([key] for key in said), _held(data)):
            if found := self._known(keys, own):
                return found
        if about.get("dep"):
            return []
        if _ALL_GROUPS not in self._state:
            every = [tag for tag in self._state if str(tag).startswith("group ")]
            if len({*every, *own}) < 2:
                return list(map(str, {*every, *own}))
            self.update_prov_state(_ALL_GROUPS, dep=every, metadata={"group": "all"})
            invocation.remark("an output names no group, so it is derived from all of them")
        return [_ALL_GROUPS]

    def _known(self, keys: Iterable[Any], own: list[str]) -> list[str]:
        return [tag for tag in dict.fromkeys(map(_tag, keys)) if tag in self._state or tag in own]

    def _keys(self, output: Any, by_name: bool = False) -> list[Any]:
        """Apply `group_by` to an output, if it fits. A position may mean something else there than in an input."""
        terms = [self.group_by] if callable(self.group_by) or isinstance(self.group_by, str | int) else self.group_by
        is_named = isinstance(output, Mapping) or all(isinstance(term, str) and not term.isdecimal() for term in terms)
        if isinstance(output, str | bytes | Number | None) or (by_name and not is_named):
            return []
        with suppress(Exception):  # the user's function was written for inputs
            return [self._group({"": output})]
        return []

    def _group(self, inputs: Mapping[str, Any]) -> Any:
        item, terms = next(iter(inputs.values())), self.group_by
        if callable(terms):
            return terms(item)
        if isinstance(terms, str | int):
            return inputs[terms] if isinstance(terms, str) and terms in inputs else _part(item, terms)
        return tuple(inputs[term] if isinstance(term, str) and term in inputs else _part(item, term) for term in terms)


def _part(item: Any, term: str | int) -> Any:
    if isinstance(term, int) or (isinstance(item, Mapping) and term in item):
        return item[term]
    for step in term.split("."):
        if isinstance(item, Mapping):
            item = item[step]
        elif step.isdecimal():
            item = item[int(step)]
        else:
            item = getattr(item, step)
    return item


def _tag(group: Any) -> str:
    return f"group {group!r}"


def _held(output: Any) -> Iterator[list[Any]]:
    """Yield what may be the keys of groups in an output, the likeliest first. A lone number is a total."""
    if isinstance(output, Mapping):
        yield list(output)
        values = list(islice(output.values(), _MOST_FIELDS))
    elif isinstance(output, tuple | list):
        values = list(output[:_MOST_FIELDS])
        yield [each[0] for each in output if isinstance(each, tuple) and len(each) == 2]
        yield from ([values[0] if size == 1 else tuple(values[:size])] for size in range(1, len(values)))
    else:
        values = [output] if isinstance(output, str) else list(getattr(output, "__dict__", {}).values())
    yield [value for value in values if isinstance(value, str | tuple)]
