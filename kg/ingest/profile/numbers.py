"""Parse numbers and booleans as people write them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile.currencies import CODES, SYMBOLS, WORDS
from kg.ingest.profile.dates import SPELLED
from kg.ingest.profile.values import Values, from_digits
from kg.values.cells import Cells, parsed, to_numpy

TRUTH_WORDS = {"true": "false", "yes": "no", "y": "n", "t": "f"}
MARKS = (".", ",")

# The bound on digits keeps a number within what every consumer can convert; a longer one is a string.
_WHOLE = r"(?:[1-9]\d{0,99}|0)"
# Python matches an empty branch more quickly than an optional group.
_INTEGER, _DECIMAL = f"-?{_WHOLE}", rf"-?{_WHOLE}(?:\.\d+|)"
_MAY_BE_THOUSANDS = rf"-?(?:{_WHOLE}|[1-9]\d?\d?\.\d\d\d)"
_EXPONENT = r"[eE][-+]?\d{1,3}"
_INFINITY = "[-+]?(?:[iI]nf(?:inity)?|INF(?:INITY)?)"
_SPACES = " \u00a0\u202f"
_GAP = f"[{_SPACES}]{{0,24}}"
# Three capitals stand for the codes, which would make the patterns long. `_symbols` checks them.
_SIGNS = sorted((each for each in SYMBOLS if not re.fullmatch("[A-Z]{3}", each)), reverse=True)
_CURRENCY = f"(?:[A-Z]{{3}}|{'|'.join(map(re.escape, _SIGNS))})"
_ZERO = f"{_CURRENCY}{_GAP}[-–—]|[-–—]{_GAP}{_CURRENCY}"
_PHONE = r"\+\d{8,}|\+\d{1,3}(?: \d{3}){3,}"
_IP_ADDRESS = r"[12]?\d?\d(?:\.[12]\d\d){3}"


def _spelling(mark: str) -> str:
    other = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}'’{_SPACES}]\d{{3}}){{1,9}}"
    lakhs = r"|[1-9]\d?(?:,\d\d){1,9},\d{3}" if mark == "." else ""
    number = rf"(?:(?:{_WHOLE}|{grouped}{lakhs})(?:[{mark}](?:\d+|--?|–))?|[{mark}]\d+)(?:{_EXPONENT})?"
    before, after = f"(?:{_CURRENCY}{_GAP})", f"(?:{_GAP}(?:{_CURRENCY}|%))"
    amount = f"{before}?{number}{after}?"
    negative = rf"{before}[-−]{_GAP}{number}|{before}?\({_GAP}{amount}{_GAP}\){after}?|{amount}-|{number}-{after}"
    return f"[-+−]?{amount}|[-−]{_GAP}{before}{number}|{negative}|{_ZERO}|{_INFINITY}"


_SPELLINGS = {mark: _spelling(mark) for mark in MARKS}


def read_booleans(cells: Cells) -> dict[str, Values]:
    """Parse the cells, if all belong to one pair of truth words. The key is the word for true."""
    for true, false in TRUTH_WORDS.items():
        if cells.first.lower() in (true, false) and cells.all_match(f"(?i:{true}|{false})"):
            return {true: Values("boolean", cells.matching(f"(?i:{true})"))}
    return {}


def read_numbers(cells: Cells) -> dict[str, Values]:
    """Parse the cells under each decimal mark that fits them all."""
    if cells.all_match(_INTEGER):
        return dict.fromkeys(MARKS, from_digits(cells, "integer"))
    if cells.all_match(_DECIMAL):
        readings = {".": Values("decimal", parsed(cells, pa.float64()))}
        if cells.all_match(_MAY_BE_THOUSANDS):
            readings[","] = _read_spelled(cells, ",")
        return readings
    if cells.all_match("[-.,0-9－．，０-９]+") and not cells.all_match("[-.,0-9]+"):
        return read_numbers(Cells(pc.utf8_normalize(cells.array, "NFKC")))
    marks = [mark for mark in MARKS if cells.all_match(_SPELLINGS[mark])]
    if not marks or cells.matching(_PHONE).any() or cells.all_match(_IP_ADDRESS):
        return {}
    if (symbols := _symbols(cells)) is None:
        return {}
    if len(marks) == 2 and not cells.matching(".*[.,].*").any():
        return dict.fromkeys(MARKS, _read_spelled(cells, ".", symbols))
    return {mark: _read_spelled(cells, mark, symbols) for mark in marks}


def _symbols(cells: Cells) -> frozenset[str] | None:
    """Find the currencies and percent signs of some numbers. `None` if their letters are no currency."""
    if not (marked := cells.matching(f".*(?:{_CURRENCY}|%).*")).any():
        return frozenset()
    cells = cells.where(marked)
    forms = pc.unique(pc.replace_substring_regex(cells.array, rf"\d[eE][-+]?\d+|[\d{_SPACES}]+|^{_INFINITY}$", " "))
    found = [set(re.findall(f"{_CURRENCY}|%", form)) for form in forms.to_pylist()]
    # In `$5 CAD`, the code says which dollar is meant.
    symbols = frozenset().union(*(each - {"$", "¥"} if each & CODES else each for each in found))
    if not symbols <= SYMBOLS | {"%"}:
        return None
    # Without cents or thousands, `CAD1001` is a key and `TOP 10` is a name.
    is_doubtful = not symbols.isdisjoint(WORDS) or cells.matching(r"[A-Za-z]+-?\d+").any()
    return None if is_doubtful and not cells.matching(r".*[.,]\d\d.*").any() else symbols


def _read_spelled(cells: Cells, mark: str, symbols: frozenset[str] = frozenset()) -> Values:
    texts = pc.replace_substring(cells.array, "−", "-")
    if symbols:
        texts = pc.replace_substring_regex(texts, f"^(?:{_ZERO})$", "0")
        written = "|".join(map(re.escape, sorted(symbols | {"$", "¥"}, reverse=True)))
        texts = pc.utf8_trim(pc.replace_substring_regex(texts, written, ""), _SPACES)
    bare = Cells(pc.replace_substring_regex(texts, f"[{mark}](?:--?|–)", ""))
    signs = {
        "decimal comma": ".*,.*" if mark == "," else None,
        "thousands": rf".*\d[{',' if mark == '.' else '.'}'’{_SPACES}]\d.*",
        "accounting": r".*[-)]",
    }
    assumed = frozenset(kind for kind, pattern in signs.items() if pattern and bare.matching(pattern).any())
    assumed |= {"units"} if symbols else set() if bare.array.equals(texts) else {SPELLED}
    texts = bare.array
    if "accounting" in assumed:
        texts = pc.replace_substring_regex(texts, r"^[-+]?(.*)[-)]$", r"-\1")
    if assumed - {"decimal comma"}:
        texts = pc.replace_substring_regex(texts, rf"[^-+0-9a-zA-Z{mark}]", "")
    plain = Cells(pc.ascii_ltrim(pc.replace_substring(texts, ",", "."), "+"))
    if plain.all_match(r"-?\d+"):
        values = from_digits(plain.array, "integer")
    else:
        floats = to_numpy(plain.array.cast(pa.float64()))
        values = Values("decimal" if plain.all_match(r"[-.\d]+") else "double", floats)
    values.assumed, values.symbols = assumed, symbols
    return values
