"""Takes the queries, rules, shapes and domains of a project's folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

from flask import request

from kg.admin.projects import Edits, check_places, compare, contents_after, write_files
from kg.api.projects import ProjectFiles, SavedFiles
from kg.api.saved import SavedQuery
from kg.endpoint.routes.sparql import checked_query
from kg.endpoint.routing import Call, Routes
from kg.explore.saved.library import Library
from kg.infer.reasoner.loader import applied_rules, rule_in
from kg.model.errors import BadInput, Forbidden, InferenceFailed, KgError, TooLarge
from kg.store.extensions import kind_of
from kg.validate.sources import check_shapes
from kg.values.encodings import detect_encoding

routes = Routes()
_MOST_FILES = 1000


@routes.add("POST", "/api/project", "write")
def save_project(call: Call, body: ProjectFiles, dry_run: bool = False) -> SavedFiles:
    """Check a project's files, and store them only if all are sound. Any but queries need an administrator."""
    services, folder, most_mb = call.services, call.services.folder, call.services.settings().push.max_mb
    if len(body.files) > _MOST_FILES or (request.content_length or 0) > most_mb << 20:
        raise TooLarge(f"over {_MOST_FILES:,} files or {most_mb} MB were sent", "Save fewer at a time.")
    compared = compare(folder, body)
    edits = {file.name: body.files.get(file.name) for file in compared if file.change != "unchanged"}
    queries = {PurePosixPath(name).stem: content for name, content in edits.items() if kind_of(name) == "queries"}
    others = {name: content for name, content in edits.items() if kind_of(name) != "queries"}
    if not call.caller.admin and (others or set(body.delete) - {"queries"}):
        remedy = "Nothing was saved. Use an administrator's token, or `--only queries`."
        raise Forbidden("only an administrator may change rules, shapes and domains", remedy)
    check_places(folder, edits)
    library, faults = Library(folder), list[str]()
    for name in queries:
        with _noting(faults, f"queries/{name}.rq: "):
            library.check(name, call.caller, replace=True)
    sound = list(_sound_queries(call, queries, faults))
    _check_rules(call, others, faults)
    with services.writer.lock:
        _check_together(call, others, faults)
        if faults:
            raise BadInput("\n".join(faults), "Nothing was saved.")
        if dry_run:
            return SavedFiles(compared)
        write_files(folder, others)
        for query in sound:
            library.save(query, call.caller, replace=True)
        for name in (name for name, content in queries.items() if content is None):
            library.delete(name, call.caller)
        services.writer.catch_up()
    with suppress(KgError):  # a faulty file that was there before is for the next crawl to report
        services.domain_files.load()
    problems = {rule.name: rule.problem for rule in applied_rules(services.view()).users if call.caller.admin}
    for file in compared:
        file.problem = problems.get(file.name)
    return SavedFiles(compared)


def _sound_queries(call: Call, queries: Edits, faults: list[str]) -> Iterator[SavedQuery]:
    for name, content in queries.items():
        if content is not None:
            with _noting(faults, f"queries/{name}.rq: "):
                yield checked_query(call, name, content.decode(detect_encoding(content)))


def _check_rules(call: Call, edits: Edits, faults: list[str]) -> None:
    rules = (rule_in(name, text) for name, text in edits.items() if text is not None and kind_of(name) == "rules")
    faults += [f"{rule.name}: {rule.problem}" for rule in map(call.services.reasoner.checked, rules) if rule.problem]


def _check_together(call: Call, edits: Edits, faults: list[str]) -> None:
    """Check shapes and Domains along with the files that stay, since one may refer to another."""
    for kind, check in (("shapes", check_shapes), ("domains", call.services.domain_files.check)):
        if kind in map(kind_of, edits):
            with _noting(faults):
                check(contents_after(call.services.folder, kind, edits))


@contextmanager
def _noting(faults: list[str], prefix: str = "") -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        faults.append(f"{prefix}it is not UTF-8 text. Save it as UTF-8.")
    except (BadInput, InferenceFailed) as error:
        faults.append(f"{prefix}{error.cause}. {error.remedy}".strip())
