"""Refuses a cell that differs from its note because the file could not hold the text, or was misread."""

import re

from kg.model.errors import BadInput

_LONGEST_CELL = 32_767
"""Excel cuts a text here."""
_CODE_PAGES = (
    *(f"cp{number}" for number in (437, 850, 852, 857, 866, 874, 932, 949, 950, *range(1250, 1259))),
    *(f"iso8859-{number}" for number in (2, 5, 7, 15)),
    *("mac-roman", "mac-latin2", "mac-cyrillic", "koi8-r", "euc_jp", "gb18030"),
)
_REMEDY = "Nothing was imported. Save the sheet as CSV UTF-8."


def refuse_damage(heading: str, old: str, new: str) -> None:
    """Raise for a cell that differs because the file could not hold its text."""
    if "\ufffd" in new and "\ufffd" not in old:
        raise BadInput(f"the {heading} holds a character that cannot be read", _REMEDY)
    lost = [letter for letter in old if not letter.isascii() and letter not in new]
    is_respelt = lost and _ascii(old).replace("?", "") == _ascii(new).replace("?", "")
    if lost and new.count("?") - old.count("?") >= (1 if is_respelt else max(len(lost), 2)):
        raise BadInput(f"the {heading} has ? in place of {lost[0]!r}", "Export again, and save the sheet as CSV UTF-8.")
    if len(new) == _LONGEST_CELL < len(old):
        raise BadInput(
            f"the {heading} was cut at {_LONGEST_CELL:,} characters",
            "Delete the row, and edit that note by itself. `kg tag` does so.",
        )


def refuse_misreading(what: str, old: str, new: str, guessed: str) -> None:
    """Raise if a text, read in a guessed encoding, differs only beyond ASCII or has an old word in another encoding."""
    if old.isascii() or not new:
        return
    # A program may also write the nearest letter that its code page has, such as `l` for a Polish one.
    is_aligned = len(old) == len(new) and all(a == b or not a.isascii() for a, b in zip(old, new, strict=True))
    written = new.encode(guessed, "replace")
    lost = {word for word in re.findall(r"\w{3,}", old) if not word.isascii() and word not in new}
    spellings = (word.encode(page, "replace") for word in lost for page in _CODE_PAGES)
    if is_aligned or _ascii(old) == _ascii(new) or any(not each.isascii() and each in written for each in spellings):
        raise BadInput(f"the file is not Unicode, and the {what} seems garbled when read as {guessed}", _REMEDY)


def _ascii(text: str) -> str:
    return text.encode("ascii", "ignore").decode()
