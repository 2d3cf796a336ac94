"""Parse numbers and booleans as people write them."""

import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile.cells import Cells, to_numpy
from kg.ingest.profile.values import Values, from_digits

TRUTH_WORDS = {"true": "false", "yes": "no", "y": "n", "t": "f"}
MARKS = (".", ",")

# The bound on digits keeps a number within what every consumer can convert; a longer one is a string.
_WHOLE = r"(?:0|[1-9]\d{0,99})"
_EXPONENT = r"[eE][-+]?\d{1,3}"
_INFINITY = "[-+]?(?:[iI]nf(?:inity)?|INF(?:INITY)?)"
_SPACES = " \u00a0\u202f"
_CURRENCY = "(?:(?:US|R|A|C)?[$]|[€£¥₹₩₽₺])"
_PHONE = r"\+\d{8,}|\+\d{1,3}(?: \d{3}){3,}"
_IP_ADDRESS = r"[12]?\d?\d(?:\.[12]\d\d){3}"


def _spelling(mark: str) -> str:
    other = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}'’{_SPACES}]\d{{3}}){{1,9}}"
    lakhs = r"|[1-9]\d?(?:,\d\d){1,9},\d{3}" if mark == "." else ""
    number = rf"(?:(?:{_WHOLE}|{grouped}{lakhs})(?:[{mark}]\d+)?|[{mark}]\d+)(?:{_EXPONENT})?"
    gap = f"[{_SPACES}]?"
    amount = f"(?:{_CURRENCY}{gap})?{number}(?:{gap}(?:{_CURRENCY}|%))?"
    negative = rf"{_CURRENCY}{gap}[-−]{number}|(?:{_CURRENCY}{gap})?\({amount}\)|{amount}-"
    return f"[-+−]?{amount}|{negative}|{_INFINITY}"


_SPELLINGS = {mark: _spelling(mark) for mark in MARKS}


def read_booleans(cells: Cells) -> dict[str, Values]:
    """Parse the cells, if all belong to one pair of truth words. The key is the word for true."""
    for true, false in TRUTH_WORDS.items():
        if cells.first.lower() in (true, false) and cells.all_match(f"(?i:{true}|{false})"):
            return {true: Values("boolean", cells.matching(f"(?i:{true})"))}
    return {}


def read_numbers(cells: Cells) -> dict[str, Values]:
    """Parse the cells under each decimal mark that fits them all."""
    if cells.all_match(f"-?{_WHOLE}"):
        return dict.fromkeys(MARKS, from_digits(cells.array, "integer"))
    if cells.all_match(rf"-?{_WHOLE}(?:\.\d+)?"):
        readings = {".": Values("decimal", to_numpy(cells.array.cast(pa.float64())))}
        if cells.all_match(rf"-?(?:{_WHOLE}|[1-9]\d?\d?\.\d\d\d)"):
            readings[","] = _read_spelled(cells, ",")
        return readings
    if cells.all_match("[-.,0-9－．，０-９]+") and cells.matching(".*[－．，０-９].*").any():
        return read_numbers(Cells(pc.utf8_normalize(cells.array, "NFKC")))
    marks = [mark for mark in MARKS if cells.all_match(_SPELLINGS[mark])]
    if not marks or cells.matching(_PHONE).any() or cells.all_match(_IP_ADDRESS):
        return {}
    if len(marks) == 2 and not cells.matching(".*[.,].*").any():
        return dict.fromkeys(MARKS, _read_spelled(cells, "."))
    return {mark: _read_spelled(cells, mark) for mark in marks}


def _read_spelled(cells: Cells, mark: str) -> Values:
    signs = {
        "decimal comma": ".*,.*" if mark == "," else None,
        "thousands": rf".*\d[{',' if mark == '.' else '.'}'’{_SPACES}]\d.*",
        "units": f".*(?:{_CURRENCY}|%).*",
        "accounting": r".*[-)]",
    }
    assumed = frozenset(kind for kind, pattern in signs.items() if pattern and cells.matching(pattern).any())
    texts = pc.replace_substring(cells.array, "−", "-")
    if "accounting" in assumed:
        texts = pc.replace_substring_regex(texts, r"^(.*)[-)]$", r"-\1")
    if assumed - {"decimal comma"}:
        texts = pc.replace_substring_regex(texts, rf"{_CURRENCY}|[^-+0-9a-zA-Z{mark}]", "")
    plain = Cells(pc.ascii_ltrim(pc.replace_substring(texts, ",", "."), "+"))
    if plain.all_match(r"-?\d+"):
        values = from_digits(plain.array, "integer")
    else:
        floats = to_numpy(plain.array.cast(pa.float64()))
        values = Values("decimal" if plain.all_match(r"[-.\d]+") else "double", floats)
    values.assumed = assumed
    return values
