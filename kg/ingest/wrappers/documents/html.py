"""Read the visible text of HTML pages."""

import re
from html.parser import HTMLParser
from typing import TextIO

from kg.ingest.wrappers.documents.prose import LONGEST_READ, document_reading, listed_keywords
from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.reading import Reading, Remark

_OPENING = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!doctype html|<html[\s>])", re.IGNORECASE)
UNSEEN = {"script", "style", "template", "svg"}
INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}
_LONGEST_MARKUP = 8 * LONGEST_READ


class Html(Wrapper):
    name = "html"
    extensions = ("html", "htm", "xhtml")
    specificity = Specificity.RESEMBLANCE

    def applies(self, source: Source) -> bool:
        # An error page saved under the name of a table is a failed download, which the table's wrapper reports.
        return (
            source.extension in self.extensions if source.extension else bool(_OPENING.match(decode_head(source.head)))
        )

    def read(self, source: Source) -> Reading:
        page, (stream, remarks) = _Page(), open_page(source)
        with stream:
            page.feed(stream.read(_LONGEST_MARKUP))
        page.close()
        title = page.named.get("title", "").strip() or page.named.get("h1")
        text = " ".join("".join(page.texts).split())
        reading = document_reading("html", text, source.options, title=title, keywords=listed_keywords(page.keywords))
        reading.structure = "semi-structured"
        reading.remarks[:0] = remarks
        return reading


def open_page(source: Source) -> tuple[TextIO, list[Remark]]:
    """Open a page as text, in the charset that it declares."""
    start = _Page()
    start.feed(source.head[:4096].decode("latin-1"))
    # A page that claims Latin-1 is as likely to be UTF-8 or Windows-1252.
    is_latin = start.charset.lower() in ("iso-8859-1", "iso8859-1", "latin1", "latin-1")
    return open_text(source, None if is_latin else start.charset)


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.named: dict[str, str] = {}
        self.keywords = self.charset = ""
        self._starts: dict[str, int] = {}
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in UNSEEN
        if tag not in INLINE:
            self.texts.append(" ")
        if tag in ("title", "h1") and not self._unseen:
            self._starts[tag] = len(self.texts)
        elif tag == "meta":
            self._read_meta({name: value or "" for name, value in attrs})

    def _read_meta(self, meta: dict[str, str]) -> None:
        if meta.get("name", "").lower() == "keywords":
            self.keywords = meta.get("content", "")
        elif meta.get("http-equiv", "").lower() == "content-type":
            from werkzeug.http import parse_options_header

            meta = parse_options_header(meta.get("content"))[1] | meta
        self.charset = self.charset or meta.get("charset", "").strip()

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in UNSEEN))
        if tag in self._starts and tag not in self.named:
            self.named[tag] = "".join(self.texts[self._starts[tag] :])
        if tag not in INLINE:
            self.texts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.texts.append(data)
