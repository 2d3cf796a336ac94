"""Counts how many values of each column's sample pass each Domain's test, running users' patterns safely."""

import importlib
import math
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from kg.model.domains import DISTINCTIVE, Domain, Fit, ValueTest
from kg.values.checksums import passes
from kg.values.domains.hints import Hinted, Hints
from kg.values.domains.sources import DETECTORS, Screen, detected_by, listed_in, screen_of
from kg.values.secrets import may_number_things

Cell = str | int | float
_Marks = tuple[str | None, ...]

_PROBE = 8
"""A shipped test that fails this many values in a row is not tried on the rest."""
_LONGEST = 2048
_LONGEST_KEPT = 64
_LEAST_IDENTIFIER = 10**7
_PLACEHOLDERS = frozenset(
    ("", "-", "--", "?", "n/a", "#n/a", "null", "none", "nan", "unknown", "other", "total", "missing", "(blank)", "tbd")
)
_NUMERALS = frozenset(map(ord, "0123456789+-.e"))


def takes_numbers(test: ValueTest) -> bool:
    """Tell whether a column of numbers could hold a value that passes the test."""
    if test.source or isinstance(test.minimum, str) or isinstance(test.maximum, str):
        return False
    if test.detector and DETECTORS[test.detector].also_reads != "numbers":
        return False
    if test.allowed and all(math.isnan(_number(value)) for value in test.allowed):
        return False
    return test.pattern is None or may_match_a_number(test.pattern)


def is_range_only(test: ValueTest) -> bool:
    return test == ValueTest(minimum=test.minimum, maximum=test.maximum) != ValueTest()


class Fitter:
    """Compiles the tests of a set of Domains once, and runs them on every table."""

    def __init__(self, domains: Iterable[Domain]) -> None:
        tested = {domain.key: domain for domain in domains if domain.test != ValueTest()}
        self.keys = sorted(tested)
        self._own = [_CompiledTest(domain) for domain in tested.values() if not domain.built_in]
        shipped = [domain for domain in tested.values() if domain.built_in]
        self._loose = [_LooseTest(domain) for domain in shipped if domain.is_loose]
        self._hints = Hints(trial.domain for trial in self._loose)
        self._loose_for = lru_cache(8192)(self._worth_trying)
        self._loose_by_hints = lru_cache(1024)(self._applicable)
        strict = [_CompiledTest(domain) for domain in shipped if not domain.is_loose]
        numeric = [trial for trial in strict if takes_numbers(trial.test)]
        self._ranges = [trial for trial in numeric if is_range_only(trial.test)]
        self._for_text = _Probe(strict)
        self._for_numbers = _Probe([trial for trial in numeric if trial not in self._ranges])

    def fit(
        self, samples: Sequence[Sequence[Cell]], dated: Container[int] = (), names: Sequence[str] | None = None
    ) -> list[Fit]:
        """Return one Fit for each sample. A sample holds distinct values, in an order that says nothing about them.

        The samples at the `dated` positions are dates, which the built-in Domains know by their datatype.
        The columns' `names` spare the loose tests that could lead to nothing.
        """
        cleaned = [_cleaned(sample) for sample in samples]
        fits = [
            Fit(len(each), self._passed(each) if each and at not in dated else {}) for at, each in enumerate(cleaned)
        ]
        for at, sample in enumerate(cleaned):
            if sample:
                kind = "dates" if at in dated else _kind_of(sample[0])
                if trials := self._loose_for(None if names is None else names[at], kind):
                    written = _texts(sample)
                    for loose, is_hinted in trials:
                        loose.count(written, fits[at].passed, is_hinted)
        texts = list(map(_texts, cleaned)) if self._own else []
        for trial in self._own:
            for fit, candidates in zip(fits, _matching(trial.test.pattern, texts), strict=True):
                trial.count(candidates, fit.passed)
        return fits

    def _worth_trying(self, name: str | None, kind: str) -> list[tuple["_LooseTest", bool]]:
        """List the loose tests for a column, each with whether its name hints at the Domain."""
        hinted = None if name is None else self._hints.of(name)
        return self._loose_by_hints(hinted, kind, bool(kind == "quantities" and name and may_number_things(name)))

    def _applicable(self, hinted: Hinted | None, kind: str, numbers_things: bool) -> list[tuple["_LooseTest", bool]]:
        trials = [(trial, hinted is None or trial.is_hinted(hinted)) for trial in self._loose]
        if numbers_things:
            trials = [each for each in trials if each[0].domain.test.detector != "secret"]
        return [(trial, is_hinted) for trial, is_hinted in trials if trial.applies(kind, is_hinted, hinted)]

    def _passed(self, sample: list[Any]) -> dict[str, int]:
        passed: dict[str, int] = {}
        if isinstance(sample[0], str):
            texts, trials = sample, self._for_text.passed_by(sample[:_PROBE])
        else:
            ordered = sorted(sample)
            for trial in self._ranges:
                if count := bisect_right(ordered, trial.high) - bisect_left(ordered, trial.low):
                    passed[trial.key] = count
            # The shipped patterns that numbers can match are those of codes, which have no fraction.
            whole = [number for number in sample[:_PROBE] if number % 1 == 0]
            is_coded = len(whole) > min(len(sample), _PROBE) // 2
            trials = self._for_numbers.passed_by(_texts(whole)) if is_coded else []
            texts = _texts(sample) if trials else []
        for trial in trials:
            trial.count(list(filter(trial.first, texts)), passed)
        return passed


