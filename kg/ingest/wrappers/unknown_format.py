"""Name and classify a file that no wrapper reads, from its magic bytes or its extension."""

import re
from contextlib import suppress

from kg.ingest.wrappers.encoding import decode_head
from kg.model.reading import Reading, Structure

# puremagic knows far more, but many of its signatures are short enough to start any file.
_MAGIC_FORMATS = {
    **{f".{name}": name for name in ("png", "jpeg", "gif", "tiff", "webp", "wav", "flac", "mp3", "7z", "rar", "tar")},
    **dict.fromkeys((".mp4", ".m4a", ".mov", ".heif"), "mp4"),
    **dict.fromkeys((".zip", ".docx"), "zip"),
    ".doc": "ole",
}
# These it lacks, or takes for granted on too few letters.
_OTHER_MAGIC = re.compile(
    rb"(?P<pdf>%PDF-\d)|(?P<tiff>II\+\x00)|(?P<netcdf>CDF[\x01\x02\x05])|(?P<hdf5>\x89HDF\r\n)"
    rb"|(?P<arrow>ARROW1\x00)|(?P<npy>\x93NUMPY)|(?P<duckdb>.{8}DUCK.\x00)",
    re.DOTALL,
)
_MARKUP = re.compile(r"\s*(?:(?P<html>(?i:<!doctype html|<html[\s>]))|(?P<xml><\?xml\s))")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
# Many formats are built on these, so there the extension says more than the magic bytes.
_BUILT_ON = {
    "zip": {"docx", "pptx", "xlsx", "xlsm", "xlsb", "ods", "odt", "odp", "epub", "jar", "kmz", "npz", "whl"},
    "ole": {"doc", "xls", "ppt", "msg"},
    "hdf5": {"netcdf", "mat"},
    "mp4": {"mov", "m4a", "heic", "avif"},
    "xml": {"svg", "html", "kml", "gml", "gpx", "rdf", "xsd"},
}
_ALIASES = {
    "db": "binary",
    "feather": "arrow",
    "h5": "hdf5",
    "htm": "html",
    "jpg": "jpeg",
    "md": "markdown",
    "nc": "netcdf",
    "ndjson": "jsonl",
    "sqlite3": "sqlite",
    "tgz": "tar",
    "tif": "tiff",
    "txt": "text",
    "yml": "yaml",
}
_STRUCTURES: dict[Structure, str] = {
    "structured": "arrow csv dbf dta duckdb hdf5 mseed netcdf npy ods orc parquet sac sas7bdat sav shp sqlite tsv "
    "xls xlsb xlsm xlsx avro",
    "semi-structured": "geojson gml gpx html ini json jsonl jsonld kml nq nt rdf toml trig ttl xml xsd yaml",
}
_DATABASES = {"sqlite", "duckdb"}


def signature_format(head: bytes) -> str | None:
    """Name the format that the first bytes prove, among those that are known without a wrapper."""
    if found := _OTHER_MAGIC.match(head) or _MARKUP.match(text := decode_head(head)):
        return found.lastgroup
    if not _CONTROL.search(text, 0, 1024):  # a table may well start with ID3
        return None
    import puremagic

    with suppress(puremagic.PureError):
        for match in puremagic.magic_string(head):
            if match.extension in _MAGIC_FORMATS and 0 <= match.offset < 512 and len(match.byte_match) > 2:
                return _MAGIC_FORMATS[match.extension]
    return None


def named_format(extension: str) -> str | None:
    """Name the format of an extension. The tail of `report.2024` or `notes.final draft` names none."""
    return _ALIASES.get(extension, extension) if re.fullmatch(r"\d?[a-z][a-z0-9]{0,8}", extension) else None


def format_of(head: bytes, extension: str) -> str:
    """Name a file's format as well as can be done without reading it."""
    proven, named = signature_format(head), named_format(extension)
    if proven and named not in _BUILT_ON.get(proven, ()):
        return proven
    return named or ("binary" if _CONTROL.search(decode_head(head)) else "text")


def unknown_format(format_name: str) -> Reading:
    """Make a Reading that has a format, a structure and a category, but no tables."""
    found = [structure for structure, names in _STRUCTURES.items() if format_name in names.split()]
    return Reading(
        format=format_name,
        structure=found[0] if found else "unstructured",
        category="database" if format_name in _DATABASES else "file",
    )
