"""A workflow's run, as it is shown."""

from msgspec import Struct
from pyoxigraph import NamedNode

from kg.rdf import iris


def run_node(run_id: str) -> NamedNode:
    return iris.named("workflow-run", run_id)


class Instance(Struct, kw_only=True):
    iri: str
    worker: str | None
    pid: int | None
    invocations: int
    changes: int
    """How often its parameters changed."""


class Component(Struct, kw_only=True):
    iri: str
    name: str
    function: str | None
    clusters: list[str]
    provenance_types: list[str]
    instances: list[Instance]
    invocations: int
    failures: int


class DataItem(Struct, kw_only=True):
    iri: str
    label: str
    component: str | None = None
    """The IRI of the Component that made it. `None` for what came from outside the run."""
    port: str | None = None
    locations: list[str] = []
    granules: list[dict[str, list[str]]] = []
    """The values of each term, as the run wrote it."""


class DataDerivation(Struct, kw_only=True):
    source: str
    target: str
    kind: str
    """`flow` or `state`."""
    port: str | None


class WorkflowRun(Struct, kw_only=True):
    iri: str
    id: str
    name: str | None
    description: str | None
    users: list[str]
    mapping: str | None
    status: str | None
    started: str | None
    ended: str | None
    components: list[Component]
    data: list[DataItem]
    """Both ends of every derivation, and outputs that have none."""
    derivations: list[DataDerivation]
    truncated: bool
    """Whether the run made more Data than is given."""
