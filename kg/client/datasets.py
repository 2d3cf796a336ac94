"""Finds Datasets by search, similarity and joins, and describes their profiles, groups, usage and versions."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from kg.api import related as api
from kg.api.access import Interactions, UsedDatasets
from kg.api.filters import Match
from kg.api.loading import LoadPlan
from kg.api.partitions import Partitions
from kg.api.personal import PersonalColumns
from kg.api.profile import DatasetProfile, Diff, Groupings, GroupProfile, StableMark, VersionEntry, Versions
from kg.api.related import Clusters, JoinPath, SimilarDatasets
from kg.api.search import Hits, SearchSparql, Subgraph
from kg.api.sql_context import SqlContext
from kg.client.connection import Connection, DatasetName, listed
from kg.client.transport import Request
from kg.model.errors import BadInput

if TYPE_CHECKING:
    import pyarrow as pa


class Datasets(Connection):
    def show(self, dataset: DatasetName) -> DatasetProfile:
        """Return the profile of a Dataset, named by IRI, file path or `kg:path`."""
        return self._transport.get("/api/dataset", DatasetProfile, dataset=self._name(dataset))

    def load(
        self,
        dataset: DatasetName,
        *,
        columns: str | Iterable[str] | None = None,
        since: date | str | None = None,
        limit: int | None = None,
    ) -> "pa.Table":
        """Read a Dataset's rows as the crawler read them, in this process and with your own credentials.

        `since` is the day of the first partition to read, and `limit` the most rows. The oldest come first.
        """
        from kg.ingest.load.rows import load_rows

        if limit is not None and (not isinstance(limit, int) or limit < 0):
            raise BadInput(f"{limit!r} is no number of rows", "Give `limit` as 0 or more.")
        try:
            day = None if since is None else datetime.fromisoformat(str(since)).date().isoformat()
        except ValueError:
            raise BadInput(f"{since!r} is not a date", "Write `since` as 2030-01-31.") from None
        plan = self._transport.get("/api/dataset/files", LoadPlan, dataset=self._name(dataset), since=day)
        for warning in plan.warnings:
            warnings.warn(warning, stacklevel=2)
        return load_rows(plan, None if columns is None else listed(columns), limit)

    def personal_data(self, *, catalog: str | None = None) -> PersonalColumns:
        """List every personal or suspected column by Catalog, with its category, its evidence and where it flows."""
        return self._transport.get("/api/personal", PersonalColumns, catalog=catalog)

    def group(self, by: str, *, limit: int = 100, members: int = 100) -> Groupings:
        """Group Datasets by a property, by `tag` or by `facet:KEY`, with equivalent tags merged."""
        return self._transport.get("/api/groups", Groupings, by=by, limit=limit, members=members)

    def keep_grouping(self, by: str) -> list[str]:
        """Keep the groups by something in the graph, where they stay current. Return what all kept ones are by."""
        return self._transport.call(Request("PUT", "/api/groups/kept", {"by": by}), list[str])

    def drop_grouping(self, by: str) -> list[str]:
        """Take kept groups out of the graph. Return what the others are by."""
        return self._transport.call(Request("DELETE", "/api/groups/kept", {"by": by}), list[str])

    def show_group(self, by: str, value: str) -> GroupProfile:
        """Describe a group: by `type`, `project`, `area`, a stored `grouping`, or anything that `group` takes."""
        return self._transport.get("/api/groups/profile", GroupProfile, by=by, value=value)

    def most_used(self, *, days: float | None = None, limit: int = 20) -> UsedDatasets:
        """List the Datasets that were viewed most, and then changed most."""
        return self._transport.get("/api/usage", UsedDatasets, days=days, limit=limit)

    def usage_history(self, user: str | None = None, *, days: float | None = None, limit: int = 100) -> Interactions:
        """List what a user did, newest first; by default the caller. Only an administrator may name another."""
        return self._transport.get("/api/usage/history", Interactions, user=user, days=days, limit=limit)

    def versions(self, dataset: DatasetName) -> Versions:
        """List a Dataset's versions, with those of its earlier places, its series and its branches."""
        return self._transport.get("/api/versions", Versions, dataset=self._name(dataset))

    def partitions(self, dataset: DatasetName, *, limit: int = 100, offset: int = 0) -> Partitions:
        """List a feed's partitions, newest first, each with its rows, size, arrival and columns."""
        name = self._name(dataset)
        return self._transport.get("/api/partitions", Partitions, dataset=name, limit=limit, offset=offset)

    def diff(self, version: DatasetName, to: DatasetName | None = None) -> Diff:
        """Compare `version` with `to`; or, given only one, with the version before it."""
        other = None if to is None else self._version(to)
        return self._transport.get("/api/diff", Diff, version=self._version(version), to=other)

    def mark_stable(self, version: DatasetName, stable: bool = True) -> VersionEntry:
        """Mark a version as one to rely on, or take the mark away."""
        mark = StableMark(version=self._version(version), stable=stable)
        return self._transport.call(Request("POST", "/api/versions/stable", json=mark), VersionEntry)


class Search(Connection):
    def search(
        self, text: str = "", *, limit: int = 10, offset: int = 0, diverse: bool = False, match: Match = "best"
    ) -> Hits:
        """Find a page of what matches words and filters, such as `"orders area:landing size>1MB"`, best first.

        A sentence, or words that nothing matches in full, gives the best partial matches, unless `match` is `"all"`.
        `diverse` gives one hit for each group of similar Datasets.
        """
        return self._transport.get(
            "/api/search", Hits, q=text, limit=limit, offset=offset, diverse=diverse, match=match
        )

    def search_sparql(self, text: str = "") -> str:
        """Translate a search into a SPARQL query whose `?entity` is every hit."""
        return self._transport.get("/api/search/sparql", SearchSparql, q=text).query

    def sql_context(self, question: str, *, limit: int = 5) -> SqlContext:
        """Find the best tables for a question, with their columns, keys, join conditions and warnings."""
        return self._transport.get("/api/sql-context", SqlContext, q=question, limit=limit)

    def search_graph(
        self, classes: Iterable[str], filters: Iterable[Mapping[str, Any]] = (), *, limit: int = 100, offset: int = 0
    ) -> Subgraph:
        """Find the nodes of some classes that pass any of the filters, and the relationships among them."""
        body = {"classes": listed(classes), "filters": list(filters), "limit": limit, "offset": offset}
        return self._transport.call(Request("POST", "/api/search", json=body), Subgraph)

    def similar(self, dataset: DatasetName, *, limit: int = 10) -> SimilarDatasets:
        """List the Datasets most like one, best first, with the columns that align."""
        return self._transport.get("/api/similar", SimilarDatasets, dataset=self._name(dataset), limit=limit)

    def clusters(self, *, threshold: float = 0.4, limit: int = 100) -> Clusters:
        """Cluster the Datasets that similarities of at least `threshold` connect, the largest cluster first."""
        return self._transport.get("/api/clusters", Clusters, threshold=threshold, limit=limit)


class Joins(Connection):
    def joins(self, dataset: DatasetName, *, limit: int = 20) -> api.Joins:
        """List the columns that join a Dataset's: foreign keys first, then by score."""
        return self._transport.get("/api/joins", api.Joins, dataset=self._name(dataset), limit=limit)

    def join_path(self, dataset: DatasetName, to: DatasetName) -> JoinPath:
        """Find the chain of joins between two Datasets that best keeps their rows, with estimates and its SQL."""
        return self._transport.get("/api/joins/path", JoinPath, dataset=self._name(dataset), to=self._name(to))
