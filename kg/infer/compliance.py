"""Which Catalog each Dataset is in."""

from collections.abc import Iterator
from itertools import islice
from typing import cast

from pyoxigraph import NamedNode

from kg.model.change import Change, Claim
from kg.model.vocabulary import KG
from kg.store.catalogs import catalog_node
from kg.store.graphs import Homes
from kg.store.ranking import claim_in
from kg.store.view import View


def reassess(view: View) -> Iterator[Change]:
    """After a change to a Catalog, a batch at a time."""
    homes, quads = Homes(view.store.database), view.store.database.quads_for_pattern(None, KG.catalog, None)
    while batch := list(islice(quads, 500)):
        change = Change()
        for quad in batch:
            node = cast(NamedNode, quad.subject)
            if (claim := claim_in(quad)) and (home := catalog_node(homes.of(node))) != quad.object:
                change.remove.append(claim)
                change.add.append(Claim(claim.origin, (node, KG.catalog, home)))
        yield change
