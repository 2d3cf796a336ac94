"""Add to a file's reading what it says of other files. Only its name and its header decide whether to look."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from kg.ingest.wrappers.documentation.dictionaries import read_dictionaries
from kg.ingest.wrappers.documentation.entries import dictionary_subject
from kg.ingest.wrappers.documentation.sidecars import csvw_passages, package_passages
from kg.ingest.wrappers.encoding import open_text
from kg.ingest.wrappers.source import Source
from kg.model.documentation import Passage
from kg.model.reading import Reading, Remark

LONGEST_README = 300_000
LONGEST_SIDECAR = 8_000_000
_TEXT = ("", "md", "markdown", "txt", "text", "rst")
_README = re.compile(r"read[-_ ]?me(?:[._-][a-z]{2})?", re.IGNORECASE)
_PACKAGE = re.compile(r"(?:.*[._-])?datapackage\.(?:json|ya?ml)", re.IGNORECASE)


def add_passages(source: Source, reading: Reading, read: Callable[[Source], Reading]) -> None:
    options, name = source.options, source.name.rpartition("/")[2]
    if options.wanted or not (options.values and options.statistics) or reading.error or reading.members:
        return
    name = name.rpartition(".")[0] if source.named_compression else name
    stem = name.rpartition(".")[0] or name
    try:
        if source.extension in _TEXT and (subject := dictionary_subject(stem)) is not None and not reading.tables:
            reading.passages = _of_text(source, "" if _README.fullmatch(stem) else subject, "read" in stem.lower())
        elif source.extension in _TEXT and _README.fullmatch(stem):
            reading.passages = _of_text(source, "", True)
        elif _PACKAGE.fullmatch(name):
            reading.passages = list(package_passages(_parsed(source)))
        elif source.extension in ("json", "jsonld") and _is_csvw(name, source.head):
            described = stem.removesuffix("-metadata") if stem.endswith("-metadata") and "." in stem else ""
            reading.passages = list(csvw_passages(_parsed(source), described))
        elif reading.tables:
            read_dictionaries(stem, reading, lambda wanted: read(source.with_options(replace(options, wanted=wanted))))
    except _TooLong as limit:
        reading.remarks.append(Remark(f"With over {limit.args[0]:,} characters, it is not read for descriptions."))
    except Exception as error:  # noqa: BLE001 - each parser has errors of its own, which may quote the file
        reading.remarks.append(Remark(f"It could not be read for descriptions ({type(error).__name__})."))


class _TooLong(Exception):
    """A file has more characters than the limit that is given."""


def _is_csvw(name: str, head: bytes) -> bool:
    return b"www.w3.org/ns/csvw" in head or (name.lower().endswith("metadata.json") and b'"tableSchema"' in head)


def _of_text(source: Source, subject: str, is_readme: bool) -> list[Passage]:
    """Read a README, or a codebook in text, whose opening is about itself. Its name may give its `subject`."""
    from kg.ingest.wrappers.documentation.readme import readme_passages

    passages = readme_passages(_text(source, LONGEST_README))
    passages = [each for each in passages if is_readme or not each.is_overview]
    for passage in passages if subject else ():
        passage.headings = [*passage.headings, subject]
    return passages


def _text(source: Source, limit: int) -> str:
    with open_text(source)[0] as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise _TooLong(limit)
    return text


def _parsed(source: Source) -> Any:
    text = _text(source, LONGEST_SIDECAR)
    if source.extension not in ("yaml", "yml"):
        return msgspec.json.decode(text)
    import yaml

    # The base loader constructs nothing but text, lists and maps.
    return yaml.load(text, yaml.BaseLoader)
