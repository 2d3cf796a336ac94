"""Waitress on one socket, in threads of this process, since the store cannot be shared with another."""

import logging
import socket
import threading
import time
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

from kg.endpoint.app import MAX_BODY

_THREADS = 128
_TIMEOUT = 3.0


class Listener:
    def __init__(self, app: WSGIApplication, bound: socket.socket) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            app,
            map=self._channels,
            sockets=[bound],
            threads=_THREADS,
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
