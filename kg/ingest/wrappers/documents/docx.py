"""Read Word documents."""

import zipfile

from kg.ingest.wrappers.documents.prose import document_reading, listed_keywords
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.ingest.wrappers.xml_parsing import parse_xml
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

_PROPERTIES = "docProps/core.xml"
_LONGEST_PART = 32 << 20


class Docx(Wrapper):
    name = "docx"
    extensions = ("docx", "docm")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        if not source.head.startswith(b"PK\x03\x04") or source.extension == "zip":
            return False
        return source.extension in self.extensions or b"word/document" in source.head

    def read(self, source: Source) -> Reading:
        body, properties = _Words(), _Words()
        try:
            with source.in_place() as stream, zipfile.ZipFile(stream) as package:
                names = package.namelist()
                main = next((name for name in names if name.startswith("word/document") and name.endswith(".xml")), "")
                if not main:
                    raise Unreadable("not a Word document: it has no word/document.xml")
                is_whole = body.take(package, main)
                if _PROPERTIES in names:
                    properties.take(package, _PROPERTIES)
        except zipfile.BadZipFile as error:
            raise Unreadable(f"not a readable Word document: {error}") from error
        title = properties.stated["title"].strip() or body.heading
        keywords = listed_keywords(properties.stated["keywords"])
        reading = document_reading("docx", "".join(body.texts), source.options, title=title, keywords=keywords)
        if not is_whole:
            reading.remarks.append(Remark(f"Only the first {_LONGEST_PART >> 20} MiB of the document's XML are read."))
        return reading


class _Words:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.stated = {"title": "", "keywords": ""}
        self.heading = ""
        self._within = ""
        self._heading_start: int | None = None

    def take(self, package: zipfile.ZipFile, name: str) -> bool:
        """Read one part, and say whether that was all of it."""
        with package.open(name) as part:
            content = part.read(_LONGEST_PART)
        parse_xml([content], self._start, self._text, self._end, whole=len(content) < _LONGEST_PART)
        return len(content) < _LONGEST_PART

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._within = name.rpartition(":")[2]
        if self._within in ("tab", "br", "cr"):
            self.texts.append(" ")
        elif self._within == "pStyle" and not self.heading and {"Title", "Heading1"} & set(attributes.values()):
            self._heading_start = len(self.texts)

    def _text(self, text: str) -> None:
        if self._within == "t":
            self.texts.append(text)
        elif self._within in self.stated:
            self.stated[self._within] += text

    def _end(self, name: str) -> None:
        self._within = ""
        if name.rpartition(":")[2] == "p":
            if self._heading_start is not None:
                self.heading, self._heading_start = "".join(self.texts[self._heading_start :]).strip(), None
            self.texts.append("\n")
