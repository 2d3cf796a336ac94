"""Translates each filter twice: to a SPARQL expression on `?entity`, and to the index query that agrees with it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode
from tantivy import FieldType, Query

from kg.api.filters import ORDERED, TIMES, Filter, Search
from kg.api.ranges import time_at
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.reports import originals
from kg.explore.names import find_dataset
from kg.explore.ranges import CREATION_IN_SPARQL, facet_range
from kg.explore.related.joins import joins_of
from kg.explore.related.similar import alike, groups_of
from kg.explore.search.documents import KINDS, PLACES, TOO_FINE, local_name
from kg.explore.stewardship import Stewards
from kg.index.indexes import Indexes
from kg.index.text.matching import Matcher, all_of, any_of
from kg.model.errors import BadInput
from kg.model.notation import read_node, read_term, written
from kg.rdf import iris
from kg.rdf.locations import normalize_iri
from kg.rdf.terms import Term, bind, moment
from kg.rdf.vocabulary import DCT, KG, PREFIXES, RDF, RDFS
from kg.store.graph.facets import HOLDER_IN_SPARQL
from kg.store.graph.view import GraphView
from kg.values.words import spelling_of

_NAMED = {"type": "object-type"}
_MEASURES = {"size": KG.size, "rows": KG.rowCount, "modified": DCT.modified}
_DELETED = "(EXISTS { ?entity prov:invalidatedAtTime [] } && NOT EXISTS { ?entity kg:current [] })"
_SUPERSEDED = "EXISTS { ?entity kg:supersededBy [] }"
_STATES = {
    "present": f"(!{_DELETED} && !{_SUPERSEDED})",
    "superseded": f"(!{_DELETED} && {_SUPERSEDED})",
    "deleted": _DELETED,
}
_IN_DEFAULT = (
    " UNION { ?entity a kg:Dataset FILTER NOT EXISTS { ?entity kg:catalog [] }"
    " BIND (<urn:kg:catalog:default> AS ?end) }"
)
_OF_LINEAGE = ("from", "into", "process", "agent")
_WIDER = "(rdfs:subClassOf|rdfs:subPropertyOf|skos:broader|^skos:narrower)*"
_USED_IN_RDF = "void:classPartition/void:class|void:propertyPartition/void:property|void:vocabulary"
_WROTE = "(kg:writesTo/prov:specializationOf)?"
_UNQUOTED_RANGE = re.compile(r'"[^"]*"|(?<!\S)-?([^\s<>=:"]*) ?:?([<>]=? ?\d\S*|[=:]\d[^\s.]*\.\.\S*)')
_LATEST = moment(datetime.max.replace(tzinfo=UTC))
_ALL_DOMAINS = "The facet `domain` of a search lists those that are in use."
_FIRST_MEASURED = 200
_MOST_NAMESAKES = 200
_NAMEABLE = (KG.Area, KG.Project, KG.ObjectType, KG.Catalog, KG.Domain, KG.Source, KG.OperationType, KG.Agent)


class CompiledFilter(NamedTuple):
    sparql: str
    query: Query


def filters_of(search: Search) -> list[Filter]:
    """Return a search's filters, with the default one that leaves out deleted Datasets and older copies."""
    return [*search.filters, *([Filter("is", states)] if (states := default_states(search)) else [])]


def default_states(search: Search) -> tuple[str, ...]:
    """Return the states that a search finds if it names none. Lineage is of the very copy that a run read or wrote."""
    asked = [(value, each.negated) for each in search.filters if each.field == "is" for value in each.values]
    if any(value == "present" if negated else value in _STATES for value, negated in asked):
        return ()
    is_lineage = any(each.field in _OF_LINEAGE and not each.negated for each in search.filters)
    return ("present", "superseded") if is_lineage else ("present",)


