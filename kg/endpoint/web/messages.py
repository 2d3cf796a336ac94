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
_PAGES = {
    "show": "The Dataset's page",
    "versions": "The tab Versions",
    "anomalies DATASET": "The tab Health",
    "suggest": "The tab Suggested terms",
    "why": "The Dataset's page",
    "catalog list": "The page Browse",
    "glossary": "The page Glossary",
    "queries": "The page SPARQL",
    "documents": "The page /documents",
    "process list": "The page Processes",
    "lineage --failed": "The page Lineage",
    "query workflow-runs": "The saved query workflow-runs",
    "token list": "The page Admin",
    "session list": "The page Admin",
    "trigger list": "The page Admin",
    "subscriber list": "The page Admin",
}
"""The page that shows what each command lists."""
_LISTING = re.compile(rf"`kg ({'|'.join(_PAGES)})`(?= (?:lists|shows|says) )")


def sentence(message: str) -> str:
    """Capitalise a message that opens with a word of ours. Any other opening may be a name, whose case matters."""
    return message[0].upper() + message[1:] if _OPENING.match(message) else message


def remedy(error: KgError) -> str:
    """Return the remedy for someone at a browser. A broken store, though, is mended at the command line."""
    if error.page_remedy or isinstance(error, StoreError):
        return error.page_remedy or error.remedy
    clauses = _CLAUSE_END.split(_LISTING.sub(lambda found: _PAGES[found[1]], _ASIDE.sub("", error.remedy)))
    kept = " ".join(clause for clause in clauses if not _COMMAND_LINE.search(clause))
    return re.sub(r";$", ".", kept)


def command(folder: StoreFolder, caller: Caller, words: str) -> str:
    """Complete a `kg` command so that it reaches this store. Only an administrator is told where that lies."""
    where = ["--store", str(folder.path)] if caller.admin else ["--url", request.url_root.rstrip("/")]
    return f"kg {words} {shlex.join(where)}"
