"""Turn the text of a document, whatever its format, into a Reading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from kg.model.preview import LONGEST_UNSCREENED
from kg.model.reading import LONGEST_TEXT, Reading, ReadOptions, Remark
from kg.values import term_hashes
from kg.values.languages import language_of
from kg.values.words import STOP_WORDS, UNSPACED, stems

LONGEST_READ = 2_000_000
"""How many characters of a document are looked at."""
_BAG = 50
_KEYWORDS = 5
_MOST_KEYWORDS = 20
_ADDRESS = re.compile(r"@|://")
# A word's vowel signs are marks, which `\w` leaves out.
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u0dff]+(?:['’]\w+)?")
_ELIDED = re.compile(r"^(?:\w|qu|dell|nell|all|un)['’](?=\w{3})|['’]\w*$")


def document_reading(
    format: str, text: str, options: ReadOptions, *, title: str | None = None, keywords: Iterable[str] = ()
) -> Reading:
    """Count a document's words. With no stated keywords, the commonest serve. Without `values`, no word is kept."""
    reading = Reading(format=format)
    if not options.statistics:
        return reading
    if len(text) > LONGEST_READ:
        reading.remarks.append(Remark(f"Only the words of the first {LONGEST_READ:,} characters are counted."))
    text = text[:LONGEST_READ].encode(errors="replace").decode()
    words = _count(text)
    reading.tokens = term_hashes.hashed(stems(" ".join(words)), term_hashes.PER_DOCUMENT)
    reading.language = language_of(text)
    if options.values:
        reading.text = text[: LONGEST_TEXT + LONGEST_UNSCREENED]
        reading.words = sorted(words.items(), key=lambda item: (-item[1], item[0]))[:_BAG]
        reading.title = _name(title or "") or None
        stated = list(dict.fromkeys(filter(None, map(_name, keywords))))[:_MOST_KEYWORDS]
        reading.keywords = stated or [word for word, count in reading.words[:_KEYWORDS] if count > 1]
    return reading


def listed_keywords(stated: str) -> list[str]:
    """Split the keywords in a document's properties."""
    return re.split("[,;]", stated)


def _count(text: str) -> Counter[str]:
    """Count the words made of letters, skipping addresses. Unspaced scripts give pairs of signs."""
    counts: Counter[str] = Counter()
    for piece, times in Counter(unicodedata.normalize("NFKC", text).lower().split()).items():
        if _ADDRESS.search(piece):
            continue
        pairs = [run[at : at + 2] for run in UNSPACED.findall(piece) for at in range(len(run) - 1)]
        words = (_ELIDED.sub("", word) for word in _WORD.findall(UNSPACED.sub(" ", piece).replace("_", " ")))
        for word in (*pairs, *filter(_says_something, words)):
            counts[word] += times
    return counts


def _says_something(word: str) -> bool:
    return (
        (3 if word.isascii() else 2) <= len(word) <= 40 and word not in STOP_WORDS and not any(map(str.isdigit, word))
    )


def _name(text: str) -> str:
    return " ".join(text.split())[:LONGEST_UNSCREENED].encode(errors="replace").decode()
