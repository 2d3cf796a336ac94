import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture
def receiver():
    """Gives a context in which a port takes POSTs, and notes the body, headers and path of each."""
    return receiving


@contextmanager
def receiving(port, received, status=lambda: 204):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers), self.path))
            with suppress(OSError):
                self.send_response(status())
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.fixture
def note():
    """Pushes one title, which makes one event."""
    return lambda client, name: client.push(f'<urn:x:{name}> <http://purl.org/dc/terms/title> "{name}" .')
