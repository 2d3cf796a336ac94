"""Test a table's sampled values against the Domains, so that personal values never leave the reader."""

from collections.abc import Collection, Iterable

from kg.model.domains import Domain, Evidence, Fit, PersonalOverride
from kg.model.reading import Column, ReadOptions, Table
from kg.values.domains.chooser import Candidate, Chooser, is_meaningless
from kg.values.domains.detectors.names import has_form_of_name
from kg.values.domains.doubts import SpecialCategories, look_like_names, look_like_passwords
from kg.values.domains.fitting import Fitter
from kg.values.words import words_of


class Recogniser:
    def __init__(self, domains: Collection[Domain]) -> None:
        self._fitter = Fitter(domains)
        self._chooser = Chooser(domains)
        self._special = SpecialCategories(domains)
        self._phones = {iri for iri, domain in self._chooser.domains.items() if domain.test.detector == "phone"}
        self._people = {iri for iri, domain in self._chooser.domains.items() if domain.test.detector == "full-name"}

    def names_codes(self, name: str) -> bool:
        """Tell whether a column's name rules out that its numbers are phone numbers, as `sku` does."""
        return not self._phones.isdisjoint(self._chooser.hints(name).contrary)

    def names_things(self, name: str) -> bool:
        """Tell whether a column is named for what is no person, as `product_name` is and `product_review` is not."""
        words = [word for word in words_of(name) if word != "name"]
        return bool(words) and not self._people.isdisjoint(self._chooser.hints(words[-1]).contrary)

    def is_named_after_a_value(self, column: Column) -> bool:
        """Tell whether a column's name says nothing, and has the form of the full names under it."""
        if " " not in column.name or not has_form_of_name(column.name) or any(self._chooser.hints(column.name)):
            return False
        return look_like_names(list(map(str, column.sample)))

    def recognise(self, table: Table, options: ReadOptions, overrides: Iterable[PersonalOverride] = ()) -> None:
        """Attach the evidence to a table, then remove its samples and the values of its personal columns."""
        columns = table.columns
        dated = {at for at, column in enumerate(columns) if column.datatype in ("date", "dateTime")}
        fits = self._fitter.fit(
            [column.sample if options.statistics else [] for column in columns],
            dated,
            [column.name for column in columns],
        )
        winners = self._chooser.suspect([Candidate(c.name, c.datatype, f) for c, f in zip(columns, fits, strict=True)])
        ruled = {override.column: override.personal for override in overrides if override.table in (None, table.name)}
        table.evidence = Evidence(self._fitter.keys, {}, options.personal_values) if columns else None
        is_of_people = any(winners)
        for column, fit, winner in zip(columns, fits, winners, strict=True):
            is_doubted = not winner and self._is_doubtful(column, fit, is_of_people)
            if is_doubted and table.evidence:
                table.evidence.doubted.append(column.name)
            column.sample = []
            if not options.personal_values and ruled.get(column.name, is_doubted or bool(winner)):
                fit.withheld = True
                column.withhold()
            if table.evidence and (fit.sampled or fit.withheld):
                table.evidence.columns[column.name] = fit

    def _is_doubtful(self, column: Column, fit: Fit, is_of_people: bool) -> bool:
        """Judge text by its looks where its name says nothing, or where it may tell of the people beside it."""
        if column.datatype != "string" or not fit.sampled or not (is_of_people or is_meaningless(column.name)):
            return False
        values = list(map(str, column.sample))
        is_doubtful = bool(self._special.found_in(values) - self._chooser.hints(column.name).contrary) or (
            is_meaningless(column.name) and (look_like_names(values) or look_like_passwords(values))
        )
        return is_doubtful and not self._chooser.choose([Candidate(column.name, column.datatype, fit)])[0]
