"""Links the processes that were pushed before their data was crawled."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from pyoxigraph import Literal, NamedNode

from kg.api.processes import EXTENSIONS
from kg.ingest.process.derivation import CODE, derive_steps
from kg.model.caller import Caller
from kg.model.change import Change, Event
from kg.model.errors import BadInput, Forbidden, InferenceFailed, Invalid
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import KG, RDFS
from kg.store.graph.view import GraphView
from kg.writer import Writer

_EVENTS = ("dataset.created", "schema.changed")


def relink_processes(writer: Writer, caller: Caller, events: Iterable[Event]) -> None:
    """Look up again the names of the processes that may mean a Dataset which is new, or has new columns.

    Only within one Catalog and with its rights alone, since the author of a process may have had no others.
    """
    view = writer.view(caller)
    if not any(view.has(None, link) for link in CODE):
        return
    resolver = view.catalogs()
    datasets = {event.subject for event in events if event.type in _EVENTS}
    waiting = {
        each for dataset in datasets for each in _naming(view, dataset) if resolver.of(each) == resolver.of(dataset)
    }
    for process in sorted(waiting, key=str):
        home = frozenset([resolver.of(process)])
        # A crawl must not fail for a process that does not fit the data.
        with suppress(BadInput, Forbidden, InferenceFailed, Invalid):
            writer.commit(Caller(caller.name, reads=home, writes=home), partial(_derived_again, process))


def _derived_again(process: NamedNode, view: GraphView) -> Change:
    change = Change()
    derive_steps(view, change, [(process, link, text) for link in CODE for text in view.values(process, link)])
    return change


def _naming(view: GraphView, dataset: NamedNode) -> Iterator[NamedNode]:
    names = {text.value for link in (KG.path, RDFS.label) for text in view.values(dataset, link)}
    names |= {name.removesuffix(extension) for name in names for extension in EXTENSIONS}
    names |= {spelt for name in names for spelt in (name.upper(), name.capitalize())}
    names |= {dataset.value, decoded(dataset.value.removeprefix("file://"))}
    for link in (KG.inputName, KG.outputName):
        for step in (step for name in names for step in view.subjects(link, Literal(name))):
            yield from view.subjects(KG.step, step)
    for link in (KG.input, KG.output):
        yield from (each for each in view.subjects(link, dataset) if any(view.has(each, text) for text in CODE))
