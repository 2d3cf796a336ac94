"""What the names of columns and tables say about keys."""

import re
from functools import lru_cache
from typing import NamedTuple

from kg.values.words import words_of

_GLUED = re.compile(r"(.{3,}?)(uuid|id|key|code|num|no)")
_ORDINARY = re.compile(r".*(paid|valid|[aeiou][cmpq]u?id|fluid|grid|hybrid|solid|turkey|[aeiou][nr]?no)")
_PLACEHOLDER = re.compile(r"(?i)(column|col|field|unnamed)\W*_*\d+|_c(ol)?\d+")
_MARKS = frozenset("id key code cd no nr num number fk pk sk ref uuid guid identifier".split())  # noqa: SIM905
_FILLERS = frozenset("tbl table dim fact stg raw data dataset dbo public export lookup v copy backup".split())  # noqa: SIM905
_CODES = frozenset("sku isbn issn ean gtin upc vin isin iata icao barcode serial slug username".split())  # noqa: SIM905
_MEASURES = frozenset(
    "count cnt total sum qty quantity amount price cost age duration length size weight score rank of per".split()  # noqa: SIM905
)
_HIERARCHY = frozenset(
    "parent manager mgr supervisor boss superior report mentor previous prev next predecessor successor reply".split()  # noqa: SIM905
)
_ROLES = frozenset(
    "by rep representative manager mgr supervisor owner author agent assignee approver creator editor reviewer head "  # noqa: SIM905
    "sender recipient clerk cashier salesperson operator receiver follower followee friend reporter requester".split()
)
_PEOPLE = frozenset("employee emp staff user person member worker personnel".split())  # noqa: SIM905
_CALENDAR = re.compile(r".*[ck]alend.*|date|day|time|datetime|datum|fecha|tiempo|zeit|temp")
_LABELS = frozenset("name nom nome nombre naam title label abbreviation abbr".split())  # noqa: SIM905
_STYLES = {"snake": re.compile(r"[^\W_]_[^\W_]"), "camel": re.compile(r"[a-z][A-Z]")}
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}


class Name(NamedTuple):
    """`customerIds` has the words `("customer",)` and is marked as an identifier."""

    words: tuple[str, ...]
    marked: bool

    @property
    def stem(self) -> str:
        return "".join(self.words)

    @property
    def is_measure(self) -> bool:
        return not self.marked and not _MEASURES.isdisjoint(self.words)

    @property
    def is_identifier(self) -> bool:
        return self.marked or not _CODES.isdisjoint(self.words)

    @property
    def is_summary(self) -> bool:
        """Like the table `sales_by_region`."""
        return not {"by", "per"}.isdisjoint(self.words[1:-1])

    @property
    def is_hierarchy(self) -> bool:
        """Like `parent_id`, which points into its own table."""
        return not _HIERARCHY.isdisjoint(self.words) and (self.marked or len(self.words) <= 2)

    @property
    def is_role(self) -> bool:
        """Like `approved_by`, which points to a table of people."""
        return bool(self.words) and self.words[-1] in _ROLES

    @property
    def is_people(self) -> bool:
        return bool(self.words) and self.words[-1] in _PEOPLE

    @property
    def is_calendar(self) -> bool:
        """Like the tables `dim_date` and `fiscal_calendar`."""
        return bool(_CALENDAR.fullmatch(self.stem))

    @property
    def is_bare(self) -> bool:
        """Like `id` and `name`, which mean whatever their table lists."""
        return self.stem in _LABELS or (self.marked and not self.words)

    def includes(self, entity: "Name") -> bool:
        """Like the tables `employee_pay` and `retired_employees` for `employees`."""
        return len(entity.stem) > 3 and (self.stem.startswith(entity.stem) or self.stem.endswith(entity.stem))

    def labels(self, entity: "Name") -> bool:
        """Like `artist_name` in the table `artists`."""
        return bool(entity.stem) and self.stem.startswith(entity.stem) and self.stem[len(entity.stem) :] in _LABELS


@lru_cache(maxsize=1 << 14)
def column_name(text: str, prefix: str = "") -> Name:
    if _PLACEHOLDER.fullmatch(text):
        return Name((), marked=False)
    words = _words(text.removeprefix(prefix))
    if words and words[-1] not in _MARKS and (glued := _GLUED.fullmatch(words[-1])):
        words[-1:] = [words[-1]] if _ORDINARY.fullmatch(words[-1]) else [_singular(glued[1]), glued[2]]
    if len(words) > 1 and words[0] in ("num", "number", "no"):
        return Name(("count", *words[1:]), marked=False)
    return Name(tuple(word for word in words if word not in _MARKS), not _MARKS.isdisjoint(words))


@lru_cache(maxsize=1 << 14)
def table_name(text: str) -> Name:
    words = _words(text)
    # As in a column's name, so that `PhoneNumberTypeID` is named after `PhoneNumberType`.
    return Name(tuple([word for word in words if word not in _FILLERS and word not in _MARKS] or words), marked=False)


def naming_style(columns: list[str]) -> str:
    """Tell how a table writes names of several words, or give nothing where it has none. A database has one way."""
    styles = [style for column in columns for style, pattern in _STYLES.items() if pattern.search(column)]
    return styles[0] if len(set(styles)) == 1 else ""


def shared_prefix(columns: list[str]) -> str:
    """The short tag, as in `o_date` and `o_total`, that some schemas put before every column of a table."""
    tag = columns[0].partition("_")[0] + "_" if len(columns) > 1 else ""
    return tag if len(tag) <= 4 and all(column.startswith(tag) for column in columns) else ""


@lru_cache(maxsize=1 << 14)
def agreement(column: Name, entity: Name) -> float:
    """How surely a column is named after an entity, from 0 to 1."""
    mine, theirs = column.stem, entity.stem
    if not mine or not theirs:
        return 0
    if mine == theirs:
        return 1
    if column.is_measure:
        return 0
    if _ends_with(column, theirs):
        return 0.85
    if _ends_with(entity, mine):
        return 0.8 if column.marked else 0.65
    if not column.marked:
        return 0
    if _inflects(mine, theirs):
        return 0.85
    if _abbreviates(mine, theirs) or mine == "".join(word[0] for word in entity.words):
        return 0.75
    if column.words[-1] == entity.words[-1] or _abbreviates(column.words[-1], theirs):
        return 0.65
    return 0.65 if theirs in column.words else 0


def _ends_with(name: Name, stem: str) -> bool:
    if not name.stem.endswith(stem):
        return False
    return len(stem) > 4 or any("".join(name.words[at:]) == stem for at in range(1, len(name.words)))


def _inflects(one: str, many: str) -> bool:
    """The plurals of other languages, once a final s is gone: `ciudad(es)`, `kunde(n)`, `client(e, i)`."""
    if len(one) < 4:
        return False
    return many in (f"{one}e", f"{one}n", f"{one}en", f"{one}er") or (one[-1] in "aeo" and many == f"{one[:-1]}i")


def _abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return 3 <= len(short) <= 5 and short[0] == long[0] and all(letter in letters for letter in short)


def _words(text: str) -> list[str]:
    return [_singular(word) for word in words_of(text) if not word.isdigit()]


def _singular(word: str) -> str:
    """Not always a word, but the same for the singular and the plural."""
    if word.endswith(("ies", "ie")) and len(word) > 4:
        return word.removesuffix("s")[:-2] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    if word.endswith("s") and len(word) > 2 and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return _IRREGULAR.get(word, word)
