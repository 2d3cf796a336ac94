"""Counts the rows that go against clauses, in one pass. A null breaks only a clause that is about nulls."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from operator import ge, gt, le, lt
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kg.api.contracts import CountTask, Rows, Tally
from kg.ingest.contracts.keys import Keys
from kg.ingest.contracts.patterns import matcher
from kg.ingest.contracts.unchanged import crawled_slices
from kg.ingest.load.rows import Slice
from kg.ingest.profile.numbers import TRUTH_WORDS
from kg.model.contracts import Clause
from kg.model.errors import BadInput, KgError
from kg.values.bounds import bound_for, read_bound

_ORDERS = {"<": lt, "<=": le, ">": gt, ">=": ge}
_KERNELS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_TRUTHS = ("0", "1", *TRUTH_WORDS, *TRUTH_WORDS.values())
_KEYED = ("unique", "key", "reference")
_NUMBERS = ("integer", "decimal", "double")
_SHARE_FOR_KEYS = 32
_MOST_KEY_BYTES = 64 << 20


def count_rows(task: CountTask, memory_mb: int) -> list[Tally]:
    """Give a Tally for each clause. One that cannot be counted says why, and does not stop the others."""
    faults, counts = dict(task.faults), dict[str, int]()
    clauses = {clause.key: clause for clause in task.clauses if clause.key not in faults}
    if task.rows and clauses:
        keyed = sum(clause.kind in _KEYED for clause in clauses.values())
        room = min((memory_mb << 20) // _SHARE_FOR_KEYS // max(keyed, 1), _MOST_KEY_BYTES)
        counters = {key: _Counter(clause, task.rows, task.referenced.get(key), room) for key, clause in clauses.items()}
        try:
            for part in crawled_slices(task.rows, {name for each in clauses.values() for name in each.columns}):
                for key in counters.keys() - faults.keys():
                    try:
                        counters[key].add(part)
                    except (KgError, pa.ArrowException, ArithmeticError) as error:
                        faults[key] = _cause(error)
        except KgError as error:
            faults |= dict.fromkeys(counters, error.cause)
        for key in counters.keys() - faults.keys():
            try:
                counts[key] = counters.pop(key).total()
            except (KgError, pa.ArrowException, ArithmeticError) as error:
                faults[key] = _cause(error)
    return [Tally(key, basis, counts.get(key), faults.get(key)) for key, basis in task.bases.items()]


def _cause(error: Exception) -> str:
    """Arrow's own words may quote a value."""
    return error.cause if isinstance(error, KgError) else f"its values cannot be tested ({type(error).__name__})"


