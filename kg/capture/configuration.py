"""Reads the Provenance Configuration, which says what to record of a run and where, apart from its code."""

import difflib
import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from kg.model.errors import BadInput
from kg.store.finding import default_store

ConfigurationSource = Mapping[str, Any] | str | os.PathLike[str] | None

_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
    "$in": lambda value, allowed: value in allowed,
}


class OutputFilter(Struct, forbid_unknown_fields=True):
    """Selects a component's outputs by conditions on their metadata."""

    rules: dict[str, dict[str, Any]]
    destination: str = ""

    def __post_init__(self) -> None:
        for conditions in self.rules.values():
            if unknown := conditions.keys() - _TESTS.keys():
                raise ValueError(f"{min(unknown)} is none of {', '.join(_TESTS)}")
            if not isinstance(conditions.get("$in", []), list):
                raise ValueError("$in takes a list")

    def selects(self, granules: Iterable[Mapping[str, Any]]) -> bool:
        """Tell whether one granule meets every condition."""
        return any(
            all(term in granule and _meets(granule[term], conditions) for term, conditions in self.rules.items())
            for granule in granules
        )


def _meets(value: Any, conditions: Mapping[str, Any]) -> bool:
    if isinstance(value, list | tuple):
        return any(_meets(item, conditions) for item in value)
    try:
        return all(_TESTS[test](value, bound) for test, bound in conditions.items())
    except (TypeError, ValueError):
        return False


class TypeAssignment(Struct, forbid_unknown_fields=True):
    types: list[Any] | str = field(default_factory=list, name="s-prov:type")
    cluster: str = field(default="", name="s-prov:prov-cluster")
    options: dict[str, Any] = {}
    window: int | None = field(default=None, name="wlength")
    stateful_port: str | None = field(default=None, name="s-prov:stateful-port")

    def __post_init__(self) -> None:
        listed = [self.types] if isinstance(self.types, str) else self.types
        self.types = [name for kind in listed for name in (_names(kind) if isinstance(kind, str) else [kind])]

    def loose_options(self) -> dict[str, Any]:
        """Return the options that dispel4py gives beside the types, and ignores where no type uses them."""
        given = {"window": self.window, "stateful_port": self.stateful_port}
        return {name: value for name, value in given.items() if value is not None}


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",")]


class Configuration(Struct, kw_only=True):
    user: str = field(default="", name="provone:User")
    run_id: str = field(default="", name="s-prov:run-id")
    session_id: str | int = field(default="", name="s-prov:session-id")
    system_id: str | int = field(default="", name="s-prov:system-id")
    description: str = field(default="", name="s-prov:description")
    workflow_id: str | int = field(default="", name="s-prov:workflowId")
    workflow_name: str = field(default="", name="s-prov:workflowName")
    workflow_type: str = field(default="", name="s-prov:workflowType")
    inputs: list[dict[str, Any]] | dict[str, Any] = field(default_factory=list, name="s-prov:WFExecutionInputs")
    mapping: str = field(default="simple", name="s-prov:mapping")
    components: dict[str, TypeAssignment] = field(default_factory=dict, name="s-prov:componentsType")
    selectivity: dict[str, OutputFilter] = field(default_factory=dict, name="s-prov:sel-rules")
    transfers: dict[str, OutputFilter] = field(default_factory=dict, name="s-prov:transfer-rules")
    save_mode: Literal["service", "file"] = field(default="service", name="s-prov:save-mode")
    namespaces: dict[str, str] = {}
    service: str = ""
    file: str = ""
    spool: str = ""
    batch_size: Annotated[int, Meta(ge=1)] = field(default=200, name="batch-size")
    batch_seconds: Annotated[float, Meta(gt=0)] = field(default=1.0, name="batch-seconds")
    wait_seconds: Annotated[float, Meta(ge=0)] = field(default=60.0, name="wait-seconds")


def read_configuration(source: ConfigurationSource) -> Configuration:
    """Read a mapping or a JSON file, and make its paths absolute so that workers agree on them."""
    name = "the provenance configuration" if source is None or isinstance(source, Mapping) else os.fspath(source)
    remedy = "docs/capture.md lists the keys and their values."
    try:
        given = source or {} if source is None or isinstance(source, Mapping) else _read_json(Path(source))
        given = {
            key: os.fspath(value) if isinstance(value, os.PathLike) else value
            for key, value in given.items()
            if value is not None
        }
        _refuse_unknown_keys(name, given)
        if "file" in given:
            given.setdefault("s-prov:save-mode", "file")
        return _with_absolute_paths(msgspec.convert(given, Configuration))
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from error
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise BadInput(f"{name}: {error}", remedy) from error


def _read_json(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    return msgspec.json.decode(content.decode(json.detect_encoding(content)), type=dict[str, Any])


def _refuse_unknown_keys(name: str, given: Mapping[str, Any]) -> None:
    known = Configuration.__struct_encode_fields__
    for key in given:
        if key not in known:
            near = difflib.get_close_matches(str(key), known, 1, 0.5)
            remedy = f"Did you mean {near[0]!r}?" if near else f"The keys are {', '.join(known)}."
            raise BadInput(f"{name} has the unknown key {key!r}", remedy)


def _with_absolute_paths(configuration: Configuration) -> Configuration:
    service = configuration.service or os.environ.get("KG_URL") or default_store()
    is_url = service.lower().startswith(("http://", "https://"))
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    configuration.service = service.rstrip("/") if is_url else _absolute(service)
    configuration.spool = _absolute(configuration.spool or f"{state}/lake-kg/spool")
    configuration.file = _absolute(configuration.file or "traces.jsonl")
    return configuration


def _absolute(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises)
