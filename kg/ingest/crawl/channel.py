"""The messages between a crawl and its workers: msgpack, each after its length."""

import struct

import msgspec
from msgspec import Struct

from kg.ingest.crawl.task import Task

LENGTH = struct.Struct("<Q")


class Order(Struct):
    """Files to read. The worker answers each with a `FileReport`, in order."""

    storage: str
    tasks: list[Task]
    domains: bytes


def frame(message: object) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def unframe(received: bytearray) -> bytes | None:
    """Take the first message out of a buffer, if all of it is there."""
    if len(received) < LENGTH.size or len(received) < (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
        return None
    body = bytes(received[LENGTH.size : end])
    del received[:end]
    return body
