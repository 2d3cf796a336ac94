"""The blocks in which a record is shown, each of which renders as plain text and as HTML."""

from collections.abc import Iterable, Iterator, Sequence
from functools import singledispatch
from html import escape
from typing import NamedTuple

from kg.model.plain_text import fact_lines, inert, numeric_columns, table_lines

_BARS = " ▁▂▃▄▅▆▇█"
_UNWRAPPED = 60


class Histogram(NamedTuple):
    """A table's cell that shows counts as bars."""

    counts: Sequence[int]
    minimum: str | None
    maximum: str | None

    def __str__(self) -> str:
        most = max(max(self.counts, default=0), 1)
        return "".join(_BARS[-(-max(count, 0) * 8 // most)] for count in self.counts)

    def __html__(self) -> str:
        most = max(self.counts, default=0)
        heights = [(at, count, 1 + 23 * count / most) for at, count in enumerate(self.counts) if count > 0]
        bars = "".join(
            f'<rect x="{at * 10}" y="{24 - height:.1f}" width="9" height="{height:.1f}">'
            f"<title>{count:,} value{'s' * (count != 1)}</title></rect>"
            for at, count, height in heights
        )
        label = markup(f"Histogram from {self.minimum} to {self.maximum}")
        return bars and (
            f'<svg class="histogram" viewBox="0 0 {len(self.counts) * 10} 24" width="100" height="24" fill="#4c8bc9" '
            f'preserveAspectRatio="none" role="img" aria-label="{label}">{bars}</svg>'
        )


class Paragraph(NamedTuple):
    words: str
    is_heading: bool = False

    def text(self) -> str:
        return inert(self.words)

    def html(self) -> str:
        return f"<p><strong>{markup(self.words)}</strong></p>" if self.is_heading else f"<p>{markup(self.words)}</p>"


class Code(NamedTuple):
    source: str

    def text(self) -> str:
        return inert(self.source)

    def html(self) -> str:
        return f'<pre style="white-space:pre-wrap">{markup(self.source)}</pre>'


class Facts(NamedTuple):
    """Names and their values. Those with no value are left out."""

    pairs: Sequence[tuple[str, object]]

    def text(self) -> str:
        return "\n".join(fact_lines(self.pairs))

    def html(self) -> str:
        given = (pair for pair in self.pairs if pair[1] not in (None, ""))
        return _table("".join(f"<tr>{_cell('th', name)}{_cell('td', value)}</tr>" for name, value in given))


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def text(self) -> str:
        return "\n".join(table_lines(self.header, self.rows))

    def html(self) -> str:
        numeric = numeric_columns(self.header, self.rows)

        def line(tag: str, row: Sequence[object]) -> str:
            return f"<tr>{''.join(_cell(tag, *each) for each in zip(row, numeric, strict=True))}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return _table(f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody>")


class Figure(NamedTuple):
    svg: str
    alternative: str
    """What stands for it in plain text."""

    def text(self) -> str:
        return inert(self.alternative)

    def html(self) -> str:
        return f'<div style="overflow:auto">{self.svg}</div>'


Block = Paragraph | Code | Facts | Grid | Figure


@singledispatch
def blocks_of(record: object) -> Iterable[Block]:
    """Lay out a record for people. `kg.display` registers a layout for each kind that has its own."""
    return [Facts([(name, getattr(record, name)) for name in getattr(record, "__struct_fields__", ())])]


class Displayed:
    """A record that shows as its blocks, in a notebook and at Python's prompt."""

    __slots__ = ()

    def __repr__(self) -> str:
        return as_text(blocks_of(self))

    def _repr_html_(self) -> str:
        return as_html(blocks_of(self))


def spaced(blocks: Iterable[Block]) -> Iterator[Block]:
    """Put an empty line before each table, code and heading, unless it comes first or under a heading."""
    is_close = True
    for block in blocks:
        is_heading = isinstance(block, Paragraph) and block.is_heading
        if not is_close and (is_heading or isinstance(block, Grid | Code)):
            yield Paragraph("")
        yield block
        is_close = is_heading


def as_text(blocks: Iterable[Block]) -> str:
    return "\n".join(block.text() for block in spaced(blocks))


def as_html(blocks: Iterable[Block]) -> str:
    # The classes keep Jupyter from typesetting what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(block.html() for block in blocks)}</div>'


def markup(value: object) -> str:
    """Escape a value for HTML or SVG, as content or as an attribute."""
    return "" if value is None else escape(inert(str(value)))


def _table(content: str) -> str:
    return f'<div style="overflow:auto"><table style="margin:0 0 1em;table-layout:auto">{content}</table></div>'


def _cell(tag: str, value: object, right: bool = False) -> str:
    content = value.__html__() if isinstance(value, Histogram) else markup(value)
    # A wide table scrolls, where a browser would squeeze its cells to a word a line.
    is_long = isinstance(value, str) and len(value) > _UNWRAPPED
    wrapping = "white-space:pre-wrap;min-width:30em" if is_long else "white-space:pre"
    return f'<{tag} style="text-align:{"right" if right else "left"};{wrapping}">{content}</{tag}>'
