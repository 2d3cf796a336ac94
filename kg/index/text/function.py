"""`kg:textScore(?entity, "words")`, by which SPARQL uses the text index. It runs in a query worker."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from pyoxigraph import Literal, NamedNode

from kg.backend.query import Query, evaluate
from kg.backend.reading import ScratchStore
from kg.index.text.entries import audiences_of
from kg.model.errors import BadInput
from kg.rdf.vocabulary import FUNCTIONS


def answer(database: ScratchStore, request: Query, output: IO[bytes]) -> str:
    """Evaluate a user's query, which may call `kg:textScore`. This is the task that a query worker is given."""
    return evaluate(database, request, output, _text_functions(request.text_index, request.readable))


def _text_functions(path: str | None, readable: list[str] | None) -> dict[NamedNode, Callable[..., Any]]:
    """The function gives 0 for an entity that does not match, or that the caller may not read."""
    if path is None:
        return {}
    from kg.index.text.entries import open_index
    from kg.index.text.matching import Matcher

    matcher = Matcher(open_index(Path(path)), audiences_of(None if readable is None else map(NamedNode, readable)))

    @lru_cache(maxsize=256)
    def scores(text: str) -> dict[str, float]:
        return {entry.iri: score or 1.0 for score, entry in matcher.every(matcher.matching(text))}

    def text_score(*arguments: object) -> Literal | None:
        match arguments:
            case (NamedNode() as entity, Literal() as text):
                try:
                    return Literal(scores(text.value).get(entity.value, 0.0))
                except BadInput:
                    return None
        return None

    return {FUNCTIONS.textScore: text_score}
