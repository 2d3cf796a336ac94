"""Lists one level of the tree of Catalogs, folders and Datasets from the index, so a large folder costs little."""

from msgspec import Struct
from pyoxigraph import NamedNode
from tantivy import Order, Query

from kg.explore.catalogs import open_definition
from kg.explore.search.hits import matcher_for
from kg.index.indexes import Indexes
from kg.index.text.entries import entry_at
from kg.index.text.matching import Matcher, all_of
from kg.store.graph.view import GraphView


class Level(Struct):
    """A page of what lies in a folder: folders first, each with the number of Datasets below it."""

    folders: list[tuple[str, int]]
    datasets: dict[NamedNode, int]
    """Each with the number of its tables, which are Datasets too."""
    total: int


def catalog_sizes(view: GraphView, indexes: Indexes) -> dict[str, int]:
    matcher, catalogs = matcher_for(view, indexes), view.catalogs()
    names = sorted(name for name in catalogs.definitions() if catalogs.is_open(view.caller, name))
    return {name: matcher.count(_datasets_of(matcher, name)) for name in names}


def level(view: GraphView, indexes: Indexes, catalog: str, folder: str, limit: int, offset: int) -> Level:
    open_definition(view, catalog)
    matcher = matcher_for(view, indexes)
    searcher, within, prefix = matcher.searcher, _datasets_of(matcher, catalog), f"folder={folder}\0"
    counts = searcher.terms_with_prefix("key", prefix, within)
    folders = sorted((key.removeprefix(prefix), count) for key, count in counts if count)
    shown = folders[offset : offset + limit]
    skipped = min(max(offset - len(folders), 0), searcher.num_docs)
    found = searcher.search(all_of([within, matcher.keyed("in", [folder])]), limit, True, "order", skipped, Order.Asc)
    datasets = [NamedNode(entry_at(searcher, address).iri) for _, address in found.hits[: limit - len(shown)]]
    tables = {each: matcher.count(all_of([within, matcher.keyed("table_of", [each.value])])) for each in datasets}
    return Level(shown, tables, len(folders) + found.count)  # type: ignore[attr-defined]


def _datasets_of(matcher: Matcher, catalog: str) -> Query:
    keys = {"kind": "dataset", "is": "present", "home": catalog}
    return all_of([matcher.visible, *(matcher.keyed(name, [value]) for name, value in keys.items())])
