"""Lays out suggested terms."""

from collections.abc import Iterator

from kg.api.blocks import Block, Grid, Paragraph, blocks_of
from kg.api.suggestions import Suggestions
from kg.rdf.terms import short

_TABLE = "(table)"


@blocks_of.register
def _suggestions(found: Suggestions) -> Iterator[Block]:
    rows = [
        (
            _TABLE if each.column is None else each.column,
            each.label if each.kind == "concept" else short(each.term),
            f"{each.score:.2f}",
            "; ".join(each.evidence),
        )
        for each in found
    ]
    if rows:
        yield Grid(("column", "term", "score", "evidence"), rows)
    if found.notice or not rows:
        yield Paragraph(found.notice or "No term is suggested.")
    if found.dismissed:
        yield Paragraph("Dismissed", is_heading=True)
        yield Grid(("column", "term"), [(each.column or _TABLE, short(each.term)) for each in found.dismissed])
