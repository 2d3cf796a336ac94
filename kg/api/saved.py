"""Saved queries, and the comment at the top of each that describes it and declares its parameters."""

import re
from contextlib import suppress
from itertools import takewhile
from typing import Literal, cast, get_args

import msgspec
from msgspec import Struct

from kg.api.tabular import Listing
from kg.model.errors import BadInput

ParameterType = Literal[
    "string", "integer", "decimal", "boolean", "date", "dateTime", "duration", "iri", "dataset", "process", "term"
]
Need = Literal["Oxigraph", "our functions", "our lineage"]
QUERY_NAME = re.compile(r"[^\W_][\w-]{0,79}")
RESULT_FORMATS = {
    "json": ("application/sparql-results+json", "application/ld+json"),
    "csv": ("text/csv", None),
    "tsv": ("text/tab-separated-values", None),
    "xml": ("application/sparql-results+xml", "application/rdf+xml"),
    "ttl": (None, "text/turtle"),
}
"""The media type of each standard format for a table, and for a graph."""

_DECLARATION = re.compile(
    r"@param\s+\$?(?P<name>[A-Za-z]\w*)\s+(?P<type>\w+)(?P<list>\[\])?"
    r'(?:\s*=\s*(?P<default>"(?:[^"\\]|\\.)*"|[^\s"]+))?(?:\s+(?P<description>[^\s=].*))?'
)


class QueryParameter(Struct, kw_only=True):
    name: str
    type: ParameterType
    is_list: bool = False
    """Whether it takes any number of values."""
    default: str | None = None
    """A parameter without one is required."""
    description: str = ""


LIMIT = QueryParameter(name="limit", type="integer", description="The most rows to give. Without it, all.")
"""The parameter that every query takes, declared or not."""


class SavedQuery(Struct, kw_only=True):
    name: str
    description: str = ""
    parameters: list[QueryParameter] = []
    partial: str = ""
    """Why its answer may lack rows, whatever its limit."""
    needs: tuple[Need, ...] = ()
    """What it needs beyond SPARQL 1.1, which another triplestore may lack."""
    built_in: bool = False
    problem: str | None = None
    """Why its file cannot be used."""
    text: str = ""

    def limit(self, given: object = None) -> int | None:
        """Return the number of rows at which the query stops: the one `given`, or else the default that it declares."""
        default = next((each.default for each in self.parameters if each.name == LIMIT.name), None)
        with suppress(ValueError):
            return int(str(default if given is None else given))
        return None


class SavedQueries(Listing[SavedQuery]):
    pass


def read_query(name: str, text: str) -> SavedQuery:
    lines = (line.strip() for line in re.split(r"[\r\n]", text))
    header = [line.lstrip("#").strip() for line in takewhile(lambda line: line[:1] in ("#", ""), lines)]
    parameters = [_parameter(line) for line in header if line.startswith("@param")]
    if len({parameter.name for parameter in parameters}) < len(parameters):
        raise BadInput("the query declares one parameter twice", "Keep one @param line for each.")
    description = " ".join(line for line in header if line and not line.startswith(("@param", "@partial ", "@needs ")))
    partial = " ".join(line.removeprefix("@partial ").strip() for line in header if line.startswith("@partial "))
    return SavedQuery(name=name, description=description, parameters=parameters, partial=partial, text=text)


def parameter_type(name: str) -> ParameterType:
    if name not in get_args(ParameterType):
        raise BadInput(f"there is no parameter type {name!r}", f"Choose one of {', '.join(get_args(ParameterType))}.")
    return cast(ParameterType, name)


def _parameter(line: str) -> QueryParameter:
    malformed = BadInput(f"cannot read the line {line!r}", "Write: # @param NAME TYPE [= DEFAULT] [description]")
    if not (found := _DECLARATION.fullmatch(line)):
        raise malformed
    default = found["default"]
    try:
        default = msgspec.json.decode(default) if default and default[0] == '"' else default
    except msgspec.DecodeError:
        raise malformed from None
    kind = parameter_type(found["type"])
    return QueryParameter(
        name=found["name"],
        type=kind,
        is_list=bool(found["list"]),
        default=default,
        description=found["description"] or "",
    )
