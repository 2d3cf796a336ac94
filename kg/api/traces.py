"""Workflow traces: dispel4py's wire format, with the few fields that the rest of S-PROV needs.

A trace is a series of JSON documents, told apart by `type`. A request holds an array of them, and a file one to a
line. The key of a field is its name in camel case, unless `name=` gives another. Unknown keys are ignored, and a key
whose value is null counts as absent. Documents add up, in any order and however often repeated.

A time is ISO 8601 text, with a space or a T and in UTC unless it has a zone, or a number of seconds since 1970.
A term is a plain name, `prefix:name` with a prefix of `ns` or a well-known one, or an IRI.
"""

from typing import Any, TypeAlias

from msgspec import Struct, field

Time: TypeAlias = str | float
STATE_PORT = "_d4p_state"
"""The port of Data that goes to the State Collection alone, and of a derivation from Data that is kept there."""


class _Record(Struct, rename="camel", omit_defaults=True, kw_only=True):
    pass


class ComponentSource(_Record, kw_only=True):
    """A Component, and the Program that it runs."""

    function_name: str = ""
    """The function or class that does the work."""
    code: str = ""
    """Its source."""
    type: str | list[str] = ""
    """The names of its Provenance Types."""
    cluster: str = field(default="", name="prov_cluster")
    """A term: its semantic cluster."""
    in_ports: list[str] = []
    out_ports: list[str] = []
    part_of: str = ""
    """The name of the sub-workflow that holds it, with `/` between levels. Empty for the workflow itself."""


class Connection(_Record, kw_only=True):
    """A Channel, from a port of one Component to a port of another."""

    source: str
    target: str
    source_port: str = "output"
    target_port: str = "input"


class RunInput(_Record, kw_only=True):
    """Something that the run as a whole was given."""

    url: str = ""
    name: str = ""


class RunDocument(_Record, tag_field="type", tag="workflow_run", kw_only=True):
    """A WFExecution. Send it at the start, and again, whole or in part, as more is known and at the end."""

    run_id: str = ""
    """Unique among all runs. `_id` stands in for it."""
    id: str = field(default="", name="_id")
    username: str = ""
    description: str = ""
    workflow_id: str | int = ""
    workflow_name: str = ""
    workflow_type: str = ""
    """A term: the kind of workflow. `prov:type` stands in for it."""
    prov_type: str = field(default="", name="prov:type")
    session_id: str | int = ""
    system_id: str | int = field(default="", name="system_id")
    """With `sessionId`, how the system that launched the run knows it."""
    mapping: str = ""
    """The execution mode, such as `simple`, `multiprocessing` or `dask`."""
    start_time: Time = ""
    end_time: Time = ""
    status: str = ""
    """`active`, `completed`, `failed` or `aborted`. Nothing reopens a run that has ended."""
    errors: str = ""
    """Why the run failed."""
    ns: dict[str, str] = {}
    """Namespaces by prefix, for the terms of this document and of the run's lineage documents."""
    source: dict[str, ComponentSource] = {}
    """The Components, by the name that `actedOnBehalfOf` uses."""
    connections: list[Connection] = []
    input: list[RunInput] | dict[str, Any] = []
    """A list of files, or a mapping of parameters."""


class Derivation(_Record, kw_only=True):
    """Data that an output depends on. It is a StateDerivation if `port` is `STATE_PORT`, else a FlowDerivation."""

    data: str = field(default="", name="DerivedFromDatasetID")
    """The `id` of the Data, from this run or any other. A URL or an absolute path names that Dataset."""
    port: str = ""
    """The port that it came in by."""
    lookup_term: Any = field(default="", name="lookupterm")
    """The tag under which the State Collection keeps it. dispel4py allows a number."""


class Stream(_Record, kw_only=True):
    """One piece of Data that an Invocation gave."""

    id: str
    """Unique among all runs, so that an id found in a file links two workflows."""
    port: str = ""
    content: list[Any] | dict[str, Any] = []
    """The DataGranules, each a mapping of terms to values. A list is several values; anything deeper is JSON."""
    location: str | list[str] = ""
    """Where it is stored, as a URL or an absolute path. That Dataset is then an output of the Invocation."""
    format: str = ""
    size: int | None = None
    """In bytes."""
    annotations: dict[str, Any] | list[Any] = []
    """A mapping, or a list of `{"key": ..., "val": ...}` or of remarks."""
    lookup_term: Any = field(default="", name="lookupterm")
    """If given, the instance's State Collection keeps the Data under this tag."""
    derivation_ids: list[Derivation] | None = None
    """What this Data alone depends on, in place of the document's `derivationIds`."""
    transfer: bool = field(default=False, name="s-prov:immediateAccess")
    """Whether a transfer rule asks for it, which raises the event `transfer.requested`."""
    destination: str = field(default="", name="s-prov:first-known-destination")
    """Where the rule wants it."""


class LineageDocument(_Record, tag_field="type", tag="lineage", kw_only=True):
    """An Invocation, or one write of it: those with the same `iterationId` add up."""

    run_id: str
    iteration_id: str = ""
    """Names the Invocation within its run. `_id` stands in for it."""
    id: str = field(default="", name="_id")
    iteration_index: int | None = None
    """Its place among the Invocations of its instance."""
    component: str = field(default="", name="actedOnBehalfOf")
    """The Component's name in the run. `name` stands in for it."""
    name: str = ""
    instance_id: str = ""
    """Names the ComponentInstance within its run."""
    worker: str = ""
    pid: str | int = ""
    mapping: str = ""
    username: str = ""
    cluster: str = field(default="", name="prov_cluster")
    """A term: the Component's semantic cluster. The Component's own name means none."""
    start_time: Time = ""
    end_time: Time = ""
    parameters: dict[str, Any] | list[Any] = {}
    """All the parameters in force. Where they differ from those that the instance had before, that is a Change."""
    annotations: dict[str, Any] | list[Any] = {}
    errors: str = ""
    """What went wrong. Any text here makes the Invocation a failed one."""
    message: str = ""
    """A remark that is no error."""
    derivation_ids: list[Derivation] = []
    """What the Invocation used, and so what each of `streams` depends on."""
    streams: list[Stream] = []
    ns: dict[str, str] = {}
    """Namespaces by prefix. Give those that this document uses if it may arrive before the run's."""


Trace: TypeAlias = RunDocument | LineageDocument


class Inserted(Struct):
    documents: int
    warnings: list[str]
    success: bool = True
