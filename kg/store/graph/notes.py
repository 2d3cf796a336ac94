"""Reads the notes of a Dataset, a column or a folder by the names that people use, and compares their texts."""

import unicodedata
from collections.abc import Iterable

from pyoxigraph import Literal, NamedNode

from kg.model.graphs import is_stated
from kg.rdf.terms import Term, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, SCHEMA
from kg.store.graph.view import GraphView

NOTES = {
    DCT.description: "description",
    KG.owner: "owners",
    KG.dataStatus: "status",
    KG.successor: "successor",
    DCAT.keyword: "keywords",
    KG.term: "terms",
    KG.domain: "domain",
    KG.personal: "personal",
}
FACET = "facet:"
"""Starts the name of each Facet's note."""
Notes = dict[str, list[str]]
_OTHER_NAMES = (NamedNode(PREFIXES["foaf"] + "name"), SCHEMA.name)


def notes_of(view: GraphView, node: NamedNode) -> Notes:
    """Return a node's own notes, each sorted. Owners are names, and other links are IRIs.

    What is inherited or inferred is left out, but for the description that readers see.
    """
    found: dict[str, list[Term]] = {}
    for quad in view.quads(node):
        _, predicate, value = statement_in(quad)
        if predicate == DCT.description or (predicate in NOTES and is_stated(quad)):
            found.setdefault(NOTES[predicate], []).append(value)
        elif predicate == KG.facet and isinstance(value, NamedNode) and is_stated(quad):
            for key in view.values(value, KG.key):
                found.setdefault(FACET + key.value, []).extend(view.values(value, KG.value))
    notes = {name: sorted({each.value for each in values}) for name, values in found.items() if values}
    if owners := found.get("owners"):
        notes["owners"] = sorted({agent_name(view, each) for each in owners if isinstance(each, NamedNode)})
    if texts := found.get("description"):
        notes["description"] = [min(texts, key=_untagged_first).value]
    return notes


def agent_name(view: GraphView, agent: NamedNode) -> str:
    if (label := view.label(agent)) != agent.value:
        return label
    return next((name for link in _OTHER_NAMES if (name := view.text(agent, link))), label)


def comparable(texts: Iterable[str]) -> list[str]:
    """Drop what forms and spreadsheets alter in passing: order, line endings, outer spaces and Unicode's form."""
    plain = (unicodedata.normalize("NFC", "\n".join(text.strip().splitlines())) for text in texts)
    return sorted(set(filter(None, plain)))


def _untagged_first(text: Term) -> tuple[str, str]:
    return (isinstance(text, Literal) and text.language) or "", text.value
