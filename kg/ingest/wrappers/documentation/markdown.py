"""Turn Markdown, or plain text that is laid out like it, into headings, paragraphs, lists and grids of plain text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n.*?\n\1[ \t]*\n", re.DOTALL)
_DEFINITION = re.compile(r"\n: +")
_HEADER_RULE = re.compile(r"^\+=[=+]*\+[ \t]*$", re.MULTILINE)
_RULE = re.compile(r"^(?:\+-[-+]*\+|={2,}(?: +={2,})+|-{2,}(?: +-{2,})+)[ \t]*\n", re.MULTILINE)
_PARSER = MarkdownIt("commonmark").enable("table")


class Block(NamedTuple):
    """Code and bold text keep backticks around them, since they often mark a name."""

    kind: Literal["heading", "paragraph", "code", "list", "grid"]
    lines: list[str]
    """Of a list, its items."""
    level: int = 0
    rows: tuple[list[str], ...] = ()
    nested: "tuple[list[Block], ...]" = ()
    """The lists and grids within each item."""


def blocks_of(text: str) -> Iterator[Block]:
    text = _DEFINITION.sub(": ", _FRONT_MATTER.sub("", text))
    # Without their rules, the tables of reStructuredText are those of Markdown, or aligned lines.
    text = _HEADER_RULE.sub(lambda rule: rule[0].replace("+", "|").replace("=", "-"), _RULE.sub("", text + "\n"))
    return _blocks(SyntaxTreeNode(_PARSER.parse(text)))


def _blocks(parent: SyntaxTreeNode) -> Iterator[Block]:
    for node in parent.children:
        if node.type == "heading":
            yield Block("heading", [_text(node)], int(node.tag[1]))
        elif node.type == "paragraph":
            yield Block("paragraph", _text(node).strip().splitlines())
        elif node.type == "code_block":
            yield Block("code", node.content.splitlines())
        elif node.type == "table":
            rows = tuple(
                [_text(cell).strip() for cell in row.children] for part in node.children for row in part.children
            )
            yield Block("grid", [], rows=rows)
        elif node.type in ("bullet_list", "ordered_list"):
            yield _list(node)
        elif node.type == "blockquote":
            yield from _blocks(node)


def _list(node: SyntaxTreeNode) -> Block:
    items = [list(_blocks(item)) for item in node.children]
    lines = [" ".join(line for each in item if each.kind == "paragraph" for line in each.lines) for item in items]
    return Block("list", lines, nested=tuple([each for each in item if each.kind != "paragraph"] for item in items))


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if node.type == "html_inline":
        return " " if node.content.lower().startswith("<br") else ""
    if node.type == "image":
        return ""
    text = "".join(map(_text, node.children)) if node.children or node.type == "inline" else node.content
    return f"`{text}`" if node.type in ("code_inline", "strong") and "`" not in text else text
