"""Raises certified data in a search, and lowers deprecated data, wherever it stands among the hits."""

from collections import defaultdict
from typing import NamedTuple, cast

from pyoxigraph import NamedNode
from tantivy import Occur, Query

from kg.explore.stewardship import Stewards
from kg.index.text.matching import Matcher, all_of, any_of, unscored
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

_CERTIFIED, _DEPRECATED = 1.25, 0.5


class _Region(NamedTuple):
    """What lies in a Catalog under some places, but for the places within that have another status."""

    status: str | None
    catalog: str
    holes: tuple[str, ...]


def weighed_by_status(view: GraphView, matcher: Matcher, query: Query) -> Query:
    """Scale the scores of a query. The cost follows the places that have a status, and not what they hold."""
    if "status regions" not in view.memo:
        view.memo["status regions"] = _regions(view)
    if not (regions := cast(dict[_Region, list[str]], view.memo["status regions"])):
        return query

    def having(status: str) -> Query:
        inside = (
            _without(
                all_of([matcher.keyed("under", places), matcher.keyed("home", [region.catalog])]),
                matcher.keyed("under", region.holes),
            )
            for region, places in regions.items()
            if region.status == status
        )
        return unscored(any_of(inside))

    return Query.disjunction_max_query(
        [
            Query.boost_query(query, _DEPRECATED),
            _without(query, having("deprecated")),
            Query.boost_query(all_of([query, having("certified")]), _CERTIFIED),
        ]
    )


def _regions(view: GraphView) -> dict[_Region, list[str]]:
    stewards, catalogs, places = Stewards(view), view.catalogs(), set(view.subjects(KG.dataStatus))
    for whole in list(places):
        # The tables of a database are not named under it. A feed's many partitions are, and are not listed.
        first = view.quads(None, KG.partOf, whole, 1)
        if first and view.has(cast(NamedNode, first[0].subject), RDF.type, KG.Dataset):
            places.update(view.subjects(KG.partOf, whole))
    statuses, holes = {place: stewards.status(place) for place in places}, defaultdict[NamedNode, list[str]](list)
    for place, status in statuses.items():
        for around in iris.enclosing(place):
            if statuses.get(around, status) != status:
                holes[around].append(place.value)
    regions = defaultdict[_Region, list[str]](list)
    for place, status in statuses.items():
        regions[_Region(status, catalogs.of(place), tuple(holes.get(place, ())))].append(place.value)
    return regions


def _without(query: Query, other: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query), (Occur.MustNot, other)])
