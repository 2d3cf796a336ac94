"""The format, structure and category of a file that no wrapper reads, from its magic bytes or its extension."""

import re

from kg.model.reading import Reading, Structure

_SIGNATURES = {
    name: re.compile(pattern, re.DOTALL)
    for name, pattern in {
        "pdf": rb"%PDF-\d",
        "png": rb"\x89PNG\r\n",
        "jpeg": rb"\xff\xd8\xff",
        "gif": rb"GIF8[79]a",
        "tiff": rb"II[*+]\x00|MM\x00[*+]",
        "webp": rb"RIFF....WEBP",
        "wav": rb"RIFF....WAVE",
        "flac": rb"fLaC[\x00\x80]",
        "mp3": rb"ID3[\x02-\x04]",
        "mp4": rb"\x00...ftyp",
        "zip": rb"PK(\x03\x04|\x05\x06)",
        "ole": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        "7z": rb"7z\xbc\xaf\x27\x1c",
        "rar": rb"Rar!\x1a\x07",
        "tar": rb".{257}ustar(\x00|  \x00)",
        "netcdf": rb"CDF[\x01\x02\x05]",
        "hdf5": rb"\x89HDF\r\n",
        "arrow": rb"ARROW1\x00",
        "npy": rb"\x93NUMPY",
        "duckdb": rb".{8}DUCK.\x00",
        "html": rb"(?i)(\xef\xbb\xbf)?\s*(<!doctype html|<html[\s>])",
        "xml": rb"(\xef\xbb\xbf)?\s*<\?xml\s",
    }.items()
}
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
    "semi-structured": "geojson gml gpx html ini json jsonl jsonld kml nt rdf toml ttl xml xsd yaml",
}
_DATABASES = {"sqlite", "duckdb"}


def signature_format(head: bytes) -> str | None:
    """The format that the magic bytes prove, among those that are known without a wrapper."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)


def named_format(extension: str) -> str | None:
    """The format that an extension stands for. The tail of `report.2024` or `notes.final draft` stands for none."""
    return _ALIASES.get(extension, extension) if re.fullmatch(r"\d?[a-z][a-z0-9]{0,8}", extension) else None


def format_of(head: bytes, extension: str) -> str:
    """The best name for a file's format short of reading it."""
    proven, named = signature_format(head), named_format(extension)
    if proven and named not in _BUILT_ON.get(proven, ()):
        return proven
    if named:
        return named
    is_text = head.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\x00-\x06\x0e-\x19]", head)
    return "text" if is_text else "binary"


def unknown_format(format_name: str) -> Reading:
    """A Reading without tables."""
    found = [structure for structure, names in _STRUCTURES.items() if format_name in names.split()]
    return Reading(
        format=format_name,
        structure=found[0] if found else "unstructured",
        category="database" if format_name in _DATABASES else "file",
    )
