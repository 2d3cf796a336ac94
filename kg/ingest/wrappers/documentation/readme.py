"""Read a README: what it says of its folder, of single files, and of columns, and which files each list is under."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from kg.ingest.wrappers.documentation.entries import Header, unambiguous
from kg.ingest.wrappers.documentation.markdown import Block, blocks_of
from kg.model.documentation import Passage
from kg.values.words import words_of

_EXTENSION = (
    r"\.(?:csv|tsv|psv|tab|txt|dat|jsonl?|ndjson|geojson|xml|parquet|avro|orc|arrow|feather|xls[xmb]?|ods|sqlite3?|db"
    r"|duckdb|nc|h5|zip)(?:\.(?:gz|bz2|xz|zst))?"
)
_FILE = re.compile(
    rf"`([^`\n:]{{1,200}}{_EXTENSION})`|(?<![\w./*:<>{{}}-])([\w./*<>{{}}-]{{1,200}}{_EXTENSION})(?![\w/])",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|YYYY(?:[-_]?(?:MM|DD|HH|SS))*")
_REFERENCE = re.compile(
    r"\b(?:from|to|with|see|than|by|on|into|like|unlike|against|using|joins?|references?|matches)\b", re.IGNORECASE
)
_REFERRING = re.compile(rf"{_REFERENCE.pattern}(?: (?:the|file|table|also))* \(?$", re.IGNORECASE)
_JOINED = re.compile(r",? ?(?:and|or|&|/)? ?")
_SEVERAL = re.compile(r"(?<=`) ?(?:,|/|and|or|, and) ?(?=`)")
_SENTENCE = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])|\n(?=`)")
_OF_ALL = re.compile(r"\b(?:both|all|each|every|these|the)(?: \w+){0,2} (?:files|tables)\b|\beach file\b", re.I)
_ENTRY = re.compile(
    r"(?:`([^`]{1,200})`|([^`:=(]{1,80}?)(?= ?[:=(]| [-–—]| {2}|\t))"
    r"(?: ?\([^()]{0,60}\))?(?: ?[:=]| ?[-–—]+ |[ \t])(.+)"
)
_CREDIT = re.compile(r"`?(?:\w+ )?(?:sources?|authors?|contact|maintainers?|owner|licen[cs]e|updated|date)`?:", re.I)
_NO_DESCRIPTION = re.compile(r"source|type|example|sample|unit|value|format|null|required|default|size|rows|count")
_OVERVIEW = frozenset(("", "about", "description", "overview", "summary", "introduction", "readme", "background"))
_OF_COLUMNS = frozenset(
    ("data", "column", "columns", "field", "fields", "variable", "variables", "schema", "dictionary", "structure")
) | {"definitions", "description", "descriptions", "the", "of", "and", "file", "files", "table", "tables", "format"}
_COLUMNS = frozenset(("columns", "fields", "variables"))
_TABLES = frozenset(("files", "tables", "datasets", "sheets"))
_LONGEST_LABEL = 4


@dataclass
class _Section:
    level: int
    heading: str
    files: list[str]
    is_title: bool = False
    is_described: bool = False


@dataclass
class _Reader:
    passages: list[Passage] = field(default_factory=list)
    sections: list[_Section] = field(default_factory=list)
    mentioned: list[str] = field(default_factory=list)
    """The files that the text has been about since the last list of columns."""
    introduced: list[str] = field(default_factory=list)
    """Those of them that the next list is said to be of."""
    lead: str = ""
    """The words that lead up to the next list."""
    has_overview: bool = False
    has_title: bool = False
    doubtful_title: str = ""
    """A first heading that has equals, and so may name one table and not the folder."""

    def read(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if block.kind == "heading":
                self._heading(block.lines[0], block.level)
            elif block.kind == "grid":
                self._grid(block.rows)
            elif block.kind == "list":
                self._list(block)
            elif block.lines:
                self._lines(block)

    def _heading(self, text: str, level: int, *, may_be_title: bool = True) -> None:
        while self.sections and self.sections[-1].level >= level:
            self.sections.pop()
        is_title = may_be_title and not (self.has_title or self.passages)
        self.has_title = True
        self.sections.append(_Section(level, _plain(text), _subjects(text), is_title))
        if not _OF_COLUMNS.issuperset(words_of(text)):
            self.mentioned = []
        self.introduced, self.lead = [], ""

    def _lines(self, block: Block) -> None:
        """Tell prose from lines that each name a column, which a line of prose may lead up to."""
        entries = [_entry(line) for line in block.lines]
        start = next((at for at, entry in enumerate(entries) if entry), len(entries))
        found = [entry for entry in entries if entry]
        is_list = len(found) > 1 and 3 * len(found) > 2 * (len(entries) - start)
        if block.kind == "paragraph" and (prose := block.lines[:start] if is_list else block.lines):
            self._paragraph("\n".join(prose))
        if is_list:
            self._entries(found)

    def _paragraph(self, text: str) -> None:
        sentences = _SENTENCE.split(text)
        subjects = [_subjects(each) for each in sentences]
        files = list(dict.fromkeys(file for some in subjects for file in some))
        is_label = len(text.split()) <= _LONGEST_LABEL and text.endswith((":", "`"))
        if is_label and not _OF_COLUMNS.issuperset(words_of(text)):
            self._heading(text.rstrip(":"), 7, may_be_title=False)
            return
        self.lead = _plain(sentences[-1]) if text.endswith(":") else ""
        self.mentioned += files
        if _OF_ALL.search(sentences[-1]):
            self.introduced = []
        elif files:
            self.introduced = next(filter(None, reversed(subjects)))
        if text.endswith(":"):
            sentences, subjects = sentences[:-1], subjects[:-1]
        if _CREDIT.match(text) or len(" ".join(sentences).split()) < 3:
            return
        if not any(subjects) or self._named_files():
            self._describe_section(" ".join(sentences), files)
            return
        runs: list[tuple[list[str], list[str]]] = []
        for sentence, named in zip(sentences, subjects, strict=True):
            if not runs or (named and named != runs[-1][0]):
                # A sentence that names its file only in passing goes on from the opening.
                is_aside = len(runs) == 1 and not runs[0][0] and not _FILE.search(" ".join(sentence.split()[:5]))
                runs.append((named, [*runs[0][1]] if is_aside else []))
            runs[-1][1].append(sentence)
        for named, run in runs:
            if named:
                self._describe(named, " ".join(run), self._headings())
            else:
                self._describe_section(" ".join(run), [])

    def _describe_section(self, text: str, subjects: list[str]) -> None:
        """Take a section's first paragraph for the description of what its heading names."""
        section = self.sections[-1] if self.sections else _Section(0, "", [], is_title=True)
        is_overview = " ".join(words_of(section.heading)) in _OVERVIEW
        files, headings = self._named_files(), self._headings()
        if section.is_described:
            return
        section.is_described = True
        if files:
            if (section.files or is_overview) and (not subjects or subjects[0] in files):
                self._describe(files, text)
        elif section.is_title or (is_overview and not headings):
            if not self.has_overview:
                self._describe([], text, [self.doubtful_title] * (section.is_title and bool(self.doubtful_title)))
                self.passages[-1].is_overview = True
            self.has_overview = True
        elif headings and (is_overview or headings[0] == section.heading):
            self._describe([], text, headings[:1])

    def _describe(self, files: list[str], text: str, headings: Iterable[str] = ()) -> None:
        passage = Passage(kind="readme", files=files, is_sure=bool(files), headings=[*headings], text=_plain(text))
        self.passages.append(passage)

    def _list(self, block: Block) -> None:
        entries = []
        for line, nested in zip(block.lines, block.nested, strict=True):
            entry = _entry(line)
            if nested and (not entry or _FILE.fullmatch(f"`{entry[0]}`")):
                self._entries([entry] if entry else [])
                self._heading(entry[0] if entry else line, 8, may_be_title=False)
                self.read(nested)
                self.sections = [each for each in self.sections if each.level < 8]
            elif entry:
                entries.append(entry)
            elif files := _subjects(line):
                self.mentioned += files
                if len(line.split()) > 2 * len(files) + 1:
                    self._describe(files, line)
        self._entries(entries)

    def _grid(self, rows: tuple[list[str], ...]) -> None:
        head, *body = rows
        header = Header.of(head)
        if header.description is None and len(head) == 2 and not _NO_DESCRIPTION.search(head[1].lower()):
            header = header._replace(description=1)
        if header.name is None and header.table is None and header.description:
            header = header._replace(name=int(head[0] == "#"))
        for named, listed in header.entries(body).items():
            table = _plain(named)
            entries = [(_plain(name), _plain(text)) for names, text in listed for name in _SEVERAL.split(names)]
            if not table:
                self._entries(entries)
                continue
            text = next((text for name, text in entries if not name), "")
            columns = unambiguous(entries)
            self.passages.append(Passage(kind="readme", files=[table], is_sure=True, text=text, columns=columns))

    def _entries(self, entries: list[tuple[str, str]]) -> None:
        columns = []
        for name, text in entries:
            if _FILE.fullmatch(f"`{name}`"):
                self._describe(files := _subjects(f"`{name}`"), text)
                self.mentioned, self.introduced = [*self.mentioned, *files], []
            else:
                columns.append((name, _plain(text)))
        if not columns:
            return
        if not _TABLES.isdisjoint(words_of(self.lead or (self.sections[-1].heading if self.sections else ""))):
            for name, text in columns:
                self._describe([name], text)
        named = self._named_files()
        mentioned = list(dict.fromkeys(self.mentioned))
        # The file that was mentioned last may be only one of those that a list is of.
        is_sure = bool(self.introduced) and (bool(_subjects(self.lead)) or self.introduced == mentioned)
        files = self.introduced if is_sure and (not named or _subjects(self.lead)) else named or mentioned
        lead = _REFERENCE.split(self.lead)[:1] if self.lead and not files and not _OF_ALL.search(self.lead) else []
        passage = Passage(kind="readme", files=files, is_sure=is_sure or bool(named), columns=unambiguous(columns))
        passage.headings = [] if named else [*self._headings(), *lead]
        if self.doubtful_title and self.sections and self.sections[0].is_title and not files:
            passage.headings.append(self.doubtful_title)
        self.passages.append(passage)
        if not all(_CREDIT.match(f"{name}:") for name, _ in columns):
            self.mentioned, self.introduced, self.lead = [], [], ""
            for section in self.sections[-1:]:
                section.is_described = True

    def _named_files(self) -> list[str]:
        return next((each.files for each in reversed(self.sections) if each.files), [])

    def _headings(self) -> list[str]:
        """List the headings above, the nearest first, without the title and such ones as `Columns`."""
        found = (each.heading for each in reversed(self.sections) if not each.is_title)
        return [each for each in found if not (_OF_COLUMNS | _OVERVIEW).issuperset(words_of(each))]


