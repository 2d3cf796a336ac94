"""Reads the JSON documents of a request or a file, for events and traces alike."""

import json
import re
from collections.abc import Iterator
from typing import Any

_NOT_SPACE = re.compile(r"\S")


def json_documents(content: bytes) -> Iterator[Any]:
    """Yield one JSON document, the members of an array, or one document after another as in JSON Lines."""
    text, offset, decoder = content.decode(json.detect_encoding(content)), 0, json.JSONDecoder()
    while start := _NOT_SPACE.search(text, offset):
        document, offset = decoder.raw_decode(text, start.start())
        yield from document if isinstance(document, list) else [document]
