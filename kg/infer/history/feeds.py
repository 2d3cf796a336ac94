"""Makes lineage that names a part file, a partition or a wildcard count for the feed, whichever was known first."""

from collections.abc import Iterator
from functools import cache, partial
from operator import itemgetter

from pyoxigraph import NamedNode

from kg.index.paths import PathIndex
from kg.model.change import Change, Claim, Origin
from kg.rdf.globs import has_wildcard
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.catalogs.resolver import is_location
from kg.store.graph.feeds import feeds_at
from kg.store.graph.view import GraphView

COLUMN_LINKS = (KG.upstreamColumn, KG.influencedBy, KG.copies, KG.summarises)
BETWEEN_DATA = (KG.upstream, PROV.wasDerivedFrom, *COLUMN_LINKS)
TO_DATA = (KG.input, KG.output, PROV.used, PROV.generated)
_LINKS = frozenset((*BETWEEN_DATA, *TO_DATA))


def name_feeds(view: GraphView, change: Change) -> None:
    """Put feeds in the place of their parts in the lineage that a Change pushes."""
    if Origin.PUSHED not in map(itemgetter(0), change.add) or _LINKS.isdisjoint(c.statement[1] for c in change.add):
        return
    meant, claims = cache(partial(_meant_by, view)), list[Claim]()
    for claim in change.add:
        subject, link, value = claim.statement
        if link not in _LINKS or claim.origin != Origin.PUSHED or not isinstance(value, NamedNode):
            claims.append(claim)
            continue
        subjects, values = meant(subject) if link in BETWEEN_DATA else [subject], meant(value)
        if (subjects, values) == ([subject], [value]):
            claims.append(claim)
            continue
        copies = [(one, link, other) for one in subjects for other in values if one != other]
        claims += [Claim(Origin.PUSHED, copy) for copy in copies]
        change.copied += [(claim.statement, copy) for copy in copies]
        if link == KG.output and not is_whole(value):
            change.appends += [(subject, feed) for feed in values]
    change.add = list(dict.fromkeys(claims))


def is_whole(location: NamedNode) -> bool:
    """Tell whether a location within a feed is a wildcard that picks no partition, as `*/*.csv` is."""
    text = decoded(location.value)
    names = text.split("/")
    picked = names[next((at for at, name in enumerate(names) if has_wildcard(name) or "=" in name), -1) - 1 :]
    return (
        has_wildcard(text)
        and not any(map(str.isdigit, "".join(picked)))
        and not any("=" in name and not has_wildcard(name) for name in picked)
    )


def parts_named_early(
    before: GraphView, after: GraphView, feeds: set[NamedNode], paths: PathIndex
) -> Iterator[tuple[NamedNode, list[NamedNode]]]:
    """Yield the Datasets that only runs have told of, and that a crawl now finds to be parts, each with its feeds."""
    folders = {folder.value for feed in feeds for folder in after.nodes(feed, KG.folder)}
    for node in dict.fromkeys(node for folder in sorted(folders) for node in paths.under(folder)):
        is_mentioned = before.has(node, RDF.type, KG.Dataset) and not before.has(node, KG.path)
        if is_mentioned and not after.has(node, KG.path) and (found := feeds_at(after, node)):
            yield node, found


def _meant_by(view: GraphView, node: NamedNode) -> list[NamedNode]:
    place, mark, fragment = node.value.partition("#")
    if not is_location(node) or (mark and not fragment.startswith("column=")):
        return [node]
    return [NamedNode(feed.value + mark + fragment) for feed in feeds_at(view, NamedNode(place))] or [node]
