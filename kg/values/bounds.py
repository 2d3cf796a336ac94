"""Turns the limit of a contract's range into a value of its column's type."""

from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

from kg.model.contracts import Clause, Operator

Bound = Decimal | float | date | time


def read_bound(text: str) -> Decimal | date | time | None:
    """Read a number, or a date or a time in ISO 8601."""
    with suppress(ArithmeticError):
        return value if (value := Decimal(text)).is_finite() and abs(value.adjusted()) <= 308 else None
    for kind in (date, datetime, time):
        with suppress(ValueError):
            return kind.fromisoformat(text)
    return None


def bound_for(clause: Clause, datatype: str, example: object = None) -> tuple[Operator, Bound] | None:
    """Return the comparison that a column's values must meet, or `None` if they are of another kind.

    A day stands for all of its moments. A time without a zone is in UTC, and gets one if the `example` has.
    """
    sign, bound = clause.operator, read_bound(clause.bound)
    if isinstance(bound, Decimal):
        is_number = datatype in ("integer", "decimal", "double")
        return (sign, float(bound) if datatype == "double" else bound) if is_number else None
    if isinstance(bound, time):
        return (sign, bound.replace(tzinfo=None)) if datatype == "time" else None
    if bound is None or datatype not in ("date", "dateTime"):
        return None
    if not isinstance(bound, datetime):
        if datatype == "date":
            return sign, bound
        bound = datetime.combine(bound, time.min if sign in (">=", "<") else time.max)
    try:
        moment = bound.astimezone(UTC) if bound.tzinfo else bound.replace(tzinfo=UTC)
    except OverflowError:
        moment = bound.replace(tzinfo=UTC)
    if datatype == "dateTime":
        return sign, moment if getattr(example, "tzinfo", None) else moment.replace(tzinfo=None)
    return (sign if moment.time() == time.min else ">" if ">" in sign else "<="), moment.date()
