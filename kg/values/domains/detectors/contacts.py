"""Recognises phone numbers as each country writes them, and text that holds contact details."""

import re
from collections.abc import Callable
from functools import cache

from kg.model.domains import Counts
from kg.values.contact import has_contact, has_digit_run

_INTERNATIONAL = re.compile(r"\(?(?:\+|00(?=[1-9]\d{0,2}[ -]))")
_WITH_AREA = re.compile(r"(?:1[ .-])?(?:\(\d{2,5}\) ?\d[\d .-]{5,}|\d{3}[.-]\d{3}[.-]\d{4})(?: ?[xe].*)?")
_EXTENSION = re.compile(r" ?[xe].*")
_CHECK_DIGITS = re.compile(r"\d{4}\D\d\d?$")
_NO_DIGIT = re.compile(r"\D")
_DECIMAL = re.compile(r"-?\d+\.\d+|(?:\d{1,3}\.){3}\d{1,3}")
# The plans that a number without its country's code is tried against. Each takes a millisecond or two to load.
_REGIONS = """US GB DE FR IT ES PT NL BE CH PL CZ SK HU RO BG GR SE FI IE RU UA TR IL SA AE IR EG MA NG KE ZA IN PK BD
CN JP KR TW TH VN ID MY PH AU NZ BR MX AR CO CL PE"""
_TRUNK_LEFT_OUT = ("US", "BR", "CN", "IN")
_PROBE = 4
_MANY_PREFIXES = 8

# It opens with one class of characters, since a search skips quickly to those.
_MAY_HOLD_CONTACT = re.compile(r"[@＠\d](?:(?<!\d)|\d(?:[ ()./-]{1,2}\d\d[ ./-]?\d\d|\d{5}))")
_WITH_TRUNK = re.compile(r"(?<![\w./-])(?!\d\d?[./-]\d\d?[./-]\d{4})\(?0\d{1,4}\)?[ ./-](?:\d[ .-]?){5,8}\d(?![\d:])")
_BARE = re.compile(r"[!-~]+@[!-~]+")
_LETTERS = re.compile(r"[^\W\d]{2}")


def phone_numbers(values: list[str]) -> Counts:
    """Count the numbers with a country's code, and then those that are written as at home in one country."""
    texts = [value for value in values if not _DECIMAL.fullmatch(value)]
    marked = {text for text in texts if _WITH_AREA.fullmatch(text) or _is_international(text)}
    rest = [text for text in texts if text not in marked]
    if len(marked) >= max(2, len(values) / 10):
        return Counts(len(texts), len(texts))
    return Counts(len(texts), len(marked) + _most_of_one_plan(rest))


def may_hold_contacts(values: list[str], _: Callable[[str], object]) -> bool:
    """Test for an at sign or six digits in a row, far more quickly than a pattern would."""
    text = "\n".join(values)
    return "@" in text or not text.isascii() or has_digit_run(text, 6)


def contact_texts(values: list[str]) -> Counts:
    """Count the values with an address or a number in them, unless the column is simply one of those."""
    if all(map(_BARE.fullmatch, values[: 2 * _PROBE])) or not _MAY_HOLD_CONTACT.search("\n".join(values)):
        return Counts()
    if sum(1 for value in values if _LETTERS.search(value)) < len(values) / 4:
        return Counts()
    found = sum(1 for value in filter(_MAY_HOLD_CONTACT.search, values) if _holds_contact(value))
    return Counts(found, found)


def _holds_contact(text: str) -> bool:
    return has_contact(text) or bool(_WITH_TRUNK.search(text) and _LETTERS.search(text) and " " in text)


def _is_international(text: str) -> bool:
    if not (start := _INTERNATIONAL.match(text)):
        return False
    import phonenumbers

    digits = _NO_DIGIT.sub("", _EXTENSION.sub("", text[start.end() :]))
    codes = phonenumbers.COUNTRY_CODE_TO_REGION_CODE
    is_grouped = not text[1:].isdigit()
    return len(digits) >= (8 if is_grouped else 10) and any(int(digits[:size]) in codes for size in (1, 2, 3))


def _most_of_one_plan(texts: list[str]) -> int:
    numbers = [_NO_DIGIT.sub("", text) for text in texts if not _CHECK_DIGITS.search(text)]
    # Serial numbers and times fit some country's plan too, but are short or all start alike.
    is_bare = numbers == texts
    numbers = [number for number in numbers if (10 if is_bare else 9) <= len(number) <= 12 and number[:2] != "00"]
    prefixes = len({number[:4] for number in numbers})
    if len(numbers) < _PROBE or (is_bare and prefixes < _MANY_PREFIXES):
        return 0
    likely = (plan for plan in _plans() if sum(1 for n in numbers[:_PROBE] if plan.fullmatch(n)) >= _PROBE / 2)
    most = max((sum(1 for number in numbers if plan.fullmatch(number)) for plan in likely), default=0)
    if not is_bare and most >= len(texts) / 2 and all(number[0] == "0" for number in numbers):
        return len(numbers)  # the trunk prefix and the grouping leave little doubt about the rest
    return most if most >= 0.85 * len(texts) else 0


@cache
def _plans() -> list[re.Pattern[str]]:
    """Compile what the mobile and fixed numbers of each region look like when they are dialled within it."""
    from phonenumbers import PhoneMetadata

    plans = []
    for region in _REGIONS.split():
        if plan := PhoneMetadata.metadata_for_region(region):
            trunk = f"(?:{plan.national_prefix or ''}){'?' if region in _TRUNK_LEFT_OUT else ''}"
            kinds = "|".join(kind.national_number_pattern or "" for kind in (plan.mobile, plan.fixed_line) if kind)
            plans.append(re.compile(f"{trunk}(?:{kinds})"))
    return plans
