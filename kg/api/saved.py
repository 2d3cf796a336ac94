"""Saved queries, and the comments that describe each and declare its parameters."""

import re
from contextlib import suppress
from typing import Literal, cast, get_args

import msgspec
from msgspec import Struct

from kg.api.tabular import Listing
from kg.model.errors import BadInput
from kg.rdf.sparql_tokens import comments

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

_HEADER = re.compile(r"(?:\s*+#[^\r\n]*+)*+\s*+")
_DIRECTIVES = ("@param", "@partial ", "@needs ")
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
    """Read the description from the comment at the top, and the declarations from a comment anywhere."""
    lines = [_said(comment) for comment in comments(text)] if "@par" in text else []
    parameters = [_parameter(line) for line in lines if line.startswith("@param")]
    if len({parameter.name for parameter in parameters}) < len(parameters):
        raise BadInput("the query declares one parameter twice", "Keep one @param line for each.")
    header = map(_said, _split(text)[0])
    description = " ".join(line for line in header if line and not line.startswith(_DIRECTIVES))
    partial = " ".join(line.removeprefix("@partial ").strip() for line in lines if line.startswith("@partial "))
    return SavedQuery(name=name, description=description, parameters=parameters, partial=partial, text=text)


def with_description(text: str, description: str) -> str:
    """Replace a query's description, and keep its declarations."""
    header, body = _split(text)
    kept = [comment for comment in header if _said(comment).startswith(_DIRECTIVES)]
    return "\n".join([f"# {' '.join(description.split())}", *kept, body])


def without_declarations(text: str) -> str:
    """Make plain comments of a query's `@param` lines, for a copy that has their values filled in."""
    for comment in comments(text):
        if _said(comment).startswith("@param"):
            text = text.replace(comment, comment.replace("@param", "Filled in:", 1))
    return text


def _split(text: str) -> tuple[list[str], str]:
    """Split a query into the comments at its top, and the rest."""
    end = found.end() if (found := _HEADER.match(text)) else 0
    return comments(text[:end]), text[end:]


def _said(comment: str) -> str:
    return comment.lstrip("#").strip()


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
