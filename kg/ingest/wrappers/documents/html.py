"""HTML, as the text that a reader sees."""

import codecs
import re
from contextlib import suppress
from html.parser import HTMLParser

from kg.ingest.wrappers.documents.prose import LONGEST_READ, document_reading, listed_keywords
from kg.ingest.wrappers.encoding import open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.reading import Reading, Remark

_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!doctype html|<html[\s>])", re.IGNORECASE)
_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSEEN = {"script", "style", "template", "svg"}
_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}
_LONGEST_MARKUP = 8 * LONGEST_READ


class Html(Wrapper):
    name = "html"
    extensions = ("html", "htm", "xhtml")
    specificity = Specificity.RESEMBLANCE

    def applies(self, source: Source) -> bool:
        # An error page saved under the name of a table is a failed download, which the table's wrapper reports.
        return source.extension in self.extensions or (not source.extension and bool(_OPENING.match(source.head)))

    def read(self, source: Source) -> Reading:
        if encoding := _declared(source):
            with source.open() as raw:
                markup, remarks = raw.read(_LONGEST_MARKUP).decode(encoding, "replace"), list[Remark]()
        else:
            stream, remarks = open_text(source)
            with stream:
                markup = stream.read(_LONGEST_MARKUP)
        page = _Page()
        page.feed(markup)
        page.close()
        title = page.named.get("title", "").strip() or page.named.get("h1")
        text = " ".join("".join(page.texts).split())
        reading = document_reading("html", text, source.options, title=title, keywords=listed_keywords(page.keywords))
        reading.structure = "semi-structured"
        reading.remarks[:0] = remarks
        return reading


def _declared(source: Source) -> str | None:
    if not source.options.encoding and (found := _CHARSET.search(source.head, 0, 4096)):
        with suppress(LookupError):
            name = codecs.lookup(found[1].decode()).name
            return None if name.startswith("utf") or name in ("ascii", "iso8859-1") else name
    return None


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.named: dict[str, str] = {}
        self.keywords = ""
        self._starts: dict[str, int] = {}
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in _UNSEEN
        if tag not in _INLINE:
            self.texts.append(" ")
        if tag in ("title", "h1") and not self._unseen:
            self._starts[tag] = len(self.texts)
        elif tag == "meta" and (dict(attrs).get("name") or "").lower() == "keywords":
            self.keywords = dict(attrs).get("content") or ""

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in _UNSEEN))
        if tag in self._starts and tag not in self.named:
            self.named[tag] = "".join(self.texts[self._starts[tag] :])
        if tag not in _INLINE:
            self.texts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.texts.append(data)
