"""Defines the methods of a Provenance Type that users may call or override."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar

from kg.capture.process import this

Value = TypeVar("Value")
Metadata = Mapping[str, Any] | Sequence[Mapping[str, Any]]

running: ContextVar["InvocationState | None"] = ContextVar("kg.capture.running", default=None)


class Event(NamedTuple):
    """What `apply_derivation_rule` reacts to."""

    kind: Literal["write", "end"]
    inputs: Mapping[str, Any]
    """What the invocation received, by port."""
    void: bool
    """Whether the invocation has written nothing before this event."""
    port: str = ""
    data: Any = None


class ProvenanceType:
    """Describes the outputs of one instance of a component, and says what they derive from.

    An output derives from the inputs of its invocation, the past flow, and the state entries that it depends on.
    Public class attributes are options, which `Run.trace` and the configuration can set.
    """

    def __init__(self) -> None:
        self._namespaces: dict[str, str] = {}
        self._state: dict[Hashable, tuple[str, ...]] = {}
        self._past: deque[list[tuple[str, str]]] = deque()

    def make_unique_id(self, data: Any, port: str) -> str:
        """Return the id of an output. It must be unique among all runs."""
        return this.new_id()

    def extract_data_source_id(self, data: Any, port: str) -> str | None:
        """Return the id that an input from outside this process carries, if any."""
        return None

    def extract_item_metadata(self, data: Any, port: str) -> Metadata:
        """Return the granules of an output, each a mapping of terms to values."""
        if isinstance(data, int | float) or (isinstance(data, str) and len(data) <= 200):
            return [{"value": data}]
        return []

    def apply_derivation_rule(self, event: Event) -> None:
        """Decide what outputs derive from. It is called before each write and at the end of each invocation."""
        if event.kind == "end":
            self.ignore_past_flow()

    def add_namespace_prefix(self, prefix: str, namespace: str) -> None:
        """Let metadata use terms such as `prefix:name`."""
        self._namespaces[prefix] = namespace

    def update_prov_state(
        self, lookup: Hashable, data: Any = None, *, port: str | None = None, dep: Iterable[Hashable] = (), **about: Any
    ) -> None:
        """Keep Data in the State Collection under a lookup tag.

        It is the input at `port`, or `data` if that is known Data and nothing else is said. Otherwise it is new Data,
        derived from the present inputs and the entries in `dep`, and described by `about` as in `write`.
        """
        if invocation := self._invocation():
            invocation.keep(lookup, data, port, dep, about)

    def depend_on(self, *lookups: Hashable) -> None:
        """Derive the next output from these entries of the State Collection. Unknown tags are passed over."""
        if invocation := self._invocation():
            invocation.lookups += lookups

    def ignore_inputs(self, *ports: str) -> None:
        """Do not derive the next output from the present inputs at these ports, or at any port if none is named."""
        if invocation := self._invocation():
            invocation.ignored.update(ports or invocation.values)

    def ignore_past_flow(self, keep: int = 0) -> None:
        """Forget the inputs of all but the last `keep` ended invocations. At an end event, that one has ended."""
        invocation = self._invocation()
        if invocation and invocation.ended:
            invocation.retained = keep > 0
            keep = max(keep - 1, 0)
        while len(self._past) > keep:
            self._past.popleft()

    def discard_state(self, *lookups: Hashable) -> None:
        """Drop these entries of the State Collection; with none named, drop every entry and the past flow."""
        for lookup in lookups:
            self._state.pop(lookup, None)
        if not lookups:
            self._state.clear()
            self.ignore_past_flow()

    def write(self, port: str, data: Value, **about: Any) -> Value:
        """Record an output, and return it. Returning or yielding it afterwards does not record it again.

        `about` may hold `metadata`, `location`, `format`, `annotations`, `message`, `error`, `dep` (lookup tags),
        `ignore_inputs`, and `lookup` (a tag under which the State Collection keeps the output).
        """
        if invocation := self._invocation():
            invocation.write(port, data, about)
            invocation.emit()
        return data

    def _invocation(self) -> "InvocationState | None":
        invocation = running.get()
        return invocation if invocation and invocation.type is self else None

    def _problem(self) -> str:
        """Say what is wrong with the options, if anything."""
        return ""


class InvocationState(ABC):
    """The part of a running Invocation that its Provenance Type reads and steers."""

    def __init__(self, provenance_type: ProvenanceType, component_name: str) -> None:
        self.type, self.component_name = provenance_type, component_name
        self.values: dict[str, Any] = {}
        self.flow: list[tuple[str, str]] = []
        self.lookups: list[Hashable] = []
        self.ignored: set[str] = set()
        self.void, self.ended, self.retained = True, False, True
        self.drained = False
        """Whether the stream that it reads has ended, so that what it writes is no answer to its last input."""
        self.about: Mapping[str, Any] = {}
        """What the user's code says of the output that is being written."""

    @abstractmethod
    def remark(self, message: str) -> None: ...

    @abstractmethod
    def write(self, port: str, data: Any, about: Mapping[str, Any]) -> object: ...

    @abstractmethod
    def keep(
        self, lookup: Hashable, data: Any, port: str | None, dep: Iterable[Hashable], about: Mapping[str, Any]
    ) -> None: ...

    @abstractmethod
    def emit(self) -> None: ...


def current() -> ProvenanceType:
    """Return the Provenance Type of the running component. In untraced code it is one that records nothing."""
    invocation = running.get()
    return invocation.type if invocation else ProvenanceType()
