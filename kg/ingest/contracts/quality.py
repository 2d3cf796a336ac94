"""Turns the quality rules and type options of an ODCS element into clauses. What it cannot test, it keeps as such."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from msgspec.structs import replace

from kg.ingest.contracts.document import Value
from kg.ingest.contracts.patterns import matcher
from kg.model.contracts import Clause, Limit, Operator
from kg.model.plain_text import clipped, one_line
from kg.values.bounds import read_bound
from kg.values.secrets import mask_secrets

_OPERATORS: dict[str, Operator] = {
    "mustBe": "=",
    "mustNotBe": "!=",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
    "mustBeBetween": "between",
    "mustNotBeBetween": "outside",
}
_RULE = (
    *_OPERATORS,
    *("id", "name", "description", "type", "metric", "rule", "arguments", "validValues", "unit", "query", "engine"),
    *("implementation", "dimension", "method", "severity", "businessImpact", "schedule", "scheduler", "tags"),
    *("customProperties", "authoritativeDefinitions"),
)
_NEVER_RUN = {"sql": "SQL is never run", "custom": "it is for another engine", "text": "it is written for people"}
_OLD_METRICS = {"duplicateCount": "duplicateValues", "validValues": "invalidValues", "nullCheck": "nullValues"}
_ARGUMENTS = {
    "rowCount": (),
    "nullValues": (),
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
}
_RANGES: dict[str, Operator] = {"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<"}
_LENGTHS: dict[str, Operator] = {"minLength": ">=", "maxLength": "<="}
_UNTESTED = ("format", "timezone", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties")
_OF_VECTORS = ("dimensions", "elementType", "distanceMetric", "embeddingModel", "embeddingModelVersion", "normalized")
_OPTIONS = (*_RANGES, *_LENGTHS, *_UNTESTED, *_OF_VECTORS, "multipleOf", "pattern", "required", "defaultTimezone")
_UUID = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"


def unchecked(base: Clause, at: Value, text: str, cause: str = "no test of this kind is built in") -> Clause:
    return Clause("other", base.columns, at.line, text=str(clipped(one_line(mask_secrets(text)), 200)), unchecked=cause)


def rule_clauses(rule: Value, base: Clause, column_of: Callable[[str], str]) -> Iterator[Clause]:
    """Read one member of `quality`. `base` has the column that it stands under, if any."""
    rule.allow(_RULE)
    kind = rule.fields["type"].among(("library", *_NEVER_RUN)) if rule.get("type") else None
    metric = rule.text_of("metric") or rule.text_of("rule")
    kind = kind or ("library" if metric else "sql" if rule.get("query") else "custom" if rule.get("engine") else "text")
    said = rule.text_of("name") or rule.text_of("description") or metric or f"its {kind} rule"
    if kind != "library":
        yield unchecked(base, rule, said, _NEVER_RUN[kind])
        return
    metric = rule.need("metric").among(_ARGUMENTS) if rule.get("metric") or not metric else metric
    metric, unit = _OLD_METRICS.get(metric, metric), rule.text_of("unit") or "rows"
    is_of_table = metric in ("rowCount", "duplicateValues")
    if metric not in _ARGUMENTS or unit not in ("rows", "percent") or not (base.columns or is_of_table):
        yield unchecked(base, rule, said)
        return
    clause = _measured(rule, metric, replace(base, line=rule.line), column_of)
    limits = [_limit(rule.fields[name], sign, unit) for name, sign in _OPERATORS.items() if rule.get(name)]
    if not limits and metric == "rowCount":
        raise rule.fault("the rule does not say what the count must be", "Add, for example, `mustBeGreaterThan: 0`.")
    yield from (replace(clause, limit=limit) for limit in limits or [Limit()])


def _measured(rule: Value, metric: str, base: Clause, column_of: Callable[[str], str]) -> Clause:
    if arguments := rule.get("arguments"):
        arguments.allow(_ARGUMENTS[metric])
    given = rule.fields | (arguments.fields if arguments else {})
    if metric == "rowCount":
        return Clause("rows", line=rule.line)
    if metric == "nullValues":
        return replace(base, kind="required")
    if metric == "missingValues":
        return replace(base, kind="missing", values=_listed(given["missingValues"]) if arguments else ("",))
    if metric == "duplicateValues":
        if "properties" in given and (names := tuple(column_of(each.text) for each in given["properties"].items)):
            return Clause("unique", names, rule.line)
        return replace(base, kind="unique") if base.columns else unchecked(base, rule, "no duplicate rows")
    values, pattern = given.get("validValues"), given.get("pattern")
    if not (values or pattern):
        raise rule.fault(
            "the rule does not say which values are valid", "Give `arguments` with `validValues` or `pattern`."
        )
    clause = replace(base, kind="values", values=_listed(values)) if values else replace(base, kind="pattern")
    return replace(clause, pattern=_pattern(pattern)) if pattern else clause


def _listed(values: Value) -> tuple[str, ...]:
    return tuple(each.text for each in values.items if not each.is_null)


def _limit(value: Value, sign: Operator, unit: str) -> Limit:
    is_pair = sign in ("between", "outside")
    bounds = tuple(sorted(each.number for each in (value.items if is_pair else [value])))
    if is_pair and (len(bounds) != 2 or bounds[0] == bounds[1]):
        raise value.fault(f"{value.key} must be two different numbers", "Write, for example, [10, 1000].")
    return Limit(sign, bounds, unit == "percent")


def _pattern(value: Value) -> str:
    try:
        matcher(value.text)
    except (re.error, OverflowError, RecursionError) as error:
        raise value.fault(f"the pattern is no regular expression: {error}") from None
    return value.text


def option_clauses(options: Value, base: Clause) -> Iterator[Clause]:
    """Read `logicalTypeOptions`, but for the fields that an object requires."""
    options.allow(_OPTIONS)
    for name, value in options.fields.items():
        clause = replace(base, line=value.line)
        if name in _RANGES:
            yield from _range(options, name, clause)
        elif name in _LENGTHS:
            if value.number < 0 or value.number > 2**31 or value.number != int(value.number):
                raise value.fault(f"{value.key} must be a whole number, 0 or more")
            yield replace(clause, kind="length", operator=_LENGTHS[name], bound=str(int(value.number)))
        elif name == "multipleOf":
            if value.number <= 0:
                raise value.fault(f"{value.key} must be above 0")
            yield replace(clause, kind="multiple", bound=str(value.number))
        elif name == "pattern":
            yield replace(clause, kind="pattern", pattern=_pattern(value))
        elif name == "format" and value.text == "uuid":
            yield replace(clause, kind="pattern", pattern=_UUID, text="a UUID")
        elif name == "format" and (width := re.fullmatch("([iu])(8|16|32|64|128)", value.text)):
            low = -(2 ** (int(width[2]) - 1)) if width[1] == "i" else 0
            yield replace(clause, kind="range", operator=">=", bound=str(low))
            yield replace(clause, kind="range", operator="<", bound=str(low + 2 ** int(width[2])))
        elif name in (*_UNTESTED, *_OF_VECTORS):
            yield unchecked(base, value, f"{name}: {value.text}")


def _range(options: Value, name: str, base: Clause) -> Iterator[Clause]:
    """In version 3.0, `exclusiveMinimum` is a flag on `minimum`. Later it is a limit of its own."""
    value, flag = options.fields[name], options.get(f"exclusive{name.title()}")
    if name.startswith("exclusive") and value.truth is not None:
        return
    if (bound := read_bound(value.text)) is None:
        raise value.fault(f"{value.key} must be a number, a date or a time", "Write a date as 2031-01-05.")
    sign = _RANGES[f"exclusive{name.title()}" if flag and flag.truth else name]
    zone = options.text_of("defaultTimezone")
    if not isinstance(bound, Decimal) and zone not in ("", "UTC", "Etc/UTC"):
        yield unchecked(base, value, f"its {name}", "times are compared in UTC only")
    else:
        yield replace(base, kind="range", operator=sign, bound=value.text)
