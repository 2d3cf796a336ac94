"""Models a Component, which is a user's function or class with its Provenance Types, and its instance in a process."""

import inspect
import itertools
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kg.api.traces import Connection, RunDocument
from kg.capture.configuration import Configuration, OutputFilter
from kg.capture.origins import DataOrigin
from kg.capture.process import this
from kg.capture.provenance_type import ProvenanceType
from kg.capture.writer import writer_of
from kg.model.errors import BadInput

_DISPEL4PY_NAMES = {
    "SeismoPE": "SeismoType",
    "AccumulationFlow": "AccumulateFlow",
    "ProvenanceType": "SingleInvocationFlow",
}


@dataclass
class Component:
    configuration: Configuration
    name: str
    types: tuple[type[ProvenanceType], ...]
    options: dict[str, Any]
    cluster: str = ""
    selectivity: OutputFilter | None = None
    transfer: OutputFilter | None = None
    tagged: bool = False
    key: str = field(default_factory=this.new_id)
    """The same in every process that it is sent to."""

    def combined(self) -> type[ProvenanceType]:
        """Make one class with the behaviour of every assigned type."""
        kinds = dict.fromkeys(self.types)
        bases = tuple(kind for kind in kinds if not any(o is not kind and issubclass(o, kind) for o in kinds))
        return type("+".join(base.__name__ for base in bases), bases, {})

    def new_type(self, state: dict[str, Any]) -> ProvenanceType:
        made = self.combined()()
        vars(made).update(self.options | state)
        return made

    def check(self) -> None:
        """Refuse wrong types and options now, since they could only be warned of once the computation runs."""
        rules = [kind.__name__ for kind in self.combined().__bases__ if _has_rule(kind)]
        if len(rules) > 1:
            raise BadInput(f"{self.name} has the pattern types {' and '.join(rules)}", "Assign it one.")
        made = self.new_type({})
        declared = {name for kind in type(made).__mro__ for name in inspect.get_annotations(kind) if name[0] != "_"}
        for option in self.options:
            if option not in declared and not hasattr(type(made), option):
                remedy = f"Its options are: {', '.join(sorted(declared)) or 'none'}."
                raise BadInput(f"{type(made).__name__} of {self.name} has no option {option!r}", remedy)
        for option in sorted(declared):
            if not hasattr(made, option):
                remedy = f'Pass {option}= to trace, or set it under "options" in the configuration.'
                raise BadInput(f"{type(made).__name__} of {self.name} needs the option {option!r}", remedy)
        if problem := made._problem():
            raise BadInput(f"{self.name}: {problem}")


class Instance:
    def __init__(self, component: Component, state: dict[str, Any] | None = None, key: str = "") -> None:
        self.component = component
        self.type = component.new_type(state or {})
        self.reads_ids = type(self.type).extract_data_source_id is not ProvenanceType.extract_data_source_id
        self._key = key or this.new_id()
        self._connected: set[tuple[str, str, str]] = set()
        self._process = ""

    def here(self) -> "Instance":
        """Bind the instance to this process. After a fork it is a new one, with the state that it had."""
        if self._process != this.token:
            self.id = f"{self.component.name}-{self._key}-{this.pid}-{this.token[:6]}"
            self.numbers = itertools.count(1)
            self.writer = writer_of(self.component.configuration)
            self._process = this.token
        return self

    def connect(self, origin: DataOrigin, port: str) -> None:
        """Record the workflow's structure as its data is first seen to flow."""
        link = (origin.component, origin.port, port)
        if link not in self._connected and origin.run == self.component.configuration.run_id:
            self._connected.add(link)
            channel = Connection(source=link[0], source_port=link[1], target=self.component.name, target_port=port)
            self.writer.append(RunDocument(run_id=origin.run, connections=[channel]))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self.type).items() if name not in self.component.options}
        return Instance, (self.component, state, self._key)


def _has_rule(kind: type[ProvenanceType]) -> bool:
    return kind.apply_derivation_rule is not ProvenanceType.apply_derivation_rule


def types_named(names: Sequence[str | type[ProvenanceType]]) -> tuple[type[ProvenanceType], ...]:
    return tuple(_type_named(name) for name in names)


def _type_named(name: str | type[ProvenanceType]) -> type[ProvenanceType]:
    known = {kind.__name__: kind for kind in _descendants(ProvenanceType) if kind.__module__ != __name__}
    found: object = name
    if isinstance(name, str):
        try:
            found = pkgutil.resolve_name(name) if ":" in name else known.get(_DISPEL4PY_NAMES.get(name, name))
        except (ImportError, AttributeError, ValueError) as error:
            raise BadInput(f"cannot load the Provenance Type {name!r}: {error}") from error
    if isinstance(found, type) and issubclass(found, ProvenanceType):
        return found
    raise BadInput(f"{name!r} is no Provenance Type", f"Use one of {', '.join(sorted(known))}, or module:Class.")


def _descendants(kind: type[ProvenanceType]) -> Iterator[type[ProvenanceType]]:
    for below in kind.__subclasses__():
        yield below
        yield from _descendants(below)
