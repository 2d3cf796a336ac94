"""Finds the encoding of some bytes: chardet detects it, and expat reads what an XML declaration says."""

from contextlib import suppress
from xml.parsers import expat

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


def detect_encoding(sample: bytes, candidates: tuple[str, ...] = UNICODE) -> str:
    """Return the name of the codec that fits the sample best. ASCII and binary data count as UTF-8."""
    import chardet

    default = "cp1252" if "cp1252" in candidates else "utf-8"  # chardet insists on one of the candidates
    found = chardet.detect(sample, compat_names=False, include_encodings=candidates, no_match_encoding=default)
    return "utf-8" if (name := found["encoding"]) is None or name == "ascii" else name


def xml_encoding(head: bytes) -> str | None:
    """Return the encoding that an XML declaration names."""
    declared: list[str | None] = [None]
    # Told an encoding, expat reports the declared one without trying it. It cannot decode multi-byte ones.
    parser = expat.ParserCreate("iso-8859-1")
    parser.XmlDeclHandler = lambda version, encoding, standalone: declared.append(encoding)
    with suppress(expat.ExpatError):
        parser.Parse(head[: head.find(b">") + 1].lstrip(), False)
    return declared[-1]
