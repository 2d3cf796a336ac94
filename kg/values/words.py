"""Splits text into words, for search, Domains, joins and similarity.

A word ends at punctuation, at a change of case, and where digits begin or end. `words_of` gives the words of a name as
they are spelt. `parts`, `indexed` and `located` also drop plurals, for search. `stems` is coarser, for values.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

CHUNK = re.compile(r"[\w\u0300-\u036f]+")
"""What stands between spaces and punctuation, such as `order_lineId`."""
_RUN = re.compile(r"[^_]+")
# Over the shape of a word: capitals, the letter s, other small letters, digits, and signs that stand alone.
_PART = re.compile(r"U{2,}s(?![ls])|U+(?![ls])|U?[ls]+|0+|x")
_NAME_PART = re.compile(_PART.pattern + "+")  # a name keeps a run of those signs whole
# Five letters are a stem that serves any language with suffixes, and the prefix that codes of one kind share.
_STEM = re.compile(r"(\w{1,5})\w*")
_ASCII_WORDS = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else ord(" ") for code in range(256))
_ACCENT = re.compile("[\u0300-\u036f]")
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
"""A run of Thai, Lao, Japanese or Chinese, which put no spaces between words."""
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", " ": ""})
_LONGEST = 80
_PUNCTUATION = re.compile(r"[\s_.,:;/\\|'\"`?!()\[\]{}\u2010-\u201f\ufeff-]")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_.,:/-](?=\d)")
_STOP_WORDS = """
about above after again all also and any are because been before being below between both but can could did does don
down during each few for from further had has have her here hers him his how into its just may might more most must
nor not off once one only other our out over own same shall she should some such than that the their them then there
these they this those through too under until upon very was were what when where which while who whom why will with
would you your aber als auch auf aus bei das dass dem den der des die ein eine einem einen einer für hat ich ist mit
nach nicht oder sich sie sind und von werden wie wir wird zum zur aux avec ces cette dans est été ils les leur mais
nous ont par pas pour que qui ses son sont sur une vous como con del esta este las los más para pero por sus una alla
anche che dei della delle gli nel nella non per più sono com dos mais não uma aan dat een het met niet van voor zijn
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


class Word(NamedTuple):
    text: str
    start: int
    end: int


def without_accents(text: str) -> str:
    return (
        text if text.isascii() else unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    )


@lru_cache(maxsize=1 << 14)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name into lower-case words without accents: `homeZIPCodes2` gives home, zip, codes, 2."""
    name = without_accents(name)
    shapes = name.translate(_ASCII_SHAPES) if name.isascii() else "".join(map(_shape, name))
    return tuple([name[part.start() : part.end()].casefold() for part in _NAME_PART.finditer(shapes)])


def spelling_of(name: str) -> str:
    """Drop what two spellings of one name differ in: case, accents, spaces and punctuation. `%` and `€` stay."""
    return _PUNCTUATION.sub("", _BETWEEN_DIGITS.sub("\0", without_accents(name).casefold())) or name


def stems(text: str) -> set[str]:
    """Return the first letters of each word, without case, accents or a plural s. Unspaced scripts give pairs of signs.

    Stores keep hashes of these, which only a crawl can make again, so the result for a text must never change.
    """
    if text.isascii():
        text = text.encode().translate(_ASCII_WORDS).decode()
        found = {word[:5] for word in text.split()}
    else:
        text = without_accents(text.replace("_", " ")).casefold()
        found = {run[at : at + 2] for run in UNSPACED.findall(text) for at in range(max(len(run) - 1, 1))}
        found.update(_STEM.findall(UNSPACED.sub(" ", text)))
    return {stem[:-1] if stem[-1] == "s" and len(stem) > 3 else stem for stem in found} if "s" in text else found


def parts(text: str) -> list[str]:
    """Split text into the words that search compares, in order."""
    return [word.text for chunk in CHUNK.findall(text) for word in _split(chunk)[0]]


def whole(text: str) -> str:
    """Drop a name's separators, so that `Order ID`, `order_id` and `orderId` are equal."""
    return _folded("".join(CHUNK.findall(text)).replace("_", ""))


