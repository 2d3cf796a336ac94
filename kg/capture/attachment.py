"""Attaches Provenance Types to functions and classes from outside."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from kg.capture.call import ArgumentPorts, TracedCall, as_parameter, inline
from kg.capture.component import Component, Instance
from kg.capture.invocation import running
from kg.capture.origins import Tagged
from kg.model.errors import BadInput

_PROCESSING_METHODS = ("process", "_process", "__call__")
_instances: dict[str, Instance] = {}
"""A function is sent to a worker with every task, yet is one instance there."""
_classes: dict[str, type] = {}


class TracedFunction:
    def __init__(self, function: Callable[..., Any], component: Component) -> None:
        functools.update_wrapper(self, function, updated=())
        self.__name__ = getattr(function, "__name__", component.name)
        self._function, self._component, self._signature = function, component, ArgumentPorts(function)
        self._instance = _instances.get(component.key) or _instances.setdefault(component.key, Instance(component))
        if isinstance(function, FunctionType):
            self._untraced = _copy(function, f"{function.__qualname__}._untraced")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = TracedCall(self._instance, self._signature.defaults.copy())
        return call.run(self._function, self._signature, args, kwargs)

    def __get__(self, owner: object, kind: type | None = None) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle finds a function by its name, which a decorator has given to this object.
        module = sys.modules.get(getattr(self._function, "__module__", ""))
        holder = getattr(module, self.__name__, None)
        replaced = isinstance(holder, TracedFunction) and holder._function is self._function
        return TracedFunction, (holder._untraced if holder and replaced else self._function, self._component)


def _copy(function: FunctionType, name: str) -> FunctionType:
    made = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    made.__kwdefaults__, made.__module__, made.__qualname__ = function.__kwdefaults__, function.__module__, name
    vars(made).update(vars(function))
    return made


def traced_class(original: type, component: Component) -> type:
    """Make a subclass whose processing method is traced, and whose `write` takes provenance too."""
    if component.key in _classes:
        return _classes[component.key]
    name = next((name for name in _PROCESSING_METHODS if any(name in vars(k) for k in original.__mro__)), None)
    if name is None:
        raise BadInput(f"{original.__name__} has no method to trace", f"Give it {' or '.join(_PROCESSING_METHODS)}.")

    def reduce(element: object, protocol: int) -> Any:
        # Pickle would find the untraced class under this one's name.
        if type(element) is _classes[component.key]:
            return _blank, (original, component), element.__getstate__()
        return object.__reduce_ex__(element, protocol)

    members: dict[str, Any] = {
        "__module__": original.__module__,
        "__doc__": original.__doc__,
        "__reduce_ex__": reduce,
        name: _processing(original, name, component),
    }
    if inspect.isfunction(getattr(original, "postprocess", None)):
        members["postprocess"] = _processing(original, "postprocess", component)
    if callable(getattr(original, "write", None)):
        members["write"] = _writing(original, component)
    return _classes.setdefault(component.key, type(original)(original.__name__, (original,), members))


def _blank(original: type, component: Component) -> object:
    return object.__new__(traced_class(original, component))


def _processing(original: type, name: str, component: Component) -> Callable[..., Any]:
    method = getattr(original, name)
    # A static or class method is not given the object.
    is_bound = not isinstance(inspect.getattr_static(original, name), staticmethod | classmethod)
    signature = ArgumentPorts(method, skip=int(is_bound))
    settings = [name for name in inspect.signature(original.__init__).parameters if name != "self"]  # type: ignore[misc]

    @functools.wraps(method)
    def process(element: Any, *args: Any, **kwargs: Any) -> Any:
        own = vars(element)
        instance = own.get("_kg_instance") or own.setdefault("_kg_instance", Instance(component))
        declared = own["parameters"] if type(own.get("parameters")) is dict else {}
        parameters: dict[str, Any] = {}
        for setting, value in ({name: own[name] for name in settings if name in own} | declared).items():
            parameters |= as_parameter(str(setting), value)
        call = TracedCall(instance, parameters, own.get("outputconnections") or ())
        return call.run(MethodType(method, element) if is_bound else method, signature, args, kwargs)

    return process


def _writing(original: Any, component: Component) -> Callable[..., Any]:
    native = original.write
    takes = inspect.signature(native).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values())
    leading = [name for name, p in takes.items() if p.kind is p.POSITIONAL_OR_KEYWORD and p.default is p.empty][1:3]

    @functools.wraps(native)
    def write(element: Any, *args: Any, **kwargs: Any) -> Any:
        for name in leading[len(args) :]:
            if name not in kwargs:
                break
            args = (*args, kwargs.pop(name))
        passed = {name: kwargs.pop(name) for name in takes.keys() & kwargs.keys()}
        invocation = running.get()
        if args and invocation and invocation.instance is vars(element).get("_kg_instance"):
            data, about = inline(args[-1])
            controls = {name: value for name, value in passed.items() if name in ("metadata", "location", "format")}
            origin = invocation.write(str(args[0]) if args[1:] else "output", data, {**about, **controls, **kwargs})
            invocation.emit()
            args = (*args[:-1], Tagged(data, (origin,)) if component.tagged else data)
        return native(element, *args, **passed, **(kwargs if takes_any else {}))

    return write


def forget(run_id: str) -> None:
    """Drop the instances of a run that has ended."""
    for key, instance in list(_instances.items()):
        if instance.component.configuration.run_id == run_id:
            _instances.pop(key, None)
