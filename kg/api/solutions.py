"""The results of a query, as Python values."""

from collections.abc import Callable, Iterator
from functools import cached_property
from html import escape
from typing import Any

from pyoxigraph import QueryBoolean, QueryResultsFormat, RdfFormat, Triple, parse, parse_query_results

from kg.api.hints import Hint
from kg.api.tabular import Table, Tabular
from kg.model.errors import KgError
from kg.rdf.terms import Value, python_value

TABLE_TYPE = "application/sparql-results+json"
GRAPH_TYPE = "application/n-triples"


class Results(Tabular):
    """Rows, each a dict from column to value, with `None` where a variable is unbound.

    A graph has the columns `subject`, `predicate` and `object`. The answer to ASK is `bool(results)`.
    """

    def __init__(self, content: bytes, media_type: str, truncated: bool = False) -> None:
        self.truncated = truncated
        """Whether there may be more rows: the query reached its `limit`, or says that it is partial."""
        self._content = content
        self._is_graph = media_type.startswith(GRAPH_TYPE)
        self._explain: Callable[[bool], list[Hint]] | None = None
        self._is_built_in = False

    @cached_property
    def hints(self) -> list[Hint]:
        """Likely mistakes in the query, such as a misspelt term. The store is asked when this is first read."""
        try:
            return self._explain(False) if self._explain else []
        except KgError:
            return []

    def why(self) -> list[Hint]:
        """Return the hints, and the first pattern that leaves no row, which is found by running parts of the query."""
        return self._explain(True) if self._explain else []

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the connection, and the parsed terms, so that results can be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_parsed"} | {"_explain": None}

    @property
    def columns(self) -> list[str]:
        return self._parsed[0]

    def __iter__(self) -> Iterator[dict[str, Value | None]]:
        return map(self._row, self._terms)

    def __getitem__(self, at: int) -> dict[str, Value | None]:
        return self._row(self._terms[at])

    def __len__(self) -> int:
        return len(self._terms)

    def __repr__(self) -> str:
        summary = f"{len(self)} rows of {', '.join(self.columns)}" if self.columns else bool(self)
        return "\n".join([f"<Results: {summary}>", *self._notes()])

    def _repr_html_(self) -> str:
        notes = "".join(f'<p class="tex2jax_ignore mathjax_ignore">{escape(note)}</p>' for note in self._notes())
        return super()._repr_html_() + notes

    def _notes(self) -> list[str]:
        more = ["There may be more rows: the query reached its limit, or is partial."] if self.truncated else []
        return [*more, *(f"Hint: {hint}" for hint in self.hints)] if self._needs_hints() else more

    def _needs_hints(self) -> bool:
        """Tell whether there are no rows, or a column with no value. In a built-in query, such a column is usual."""
        blank = (all(row[at] is None for row in self._terms) for at in range(len(self.columns)))
        return not self or (not self._is_built_in and any(blank))

    def _row(self, terms: tuple[Any, ...]) -> dict[str, Value | None]:
        return dict(zip(self.columns, map(_value, terms), strict=True))

    def _table(self) -> Table:
        if not self.columns:
            return ["answer"], [[bool(self)]]
        return self.columns, [list(map(_value, row)) for row in self._terms]

    @property
    def _terms(self) -> list[tuple[Any, ...]]:
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[list[str], list[tuple[Any, ...]]]:
        if self._is_graph:
            return ["subject", "predicate", "object"], [(*q.triple,) for q in parse(self._content, RdfFormat.N_TRIPLES)]
        results = parse_query_results(self._content, QueryResultsFormat.JSON)
        if isinstance(results, QueryBoolean):
            return [], [()] if results else []
        return [variable.value for variable in results.variables], [tuple(row) for row in results]


def _value(term: Any) -> Value | None:
    if isinstance(term, Triple):
        return str(term)
    return None if term is None else python_value(term)
