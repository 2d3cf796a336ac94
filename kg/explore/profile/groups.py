"""Groups Datasets and profiles a group. Those that are kept in the graph are `kg.infer.measures.groupings`'s."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

from pyoxigraph import Literal, NamedNode

from kg.api.profile import Grouping, Groupings, GroupMember, GroupProfile, Trait
from kg.explore.names import path_of
from kg.infer.measures.groupings import grouped_properties
from kg.model.errors import NotFound
from kg.rdf.terms import Term, short, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, OWL, PROV, RDF, RDFS, SKOS
from kg.store.graph.facets import nearest_facets
from kg.store.graph.view import GraphView

_EQUIVALENCES = (SKOS.exactMatch, OWL.sameAs, OWL.equivalentClass, OWL.equivalentProperty)
_LABELS = (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel)

Values = dict[NamedNode, set[Term]]
_COMPARED = 1000
_LISTED = 20


def present_datasets(view: GraphView) -> set[NamedNode]:
    return set(view.subjects(RDF.type, KG.Dataset)) - _values(view, [PROV.invalidatedAtTime, KG.supersededBy]).keys()


def members_of(view: GraphView, by: str, value: str) -> tuple[str, set[NamedNode]]:
    """Return one group's name and Datasets. By `grouping` it is a stored Grouping, named by its label or IRI."""
    datasets = present_datasets(view)
    groups: dict[Term, set[NamedNode]] = defaultdict(set)
    if by == "grouping":
        for node in view.subjects(RDF.type, KG.Grouping):
            groups[node] = datasets.intersection(view.nodes(node, KG.member))
        names = {each: [view.label(each), each.value] for each in groups if isinstance(each, NamedNode)}.items()
        spellings: dict[Term, list[str]] = dict(names)
    else:
        values, thesaurus = _grouped(view, by, datasets)
        for dataset in datasets & values.keys():
            for each in values[dataset]:
                groups[each].add(dataset)
        spellings = {}
        for each in list(groups):
            groups[meaning := thesaurus.meaning(each)] |= groups[each]
            spellings.setdefault(meaning, [thesaurus.name(meaning)]).extend((_text(view, each), each.value))
    for fold in (str, str.casefold):
        if found := [each for each in spellings if fold(value) in map(fold, spellings[each])]:
            return spellings[found[0]][0], set().union(*(groups[each] for each in found))
    known = sorted({names[0] for names in spellings.values()})
    remedy = f"Choose from: {', '.join(known[:20])}." if known else "`kg group BY` lists the groups by a property."
    raise NotFound(f"no group by {by} is called {value!r}", remedy)


def _grouped(view: GraphView, by: str, datasets: set[NamedNode]) -> tuple[Values, "_Thesaurus"]:
    properties = grouped_properties(view, by)
    values = _by_property(view, properties) if properties else _by_facet(view, by.removeprefix("facet:"), datasets)
    return values, _Thesaurus(view, labels=DCAT.keyword in properties or not properties)


def group_datasets(view: GraphView, by: str, limit: int, members: int) -> Groupings:
    datasets = present_datasets(view)
    values, thesaurus = _grouped(view, by, datasets)
    groups: dict[Term, set[NamedNode]] = defaultdict(set)
    spellings: dict[Term, set[Term]] = defaultdict(set)
    for dataset in datasets & values.keys():
        for value in values[dataset]:
            groups[meaning := thesaurus.meaning(value)].add(dataset)
            spellings[meaning].add(value)
    results = []
    for meaning in sorted(groups, key=lambda meaning: (-len(groups[meaning]), meaning.value))[:limit]:
        name = thesaurus.name(meaning)
        listed = sorted(groups[meaning], key=str)[:members]
        results.append(
            Grouping(
                value=name,
                equivalents=sorted({_text(view, value) for value in spellings[meaning]} - {name}),
                size=len(groups[meaning]),
                members=[GroupMember(node.value, path_of(view, node)) for node in listed],
            )
        )
    ungrouped = sum(not values.get(dataset) for dataset in datasets)
    return Groupings(by=by, results=results, total=len(groups), ungrouped=ungrouped)


def _values(view: GraphView, properties: Iterable[NamedNode]) -> Values:
    found: Values = defaultdict(set)
    for quad in (quad for predicate in properties for quad in view.quads(None, predicate)):
        subject, _, value = statement_in(quad)
        found[subject].add(value)
    return found


def _by_property(view: GraphView, properties: Iterable[NamedNode]) -> Values:
    """Map each Dataset to its values of some properties, with those of its current Object and its columns."""
    own = _values(view, properties)
    found: Values = defaultdict(set)
    for node, values in own.items():
        for holder in (node, *view.subjects(KG.current, node), *view.subjects(KG.column, node)):
            found[holder] |= values
    return found


