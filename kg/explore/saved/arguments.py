"""Converts the texts that a caller gives for a query's parameters to RDF terms."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime

import msgspec
from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.api.saved import LIMIT, ParameterType, QueryParameter, SavedQuery, parameter_type
from kg.explore.processes.search import find_process, find_source
from kg.model.errors import BadInput
from kg.model.notation import read_node, read_term
from kg.rdf.terms import Term, moment, zoned
from kg.rdf.vocabulary import XSD
from kg.store.graph.glossary import Glossary
from kg.store.graph.view import GraphView

Terms = dict[str, Term | list[Term]]
EXAMPLES: dict[ParameterType, str] = {
    "string": "text",
    "integer": "10",
    "decimal": "0.5",
    "boolean": "true",
    "date": "2030-01-31",
    "dateTime": "2030-01-31T12:00:00Z",
    "duration": "P30D",
    "iri": "dbo:Country",
    "dataset": "s3://lake/orders",
    "process": "urn:kg:job:etl:load",
    "term": '"chat"@fr',
}
_FINDERS = {"dataset": find_source, "process": find_process}
_NOT_PLAINLY_TEXT = re.compile(r"[+-]?[\d.]+|true|false|\d{4}-\d\d-\d\d.*|<.*>|\w+:\S+")


def arguments(view: GraphView, query: SavedQuery, given: Mapping[str, str | list[str]]) -> Terms:
    """Convert each parameter to a term, or to a list of them.

    A key is a name, or `NAME:TYPE` if an unsaved query does not declare it. After `[]`, its text is a JSON array.
    """
    parameters = {parameter.name: parameter for parameter in query.parameters}
    values = {name: ("", _listed(each.default)) for name, each in parameters.items() if each.default is not None}
    for key, value in given.items():
        name, _, kind = key.removesuffix("[]").partition(":")
        texts = _array(name, value) if key.endswith("[]") else _listed(value)
        if name not in parameters:
            parameters[name] = _undeclared(query, name, kind, texts, key.endswith("[]") or len(texts) > 1)
        values[name] = kind, texts
    terms: Terms = {}
    for name, parameter in parameters.items():
        if name not in values:
            remedy = f"Give it as in: -p {name}={EXAMPLES[parameter.type]}"
            raise BadInput(f"the query needs the parameter `{name}` ({parameter.type})", remedy)
        kind, texts = values[name]
        if len(texts) != 1 and not parameter.is_list:
            remedy = f"Give it one, or declare a list: # @param {name} {parameter.type}[]"
            raise BadInput(f"the parameter `{name}` is given {len(texts)} values", remedy)
        converted = [_converted(view, parameter, kind, text) for text in texts]
        terms[name] = converted if parameter.is_list else converted[0]
    return terms


def example_arguments(query: SavedQuery) -> Terms:
    """Make terms with which to try a query's syntax, and its defaults."""
    terms: Terms = {}
    for each in query.parameters:
        term = _term(each, EXAMPLES[each.type] if each.default is None or each.type in _FINDERS else each.default)
        terms[each.name] = [term] if each.is_list else term
    return terms


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _array(name: str, value: str | list[str]) -> list[str]:
    try:
        return [text for each in _listed(value) for text in msgspec.json.decode(each, type=list[str])]
    except msgspec.DecodeError:
        raise BadInput(f"the list `{name}` is not a JSON array of texts", 'Write it like ["a", "b"]') from None


def _converted(view: GraphView, parameter: QueryParameter, kind: str, text: str) -> Term:
    """Read a value as its parameter's type. One that came as a literal keeps its language if text is wanted."""
    if kind == "term" or (kind == "iri" and text.startswith("<")):
        term = _term(QueryParameter(name=parameter.name, type="term"), text)
        if parameter.type in ("term", kind) or (parameter.type == "string" and getattr(term, "language", None)):
            return term
        text = term.value
    elif kind and parameter.type == "term":
        parameter = QueryParameter(name=parameter.name, type=parameter_type(kind))
    if parameter.type in _FINDERS:
        return _FINDERS[parameter.type](view, text)
    if parameter.type == "iri" and (named := Glossary(view).typed(text)):
        return named
    term = _term(parameter, text)
    return read_term(text.strip(), view.mentions) if parameter.type == "iri" else term


def _undeclared(query: SavedQuery, name: str, kind: str, texts: list[str], is_list: bool) -> QueryParameter:
    if name == LIMIT.name and (query.name or not kind):
        return LIMIT
    if query.name:
        taken = ", ".join(dict.fromkeys(parameter.name for parameter in (*query.parameters, LIMIT)))
        raise BadInput(f"the query {query.name!r} has no parameter `{name}`", f"It takes {taken}.")
    if not kind and (text := next(filter(_NOT_PLAINLY_TEXT.fullmatch, texts), None)):
        remedy = f"Begin the query with `# @param {name} TYPE`; or give -p {name}:TYPE=... ({', '.join(EXAMPLES)})."
        raise BadInput(f"the parameter `{name}` has no type, and {text!r} may or may not be meant as text", remedy)
    return QueryParameter(name=name, type=parameter_type(kind or "string"), is_list=is_list)


def _term(parameter: QueryParameter, text: str) -> Term:
    try:
        return _READERS[parameter.type](text if parameter.type == "string" else text.strip())
    except (ValueError, BadInput):
        cause = f"the parameter `{parameter.name}` cannot be {text!r}: its type is {parameter.type}"
        raise BadInput(cause, f"Write it like {EXAMPLES[parameter.type]}") from None


def _matching(pattern: str, datatype: str) -> Callable[[str], Literal]:
    def read(text: str) -> Literal:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(text)
        return Literal(text, datatype=NamedNode(XSD.IRI + datatype))

    return read


def _moment(text: str) -> Literal:
    when = datetime.fromisoformat(text)
    return moment(zoned(when))


def _written_term(text: str) -> Term:
    """Read an IRI or a literal, as N-Triples writes it."""
    try:
        (quad,) = parse(f"<urn:s> <urn:p> {text} .", RdfFormat.N_TRIPLES)
    except SyntaxError as error:
        raise ValueError(text) from error
    if not isinstance(quad.object, NamedNode | Literal):
        raise ValueError(text)
    return quad.object


# The bounds on digits are Oxigraph's: it compares a longer number as if it were no number at all.
_READERS: dict[ParameterType, Callable[[str], Term]] = {
    "string": Literal,
    "integer": _matching(r"[+-]?\d{1,18}", "integer"),
    "decimal": _matching(r"[+-]?(\d{1,18}(\.\d{0,18})?|\.\d{1,18})", "decimal"),
    "boolean": lambda text: _matching("true|false", "boolean")(text.lower()),
    "date": lambda text: Literal(date.fromisoformat(text).isoformat(), datatype=NamedNode(XSD.IRI + "date")),
    "dateTime": _moment,
    "duration": _matching(r"-?P(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?", "duration"),
    "iri": read_node,
    "dataset": read_node,
    "process": read_node,
    "term": _written_term,
}
