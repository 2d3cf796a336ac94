"""The patterns of `kg.toml`, as regular expressions."""

import re

from kg.model.errors import BadInput
from kg.rdf.locations import decoded, normalise

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*://")
_WILDCARD = re.compile(r"(\*+|\?|\[!?\]?[^\]]*\])")


class Glob:
    """A pattern that covers what it matches and all under it."""

    def __init__(self, pattern: str) -> None:
        self._absolute = bool(_ABSOLUTE.match(pattern))
        expression = _absolute(pattern) if self._absolute else _relative(pattern)
        end = "/" if pattern.endswith("/") else r"(?:/|\Z)"
        try:
            self._match = re.compile(expression + end, re.DOTALL).match
        except re.error as error:
            raise BadInput(f'kg.toml: "{pattern}" is not a glob: {error.msg}', "Correct the pattern.") from error

    def covers(self, path: str, location: str) -> bool:
        """Test a `kg:path` and its location. Those of a folder end in a slash."""
        return self._match(decoded(location) if self._absolute else path) is not None


def _relative(pattern: str) -> str:
    pattern = pattern.rstrip("/")
    return _translate(pattern.removeprefix("./") if "/" in pattern else f"**/{pattern}")


def _absolute(pattern: str) -> str:
    """The fixed start counts both resolved and as written, since data behind a link may go by either."""
    pattern = pattern.rstrip("/") or "/"
    wildcard = _WILDCARD.search(pattern)
    cut = pattern.rfind("/", 0, wildcard.start()) if wildcard else len(pattern)
    fixed, rest = pattern[:cut], pattern[cut:]
    written = f"file://{fixed}" if pattern.startswith("/") else decoded(fixed)
    resolved = decoded(normalise(fixed)) if fixed and not fixed.endswith("/") else written
    return f"(?:{re.escape(resolved)}|{re.escape(written)}){_translate(rest)}"


def _translate(pattern: str) -> str:
    *folders, last = pattern.split("/")
    start = "".join("(?:[^/]*/)*" if folder == "**" else _segment(folder) + "/" for folder in folders)
    return start + ("[^/]*" if last == "**" else _segment(last))


def _segment(segment: str) -> str:
    # The split puts the wildcards at the odd places.
    pieces = _WILDCARD.split(segment)
    return "".join(_wildcard(piece) if at % 2 else re.escape(piece) for at, piece in enumerate(pieces))


def _wildcard(piece: str) -> str:
    if piece.startswith("*"):
        return ".*" if len(piece) > 1 else "[^/]*"
    if piece == "?":
        return "[^/]"
    members = re.escape(piece[1:-1].removeprefix("!")).replace(r"\-", "-")
    return f"(?!/)[{'^' if piece[1] == '!' else ''}{members}]"
