"""What can be learnt of a user's query before it runs. Parsing can crash, so only workers call this."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import pyoxigraph
from pyoxigraph import Literal, NamedNode, QuerySolutions, Variable

from kg.model.errors import BadInput, Forbidden
from kg.model.hosts import is_allowed
from kg.rdf.sparql_tokens import TOKEN
from kg.rdf.spelling import describe_undeclared, is_undeclared
from kg.rdf.vocabulary import PREFIXES

_IRI = r"<[^<>\"{}|^`\\\x00-\x20]*>"
_SERVICE_CALL = re.compile(rf"SERVICE\s*(?:SILENT\s*)?({_IRI})", re.IGNORECASE)
_SERVICE = re.compile("service", re.IGNORECASE)
_FETCHING = re.compile(r"(?<=servic)e|(?<=loa)d", re.IGNORECASE)
_ABSENT = Variable("kg_parse_only_7c1f")


def scan(text: str) -> Iterator[re.Match[str]]:
    return (token for token in TOKEN.finditer(text) if text[token.start()] != "#")


def tokens(text: str) -> list[str]:
    return [token[0] for token in scan(text)]


def parse_query(text: str, base: str | None, prefixes: dict[str, str] = PREFIXES) -> None:
    """Raise `SyntaxError` unless the text is a query. Substituting a variable that it lacks stops it from running."""
    with suppress(RuntimeError):
        pyoxigraph.Store().query(text, base_iri=base, prefixes=prefixes, substitutions={_ABSENT: Literal(0)})


def syntax_error(text: str, error: SyntaxError) -> BadInput:
    place = re.match(r"error at (\d+):(\d+): (.*)", str(error), re.DOTALL)
    if not place:
        return BadInput(f"SPARQL syntax error: {error}")
    line, column = int(place[1]), int(place[2])
    written = [*text.split("\n"), ""][line - 1]
    # The parser stops just after a name whose prefix it does not know.
    if "Prefix not found" in place[3] and (name := re.search(r"([\w.-]*):[\w.%-]*\W?$", written[:column][-200:])):
        cause = f"SPARQL syntax error at line {line}, column {column}: the prefix {name[1]}: is not declared"
        return BadInput(cause, f"Check its spelling, or begin with PREFIX {name[1]}: <...>")
    near = written[max(0, column - 40) : column + 20].strip()
    expected = re.sub(r",? \[[^\]]{12,}\]", "", place[3])[:200]
    if expected == "expected CONSTRUCT":  # The parser names only the longest keyword that it tried.
        expected = "expected SELECT, ASK, CONSTRUCT or DESCRIBE"
    return BadInput(f"SPARQL syntax error at line {line}, column {column}: {expected}", f"Look at or before: {near}")


def misspelt(text: str) -> str:
    """The text with a wrong last letter in each "service" and "load", the two keywords that reach the network."""
    return _FETCHING.sub(lambda letter: "Q" if letter[0].isupper() else "q", text)


def refuse_services(text: str, allowed: Sequence[str], parse: Callable[[str], None]) -> None:
    """Refuse a text that could call any host but the allowed ones. Oxigraph cannot turn SERVICE off.

    No pattern finds every spelling of the keyword, so the parser decides: with the allowed calls turned into GRAPH
    and each remaining "service" misspelt, the text still parses only if none of those was the keyword.
    """
    if not _SERVICE.search(text):
        return
    parse(text)
    probe = _SERVICE_CALL.sub(lambda call: f"GRAPH {call[1]}" if is_allowed(call[1][1:-1], allowed) else call[0], text)
    try:
        parse(misspelt(probe))
    except SyntaxError:
        raise Forbidden(
            "the query calls a SERVICE whose host is not allowed",
            "Write the endpoint as a full <IRI>, and add its host to `allow_hosts` under [network] in kg.toml "
            "(or `kg serve --allow-host`).",
        ) from None


def dataset_clauses(text: str, base: str | None) -> tuple[list[NamedNode], list[NamedNode]]:
    """The graphs of FROM and of FROM NAMED. Oxigraph ignores both once it is given a dataset."""
    words = tokens(text) if "from" in text.lower() else []
    if "FROM" not in map(str.upper, words):
        return [], []
    parse_query(text, base)
    start = 0
    while words[start].upper() in ("PREFIX", "BASE", "VERSION"):
        start += 3 if words[start].upper() == "PREFIX" else 2

    def resolved(names: list[str]) -> list[NamedNode]:
        query = " ".join([*words[:start], "SELECT ?g { VALUES ?g {", *names, "} }"])
        rows = pyoxigraph.Store().query(query, base_iri=base, prefixes=PREFIXES)
        assert isinstance(rows, QuerySolutions)
        return [row[0] for row in rows]

    clauses = [words[at + 1 : at + 3] for at, word in enumerate(words) if word.upper() == "FROM"]
    default = [clause[0] for clause in clauses if clause[0].upper() != "NAMED"]
    return resolved(default), resolved([clause[1] for clause in clauses if clause[0].upper() == "NAMED"])


def prefixes_of(text: str) -> dict[str, str]:
    """Return the prefixes in force in a query: the well-known ones, and those that it declares."""
    words = tokens(text)
    declarations = zip(words, words[1:], words[2:], strict=False)
    return PREFIXES | {name[:-1]: iri[1:-1] for word, name, iri in declarations if word.upper() == "PREFIX"}


def undeclared_terms(text: str) -> list[str]:
    """List the IRIs in a query that are in our namespace, but not in the ontology."""
    prefixes, found = prefixes_of(text), []
    for previous, word in pairwise(["", *tokens(text)]):
        prefix, colon, name = word.strip(".").partition(":")
        if word[0] == "<" and not previous.endswith(":"):
            found.append(word[1:-1])
        elif colon and prefix in prefixes:
            found.append(prefixes[prefix] + name)
    return list(filter(is_undeclared, dict.fromkeys(found)))


def refuse_undeclared_terms(text: str) -> None:
    if found := undeclared_terms(text):
        raise BadInput(*describe_undeclared(found[0]))
