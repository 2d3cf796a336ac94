"""Finds every fault in a store: what breaks a shape, and where an index disagrees with the graph."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain

from kg.api.maintenance import CheckReport
from kg.index.indexes import Indexes
from kg.model.errors import Violation
from kg.model.settings import SsoSettings
from kg.rdf import iris
from kg.store.catalogs.definitions import definitions
from kg.store.graph.view import GraphView
from kg.store.state.grants import group_grants
from kg.validate.validator import Validator


def check_store(
    view: GraphView,
    validator: Validator,
    indexes: Indexes,
    lock: AbstractContextManager[object],
    limit: int | None,
    others: Iterable[Violation] = (),
) -> CheckReport:
    """Faults come before warnings, so that no number of warnings hides one. `others` are listed with them."""
    kept: dict[bool, list[Violation]] = {True: [], False: []}
    counts = {True: 0, False: 0}
    for result in chain(validator.audit(view), _index_faults(view, indexes, lock), others):
        is_fault = result.severity not in ("Warning", "Info")
        counts[is_fault] += 1
        if limit is None or counts[is_fault] <= limit:
            kept[is_fault].append(result)
    results = [result for some in kept.values() for result in sorted(some, key=lambda each: (each.focus, each.message))]
    return CheckReport(results[:limit], counts[True], counts[False])


def unknown_catalogs(view: GraphView, sso: SsoSettings | None) -> Iterator[Violation]:
    """Warn an administrator of each Catalog that a sign-on group names and that does not exist."""
    if view.caller.admin:
        known = set(definitions(view))
        for grant in group_grants(sso):
            for name in sorted(grant.catalogs - known):
                message = f"is no Catalog, so the sign-on group {grant.name!r} gets no right from it"
                message += "\ncorrect the name under [sso.groups] in kg.toml, or create the Catalog"
                yield Violation(str(iris.named("catalog", name)), message, severity="Warning", constraint="sso")


def _index_faults(view: GraphView, indexes: Indexes, lock: AbstractContextManager[object]) -> Iterator[Violation]:
    """For administrators, since the indexes span every Catalog."""
    if view.caller.admin:
        with lock:
            faults = list(indexes.check(view))
        for name, node in faults:
            message = f"is not in the index of {name} as it is in the graph\nrun:  kg check --rebuild"
            yield Violation(f"<{node}>", message, constraint="index")
