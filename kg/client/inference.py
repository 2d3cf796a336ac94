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
        name = {"subject": self._name(subject), "column": column, "predicate": predicate, "object": _term(object)}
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
        name = {"subject": self._name(subject), "column": column, "predicate": predicate, "object": _term(object)}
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
        name = {"subject": self._name(subject), "column": column, "predicate": predicate, "object": _term(object)}
        self._transport.send(Request("DELETE", "/api/rejection", name | {"publish": publish}, repeatable=False))

    def rules(self, *, rebuild: bool = False) -> Rules:
        """Apply any change to the rule files, and list the rules. `rebuild` derives all their conclusions afresh."""
        request = Request("POST", "/api/rules/rebuild") if rebuild else Request("GET", "/api/rules")
        return self._transport.call(request, Rules)


def _term(given: str | Record | None) -> str | None:
    return None if given is None else name_of(given)
