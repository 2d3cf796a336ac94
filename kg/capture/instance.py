"""A ComponentInstance: a component at work in one process."""

import itertools
from typing import Any

from kg.api.traces import Connection, RunDocument
from kg.capture.component import Component
from kg.capture.journal import journal_of
from kg.capture.origins import Origin
from kg.capture.process import this
from kg.capture.provenance_type import ProvenanceType, running


class Instance:
    def __init__(self, component: Component, state: dict[str, Any] | None = None, key: str = "") -> None:
        self.component = component
        self.type = component.new_type(state or {})
        self.reads_ids = type(self.type).extract_data_source_id is not ProvenanceType.extract_data_source_id
        self._key = key or this.new_id()
        self._connected: set[tuple[str, str, str]] = set()
        self._process = ""

    def here(self) -> "Instance":
        """Fit for this process. After a fork it is a new instance with the same state, as the user's object is."""
        if self._process != this.token:
            self.id = f"{self.component.name}-{self._key}-{this.pid}-{this.token[:6]}"
            self.numbers = itertools.count(1)
            self.journal = journal_of(self.component.configuration)
            self._process = this.token
        return self

    def connect(self, origin: Origin, port: str) -> None:
        """Record the workflow's structure as its data is first seen to flow."""
        link = (origin.component, origin.port, port)
        if link not in self._connected and origin.run == self.component.configuration.run_id:
            self._connected.add(link)
            channel = Connection(source=link[0], source_port=link[1], target=self.component.name, target_port=port)
            self.journal.append(RunDocument(run_id=origin.run, connections=[channel]))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self.type).items() if name not in self.component.options}
        return Instance, (self.component, state, self._key)


def current() -> ProvenanceType:
    """The Provenance Type of the component that is running. In untraced code it is one that records nothing."""
    invocation = running.get()
    return invocation.type if invocation else ProvenanceType()