def _by_facet(view: GraphView, key: str, datasets: set[NamedNode]) -> Values:
    """Map each Dataset to its values of a Facet, which it may inherit from the nearest thing that contains it."""
    if not view.has(None, KG.key, Literal(key)):
        return {}
    describe = lru_cache(4096)(view.describe)
    nearest = {dataset: nearest_facets(describe, dataset).get(key, ()) for dataset in datasets}
    return {
        node: {value for facet in facets for value in describe(facet)[KG.value]} for node, facets in nearest.items()
    }


def _text(view: GraphView, value: Term) -> str:
    """Name a well-known term by its prefixed name, and anything else, such as a Project, by its label."""
    if isinstance(value, Literal):
        return value.value
    return name if (name := short(value.value)) != value.value else view.label(value)


class _Thesaurus:
    """Gives equivalent terms one meaning, which with `labels` a text shares if it is a label of theirs alone."""

    def __init__(self, view: GraphView, labels: bool) -> None:
        self._view = view
        self._equivalents: dict[NamedNode, list[NamedNode]] = {}
        self._concepts: dict[str, set[NamedNode]] = defaultdict(set)
        for concept, texts in _values(view, _LABELS if labels else ()).items():
            for text in texts:
                self._concepts[text.value.casefold()].add(concept)

    def meaning(self, value: Term) -> Term:
        if isinstance(value, NamedNode):
            return self._alike(value)[0]
        meanings = {self._alike(concept)[0] for concept in self._concepts.get(value.value.casefold(), ())}
        return meanings.pop() if len(meanings) == 1 else Literal(value.value)

    def name(self, meaning: Term) -> str:
        concepts = self._alike(meaning) if isinstance(meaning, NamedNode) else []
        labels = [label for each in concepts for label in self._view.values(each, SKOS.prefLabel)]
        plain = [label for label in labels if isinstance(label, Literal) and label.language in (None, "en")]
        return (plain or labels)[0].value if labels else _text(self._view, meaning)

    def _alike(self, term: NamedNode) -> list[NamedNode]:
        if term not in self._equivalents:
            found = [term]
            for node in found:
                for link in _EQUIVALENCES:
                    found += {*self._view.nodes(node, link), *self._view.subjects(link, node)}.difference(found)
            self._equivalents |= dict.fromkeys(found, sorted(found, key=str))
        return self._equivalents[term]


def profile_group(view: GraphView, by: str, value: str) -> GroupProfile:
    name, members = members_of(view, by, value)
    states = [view.describe(version) for member in members for version in view.nodes(member, KG.current)]
    times = sorted(time for state in states if (time := state.text(DCT.modified)))
    inside, outside = _TraitCounts(view, members), _TraitCounts(view, present_datasets(view) - members)
    listed = sorted(members, key=str)[:_LISTED]
    return GroupProfile(
        by=by,
        value=name,
        datasets=len(members),
        size=sum(state.integer(KG.size) or 0 for state in states),
        rows=sum(state.integer(KG.rowCount) or 0 for state in states),
        oldest=times[0] if times else None,
        newest=times[-1] if times else None,
        formats=_ranked(Counter(kind for state in states if (kind := state.text(KG.format)))),
        attributes=inside.traits("attributes", outside),
        domains=inside.traits("domains", outside),
        tags=inside.traits("tags", outside),
        sampled=inside.sampled or outside.sampled,
        members=[GroupMember(node.value, path_of(view, node)) for node in listed],
    )


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


class _TraitCounts:
    """How many Datasets have each trait, among all or among an even sample."""

    def __init__(self, view: GraphView, datasets: set[NamedNode]) -> None:
        chosen = sorted(datasets, key=lambda node: crc32(node.value.encode()))[:_COMPARED]
        self.size, self.sampled = len(chosen), len(chosen) < len(datasets)
        self._counts = {kind: Counter[str]() for kind in ("attributes", "domains", "tags")}
        for dataset in chosen:
            columns = view.nodes(dataset, KG.column)
            named = (column for column in columns if view.has(column, RDFS.label))
            self._counts["attributes"].update({view.label(column).lower() for column in named})
            self._counts["domains"].update({each.value for column in columns for each in view.nodes(column, KG.domain)})
            self._counts["tags"].update(
                {tag.value for by in (DCAT.keyword, KG.term) for tag in view.values(dataset, by)}
            )

    def traits(self, kind: str, rest: "_TraitCounts") -> list[Trait]:
        """Rank the traits of one kind, first those that are common here and rare elsewhere."""
        traits = [
            Trait(name, round(count / self.size, 3), round(rest._counts[kind][name] / (rest.size or 1), 3))
            for name, count in self._counts[kind].items()
        ]
        return sorted(traits, key=lambda trait: (-trait.share * (1 - trait.elsewhere), -trait.share, trait.name))[
            :_LISTED
        ]
