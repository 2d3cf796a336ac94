"""Scores terms for a table and its columns. The columns tell what the table is about, and that in turn ranks theirs."""

from collections.abc import Callable

from kg.api.profile import ColumnProfile, DatasetProfile
from kg.explore.suggestions.clues import Candidates
from kg.explore.suggestions.columns import ColumnScorer
from kg.explore.suggestions.meanings import Meanings
from kg.explore.suggestions.outline import Outline
from kg.explore.suggestions.tables import TableScorer
from kg.explore.suggestions.terms import Vocabulary

LEAST_SCORE = 0.15


class Scorer:
    def __init__(
        self, vocabulary: Vocabulary, meanings: Meanings | None, table: DatasetProfile, label: Callable[[str], str]
    ) -> None:
        outline = Outline(table)
        self._columns = ColumnScorer(vocabulary, meanings, outline, label)
        self._alone = {column.iri: self._columns.by_itself(column) for column in outline.columns}
        self.for_table = TableScorer(vocabulary, meanings, outline).score(self._alone)
        self._classes = _classes_of(vocabulary, table, self.for_table)

    def for_column(self, column: ColumnProfile) -> Candidates:
        alone = self._alone.pop(column.iri) if column.iri in self._alone else self._columns.by_itself(column)
        return self._columns.in_table(alone, column, self._classes)


def _classes_of(vocabulary: Vocabulary, table: DatasetProfile, found: Candidates) -> dict[str, float]:
    """Return the classes that the rows may belong to, each with its score as a share of the best. Given ones win."""
    scores = dict.fromkeys(filter(vocabulary.is_class, table.terms), 1.0) or {
        vocabulary.terms[at].iri: each.score
        for at, each in found.items()
        if each.score >= LEAST_SCORE and vocabulary.terms[at].kind == "class"
    }
    shares: dict[str, float] = {}
    best = max(scores.values(), default=1)
    for iri in sorted(scores, key=lambda iri: scores[iri]):
        shares |= dict.fromkeys(vocabulary.ancestors(iri), scores[iri] / best)
    return shares