def readme_passages(text: str) -> list[Passage]:
    blocks, reader = list(_joined(_without_column_headings(list(blocks_of(text))))), _Reader()
    first, *others = [at for at, each in enumerate(blocks) if each.kind == "heading"] or [0]
    if any(blocks[at].level <= blocks[first].level for at in others):
        reader.doubtful_title = _plain(blocks[first].lines[0])
        reader.has_title = any(each.kind != "paragraph" for each in blocks[first + 1 : others[0]])
    reader.read(blocks)
    return reader.passages


def _without_column_headings(blocks: list[Block]) -> Iterator[Block]:
    """Under a heading such as `Columns`, turn each further heading and its lone paragraph into an entry."""
    level, at = 0, 0
    while at < len(blocks):
        block, kinds = blocks[at], [each.kind for each in blocks[at : at + 3]]
        if block.kind == "heading" and not 0 < level < block.level:
            level = 0 if _COLUMNS.isdisjoint(words_of(block.lines[0])) else block.level
        elif level and kinds in (["heading", "paragraph"], ["heading", "paragraph", "heading"]):
            name, lines = block.lines[0], blocks[at + 1].lines
            if lines and not _subjects(name) and not _entry(lines[-1]):
                at += 1
                block = Block("paragraph", [f"`{_plain(name)}`: {' '.join(lines)}"])
        yield block
        at += 1


