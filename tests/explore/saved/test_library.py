import os

from rdflib.plugins.sparql.parser import parseQuery

from kg.api.saved import read_query
from kg.explore.saved.arguments import example_arguments
from kg.explore.saved.library import Library
from kg.explore.saved.tasks import Argument, bound_text
from kg.model.caller import Caller


def test_a_query_and_its_folder_are_synced_when_it_is_saved_or_deleted(folder, store, monkeypatch):
    file, synced, fsync = folder.path / "queries/mine.rq", set(), os.fsync

    def note(descriptor):
        synced.add((os.fstat(descriptor).st_ino, file.exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", note)
    library, caller = Library(folder), Caller("ann")
    library.save(read_query("mine", "ASK {}"), caller, replace=False)
    assert {(file.stat().st_ino, False), (file.parent.stat().st_ino, True), (folder.path.stat().st_ino, True)} <= synced
    synced.clear()
    library.delete("mine", caller)
    assert (file.parent.stat().st_ino, False) in synced


def test_built_in_queries_are_standard_sparql_or_say_why_not(folder):
    for query in Library(folder).all():
        text = bound_text(query.text, {name: Argument.of(term) for name, term in example_arguments(query).items()})
        if "# LATERAL" not in text:
            assert parseQuery(text), query.name
