"""Chooses each column's Domain from its name and the evidence of its values."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from kg.model.domains import DISTINCTIVE, Domain, Fit, ValueTest
from kg.values.domains.fitting import takes_numbers
from kg.values.words import words_of

SHARE_WITH_NAME = 0.6
SHARE_ALONE = 0.8
NUMERIC = frozenset(("integer", "decimal", "double", "float", "int", "long", "short"))

# A name that ends in one of these is about a quantity, whatever else it mentions: `phone_count`, `lat_error`.
_MEASURES = frozenset(
    """count counts total sum amount price cost rate ratio pct percent share length size score error err diff delta
    population calls minutes seconds ms weight height elevation qty quantity revenue income salary sales
    profit users visits views volume distance altitude width depth""".split()  # noqa: SIM905
)
_VERSIONS = frozenset(("version", "ver", "firmware", "release", "build", "revision"))
_SERIALS = frozenset(("id", "key", "index", "no", "number", "code"))

Basis = Literal["datatype", "values", "values and name", "name", "namesake"]


class Candidate(NamedTuple):
    """A column to judge. Without a `fit`, nothing is known of its values."""

    name: str
    datatype: str | None
    fit: Fit | None


class Choice(NamedTuple):
    domain: Domain
    confidence: float
    basis: Basis


class Chooser:
    def __init__(self, domains: Iterable[Domain]) -> None:
        self.domains = {domain.iri: domain for domain in domains}
        self._by_key: dict[str, list[Domain]] = {}
        self._hints: dict[str, list[tuple[str, bool]]] = {}
        for domain in self.domains.values():
            self._by_key.setdefault(domain.key, []).append(domain)
            for hint in (*domain.hints, *domain.weak_hints):
                self._hints.setdefault("".join(words_of(hint)), []).append((domain.iri, hint not in domain.hints))
        self._by_datatype = {domain.datatype: domain for domain in self.domains.values() if domain.datatype}
        self._by_name = {words_of(re.split("[/#:]", iri)[-1]): domain for iri, domain in self.domains.items()}
        self._untested = {iri for iri, each in self.domains.items() if each.test == ValueTest() and not each.datatype}
        self.hinted = lru_cache(8192)(self._hinted)

    def choose(
        self, columns: Sequence[Candidate], allowed: Callable[[int, Domain], bool] = lambda *_: True
    ) -> list[Choice | None]:
        """Choose a Domain for each column of one table. `allowed` can bar a Domain from the column at a position."""

        def best(at: int, beside: set[str]) -> Choice | None:
            choices = [choice for choice in self._choices(columns[at], beside) if allowed(at, choice.domain)]
            return max(choices, key=_preference) if choices else None

        chosen = [best(at, set()) for at in range(len(columns))]
        beside = {choice.domain.iri for choice in chosen if choice}
        return [
            best(at, beside) if beside and self.hinted(column.name)[1] else chosen[at]
            for at, column in enumerate(columns)
        ]

    def fitting(self, fit: Fit) -> list[tuple[Domain, float]]:
        """List the Domains that enough values fit for a hint in the name to decide, each with the share that fits."""
        return [
            (domain, count / fit.sampled)
            for key, count in fit.passed.items()
            if count >= SHARE_WITH_NAME * fit.sampled > 0
            for domain in self._by_key.get(key, ())
        ]

    def _choices(self, column: Candidate, beside: set[str]) -> Iterable[Choice]:
        name, datatype, fit = column
        if typed := self._by_datatype.get(datatype or ""):
            yield Choice(typed, 0.95, "datatype")
        strong, weak = self.hinted(name)
        for iri in strong & self._untested:
            yield Choice(self.domains[iri], 0.5, "name")
        if fit is None or not fit.sampled:
            if (named := self._by_name.get(words_of(name))) and suits(named, datatype):
                yield Choice(named, 0.5, "name")
            return
        for domain, share in self.fitting(fit):
            telling = fit.passed.get(domain.key + DISTINCTIVE if domain.test.distinctive else domain.key, 0)
            borne_out = domain.iri in weak and (
                bool(domain.test.distinctive and telling) or not beside.isdisjoint(domain.companions)
            )
            if domain.iri in strong or borne_out:
                yield Choice(domain, 0.5 + share / 2, "values and name")
            elif (
                not domain.name_required
                and telling >= max(domain.values_needed, SHARE_ALONE * fit.sampled)
                and not _warns_off(name, datatype)
            ):
                yield Choice(domain, share * (0.95 - 0.25 / telling), "values")

    def _hinted(self, name: str) -> tuple[frozenset[str], frozenset[str]]:
        """Return the Domains that a name hints at, and those that it hints at weakly."""
        words = words_of(name)
        if not words or words[-1] in _MEASURES:
            words = ()
        # Runs of words are joined, so that `zip_code`, `zipcode` and `ZipCode` all hold the hint "zip code".
        runs = {"".join(words[start : start + size]) for start in range(len(words)) for size in range(1, 6)}
        runs.add("".join(words_of(name)))
        found = [hint for run in runs for hint in self._hints.get(run, ())]
        return frozenset(iri for iri, weak in found if not weak), frozenset(iri for iri, weak in found if weak)


def suits(domain: Domain, datatype: str | None) -> bool:
    """Tell whether a column of this type could hold the Domain's values."""
    if datatype in NUMERIC:
        return takes_numbers(domain.test)
    return datatype in (None, "string", "anyURI", domain.datatype)


def _warns_off(name: str, datatype: str | None) -> bool:
    """Tell whether a name shows that the values fit by chance: 1.2.3.4 as a version, 2004 as a price."""
    words = words_of(name)
    last = words[-1] if words else ""
    # A unit may follow the quantity, as in `height_cm`, and a plural such as `rooms` counts things.
    is_quantity = not _MEASURES.isdisjoint(words) or (len(last) > 3 and last.endswith("s") and last[-2] not in "isu")
    return last in _VERSIONS or (datatype in NUMERIC and (is_quantity or last in _SERIALS))


def _preference(choice: Choice) -> tuple[bool, float, bool, str]:
    """Rank a choice. A user's own Domain is the more specific, so it wins over a built-in one."""
    return not choice.domain.built_in, choice.confidence, choice.domain.personal, choice.domain.iri