class _Counter:
    def __init__(self, clause: Clause, rows: Rows, referenced: Rows | None, room: int) -> None:
        self._clause, self._referenced, self._room = clause, referenced, room
        self._count, self._keys = 0, Keys(room)
        self._datatypes = [rows.plan.columns.get(name, "string") for name in clause.columns]
        others = [referenced.plan.columns.get(name) for name in clause.values or ()] if referenced else self._datatypes
        # Where the contract says text, 1.0 and 1.00 differ, although the profile has seen numbers.
        self._as_text = ["string" in (clause.logical_type, *pair) for pair in zip(self._datatypes, others, strict=True)]
        self._matches = None if clause.pattern is None else matcher(clause.pattern)

    def add(self, part: Slice) -> None:
        clause = self._clause
        if clause.kind in _KEYED:
            keys = _keys(part, clause.columns, self._as_text)
            self._count += keys.null_count if clause.kind == "key" else 0
            self._keys.add(keys.drop_null())
        elif clause.kind == "type" and clause.logical_type == "string":
            raw = map(_flat, part.cells(clause.columns[0]))
            self._count += sum(len(each) - each.null_count for each in raw if each.type != pa.string())
        else:
            values = _flat(part.column(clause.columns[0], as_text=self._as_text[0] and clause.kind != "range"))
            self._count += values.null_count if clause.kind in ("required", "missing") else 0
            if clause.kind != "required" and values.null_count < len(values):
                self._count += pc.sum(self._offends(part, values)).as_py() or 0

    def total(self) -> int:
        if self._referenced is None:
            return self._count + self._keys.duplicates()
        others, names = Keys(self._room), self._clause.values or ()
        for part in crawled_slices(self._referenced, set(names)):
            others.add(_keys(part, names, self._as_text).drop_null())
        return self._keys.not_among(others)

    def _offends(self, part: Slice, values: pa.Array) -> pa.Array:
        """Mark the values that go against the clause. A null stays null."""
        clause = self._clause
        if clause.kind == "range":
            return pc.invert(self._in_range(values))
        if clause.kind == "multiple":
            if self._datatypes[0] not in _NUMBERS:
                raise BadInput("its values are no numbers")
            factor = Fraction(clause.bound)
            return _each(
                values, lambda value: not Decimal(str(value)).is_finite() or bool(Fraction(str(value)) % factor)
            )
        texts = _flat(part.column(clause.columns[0], as_text=True))
        if clause.kind == "length":
            return pc.invert(pc.call_function(_KERNELS[clause.operator], [pc.utf8_length(texts), int(clause.bound)]))
        if clause.kind == "type":
            return pc.invert(_among(pc.utf8_lower(texts), _TRUTHS))
        tests = [self._matches(texts)] if self._matches else []
        if clause.values is not None:
            spellings = [*clause.values, *(() if self._as_text[0] else _meanings(clause.values, values.type))]
            tests.append(pc.or_(_among(texts, clause.values), _among(_spelt(values), spellings)))
        fits = pc.and_(tests[0], tests[-1])
        return pc.if_else(values.is_valid(), fits if clause.kind == "missing" else pc.invert(fits), None)

    def _in_range(self, values: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(values.type):  # without its zone, a time is in UTC
            values = values.cast(pa.timestamp("us"), safe=False)
        if (limit := bound_for(self._clause, self._datatypes[0])) is None:
            raise BadInput("its values cannot be compared with its limit")
        sign, bound = limit
        if pa.types.is_floating(values.type) and isinstance(bound, Decimal | float):
            return pc.call_function(_KERNELS[sign], [values, pa.scalar(float(bound), values.type)])
        return _each(values, lambda value: _ORDERS[sign](value, bound))


def _each(values: pa.Array, test: Any) -> pa.Array:
    """Test each distinct value in Python, whose integers and decimals are exact."""
    distinct = pc.unique(values).drop_null()
    return pa.array(map(test, distinct.to_pylist()), pa.bool_()).take(pc.index_in(values, distinct))


def _among(texts: pa.Array, listed: Sequence[str]) -> pa.Array:
    return pc.if_else(texts.is_valid(), pc.is_in(texts, pa.array(listed, pa.string())), None)


def _flat(values: pa.Array) -> pa.Array:
    return _flat(values.flatten()) if pa.types.is_list(values.type) else values


def _spelt(values: pa.Array) -> pa.Array:
    """Write typed values so that equal ones are equal texts, whatever their width, scale or unit."""
    if pa.types.is_timestamp(values.type):
        texts = values.cast(pa.timestamp(values.type.unit)).cast(pa.string())
        return pc.replace_substring_regex(texts, r" 00:00:00(\.0*)?$|\.0*$|(\.\d*[1-9])0+$", r"\2")
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        digits = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.coalesce(digits, values.cast(pa.string()))
    if pa.types.is_decimal(values.type) or pa.types.is_time(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    if pa.types.is_binary(values.type) or pa.types.is_fixed_size_binary(values.type):
        return pa.array([None if each is None else each.hex() for each in values.to_pylist()], pa.string())
    return values.cast(pa.string())


def _meanings(listed: Sequence[str], kind: pa.DataType) -> Iterator[str]:
    """Spell listed values as a typed column's would be, so that 1.0 stands for 1, and True for true."""
    for text in listed:
        value: object = read_bound(text)
        if pa.types.is_boolean(kind):
            yield text.lower()
        elif isinstance(value, Decimal):
            yield f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
            yield from _spelt(pa.array([float(value)])).to_pylist() if pa.types.is_floating(kind) else ()
        elif value is not None:
            with suppress(OverflowError):
                value = value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
                yield from _spelt(pa.array([value])).to_pylist()


def _keys(part: Slice, names: Sequence[str], as_text: Sequence[bool]) -> pa.Array:
    """Give one text for each row, which is null if any of its columns is."""
    if len(names) > 1 and any("[]" in name for name in names):
        raise BadInput("a key of several columns cannot reach into a list")
    texts = [_spelt(_flat(part.column(name, as_text=each))) for name, each in zip(names, as_text, strict=True)]
    lengths = [pc.binary_length(each).cast(pa.string()) for each in texts[:-1]]
    return pc.binary_join_element_wise(*lengths, *texts, ":") if lengths else texts[0]
