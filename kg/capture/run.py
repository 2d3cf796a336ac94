"""Starts and ends a run of a workflow, and traces its components."""

import functools
import getpass
import inspect
import sys
import time
import traceback
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar

from kg.api.traces import ComponentSource, RunDocument, RunInput
from kg.capture import attachment
from kg.capture.component import Component, types_named
from kg.capture.configuration import ConfigurationSource, TypeAssignment, read_configuration
from kg.capture.origins import note_constants, registry
from kg.capture.patterns import SingleInvocationFlow
from kg.capture.process import this, warn_once
from kg.capture.provenance_type import ProvenanceType
from kg.capture.sender import SpoolUploader
from kg.capture.writer import close_writer, marker_of, writer_of
from kg.model.errors import BadInput

Setting = TypeVar("Setting")
_open_runs: set[str] = set()


class Run:
    """One execution of a workflow, configured by a mapping or a JSON file. Use it in a `with` statement."""

    def __init__(self, configuration: ConfigurationSource = None) -> None:
        self._configuration = settings = read_configuration(configuration)
        settings.run_id = settings.run_id or str(uuid.uuid4())
        self._process, self._names = this.token, set[str]()
        self._components: set[str] = set()
        _open_runs.add(self.id)
        writer = writer_of(settings)
        inputs = settings.inputs
        start = RunDocument(
            run_id=self.id,
            username=settings.user or _user(),
            session_id=settings.session_id,
            system_id=settings.system_id,
            description=settings.description,
            workflow_id=settings.workflow_id,
            workflow_name=settings.workflow_name or Path(sys.argv[0] if sys.argv else "").stem,
            workflow_type=settings.workflow_type,
            mapping=settings.mapping,
            start_time=time.time(),
            status="active",
            ns=settings.namespaces,
            input=inputs if isinstance(inputs, dict) else [_run_input(given) for given in inputs],
        )
        writer.append(start)
        writer.start_sending()
        if writer.sender:
            with suppress(OSError):
                marker_of(settings).touch()

    @property
    def id(self) -> str:
        return self._configuration.run_id

    def trace(
        self,
        target: Any,
        *types: type[ProvenanceType] | str,
        name: str | None = None,
        cluster: str = "",
        part_of: str = "",
        tagged: bool = False,
        **options: Any,
    ) -> Any:
        """Wrap a function, generator function, class or processing element as a component of this run.

        What the configuration says of its name, or of the name of its function or class, outranks the arguments.
        """
        program = _program(target)
        if inspect.isasyncgenfunction(program):
            raise BadInput(f"{program.__name__} is an asynchronous generator", "Trace the functions that it calls.")
        own = getattr(program, "__name__", "component").strip("<>")
        names = (name or self._free_name(own), own)
        settings = self._configuration
        assigned = _setting(settings.components, names) or TypeAssignment()
        chosen = types_named(assigned.types or types or [SingleInvocationFlow])
        options = _applicable(options, chosen) if assigned.types else options
        component = Component(
            settings,
            names[0],
            chosen,
            options | _applicable(assigned.loose_options(), chosen) | assigned.options,
            assigned.cluster or cluster,
            _setting(settings.selectivity, names),
            _setting(settings.transfers, names),
            tagged,
        )
        component.check()
        note_constants(target, program)
        traced = _attach(target, program, component)
        self._names.update(names)
        self._components.add(component.name)
        source = ComponentSource(
            function_name=own,
            code=_code(program),
            type=[kind.__name__ for kind in chosen],
            cluster=component.cluster,
            part_of=part_of,
        )
        document = RunDocument(run_id=self.id, source={component.name: source}, ns=settings.namespaces)
        writer_of(settings).append(document)
        return traced

    def flush(self) -> bool:
        """Send what has been recorded so far. False if some of it still waits in the spool."""
        sender = writer_of(self._configuration).sender
        return sender.flush() if sender else True

    def close(self, failure: BaseException | None = None) -> bool:
        """End the run and send the rest. False if some of it still waits in the spool."""
        settings = self._configuration
        if self._process != this.token or self.id not in _open_runs:
            return True
        _open_runs.remove(self.id)
        if unused := {*settings.components, *settings.selectivity, *settings.transfers} - self._names:
            warn_once(f"the configuration names {', '.join(sorted(unused))}", "no such component was traced")
        if isinstance(failure, SystemExit) and not failure.code:
            failure = None
        status = "aborted" if isinstance(failure, KeyboardInterrupt) else "failed" if failure else "completed"
        errors = "".join(traceback.format_exception_only(failure)).strip() if failure else ""
        writer_of(settings).append(RunDocument(run_id=self.id, end_time=time.time(), status=status, errors=errors))
        with suppress(OSError):
            marker_of(settings).unlink()
        attachment.forget(self.id)
        if not _open_runs:
            registry.clear()
        return close_writer(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, trace: TracebackType | None) -> None:
        self.close(failure)

    def _free_name(self, own: str) -> str:
        """Number a name that is taken, since a function that is traced twice is two components."""
        numbered = (f"{own}{number if number > 1 else ''}" for number in range(1, len(self._components) + 2))
        return next(name for name in numbered if name not in self._components)


def send_spooled(configuration: ConfigurationSource = None) -> int:
    """Send the traces that earlier runs left for this configuration's service, and count them."""
    uploader = SpoolUploader(read_configuration(configuration))
    try:
        return uploader.send_all()
    finally:
        uploader.close()


def _program(target: Any) -> Any:
    """Return the function or class whose code does the work."""
    while isinstance(target, functools.partial):
        target = target.func
    return target if inspect.isroutine(target) or hasattr(target, "__name__") else type(target)


def _attach(target: Any, program: Any, component: Component) -> Callable[..., Any] | Any:
    if isinstance(target, type):
        return attachment.traced_class(target, component)
    if type(target) is not program or not (hasattr(target, "process") or hasattr(target, "_process")):
        if not callable(target):
            raise BadInput(f"cannot trace {target!r}", "Pass a function, a class, or an object that has `process`.")
        return attachment.TracedFunction(target, component)
    try:
        target.__class__ = attachment.traced_class(program, component)
    except TypeError as error:
        raise BadInput(f"cannot trace this {program.__name__}: {error}", "Trace its class.") from error
    return target


def _applicable(options: Mapping[str, Any], types: tuple[type[ProvenanceType], ...]) -> dict[str, Any]:
    """Keep the options that these types know, for when the configuration has chosen other types than the code."""
    known = {name for kind in types for base in kind.__mro__ for name in (*vars(base), *inspect.get_annotations(base))}
    return {name: value for name, value in options.items() if name in known}


def _setting(settings: Mapping[str, Setting], names: tuple[str, str]) -> Setting | None:
    return next((settings[name] for name in names if name in settings), None)


def _run_input(given: Mapping[str, Any]) -> RunInput:
    return RunInput(url=str(given.get("url", "")), name=str(given.get("name", "")))


def _code(program: Any) -> str:
    try:
        return inspect.getsource(program)
    except (OSError, TypeError, SyntaxError):
        return ""


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return ""
