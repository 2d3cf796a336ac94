"""Finds the Agent that a name means, or makes one, so that a team is one node however its name is typed."""

import re
from functools import cached_property

from pyoxigraph import Literal, NamedNode

from kg.model.errors import BadInput
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.glossary import name_key
from kg.store.graph.notes import agent_name
from kg.store.graph.view import GraphView

_LONGEST = 200
_WITH_CONTACT = re.compile(r"([^<>]*)<([^<>]*)>")


class Agents:
    def __init__(self, view: GraphView) -> None:
        self._view = view
        self.add: list[Statement] = []
        """What is to be pushed for the Agents that are new, and for new contacts."""
        self.remove: list[Statement] = []
        self.warnings: dict[NamedNode, str] = {}
        self._contacts: dict[NamedNode, str] = {}

    def named(self, text: str) -> NamedNode:
        """Return the Agent for `NAME`, or for `NAME <CONTACT>`, which also sets its contact. `<>` removes that."""
        name, contact = name_and_contact(text)
        if (node := self._known.get(name_key(name))) is None:
            node = self._known[name_key(name)] = iris.named("agent", name)
            self.add += [(node, RDF.type, KG.Agent), (node, RDFS.label, Literal(name))]
        if contact is not None:
            if self._contacts.setdefault(node, contact) != contact:
                raise BadInput(f"{name!r} is given two contacts: {self._contacts[node]} and {contact}", "Keep one.")
            if (old := self._view.text(node, KG.contact) or "") != contact:
                self.add += [(node, KG.contact, Literal(contact))] if contact else []
                self.remove += [(node, KG.contact, Literal(old))] if old else []
                if self._view.has(node):
                    was = f", in place of {old}" if old else ""
                    self.warnings[node] = f"all that {name} owns now has the contact {contact or '<>'}{was}"
        return node

    @cached_property
    def _known(self) -> dict[str, NamedNode]:
        agents = sorted(self._view.subjects(RDF.type, KG.Agent), key=str)
        return {name_key(agent_name(self._view, node)): node for node in agents}


def name_and_contact(text: str) -> tuple[str, str | None]:
    name, contact = " ".join(text.split()), None
    if found := _WITH_CONTACT.fullmatch(name):
        name, contact = found[1].strip() or found[2].strip(), found[2].strip()
    if not name or max(len(name), len(contact or "")) > _LONGEST:
        cause = f"the owner {text[:40]!r}... is too long" if name else "an owner's name is empty"
        raise BadInput(cause, f"Give a name and a contact 1 to {_LONGEST} characters each.")
    return name, contact
