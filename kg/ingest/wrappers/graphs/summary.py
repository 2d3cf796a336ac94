"""Count the triples, classes and properties in a stream of quads, in bounded memory. No value is kept."""

from collections import Counter
from collections.abc import Iterable

from pyoxigraph import DefaultGraph, NamedNode, Quad

from kg.model.reading import GraphSummary, Reading, Remark

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
BASE = "file:///"
"""Resolves relative IRIs. A term that is named by a place on disk is counted, but not listed."""
REMEMBERED = 1_000_000
"""How many triples are remembered by their hashes, so that a repeated one counts once."""
COUNTED_TERMS = 20_000
LISTED_CLASSES, LISTED_PROPERTIES, LISTED_VOCABULARIES = 100, 200, 50
_LONGEST_IRI = 500


class _Tally:
    """Counts the uses of the first so many terms."""

    def __init__(self) -> None:
        self.uses: Counter[str] = Counter()
        self.is_whole = True

    def add(self, iri: str) -> None:
        if iri in self.uses or (len(self.uses) < COUNTED_TERMS and len(iri) <= _LONGEST_IRI):
            self.uses[iri] += 1
        else:
            self.is_whole = False

    def ranked(self) -> list[tuple[str, int]]:
        return _ranked(Counter({iri: count for iri, count in self.uses.items() if _is_listable(iri)}))


def summarize(quads: Iterable[Quad]) -> tuple[Reading, bool]:
    """Make the Reading of an RDF file, but for its format, and tell whether it has named graphs."""
    classes, properties = _Tally(), _Tally()
    seen: set[int] = set()
    triples, has_graphs, is_a = 0, False, RDF + "type"
    for quad in quads:
        if (key := hash(quad)) in seen:
            continue
        if has_room := triples < REMEMBERED:
            seen.add(key)
        triples += 1
        properties.add(predicate := quad.predicate.value)
        has_graphs = has_graphs or not isinstance(quad.graph_name, DefaultGraph)
        # An entity counts once, in however many graphs it has the class.
        if predicate == is_a and isinstance(kind := quad.object, NamedNode):
            if (key := hash((quad.subject, kind))) not in seen:
                classes.add(kind.value)
            if has_room:
                seen.add(key)
    reading = _described(triples, classes, properties)
    if triples > REMEMBERED:
        reading.remarks.append(Remark(f"Past the first {REMEMBERED:,} triples, one that is repeated may count again."))
    return reading, has_graphs


def _described(triples: int, classes: _Tally, properties: _Tally) -> Reading:
    kinds, links = classes.ranked(), properties.ranked()
    uses: Counter[str] = Counter()
    for iri, count in (*kinds, *links):
        if _is_listable(vocabulary := _namespace(iri).removesuffix("#")):
            uses[vocabulary] += count
    vocabularies = [iri for iri, _ in _ranked(uses)]
    graph = GraphSummary(
        triples=triples,
        class_count=len(classes.uses) if classes.is_whole else None,
        property_count=len(properties.uses) if properties.is_whole else None,
        classes=kinds[:LISTED_CLASSES],
        properties=links[:LISTED_PROPERTIES],
        vocabularies=vocabularies[:LISTED_VOCABULARIES],
    )
    reading = Reading(format="rdf", structure="semi-structured", graph=graph)
    # Search still finds the file by the names of the terms that are not listed.
    unlisted = (*kinds[LISTED_CLASSES:], *links[LISTED_PROPERTIES:])
    reading.text = " ".join(iri.removeprefix(_namespace(iri)) for iri, _ in unlisted)
    for noun, listed, found, is_whole in (
        ("classes", graph.classes, classes.uses, classes.is_whole),
        ("properties", graph.properties, properties.uses, properties.is_whole),
        ("vocabularies", graph.vocabularies, vocabularies, True),
    ):
        if len(listed) < len(found) or not is_whole:
            total = f"{'' if is_whole else 'more than '}{len(found):,}"
            reading.remarks.append(Remark(f"Of its {total} {noun}, {len(listed):,} are listed."))
    return reading


def _namespace(iri: str) -> str:
    return iri[: max(map(iri.rfind, "#/:")) + 1]


def _ranked(uses: Counter[str]) -> list[tuple[str, int]]:
    return sorted(uses.items(), key=lambda item: (-item[1], item[0]))


def _is_listable(iri: str) -> bool:
    try:
        NamedNode(iri)
    except ValueError:
        return False
    return not iri.startswith("file:")