def as_sparql(view: GraphView, indexes: Indexes, matcher: Matcher, search: Search, scored: bool = True) -> str:
    compiler = FilterCompiler(view, indexes, matcher)
    lines = [
        f"VALUES ?class {{ {written(*KINDS.values())} }}",
        "?entity a ?class .",
        *(f"FILTER NOT EXISTS {{ ?entity a {written(kind)} }}" for kind in TOO_FINE),
    ]
    if scope := compiler.scope(search):
        lines.append(f"FILTER ({scope.sparql})")
    for each in filters_of(search):
        lines.append(f"FILTER ({'!' * each.negated}({compiler.of(each).sparql}))")
    if search.words:
        lines += [bind("BIND (kg:textScore(?entity, $words) AS ?score)", words=Literal(search.words))]
        lines += ["FILTER (?score > 0)"]
    score, order = (" ?score", "DESC(?score) ") if search.words and scored else ("", "")
    return f"SELECT DISTINCT ?entity{score} WHERE {{\n  " + "\n  ".join(lines) + f"\n}}\nORDER BY {order}?entity\n"


class FilterCompiler:
    def __init__(self, view: GraphView, indexes: Indexes, matcher: Matcher) -> None:
        self._view, self._indexes, self._matcher = view, indexes, matcher

    def of(self, asked: Filter) -> CompiledFilter:
        """Translate a filter, without its negation."""
        each = [self._one(asked, value) for value in asked.values]
        return CompiledFilter(" || ".join(one.sparql for one in each), any_of(one.query for one in each))

    def scope(self, search: Search) -> CompiledFilter | None:
        """Leave out the Data Units that a search does not ask for, since a feed has thousands that share its words."""
        self._refuse_stray_range(search)
        asked = [each for each in search.filters if not each.negated]
        if any(each.field in ("kind", "created") for each in asked) or not self._view.has(None, RDF.type, KG.DataUnit):
            return None
        facets = (value for each in asked if each.field == "facet" for value in each.values)
        keys = [found.key if (found := facet_range(self._view, each)) else each.partition("=")[0] for each in facets]
        others = self._matcher.keyed("kind", KINDS.keys() - {"unit"})
        if search.words and not self._matcher.count(all_of([self._matcher.matching(search.words), others])):
            return None
        own = "EXISTS { ?entity kg:partOf* ?unit . ?unit a kg:DataUnit ; kg:facet/kg:key $key }"
        sparql = " || ".join(["?class != kg:DataUnit", *(bind(own, key=Literal(key)) for key in keys)])
        return CompiledFilter(sparql, any_of([others, self._matcher.keyed("unit_facet", keys)]))

    def _refuse_stray_range(self, search: Search) -> None:
        """Raise for a range that would be taken for words, since it has spaces or lacks `facet:`."""
        bare = [value for each in search.filters if each.field == "facet" for value in each.values if "=" not in value]
        for found in _UNQUOTED_RANGE.finditer(search.words):
            key = found[1] or (bare[-1] if bare else "")
            if found[2] and (key in ORDERED or (key and self._view.has(None, KG.key, Literal(key)))):
                rest = found[2].replace(" ", "")
                signed = rest if rest[0] in "<>" else (":" if key in ORDERED else "=") + rest[1:]
                remedy = f"Write {'facet:' * (key not in ORDERED)}{key}{signed}, or quote it to search for the words."
                raise BadInput(f"cannot understand the range {found[0].strip()!r}", remedy)

    def _one(self, asked: Filter, value: str) -> CompiledFilter:
        match field := asked.field:
            case "kind":
                return self._keyed(field, [value], "?entity a $kind", kind=KINDS[value])
            case "is":
                return self._state(value)
            case "name":
                return self._name(value.lower())
            case "area" | "project" | "type" | "catalog":
                places = self._named(value, iris.named(_NAMED.get(field, field), value))
                pattern = _or_of_collection(written(PLACES[field]), "?end") + _IN_DEFAULT * (field == "catalog")
                pattern += f" FILTER ({_among('?end', places)})"
                return CompiledFilter(f"EXISTS {{ {pattern} }}", self._matcher.keyed(field, [p.value for p in places]))
            case "format" | "keyword" | "column" | "word":
                return self._word(value) if field == "word" else self._text(field, value.lower())
            case "size" | "rows" | "modified" | "created":
                return self._range(field, *asked.bounds(value))
            case "facet":
                return self._facet(value)
            case "under":
                return self._under(value)
            case "domain":
                domains = self._domains(value)
                return self._linked(field, "kg:column?/kg:domain", domains, domains)
            case "term":
                return self._term(value)
            case "from" | "into":
                return self._lineage(value, up=field == "into")
            case "process" | "agent":
                link = "kg:operationType/kg:partOf*" if field == "process" else "prov:wasAssociatedWith"
                pattern = f"VALUES ?named {{ $named }} ?run {link} ?named ; a kg:Operation . ?run {_WROTE} ?entity"
                return self._found(pattern, named=self._named(value))
            case "like" | "joins" | "group" | "owner" | "status":
                return self._listed(self._worked_out(field, value))

    def _worked_out(self, field: str, value: str) -> Iterable[NamedNode]:
        if field == "owner":
            return Stewards(self._view).owned_by(self._indexes.paths, value)
        if field == "status":
            return Stewards(self._view).with_status(self._indexes.paths, value)
        return map(NamedNode, self._measured(field, find_dataset(self._view, value)))

    def _keyed(self, name: str, keys: Iterable[str], pattern: str, /, **values: Term) -> CompiledFilter:
        return CompiledFilter(bind(f"EXISTS {{ {pattern} }}", **values), self._matcher.keyed(name, keys))

    def _linked(self, name: str, path: str, ends: list[NamedNode], keys: Iterable[NamedNode]) -> CompiledFilter:
        sparql = f"EXISTS {{ ?entity {path} ?end FILTER ({_among('?end', ends)}) }}"
        return CompiledFilter(sparql, self._matcher.keyed(name, [node.value for node in keys]))

    def _found(self, pattern: str, **values: Term | list[NamedNode]) -> CompiledFilter:
        """Evaluate a pattern on the graph and not the index, since links may cross Catalogs."""
        rows = self._view.select(f"SELECT DISTINCT ?entity {{ {pattern} }}", **values)
        inner = bind(pattern.replace("?entity", "?found"), **values)
        sparql = f"EXISTS {{ {inner} FILTER (sameTerm(?found, ?entity)) }}"
        return CompiledFilter(sparql, self._matcher.having("iri", [row[0].value for row in rows]))

    def _named(self, name: str, *minted: NamedNode) -> list[NamedNode]:
        """Find the nodes that a name may mean: by IRI, prefixed name or label."""
        found = {*minted, *(node for tag in (None, "en") for node in self._labelled(Literal(name, language=tag)))}
        with suppress(BadInput):
            found.add(read_node(name))
        return sorted(found, key=str)

    def _labelled(self, label: Literal) -> list[NamedNode]:
        """Find the nodes with a label, except columns: a label that every table has would mean reading them all."""
        some = [quad.subject for quad in self._view.quads(None, RDFS.label, label, _MOST_NAMESAKES)]
        if len(some) == _MOST_NAMESAKES:
            typed = (node for kind in _NAMEABLE for node in self._view.subjects(RDF.type, kind))
            some += [node for node in typed if self._view.has(node, RDFS.label, label)]
        return [node for node in some if isinstance(node, NamedNode) and "column=" not in node.value]

    def _domains(self, name: str) -> list[NamedNode]:
        """Find a Domain by its IRI, or by its name or label however that is spelt."""
        view = self._view
        known = {each: (local_name(each.value), view.label(each)) for each in view.subjects(RDF.type, KG.Domain)}
        found = {each for each, names in known.items() if spelling_of(name) in map(spelling_of, names)}
        named = self._named(name, NamedNode(PREFIXES["domain"] + quote(name, safe="")))
        if not (found := found | {each for each in named if each in known or view.has(None, KG.domain, each)}):
            near = get_close_matches(name.lower(), [names[0] for names in known.values()], 1)
            raise BadInput(f"there is no Domain {name!r}", f"Write domain:{near[0]}." if near else _ALL_DOMAINS)
        return sorted(found, key=str)

    def _state(self, state: str) -> CompiledFilter:
        if state == "canonical":
            return self._listed(originals(self._view))
        return CompiledFilter(_STATES[state], self._matcher.keyed("is", [state]))

    def _text(self, field: str, text: str) -> CompiledFilter:
        test, query = bind("LCASE(STR(?held)) = $text", text=Literal(text)), self._matcher.keyed(field, [text])
        if field == "format":
            return CompiledFilter(_of_version(KG.format, test), query)
        path = "kg:column?/dcat:keyword" if field == "keyword" else "kg:column/rdfs:label"
        return CompiledFilter(f"EXISTS {{ ?entity {path} ?held FILTER ({test}) }}", query)

    def _word(self, value: str) -> CompiledFilter:
        text = f'"{value}"' if " " in value else value
        sparql = bind("kg:textScore(?entity, $words) > 0", words=Literal(text))
        return CompiledFilter(sparql, self._matcher.matching(text))

    def _name(self, part: str) -> CompiledFilter:
        pattern = "?entity rdfs:label ?name FILTER (CONTAINS(LCASE(STR(?name)), $part))"
        spelt = "".join(f"\\x{{{ord(letter):x}}}" for letter in part)
        try:
            query = Query.regex_query(self._matcher.schema, "label", f"(?s:.*){spelt}(?s:.*)")
        except ValueError:  # too long for an automaton
            return self._found(pattern, part=Literal(part))
        return CompiledFilter(bind(f"EXISTS {{ {pattern} }}", part=Literal(part)), query)

    def _facet(self, text: str) -> CompiledFilter:
        """Translate a key, a value or a range. A range stands for those of the Facet's values that lie in it."""
        matcher = self._matcher
        if not (asked := facet_range(self._view, text)):
            key, sign, wanted = text.partition("=")
            test = bind("STR(?value) = $value", value=Literal(wanted)) if sign else "true"
            return CompiledFilter(_of_facet(key, test), matcher.keyed("facet" if sign else "facet_key", [text]))
        prefix = f"facet={asked.key}="
        counts = matcher.searcher.terms_with_prefix("key", prefix, matcher.visible)
        values = sorted(term.removeprefix(prefix) for term, count in counts if count)
        asked.require_comparable(values)
        values = [value for value in values if asked.holds(value)]
        sparql = _of_facet(asked.key, _among("STR(?value)", map(Literal, values)))
        return CompiledFilter(sparql, matcher.keyed("facet", [f"{asked.key}={value}" for value in values]))

    def _range(self, field: str, least: int | None, beyond: int | None) -> CompiledFilter:
        bounds = {
            sign: moment(time_at(bound)) if field in TIMES else Literal(bound)
            for sign, bound in ((">=", least), ("<", beyond))
            if bound is not None
        }
        if field == "created":
            before = f"EXISTS {{ {CREATION_IN_SPARQL} }}"
            sparql = bind(before, bound=bounds.get("<", _LATEST))
            sparql += bind(f" && NOT {before}", bound=bounds[">="]) if ">=" in bounds else ""
        else:
            tests = " && ".join(bind(f"?held {sign} $bound", bound=bound) for sign, bound in bounds.items())
            of_unit = f"EXISTS {{ ?entity a kg:DataUnit ; {written(_MEASURES[field])} ?held FILTER ({tests}) }}"
            sparql = f"{_of_version(_MEASURES[field], tests)} || {of_unit}"
        most = None if beyond is None else beyond - 1
        return CompiledFilter(sparql, Query.range_query(self._matcher.schema, field, FieldType.Integer, least, most))

    def _under(self, folder: str) -> CompiledFilter:
        located = folder.startswith("/") or "://" in folder
        place = (
            normalize_iri(f"file://{folder.replace('%', '%25')}" if folder[0] == "/" else folder) if located else folder
        )
        place = self._view.forwarding().iri(place.removeprefix("./").removesuffix("/"))
        test = 'STRSTARTS(CONCAT(STR(?place), "/"), $folder) || STRSTARTS(STR(?place), $file)'
        by_path = f"EXISTS {{ {_or_of_collection('kg:path', '?place')} FILTER ({test}) }}"
        ends = {"folder": Literal(place + "/"), "file": Literal(place + "#")}
        sparql = test.replace("?place", "?entity") if located else by_path
        return CompiledFilter(bind(sparql, **ends), self._matcher.keyed("under", [place]))

    def _term(self, name: str) -> CompiledFilter:
        terms = self._named(name, *(NamedNode(concept.iri) for concept in self._matcher.concepts_named(name)))
        terms += [NamedNode(other) for term in terms for other in _other_spellings(term.value)]
        if ":" in name and not any(map(self._view.mentions, terms)):
            read_term(name)
        below = (self._view.select(f"SELECT ?term {{ ?term {_WIDER} $term }}", term=term) for term in terms)
        narrower = {row[0] for rows in below for row in rows if isinstance(row[0], NamedNode)}
        return self._linked("term", f"(kg:column?/kg:term|{_USED_IN_RDF})/{_WIDER}", terms, {*terms, *narrower})

    def _lineage(self, name: str, up: bool) -> CompiledFilter:
        sources = [node for node in self._named(name) if self._view.has(node, None, KG.Source)]
        start = sources[0] if sources else find_dataset(self._view, name)
        return self._listed(DatasetLinks(self._view).reachable([start], up))

    def _listed(self, nodes: Iterable[NamedNode]) -> CompiledFilter:
        found = sorted(nodes, key=str)
        return CompiledFilter(_among("?entity", found), self._matcher.having("iri", [node.value for node in found]))

    def _measured(self, field: str, dataset: NamedNode) -> set[str]:
        if field != "group":
            best, limit = joins_of if field == "joins" else alike, _FIRST_MEASURED
            # More are asked for until some are missing, so that the cost follows the answer and not the store.
            while len(found := best(self._view, self._indexes, dataset, limit)) == limit:
                limit *= 8
            return {each.iri for each in found}
        groups = groups_of(self._view, self._indexes)
        return {dataset.value, *(iri for iri, group in groups.items() if group == groups.get(dataset.value))}


