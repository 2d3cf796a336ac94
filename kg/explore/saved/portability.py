"""Tells what a query needs beyond SPARQL 1.1, and writes it out for another triplestore, such as a mirror."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import IO

from kg.api.saved import LIMIT, Need, without_declarations
from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import parse_query, tokens
from kg.explore.saved.limits import use_of_limit
from kg.explore.saved.relations import RELATIONS, Relations
from kg.explore.saved.tasks import BoundQuery, bound_text
from kg.model.errors import BadInput
from kg.rdf.vocabulary import FUNCTIONS, PREFIXES

_MARK = re.compile(r"^\s*#\s*@needs +Oxigraph\b", re.MULTILINE | re.IGNORECASE)
_FUNCTIONS = {form for name in FUNCTIONS.__annotations__ for form in (f"kg:{name}", f"<{FUNCTIONS.IRI}{name}>")}


@lru_cache(1024)
def needs_of(text: str) -> tuple[Need, ...]:
    words = tokens(text)
    called = {word for word, following in pairwise(words) if following == "("}
    found: dict[Need, bool] = {
        "Oxigraph": bool(_MARK.search(text)) or any(word.upper() in ("LATERAL", "ADJUST") for word in words),
        "our functions": not called.isdisjoint(_FUNCTIONS),
        "our lineage": not called.isdisjoint(RELATIONS),
    }
    return tuple(need for need, is_needed in found.items() if is_needed)


def write_standalone(database: ScratchStore, request: BoundQuery, output: IO[bytes]) -> None:
    """Write a query with its prefixes declared, and its parameters and lineage calls filled in. Runs in a worker."""
    query, limit = request.query, request.arguments.get(LIMIT.name)
    text = bound_text(without_declarations(query.text), request.arguments, lambda: Relations(database, query.readable))
    if limit and use_of_limit(query.text) == "unnamed":
        text = f"{text.rstrip()}\nLIMIT {limit.value}\n"
        try:
            parse_query(text, query.base)
        except SyntaxError:
            raise BadInput(f"the query cannot end with LIMIT {limit.value}", "Leave `limit` out.") from None
    words = tokens(text)
    declared = {name for word, name in pairwise(words) if word.upper() == "PREFIX"}
    used = {word.lstrip(".-").partition(":")[0] for word in words if ":" in word}
    lines = (
        f"PREFIX {name}: <{iri}>\n" for name, iri in PREFIXES.items() if name in used and f"{name}:" not in declared
    )
    output.write(("".join(lines) + text).encode())
