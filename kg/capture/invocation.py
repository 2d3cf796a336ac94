"""Records what one Invocation read and wrote, and writes the documents that say so."""

import os
import time
import traceback
from collections.abc import Hashable, Iterable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

from kg.api.traces import STATE_PORT, Derivation, LineageDocument, Stream
from kg.capture import provenance_type
from kg.capture.component import Instance
from kg.capture.origins import DataOrigin, find, registry
from kg.capture.process import this, warn_once
from kg.capture.provenance_type import Event, InvocationState, Metadata
from kg.rdf.locations import normalise

_CONTROLS = frozenset(
    {"metadata", "location", "format", "annotations", "message", "error", "dep", "ignore_inputs", "lookup"}
)
Dependency = tuple[str, str, str]
"""The port, the id of the Data, and its lookup tag if it comes from the state."""

running = cast("ContextVar[Invocation | None]", provenance_type.running)


class Invocation(InvocationState):
    """Records one call of a component. No method raises: a fault is logged, and the computation goes on."""

    def __init__(self, instance: Instance, parameters: dict[str, Any]) -> None:
        super().__init__(instance.type, instance.component.name)
        self.instance, self.component = instance, instance.component
        self.parameters = parameters
        self.nested: list[tuple[str, str]] = []
        """What traced components, called from within this one, have returned since its last write."""
        self.written: dict[int, tuple[Any, DataOrigin]] = {}
        """Explicit writes that may yet be returned or yielded."""
        self.reader: Any = None
        """Told of each item that a traced generator gives to this invocation, if that may begin a new one."""
        self._id, self._index, self._start = this.new_id(), next(instance.numbers), time.time()
        self._streams: list[Stream] = []
        self._errors = self._message = ""
        self._emitted = False

    def read(self, port: str, value: Any, origins: Iterable[DataOrigin]) -> None:
        self.values[port] = value
        for origin in origins:
            if origin.is_certain:
                self.flow += [(port, data) for data in origin.ids]
                self.instance.connect(origin, port)
            else:
                doubt = f"{port} of {self.component.name} may be an output of {origin.component}, or only equal one"
                self._message = f"lineage may be incomplete: {doubt}"
                warn_once(doubt, f"No link is recorded. To follow it, trace {origin.component} with tagged=True.")

    def source_of(self, value: Any, port: str) -> list[DataOrigin]:
        """Ask the Provenance Type for the origins of an input that no component of this process gave."""
        if not self.instance.reads_ids:
            return []
        items = value if type(value) in (list, tuple) else ()
        try:
            found = [self.type.extract_data_source_id(value, port)]
            if not found[0] and items and (first := self.type.extract_data_source_id(items[0], port)):
                found = [first, *(self.type.extract_data_source_id(item, port) for item in items[1:])]
        except Exception as error:  # noqa: BLE001
            self._fault("extract_data_source_id", error)
            return []
        return [DataOrigin((str(data),)) for data in found if data]

    def write(self, port: str, data: Any, about: Mapping[str, Any]) -> DataOrigin:
        self.about = about
        self._rule(Event("write", self.values, self.void, port, data))
        self.void = False
        origin = DataOrigin(())
        try:
            if about.get("ignore_inputs"):
                self.ignored.update(self.values)
            past = [source for inputs in self.type._past for source in inputs]
            present = [source for source in self.flow if source[0] not in self.ignored]
            dependencies = self._dependencies(past + present + self.nested, [*self.lookups, *_tags(about.get("dep"))])
            ids = self._record(port, data, about, dependencies, about.get("lookup"))
            origin = DataOrigin(ids, self.component.configuration.run_id, self.component.name, port)
            registry.put(data, origin, self.values.values())
        except Exception as error:  # noqa: BLE001
            self._fault("recording an output", error)
        self.lookups, self.ignored, self.nested = [], set(), []
        self.written = {id(data): (data, origin)}
        return origin

    def keep(
        self, lookup: Hashable, data: Any, port: str | None, dep: Iterable[Hashable], about: Mapping[str, Any]
    ) -> None:
        try:
            if port is not None:
                self.type._state[lookup] = tuple(source for at, source in self.flow if at == port)
            elif not dep and not about and (origins := self._origins_of(data)):
                self.type._state[lookup] = origins
            else:
                flow = [] if about.get("ignore_inputs") else self.flow
                self._record(STATE_PORT, data, about, self._dependencies(flow, _tags(dep)), lookup)
        except Exception as error:  # noqa: BLE001
            self._fault("update_prov_state", error)

    def remark(self, message: str) -> None:
        self._message = message

    def end(self, failure: BaseException | None = None) -> None:
        self.ended = True
        self._rule(Event("end", self.values, self.void))
        if self.retained:
            self.type._past.append(self.flow)
        if failure is not None:
            self._errors += "".join(traceback.format_exception_only(failure)).strip()
        self.emit()

    def emit(self) -> None:
        """Hand what has happened since the last document to the writer."""
        component, instance = self.component, self.instance
        closes = self.ended and (self._emitted or not component.selectivity)
        if not (self._streams or self._errors or closes):
            return
        streams, self._streams, self._emitted = self._streams, [], True
        document = LineageDocument(
            run_id=component.configuration.run_id,
            iteration_id=self._id,
            iteration_index=self._index,
            component=component.name,
            instance_id=instance.id,
            worker=this.worker,
            pid=this.pid,
            mapping=component.configuration.mapping,
            cluster=component.cluster,
            start_time=self._start,
            end_time=time.time() if self.ended else "",
            parameters=self.parameters,
            errors=self._errors,
            message=self._message,
            derivation_ids=[Derivation(data=data, port=port) for port, data in dict.fromkeys(self.flow)],
            streams=streams,
            ns=component.configuration.namespaces | self.type._namespaces,
        )
        instance.writer.append(document)

    def _origins_of(self, data: Any) -> tuple[str, ...]:
        if data is None:
            return ()
        given = tuple(source for port, source in self.flow if self.values.get(port) is data)
        return given or tuple(source for origin in find(data, 0)[1] for source in origin.ids)

    def _dependencies(self, flow: Iterable[tuple[str, str]], lookups: Iterable[Hashable]) -> list[Dependency]:
        found = {data: (port, data, "") for port, data in flow}
        for lookup in lookups:
            for data in self.type._state.get(lookup, ()):
                found.setdefault(data, (STATE_PORT, data, str(lookup)))
        return list(found.values())

    def _record(
        self, port: str, data: Any, about: Mapping[str, Any], dependencies: list[Dependency], lookup: Hashable
    ) -> tuple[str, ...]:
        """Record new Data, and return its id; or, if selectivity skips it, the ids of its sources."""
        granules = self._granules(port, data, about)
        if error := about.get("error"):
            self._errors += f"{error}\n"
        self._message = str(about.get("message") or self._message)
        selectivity, transfer = self.component.selectivity, self.component.transfer
        wanted = transfer if transfer and port != STATE_PORT and transfer.selects(granules) else None
        if selectivity and port != STATE_PORT and not (wanted or error or selectivity.selects(granules)):
            ids = tuple(source for _, source, _ in dependencies)
        else:
            ids = (self._new_id(port, data),)
            stream = Stream(
                id=ids[0],
                port=port,
                content=granules,
                location=_locations(about.get("location"), data),
                format=str(about.get("format") or ""),
                size=_size(data),
                annotations=about.get("annotations") or [],
                lookup_term="" if lookup is None else str(lookup),
                derivation_ids=[
                    Derivation(data=source, port=at, lookup_term=tag)
                    for at, source, tag in dependencies
                    if source != ids[0]
                ],
                transfer=bool(wanted),
                destination=wanted.destination if wanted else "",
            )
            self._streams.append(stream)
        if lookup is not None:
            self.type._state[lookup] = ids
        return ids

    def _granules(self, port: str, data: Any, about: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Combine the type's metadata with the user's: a mapping joins each granule, and a list adds granules."""
        try:
            granules = _listed(self.type.extract_item_metadata(data, port)) if data is not None else []
        except Exception as error:  # noqa: BLE001
            self._fault("extract_item_metadata", error)
            granules = []
        if not about:
            return granules
        added = about.get("metadata") or {}
        terms = {term: value for term, value in about.items() if term not in _CONTROLS}
        if isinstance(added, Mapping):
            terms.update(added)
        elif isinstance(added, list | tuple) and all(isinstance(granule, Mapping) for granule in added):
            granules += _listed(added)
        else:
            terms["metadata"] = added
        return [granule | terms for granule in granules or [{}]] if terms else granules

    def _new_id(self, port: str, data: Any) -> str:
        try:
            return str((port != STATE_PORT and self.type.make_unique_id(data, port)) or this.new_id())
        except Exception as error:  # noqa: BLE001
            self._fault("make_unique_id", error)
            return this.new_id()

    def _rule(self, event: Event) -> None:
        try:
            self.type.apply_derivation_rule(event)
        except Exception as error:  # noqa: BLE001
            self._fault("apply_derivation_rule", error)

    def _fault(self, step: str, error: Exception) -> None:
        self._message = f"lineage may be incomplete: {step} failed with {error!r}"
        warn_once(f"{step} failed for {self.component.name}", repr(error))


def _listed(metadata: Metadata | None) -> list[dict[str, Any]]:
    if not metadata:
        return []
    return [dict(metadata)] if isinstance(metadata, Mapping) else [dict(granule) for granule in metadata]


def _tags(dep: Any) -> list[Hashable]:
    return [dep] if isinstance(dep, str) else list(dep or ())


def _locations(given: Any, data: Any) -> str | list[str]:
    if not given:
        return normalise(data) if isinstance(data, Path) and data.exists() else ""
    places = [given] if isinstance(given, str | os.PathLike) else given
    here = f"file://{this.worker}/"
    return [normalise(os.fspath(place).replace(here, "file:///", 1)) for place in places]


def _size(data: Any) -> int | None:
    if isinstance(data, bytes | bytearray):
        return len(data)
    return data.nbytes if type(data).__name__ == "ndarray" else None