class _Probe:
    """Tries the patterns of many shipped tests in one call, which costs far less than a call for each."""

    def __init__(self, trials: list["_CompiledTest"]) -> None:
        self._trials = trials
        patterns = (trial.test.pattern or "[-+.0-9]+" for trial in trials)
        self._marks = re.compile("".join(rf"(?:(?=(?:{each})\Z)(?P<t{at}>)|)" for at, each in enumerate(patterns)))
        self._marked = lru_cache(1024)(self._marked_in)
        # A sample opens with the values of least hash, so columns with one vocabulary open alike.
        self._known_marks = lru_cache(1 << 13)(self._marks_of)

    def passed_by(self, texts: list[str]) -> list["_CompiledTest"]:
        """List the tests whose first filter some of the texts pass."""
        marks = frozenset(map(self._known_marks if max(map(len, texts)) <= _LONGEST_KEPT else self._marks_of, texts))
        return [trial for trial in self._marked(marks) if trial.test.pattern or any(map(trial.first, texts))]

    def _marks_of(self, text: str) -> _Marks:
        found = self._marks.match(text)
        return found.groups() if found and found.lastindex else ()

    def _marked_in(self, marks: frozenset[_Marks]) -> list["_CompiledTest"]:
        if not (marks := marks - {()}):
            return []
        places = self._marks.groupindex
        return [
            trial
            for at, trial in enumerate(self._trials)
            if not trial.test.pattern or any(groups[places[f"t{at}"] - 1] is not None for groups in marks)
        ]


class _CompiledTest:
    """Runs one test as filters, cheapest first. A user's pattern is left to the caller, which runs it per table."""

    def __init__(self, domain: Domain) -> None:
        self.key, self.test, self._built_in = domain.key, domain.test, domain.built_in
        test = domain.test
        self.low: Any = -math.inf if test.minimum is None else test.minimum
        self.high: Any = math.inf if test.maximum is None else test.maximum
        filters: list[Callable[[str], object]] = []
        if test.pattern and domain.built_in:
            filters.append(re.compile(test.pattern).fullmatch)
        if isinstance(test.minimum, str) or isinstance(test.maximum, str):
            filters.append(self._in_period)
        elif test.minimum is not None or test.maximum is not None:
            filters.append(self._in_range)
        allowed, source, check = frozenset(test.allowed), test.source, test.check
        if source:
            filters.append(lambda value: value in allowed or listed_in(source)(value))
        elif allowed:
            filters.append(allowed.__contains__)
        if check:
            filters.append(lambda value: passes(check)(value))
        self.first = filters.pop(0) if domain.built_in and filters else bool
        self._filters = filters

    def count(self, texts: list[str], passed: dict[str, int]) -> None:
        for keep in self._filters:
            texts = list(filter(keep, texts))
        if not texts:
            return
        if self.test.detector:
            fitting, distinctive = detected_by(self.test.detector)(texts)
            passed |= {key: n for key, n in ((self.key, fitting), (self.key + DISTINCTIVE, distinctive)) if n}
            return
        passed[self.key] = len(texts)
        if pattern := self.test.distinctive:
            telling = filter(re.compile(pattern).fullmatch, texts) if self._built_in else _matching(pattern, [texts])[0]
            if count := len(list(telling)):
                passed[self.key + DISTINCTIVE] = count

    def _in_period(self, text: str) -> bool:
        low, high = str(self.test.minimum or "0"), str(self.test.maximum or "9")
        return text[4:5] == "-" and low <= text and text[: len(high)] <= high

    def _in_range(self, text: str) -> bool:
        return bool(text[-1].isdigit() and "_" not in text and self.low <= _number(text) <= self.high)


