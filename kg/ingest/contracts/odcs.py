"""Reads the clauses on one table from a document in the Open Data Contract Standard, version 3."""

from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from kg.ingest.contracts.document import Value
from kg.ingest.contracts.quality import option_clauses, rule_clauses, unchecked
from kg.model.contracts import Clause, Contract
from kg.model.errors import TooLarge

MOST_CLAUSES = 10_000
_NOTES = ("tags", "customProperties", "authoritativeDefinitions", "description", "id", "name")
_ROOT = (
    *_NOTES,
    *("apiVersion", "kind", "version", "status", "tenant", "domain", "dataProduct", "servers", "schema", "support"),
    *("price", "team", "roles", "slaDefaultElement", "slaProperties", "contractCreatedTs", "context"),
)
_ELEMENT = (
    *_NOTES,
    *("physicalName", "physicalType", "logicalType", "businessName", "deprecated", "synonyms", "properties"),
    *("relationships", "quality"),
)
_OBJECT = (*_ELEMENT, "dataGranularityDescription", "context")
_PROPERTY = (
    *_ELEMENT,
    *("required", "unique", "primaryKey", "primaryKeyPosition", "logicalTypeOptions", "items", "enum", "map"),
    *("partitioned", "partitionKeyPosition", "classification", "encryptedName", "examples", "criticalDataElement"),
    *("transformSourceObjects", "transformLogic", "transformDescription", "semanticType"),
)
_SERVICE_LEVEL = (*_NOTES, "property", "value", "valueExt", "unit", "element", "driver", "scheduler", "schedule")
_TYPES = ("string", "integer", "number", "boolean", "date", "timestamp", "time", "object", "array", "map", "vector")
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("s second seconds", 1),
        ("min minute minutes", 60),
        ("h hr hour hours", 3600),
        ("d day days", 86_400),
        ("w week weeks", 7 * 86_400),
        ("y yr year years", 365 * 86_400),
    )
    for name in names.split()
}
_LONGEST_AGE = 1000 * _SECONDS["y"]


def read_contract(
    root: Value, table: str | None, is_called: Callable[[str], bool], columns: Collection[str]
) -> Contract:
    """Take the object of `schema` that is named `table`, or the only one, or the one that the Dataset `is_called`."""
    version = root.get("apiVersion")
    if version is None or not version.text.startswith("v3."):
        remedy = "It needs, for example, `apiVersion: v3.1.0`. `kg contract draft DATASET` writes one to start from."
        raise (version or root).fault("this is no contract in the Open Data Contract Standard, version 3", remedy)
    root.allow(_ROOT)
    root.need("kind").among(("DataContract",))
    chosen = _chosen(root.need("schema"), table, is_called)
    clauses: dict[object, Clause] = {}
    for clause in _Reader(root, chosen, columns).clauses():
        clauses.setdefault((clause.key, clause.unchecked and clause.line), clause)
        if len(clauses) > MOST_CLAUSES:
            raise TooLarge(f"the contract has over {MOST_CLAUSES:,} clauses on one table", "Leave some out.")
    if not clauses:
        raise chosen.fault("the contract promises nothing of this table", "List its columns under `properties`.")
    return Contract(root.need("id").text, root.need("version").text, _physical(chosen), tuple(clauses.values()))


def _chosen(schema: Value, table: str | None, is_called: Callable[[str], bool]) -> Value:
    objects = schema.items
    if len(objects) == 1 and table is None:
        return objects[0]
    fitting = [each for each in objects if (table in _names(each) if table else any(map(is_called, _names(each))))]
    if len(fitting) != 1:
        names = ", ".join(each.need("name").text for each in objects[:20]) or "none"
        raise schema.fault("which of its tables is meant cannot be told", f"Name one with --table. It has: {names}.")
    return fitting[0]


def _names(element: Value) -> list[str]:
    return list(filter(None, (element.text_of("physicalName"), element.need("name").text)))


def _physical(element: Value) -> str:
    return next(iter(_names(element)), "")


def _member(parent: Value | None, list_name: str, name: str) -> Value | None:
    members = parent.list_of(list_name) if parent else []
    return next((each for each in members if name in (*_names(each), each.text_of("id"))), None)