def indexed(text: str) -> str:
    """Return the text to index: the words, then their compounds, with spaces between."""
    pairs = list(map(_spaced, CHUNK.findall(text)))
    return "".join([pair[0] for pair in pairs] + [pair[1] for pair in pairs])


def located(text: str) -> Iterator[Word]:
    """Yield the words and compounds with their positions in the text."""
    for chunk in CHUNK.finditer(text):
        at = chunk.start()
        yield from (Word(word.text, at + word.start, at + word.end) for each in _split(chunk[0]) for word in each)


def one_typo_apart(one: str, other: str) -> bool:
    """Tell whether two words differ by at most one letter added, dropped, changed, or swapped with the next."""
    if abs(len(one) - len(other)) > 1:
        return False
    at = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    a, b = one[at:], other[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def plurals_near(typed: str) -> set[str]:
    """Return, as search compares them, the plurals in -es that a word would be but for one typo near its end."""
    found = set[str]()
    for at in range(max(len(typed) - 4, 1), len(typed) + 1):
        head, tail = typed[:at], typed[at:]
        found.update((head + tail[1:], head + tail[1::-1] + tail[2:]))
        found.update(head + letter + rest for letter in "ies" for rest in (tail, tail[1:]))
    return {_folded(word) for word in found if word.endswith("es") and len(word) > 4}


@lru_cache(maxsize=1 << 15)
def _spaced(chunk: str) -> tuple[str, ...]:
    return tuple("".join(f"{word.text} " for word in words) for words in _split(chunk))


@lru_cache(maxsize=1 << 14)
def _split(chunk: str) -> tuple[list[Word], list[Word]]:
    if chunk.isascii() and (chunk.isdigit() or (chunk.isalpha() and chunk[1:].islower())):
        return [Word(_folded(chunk), 0, len(chunk))], []
    words, compounds = [], []
    for run in _RUN.finditer(chunk):
        starts = _starts(chunk, *run.span())
        words += [Word(_folded(chunk[start:end]), start, end) for start, end in pairwise([*starts, run.end()])]
        if len(starts) > 1:
            compounds.append(Word(_folded(run[0]), *run.span()))
    if "_" in chunk and len(words) > 1:
        compounds.append(Word(_folded(chunk.replace("_", "")), 0, len(chunk)))
    return [word for word in words if word.text], compounds


def _starts(chunk: str, start: int, end: int) -> list[int]:
    if chunk.isascii():
        return [part.start() for part in _PART.finditer(chunk.translate(_ASCII_SHAPES), start, end)]
    # An accent that is written apart stays with its letter.
    letters = [at for at in range(start, end) if not "\u0300" <= chunk[at] <= "\u036f"]
    return [letters[part.start()] for part in _PART.finditer("".join(_shape(chunk[at]) for at in letters))]


@lru_cache(maxsize=1 << 12)
def _shape(letter: str) -> str:
    if UNSPACED.match(letter):
        return "x"
    if not letter.isalnum():
        return " "
    return "U" if letter.isupper() else "0" if letter.isdigit() else "s" if letter == "s" else "l"


_ASCII_SHAPES = {code: _shape(chr(code)) for code in range(128)}


@lru_cache(maxsize=1 << 15)
def _folded(word: str) -> str:
    if not word.isascii():
        word = _ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(_PLAIN)
    word = word.lower()[:_LONGEST]
    if (len(word) > 3 or word == "ids") and word[-1] == "s" and word[-2] != "s":
        word = word[:-1]
    # With this, "cities" meets "city" and "movies" meets "movie"; "boxes" meets "box".
    if len(word) > 3 and word.endswith(("ie", "xe", "sse", "che", "she")):
        return word[:-2] + "y" if word[-2] == "i" else word[:-1]
    return word
