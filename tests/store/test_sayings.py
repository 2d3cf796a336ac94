import pytest
from pyoxigraph import Literal, NamedNode, Quad

from kg.ingest.rdf.pushed import pushed_change
from kg.model.caller import SYSTEM_CALLER
from kg.services import Services
from kg.store.graph.commit_log import Journal
from kg.store.graph.documents import Sayings

QUAD = Quad(NamedNode("urn:a"), NamedNode("urn:p"), Literal("two\nlines"))


@pytest.mark.parametrize("committed", [True, False])
def test_after_a_crash_a_document_says_what_was_committed(folder, monkeypatch, committed):
    store = Services(folder)
    with monkeypatch.context() as crashed:
        crashed.setattr(Sayings, "settle", lambda self: None)
        if not committed:
            crashed.setattr(Journal, "write", lambda *arguments: None)
            crashed.setattr("kg.commit._follow", lambda *arguments: None)
        store.writer.commit(SYSTEM_CALLER, lambda view: pushed_change(view, [QUAD], [], "notes"))
    store.close()
    store = Services(folder)
    assert store.sayings.of("notes") == ([QUAD] if committed else [])
    store.close()
