"""Normalises locations, so that each place where data lies has one IRI."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.DOTALL)
# In Azure's `abfs://container@account` the part before the @ is no credential.
_CREDENTIALS = re.compile(r"\A((?!abfs|wasb)[A-Za-z][A-Za-z0-9+.:-]*://)[^/?#]*@")
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_SCHEME_ALIASES = {"s3a": "s3", "s3n": "s3", "postgresql": "postgres"}


def normalise(location: str | os.PathLike[str]) -> str:
    """Return the IRI of a path or URL. Percent-escapes are decoded in a URL, and are plain text in a path."""
    text = os.fspath(location)
    if text.startswith("file:/") and not text.startswith("file://"):
        text = "file://" + text.removeprefix("file:")
    url = _URL.fullmatch(text)
    if not url:
        return Path(os.path.realpath(os.path.expanduser(text))).as_uri()  # noqa: PTH111 (Path's own raises)
    scheme, authority, path = url[1].lower(), url[2].rpartition("@")[2], unquote_to_bytes(os.fsencode(url[3]))
    if scheme.startswith(("abfs", "wasb")) and re.fullmatch(r"[\w-]+@[\w.-]+", url[2]):
        return f"{scheme}://{url[2]}{quote(path.rstrip(b'/'))}"
    if scheme == "file" and authority in ("", "localhost"):
        return Path(os.path.realpath(os.fsdecode(path or b"/"))).as_uri()
    host = quote(os.fsencode(_LONE_PERCENT.sub("%25", authority)), safe=":[]%")
    return f"{_SCHEME_ALIASES.get(scheme, scheme)}://{host}{quote(path.rstrip(b'/'))}"


def normalize_iri(iri: str) -> str:
    """Normalise an IRI. One that names no file, object or table only loses its credentials."""
    place, mark, fragment = iri.partition("#")
    scheme = place.partition(":")[0].lower()
    if _SCHEME_ALIASES.get(scheme, scheme) in ("file", "s3", "postgres") and place[len(scheme) :].startswith(":/"):
        if fragment.startswith(("column=", "table=", "member=")):
            pairs = (pair.partition("=") for pair in fragment.split("&"))
            fragment = "&".join(key + sign + quote(unquote_to_bytes(name), safe="") for key, sign, name in pairs)
        return normalise(scheme + place[len(scheme) :]) + mark + fragment
    return _CREDENTIALS.sub(r"\1", iri)


def child(folder: str, relative: str) -> str:
    """Return the location of a relative path under a folder's location."""
    return f"{folder.removesuffix('/')}/{_quoted(relative)}"


@lru_cache(1 << 12)
def _quoted(relative: str) -> str:
    """Escape a relative path. Feeds repeat the names of their partitions and parts."""
    return quote(os.fsencode(relative))


def outermost(locations: Iterable[str | None]) -> list[str]:
    kept: list[str] = []
    for location in sorted(set(filter(None, locations)), key=lambda location: location.split("/")):
        if not kept or not holds(kept[-1], location):
            kept.append(location)
    return kept


def holds(folder: str, location: str) -> bool:
    """Tell whether a location is the folder or lies under it."""
    return location == folder or location.startswith(folder.removesuffix("/") + "/")


def folders_above(location: str) -> list[str]:
    """List the folders around a location, nearest first."""
    folders = []
    while not (location := location.rpartition("/")[0]).endswith(":/") and location:
        folders.append(location)
    return folders


def ancestry(location: str) -> list[str]:
    """List a location, and then the folders around it."""
    return [location, *folders_above(location)]


def decoded(part: str) -> str:
    """Decode part of a location, as people write it. Bytes that are not UTF-8 show as escapes."""
    return unquote_to_bytes(part).decode("utf-8", "backslashreplace")


def name_of(location: str) -> str:
    """Return the last segment of a location."""
    return decoded(location.rstrip("/").rpartition("/")[2])


def relative_path(base: str, location: str) -> str:
    """Return the `kg:path` of a location under a crawled root. The root itself goes by its name."""
    return name_of(location) if location == base else decoded(location.removeprefix(base).removeprefix("/"))


def plain_path(location: str) -> str:
    """Decode a location, and leave out the scheme of a local one."""
    return decoded(location.removeprefix("file://"))


def shown(location: str) -> str:
    """Spell a location as it is given to a command: a path for a local one, and else its URL."""
    return plain_path(location) if location.startswith("file:///") else location


def base_among(roots: Iterable[str], location: str) -> str:
    """Return the outermost of some roots that holds a location, or nothing."""
    return min((root for root in roots if root and holds(root, location)), key=len, default="")
