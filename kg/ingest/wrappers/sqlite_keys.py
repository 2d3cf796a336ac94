"""Read the primary and foreign keys that a SQLite database declares."""

import sqlite3
from itertools import groupby

from kg.model.reading import Table

_PRIMARY = "SELECT name FROM pragma_table_xinfo(?) WHERE pk ORDER BY pk"
_FOREIGN = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'


def declare_keys(database: sqlite3.Connection, tables: list[Table]) -> None:
    """Mark the columns of the tables that were read. SQLite accepts keys to what does not exist; those are left out."""
    places = {_folded(table.name or ""): at for at, table in enumerate(tables)}
    columns = [{_folded(column.name): at for at, column in enumerate(table.columns)} for table in tables]
    primary = [[name for (name,) in database.execute(_PRIMARY, (table.name,))] for table in tables]
    for table, own, key in zip(tables, columns, primary, strict=True):
        for column in table.columns:
            column.primary_key = column.name in key
        for (number, name), group in groupby(database.execute(_FOREIGN, (table.name,)), lambda row: row[:2]):
            if (other := places.get(_folded(name))) is None:
                continue
            rows = list(group)
            targets = [row[3] for row in rows] if rows[0][3] is not None else primary[other]
            sources = [own[name] for row in rows if (name := _folded(row[2])) in own]
            keys = [columns[other][name] for name in map(_folded, targets) if name in columns[other]]
            if len(rows) == len(sources) == len(keys) == len(targets):
                for source, target in zip(sources, keys, strict=True):
                    table.columns[source].local_references.append((other, target))
                    table.columns[source].key_numbers += [number + 1] * (len(rows) > 1)


def _folded(name: str) -> bytes:
    """SQLite ignores the case of ASCII letters only."""
    return name.encode().lower()
