"""Limits that are checked before a parser sees a document, since deep nesting crashes or stalls parsers."""

import re
from xml.parsers import expat

from kg.model.errors import BadInput, TooLarge

MAX_DEPTH = 64
_MAX_ENTITY = 256

# Each pattern steps over strings, IRIs and comments, and captures what opens or closes a level.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_LONG_STRINGS = "|".join(rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+(?:{q * 3})?" for q in "\"'")
JSON_TOKENS = re.compile(rf"{_STRING}|([\[{{])|([\]}}])", re.DOTALL)
TURTLE_TOKENS = re.compile(
    rf"(<<|[\[({{])|(>>|[\])}}])|<[^<>\s]*+>|{_LONG_STRINGS}|{_STRING}|'(?:[^'\\]++|\\.)*+'?|#[^\r\n]*+|\\.", re.DOTALL
)


def check_size(size: int, max_mb: int) -> None:
    if size > max_mb << 20:
        remedy = "Split it, or raise `max_mb` under [push] in kg.toml."
        raise TooLarge(f"the document is larger than the limit of {max_mb} MB", remedy)


def check_brackets(text: str, tokens: re.Pattern[str]) -> None:
    if sum(map(text.count, ("[", "(", "{", "<<"))) <= MAX_DEPTH:
        return
    depth = 0
    for token in tokens.finditer(text):
        if token.lastindex:
            depth = depth + 1 if token.lastindex == 1 else max(depth - 1, 0)
            if depth > MAX_DEPTH:
                raise _too_deep(position(text, token.start()))


def check_xml(text: str, max_mb: int) -> None:
    """Entities may only abbreviate, as ontologies do with namespaces: short text, with no markup or other entity."""
    parser, depth = expat.ParserCreate(), 0

    def here() -> str:
        return f"line {parser.CurrentLineNumber}, column {parser.CurrentColumnNumber + 1}"

    def enter(name: str, attributes: object) -> None:
        nonlocal depth
        depth += 1
        if depth > 2 * MAX_DEPTH:  # a node and its property are an element each
            raise _too_deep(here())

    def leave(name: str) -> None:
        nonlocal depth
        depth -= 1

    def declare(name: str, is_parameter: bool, value: str | None, *source: object) -> None:
        if is_parameter or value is None or len(value) > _MAX_ENTITY or set(value) & set("&<"):
            raise BadInput(f"{here()}: the XML entity {name!r} is external, nested or long", "Write its text in place.")
        check_size(len(text) + text.count("&") * len(value), max_mb)
        declared.append(name)

    declared: list[str] = []
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = enter, leave, declare
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        where = f"line {error.lineno}, column {error.offset + 1}"
        raise syntax_error("XML", where, expat.ErrorString(error.code)) from error
    # Oxigraph also honours declarations that expat skips: repeated ones, and those in a comment.
    if "<!DOCTYPE" in text.upper() and text.count("<!ENTITY") > len(declared):
        raise BadInput("an XML entity is declared twice, or inside a comment", "Remove that declaration.")


def position(text: str, offset: int) -> str:
    line, start = text.count("\n", 0, offset) + 1, text.rfind("\n", 0, offset)
    return f"line {line}, column {offset - start}"


def syntax_error(syntax: str, where: str | None, fault: str) -> BadInput:
    cause = f"not valid {syntax}{f' at {where}' if where else ''}: {fault}"
    return BadInput(cause, "Correct it and push again; nothing was stored.")


def _too_deep(where: str) -> TooLarge:
    return TooLarge(f"{where}: nested deeper than the limit of {MAX_DEPTH} levels", "Name the inner nodes by IRIs.")
