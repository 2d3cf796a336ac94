"""Works out which Datasets the nodes of a dbt project are, and what each is made from."""

import posixpath
import re
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from kg.api.dbt import Artifacts, Node
from kg.ingest.process.sql import analyse_sql
from kg.model.errors import BadInput

BUILT = ("model", "seed", "snapshot")
_TEXT = re.compile(r"'((?:[^']|'')*+)'")
_FILES = re.compile(
    r"\s*(?:(?:read_\w+|(?:parquet|delta|iceberg)_scan|st_read)\s*\(\s*)?(\[[^\]]*\]|'(?:[^']|'')*+')", re.I
)


class LineageName(NamedTuple):
    """A Dataset as OpenLineage names it."""

    namespace: str
    name: str


class Project:
    """`folder` is where dbt ran, and so what relative paths start from."""

    def __init__(
        self, artifacts: Artifacts, namespace: str, folder: str | None, is_crawled: Callable[[LineageName], bool]
    ) -> None:
        manifest = artifacts.manifest
        self.artifacts = artifacts
        self.namespace = namespace
        self.name = manifest.metadata.project_name or "dbt"
        self.dialect = manifest.metadata.adapter_type
        self.nodes = (
            manifest.nodes | manifest.sources | manifest.exposures | manifest.metrics | manifest.semantic_models
        )
        self.warnings: list[str] = []
        own = (node for node in manifest.nodes.values() if node.unique_id.startswith(f"seed.{self.name}."))
        self._folder = folder or next((node.root_path for node in own), None)
        self._is_crawled = is_crawled
        self._parents: dict[str, list[Node]] = {}
        self.datasets: list[Node] = []
        """The nodes that are Datasets, each after those that it is made from."""
        for node in self._in_order():
            parents = (self.nodes[each] for each in node.depends_on.nodes if each in self.nodes)
            # Ephemeral models and metrics are stored nowhere, so their readers read what they read.
            found = (end for each in parents for end in ([each] if is_dataset(each) else self.parents(each)))
            self._parents[node.unique_id] = list({end.unique_id: end for end in found}.values())
            self.datasets += [node] if is_dataset(node) else []
        self._files = {node.unique_id: self._files_of(node) for node in self.datasets}

    def parents(self, node: Node) -> list[Node]:
        return self._parents[node.unique_id]

    def names(self, node: Node) -> list[LineageName]:
        """Name a node's Dataset. There are several only for a source that lists files."""
        if node.resource_type == "exposure":
            return [LineageName(self.namespace, node.unique_id)]
        return self._files[node.unique_id] or [self.table(_dotted(node, node.identifier or node.alias or node.name))]

    def aliases(self, node: Node) -> list[LineageName]:
        """List a Dataset's other names. `dbt-ol` takes a source's name for its table's, and knows of no files."""
        if node.resource_type == "exposure" or len(names := self.names(node)) > 1:
            return []
        tables = [_dotted(node, table) for table in (node.alias or node.name, node.identifier) if table]
        spelt = (name for table in tables for name in (LineageName(self.namespace, table), self.table(table)))
        return [name for name in dict.fromkeys(spelt) if name not in names]

    def table(self, name: str) -> LineageName:
        """Name a table of the warehouse. A profile may give a DuckDB file by a relative path."""
        scheme, _, path = self.namespace.partition("://")
        if scheme == "duckdb" and ":" not in path and (file := self.file(path)):
            return LineageName(f"duckdb://{file.name}", name)
        return LineageName(self.namespace, name)

    def file(self, path: str) -> LineageName | None:
        """Name a file, unless its path is relative to a folder that is not known."""
        if found := re.fullmatch(r"([A-Za-z][\w+.-]*://[^/]*)(.*)", path):
            return LineageName(found[1], found[2])
        path = posixpath.normpath(posixpath.join(self._folder or "", path))
        return LineageName("file", path) if path.startswith("/") else None

    def seed_file(self, node: Node) -> LineageName | None:
        """Find a seed's file if it is crawled. A checkout that lasts for one build is not worth a Dataset."""
        roots = (node.root_path, self._folder) if node.resource_type == "seed" else ()
        files = (self.file(posixpath.join(root, node.original_file_path or "")) for root in roots if root)
        return next((file for file in files if file and self._is_crawled(file)), None)

    def owners(self, node: Node) -> list[str]:
        """List who `meta.owner` names, or else an exposure's owner or the owner of a model's group."""
        said = meta_of(node).get("owner")
        if names := [name for name in (said if isinstance(said, list) else [said]) if name and isinstance(name, str)]:
            return names
        groups = (group for group in self.artifacts.manifest.groups.values() if group.name == node.config.group)
        if not (owner := node.owner or next((group.owner for group in groups), None)):
            return []
        emails = [owner.email] if isinstance(owner.email, str) else owner.email or []
        return [f"{owner.name} <{email}>" if owner.name else email for email in emails] or [
            name for name in [owner.name] if name
        ]

    def with_full_paths(self, sql: str) -> str:
        """Spell out the relative paths of the files that some SQL reads."""
        for path in analyse_sql(sql, self.dialect).inputs if self.dialect == "duckdb" else ():
            if not path.startswith("/") and "://" not in path and (file := self.file(path)):
                sql = sql.replace(_literal(path), _literal(file.name))
        return sql

    def tests(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.resource_type == "test"]

    def tested(self, test: Node) -> list[Node]:
        """List what a test is about: the node that it is written under, or else all that it reads."""
        read = [self.nodes[each] for each in test.depends_on.nodes if each in self.nodes]
        call = str(test.test_metadata.kwargs.get("model")) if test.test_metadata else ""
        own = [node for node in read if node.unique_id == test.attached_node]
        own = own or [node for node in read if [node.source_name, node.name] == _TEXT.findall(call)]
        return [node for node in own or read if is_dataset(node)]

    def foreign_keys(self) -> Iterator[tuple[Node, str, Node, str]]:
        """Yield the table and the column of each `relationships` test, with those that they point to."""
        for test in self.nodes.values():
            if not test.test_metadata or test.test_metadata.name not in ("relationships", "relationships_where"):
                continue
            column, key = column_of(test), test.test_metadata.kwargs.get("field")
            if len(tested := self.tested(test)) == 1 and column and isinstance(key, str):
                others = [each for each in test.depends_on.nodes if each != tested[0].unique_id]
                parent = self.nodes.get(others[0]) if others else tested[0]
                if parent and is_dataset(parent):
                    yield tested[0], column, parent, key

    def _in_order(self) -> list[Node]:
        graph = {key: node.depends_on.nodes for key, node in sorted(self.nodes.items())}
        if wrong := next((key for key, node in self.nodes.items() if key != node.unique_id), None):
            raise BadInput(f"manifest.json lists another node under {wrong}", "Have dbt write it again.")
        try:
            return [self.nodes[key] for key in TopologicalSorter(graph).static_order() if key in self.nodes]
        except CycleError as error:
            raise BadInput(f"the models form a cycle: {' -> '.join(error.args[1])}", "Mend the project.") from error

    def _files_of(self, node: Node) -> list[LineageName]:
        if node.config.materialized == "external" and not node.config.location:
            file = self.file(f"{node.alias or node.name}.{node.config.format or 'parquet'}")
            if file and self._is_crawled(file):
                return [file]
            self.warnings.append(f"{node.unique_id}: the manifest does not say where its file is; set its `location`")
        files = [self.file(path) for path in _paths(node)]
        if None in files:
            self.warnings.append(f"{node.unique_id}: its location is relative to a project folder that is not known")
            return []
        return list(filter(None, files))


def is_dataset(node: Node) -> bool:
    return node.resource_type in (*BUILT, "source", "exposure") and node.config.materialized != "ephemeral"


def meta_of(node: Node) -> dict[str, object]:
    return {**(node.source_meta or {}), **(node.meta or {}), **(node.config.meta or {})}


def column_of(test: Node) -> str | None:
    named = test.column_name or (test.test_metadata.kwargs.get("column_name") if test.test_metadata else None)
    return named if isinstance(named, str) else None


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _dotted(node: Node, table: str) -> str:
    return ".".join(filter(None, (node.database, node.schema, table)))


def _paths(node: Node) -> list[str]:
    """List the files or folders that hold an external model or source, as the project writes them."""
    if node.resource_type == "source" and (found := _FILES.match(node.relation_name or "")):
        return [path.replace("''", "'") for path in _TEXT.findall(found[1])]
    if node.config.materialized == "external" and isinstance(node.config.location, str):
        return [node.config.location]
    places = ((node.external or {}).get("location"), node.config.external_location)
    return [place for place in places if isinstance(place, str) and re.fullmatch(r"\w+://[^{*]+", place)][:1]
