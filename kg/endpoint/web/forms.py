"""Gives every form a notice that shows once, a harmless second submit, and its text back after sign-in."""

import hashlib
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar
from urllib.parse import urlsplit

from flask import Response, g, request

from kg.endpoint import cookies

Value = TypeVar("Value")
_MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Notice:
    text: str
    kind: Literal["good", "warn"] = "good"
    secret: str | None = None
    """Shown below the text, to be copied."""


@dataclass(frozen=True)
class HeldForm:
    """A form that could not be taken yet. A page cannot fill in a file, so those are only named."""

    browser: str
    action: str
    fields: list[tuple[str, str]]
    files: list[str]


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


@dataclass
class _Submission:
    digest: bytes
    lock: threading.Lock = field(default_factory=threading.Lock)
    reply: Response | None = None
    notices: tuple[Notice, ...] = ()


class _Recent(Generic[Value]):
    """Keeps values in memory for some seconds. The oldest go early when their sizes add up to too much."""

    def __init__(self, seconds: float, room: int) -> None:
        self._seconds, self._room = seconds, room
        self._entries: dict[str, tuple[float, int, Value]] = {}
        self.lock = threading.RLock()

    def put(self, key: str, value: Value, size: int = 0) -> None:
        with self.lock:
            self._entries.pop(key, None)
            self._entries[key] = time.monotonic() + self._seconds, size + 4096, value
            used = sum(entry[1] for entry in self._entries.values())
            for oldest, (until, taken, _) in list(self._entries.items()):
                if until > time.monotonic() and used <= self._room:
                    break
                del self._entries[oldest]
                used -= taken

    def get(self, key: str, *, remove: bool = False) -> Value | None:
        with self.lock:
            entry = self._entries.pop(key, None) if remove else self._entries.get(key)
        return entry[2] if entry and entry[0] > time.monotonic() else None


_notices = _Recent[tuple[str, tuple[Notice, ...]]](300, 4 * _MEGABYTE)
_running = _Recent[_Submission](24 * 3600, 4 * _MEGABYTE)
_latest = _Recent[_Submission](60, 32 * _MEGABYTE)
_held = _Recent[HeldForm](24 * 3600, 64 * _MEGABYTE)
_uploads = _Recent[Upload](3600, 256 * _MEGABYTE)


def tell(*notices: str | Notice) -> None:
    """Have the page that this request redirects to show some notices, once."""
    g.told = (*g.get("told", ()), *(Notice(each) if isinstance(each, str) else each for each in notices))


def take_notices() -> tuple[Notice, ...]:
    key = cookies.read("notice") or ""
    path, notices = _notices.get(key) or ("", ())
    return notices if request.method == "GET" and path == request.path and _notices.get(key, remove=True) else ()


def answer_once(respond: Callable[[], Response]) -> Response:
    """Answer a form. If it repeats the browser's latest, as after a double click, repeat the answer and do nothing."""
    if request.method != "POST" or not cookies.read("csrf") or cookies.CSRF_FIELD not in request.form:
        return _with_notices(respond(), g.get("told", ()))
    browser, digest = cookies.browser(), _digest()
    key = f"{browser} {digest.hex()}"
    with _latest.lock:
        latest = _latest.get(browser)
        submission = _running.get(key) or (latest if latest and latest.digest == digest else _Submission(digest))
        _running.put(key, submission)
    with submission.lock:
        try:
            if (reply := submission.reply) is None:
                reply = respond()
                if reply.status_code >= 400 or not reply.is_sequence:
                    return reply
                submission.reply, submission.notices = reply, g.get("told", ())
                _latest.put(browser, submission, len(reply.get_data()))
        finally:
            _running.get(key, remove=True)
    return _with_notices(Response(reply.get_data(), reply.status, reply.headers.copy()), submission.notices)


def hold() -> str | None:
    """Keep the form of this request, if one of our pages sent it, and return its key."""
    if request.method != "POST" or not cookies.has_own_origin() or request.path in ("/sign-in", "/sign-out"):
        return None
    fields = [(name, value) for name, value in request.form.items(multi=True) if name != cookies.CSRF_FIELD]
    files = [file.filename for _, file in request.files.items(multi=True) if file.filename]
    key, action = secrets.token_urlsafe(16), request.full_path.removesuffix("?")
    size = len(action) + sum(len(name) + len(value) + 200 for name, value in fields) + sum(map(len, files))
    if size > 16 * _MEGABYTE:
        return None
    _held.put(key, HeldForm(cookies.browser(), action, fields, files), size)
    return key


def held(key: str) -> HeldForm | None:
    form = _held.get(key)
    return form if form and form.browser == cookies.browser() else None


def release(key: str) -> None:
    _held.get(key, remove=True)


def keep_upload(upload: Upload) -> str:
    """Keep a file for this browser's next form, since a page cannot fill one in, and return its key."""
    key = hashlib.sha256(ascii(upload.name).encode() + upload.content).hexdigest()
    _uploads.put(f"{cookies.browser()} {key}", upload, len(upload.content))
    return key


def kept_upload(key: str, *, remove: bool = False) -> Upload | None:
    return _uploads.get(f"{cookies.browser()} {key}", remove=remove)


def _with_notices(reply: Response, notices: tuple[Notice, ...]) -> Response:
    # Each reply has a key of its own, since the page after a first click may be fetched and never shown.
    if notices and reply.location:
        key = secrets.token_urlsafe(16)
        _notices.put(key, (urlsplit(reply.location).path, notices))
        cookies.keep(reply, "notice", key)
    return reply


def _digest() -> bytes:
    digest = hashlib.sha256(ascii((request.full_path, list(request.form.items(multi=True)))).encode())
    for name, file in request.files.items(multi=True):
        digest.update(ascii((name, file.filename)).encode())
        while block := file.stream.read(_MEGABYTE):
            digest.update(block)
        file.stream.seek(0)
    return digest.digest()
