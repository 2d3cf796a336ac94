"""Writes a join path as SQL: for DuckDB where the tables are files, and standard where they lie in one database."""

import re
from collections.abc import Sequence

from pyoxigraph import NamedNode

from kg.explore.related.steps import Step
from kg.model.change import Origin
from kg.model.file_layout import TEXT_FORMATS, FileLayout
from kg.rdf import iris
from kg.rdf.addresses import schema_and_table
from kg.rdf.locations import decoded, plain_path
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.tables import CrawledColumn, crawled_columns, last_crawled
from kg.store.graph.view import GraphView

_TYPES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "decimal": "DOUBLE",
    "double": "DOUBLE",
    "date": "DATE",
    "dateTime": "TIMESTAMP",
    "time": "TIME",
}
_COMPARABLE = ({"integer", "decimal", "double"}, {"date", "dateTime"})
_DATABASES = ("sqlite", "duckdb", "postgresql")


class NoSql(Exception):
    """No SQL is sure to give the rows that the crawler read. The message says why."""


def join_sql(view: GraphView, steps: Sequence[Step]) -> str:
    tables = [SqlTable(view, dataset) for dataset in (steps[0].source, *(step.target for step in steps))]
    in_database = len({table.database for table in tables}) == 1 and tables[0].database is not None
    sources = [table.name_in_database() if in_database else table.source() for table in tables]
    lines = ["SELECT *", f"FROM {sources[0]} AS t1"]
    for number, step in enumerate(steps, 1):
        on = " AND ".join(
            condition((f"t{number}", *tables[number - 1].key(one)), (f"t{number + 1}", *tables[number].key(other)))
            for one, other in zip(step.columns, step.other_columns, strict=True)
        )
        lines.append(f"JOIN {sources[number]} AS t{number + 1} ON {on}")
    return "\n".join(lines)


def condition(*ends: tuple[str, str, str]) -> str:
    """Equate two columns, each given as its table's alias, its SQL and its type."""
    sides, types = [f"{alias}.{field}" for alias, field, _ in ends], {datatype for *_, datatype in ends}
    if len(types) > 1 and not any(types <= kinds for kinds in _COMPARABLE):
        sides = [f"CAST({side} AS VARCHAR)" for side in sides]
    return " = ".join(sides)


