"""Says what a clause expects, and what a count found."""

from kg.model.contracts import Clause, Limit, in_words
from kg.values.amounts import counted

_LISTED = 8
_TYPES = {"integer": "an integer", "object": "an object", "array": "an array"}
_OFFENDERS = {
    "type": ("value of another type", "values of another type"),
    "required": ("null", "nulls"),
    "missing": ("missing value", "missing values"),
    "unique": ("duplicate", "duplicates"),
    "key": ("duplicate or null key", "duplicate or null keys"),
    "reference": ("row without a match", "rows without a match"),
    "range": ("value out of range", "values out of range"),
    "length": ("value of another length", "values of another length"),
    "multiple": ("other value", "other values"),
    "pattern": ("value that does not match", "values that do not match"),
    "values": ("other value", "other values"),
    "rows": ("row", "rows"),
}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def expected(clause: Clause, *, is_personal: bool) -> str:
    """Say what a clause asks. Of a personal column it quotes no value, since one may have come from the data."""
    kind, limit = clause.kind, clause.limit
    if clause.text:
        return clause.text
    if kind == "rows":
        return f"{limit} rows"
    if kind in ("required", "missing", "unique", "key"):
        plural = _OFFENDERS[kind][1]
        return f"no {plural}" if limit == Limit() else f"{limit} {plural}"
    wanted = _wanted(clause, is_personal)
    return wanted if limit == Limit() else f"{wanted}, with {limit} exceptions"


def found(clause: Clause, count: int, rows: int) -> str:
    share = f" ({count / rows:.2%})" if clause.limit.percent and rows else ""
    return counted(count, *_OFFENDERS[clause.kind]) + share


def duration(seconds: float) -> str:
    name, size = next((unit for unit in _UNITS if seconds >= 2 * unit[1] or seconds == unit[1]), ("second", 1))
    amount = round(max(seconds, 0) / size, 1)
    return f"{amount:,g} {name}" + "s" * (amount != 1)


def _wanted(clause: Clause, is_personal: bool) -> str:
    match clause.kind:
        case "table":
            return "it exists and can be read"
        case "column":
            return "it exists"
        case "type":
            return _TYPES.get(clause.logical_type or "", f"a {clause.logical_type}")
        case "reference":
            return f"found in {', '.join(f'{clause.table}.{name}' for name in clause.values or ())}"
        case "range":
            return in_words(clause.operator, "its limit" if is_personal else clause.bound)
        case "length":
            return f"{in_words(clause.operator, clause.bound)} characters"
        case "multiple":
            return f"a multiple of {clause.bound}"
        case "freshness":
            return f"at most {duration(float(clause.bound))} old"
    parts = [] if clause.values is None else [_listed(clause.values, is_personal)]
    matching = "matching its pattern" if is_personal else f"matching {clause.pattern}"
    return " and ".join(parts + [matching] * (clause.pattern is not None))


def _listed(values: tuple[str, ...], is_personal: bool) -> str:
    if is_personal:
        return "one of its listed values"
    if len(values) > _LISTED:
        return f"one of {counted(len(values), 'listed value')}"
    return f"one of {', '.join(values)}"
