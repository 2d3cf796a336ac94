"""Defines the pattern types, which decide what an output derives from."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from kg.capture.provenance_type import Event, ProvenanceType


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
    """An output derives from its own input and from the state that earlier inputs of the same group have built."""

    group_by: str | int | Sequence[str | int] | Callable[[Any], Hashable]
    """An argument's name; or a key, index or dotted attribute of the input; a list of those; or a function of it."""
    running: bool = False
    """Whether a group's state outlives a write, as in a running total."""

    def apply_derivation_rule(self, event: Event) -> None:
        if event.kind == "end":
            self.ignore_past_flow()
        if not event.inputs:
            return
        group = self._group(event.inputs)
        lookup = f"group {group!r}"
        if event.kind == "write":
            self.depend_on(lookup)
        elif event.void or self.running:
            self.update_prov_state(lookup, dep=[lookup], metadata={"group": group})
        else:
            self.discard_state(lookup)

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
