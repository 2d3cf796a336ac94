"""Lists and searches the glossary's terms, and finds the columns and Datasets that carry one."""

from functools import cache

from msgspec.structs import asdict
from pyoxigraph import Literal, NamedNode

from kg.api.glossary import Carrier, GlossaryTerm, GlossaryTerms, TermLink, TermProfile
from kg.index.text.stems import stem
from kg.index.text.wording import wording_of
from kg.rdf.vocabulary import KG, SKOS
from kg.store.graph.glossary import Glossary, name_key, preferred
from kg.store.graph.view import GraphView
from kg.values import words
from kg.values.closure import closure

_BEARERS = """SELECT DISTINCT ?bearer {
    { SELECT * { ?bearer kg:term $term OPTIONAL { ?of kg:column ?bearer } BIND(COALESCE(?of, ?bearer) AS ?table) } }
    { SELECT * { ?table a kg:Dataset } }
    MINUS { ?table prov:invalidatedAtTime [] FILTER NOT EXISTS { ?table kg:current [] } }
}"""


def list_terms(view: GraphView, text: str = "", limit: int | None = None, offset: int = 0) -> GlossaryTerms:
    """List the terms by label. Given words, list those that hold them all, or else the ones that hold the most."""
    glossary = Glossary(view)
    nodes = sorted(glossary.labels, key=lambda node: (name_key(glossary.labels[node]), node.value))
    if text.strip():
        nodes = _matching(glossary, nodes, text)
    page = nodes[offset : None if limit is None else offset + limit]
    return GlossaryTerms(results=[_term(glossary, node) for node in page], total=len(nodes))


def profile_term(view: GraphView, name: str, limit: int | None = None, offset: int = 0) -> TermProfile:
    """Describe a term, with what carries it or a narrower one."""
    glossary = Glossary(view)
    node = glossary.require(name)
    carriers: dict[NamedNode, TermLink] = {}
    for term in closure([node], glossary.narrower):
        link = TermLink(term.value, glossary.label(term))
        for bearer in _bearers(view, term):
            carriers.setdefault(bearer, link)
    page = sorted(carriers, key=lambda bearer: bearer.value)[offset : None if limit is None else offset + limit]
    return TermProfile(
        **asdict(_term(glossary, node)),
        narrower=_links(glossary, glossary.narrower(node)),
        carriers=[_carrier(view, bearer, carriers[bearer]) for bearer in page],
        total=len(carriers),
    )


def _term(glossary: Glossary, node: NamedNode) -> GlossaryTerm:
    facts = glossary.view.describe(node)
    definition = preferred(facts[SKOS.definition])
    return GlossaryTerm(
        iri=node.value,
        label=glossary.labels[node],
        definition=definition.value if definition else None,
        synonyms=sorted(set(facts.texts(SKOS.altLabel)), key=lambda name: (name_key(name), name)),
        broader=_links(glossary, glossary.broader(node)),
        owner=", ".join(sorted(map(glossary.view.label, facts.nodes(KG.owner)))) or None,
        status=facts.text(KG.termStatus),
    )


def _links(glossary: Glossary, nodes: list[NamedNode]) -> list[TermLink]:
    return sorted((TermLink(node.value, glossary.label(node)) for node in nodes), key=lambda link: name_key(link.label))


def _matching(glossary: Glossary, nodes: list[NamedNode], text: str) -> list[NamedNode]:
    """Rank terms by the words that their names and definitions hold. A word in a name counts for more."""

    def held(node: NamedNode, *links: NamedNode) -> set[str]:
        texts = (each.value for link in links for each in glossary.values(link)[node] if isinstance(each, Literal))
        return {word for text in texts for chunk in text.split() for word in met_by(chunk)}

    @cache
    def met_by(chunk: str) -> list[str]:
        found = words.indexed(chunk).split()
        return [word for word in wanted if any(stem(word) == stem(each) or each.startswith(word) for each in found)]

    wanted, ranks = {word for unit in wording_of(text).units if unit.needed for word in words.parts(unit.text)}, {}
    for node in nodes:
        named = held(node, SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel)
        is_label = name_key(glossary.labels[node]) == name_key(text)
        if (anywhere := named | held(node, SKOS.definition)) or is_label:
            ranks[node] = (len(anywhere), is_label, len(named))
    full = [node for node, rank in ranks.items() if rank[0] == len(wanted)]
    return sorted(full or ranks, key=ranks.__getitem__, reverse=True)


def _bearers(view: GraphView, term: NamedNode) -> list[NamedNode]:
    """List the present Datasets and their present columns that have this very term."""
    return [bearer for (bearer,) in view.select(_BEARERS, term=term)]


def _carrier(view: GraphView, bearer: NamedNode, link: TermLink) -> Carrier:
    table = min(view.subjects(KG.column, bearer), key=str, default=bearer)
    path, column = view.text(table, KG.path) or view.label(table), view.label(bearer)
    return Carrier(dataset=table.value, path=path, column=None if table == bearer else column, term=link)
