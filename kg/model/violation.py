"""One way in which a node breaks a shape."""

from msgspec import Struct


class Violation(Struct, frozen=True):
    """A result of SHACL validation. `focus`, `value` and `shape` are N-Triples terms, and `path` is a SPARQL path."""

    focus: str
    message: str
    path: str | None = None
    value: str | None = None
    severity: str = "Violation"
    constraint: str = ""
    shape: str | None = None
