"""Chooses each column's Domain from its name and the evidence of its values."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from kg.model.domains import DISTINCTIVE, SHARE_ALONE, Domain, Fit, ValueTest
from kg.values.domains.fitting import takes_numbers
from kg.values.domains.hints import MEASURES, Hints
from kg.values.words import words_of

SHARE_WITH_NAME = 0.6
FLOOR = 0.5
"""Evidence is kept down to this part of those shares, so that lowering a rule's share has an effect."""
NUMERIC = frozenset(("integer", "decimal", "double", "float", "int", "long", "short"))

_VERSIONS = frozenset(("version", "ver", "firmware", "release", "build", "revision"))
_SERIALS = frozenset(("id", "key", "index", "no", "number", "code"))
_MEANINGLESS = re.compile(r"(?:[a-z]?|col|column|field|fld|attr|attribute|var|feature|unnamed)\d*")

Basis = Literal["datatype", "values", "values and name", "name", "namesake", "rule"]


class Candidate(NamedTuple):
    """A column to judge. Without a `fit`, nothing is known of its values."""

    name: str
    datatype: str | None
    fit: Fit | None


class Choice(NamedTuple):
    domain: Domain
    confidence: float
    basis: Basis
    share: float = 1
    """Of the sampled values that speak for it. It is 1 where none could be tried."""


class Chooser:
    def __init__(self, domains: Iterable[Domain]) -> None:
        self.domains = {domain.iri: domain for domain in domains}
        self._by_key: dict[str, list[Domain]] = {}
        for domain in self.domains.values():
            self._by_key.setdefault(domain.key, []).append(domain)
        self._by_datatype = {domain.datatype: domain for domain in self.domains.values() if domain.datatype}
        self._by_name = {words_of(re.split("[/#:]", iri)[-1]): domain for iri, domain in self.domains.items()}
        self._untested = {iri for iri, each in self.domains.items() if each.test == ValueTest() and not each.datatype}
        self._personal = {iri for iri, each in self.domains.items() if each.personal}
        self._personal_keys = {self.domains[iri].key for iri in self._personal}
        self.hints = Hints(self.domains.values()).of

    def choose(self, columns: Sequence[Candidate]) -> list[Choice | None]:
        """Choose for the columns of one table by the fixed shares."""
        return list(map(sure_choice, self.options(columns)))

    def suspect(self, columns: Sequence[Candidate], options: list[list[Choice]] | None = None) -> list[Choice | None]:
        """Return the personal Domain that each column has, or may have on evidence too weak to claim it.

        A Domain that surely fits leaves only what name and values both suggest, and a user's own leaves nothing.
        """
        suspected: list[Choice | None] = [None] * len(columns)
        beside = None
        for at, column in enumerate(columns):
            if not self._may_be_personal(column):
                continue
            if not options and self._may_lean(column):
                options = self.options(columns, FLOOR)
            own = options[at] if options else list(self._choices(column, set(), FLOOR))
            sure = sure_choice(own)
            if sure and (sure.domain.personal or not sure.domain.built_in):
                suspected[at] = sure if sure.domain.personal else None
                continue
            if beside is None:  # only doubts and weak hints call for judging the other columns
                options = options or self.options(columns, FLOOR)
                beside = {choice.domain.iri for choice in map(sure_choice, options) if choice}
            doubts = [choice for choice in (*own, *self._doubts(column, beside)) if choice.domain.personal]
            suspected[at] = best_choice(c for c in doubts if not sure or c.basis == "values and name")
        return suspected

    def _may_be_personal(self, column: Candidate) -> bool:
        """Tell whether a column's values, name or datatype lead to any personal Domain."""
        name, datatype, fit = column
        if fit is None or not fit.sampled or not self._personal_keys.isdisjoint(fit.passed):
            return True
        hinted, typed = self.hints(name), self._by_datatype.get(datatype or "")
        return not self._personal.isdisjoint(hinted.strong | hinted.named) or bool(typed and typed.personal)

    def is_worth_trying(self, domain: Domain, name: str) -> bool:
        """Tell whether any values could give a column of this name the Domain."""
        hinted = self.hints(name)
        if not domain.is_loose or domain.iri in hinted.strong or domain.iri in hinted.weak:
            return True
        return bool(domain.test.detector) and domain.iri not in hinted.contrary

    def hinted(self, name: str) -> tuple[frozenset[str], frozenset[str]]:
        """Return the Domains that a name hints at, and those that it hints at weakly."""
        return self.hints(name)[:2]

    def options(
        self, columns: Sequence[Candidate], floor: float = 1, allowed: Callable[[int, Domain], bool] | None = None
    ) -> list[list[Choice]]:
        """List what each column could be, down to `floor` times the fixed shares. `allowed` can bar a Domain."""

        def found(at: int, beside: set[str]) -> list[Choice]:
            return [c for c in self._choices(columns[at], beside, floor) if allowed is None or allowed(at, c.domain)]

        alone = [found(at, set()) for at in range(len(columns))]
        beside = {choice.domain.iri for choice in map(sure_choice, alone) if choice}
        return [found(at, beside) if beside and self._may_lean(c) else alone[at] for at, c in enumerate(columns)]

    def fitting(self, fit: Fit, floor: float) -> list[tuple[Domain, float]]:
        """List the Domains that enough of the values fit for a name to settle it, each with the share that does."""
        return [
            (domain, count / fit.sampled)
            for key, count in fit.passed.items()
            for domain in self._by_key.get(key, ())
            if count >= floor * min(SHARE_WITH_NAME, domain.share_needed) * fit.sampled > 0
        ]

    def _may_lean(self, column: Candidate) -> bool:
        """Tell whether a companion could make a difference to a column."""
        keys = column.fit.passed if column.fit else ()
        return bool(self.hints(column.name).weak) or any(
            d.test.detector and d.name_required for k in keys for d in self._by_key.get(k, ())
        )

    def _choices(self, column: Candidate, beside: set[str], floor: float) -> Iterable[Choice]:
        name, datatype, fit = column
        if typed := self._by_datatype.get(datatype or ""):
            yield Choice(typed, 0.95, "datatype")
        for iri in self.hints(name).strong & self._untested:
            yield Choice(self.domains[iri], 0.5, "name")
        if fit is None or not fit.sampled:
            if (named := self._by_name.get(words_of(name))) and suits(named, datatype):
                yield Choice(named, 0.5, "name")
            return
        for domain, share in self.fitting(fit, floor):
            telling, is_accompanied = distinctive_count(domain, fit), not beside.isdisjoint(domain.companions)
            if self._is_named(domain, name, telling, fit, is_accompanied):
                yield Choice(domain, 0.5 + share / 2, "values and name", share)
            needed = max(domain.values_needed, floor * domain.share_needed * fit.sampled)
            if telling >= needed and self._may_go_by_values(domain, column, is_accompanied):
                # A Domain that few values can prove gives way to one that most of them do.
                sureness = 0.75 if domain.share_needed < SHARE_WITH_NAME else share
                yield Choice(domain, sureness * (0.95 - 0.25 / telling), "values", telling / fit.sampled)

    def _is_named(self, domain: Domain, name: str, telling: int, fit: Fit, is_accompanied: bool) -> bool:
        """Tell whether a name hints at a Domain, and whether something bears out a weak hint."""
        hinted = self.hints(name)
        if domain.iri in hinted.strong or domain.iri not in hinted.weak:
            return domain.iri in hinted.strong
        if domain.test.detector:
            return telling >= max(2, FLOOR * domain.share_needed * fit.sampled)
        if domain.is_loose and domain.test.distinctive:
            return 2 * telling >= fit.sampled
        return is_accompanied or bool(domain.test.distinctive and telling)

    def _may_go_by_values(self, domain: Domain, column: Candidate, is_accompanied: bool) -> bool:
        if domain.iri in self.hints(column.name).contrary:
            return False
        if not domain.test.detector:
            return not domain.name_required and not _warns_off(column.name, column.datatype)
        # Where a detector's evidence is circumstantial, it takes a companion, or a name that says nothing.
        return not domain.name_required or is_accompanied or is_meaningless(column.name)

    def _doubts(self, column: Candidate, beside: set[str]) -> Iterable[Choice]:
        """Yield what a name alone suggests, and what too few values do."""
        name, datatype, fit = column
        hinted = self.hints(name)
        for domain in map(self.domains.__getitem__, hinted.named):
            # Numbers and the special categories go by name and values together, where there are values.
            needs_values = datatype in NUMERIC or (domain.name_required and domain.test.distinctive)
            if suits(domain, datatype) and not (needs_values and fit and fit.sampled):
                yield Choice(domain, 0.2, "name")
        if fit is None or not fit.sampled:
            return
        for domain, share in self.fitting(fit, 1 / fit.sampled):
            if not domain.personal:
                continue
            telling = distinctive_count(domain, fit) / fit.sampled
            # No list has every name, so `name` is doubtful beside an e-mail address, and `author` anywhere.
            is_accompanied = len(words_of(name)) == 1 and not beside.isdisjoint(domain.companions)
            is_likely = telling > 0.3 or (share >= SHARE_WITH_NAME and (is_accompanied or domain.iri in hinted.roles))
            if domain.iri in hinted.strong or (domain.iri in hinted.weak and domain.test.detector and is_likely):
                yield Choice(domain, 0.3, "values and name", share)
            elif fit.sampled > 1 and telling >= SHARE_ALONE and self._may_go_by_values(domain, column, False):
                yield Choice(domain, 0.3, "values", telling)