class _LooseTest:
    """Runs a shipped test that nearly any value fits. Without a hint, only distinctive values make it count."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._also_reads = DETECTORS[domain.test.detector].also_reads if domain.test.detector else None

    @cached_property
    def _compiled(self) -> _CompiledTest:
        return _CompiledTest(self.domain)

    @cached_property
    def _screen(self) -> Screen | None:
        return screen_of(self.domain.test.detector) if self.domain.test.detector else None

    def is_hinted(self, hinted: Hinted) -> bool:
        return self.domain.iri in hinted.strong or self.domain.iri in hinted.weak

    def applies(self, kind: str, is_hinted: bool, hinted: Hinted | None) -> bool:
        if is_hinted:
            return kind in ("text", self._also_reads) or (kind != "dates" and self._takes_numbers)
        is_barred = hinted is not None and self.domain.iri in hinted.contrary
        return bool(self.domain.test.detector) and not is_barred and kind in ("text", self._also_reads)

    @cached_property
    def _takes_numbers(self) -> bool:
        return self._also_reads == "dates" or takes_numbers(self.domain.test)

    def count(self, texts: list[str], passed: dict[str, int], is_hinted: bool) -> None:
        trial, head = self._compiled, texts[: _PROBE // 2]
        if is_hinted or (any(map(trial.first, head)) and (not self._screen or self._screen(texts, trial.first))):
            trial.count(list(filter(trial.first, texts)), passed)
            if not is_hinted and trial.key + DISTINCTIVE not in passed:
                passed.pop(trial.key, None)


def _kind_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return "text"
    return "numbers" if cell >= _LEAST_IDENTIFIER and cell % 1 == 0 else "quantities"


def _matching(pattern: str | None, columns: list[list[str]]) -> list[list[str]]:
    if pattern is None:
        return columns
    matches = iter(matches_in_linear_time(pattern, [text for column in columns for text in column]))
    return [[text for text in column if next(matches)] for column in columns]


def _cleaned(sample: Sequence[Cell]) -> list[Any]:
    if not (sample and isinstance(sample[0], str)):
        return [cell for cell in sample if cell == cell]
    return [text for cell in sample if (text := f"{cell}"[:_LONGEST].strip()).lower() not in _PLACEHOLDERS]


def _texts(sample: list[Any]) -> list[str]:
    """Write out a cleaned sample, which is all strings or all numbers."""
    return sample if sample and isinstance(sample[0], str) else [repr(cell).removesuffix(".0") for cell in sample]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def matches_in_linear_time(pattern: str, texts: list[str]) -> list[bool]:
    """Match each text with RE2, which no pattern can stall. Raises ValueError for a pattern that it refuses."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return list(pc.match_substring_regex(pa.array(texts, pa.string()), f"^(?:{pattern})$").to_pylist())


@lru_cache(1024)
def may_match_a_number(pattern: str) -> bool:
    """Tell whether a pattern could match a number: False only if it needs a character that no number has."""
    return _may_be_numeric(_parsed(pattern))


@lru_cache(1024)
def prefix_of(pattern: str) -> str:
    """Return the text that every match starts with."""
    prefix = ""
    for operator, argument in _parsed(pattern):
        if operator.name == "LITERAL":
            prefix += chr(argument)
        elif operator.name != "AT":
            break
    return prefix


def _parsed(pattern: str) -> Any:
    """Parse a pattern. Where RE2 may read it differently, return an empty tree, which rules nothing out."""
    if re.search(r"\(\?[a-zA-Z]|\[:", pattern):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module("re._parser").parse(pattern)
    except (re.error, ImportError, RecursionError, OverflowError):
        return []


def _may_be_numeric(tree: Any) -> bool:
    for operator, argument in tree:
        match operator.name:
            case "LITERAL":
                possible = argument in _NUMERALS
            case "RANGE":
                possible = any(argument[0] <= code <= argument[1] for code in _NUMERALS - {ord("e")})
            case "IN":
                possible = any(_may_be_numeric([member]) for member in argument)
            case "BRANCH":
                possible = any(map(_may_be_numeric, argument[1]))
            case "SUBPATTERN":
                possible = _may_be_numeric(argument[3])
            case "MAX_REPEAT" | "MIN_REPEAT":
                possible = argument[0] == 0 or _may_be_numeric(argument[2])
            case _:
                possible = True
        if not possible:
            return False
    return True
