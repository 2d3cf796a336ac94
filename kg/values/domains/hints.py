"""Finds the Domains that a column's name speaks for or against."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from kg.model.domains import Domain
from kg.values.secrets import is_secret_name
from kg.values.words import words_of

MEASURES = frozenset(
    """count counts total sum amount price cost rate ratio pct percent share length size score error err diff delta
    population calls minutes seconds ms weight height elevation qty quantity revenue income salary sales
    profit users visits views volume distance altitude width depth""".split()  # noqa: SIM905
)
"""A name that ends in one of these is about a quantity, whatever else it mentions: `phone_count`, `lat_error`."""

_MOST_WORDS = 5
_LONGEST_NAME = 60
_SHORTEST_ENDING = 7
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_PLAIN_HINT = re.compile("[a-z ]+")


class Hinted(NamedTuple):
    """The IRIs of Domains."""

    strong: frozenset[str]
    weak: frozenset[str]
    contrary: frozenset[str]
    named: frozenset[str]
    """Those whose hint ends the name, as in `work_email` and unlike `email_type`."""
    roles: frozenset[str]
    """Those of people's names, where the name says whose they are, as `author` and `guest_name` do."""


_NO_HINT = Hinted(*[frozenset[str]()] * len(Hinted._fields))


class Hints:
    def __init__(self, domains: Iterable[Domain]) -> None:
        self._strong: dict[str, list[str]] = {}
        self._weak: dict[str, list[str]] = {}
        self._contrary: dict[str, list[str]] = {}
        self._domains = {domain.iri: domain for domain in domains}
        self._secret = [iri for iri, domain in self._domains.items() if domain.test.detector == "secret"]
        self._people = {iri for iri, domain in self._domains.items() if domain.test.detector == "full-name"}
        for domain in self._domains.values():
            for index, hints in (
                (self._strong, domain.hints),
                (self._weak, domain.weak_hints),
                (self._contrary, domain.contrary_hints),
            ):
                for hint in hints:
                    index.setdefault(_joined(hint), []).append(domain.iri)
        self._known = {*self._strong, *self._weak, *self._contrary}
        self.of = lru_cache(8192)(self._of)

    def _of(self, name: str) -> Hinted:
        words = words_of(name)
        runs, endings = _runs(words), _endings(words[:-1] if words and words[-1].isdigit() else words)
        secret = self._secret if is_secret_name(name) else []
        if not secret and self._known.isdisjoint(runs) and self._known.isdisjoint(endings):
            return _NO_HINT
        spoken = _endings(words) if words and words[-1] in MEASURES else runs
        strong = _found(self._strong, spoken).union(secret)
        contrary = frozenset(iri for iri in _found(self._contrary, runs) if not self._prevails(iri, strong, endings))
        named = _found(self._strong, {ending for ending in endings if len(ending) > 4 or not ending.isascii()})
        weak = _found(self._weak, spoken) - contrary
        roles = self._roles(spoken, endings) & weak if self._people & weak else frozenset()
        return Hinted(strong - contrary, weak, contrary, named.union(secret) - contrary, roles)

    def _roles(self, runs: Set[str], endings: Set[str]) -> frozenset[str]:
        """Find a role that ends a name, or stands beside a word for "name" as in `guest_name` and `nom_client`.

        A role is a weak hint that the Domain of full names has alone. It shares the words for "name" with others.
        """
        hints = {run: self._weak[run] for run in runs | endings if not self._people.isdisjoint(self._weak.get(run, ()))}
        roles = {run for run, iris in hints.items() if len(iris) == 1}
        if not roles or endings.isdisjoint(hints):
            return frozenset()
        return frozenset(iri for iris in hints.values() for iri in iris)

    def _prevails(self, iri: str, strong: frozenset[str], endings: Set[str]) -> bool:
        """Tell whether a hint outweighs a contrary one.

        It does where it ends the name and is not shared, as in `store_manager` but not in `store_name`. A Domain that
        needs a name loses, as in `average_salary`, unless it has a detector, as in `birth_date`.
        """
        domain = self._domains[iri]
        if domain.name_required:
            return bool(domain.test.detector) and iri in strong
        return any(iri in self._strong.get(ending, ()) or self._weak.get(ending) == [iri] for ending in endings)


@lru_cache(1 << 13)
def _joined(hint: str) -> str:
    return hint.replace(" ", "") if _PLAIN_HINT.fullmatch(hint) else "".join(words_of(hint))


@lru_cache(1024)
def _runs(words: tuple[str, ...]) -> Set[str]:
    """Join runs of words, so that `zip_code`, `zipcode` and `ZipCode` all hold the hint "zip code"."""
    starts = {word[:end] for word in words if _UNSPACED.match(word) for end in range(2, min(len(word), 20))}
    return starts.union(
        *[_endings(words[:end]) for end in range(1, min(len(words), _LONGEST_NAME) + 1)], _endings(words)
    )


@lru_cache(1024)
def _endings(words: tuple[str, ...]) -> Set[str]:
    """List the ways that a name ends. A compound ends in its last part: `Lieferadresse`, `客户姓名`."""
    if not words:
        return set()
    last = words[-1][-40:]
    shortest = 2 if _UNSPACED.match(last[-1]) else _SHORTEST_ENDING
    parts = {last[start:] for start in range(len(last) - shortest + 1)}
    return parts | {"".join(words[-size:]) for size in (*range(1, min(len(words), _MOST_WORDS + 1)), len(words))}


def _found(index: dict[str, list[str]], runs: Set[str]) -> frozenset[str]:
    return frozenset(iri for run in runs for iri in index.get(run, ()))
