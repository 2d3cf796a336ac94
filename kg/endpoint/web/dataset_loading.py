"""Writes the snippets that load a Dataset."""

import json
from contextlib import suppress
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.explore.related.sql import NoSql, SqlTable
from kg.ingest.load.plan import loadable_version
from kg.model.errors import BadInput, NotFound
from kg.rdf.vocabulary import KG, PREFIXES
from kg.store.graph.view import GraphView

_COLUMNS = """SELECT ?column ?type ?description {{
  {dataset} kg:column ?c .
  ?c rdfs:label ?column .
  OPTIONAL {{ ?c kg:position ?position }}
  OPTIONAL {{ ?c kg:datatype ?type }}
  OPTIONAL {{ ?c dct:description ?description }}
}}
ORDER BY ?position"""
_FACTS = "SELECT ?property ?value {{\n  {dataset} ?property ?value\n}}"


class Snippet(NamedTuple):
    tool: str
    language: str
    code: str


class Loading(NamedTuple):
    snippets: list[Snippet]
    obstacle: str | None
    """Why no snippet gives its rows."""


def loading_of(view: GraphView, dataset: NamedNode, server: str) -> Loading:
    query = _query(view, dataset)
    try:
        loadable_version(view, dataset)
    except (BadInput, NotFound) as refusal:
        return Loading([query], refusal.cause)
    # An IRI has no character that Python and JSON would write differently.
    url, iri = (json.dumps(text, ensure_ascii=False) for text in (server, dataset.value))
    load = f"with kg.connect({url}) as lake:\n    rows = lake.load({iri})"
    pandas = Snippet("pandas", "python", f"import kg\n\n{load}\nframe = rows.to_pandas()")
    duckdb = Snippet("DuckDB", "python", f"import duckdb\nimport kg\n\n{load}\ntable = duckdb.from_arrow(rows)")
    # DuckDB needs an extension and credentials of its own for anything but local files.
    if dataset.value.startswith("file:"):
        with suppress(NoSql):
            duckdb = Snippet("DuckDB", "sql", f"SELECT * FROM {SqlTable(view, dataset).source()};")
    return Loading([pandas, duckdb, query], None)


def _query(view: GraphView, dataset: NamedNode) -> Snippet:
    if not view.has(dataset, KG.column):
        return Snippet("SPARQL", "sparql", _FACTS.format(dataset=dataset))
    prologue = "".join(f"PREFIX {name}: <{PREFIXES[name]}>\n" for name in ("kg", "dct", "rdfs"))
    return Snippet("SPARQL", "sparql", prologue + _COLUMNS.format(dataset=dataset))
