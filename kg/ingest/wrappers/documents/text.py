"""Read plain text and Markdown."""

import re

from kg.ingest.wrappers.documents.prose import LONGEST_READ, document_reading
from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.unknown_format import signature_format
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

_MARKDOWN = ("md", "markdown")
_OPENING = 5000
_LONGEST_TITLE = 120
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)\n\1[ \t]*(?:\n|$)", re.DOTALL)
_TITLE = re.compile(r"^title[ \t]*[:=](.+)", re.IGNORECASE | re.MULTILINE)
_KEYWORDS = re.compile(r"^\**(?:key ?words|tags)\**[ \t]*[:=](.*(?:\n[ \t]*- .*)*)", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}[ \t]+(.+)|^(\S.*)\n(?:={3,}|-{3,})[ \t]*$", re.MULTILINE)
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"\]\([^()\s]{0,500}\)|</?[a-zA-Z][^<>\n]{0,500}>|!?\[|[*`]")


class Text(Wrapper):
    name = "text"
    extensions = ("txt", "text", *_MARKDOWN)
    specificity = Specificity.FALLBACK

    def applies(self, source: Source) -> bool:
        named = source.extension in self.extensions or not source.extension
        return named and not signature_format(source.head) and _is_text(source)

    def read(self, source: Source) -> Reading:
        if not _is_text(source):
            raise Unreadable("not text: it holds control bytes")
        stream, remarks = open_text(source)
        with stream:
            text = stream.read(LONGEST_READ + 1)
        is_markdown = source.extension in _MARKDOWN
        stated = opening = text[:_OPENING]
        if front := _FRONT_MATTER.match(opening):
            stated, opening = front[2], opening[front.end() :]
        title = _title(stated, opening, is_markdown)
        listed = _KEYWORDS.search(stated) or _KEYWORDS.search(opening)
        keywords = [each.strip(" \t-*[]\"'.") for each in re.split("[,;\n]", listed[1])] if listed else []
        if front and len(text) <= LONGEST_READ:
            text = f"{title or ''}\n{text[front.end() :]}"
        if is_markdown and len(text) <= LONGEST_READ:
            text = _MARKUP.sub(" ", text)
        kind = "markdown" if is_markdown else "text"
        reading = document_reading(kind, text, source.options, title=title, keywords=keywords)
        reading.remarks[:0] = remarks
        return reading


def _is_text(source: Source) -> bool:
    """Test for text, allowing the stray NUL that an export may leave."""
    opening = decode_head(source.head)[:_OPENING]
    return len(_CONTROL.findall(opening)) * 100 <= len(opening)


def _title(stated: str, opening: str, is_markdown: bool) -> str | None:
    """Find the stated title; else the first heading; else a short first line that stands apart."""
    if found := _TITLE.search(stated):
        return found[1].strip(" \t\"'")
    opening = _FENCED.sub("", opening).strip()
    if found := _HEADING.search(opening) if is_markdown else _HEADING.match(opening):
        return _MARKUP.sub("", re.sub(r" #+$", "", (found[1] or found[2]).strip()))
    first, second, *_ = (*opening.split("\n", 2), "")
    return first if len(first) <= _LONGEST_TITLE and not second.strip() and not first.endswith((".", ",")) else None
