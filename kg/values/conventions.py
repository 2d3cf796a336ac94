"""Decides, over all parts of a table, the order of day and month, the decimal mark, truth words and the header."""

import re
from collections import Counter
from collections.abc import Iterable
from zlib import crc32

from kg.model.parts import ConventionEvidence, Conventions, Header
from kg.model.reading import Reading

_ORDERS = {"day first": True, "month first": False}
_MARKS = frozenset({".", ","})
_NUMBERED = re.compile(r"column_\d+")
_NO_NAME = re.compile(r"|column_\d+|n/?a|null|none|nan|\\N|\W+", re.IGNORECASE)
_MOST_HEADERS = 64
_TRUTH = "truth "


def truth_mark(column: str, word: str) -> str:
    """Stand for a column of truth words among a table's notations, without its name, which may have to be masked."""
    return f"{_TRUTH}{word} {crc32(column.casefold().encode(errors='replace'))}"


def evidence_in(reading: Reading) -> ConventionEvidence:
    """Tell what one part shows."""
    evidence = ConventionEvidence()
    for table in reading.tables[:1]:
        evidence.proven, evidence.open = set(table.proven), set(table.open)
        names = tuple(column.name for column in table.columns)
        if reading.format not in ("csv", "tsv") or not names:
            continue
        if all(map(_NUMBERED.fullmatch, names)):
            evidence.headerless = [(len(names), 1)]
        else:
            is_sure = any(each.datatype != "string" and not _NO_NAME.fullmatch(each.name) for each in table.columns)
            evidence.headers = [(Header(names, is_sure), 1)]
    return evidence


def pooled(some: Iterable[ConventionEvidence]) -> ConventionEvidence:
    whole, headers, widths = ConventionEvidence(), Counter[Header](), Counter[int]()
    for each in some:
        whole.proven |= each.proven
        whole.open |= each.open
        headers.update(dict(each.headers))
        widths.update(dict(each.headerless))
    whole.headers, whole.headerless = headers.most_common(_MOST_HEADERS), widths.most_common()
    return whole


def decide(evidence: ConventionEvidence) -> Conventions:
    """A notation holds where some part proves it and none proves its rival."""
    orders, marks = evidence.proven.intersection(_ORDERS), evidence.proven & _MARKS
    return Conventions(
        day_first=_ORDERS[min(orders)] if len(orders) == 1 else None,
        decimal=min(marks) if len(marks) == 1 else None,
        header=_header(evidence),
        truths=tuple(sorted(each for each in evidence.proven if each.startswith(_TRUTH))) or None,
    )


def _header(evidence: ConventionEvidence) -> tuple[str, ...] | None:
    """A header is what is sure to be one, or what most parts repeat. First rows of data differ from part to part."""
    counts = Counter[tuple[str, ...]]()
    for header, count in evidence.headers:
        counts[header.names] += count
    parts = counts.total() + sum(count for _, count in evidence.headerless)
    sure = {header.names for header, _ in evidence.headers if header.is_sure}
    mostly_repeated = 2 * sum(count for count in counts.values() if count > 1) > parts
    if real := [names for names, count in counts.most_common() if names in sure or (mostly_repeated and count > 1)]:
        return real[0]
    widths = {*map(len, counts), *(width for width, _ in evidence.headerless)}
    are_alike = not evidence.headerless and all(_resembles(names, next(iter(counts))) for names in counts)
    return () if parts > 1 and len(widths) == 1 and not are_alike else None


def _resembles(names: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return 2 * len({name.casefold() for name in names} & {name.casefold() for name in other}) > len(names)


def is_data(header: Header, conventions: Conventions) -> bool:
    """Tell whether what a part took for its header is a row of data, by the table's other parts."""
    names = conventions.header
    if names is None or header.is_sure:
        return False
    if not names:
        return True
    return len(names) == len(header.names) and {name.casefold() for name in names}.isdisjoint(
        name.casefold() for name in header.names
    )


def is_misread(evidence: ConventionEvidence, applied: Conventions, decided: Conventions) -> bool:
    """Tell whether parts that were read by some conventions would read otherwise by those now decided."""
    return (
        (applied.day_first != decided.day_first and not evidence.open.isdisjoint(_ORDERS))
        or (applied.decimal != decided.decimal and not evidence.open.isdisjoint(_MARKS))
        or not evidence.open.isdisjoint(set(applied.truths or ()) ^ set(decided.truths or ()))
        or (bool(evidence.headerless) and (applied.header or ()) != (decided.header or ()))
        or any(is_data(header, decided) for header, _ in evidence.headers)
    )
