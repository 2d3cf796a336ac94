"""Sends the spool to the service in batches, on a thread of its own, and remembers how far it came."""

import fcntl
import hashlib
import itertools
import os
import queue
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

from kg.capture.configuration import Configuration
from kg.capture.process import forget_warning, warn_once
from kg.model.errors import BadInput, Invalid, TooLarge

if TYPE_CHECKING:
    from kg.client.client import Client

_LONGEST_PAUSE = 30.0
_spool_locks: dict[Path, threading.Lock] = {}
"""The lock on a bookmark keeps processes apart, and these the threads of one."""
_loaded = threading.Event()
_loaded.set()
# A worker that is forked while this thread imports a library would wait for ever to import it too.
os.register_at_fork(before=lambda: _loaded.wait(_LONGEST_PAUSE), after_in_child=_spool_locks.clear)


def spool_of(configuration: Configuration) -> Path:
    """Return the spool's folder for this service. Each has its own, so that traces never go to another."""
    return Path(configuration.spool) / hashlib.sha256(configuration.service.encode(errors="replace")).hexdigest()[:16]


class SpoolUploader:
    """Uploads a spool. Many processes may share one: a lock on each segment's bookmark makes them take turns."""

    def __init__(self, configuration: Configuration) -> None:
        self._configuration, self._spool = configuration, spool_of(configuration)
        self._client: Client | None = None

    def send_all(self) -> int:
        """Send every segment, and count the documents sent."""
        with _spool_locks.setdefault(self._spool, threading.Lock()):
            return sum(self._send_segment(segment) for segment in sorted(self._spool.glob("*.jsonl")))

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _send_segment(self, segment: Path) -> int:
        bookmark, sent = segment.with_suffix(".sent"), 0
        with bookmark.open("a+b", buffering=0) as marks:
            # Unlike flock, this lock is not inherited by a worker that is forked meanwhile.
            fcntl.lockf(marks, fcntl.LOCK_EX)
            try:
                lines = segment.open("rb")
            except FileNotFoundError:
                bookmark.unlink(missing_ok=True)
                return 0
            with lines:
                finished, size = _is_finished(lines), segment.stat().st_size
                marks.seek(0)
                offset = int(marks.read() or 0)
                while offset < size and (batch := self._batch(lines, offset)):
                    sent += self._send(batch)
                    offset += sum(map(len, batch))
                    marks.truncate(0)
                    marks.write(b"%d" % offset)
            if finished:
                segment.unlink()
                bookmark.unlink()
        return sent

    def _batch(self, lines: IO[bytes], offset: int) -> list[bytes]:
        lines.seek(offset)
        whole = itertools.takewhile(lambda line: line.endswith(b"\n"), lines)
        return list(itertools.islice(whole, self._configuration.batch_size))

    def _connect(self) -> "Client":
        if self._client is None:
            _loaded.clear()
            try:
                from kg.client.client import connect

                self._client = connect(self._configuration.service)
                if Path(self._configuration.service).is_absolute():
                    self._client._insert_traces([])  # opening a folder loads the store's libraries
            finally:
                _loaded.set()
        return self._client

    def _send(self, batch: list[bytes]) -> int:
        client = self._connect()
        try:
            for warning in client._insert_traces(map(msgspec.Raw, batch)).warnings:
                warn_once(warning, "said the service")
        except (BadInput, Invalid, TooLarge) as refusal:
            # One bad document must not hold up the others for ever.
            if len(batch) > 1:
                return self._send(batch[: len(batch) // 2]) + self._send(batch[len(batch) // 2 :])
            kept = self._spool / "refused" / "traces.jsonl"
            kept.parent.mkdir(exist_ok=True)
            with kept.open("ab") as refused:
                refused.write(batch[0])
            warn_once(f"the service refused traces, which are kept in {kept}", refusal)
            return 0
        return len(batch)


def _is_finished(segment: IO[bytes]) -> bool:
    """Tell whether a segment's writer has closed it or died."""
    try:
        fcntl.flock(segment, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Sender:
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._requests: queue.SimpleQueue[tuple[queue.SimpleQueue[bool], bool] | None] = queue.SimpleQueue()
        self._subject = f"traces wait in {spool_of(configuration)} for the next run or kg.capture.send_spooled"
        self._wakeable = True
        try:
            threading.Thread(target=self._work, name="kg.capture", daemon=True).start()
        except RuntimeError as error:
            warn_once(self._subject, error)

    def wake(self) -> None:
        """Send now, because a batch is full."""
        if self._wakeable:
            self._wakeable = False
            self._requests.put(None)

    def flush(self, last: bool = False) -> bool:
        """Send all that was spooled, and tell whether that succeeded within the time allowed."""
        answer: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._requests.put((answer, last))
        try:
            return answer.get(timeout=self._configuration.wait_seconds)
        except queue.Empty:
            warn_once(self._subject, "the service has not taken them within wait-seconds")
            return False

    def _work(self) -> None:
        uploader, pause, last = SpoolUploader(self._configuration), self._configuration.batch_seconds, False
        while not last:
            request = None
            with suppress(queue.Empty):
                request = self._requests.get(timeout=pause)
            answer, last = request or (None, False)
            self._wakeable = True
            if not (done := self._try(uploader, last)):
                self._wakeable = False  # full batches do not cut short the pause after a failure
            usual = self._configuration.batch_seconds
            pause = usual if done else max(usual, min(pause * 2, _LONGEST_PAUSE))
            if answer:
                answer.put(done)

    def _try(self, uploader: SpoolUploader, last: bool) -> bool:
        try:
            try:
                uploader.send_all()
            finally:
                if last:
                    uploader.close()
        except Exception as error:  # noqa: BLE001
            warn_once(self._subject, error)
            return False
        forget_warning(self._subject)
        return True
