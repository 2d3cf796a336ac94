"""Follows one call of the user's code: its arguments, and what it returns, yields or raises."""

import inspect
import os
from collections.abc import Callable, Generator, Mapping
from types import GeneratorType
from typing import Any

from kg.capture.component import Instance
from kg.capture.invocation import Invocation, running
from kg.capture.origins import DataOrigin, Tagged, find, registry
from kg.capture.process import warn_once

_SCALARS = (bool, int, float, type(None))


def as_parameter(name: str, value: Any) -> dict[str, Any]:
    """Return a value as a parameter if it is small and plain enough to record."""
    return {name: value} if _is_plain(value, 2) else {}


def _is_plain(value: Any, depth: int) -> bool:
    if isinstance(value, _SCALARS):
        return True
    if isinstance(value, str):
        return len(value) <= 1000
    if depth and type(value) in (list, tuple) and len(value) <= 16:
        return all(_is_plain(item, depth - 1) for item in value)
    return isinstance(value, os.PathLike)


class ArgumentPorts:
    """Names a function's arguments, which are its ports. `inspect`'s own binding is too slow for every call."""

    def __init__(self, function: Callable[..., Any], skip: int = 0) -> None:
        try:
            listed = list(inspect.signature(function).parameters.values())[skip:]
        except (TypeError, ValueError):
            listed = []
        self.names = [p.name for p in listed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self.defaults: dict[str, Any] = {}
        for parameter in listed:
            if parameter.default is not parameter.empty and parameter.default is not None:
                self.defaults |= as_parameter(parameter.name, parameter.default)

    def name(self, position: int) -> str:
        return self.names[position] if position < len(self.names) else f"input{position or ''}"


class TracedCall:
    def __init__(self, instance: Instance, parameters: dict[str, Any], ports: Any = None) -> None:
        """Start a call. `ports` is None for a function, and for a processing element its declared output ports."""
        self._outer = running.get()
        self._invocation = Invocation(instance.here(), parameters)
        self._ports = ports
        self._pulled: set[int] = set()
        self._given: list[tuple[str, Any, list[DataOrigin]]] = []

    def run(self, function: Callable[..., Any], signature: ArgumentPorts, args: Any, kwargs: dict[str, Any]) -> Any:
        token = running.set(self._invocation)
        try:
            args = [self._take(signature.name(at), value, len(args)) for at, value in enumerate(args)]
            kwargs = {name: self._take(name, value, 0) for name, value in kwargs.items()}
            result = function(*args, **kwargs)
            if type(result) is GeneratorType:
                return self._trace_generator(result)
            if inspect.iscoroutine(result):
                return self._await(result)
            return self._finish(result)
        except BaseException as failure:
            self._invocation.end(failure)
            raise
        finally:
            running.reset(token)

    def _take(self, name: str, value: Any, positional: int) -> Any:
        """Note an argument as an input or a parameter, and give it back without its tags."""
        invocation = self._invocation
        try:
            if self._ports is not None and positional == 1 and type(value) is dict and name == "inputs":
                plain = {port: self._read(str(port), item)[0] for port, item in value.items()}
                return value if all(plain[port] is item for port, item in value.items()) else plain
            value, known = (None, False) if value is None else self._read(name, value)
            if not known and self._ports is None:
                invocation.parameters.pop(name, None)
                invocation.parameters |= as_parameter(name, value)
        except Exception as error:  # noqa: BLE001
            warn_once(f"cannot trace the argument {name} of {invocation.component.name}", repr(error))
        return value

    def _read(self, port: str, value: Any) -> tuple[Any, bool]:
        value, origins = find(value)
        if not any(origin.is_certain for origin in origins):
            origins = self._invocation.source_of(value, port) or origins
        if type(value) is not GeneratorType:
            self._invocation.read(port, value, origins)
            self._given.append((port, value, origins))
        return value, any(origin.is_certain for origin in origins)

    def _finish(self, result: Any) -> Any:
        if self._ports and type(result) is dict and result and all(port in self._ports for port in result):
            given = {port: self._give(value, port)[0] for port, value in result.items()}
            result = result if all(given[port] is value for port, value in result.items()) else given
        elif result is not None:
            result, origin = self._give(result)
            if self._outer:
                self._outer.nested += [(self._invocation.component.name, data) for data in origin.ids]
        self._invocation.end()
        return result

    def _give(self, result: Any, port: str = "output") -> tuple[Any, DataOrigin]:
        invocation = self._invocation
        result, about = inline(result)
        if type(result) is Tagged:
            invocation.nested += [(origin.component, data) for origin in result._origins for data in origin.ids]
            result = result.value
        written = None if about else invocation.written.get(id(result))
        origin = written[1] if written else invocation.write(port, result, about)
        invocation.written = {}
        return (Tagged(result, (origin,)) if invocation.component.tagged else result), origin

    async def _await(self, coroutine: Any) -> Any:
        token = running.set(self._invocation)
        try:
            return self._finish(await coroutine)
        except BaseException as failure:
            self._invocation.end(failure)
            raise
        finally:
            running.reset(token)

    def _trace_generator(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        self._invocation.reader = self._pull
        resume: Callable[[Any], Any] = generator.send
        sent: Any = None
        while True:
            try:
                item, origin = self._step(resume, sent)
            except StopIteration as stop:
                if (consumer := running.get()) and consumer.reader:
                    consumer.drained = True
                return stop.value
            if consumer := running.get():
                port = self._invocation.component.name
                plain = item.value if type(item) is Tagged else item
                if consumer.reader:
                    consumer.reader(id(self), port, plain, origin)
                else:
                    consumer.read(port, plain, [origin])
                registry.note_taken(plain)
                item = plain
            try:
                resume, sent = generator.send, (yield item)
            except GeneratorExit:
                self._close(generator)
                raise
            except BaseException as thrown:  # noqa: BLE001 (it goes on to the user's generator)
                resume, sent = generator.throw, thrown

    def _step(self, resume: Callable[[Any], Any], sent: Any) -> tuple[Any, DataOrigin]:
        token = running.set(self._invocation)
        try:
            if type(sent) is Tagged or (sent is not None and not isinstance(sent, BaseException)):
                sent, origins = find(sent)
                self._pull(0, "sent", sent, *origins)
            item = resume(sent)
            given = (None, DataOrigin(())) if item is None else self._give(item)
            self._invocation.emit()
            return given
        except BaseException as failure:
            self._invocation.end(None if isinstance(failure, StopIteration) else failure)
            raise
        finally:
            running.reset(token)

    def _close(self, generator: Generator[Any, Any, Any]) -> None:
        token = running.set(self._invocation)
        try:
            generator.close()
        finally:
            self._invocation.end()
            running.reset(token)

    def _pull(self, source: int, port: str, value: Any, *origins: DataOrigin) -> None:
        """Record that a generator read an item. A second read from the same source begins a new invocation."""
        if source in self._pulled:
            ended = self._invocation
            ended.end()
            self._invocation = Invocation(ended.instance, ended.parameters)
            self._invocation.reader = self._pull
            self._pulled.clear()
            running.set(self._invocation)
            for given in self._given:
                self._invocation.read(*given)
        self._pulled.add(source)
        self._invocation.drained = False
        self._invocation.read(port, value, origins)
        # A grouping looks at the first input, which should be the item and not an argument.
        self._invocation.values = {port: value} | self._invocation.values


def inline(result: Any) -> tuple[Any, Mapping[str, Any]]:
    """Separate a result from the provenance that its function put beside it."""
    if type(result) is dict and "_d4p_prov" in result:
        about = result["_d4p_prov"]
        return result.get("_d4p_data"), about if isinstance(about, Mapping) else {}
    return result, {}
