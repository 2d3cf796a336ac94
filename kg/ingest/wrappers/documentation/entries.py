"""Read a grid that lists columns with their descriptions, as a README's table and a data dictionary do."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kg.values.words import words_of


def _phrases(text: str) -> list[str]:
    return [each.replace("_", "") for each in text.split()]


_COLUMN = _phrases(
    "column column_name col_name field field_name variable variable_name var_name varname attribute attribute_name"
    " header column_header data_element element_name spalte spaltenname feld feldname colonne champ columna campo"
)
_VAGUE = _phrases("name columns fields variables property key item element")
_DESCRIPTION = _phrases(
    "description definition column_description field_description variable_description business_definition meaning desc"
    " descriptions definitions explanation beschreibung bedeutung descripcion descricao descrizione omschrijving"
    " variable_label label comment comments notes note details contents content"
)
_TABLE = _phrases("table table_name file file_name dataset dataset_name data_file sheet sheet_name tabelle datei tabla")
_DICTIONARY = re.compile(
    r"\b(?:data ?)?(?:dictionary|dictionaries|dict|code ?book|schema|metadata|fields|columns|variables|definitions"
    r"|descriptions|documentation|read ?me)\b"
)


class Header(NamedTuple):
    """Where a grid has the name of a column, its description and the name of its table."""

    name: int | None
    description: int | None
    table: int | None
    is_explicit: bool
    """Whether it says that the names are of columns."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Header":
        places = {"".join(words_of(cell)): at for at, cell in reversed(list(enumerate(cells)))}

        def first(phrases: Iterable[str]) -> int | None:
            return next(map(places.get, filter(places.__contains__, phrases)), None)

        return cls(first((*_COLUMN, *_VAGUE)), first(_DESCRIPTION), first(_TABLE), first(_COLUMN) is not None)

    def entries(self, rows: Iterable[Sequence[str]]) -> dict[str, list[tuple[str, str]]]:
        """List the names and descriptions under each table's name, which is often written in its first row only."""
        found, table = defaultdict(list), ""
        for row in rows:
            name, text, named = (row[at].strip() if at is not None and at < len(row) else "" for at in self[:3])
            table = named or table
            if text and (name or named):
                found[table].append((name, text))
        return found


def unambiguous(entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Leave out each name that is described in two ways."""
    texts = defaultdict(set)
    for name, text in entries:
        texts[name].add(" ".join(text.split()))
    return {name: said.pop() for name, said in texts.items() if name and len(said) == 1 and "" not in said}


def dictionary_subject(name: str) -> str | None:
    """Return `orders` for `orders_dictionary`, nothing for `codebook`, and `None` for a name that is no such one."""
    rest, count = _DICTIONARY.subn("", " ".join(words_of(name)))
    return " ".join(rest.split()) if count else None
