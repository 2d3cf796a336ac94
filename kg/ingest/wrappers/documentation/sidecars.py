"""Read Frictionless Data Packages and CSVW metadata. What they only link to is not fetched."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from kg.ingest.wrappers.documentation.entries import unambiguous
from kg.model.documentation import Passage


def package_passages(package: Any) -> Iterator[Passage]:
    """A resource without a description has its title, or else what the package says of itself."""
    for resource in _listed(_get(package, "resources")):
        schema = _get(resource, "schema")
        schema = _get(_get(package, "schemas"), schema) if isinstance(schema, str) else schema
        entries = (
            (_text(field, "name"), _text(field, "description") or _title(field, "title", _text(field, "name")))
            for field in _listed(_get(schema, "fields"))
        )
        text = _text(resource, "description", "title") or _text(package, "description", "title")
        if files := [each for each in _listed(_get(resource, "path")) if isinstance(each, str)]:
            yield _passage(files, text, unambiguous(entries))


def csvw_passages(metadata: Any, described: str) -> Iterator[Passage]:
    """`described` is the file that the metadata's own name points to, for a table whose `url` is not relative."""
    tables = _listed(_get(metadata, "tables"))
    for table in tables or [metadata]:
        schema = _get(table, "tableSchema") or _get(metadata, "tableSchema")
        entries = (
            (name, _text(column, *_DESCRIPTION, *_TITLE))
            for column in _listed(_get(schema, "columns"))
            for name in (*_texts(_get(column, "titles")), unquote(_text(column, "name")))
        )
        url = unquote(_text(table, "url"))
        if "://" in url or not url:
            url = url.rpartition("/")[2] if tables or not described else described
        text = _text(table, *_DESCRIPTION, *_TITLE) or _text(metadata, *_DESCRIPTION, *_TITLE)
        if url:
            yield _passage([url], text, unambiguous(entries))


_PREFIXES = ("dc:", "dcterms:", "dct:", "http://purl.org/dc/terms/")
_DESCRIPTION = (*(f"{each}description" for each in (*_PREFIXES, "schema:", "")), "rdfs:comment")
_TITLE = (*(f"{each}title" for each in _PREFIXES), "rdfs:label", "schema:name")


def _passage(files: list[str], text: str, columns: dict[str, str]) -> Passage:
    paths = [each if each.startswith("./") else f"./{each}" for each in files]
    return Passage(kind="sidecar", files=paths, is_sure=True, text=text, columns=columns)


def _get(record: Any, key: str) -> Any:
    return record.get(key) if isinstance(record, dict) else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(value: Any) -> list[str]:
    """List the strings of a value, which may be several, JSON-LD's value objects, or a map by language."""
    found: list[Any] = []
    for each in _listed(value):
        if not isinstance(each, dict):
            found.append(each)
        elif any(str(key).startswith("@") for key in each):
            found.append(each.get("@value"))
        else:
            found += (text for texts in each.values() for text in _listed(texts))
    return [each for each in found if isinstance(each, str) and each.strip()]


def _text(record: Any, *keys: str) -> str:
    return next((text for key in keys for text in _texts(_get(record, key))), "")


def _title(record: Any, key: str, name: str) -> str:
    return "" if (title := _text(record, key)).casefold() == name.casefold() else title
