"""Test a table's sampled values against the Domains, so that personal values never leave the reader."""

from collections.abc import Collection, Iterable

from kg.model.domains import Domain, Evidence, PersonalOverride
from kg.model.reading import ReadOptions, Table
from kg.values.domains.chooser import Candidate, Chooser
from kg.values.domains.fitting import Fitter
from kg.values.words import words_of


class Recogniser:
    def __init__(self, domains: Collection[Domain]) -> None:
        self._fitter = Fitter(domains)
        self._chooser = Chooser(domains)
        self._phones = {iri for iri, domain in self._chooser.domains.items() if domain.test.detector == "phone"}
        self._people = {iri for iri, domain in self._chooser.domains.items() if domain.test.detector == "full-name"}

    def names_codes(self, name: str) -> bool:
        """Tell whether a column's name rules out that its numbers are phone numbers, as `sku` does."""
        return not self._phones.isdisjoint(self._chooser.hints(name).contrary)

    def names_things(self, name: str) -> bool:
        """Tell whether a column is named for what is no person, as `product_name` is and `product_review` is not."""
        words = [word for word in words_of(name) if word != "name"]
        return bool(words) and not self._people.isdisjoint(self._chooser.hints(words[-1]).contrary)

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
        for column, fit, winner in zip(columns, fits, winners, strict=True):
            column.sample = []
            if not options.personal_values and ruled.get(column.name, bool(winner and winner.domain.personal)):
                fit.withheld = True
                column.withhold()
            if table.evidence and (fit.sampled or fit.withheld):
                table.evidence.columns[column.name] = fit