@lru_cache(8192)
def is_meaningless(name: str) -> bool:
    return _MEANINGLESS.fullmatch("".join(words_of(name))) is not None


def distinctive_count(domain: Domain, fit: Fit) -> int:
    """Count the values that speak for a Domain where the name does not."""
    is_choosy = domain.test.distinctive or domain.test.detector
    return fit.passed.get(domain.key + DISTINCTIVE if is_choosy else domain.key, 0)


def best_choice(choices: Iterable[Choice]) -> Choice | None:
    """Return the most specific of the choices, and of those the surest."""
    if len(listed := list(choices)) < 2:
        return listed[0] if listed else None
    broader = {iri for choice in listed for iri in choice.domain.broader}
    return max([c for c in listed if c.domain.iri not in broader] or listed, key=_preference, default=None)


def sure_choice(choices: list[Choice]) -> Choice | None:
    """Return the best of those that reach the fixed shares."""
    if not choices:
        return None
    return best_choice(
        c for c in choices if c.share >= (c.domain.share_needed if c.basis == "values" else SHARE_WITH_NAME)
    )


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
    is_quantity = not MEASURES.isdisjoint(words) or (len(last) > 3 and last.endswith("s") and last[-2] not in "isu")
    return last in _VERSIONS or (datatype in NUMERIC and (is_quantity or last in _SERIALS))


def _preference(choice: Choice) -> tuple[bool, float, bool, str]:
    """Rank a choice. A user's own Domain is the more specific, so it wins over a built-in one."""
    return not choice.domain.built_in, choice.confidence, choice.domain.personal, choice.domain.iri
