"""Runs the app in the process that has the store open, and offers it to the others on a local socket."""

import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from ipaddress import ip_address
from typing import IO, TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response
from waitress import wasyncore
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from kg.endpoint.app import MAX_BODY, create_app
from kg.endpoint.auth import LOCAL
from kg.endpoint.responses import problem
from kg.events.clock import Clock
from kg.events.dispatcher import Dispatcher
from kg.events.overdue import CHECK_EVERY, notice_overdue
from kg.model.errors import StoreClosing
from kg.model.settings import Settings
from kg.services import Services
from kg.store.folder import StoreFolder
from kg.store.lock import HANDOVER, StoreLock

if TYPE_CHECKING:
    from kg.endpoint.metrics import Metrics
_MOST_THREADS = 128
_TIMEOUT = 3.0


class Owner:
    """Takes over `ownership`, the lock from `StoreLock.claim_ownership`, and gives it up when closed."""

    def __init__(
        self, folder: StoreFolder, ownership: IO[bytes], adjust: Callable[[Settings], Settings] | None = None
    ) -> None:
        self.closed = False
        self.clock = Clock()
        """For periodic work, which only a server does."""
        self._metrics: Metrics | None = None
        self._in_flight = 0
        self._changed = threading.Condition()
        self._closing = threading.Lock()
        store_lock = StoreLock(folder)
        with ExitStack() as opened:
            opened.enter_context(ownership)
            self.services = services = Services(folder, adjust)
            opened.callback(self.services.close)
            self._dispatcher = Dispatcher(
                services.writer, services.views, services.log, services.state, services.workers, services.indexes
            )
            self._dispatcher.start()
            opened.callback(self._dispatcher.stop)
            self.app = create_app(self.services, self._dispatcher)
            opened.callback(store_lock.unbind)
            opened.callback(Listener(self.local_app, store_lock.bind()).stop)
            self._opened = opened.pop_all()

    def listen(self, bound: socket.socket) -> None:
        """Serve the network too."""
        from kg.endpoint.metrics import Metrics

        self.services.writer.catch_up_for_reading()
        self._metrics = Metrics(self.services, self._dispatcher)
        self._opened.callback(Listener(self._admit, bound).stop)
        host, port = bound.getsockname()[:2]
        host = socket.gethostname() if ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
        self._dispatcher.deliveries.start_alerts(f"http://{host}:{port}")
        self.clock.every(CHECK_EVERY, "overdue", partial(notice_overdue, self.services.writer))
        self.services.schedule.start(self.clock)

    def local_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == HANDOVER:
            threading.Thread(target=self.close, name="kg-handover").start()
            return Response(status=202)(environ, start_response)
        environ[LOCAL] = True
        return self._admit(environ, start_response)

    def close(self) -> None:
        """Close the store once the writes in progress finish. Queries are stopped, and their callers told to retry."""
        with self._closing:
            with self._changed:
                if self.closed:
                    return
                self.closed = True
            if self._metrics is None:  # a server that is told to stop does not linger
                self._dispatcher.drain()
            self.clock.stopped.set()
            self._dispatcher.stop()
            self.clock.stop()
            with self._changed:
                self._changed.wait_for(lambda: not self._in_flight)
            self._opened.close()

    def _admit(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with self._changed:
            if self.closed:
                return problem(StoreClosing())(environ, start_response)
            self._in_flight += 1
        try:
            return self._observed(environ, start_response)
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _observed(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (metrics := self._metrics) is None:
            return self.app(environ, start_response)
        environ["kg.metrics"], started = metrics, time.perf_counter()

        def start(status: str, *more: Any) -> Any:
            metrics.note(environ, status[:3], time.perf_counter() - started)
            return start_response(status, *more)

        return self.app(environ, start)


class _ThreadPool(ThreadedTaskDispatcher):
    """Starts a thread only when all are busy. Each costs memory, and Waitress takes them in turn."""

    def add_task(self, task: Any) -> None:
        with self.lock:
            self.queue.append(task)
            self.queue_cv.notify()
            # A thread that has just started counts as active until it first waits.
            if len(self.queue) > len(self.threads) - self.active_count and len(self.threads) < _MOST_THREADS:
                self.threads.add(number := len(self.threads))
                self.active_count += 1
                self.start_new_thread(self.handler_thread, number)


class Listener:
    """Runs Waitress on one socket, in threads of this process, since the store cannot be shared with another."""

    def __init__(self, app: WSGIApplication, bound: socket.socket) -> None:
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            app,
            map=self._channels,
            sockets=[bound],
            _dispatcher=_ThreadPool(),
            connection_limit=1000,
            asyncore_use_poll=True,
            # The app refuses a smaller excess itself, with a proper explanation.
            max_request_body_size=4 * MAX_BODY,
            ident="lake-kg",
        )
        self._thread = threading.Thread(target=self._server.run, name="kg-listener", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Let the replies that are ready go out, then close every connection."""
        self._server.accepting = False
        deadline = time.monotonic() + _TIMEOUT
        while time.monotonic() < deadline and any(
            channel.requests or channel.total_outbufs_len for channel in list(self._server.active_channels.values())
        ):
            time.sleep(0.01)
        left: dict[int, Any] = {}

        def end_loop() -> None:
            left.update(self._channels)
            self._channels.clear()

        # The loop may run this before the pull is over, so the trigger's pipe is closed only afterwards.
        self._server.trigger.pull_trigger(end_loop)
        self._thread.join()
        wasyncore.close_all(left)
        self._server.task_dispatcher.set_thread_count(0)
