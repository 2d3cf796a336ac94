"""Recognise the notes that stand around a table, and quote them for its remarks."""

import re
from collections.abc import Sequence

from kg.ingest.wrappers.delimited.rows import Row, filled, first_cell, is_rule

COUNT = re.compile(
    r"\(?\d[\d,.]* (?:rows?|records?|lines?|items?|results?|entries|zeilen?|lignes?|filas?)(?:\(s\))?"
    r"(?: (?:affected|selected|returned|found|listed|exported|fetched|in set|in total)\b.*)?\)?\.?",
    re.IGNORECASE,
)
"""How a database's client ends its output."""
NOTE = re.compile(
    rf"{COUNT.pattern}$|[*†‡©]+ ?\w.* |\W*end of (?:report|file|data|list)|page \d+(?: ?(?:of|/) ?\d+)?$|copyright\b"
    r"|eof$|confidential$|\d\d?\) \w"
    r"|(?:(?:data )?sources?|(?:foot)?notes?(?: \d+)?|n\.?b\.?|quelle|fuente|fonte|bron|legend|disclaimer) ?(?::|$)"
    r"|(?:report |last )?(?:generated|exported|printed|created|prepared|downloaded|extracted|updated|run)"
    r"(?::| (?:on|by|at|from|date|\d))"
    r"|(?:total |number of |no\. of )?(?:rows?|records?|lines)\b[\w ]{0,12}[:=]|(?:elapsed|time|completion time): \d",
    re.IGNORECASE,
)
"""How a note begins that could hardly be a value."""
LABEL = re.compile(r"[^\W\d][\w .]{1,30}:(?: |$)|[*†‡©]|[(\[]\w{1,2}[)\]] ")
"""How a note begins that could also be a value."""
SETTING = re.compile(
    r".*[:=]|(?:report|title|date|period|from|to|author|version|units?|currency|account|filters?|lat|lon|latitude"
    r"|office|department|company|client|project|user|source|description"
    r"|longitude|elevation|interval|(?:created|generated|exported|printed|prepared|run|start|end)\b.*)",
    re.IGNORECASE,
)
"""The label of a setting."""
STAMP = re.compile(
    r"(?:report )?(?:generated|exported|printed|prepared|downloaded|extracted|run) (?:on|by|at|from|date)$",
    re.IGNORECASE,
)
"""The label of a note on how the file was made."""
HEADER_RECORD = re.compile(r"F?HDR|HEADER")
TRAILER_RECORD = re.compile(r"TRL|TRLR|TLR|FTR|FOOTER|TAIL|EOF")
"""The codes of the control records that enclose a batch file."""
_QUOTED_ROWS = 12
_QUOTED_CHARACTERS = 1200


def quoted(rows: Sequence[Row]) -> tuple[tuple[str, str], ...]:
    """Give each note as a label and a text. None is cut short, since half a secret would not be masked."""
    notes: dict[tuple[str, str], None] = {}
    room = _QUOTED_CHARACTERS
    # Other rows may be records, of which no cell is known to be harmless.
    labels = (first_cell(row) for row in rows if filled(row) == 2)
    most = 2 if any(SETTING.fullmatch(label) or NOTE.match(label) for label in labels) else 1
    for row in rows:
        cells = [" ".join(cell.split()) for cell in row if cell.strip()]
        size = sum(map(len, cells))
        is_short = len(cells) <= most or all(cell.startswith(" ") for cell in row[1:] if cell)
        if cells and is_short and size <= room and len(notes) < _QUOTED_ROWS and not is_rule(row):
            label, colon, text = cells[0].partition(": ")
            if colon and LABEL.match(cells[0]):
                notes[label, ", ".join([text, *cells[1:]])] = None
            elif len(cells) == 2 and not any(cell.startswith(" ") for cell in row):
                notes[cells[0].removesuffix(":"), cells[1]] = None
            else:
                notes["", ", ".join(cells)] = None
            room -= size
    return tuple(notes)
