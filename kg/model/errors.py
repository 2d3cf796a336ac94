"""Every error that lake-kg raises on purpose. Each names its cause and, where there is one, the remedy."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec import Struct

DISK_REMEDY = "Check that its disk has room and may be written to, then try again."


class Violation(Struct, frozen=True):
    """A result of SHACL validation. `focus`, `value` and `shape` are N-Triples terms, and `path` is a SPARQL path."""

    focus: str
    message: str
    path: str | None = None
    value: str | None = None
    severity: str = "Violation"
    constraint: str = ""
    shape: str | None = None


class NoteConflict(Struct, frozen=True, kw_only=True):
    """A note that says `theirs` now, which a write would have replaced by `yours`. Each is a list of its values."""

    entity: str
    note: str
    theirs: list[str]
    yours: list[str]
    row: int | None = None
    """In an imported sheet."""


class KgError(Exception):
    """The root of lake-kg's errors. `status` is the HTTP status that reports it.

    A web page leaves out what a remedy says of commands and their flags, or shows `page_remedy` in its place.
    """

    status: ClassVar[int] = 500

    def __init__(self, cause: str, remedy: str = "", *, page_remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy
        self.page_remedy = page_remedy

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.remedy}" if self.remedy else self.cause


class BadInput(KgError):
    """A query, document, argument or setting is malformed."""

    status = 400


class Forbidden(KgError):
    """The caller may not do this."""

    status = 403


class Unauthorized(Forbidden):
    """The request has no token, or one that does not count."""

    status = 401


class NotFound(KgError):
    """Nothing of that name exists, as far as the caller may see."""

    status = 404


class NotAcceptable(KgError):
    """The answer cannot be given in any format that was asked for."""

    status = 406


class Conflict(KgError):
    """The request is ambiguous, or at odds with the state of the store."""

    status = 409


class EditConflict(Conflict):
    """Someone else has changed a note since the writer read it, so nothing of the write was stored."""

    def __init__(self, cause: str, remedy: str = "", conflicts: Sequence[NoteConflict] = ()) -> None:
        super().__init__(cause, remedy)
        self.conflicts = list(conflicts)


class WouldPublish(KgError):
    """A write would publish values that are withheld as personal, and the caller has not confirmed that."""

    status = 409


class Expired(KgError):
    """The events after a cursor are no longer kept."""

    status = 410


class TooLarge(KgError):
    """The input exceeds a stated limit on size or nesting."""

    status = 413


class UnsupportedFormat(KgError):
    """The input is in a format that this route does not take."""

    status = 415


class Invalid(KgError):
    """A write would break a shape, so nothing of it was stored. `report` is the `sh:ValidationReport`, in Turtle."""

    status = 422

    def __init__(self, cause: str, remedy: str = "", violations: Sequence[Violation] = (), report: str = "") -> None:
        super().__init__(cause, remedy)
        self.violations = list(violations)
        self.report = report


class InferenceFailed(KgError):
    """A step of inference failed on a write, or the steps did not settle, so nothing of it was stored."""

    status = 422


class TooManyRequests(KgError):
    """The caller has too many queries in progress, so this one was not started."""

    status = 429


class Unavailable(KgError):
    """An outside server that was asked gave no usable answer."""

    status = 502


class LimitExceeded(KgError):
    """The work was stopped at its limit on time or memory."""

    status = 503


class StoreError(KgError):
    """The store cannot be opened, reached or written."""


class StoreClosing(StoreError):
    """The store's owner is leaving and did nothing of this request, so it may be sent again."""

    status = 503

    def __init__(self, cause: str = "the store is closing", remedy: str = "Send the request again.") -> None:
        super().__init__(cause, remedy)


class Unreadable(KgError):
    """A wrapper cannot read a file. The crawler records the cause and goes on."""


class Interrupted(Unreadable):
    """Reading ended for a reason that says nothing of the table, such as a lock or the time limit."""


def error_named(name: str, cause: str, remedy: str) -> KgError:
    """Rebuild an error that has crossed a pipe or a socket."""
    kind = globals().get(name)
    return (kind if isinstance(kind, type) and issubclass(kind, KgError) else KgError)(cause, remedy)
