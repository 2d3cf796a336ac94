"""Asking why, rejecting what is wrong, and grouping."""

from kg.api.explanation import ExplainedFacts, Rules
from kg.api.grouping import Groupings
from kg.client.connection import Connection, DatasetName
from kg.client.link import Request, decode


class Reasoning(Connection):
    def why(
        self,
        subject: DatasetName,
        predicate: str | None = None,
        object: str | None = None,
        *,
        column: str | None = None,
    ) -> ExplainedFacts:
        """The inferred and rejected facts of a Dataset, column or other node; with a predicate, those of any origin."""
        name = {"subject": self._name(subject), "column": column, "predicate": predicate, "object": object}
        return self._link.get("/api/why", ExplainedFacts, **name)

    def reject(self, subject: DatasetName, predicate: str, object: str, *, column: str | None = None) -> None:
        """Remove an inferred fact, and keep it from being inferred again."""
        name = {"subject": self._name(subject), "column": column, "predicate": predicate, "object": object}
        self._link.send(Request("PUT", "/api/rejection", name))

    def unreject(self, subject: DatasetName, predicate: str, object: str, *, column: str | None = None) -> None:
        """Let a rejected fact be inferred again."""
        name = {"subject": self._name(subject), "column": column, "predicate": predicate, "object": object}
        self._link.send(Request("DELETE", "/api/rejection", name, repeatable=False))

    def rules(self, *, rebuild: bool = False) -> Rules:
        """Apply any change to the rule files, and list the rules. `rebuild` derives all their conclusions afresh."""
        request = Request("POST", "/api/rules/rebuild") if rebuild else Request("GET", "/api/rules")
        return decode(self._link.send(request), Rules)

    def group(self, by: str, *, limit: int = 100, members: int = 100) -> Groupings:
        """Datasets grouped by a property, by `tag` or by `facet:KEY`, with equivalent tags merged."""
        return self._link.get("/api/groups", Groupings, by=by, limit=limit, members=members)