class SqlTable:
    """One Dataset as the crawler read it."""

    def __init__(self, view: GraphView, dataset: NamedNode) -> None:
        self._view, self._dataset = view, dataset
        if (version := last_crawled(view, dataset)) is None:
            raise self._refusal("it has not been crawled")
        self._state = view.describe(version, Origin.EXTRACTED)
        self._format = self._state.text(KG.format) or ""
        self._columns = crawled_columns(view, dataset)
        self._names = _distinct([column.name for column in self._columns])
        self._keys = view.describe(dataset).texts(KG.partitionKey)
        self._layout = FileLayout.parse(self._state.text(KG.fileLayout)) or FileLayout()
        self.database = view.text(dataset, KG.partOf) if self._format in _DATABASES else None

    def name_in_database(self) -> str:
        if self._format == "sqlite":
            return identifier(iris.fragment_of(self._dataset)[1][-1][1])
        if self._format == "duckdb":
            return ".".join(map(identifier, iris.fragment_of(self._dataset)[1][-1][1].split(".", 1)))
        schema, name = schema_and_table(decoded(self._dataset.value.removeprefix(f"{self.database}.")))
        return f"{identifier(schema)}.{identifier(name)}"

    def key(self, node: NamedNode) -> tuple[str, str]:
        """Return a column as SQL, with its type."""
        if (column := next((each for each in self._columns if each.node == node), None)) is None:
            raise self._refusal(f"it has no column {self._view.label(node)}")
        if column.name in self._layout.spelled and column.datatype != "string":
            raise self._refusal(f"DuckDB cannot parse the values of {column.name} as they are written")
        steps = [column.name if self.database else self._names[column.name]]
        if self._format == "parquet":
            if steps != [column.name]:
                raise self._refusal(f"DuckDB takes {column.name} for a column whose name differs only in letter case")
            steps = self._steps(column.name)
        return ".".join(map(identifier, steps)), column.datatype

    def source(self) -> str:
        """Write a table expression that has all its rows."""
        if obstacle := self._obstacle():
            raise self._refusal(obstacle)
        layout, options = self._layout, self._partitioning()
        if self._format == "parquet":
            united = ["union_by_name = true"] * self._view.has(self._dataset, KG.folder)
            return f"read_parquet({', '.join([self._files(), *united, *options])})"
        options += [f"compression = {_text(layout.compression)}"] if layout.compression else []
        if self._format in ("csv", "tsv"):
            call = f"read_csv({', '.join([self._files(), *self._dialect(), *options])})"
        else:
            call = f"read_json_objects({', '.join([self._files(), *options])}) AS documents(json)"
        return "(\n  SELECT " + ",\n    ".join(map(self._selection, self._columns)) + f"\n  FROM {call}\n)"

    def _obstacle(self) -> str | None:
        if any(kind == "member" for kind, _ in iris.fragment_of(self._dataset)[1]):
            return "it lies in an archive"
        if self._format not in (*TEXT_FORMATS, "parquet"):
            return f"DuckDB has no built-in reader for {self._format}"
        if self._state[KG.readError]:
            return "some of its files cannot be read"
        if not self._state[KG.rowCount]:
            return "its rows are not those of its files"
        if self._format in TEXT_FORMATS and not self._state[KG.fileLayout]:
            return "it was crawled by an earlier release, and must be crawled again"
        renamed = {name.lower() for name, given in self._names.items() if name != given}
        is_by_name = self._layout.by_name and self._format in ("csv", "tsv")
        if renamed and (is_by_name or not renamed.isdisjoint(map(str.lower, self._keys))):
            return "the names of some of its columns differ only in letter case"
        return self._layout.obstacle

    def _files(self) -> str:
        view, dataset = self._view, self._dataset
        place = plain_path(view.text(dataset, KG.folder) or dataset.value)
        is_feed = view.has(dataset, RDF.type, KG.DataCollection)
        place, wildcards = re.subn(r"[*?\[]", r"[\g<0>]", place)
        if "\\" in place and (wildcards or is_feed):
            raise self._refusal("DuckDB takes the backslash in its path for a separator")
        if not is_feed:
            return _text(place)
        globs = [_text(f"{place.removesuffix('/')}/{each}") for each in view.describe(dataset).texts(KG.filePattern)]
        if not globs:
            raise self._refusal("the names of its files are not known until it is crawled again")
        return globs[0] if len(globs) == 1 else f"[{', '.join(globs)}]"

    def _partitioning(self) -> list[str]:
        """Say whether `key=value` folders are columns, which DuckDB would also take from those above the table."""
        if not self._keys:
            return ["hive_partitioning = false"] * ("%3D" in self._dataset.value)
        if self._layout.holds_keys:
            return ["hive_partitioning = false"]
        patterns = self._view.describe(self._dataset).texts(KG.filePattern)
        if not all(f"/{key}=" in f"/{pattern}" for key in self._keys for pattern in patterns):
            raise self._refusal("its partition keys are not all in `key=value` folders")
        keys = (each for each in self._columns if each.name in self._keys)
        types = {each.name: self._type(each) if self._format == "parquet" else None for each in keys}
        return ["hive_partitioning = true", f"hive_types = {_struct({k: v or 'VARCHAR' for k, v in types.items()})}"]

    def _dialect(self) -> list[str]:
        layout = self._layout
        options = [f"delim = {_text(layout.delimiter)}", f"quote = {_text(layout.quote)}"]
        options += [f"escape = {_text(layout.escape or layout.quote)}", "null_padding = true", "strict_mode = false"]
        options += ["parallel = false"]
        options += [f"encoding = {_text(layout.encoding)}"] if layout.encoding not in (None, "utf-8") else []
        if layout.by_name:
            return [
                *options,
                f"skip = {layout.skip - 1}",
                "header = true",
                "union_by_name = true",
                "all_varchar = true",
            ]
        names = {self._names[each.name]: "VARCHAR" for each in self._columns if each.name not in self._keys}
        return [
            *options,
            f"skip = {layout.skip}",
            "header = false",
            "auto_detect = false",
            f"columns = {_struct(names)}",
        ]

    def _selection(self, column: CrawledColumn) -> str:
        """Read a column as text, and then cast it, since DuckDB would guess its type from the first rows alone."""
        name, kind = identifier(self._names[column.name]), self._type(column)
        if self._format in ("json", "jsonl") and (self._layout.holds_keys or column.name not in self._keys):
            value = f"json ->> {_text(self._json_path(column.name))}"
            kind = kind and kind + "[]" * ("[]" in column.name)
        else:  # DuckDB moves the cast of a bare column into the reader, where `NA` is an error
            value = f"trim({name})" if kind else f"NULLIF(trim({name}), '')"
        return f"{f'TRY_CAST({value} AS {kind})' if kind else value} AS {name}"

    def _type(self, column: CrawledColumn) -> str | None:
        if column.name in self._layout.spelled:
            return None
        bounds = (self._view.text(column.node, bound) or "" for bound in (KG.minimum, KG.maximum))
        is_wide = column.datatype == "integer" and any(len(bound) > 18 for bound in bounds)
        return "HUGEINT" if is_wide else _TYPES.get(column.datatype)

    def _steps(self, name: str) -> list[str]:
        first = next((each for each in self._layout.dotted if f"{name}.".startswith((f"{each}.", f"{each}["))), "")
        head, *rest = name.removeprefix(first).split(".")
        return [first + head, *rest]

    def _json_path(self, name: str) -> str:
        path = "$"
        for step in self._steps(name):
            key = step.replace("[]", "")
            path += '."' + re.sub(r'["\\]', r"\\\g<0>", key) + '"' + "[*]" * step.count("[]")
        return path

    def _refusal(self, why: str) -> NoSql:
        return NoSql(f"SQL cannot read {self._view.text(self._dataset, KG.path) or self._dataset.value}: {why}")


def _distinct(names: list[str]) -> dict[str, str]:
    """Number each name that differs from an earlier one only in the case of ASCII letters, which DuckDB ignores."""
    taken, seen, found = {name.encode().lower() for name in names}, set[bytes](), {}
    for name in names:
        given, number = name, 0
        while given.encode().lower() in (taken if number else seen):
            given = f"{name}_{(number := number + 1)}"
        seen.add(given.encode().lower())
        taken.add(given.encode().lower())
        found[name] = given
    return found


def _struct(fields: dict[str, str]) -> str:
    return "{" + ", ".join(f"{_text(name)}: {_text(value)}" for name, value in fields.items()) + "}"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: str) -> str:
    return f"chr({ord(value)})" if len(value) == 1 and value < " " else "'" + value.replace("'", "''") + "'"
