"""Splits the text of a SPARQL query into tokens, without parsing it."""

import re

TOKEN = re.compile(
    r"""\#[^\r\n]* | <(?:[^<>"{}|^`\\\x00-\x20]|\\[uU])*>
    | "{3}(?:[^\\]|\\.)*?"{3} | '''(?:[^\\]|\\.)*?''' | "(?:[^"\\\r\n]|\\.)*" | '(?:[^'\\\r\n]|\\.)*'
    | [?$@]?(?:[\w:%.-]|\\.)+ | \S""",
    re.VERBOSE | re.DOTALL,
)


def comments(text: str) -> list[str]:
    """List a query's comments, each with its `#`. One within a string or an IRI begins none."""
    return [token for token in TOKEN.findall(text) if token[0] == "#"]
