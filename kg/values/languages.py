"""Detects the language of a text, with CLD2."""

import re

TAG = re.compile(r"[a-z]{2,3}")
_READ = 20_000
_FEWEST_BYTES = 40
_LEAST_PERCENT = 60
_CURRENT_CODES = {"iw": "he", "jw": "jv"}
_NO_LANGUAGES = ("un", "xx", "xxx", "zzp")


def language_of(text: str) -> str | None:
    """Return the ISO 639 code of the language that most of a text is in, or `None` if that is not sure."""
    import pycld2

    # CLD2 refuses control characters and non-characters.
    printable = " ".join(word for word in text[:_READ].split() if word.isprintable() or _is_joined(word))
    is_reliable, size, found = pycld2.detect(printable, isPlainText=True)
    code, percent = str(found[0][1]).partition("-")[0], found[0][2]
    if not is_reliable or size < _FEWEST_BYTES or percent < _LEAST_PERCENT or code in _NO_LANGUAGES:
        return None
    return _CURRENT_CODES.get(code, code)


def _is_joined(word: str) -> bool:
    """Tell whether a word is printable but for the joiners that Persian and Indic scripts are written with."""
    return word.replace("\u200c", "").replace("\u200d", "").isprintable()