def _other_spellings(iri: str) -> set[str]:
    """VoID names a vocabulary without its last `#`, and files use schema.org under both its schemes."""
    return {iri.removesuffix("#"), iri.replace(PREFIXES["schema"], "http://schema.org/")} - {iri}


def _of_facet(key: str, test: str) -> str:
    """Test the `?value` of a Facet of `?entity`, or of one of its columns."""
    patterns = (HOLDER_IN_SPARQL.replace("\n", " "), "?entity kg:column/kg:facet [ kg:key $key ; kg:value ?value ]")
    return " || ".join(f"EXISTS {{ {bind(pattern, key=Literal(key))} FILTER ({test}) }}" for pattern in patterns)


def _of_version(link: NamedNode, test: str) -> str:
    """Test what is `?held` by the current version or, where a run wrote that and did not say, by the last crawl."""
    held = f"{written(link)} ?held FILTER ({test})"
    unread = (
        f"?entity kg:path [] ; kg:current ?now FILTER NOT EXISTS {{ ?now kg:storage|kg:format|{written(link)} [] }}"
    )
    crawled = (
        "?entity kg:current/kg:isVersionOf+ ?read . ?read kg:storage [] ;"
        f" {held} FILTER NOT EXISTS {{ ?later kg:isVersionOf+ ?read ; kg:storage [] }}"
    )
    return f"EXISTS {{ ?entity kg:current/{held} }} || (EXISTS {{ {unread} }} && EXISTS {{ {crawled} }})"


def _or_of_collection(link: str, end: str) -> str:
    return f"{{ ?entity {link} {end} }} UNION {{ ?entity a kg:DataUnit ; kg:partOf+/{link} {end} }}"


def _among(variable: str, nodes: Iterable[Term]) -> str:
    return f"{variable} IN ({', '.join(bind('$node', node=node) for node in nodes)})"
