"""Asks for suggested terms, and accepts or dismisses them."""

from kg.api import suggestions as api
from kg.client.connection import Connection, DatasetName
from kg.client.transport import Request


class Suggestions(Connection):
    def suggest(self, dataset: DatasetName, *, column: str | None = None, limit: int = 3) -> api.Suggestions:
        """Suggest up to `limit` terms for a Dataset and for each of its columns, or for one column, best first."""
        asked = {"dataset": self._name(dataset), "column": column, "limit": limit}
        return self._transport.get("/api/suggestions", api.Suggestions, **asked)

    def accept_term(
        self, dataset: DatasetName, term: str, *, column: str | None = None, namesakes: bool = False
    ) -> api.Reviewed:
        """Give a term to a Dataset or a column and, with `namesakes`, to all others of its name."""
        return self._review(dataset, term, column, "accept", namesakes)

    def dismiss_term(
        self, dataset: DatasetName, term: str, *, column: str | None = None, namesakes: bool = False
    ) -> api.Reviewed:
        """Stop a term from being suggested for a Dataset or a column."""
        return self._review(dataset, term, column, "dismiss", namesakes)

    def restore_term(
        self, dataset: DatasetName, term: str, *, column: str | None = None, namesakes: bool = False
    ) -> api.Reviewed:
        """Let a dismissed term be suggested again."""
        return self._review(dataset, term, column, "restore", namesakes)

    def _review(
        self, dataset: DatasetName, term: str, column: str | None, verdict: api.Verdict, namesakes: bool
    ) -> api.Reviewed:
        body = api.Review(dataset=self._name(dataset), column=column, term=term, verdict=verdict, namesakes=namesakes)
        request = Request("POST", "/api/suggestions", json=body, repeatable=verdict != "restore")
        return self._transport.call(request, api.Reviewed)
