"""Shows the SPARQL editor, and the saved queries as forms."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal

import msgspec
from flask import Response, request

from kg.api.hints import Hint
from kg.api.saved import LIMIT, SavedQuery, read_query, with_description
from kg.endpoint.routes.hints import hints_for
from kg.endpoint.routes.sparql import QueryText, bound_query, bound_response, delete_query, save_query
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import render, see
from kg.explore.reference import regions
from kg.explore.saved.arguments import EXAMPLES, Terms, arguments
from kg.explore.saved.library import Library
from kg.explore.saved.tasks import ResultPreview, first_rows
from kg.model.errors import KgError
from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.rdf.vocabulary import DCAT, DCT, PREFIXES, PROV, RDF, RDFS, XSD

routes = Routes()
_FIELD = "p."
"""Before a parameter's name in the URL, so that it cannot clash with those of the page."""
_STARTER = """SELECT ?dataset ?format ?rows WHERE {
  ?dataset kg:current ?version .
  ?version kg:format ?format ; kg:rowCount ?rows .
}
ORDER BY DESC(?rows)
LIMIT 20"""
_EXTENSIONS = {"spreadsheet": "csv", "tsv": "tsv", "json": "json", "xml": "xml", "ttl": "ttl"}


@routes.add("GET", "/query", "read")
def query_page(call: Call, query: str = "", saved: str = "", edit: bool = False, why: bool = False) -> Response:
    """Run a query once every parameter has a value. With `edit`, only open it in the editor."""
    if not query and not saved:
        return _page(call, SavedQuery(name="", text=_STARTER))
    chosen = Library(call.services.folder).named(saved) if saved else SavedQuery(name="", text=query)
    try:
        chosen = chosen if saved and not edit else read_query("", chosen.text)
        given = _given(chosen, request.args)
        if edit or any(each.default is None and each.name not in given for each in chosen.parameters):
            return _page(call, chosen)
        bound = bound_query(call, chosen, _arguments(call, chosen), None)
        with call.run(first_rows, bound).output as output:
            rows = msgspec.msgpack.decode(output.read(), type=ResultPreview)
        has_blank = any(not any(cell.text for cell in each) for each in zip(*rows.rows, strict=True))
        is_suspect = (has_blank and not chosen.built_in) or not (rows.total or rows.answer)
        return _page(call, chosen, rows, hints=hints_for(call, bound, why) if is_suspect else ())
    except KgError as problem:
        return _page(call, chosen, problem=problem)


@routes.add("GET", "/query/download", "read")
def download(
    call: Call, format: Literal["spreadsheet", "tsv", "json", "xml", "ttl"], query: str = "", saved: str = ""
) -> Response:
    chosen = Library(call.services.folder).named(saved) if saved else read_query("", query)
    bound = bound_query(call, chosen, _arguments(call, chosen), format)
    response = bound_response(call, chosen, bound)
    name = saved if saved and saved.isascii() else "results"
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}.{_EXTENSIONS[format]}")
    return response


@routes.add("POST", "/query/save", "write")
def save(call: Call) -> Response:
    name, text = request.form.get("name", "").strip(), request.form.get("query", "").replace("\r\n", "\n")
    described = with_description(text, about) if (about := request.form.get("about", "").strip()) else text
    try:
        save_query(call, name, QueryText(described), replace="replace" in request.form)
    except KgError as problem:
        return _page(call, SavedQuery(name="", text=text), problem=problem)
    return see(url("/query", saved=name), "Saved.")


@routes.add("POST", "/query/delete", "write")
def delete(call: Call) -> Response:
    delete_query(call, request.form.get("name", ""))
    return see("/query", "Deleted.")


def _given(query: SavedQuery, fields: Mapping[str, str]) -> dict[str, str]:
    """Return the parameters that the form fills in. An empty field leaves the default in force."""
    return {each.name: text for each in (*query.parameters, LIMIT) if (text := fields.get(_FIELD + each.name))}


def _arguments(call: Call, query: SavedQuery) -> Terms:
    """Convert the form's fields. That of a list has a value on each line."""
    lists = {each.name for each in query.parameters if each.is_list}
    given = _given(query, request.args).items()
    return arguments(
        call.view, query, {n: [*filter(None, text.splitlines())] if n in lists else text for n, text in given}
    )


def _page(
    call: Call,
    query: SavedQuery,
    rows: ResultPreview | None = None,
    problem: KgError | None = None,
    hints: Sequence[Hint] = (),
) -> Response:
    fields = {_FIELD + name: text for name, text in _given(query, request.args).items()}
    asked = {"saved": query.name} if query.name else {"query": query.text}
    return render(
        call,
        "query.html",
        query=query,
        library=sorted(Library(call.services.folder).all(), key=lambda each: each.built_in),
        fields=fields,
        examples=EXAMPLES,
        rows=rows,
        problem=problem,
        hints=hints,
        why=url("/query", why=1, **asked, **fields),
        completion=_completion(),
        download=lambda format: url("/query/download", format=format, **asked, **fields),
    )


@cache
def _completion() -> str:
    """List the terms that the editor completes: the ontology's, and those that it or the code uses."""
    used = [term for triple in ontology().triples for term in triple]
    used += [term for vocabulary in (DCAT, DCT, PROV, RDF, RDFS, XSD) for term in vars(vocabulary).values()]
    names = {name for term in used if (iri := getattr(term, "value", "")) and (name := short(iri)) != iri}
    names |= {term.name for region in regions() for term in region.terms}
    return json.dumps(
        {"prefixes": PREFIXES, "terms": sorted(names, key=lambda name: (name[:3] != "kg:", name.lower()))}
    )
