"""Why the catalog holds a fact."""

from msgspec import Struct


class Explanation(Struct, kw_only=True):
    """Computed on demand from the rule or measure, never stored."""

    rule: str
    """The name of the rule or measure."""
    summary: str
    """What it does, in a sentence."""
    evidence: list[str]
    """The facts and figures that make it hold here, one to a line."""
