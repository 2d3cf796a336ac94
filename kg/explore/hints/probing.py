"""Finds the first pattern of a query that leaves no row, by asking for ever longer parts of it.

A part is quoted as its author wrote it, and may use LATERAL, so the query is cut between tokens: no parser gives text.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

from kg.api.hints import Hint
from kg.backend.sparql_text import scan

Tokens = Sequence[re.Match[str]]
_CLAUSES = {"FILTER", "OPTIONAL", "MINUS", "BIND", "VALUES", "LATERAL", "GRAPH", "{"}
_FORMS = {"SELECT", "ASK", "CONSTRUCT", "DESCRIBE"}
_DEPTH = {"{": 1, "(": 1, "[": 1, "}": -1, ")": -1, "]": -1}
_QUOTED = 200


def first_empty_pattern(text: str, ask: Callable[[str], bool]) -> list[Hint]:
    """`ask` answers an ASK query. A query that calls a SERVICE is left alone, to spare that endpoint."""
    tokens = list(scan(text))
    words = [token[0].upper() for token in tokens]
    form = next(at for at, word in enumerate(words) if word in _FORMS)
    if "SERVICE" in words or not (body := _where(tokens[form:])):
        return []
    prologue = text[: tokens[form].start()]
    sources = " ".join(
        _text(tokens[at : at + 2 + (words[at + 1] == "NAMED")]) for at, word in enumerate(words) if word == "FROM"
    )
    message = _first_empty(body, lambda patterns: ask(f"{prologue} ASK {sources} {{ {patterns} }}"))
    later = [word for word in ("HAVING", "OFFSET", "LIMIT", "VALUES") if word in words[tokens.index(body[-1]) :]]
    remedy = f" If rows are missing, look at {' and '.join(later)}." if later else ""
    return [Hint("pattern", message or f"The patterns match.{remedy}")]


def _first_empty(body: Tokens, has_rows: Callable[[str], bool]) -> str | None:
    if body[0][0].upper() == "SELECT":
        inner = _where(body)
        return _first_empty(inner, has_rows) if inner else None
    # A FILTER applies to its whole group, wherever it stands.
    written = _parts(body)
    parts = sorted(written, key=lambda part: part[0][0].upper() == "FILTER")

    def is_empty(last: int) -> bool:
        kept = {part[0].start() for part in parts[: last + 1]}
        return not has_rows("\n".join(_text(part) if part[0].start() in kept else _blank(part) for part in written))

    at = bisect_left(range(len(parts)), True, key=is_empty)
    if at == len(parts):
        return None
    part = parts[at]
    is_group = part[0][0] == "{" and _closing(part, 0) == len(part) - 1
    if is_group and part[2:] and (inner_message := _first_empty(part[1:-1], has_rows)):
        return inner_message
    quoted = " ".join(_text(part).split()).rstrip(" .;")
    quoted = quoted if len(quoted) <= _QUOTED else f"{quoted[:_QUOTED]}..."
    line = part[0].string.count("\n", 0, part[0].start()) + 1
    cause = "The patterns before it match, but no row is left after" if at else "Nothing matches"
    return f"{cause} line {line}: {quoted}"


def _where(query: Tokens) -> Tokens:
    """Return what stands in the braces of a query's WHERE clause, past any template or expression before it."""
    at = 1
    if query[0][0].upper() == "CONSTRUCT" and query[1][0] == "{":
        at = _closing(query, 1) + 1
    while at < len(query) and query[at][0] != "{":
        at = _closing(query, at) + 1
    return query[at + 1 : _closing(query, at)] if at < len(query) else ()


def _parts(body: Tokens) -> list[Tokens]:
    """Cut a group after each triple pattern and each clause."""
    parts, start = [], 0
    while start < len(body):
        end = _end_of_clause(body, start) if body[start][0].upper() in _CLAUSES else _end_of_pattern(body, start)
        if body[start][0] != "." or end > start + 1:
            parts.append(body[start:end])
        start = end
    return parts


def _end_of_clause(body: Tokens, start: int) -> int:
    openers = ("(", "{") if body[start][0].upper() in ("FILTER", "BIND") else ("{",)
    end = _closing(body, next(at for at in range(start, len(body)) if body[at][0] in openers)) + 1
    return _end_of_clause(body, end) if end < len(body) and body[end][0].upper() == "UNION" else end


def _end_of_pattern(body: Tokens, at: int) -> int:
    while at < len(body) and body[at][0].upper() not in _CLAUSES:
        at = _closing(body, at) + 1
        if body[at - 1][0].endswith((".", ";")):
            break
    return at


def _closing(tokens: Tokens, start: int) -> int:
    """Return the place of the bracket that closes the one at `start`, or `start` if there is none there."""
    depth = 0
    for at in range(start, len(tokens)):
        depth += _DEPTH.get(tokens[at][0], 0)
        if depth <= 0:
            return at
    return len(tokens) - 1


def _blank(part: Tokens) -> str:
    """Stand in for a part that is left out. A FILTER may be all that separates two patterns."""
    return "FILTER(true)" if part[0][0].upper() == "FILTER" else ""


def _text(tokens: Tokens) -> str:
    return tokens[0].string[tokens[0].start() : tokens[-1].end()]
