"""Compares a mirror with the graph, triple by triple. Literals count by value, since triplestores respell them."""

import math
from collections import defaultdict
from datetime import datetime
from decimal import Decimal

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.api.mirrors import GraphDifference, MirrorComparison
from kg.client.mirror.bookmark import Bookmark
from kg.client.mirror.source import MirrorSource
from kg.client.mirror.triplestore import Triplestore
from kg.client.mirror.updates import batches
from kg.rdf.terms import Term
from kg.rdf.vocabulary import XSD

_SUBJECTS_AT_ONCE = 200
_EXAMPLES = 3
_PRECISION = {XSD.IRI + "double": 1e-14, XSD.IRI + "decimal": 1e-14, XSD.IRI + "float": 1e-6}
_GEOMETRIES = {"http://www.opengis.net/ont/geosparql#wktLiteral", "http://www.openlinksw.com/schemas/virtrdf#Geometry"}
Values = dict[str, set[Term]]
"""By subject and property."""


def compare(source: MirrorSource, target: Triplestore, bookmark: Bookmark) -> MirrorComparison:
    graphs = source.scope().graphs
    found = MirrorComparison(graphs=len(graphs))
    for graph in (*graphs, *sorted(bookmark.copied.keys() - graphs)):
        difference, pattern = GraphDifference(graph=graph), f"GRAPH {NamedNode(graph)} {{ ?s ?p ?o }}"
        unseen = target.count(pattern)
        for part in source.parts(graph) if graph in graphs else ():
            by_subject = defaultdict(list)
            for triple in part:
                by_subject[triple.partition(" ")[0]].append(triple)
            for subjects in batches(by_subject, _SUBJECTS_AT_ONCE):
                ours = [triple for subject in subjects for triple in by_subject[subject]]
                theirs = list(target.triples(f"VALUES ?s {{ {' '.join(subjects)} }} {pattern}"))
                found.as_text += _count_differences(_our_values(ours), _their_values(theirs), difference)
                found.triples += len(ours)
                unseen -= len(theirs)
        difference.extra += max(unseen, 0)
        if difference.missing or difference.extra:
            found.differences.append(difference)
    return found


def is_same_value(ours: Term, theirs: Term) -> bool:
    """Allow for what triplestores keep of a value: about 15 digits of a fraction, and microseconds of a time."""
    if not (isinstance(ours, Literal) and isinstance(theirs, Literal)):
        return ours == theirs
    datatype, one, other = ours.datatype.value, ours.value, theirs.value
    if {datatype, theirs.datatype.value} <= _GEOMETRIES:
        return one.upper().replace(",", " , ").split() == other.upper().replace(",", " , ").split()
    if (ours.datatype, ours.language) != (theirs.datatype, theirs.language):
        return False
    try:
        if precision := _PRECISION.get(datatype):
            least = 1e-15 if ours.datatype == XSD.decimal else 0
            return math.isclose(float(one), float(other), rel_tol=precision, abs_tol=least)
        if ours.datatype == XSD.integer:
            return Decimal(one) == Decimal(other)
        if ours.datatype == XSD.dateTime:
            return datetime.fromisoformat(one) == datetime.fromisoformat(other)
    except (ValueError, ArithmeticError):
        pass
    return one == other or (datatype == XSD.IRI + "boolean" and (one, other) in (("true", "1"), ("false", "0")))


def _count_differences(ours: Values, theirs: Values, difference: GraphDifference) -> int:
    """Add to a graph's differences, and return how many of our typed literals are there as text."""
    as_text = 0
    for pair in sorted(ours.keys() | theirs.keys()):
        missing, extra = list[object](), theirs[pair] - ours[pair]
        for value in ours[pair] - theirs[pair]:
            if not isinstance(value, Literal):
                missing.append(value)
            elif (same := next((each for each in extra if is_same_value(value, each)), None)) is not None:
                extra.remove(same)
            elif not value.language and Literal(value.value) in extra:
                extra.remove(Literal(value.value))
                as_text += 1
            else:
                missing.append(value)
        difference.missing += len(missing)
        difference.extra += len(extra)
        examples = [f"missing {pair} {each}" for each in missing] + [f"extra {pair} {each}" for each in extra]
        difference.examples += examples[: _EXAMPLES - len(difference.examples)]
    return as_text


def _our_values(triples: list[str]) -> Values:
    values: Values = defaultdict(set)
    for quad in parse("".join(f"{triple} .\n" for triple in triples), RdfFormat.N_TRIPLES):
        if isinstance(value := quad.object, Term):
            values[f"{quad.subject} {quad.predicate}"].add(value)
    return values


def _their_values(rows: list[dict[str, Term]]) -> Values:
    values: Values = defaultdict(set)
    for row in rows:
        value = row["o"]
        if isinstance(value, Literal) and value.datatype.value in _PRECISION:
            # Virtuoso writes six digits of a double in its results, and all of them in STR.
            value = Literal(row["text"].value, datatype=value.datatype)
        values[f"{row['s']} {row['p']}"].add(value)
    return values
