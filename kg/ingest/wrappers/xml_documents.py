"""XML, with its paths as attributes."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from kg.ingest.wrappers.black_box import format_of
from kg.ingest.wrappers.encoding import open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.reading import Reading, Remark

_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?\s*<\?xml\s|\xff\xfe<\0\?\0x\0|\xfe\xff\0<\0\?\0x")
_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_DRAWN = re.compile(rb"<(html|svg)[\s>]")
_DIALECTS = ("kml", "gml", "gpx", "xsd", "rdf")


class Xml(Wrapper):
    name = "xml"
    extensions = ("xml", *_DIALECTS)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        if source.extension in self.extensions:
            return source.head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
        return bool(_DECLARATION.match(source.head)) and not _DRAWN.search(source.head, 0, 2048)

    def read(self, source: Source) -> Reading:
        from kg.ingest.wrappers.xml_paths import read_paths

        remarks: list[Remark] = []

        def chunks() -> Iterator[str]:
            if encoding := _declared(source):
                stream, assumed = io.TextIOWrapper(source.open(), encoding, "replace"), list[Remark]()
            else:
                stream, assumed = open_text(source)  # type: ignore[assignment]
            with stream:
                yield stream.read(1 << 16).lstrip()
                yield from iter(lambda: stream.read(1 << 16), "")
            remarks[:] = assumed

        named = format_of(b"", source.extension)
        reading = read_paths(chunks, named if named in _DIALECTS else "xml", source.options)
        reading.remarks += remarks
        return reading


def _declared(source: Source) -> str | None:
    """Unicode is left to detection, since files often claim it wrongly."""
    if not source.options.encoding and (found := _ENCODING.match(source.head)):
        with suppress(LookupError):
            name = codecs.lookup(found[1].decode()).name
            return None if name.startswith(("utf", "ascii")) else name
    return None