def _joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """Make a list of each run of paragraphs that are one entry apiece, as those of a definition list are."""

    def is_entry(block: Block) -> bool:
        entries = list(map(_entry, block.lines)) if block.kind == "paragraph" else []
        return bool(entries and entries[0]) and not any(entries[1:]) and not _FILE.match(block.lines[0])

    for are_entries, some in groupby(blocks, is_entry):
        if len(run := list(some)) > 1 and are_entries:
            yield Block("list", [" ".join(each.lines) for each in run], nested=tuple([] for _ in run))
        else:
            yield from run


def _entry(line: str) -> tuple[str, str] | None:
    """Split `name: text`, `name (type) - text` and the like."""
    found = _ENTRY.match(line.strip())
    if not found or found[3].startswith("//") or (found[2] and len(found[2].split()) > _LONGEST_LABEL):
        return None
    name, text = (found[1] or found[2]).strip().rstrip(":"), found[3].strip().lstrip(":-–— ")
    return (name, text) if text else None


def _subjects(text: str) -> list[str]:
    """Name the files that a sentence is about: the first that it does not merely refer to, and those listed with it."""
    files, end = list[str](), 0
    for found in _FILE.finditer(text):
        between, end = text[end : found.start()], found.end()
        if files and not _JOINED.fullmatch(between):
            break
        if files or not (_REFERRING.search(between[-40:]) or (between.strip(", ") and _JOINED.fullmatch(between))):
            name = _PLACEHOLDER.sub("*", found[1] or found[2])
            # Bold text that ends in a file's name looks like a name with spaces.
            files += [name, name.rpartition(" ")[2]] if name.count(" ") > 2 else [name]
    return files


def _plain(text: str) -> str:
    return " ".join(text.replace("`", "").split())
