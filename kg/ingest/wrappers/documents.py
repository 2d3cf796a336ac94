"""Profiles nested documents that some parser yields, as JSON's are."""

from collections.abc import Callable, Iterable
from typing import Any

from kg.ingest.wrappers.field_maps import find_maps
from kg.ingest.wrappers.field_profile import FieldProfiler
from kg.ingest.wrappers.fields import FieldPath, FieldTree
from kg.model.reading import ReadOptions, Remark, Table

_MAX_PASSES = 4
_BATCH = 2000


def profile_documents(documents: Callable[[], Iterable[Any]], options: ReadOptions) -> Table:
    """`documents` is called again whenever an object turns out to be a map."""
    maps: dict[FieldPath, str] = {}
    for passes_left in reversed(range(_MAX_PASSES)):
        tree = FieldTree(maps)
        profiler = FieldProfiler(tree, options)
        for document in documents():
            tree.add(document)
            if not tree.documents % _BATCH:
                if passes_left and any(find_maps(tree.root)):
                    break
                profiler.flush()
        if not passes_left or not (found := {field.path: field.name for field in find_maps(tree.root)}):
            break
        maps |= found
    table = profiler.finish(tree.documents)
    profiler.add_shapes(table)
    if maps:
        names = ", ".join(list(maps.values())[:5])
        table.remarks.append(Remark(f"Objects whose keys look like data are read as keys and values: {names}."))
    return table
