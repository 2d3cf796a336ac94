"""Where things with no location live. Each is anchored to a location, and belongs to whichever Catalog has that.

An anchor lies in the system graph, under a hash and as a literal, so that it is no statement about either end.
"""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import QuadSource
from kg.model.graphs import SYSTEM
from kg.rdf import iris
from kg.rdf.iris import whole_of
from kg.rdf.vocabulary import KG, PROV, RDF

BELONGS_TO = (PROV.specializationOf, NamedNode(RDF.IRI + "subject"))
"""An Object lives with its Dataset, and the properties of a relationship with its source."""
OUTPUTS = (KG.output, KG.writesTo, NamedNode(PROV.IRI + "generated"), *BELONGS_TO)
INPUTS = (KG.input, KG.readsFrom, NamedNode(PROV.IRI + "used"))
FOLLOWERS = (KG.operationType, KG.step)
"""What an Operation takes along."""
WORK = frozenset((KG.Operation, KG.OperationType, NamedNode(PROV.IRI + "Activity")))
_ANCHORED = WORK | {KG.Object, NamedNode(RDF.IRI + "Statement")}
_ANCHOR = NamedNode("urn:kg:system:anchor")
_LOCATION = re.compile(r"(?!https?:)[^/]+://|urn:openlineage:")
_RUNS_ASKED = 20


class Anchor(NamedTuple):
    place: str
    firm: bool
    """An anchor that is not firm gives way to the first output."""


def is_location(node: NamedNode) -> bool:
    return _LOCATION.match(node.value) is not None


def anchor_quad(node: NamedNode, anchor: Anchor) -> Quad:
    return Quad(_key(node), _ANCHOR, Literal(f"{'firm' if anchor.firm else 'loose'} {anchor.place}"), SYSTEM)


def stored_anchor(database: QuadSource, node: NamedNode) -> Anchor | None:
    for quad in database.match(_key(node), _ANCHOR, None, SYSTEM):
        hold, _, place = cast(Literal, quad.object).value.partition(" ")
        return Anchor(place, hold == "firm")
    return None


def implied_anchor(database: QuadSource, node: NamedNode) -> Anchor | None:
    """For what was recorded before the store had any Catalog, and with it any anchors."""
    kinds = set(linked(database, node, RDF.type))
    if KG.Step in kinds:
        kin = list(_referrers(database, KG.step, node))
        kin += [run for kind in kin for run in _referrers(database, KG.operationType, kind)]
    elif kinds & _ANCHORED:
        kin = [node, *_referrers(database, KG.operationType, node)]
    else:
        return None
    for links, firm in ((OUTPUTS, True), (INPUTS, False)):
        for each in kin:
            if ends := linked(database, each, *links):
                versions_of = linked(database, ends[0], PROV.specializationOf)
                return Anchor(whole_of((versions_of or ends)[0]).value, firm)
    return None


def linked(database: QuadSource, node: NamedNode, *links: NamedNode) -> list[NamedNode]:
    values = (quad.object for link in links for quad in database.match(node, link, None))
    return sorted((value for value in values if isinstance(value, NamedNode)), key=str)


def _referrers(database: QuadSource, link: NamedNode, node: NamedNode) -> Iterator[NamedNode]:
    return (cast(NamedNode, quad.subject) for quad in islice(database.match(None, link, node), _RUNS_ASKED))


def _key(node: NamedNode) -> NamedNode:
    return iris.named("system", hashlib.blake2b(node.value.encode(), digest_size=16).hexdigest())