class _Reader:
    def __init__(self, root: Value, table: Value, columns: Collection[str]) -> None:
        self._root, self._table = root, table
        self._columns = {*columns, *(name.replace("[]", ".").partition(".")[0] for name in columns)}
        self._keys: list[tuple[float, Clause]] = []

    def clauses(self) -> Iterator[Clause]:
        table = self._table
        table.allow(_OBJECT)
        for each in table.list_of("properties"):
            yield from self._property(each, self._spelt(each), in_optional=False)
        if keys := [clause for _, clause in sorted(self._keys, key=lambda pair: pair[0])]:
            yield keys[0] if len(keys) == 1 else Clause("key", tuple(each.columns[0] for each in keys), keys[0].line)
        for each in table.list_of("relationships"):
            ends = [self._end(end) for end in each.need("from").one_or_more]
            yield self._reference(each, Clause("reference", tuple(end[1] for end in ends if end)))
        for each in table.list_of("quality"):
            yield from rule_clauses(each, Clause("other"), self._column)
        for each in self._root.list_of("slaProperties"):
            yield from self._service_level(each)

    def _spelt(self, element: Value, prefix: str = "") -> str:
        """Name a column as the data does: by its physical name, unless it has only the other."""
        names = [prefix + name for name in _names(element)] or [prefix]
        return next((name for name in names if name in self._columns), names[0])

    def _column(self, name: str) -> str:
        return self._spelt(found) if (found := _member(self._table, "properties", name)) else name

    def _property(self, element: Value, name: str, in_optional: bool) -> Iterator[Clause]:
        element.allow(_PROPERTY)
        logical = element.fields["logicalType"].among(_TYPES) if element.get("logicalType") else None
        if logical == "date" and self._root.text_of("apiVersion").startswith("v3.0"):
            logical = "date or timestamp"
        base = Clause("column", (name,), element.line, logical_type=logical, in_optional=in_optional)
        yield Clause("column", (name,), element.line)
        if logical in ("map", "vector"):
            yield unchecked(base, element.fields["logicalType"], f"a {logical}")
        elif logical:
            yield replace(base, kind="type", line=element.fields["logicalType"].line)
        if element.flag("required"):
            yield replace(base, kind="required", line=element.fields["required"].line)
        if element.flag("unique"):
            yield replace(base, kind="unique", line=element.fields["unique"].line)
        if element.flag("primaryKey"):
            position, line = element.get("primaryKeyPosition"), element.fields["primaryKey"].line
            self._keys.append((float(position.number) if position else 0, replace(base, kind="key", line=line)))
        if listed := element.get("enum"):
            values = tuple(each.need("value").text for each in listed.items if each.fields)
            yield replace(base, kind="values", values=values, line=listed.line)
        if options := element.get("logicalTypeOptions"):
            yield from option_clauses(options, base)
        for each in element.list_of("relationships"):
            yield self._reference(each, replace(base, kind="reference"))
        for each in element.list_of("quality"):
            yield from rule_clauses(each, base, self._column)
        yield from self._nested(element, name, in_optional or not element.flag("required"))

    def _nested(self, element: Value, name: str, in_optional: bool) -> Iterator[Clause]:
        for each in element.list_of("properties"):
            yield from self._property(each, self._spelt(each, f"{name}."), in_optional)
        if items := element.get("items"):
            yield from self._property(items, f"{name}[]", in_optional=False)
        options = element.get("logicalTypeOptions")
        for each in options.list_of("required") if options else ():
            field = (f"{name}.{each.text}",)
            yield Clause("column", field, each.line)
            yield Clause("required", field, each.line, in_optional=in_optional)

    def _end(self, end: Value) -> tuple[str, str] | None:
        """Read `table.column` or `schema/ID/properties/ID` as a table and a column. Another file's gives `None`."""
        if "#" in end.text:
            return None
        steps = end.text.strip("/").split("/")[1::2] if "/" in end.text else end.text.split(".")
        if len(steps) < 2:
            raise end.fault(f"{end.key} names no table and column", "Write it as `customers.id`.")
        element = table = _member(self._root, "schema", steps[0])
        names = []
        for step in steps[1:]:
            element = _member(element, "properties", step)
            names.append(
                step if element is None else self._spelt(element) if table is self._table else _physical(element)
            )
        return _physical(table) if table else steps[0], ".".join(names)

    def _reference(self, relationship: Value, base: Clause) -> Clause:
        relationship.allow((*_NOTES, "type", "from", "to"))
        targets = relationship.need("to").one_or_more
        ends = [end for end in map(self._end, targets) if end]
        if len(ends) < len(targets):
            return unchecked(base, relationship, f"found in {targets[0].text}", "it points into another file")
        if len(ends) != len(base.columns) or len({table for table, _ in ends}) != 1:
            raise relationship.fault("`to` must name one column of one table for each column that refers to it")
        return replace(base, line=relationship.line, table=ends[0][0], values=tuple(name for _, name in ends))

    def _service_level(self, level: Value) -> Iterator[Clause]:
        level.allow(_SERVICE_LEVEL)
        name, unit = level.need("property").text, level.text_of("unit")
        for element in (level.text_of("element") or self._root.text_of("slaDefaultElement")).split(","):
            first, dot, rest = element.strip().partition(".")
            table = _member(self._root, "schema", first)
            if table not in (None, self._table):
                continue
            column = rest if table else first + dot + rest
            base = Clause("freshness", (self._column(column),) if column else (), level.line)
            if name.lower() not in ("latency", "ly", "freshness"):
                yield unchecked(base, level, f"{name}: {level.text_of('value')} {unit}".strip())
            elif unit.lower() not in _SECONDS:
                raise level.fault(f"the {name} needs a `unit` of time", "Use s, min, h, d, w or y.")
            elif not 0 < (seconds := level.need("value").number * _SECONDS[unit.lower()]) <= _LONGEST_AGE:
                raise level.fault(f"the {name} must be above 0, and at most 1,000 years")
            else:
                yield replace(base, bound=f"{seconds:f}")
