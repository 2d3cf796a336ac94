"""Finds and masks the personal values that their form gives away within any text, in linear time."""

import re
from collections.abc import Callable

from kg.values.checksums import passes
from kg.values.secrets import MASK

_NAME_BEFORE = r"""(?:(?<![\w'’.-])(?:"[^"<>\n]{1,60}"[ ]?|(?:[^\W\d_a-z][\w'’.-]{0,30},?[ ]){1,4})<)?"""
# The look-behind starts each attempt at the beginning of a word. A stored value may end, clipped, within the host.
_EMAIL = re.compile(
    _NAME_BEFORE + r"(?<![\w.+'%-])[\w.+'%-]{1,64}?(?:@|＠|%40|[ ]?[(\[]at[)\]][ ]?)"
    r"(?:(?:[\w-]{1,63}(?:\.|[ ]?[(\[]dot[)\]][ ]?)){1,8}(?P<top>[^\W\d_]{2,24})>?|[\w.-]{0,63}(?=…))"
)
_AT = re.compile(r"[@＠]|%40|[(\[]at[)\]]")
_URL_USER = re.compile(r"://[^\s/?#,;|]*$")
_RELEASE = re.compile(r"@[v^~]?\d+\.\d+\.\d")
_NO_TOP_LEVEL = frozenset(("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "git", "service"))

_DIGITS = re.compile(r"\d(?:[ ()./-]{0,3}\d){6}")
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_INTERNATIONAL = re.compile(r"(?<![\w+.:])\+[ (]?[1-9](?:[ ()./-]{0,3}\d){6,17}")
_CALLED = re.compile(
    r"\b(?P<kept>(?:tel|t[eé]l[eéi][fp]\w{0,9}|phone|mobile?|m[oó]vil|cell|celular|cellulare|fax|call|handy|whatsapp"
    r"|тел\w{0,6})\b[^\d\n+(]{0,16})(?<!\w[/_])[+(]{0,2}"  # in `/mobile/1234567`, the word is a folder
    r"(?!\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|20[0-3]\d(?:0\d|1[0-2])[0-3]\d\b|[\d.]{7,20} ?(?:[mnµ]s|bytes|rows)\b)"
    r"\d(?:[ ()./-]{0,3}\d){6,14}",
    re.IGNORECASE,
)
_NORTH_AMERICAN = re.compile(r"(?<![\w.-])(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}(?![\d-])")
_SOCIAL_SECURITY = re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")
_CARD = re.compile(r"(?<![\w.-])(?:[45]\d{3}([ -]?)\d{4}\1\d{4}\1\d{4}|3[47]\d\d([ -]?)\d{6}\2\d{5})(?![\w-])")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b")


def mask_contact(text: str) -> str:
    """Replace each e-mail address, with the name that it is written under, and each phone number."""
    if _AT.search(text):
        text = _EMAIL.sub(_without_address, text)
    if _DIGITS.search(text):
        text = _CALLED.sub(rf"\g<kept>{MASK}", text)
        text = _NORTH_AMERICAN.sub(MASK, _INTERNATIONAL.sub(_without_phone, text))
    return text


def has_contact(text: str) -> bool:
    return mask_contact(text) != text


def may_be_personal(text: str) -> bool:
    """Tell quickly whether `mask_personal` could change a text, or any part of it taken alone."""
    if not text.isascii():
        return bool(_AT.search(text) or _DIGITS.search(text))
    return "@" in text or "%40" in text or "at)" in text or "at]" in text or has_digit_run(text, 7)


def has_digit_run(text: str, length: int) -> bool:
    """Test an ASCII text for so many digits with only spaces, brackets and the like between them."""
    return b"0" * length in text.encode().translate(_AS_ZEROS, b" ()./-")


def mask_personal(text: str) -> str:
    """Replace contact details, and the numbers of cards, bank accounts and US social security."""
    if _DIGITS.search(text):
        for pattern, check in ((_IBAN, "iban"), (_CARD, "luhn"), (_SOCIAL_SECURITY, "us.ssn")):
            text = pattern.sub(_if_valid(check), text)
    return mask_contact(text)


def _without_address(found: re.Match[str]) -> str:
    """Leave alone `logo@2x.png`, `vue@3.0.0-rc.next`, and the user and host of a URL."""
    if _RELEASE.search(found[0]):
        return found[0]
    before = found.string[max(found.start() - 200, 0) : found.start()]
    return found[0] if (found["top"] or "").lower() in _NO_TOP_LEVEL or _URL_USER.search(before) else MASK


def _without_phone(found: re.Match[str]) -> str:
    """Mask what has the length of a number in its country. Other digits may follow it, as a year does."""
    import phonenumbers

    if re.fullmatch(r"\+\d+\.\d+", found[0]):  # a signed decimal
        return found[0]
    try:
        reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(found[0]))
    except phonenumbers.NumberParseException as error:
        return MASK if error.error_type == error.TOO_LONG else found[0]
    return found[0] if reason == phonenumbers.ValidationResult.TOO_SHORT else MASK


def _if_valid(check: str) -> Callable[[re.Match[str]], str]:
    def replacement(found: re.Match[str]) -> str:
        return MASK if passes(check)(found[0]) else found[0]

    return replacement
