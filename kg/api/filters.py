"""Parses the text of a search into words and filters, and prints them back."""

import re
from decimal import Decimal
from typing import Literal, cast, get_args

from msgspec import Struct

from kg.api.ranges import period
from kg.api.stewardship import Status
from kg.model.errors import BadInput

Field = Literal[
    "kind", "is", "name", "area", "project", "type", "catalog", "format", "size", "rows", "modified", "created",
    "facet", "keyword", "under", "column", "domain", "term", "from", "into", "process", "agent", "like", "joins",
    "group", "owner", "status", "word",
]  # fmt: skip
Operator = Literal[":", "<", "<=", ">", ">="]
Kind = Literal["dataset", "operation", "process", "source", "agent", "project", "folder", "unit"]
Match = Literal["best", "all"]
TIMES = ("modified", "created")
ORDERED = ("size", "rows", *TIMES)
LONGEST_SEARCH = 4000
_CHOICES = {"kind": get_args(Kind), "is": ("present", "deleted", "superseded", "canonical"), "status": get_args(Status)}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ALIASES = {"tag": "keyword"}
FILTER_NAMES = (*get_args(Field), *_ALIASES)
_TOKEN = re.compile(
    rf"(?P<minus>-?)(?:(?P<ordered>{'|'.join(ORDERED)}) ?:? ?(?P<sign>[<>]=?|=) ?(?P<bound>\d\S*(?: [kmgt]i?b\b)?)"
    rf"|(?P<field>{'|'.join(FILTER_NAMES)})(?P<operator>:?[<>]=?|:)(?=\S)(?P<values>(?:{_QUOTED}|\S)+))"
    r'|-(?P<unwanted>"[^"\\]+"|(?u:[^\W\d][\w.-]*))(?!\S)|"[^"]*"|\S+',
    re.ASCII | re.DOTALL | re.IGNORECASE,
)
_VALUE = re.compile(rf"(?:{_QUOTED}|[^,])+", re.DOTALL)
_AMOUNT = re.compile(r"(\d{1,18}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?", re.ASCII | re.IGNORECASE)
_LARGEST = 2**63 - 2


class Filter(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A test of one field, which passes if any of the values matches; if negated, if none does."""

    field: Field
    values: tuple[str, ...]
    operator: Operator = ":"
    negated: bool = False

    def __post_init__(self) -> None:
        if not self.values or not all(self.values):
            raise BadInput(f"the filter `{self.field}` has no value", f"Write {self.field}:VALUE.")
        if self.operator != ":" and self.field not in ORDERED:
            cause = f"`{self.field}` cannot be compared with {self.operator}"
            ordered = "only size, rows, modified, created and Facets, as in facet:day>=2024-03, have an order"
            raise BadInput(cause, f"Write {self.field}:VALUE; {ordered}.")
        for value in self.values:
            if self.field in ORDERED:
                self.bounds(value)
            elif value not in _CHOICES.get(self.field, (value,)):
                raise BadInput(f"`{self.field}` cannot be {value!r}", f"Use {', '.join(_CHOICES[self.field])}.")

    def bounds(self, value: str) -> tuple[int | None, int | None]:
        """Return the least number that passes an ordered filter, and the first beyond. Times are in microseconds."""
        read = _period if self.field in TIMES else _amount
        low, dots, high = value.partition("..")
        if dots and self.operator == ":" and (low or high):
            least, beyond = read(self.field, low)[0] if low else None, read(self.field, high)[1] if high else None
            if least is not None and beyond is not None and least >= beyond:
                raise BadInput(f"the range {value!r} ends before it starts", "Put the lower bound first.")
            return least, beyond
        start, end = read(self.field, value)
        ranges = {":": (start, end), "<": (None, start), "<=": (None, end), ">": (end, None), ">=": (start, None)}
        return ranges[self.operator]

    def __str__(self) -> str:
        return f"{'-' * self.negated}{self.field}{self.operator}{','.join(map(_quoted, self.values))}"


class Search(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The words and filters of a search."""

    words: str = ""
    filters: tuple[Filter, ...] = ()

    def __str__(self) -> str:
        return " ".join(filter(None, (*map(str, self.filters), self.words)))


def parse_search(text: str) -> Search:
    """Parse a search. Whatever is not a filter is words, so `dc:title` and `10:30` can be searched for."""
    if len(text) > LONGEST_SEARCH:
        raise BadInput(f"the search is longer than {LONGEST_SEARCH} characters", "Shorten it, or use SPARQL.")
    words, filters = [], []
    for token in _TOKEN.finditer(text):
        if name := (token["ordered"] or token["field"] or "").lower():
            operator = cast(Operator, (token["sign"] or token["operator"]).lstrip(":=") or ":")
            values = tuple(map(_unquoted, _VALUE.findall(token["values"] or token["bound"].removesuffix("?"))))
            filters.append(Filter(cast(Field, _ALIASES.get(name, name)), values, operator, bool(token["minus"])))
        elif token["unwanted"]:
            filters.append(Filter("word", (_unquoted(token["unwanted"]),), negated=True))
        else:
            words.append(token[0])
    return Search(" ".join(words), tuple(filters))


def parse_creation(text: str) -> Filter:
    """Parse a period of creation, such as `2024-03`, `>=2024-03-15` or `2024-01..2024-03`."""
    value = text.strip().lstrip("<>=")
    sign = text.strip().removesuffix(value)
    if sign not in ("", "=", *get_args(Operator)) or not value:
        raise BadInput(f"cannot understand the range {text!r}", "Write 2024-03, >=2024-03-15 or 2024-01..2024-03.")
    return Filter("created", (value.strip(),), cast(Operator, sign.lstrip("=") or ":"))


def _unquoted(value: str) -> str:
    if '"' in re.sub(_QUOTED, "", value, flags=re.DOTALL):
        raise BadInput(f"a quote is not closed in {value}", 'Close it; write a quote inside quotes as \\".')
    return re.sub(_QUOTED, lambda quoted: re.sub(r'\\(["\\])', r"\1", quoted[0][1:-1]), value, flags=re.DOTALL)


def _quoted(value: str) -> str:
    plain = re.fullmatch(r'[^\s",<>=][^\s",]*', value)
    return value if plain else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


def _amount(field: str, value: str) -> tuple[int, int]:
    if not (found := _AMOUNT.fullmatch(value)):
        raise BadInput(f"`{field}` cannot be {value!r}", "Give a number, such as 500, 20k, 1.5MB or 2GiB.")
    power = " kmgt".index((found[2] or " ").lower())
    amount = min(int(Decimal(found[1]) * (1024 if found[3] else 1000) ** power), _LARGEST)
    return amount, amount + 1


def _period(field: str, value: str) -> tuple[int, int]:
    if not (found := period(value)):
        remedy = "Give a year, a month, a day or a time, such as 2024, 2024-03, 2024-03-31 or 2024-03-31T12:00:00Z."
        raise BadInput(f"`{field}` cannot be {value!r}", remedy)
    return found
