"""Delivers to NATS JetStream. An event is published on `SUBJECT.TYPE`, and counts once the stream has stored it."""

import asyncio
import hashlib
import re
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from kg.model.errors import BadInput, KgError

_SUBJECTS_OVERLAP = 10065


def subject_of(url: str) -> str:
    if find_spec("nats") is None:
        raise BadInput("delivery to NATS needs nats-py", "Where the server runs: pip install 'lake-kg[nats]'")
    subject = urlsplit(url).path.strip("/") or "kg"
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", subject, re.ASCII):
        raise BadInput(f"{subject!r} is not a NATS subject", "Write the URL as nats://HOST:PORT/some.subject")
    return subject


class JetStream:
    """Where no stream covers the subject, one is made."""

    def __init__(self, url: str, timeout: float) -> None:
        self._subject, self._timeout = subject_of(url), timeout
        self._server = urlsplit(url)._replace(path="").geturl()
        self._description = f"lake-kg events on {self._subject}"
        self._runner = asyncio.Runner()
        self._connection: Any = None

    def send(self, identifier: str, kind: str, body: bytes) -> None:
        self._runner.run(asyncio.wait_for(self._publish(identifier, kind, body), self._timeout))

    def close(self) -> None:
        with self._runner, suppress(Exception):  # it may be broken in any way, and is being dropped
            if self._connection:
                self._runner.run(asyncio.wait_for(self._connection.close(), 1))

    async def _publish(self, identifier: str, kind: str, body: bytes) -> None:
        import nats
        from nats.js.errors import NoStreamResponseError

        async def give_up(error: Exception) -> None:
            raise KgError(f"cannot reach the NATS server: {error}")

        if self._connection is None:
            self._connection = await nats.connect(self._server, allow_reconnect=False, error_cb=give_up)
        stream, subject = self._connection.jetstream(), f"{self._subject}.{kind}"
        headers = {"Nats-Msg-Id": identifier, "Content-Type": "application/cloudevents+json"}
        try:
            await stream.publish(subject, body, headers=headers)
        except NoStreamResponseError:
            await self._cover(stream, subject)
            await stream.publish(subject, body, headers=headers)

    async def _cover(self, stream: Any, subject: str) -> None:
        """Make our stream take a subject. No two streams may overlap, so beside `lake.raw.>` there is no `lake.>`."""
        from nats.js.errors import APIError, NotFoundError

        name = self._subject.replace(".", "_")
        for candidate in (name, f"{name}_{hashlib.sha256(self._subject.encode()).hexdigest()[:8]}"):
            try:
                config = (await stream.stream_info(candidate)).config
            except NotFoundError:
                try:
                    await stream.add_stream(name=candidate, subjects=[f"{self._subject}.>"])
                except APIError as error:
                    if error.err_code != _SUBJECTS_OVERLAP:
                        raise
                    await stream.add_stream(name=candidate, subjects=[subject], description=self._description)
                return
            if config.description == self._description:
                await stream.update_stream(config, subjects=sorted({*config.subjects, subject}))
                return
            if config.subjects == [f"{self._subject}.>"]:  # another subscriber has just made it
                return
        raise KgError(f"no NATS stream takes {subject}, and the name {name} is in use", "Add the subject to a stream.")
