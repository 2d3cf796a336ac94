"""Stream JSON-LD. Oxigraph holds a whole top-level object in memory, so it is given a batch of nodes at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

from pyoxigraph import Quad, RdfFormat, parse

from kg.ingest.wrappers.graphs.summary import BASE
from kg.ingest.wrappers.nested.fields import Elements, elements_of, members_of, whole
from kg.ingest.wrappers.nested.json_values import parse_values
from kg.model.errors import Unreadable

_BATCH = 1000
_OPENING = re.compile(r"\s*+(\[\s*+)?\{")


def is_json_ld(head: str) -> bool:
    """Test whether the first object has a context, or is in expanded form, with keywords and IRIs for keys."""
    if not (opening := _OPENING.match(head)) or not any(f'"@{word}"' in head for word in ("context", "id", "type")):
        return False
    import ijson

    keys, top = set(), "item" if opening[1] else ""
    with suppress(ijson.JSONError):
        for path, kind, value in ijson.parse(head.encode()):
            if path == top and kind == "end_map":
                break
            if path == top and kind == "map_key":
                keys.add(value)
    is_expanded = all(key.startswith("@") or ":" in key for key in keys) and any(key[0] == "@" for key in keys)
    return "@context" in keys or (is_expanded and any(key == "@graph" or "://" in key for key in keys))


def json_ld_quads(stream: TextIO) -> Iterator[Quad]:
    batch: list[Any] = []
    values = parse_values(stream, lambda: None)
    nodes = chain.from_iterable(elements_of(each) if isinstance(each, list | Elements) else [each] for each in values)
    for number, node in enumerate(nodes):
        for part in _parts(node, f"_:lake-kg-{number}"):
            batch.append(part)
            if len(batch) == _BATCH or any(isinstance(each, list) and len(each) >= _BATCH for each in part.values()):
                yield from _parse(batch)
                batch = []
    yield from _parse(batch)


def _parts(node: Any, label: str) -> Iterator[dict[str, Any]]:
    """Split a node with long arrays into several with one name. The arrays wait on disk, as the context may be last."""
    held: dict[str, Any] = {}
    spools: dict[str, IO[str]] = {}
    with ExitStack() as files:
        for key, value in members_of(node):
            if not isinstance(value, Elements):
                held[key] = whole(value)
                continue
            items = map(whole, value.parts)
            held[key] = list(islice(items, _BATCH))
            while more := list(islice(items, _BATCH)):
                if key not in spools:
                    spools[key] = files.enter_context(TemporaryFile("w+", encoding="ascii"))
                print(json.dumps(more), file=spools[key])
        if not spools:
            yield held
            return
        terms = _definitions(_inlined(held.get("@context")))
        meanings = {key: term.get("@id") if isinstance(term := terms.get(key, key), dict) else term for key in held}
        if "@id" not in meanings.values():
            held["@id"], meanings["@id"] = label, "@id"
        for key, spool in list(spools.items()):
            spool.seek(0)
            if isinstance(term := terms.get(key), dict) and term.get("@container") in ("@list", ["@list"]):
                held[key] += chain.from_iterable(map(json.loads, spools.pop(key)))
        yield held
        header = {key: value for key, value in held.items() if meanings[key] in ("@context", "@id", "@type")}
        for key, spool in spools.items():
            yield from (header | {key: json.loads(line)} for line in spool)


def _definitions(context: list[Any]) -> dict[str, Any]:
    return {name: term for entry in context if isinstance(entry, dict) for name, term in entry.items()}


def _parse(nodes: list[Any]) -> Iterator[Quad]:
    return parse(json.dumps(_with_contexts(nodes)), RdfFormat.JSON_LD, base_iri=BASE)


def _with_contexts(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_contexts(item) for item in value]
    if not isinstance(value, dict) or "@value" in value:
        return value
    return {key: _inlined(item) if key == "@context" else _with_contexts(item) for key, item in value.items()}


def _inlined(context: Any) -> list[Any]:
    """Put each built-in context in the place of its URL. No other is known, since a crawl fetches nothing."""
    entries = []
    for entry in context if isinstance(context, list) else [context]:
        if isinstance(entry, dict) and isinstance(entry.get("@import"), str):
            entry = _built_in(entry["@import"]) | {key: term for key, term in entry.items() if key != "@import"}
        entries.append(_built_in(entry) if isinstance(entry, str) else _with_contexts(entry))
    return entries


def _built_in(url: str) -> dict[str, Any]:
    from kg.ingest.rdf.json_ld import built_in_context

    if (context := built_in_context(url)) is None:
        cause = f"its triples are not known, since the JSON-LD context {url[:200]} is not in the file"
        raise Unreadable(cause, "A crawl fetches nothing: write the context into the file.")
    return context
