"""Lists the best terms for a Dataset and its columns, less those that they have or that were dismissed."""

from collections.abc import Iterator, Sequence

from pyoxigraph import NamedNode

from kg.api.profile import ColumnProfile, DatasetProfile
from kg.api.suggestions import Dismissal, Suggestion, Suggestions
from kg.explore.suggestions.clues import Candidates
from kg.explore.suggestions.meanings import Meanings
from kg.explore.suggestions.scoring import LEAST_SCORE, Scorer
from kg.explore.suggestions.terms import Vocabulary, vocabulary_of
from kg.index.meaning.model import StoreModel
from kg.index.meaning.term_vectors import TermVectors
from kg.infer.rejections import is_rejected
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_NO_TERMS = "There are no terms to suggest. Add some with `kg glossary`, or load an ontology with `kg push --graph`."


def suggest(
    view: GraphView,
    model: StoreModel,
    vectors: TermVectors,
    table: DatasetProfile,
    columns: Sequence[ColumnProfile | None],
    limit: int,
) -> Suggestions:
    """Suggest up to `limit` terms for each of some columns of a table, among which `None` stands for the table."""
    vocabulary = vocabulary_of(view)
    owners = [(each.name if each else None, NamedNode((each or table).iri)) for each in columns]
    dismissed = [
        Dismissal(name, term.value, vocabulary.name(term.value))
        for name, node in owners
        for term in sorted(view.nodes(node, KG.dismissedTerm), key=str)
        if not view.has(node, KG.term, term)
    ]
    if not vocabulary.terms:
        return Suggestions([], dismissed, _NO_TERMS)
    encoder = model.encoder()
    scorer = Scorer(
        vocabulary,
        Meanings(vocabulary, encoder, vectors) if encoder else None,
        table,
        lambda iri: view.label(NamedNode(iri)),
    )
    results: list[Suggestion] = []
    for (name, node), column in zip(owners, columns, strict=True):
        candidates = scorer.for_table if column is None else scorer.for_column(column)
        results += _best(view, vocabulary, node, name, candidates, limit)
    notice = f"These are by words alone, since {model.fault}" if not encoder and model.fault else None
    return Suggestions(results, dismissed, notice)


def _best(
    view: GraphView, vocabulary: Vocabulary, node: NamedNode, column: str | None, candidates: Candidates, limit: int
) -> Iterator[Suggestion]:
    settled = {term.value for link in (KG.term, KG.dismissedTerm) for term in view.nodes(node, link)}
    for score, at in sorted((-each.score, at) for at, each in candidates.items()):
        if -score < LEAST_SCORE or not limit:
            return
        term = vocabulary.terms[at]
        if term.iri not in settled and not is_rejected(view, (node, KG.term, NamedNode(term.iri))):
            limit -= 1
            yield Suggestion(
                column, term.iri, round(-score, 3), term.labels[0].text, term.kind, candidates[at].evidence
            )
