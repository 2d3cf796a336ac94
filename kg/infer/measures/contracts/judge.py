"""Decides each clause of a contract: by the profile where that proves it, and otherwise by the crawler's count."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.api.contracts import Outcome
from kg.infer.measures.contracts import wording
from kg.infer.measures.contracts.conditions import Condition, Constraint, compared, condition, limited, number
from kg.model.contracts import Clause, Contract
from kg.model.parts import decode_columns
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.terms import integer, moment, python_value, zoned
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, XSD
from kg.store.graph.contracts import basis_of, referenced_table, tally_node
from kg.store.graph.tables import last_crawled
from kg.store.graph.view import GraphView
from kg.values.bounds import bound_for

_DATATYPES = {
    "string": ("string",),
    "integer": ("integer",),
    "number": ("integer", "decimal", "double"),
    "boolean": ("boolean",),
    "date": ("date",),
    "timestamp": ("dateTime",),
    "date or timestamp": ("date", "dateTime"),
    "time": ("time",),
}
_UNTYPED = frozenset(("delimited", "spreadsheet", "html", "xml"))
"""The wrappers of formats that declare no types, in which any column may be meant as text."""
_FROM_TEXT = ("date", "dateTime", "time", "duration")
"""What the profile may call a column of strings, even in a format with types."""
_NEVER = ((Constraint("maxCount", Literal(0)),),)


@dataclass
class Finding:
    clause: Clause
    outcome: Outcome
    found: str
    condition: Condition | None = None
    """What decided it, if it was checked."""
    tally: NamedNode | None = None
    """The node of its count, if it needs one."""
    basis: str = ""
    referenced: NamedNode | None = None
    is_uncounted: bool = False
    """Whether the crawler has yet to try for its count."""
    is_final: bool = False
    """Whether it was not checked for a reason that no crawl or count would take away."""

    @property
    def lacks_count(self) -> bool:
        return self.tally is not None and self.condition is None and not self.is_final


class Judge:
    def __init__(self, view: GraphView, dataset: NamedNode, contract: Contract, now: datetime | None = None) -> None:
        self._view, self._dataset, self._contract, self._now = view, dataset, contract, now or datetime.now(UTC)
        self._current, self._crawled = view.describe(dataset).node(KG.current), last_crawled(view, dataset)
        self.version = self._crawled or self._current
        self._facts = view.describe(self.version or dataset)
        self._rows = self._facts.integer(KG.rowCount)
        self._columns = {view.label(node): node for node in view.nodes(dataset, KG.column)}
        self._newest = dict(decode_columns(self._facts.text(KG.newestColumns)) or ())
        self._bases = {dataset: basis_of(view, dataset)}

    def findings(self) -> list[Finding]:
        table = self._table(Clause("table", line=min((each.line for each in self._contract.clauses), default=0)))
        findings = [table, *(self._finding(clause, table) for clause in self._contract.clauses)]
        if self.version != self._current:
            for each in findings:
                if each.outcome == "passed" and (each.clause.kind != "freshness" or each.clause.columns):
                    each.outcome, each.found = "not checked", "a run has written it since it was crawled"
        return findings

    def is_personal(self, clause: Clause) -> bool:
        columns = (self._columns.get(name) or iris.column(self._dataset, name) for name in clause.columns)
        return bool(clause.withheld) or any(self._view.has(column, link) for column in columns for link in GROUNDS)

    def _decided(self, clause: Clause, decider: Condition, found: str) -> Finding:
        return Finding(clause, "passed" if decider.holds(self._view) else "broken", found, decider)

    def _table(self, clause: Clause) -> Finding:
        if self._view.has(self._dataset, PROV.invalidatedAtTime):
            return self._decided(clause, Condition(self._dataset, (PROV.invalidatedAtTime,), _NEVER), "it is deleted")
        if self.version and (cause := self._facts.text(KG.readError)):
            return self._decided(clause, Condition(self.version, (KG.readError,), _NEVER), cause)
        if not (self._crawled or self._columns):
            return Finding(clause, "not checked", "it has not been crawled")
        return self._decided(clause, condition(self._dataset, RDF.type, "hasValue", KG.Dataset), "it does")

    def _finding(self, clause: Clause, table: Finding) -> Finding:
        if clause.unchecked:
            return Finding(clause, "not checked", clause.unchecked)
        if table.outcome != "passed":
            return Finding(clause, "not checked", "its rows are not all known")
        if clause.kind == "column":
            return self._column(clause)
        if clause.kind == "type" and clause.logical_type in ("object", "array"):
            return self._nesting(clause)
        for name in clause.columns:
            if name not in self._columns:
                if not (leaves := self._leaves(name)):
                    return Finding(clause, "not checked", f"{name} is missing")
                if clause.kind == "type":
                    return self._decided(clause, self._has_column(name), "it is nested")
                return self._filled(clause, leaves) or Finding(clause, "not checked", "it is nested", is_final=True)
        deciders = {
            "type": self._type,
            "required": self._required,
            "range": self._range,
            "rows": self._row_count,
            "freshness": self._freshness,
        }
        return deciders.get(clause.kind, self._counted)(clause)

    def _leaves(self, name: str) -> list[str]:
        return [each for each in self._columns if each.startswith((f"{name}.", f"{name}[]"))]

    def _filled(self, clause: Clause, leaves: list[str]) -> Finding | None:
        """Prove that an object is never null by a field of it that never is."""
        fields = (self._columns[leaf] for leaf in leaves if "[]" not in leaf.removeprefix(clause.columns[0]))
        full = next((field for field in fields if self._view.text(field, KG.nullCount) == "0"), None)
        return self._held_to_limit(clause, full, (KG.nullCount,), 0) if full and clause.kind == "required" else None

    def _has_column(self, name: str) -> Condition:
        return condition(
            self._dataset, KG.column, "hasValue", self._columns.get(name) or iris.column(self._dataset, name)
        )

    def _column(self, clause: Clause) -> Finding:
        name = clause.columns[0]
        names = [name] if name in self._columns else self._leaves(name)
        if not names:
            near = next((each for each in self._columns if each.casefold().strip() == name.casefold().strip()), None)
            return self._decided(clause, self._has_column(name), "it is missing" + f"; there is {near}" * bool(near))
        if self.version and self._newest and self._newest.keys().isdisjoint(names):
            key = Literal("[{,]" + re.escape(msgspec.json.encode(names[0]).decode()) + ":")
            in_newest = condition(self.version, KG.newestColumns, "pattern", key)
            return self._decided(clause, in_newest, "the newest partition lacks it")
        return self._decided(clause, self._has_column(names[0]), "it does")

    def _nesting(self, clause: Clause) -> Finding:
        name, leaves = clause.columns[0], self._leaves(clause.columns[0])
        sign = "[]" if clause.logical_type == "array" else "."
        if own := [leaf for leaf in leaves if leaf.startswith(name + sign)]:
            return self._decided(clause, self._has_column(own[0]), f"an {clause.logical_type}")
        column = self._columns.get(name)
        if not leaves and (column is None or self._datatype(column) == "string"):  # such as JSON in a cell
            cause = "it is read as text" if column else f"{name} is missing"
            return Finding(clause, "not checked", cause, is_final=column is not None)
        return self._decided(clause, self._has_column(name + sign), f"no {clause.logical_type}")

    def _datatype(self, column: NamedNode) -> str | None:
        return (datatype := self._view.text(column, KG.datatype)) and datatype.removeprefix(XSD.IRI)

    def _is_empty(self, column: NamedNode) -> Condition | None:
        empty = compared(column, KG.distinctCount, "<=", Literal(0))
        return empty if empty.holds(self._view) else None

    def _type(self, clause: Clause) -> Finding:
        column, wanted = self._columns[clause.columns[0]], clause.logical_type or ""
        if (datatype := self._datatype(column)) is None:
            return Finding(clause, "not checked", "its type is not known")
        if empty := self._is_empty(column):
            return self._decided(clause, empty, "it has no values")
        accepted, wrapper = _DATATYPES[wanted], self._facts.text(KG.wrapper)
        may_be_text = wanted == "string" and datatype in _FROM_TEXT and self._facts.text(KG.storage) != "postgres"
        may_be_truth = wanted == "boolean" and datatype in ("integer", "string") and wrapper in (*_UNTYPED, "sqlite")
        if wrapper in _UNTYPED and (wanted == "string" or (wanted, datatype) == ("timestamp", "date")):
            accepted = (datatype,)
        elif may_be_text or may_be_truth:
            return self._counted(clause)
        among = tuple(NamedNode(XSD.IRI + each) for each in accepted)
        return self._decided(clause, condition(column, KG.datatype, "in", among), datatype)

    def _required(self, clause: Clause) -> Finding:
        column = self._columns[clause.columns[0]]
        if (nulls := integer(self._view.text(column, KG.nullCount))) is None:
            finding = self._counted(clause)
        else:
            finding = self._held_to_limit(clause, column, (KG.nullCount,), nulls)
        if finding.outcome == "broken" and clause.in_optional:
            cause = "its nulls cannot be told from those of the object around it"
            return Finding(clause, "not checked", cause, tally=finding.tally, basis=finding.basis, is_final=True)
        return finding

    def _held_to_limit(self, clause: Clause, node: NamedNode, path: tuple[NamedNode, ...], count: int) -> Finding:
        if clause.limit.percent and self._rows is None:
            return Finding(clause, "not checked", "the number of rows is not known")
        rows = self._rows or 0
        return self._decided(clause, limited(node, path, clause.limit, rows), wording.found(clause, count, rows))

    def _row_count(self, clause: Clause) -> Finding:
        if self._rows is None or self.version is None:
            return Finding(clause, "not checked", "the number of rows is not known")
        if self.version == self._current:
            return self._held_to_limit(clause, self._dataset, (KG.current, KG.rowCount), self._rows)
        return self._held_to_limit(clause, self.version, (KG.rowCount,), self._rows)

    def _range(self, clause: Clause) -> Finding:
        column = self._columns[clause.columns[0]]
        if empty := self._is_empty(column):
            return self._decided(clause, empty, "it has no values")
        if clause.withheld:
            return self._counted(clause)
        datatype = self._datatype(column) or "string"
        link, word = (KG.minimum, "minimum") if ">" in clause.operator else (KG.maximum, "maximum")
        extreme = self._view.describe(column).one(link)
        if (limit := bound_for(clause, datatype, python_value(extreme) if extreme else None)) is None:
            return Finding(clause, "not checked", f"values of the type {datatype} cannot be compared with its limit")
        if extreme is None:
            return self._counted(clause)
        sign, bound = limit
        if isinstance(bound, date | time):
            literal = Literal(bound.isoformat(), datatype=NamedNode(XSD.IRI + datatype))
        else:
            literal = Literal(bound) if isinstance(bound, float) else number(bound)
        shown = "withheld" if self.is_personal(clause) else extreme.value
        finding = self._decided(clause, compared(column, link, sign, literal), f"its {word} is {shown}")
        # A NaN lies in no range, and is neither minimum nor maximum. In a format without types it is a null.
        may_have_nan = datatype == "double" and self._facts.text(KG.wrapper) not in _UNTYPED
        return self._counted(clause) if may_have_nan and finding.outcome == "passed" else finding

    def _freshness(self, clause: Clause) -> Finding:
        if clause.columns:
            node, link = self._columns[clause.columns[0]], KG.maximum
        else:
            node = self._current or self._dataset
            link = DCT.modified if self._view.has(node, DCT.modified) else PROV.generatedAtTime
        newest = python_value(term) if (term := self._view.describe(node).one(link)) else None
        oldest = self._now - timedelta(seconds=float(clause.bound))
        if isinstance(newest, datetime):
            bound = moment(oldest) if newest.tzinfo else Literal(f"{oldest:%FT%T}", datatype=XSD.dateTime)
        elif isinstance(newest, date):  # a day is fresh until it is over
            bound = Literal(oldest.date().isoformat(), datatype=NamedNode(XSD.IRI + "date"))
            newest = datetime.combine(newest, time.max)
        else:
            return Finding(clause, "not checked", f"its newest {'date' if clause.columns else 'time'} is not known")
        age = wording.duration((self._now - zoned(newest)).total_seconds())
        shown = "its age is withheld" if self.is_personal(clause) else f"it is {age} old"
        return self._decided(clause, compared(node, link, ">=", bound), shown)

    def _counted(self, clause: Clause) -> Finding:
        view, basis, other = self._view, self._bases[self._dataset], None
        if not basis:
            return Finding(clause, "not checked", "it has not been crawled")
        if clause.table is not None:
            other = referenced_table(view, self._dataset, self._contract, clause.table)
            if other is None:
                cause = f"{clause.table} is not known here; crawl it, and add the contract again"
                return Finding(clause, "not checked", cause)
            if unusable := self._unusable(clause, other):
                return unusable
            basis += self._bases.get(other) or self._bases.setdefault(other, basis_of(view, other))
        node = tally_node(self._dataset, clause.key, other)
        tally = view.describe(node)
        if tally.text(KG.tallyBasis) != basis:
            finding = Finding(clause, "not checked", "its rows have not been counted yet", is_uncounted=True)
        elif (count := tally.integer(KG.tallyCount)) is None:
            finding = Finding(clause, "not checked", tally.text(KG.tallyFault) or "its rows could not be counted")
        else:
            finding = self._held_to_limit(clause, node, (KG.tallyCount,), count)
        finding.tally, finding.basis, finding.referenced = node, basis, other
        return finding

    def _unusable(self, clause: Clause, other: NamedNode) -> Finding | None:
        """Decide a reference whose table is gone, or lacks the key."""
        view, version = self._view, last_crawled(self._view, other)
        names = {view.label(column) for column in view.nodes(other, KG.column)}
        if view.has(other, PROV.invalidatedAtTime):
            gone = Condition(other, (PROV.invalidatedAtTime,), _NEVER)
            finding = self._decided(clause, gone, f"{clause.table} is deleted")
        elif version is None or view.has(version, KG.readError):
            finding = Finding(clause, "not checked", f"the rows of {clause.table} are not all known")
        elif name := next((each for each in clause.values or () if each not in names), None):
            has_key = condition(other, KG.column, "hasValue", iris.column(other, name))
            finding = self._decided(clause, has_key, f"{clause.table} has no column {name}")
        else:
            return None
        finding.referenced = other
        return finding
