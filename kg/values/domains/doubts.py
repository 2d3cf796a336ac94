"""Tells values that look personal though no Domain fits them, such as names that no list has."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from kg.model.domains import SHARE_ALONE, Domain
from kg.values.domains.detectors.names import has_form_of_name

_FEWEST = 3
_WORD = re.compile(r"[^\W\d_]{4,30}")
"""Codes such as `A12` and `B+` are seats and grades as often as they are diagnoses and blood groups."""
_SYMBOL = re.compile("[!#$%&*@^]")
_PASSWORD = re.compile(rf"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*{_SYMBOL.pattern})(?!.*(?://|@\w+\.))[!-~]{{6,64}}")


class SpecialCategories:
    """Knows diagnoses, religions and the like by their words, where a column's name does not tell of them."""

    def __init__(self, domains: Iterable[Domain]) -> None:
        special = (each for each in domains if each.built_in and each.personal and each.name_required)
        self._patterns = {each.iri: each.test.distinctive for each in special if each.test.distinctive}
        self._of_word = lru_cache(1 << 13)(self._matching)

    def found_in(self, values: Sequence[str]) -> set[str]:
        """Return the Domains that a third of the values speak of, in several words: `black` and `white` are too few."""
        found: dict[str, set[str]] = {}
        for word in set(_WORD.findall("\n".join(values).lower())):
            for iri in self._of_word(word):
                found.setdefault(iri, set()).add(word)
        return {
            iri
            for iri, words in found.items()
            if len(words) >= _FEWEST
            and 3 * sum(not words.isdisjoint(_WORD.findall(each.lower())) for each in values) >= len(values)
        }

    def _matching(self, word: str) -> list[str]:
        return [iri for iri, pattern in self._patterns.items() if re.fullmatch(pattern, word)]


def look_like_names(values: Sequence[str]) -> bool:
    """Test for the form of full names. Those of products and places open with the same few words."""
    spaced = [each for each in values if " " in each]
    if len(spaced) < max(_FEWEST, SHARE_ALONE * len(values)):
        return False
    is_varied = len({each.split()[0] for each in spaced}) >= 2 * len(spaced) / 3
    return is_varied and sum(map(has_form_of_name, spaced)) >= SHARE_ALONE * len(values)


def look_like_passwords(values: Sequence[str]) -> bool:
    """Test for letters of both cases with digits and symbols, which ids and codes do without."""
    if not _SYMBOL.search("".join(values)):
        return False
    return sum(1 for each in values if _PASSWORD.fullmatch(each)) >= max(_FEWEST, len(values) / 2)
