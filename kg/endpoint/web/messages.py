"""Words errors and notices for a page, and the commands that a page offers to copy."""

import re
import shlex

from flask import request

from kg.model.caller import Caller
from kg.model.errors import KgError, StoreError
from kg.store.folder import StoreFolder

_OPENING = re.compile(r"(?:the|this|that|there|these|an?|no|nothing|none|only|cannot|refused|line|row|it|its|your?),? ")
_ASIDE = re.compile(r" \(or `kg [^`]*`\)")
_CLAUSE_END = re.compile(r"(?<=[.;?]) ")
_COMMAND_LINE = re.compile(r"(?:`|: +)kg [a-z]|(?<!\S)(?:--[a-z]{2}|-p )")


def sentence(message: str) -> str:
    """Capitalise a message that opens with a word of ours. Any other opening may be a name, whose case matters."""
    return message[0].upper() + message[1:] if _OPENING.match(message) else message


def remedy(error: KgError) -> str:
    """Return the remedy for someone at a browser. A broken store, though, is mended at the command line."""
    if error.page_remedy or isinstance(error, StoreError):
        return error.page_remedy or error.remedy
    clauses = _CLAUSE_END.split(_ASIDE.sub("", error.remedy))
    kept = " ".join(clause for clause in clauses if not _COMMAND_LINE.search(clause))
    return re.sub(r";$", ".", kept)


def command(folder: StoreFolder, caller: Caller, words: str) -> str:
    """Complete a `kg` command so that it reaches this store. Only an administrator is told where that lies."""
    where = ["--store", str(folder.path)] if caller.admin else ["--url", request.url_root.rstrip("/")]
    return f"kg {words} {shlex.join(where)}"
