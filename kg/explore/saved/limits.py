"""Applies the parameter `limit` to a query's rows, after they are sorted, and tells whether it left any out."""

from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from kg.backend.sparql_text import tokens
from kg.model.errors import BadInput

Use = Literal["unnamed", "last", "within"]
"""Whether the query never names `$limit`, ends with `LIMIT $limit`, or limits some part of itself by it."""


class Limit(NamedTuple):
    rows: int
    use: Use

    @property
    def asked(self) -> int:
        """The number that the query gets. One row more shows whether there are more."""
        return self.rows + (self.use == "last")

    def cut(self, content: bytes) -> tuple[bytes, bool]:
        """Cut SPARQL JSON results, and tell whether there may be more."""
        whole = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        if "results" not in whole:
            return content, False
        rows = msgspec.json.decode(whole["results"], type=dict[str, list[msgspec.Raw]])["bindings"]
        if self.use == "within" or len(rows) <= self.rows:
            return content, self.use == "within" and len(rows) >= self.rows
        return msgspec.json.encode({"head": whole["head"], "results": {"bindings": rows[: self.rows]}}), True


def use_of_limit(text: str) -> Use | None:
    """Tell how `limit` bears on a query's rows. It does not where the query uses it as any other value."""
    words = [word.upper() if word.isalpha() else word for word in tokens(text)]
    form = next((word for word in words if word in ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE")), "SELECT")
    before = [first for first, second in pairwise(words) if second == "$limit"]
    if form != "SELECT":
        if not before:
            raise BadInput(f"`limit` cuts the rows of a SELECT, and this is {form}", "Leave it out.")
        return None
    if not before:
        return "unnamed"
    if before == ["LIMIT"] and "}" not in words[words.index("$limit") :]:
        return "last"
    return "within" if {"LIMIT", ","}.intersection(before) else None
