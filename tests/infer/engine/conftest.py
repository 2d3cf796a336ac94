import pytest
from pyoxigraph import NamedNode, Quad, RdfFormat, parse

from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change, Claim, Origin
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import PREFIXES


class Lake:
    """A store that is told and asked in Turtle, where `:` is `urn:x:`."""

    def __init__(self, store):
        self.store = store

    def read(self, turtle):
        quads = parse(
            "".join(f"@prefix {p}: <{iri}> ." for p, iri in (PREFIXES | {"": "urn:x:"}).items()) + turtle + " .",
            RdfFormat.TURTLE,
        )
        return [statement_in(quad) for quad in quads]

    def commit(self, change):
        change.has_history = True  # made-up runs are to be stored as they stand
        self.store.writer.commit(SYSTEM_CALLER, lambda view: change, trusted=True)

    def add(self, turtle, origin=Origin.PUSHED):
        self.commit(Change(add=[Claim(origin, fact) for fact in self.read(turtle)]))

    def remove(self, turtle, origin=Origin.PUSHED):
        self.commit(Change(remove=[Claim(origin, fact) for fact in self.read(turtle)]))

    def load(self, turtle):
        self.commit(Change(add_quads=[Quad(*fact, NamedNode("urn:x:vocabulary")) for fact in self.read(turtle)]))

    def holds(self, turtle):
        return all(self.store.view().has(*fact) for fact in self.read(turtle))

    def lacks(self, turtle):
        return not any(self.store.view().has(*fact) for fact in self.read(turtle))

    def rule(self, name, text):
        path = self.store.folder.path / "rules" / f"{name}.rq"
        path.parent.mkdir(exist_ok=True)
        path.write_text("PREFIX : <urn:x:>\n" + text)
        return path


@pytest.fixture
def lake(store):
    return Lake(store)
