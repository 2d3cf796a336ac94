"""Evaluates a rule's FILTERs and BINDs, and names the Facets that it concludes."""

import hashlib
import re
from functools import lru_cache
from typing import cast

from pyoxigraph import Literal, NamedNode, QuerySolutions

from kg.backend.reading import ScratchStore, canonical
from kg.infer.engine.clauses import Computed, Rule, Test
from kg.model.errors import BadInput
from kg.rdf import iris
from kg.rdf.terms import Term, short
from kg.rdf.vocabulary import PREFIXES

_LONGEST_VALUE = 10_000
_EMPTY = ScratchStore()
_FACET = re.compile(r"(.+)[#&]facet=[^&=]*&inferred=\w+")


class OverBudget(Exception):
    """The rule that is being matched has passed a limit. The argument says which."""


@lru_cache(maxsize=1 << 14)
def passes(test: Test, values: tuple[Term | None, ...]) -> bool:
    if test.is_inequality and all(isinstance(value, NamedNode) for value in values):
        return values[0] != values[1]
    query = f"{test.prologue} ASK {{ {_given(test.names, values)} FILTER {test.expression} }}"
    return bool(_EMPTY.query(query, prefixes=_prefixes_in(test.expression)))


@lru_cache(maxsize=1 << 12)
def compute(bind: Computed, values: tuple[Term | None, ...]) -> Term | None:
    """Return the value as the store will hold it, or `None` for an error such as a division by zero."""
    where = f"{_given(bind.names, values)} BIND ({bind.expression} AS ?{bind.target})"
    rows = _EMPTY.query(f"{bind.prologue} SELECT ?{bind.target} {{ {where} }}", prefixes=_prefixes_in(bind.expression))
    value = next(cast(QuerySolutions, rows))[0]
    if not isinstance(value, NamedNode | Literal):
        return None
    if len(value.value) > _LONGEST_VALUE:
        raise OverBudget(f"its BIND made a value of over {_LONGEST_VALUE:,} characters")
    return canonical(value)


def refuse_unknown_functions(rule: Rule) -> None:
    """Try each expression with no values, since Oxigraph looks up all its functions before it calls any."""
    expressions = (each for clause in rule.clauses for each in clause.body if isinstance(each, Test | Computed))
    for each in dict.fromkeys(expressions):
        try:
            list(_EMPTY.query(f"{each.prologue} SELECT ({each.expression} AS ?kg_tried) {{}}", prefixes=PREFIXES))
        except RuntimeError as error:
            named = re.search(r"<(\S+)> is not supported", str(error))
            cause = f"it calls {short(named[1])}, which rules cannot" if named else f"it cannot be evaluated: {error}"
            remedy = "Use SPARQL's own functions and casts. The catalog's functions work in a query or an update."
            raise BadInput(cause, remedy) from error


def facet_name(owner: Term | None, key: Term | None, value: Term | None) -> NamedNode | None:
    """Name a Facet under its owner, so that it lies in the same Catalog, and apart from any that a person gave."""
    if not isinstance(owner, NamedNode) or key is None or value is None:
        return None
    digest = hashlib.sha256(str(value).encode()).hexdigest()[:16]
    return iris.within(iris.within(owner, "facet", key.value), "inferred", digest)


def facet_owner(facet: Term) -> NamedNode | None:
    """Return the owner, if `facet_name` made this name."""
    found = _FACET.fullmatch(facet.value) if isinstance(facet, NamedNode) else None
    return NamedNode(found[1]) if found else None


@lru_cache(maxsize=1 << 10)
def _prefixes_in(expression: str) -> dict[str, str]:
    """Pick the prefixes that may be used, since Oxigraph checks each one anew for every query."""
    return {prefix: iri for prefix, iri in PREFIXES.items() if f"{prefix}:" in expression}


def _given(names: tuple[str, ...], values: tuple[Term | None, ...]) -> str:
    row = " ".join(str(value or "UNDEF") for value in values)
    return f"VALUES ({' '.join(f'?{name}' for name in names)}) {{ ({row}) }}"
