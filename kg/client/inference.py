"""Explains inferred facts, rejects wrong ones, and lists the rules."""

from kg.api.explanation import ExplainedFacts, Rules
from kg.client.connection import Connection, DatasetName, Record, name_of
from kg.client.transport import Request


class Inference(Connection):
    def why(
        self,
        subject: DatasetName,
        predicate: str | None = None,
        object: str | Record | None = None,
        *,
        column: str | None = None,
    ) -> ExplainedFacts:
        """Explain the inferred and rejected facts of a Dataset, column or other node; with a predicate, any fact."""
        name = self._fact(subject, column, predicate, object)
        return self._transport.get("/api/why", ExplainedFacts, **name)

    def reject(
        self,
        subject: DatasetName,
        predicate: str,
        object: str | Record,
        *,
        column: str | None = None,
        publish: bool = False,
    ) -> None:
        """Remove an inferred fact for good. If that would publish withheld values, `publish` must confirm it."""
        name = self._fact(subject, column, predicate, object)
        self._transport.send(Request("PUT", "/api/rejection", name | {"publish": publish}))

    def unreject(
        self,
        subject: DatasetName,
        predicate: str,
        object: str | Record,
        *,
        column: str | None = None,
        publish: bool = False,
    ) -> None:
        """Let a rejected fact be inferred again."""
        name = self._fact(subject, column, predicate, object)
        self._transport.send(Request("DELETE", "/api/rejection", name | {"publish": publish}, repeatable=False))

    def rules(self, *, rebuild: bool = False) -> Rules:
        """Apply any change to the rule files, and list the rules. `rebuild` derives all their conclusions afresh."""
        request = Request("POST", "/api/rules/rebuild") if rebuild else Request("GET", "/api/rules")
        return self._transport.call(request, Rules)

    def _fact(
        self, subject: DatasetName, column: str | None, predicate: str | None, value: str | Record | None
    ) -> dict[str, str | None]:
        term = None if value is None else name_of(value)
        return {"subject": self._name(subject), "column": column, "predicate": predicate, "object": term}
