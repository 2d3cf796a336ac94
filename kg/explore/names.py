"""Resolves the name that a user gives to a Dataset, and a node to its name."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property

from pyoxigraph import Literal, NamedNode

from kg.index.paths import PathIndex
from kg.model.errors import BadInput, Conflict, NotFound
from kg.rdf import ids, iris
from kg.rdf.locations import decoded, normalise
from kg.rdf.table_paths import is_only_table
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.feeds import feeds_at, feeds_by_path
from kg.store.graph.view import GraphView

_CANDIDATES_SHOWN = 20
_SUGGESTED = 3
_LIKENESS = 0.8
_FILE_SCHEMES = ("file:", "s3:", "gs:", "abfs", "wasb", "hdfs:", "dbfs:", "http")
_LONGEST_COMPARED = 300
_LABELS = "SELECT DISTINCT ?label { { SELECT * { ?node a kg:Dataset } } { SELECT * { ?node rdfs:label ?label } } }"


def find_dataset(view: GraphView, name: str) -> NamedNode:
    """Find a Dataset by IRI, alias, absolute path, `kg:path`, or the end of a path or of a dotted name.

    A part file, a partition or a wildcard over them gives its feed.
    """
    return _find_dataset(view, name, suggest=True)


def _find_dataset(view: GraphView, name: str, suggest: bool) -> NamedNode:
    found = _by_place(view, name) or _by_only_table(view, name)
    # Other things are looked for among Datasets first, and should not pay for a reading of every name.
    is_other = not found and _names_another_kind(view, name)
    found = found or ([] if is_other else _by_dotted_name(view, name))
    found = [dataset for dataset in found if view.has(dataset, KG.current)] or found
    if len(found) == 1:
        return found[0]
    if not found:
        remedy = "Give its IRI, its file path, or its path under the crawled root; crawl it first if it is new."
        near = " or ".join(_suggestions(view, name)) if suggest and not is_other else ""
        raise NotFound(f"no dataset is called {name!r}", f"Did you mean {near}? {remedy}" if near else remedy)
    raise ambiguous(name, "datasets", found)


def find_dataset_or_folder(view: GraphView, paths: PathIndex, name: str) -> NamedNode:
    """Find a Dataset, or else a folder that holds data, by its absolute path, its URL or its path under a root."""
    with suppress(NotFound, Conflict):
        return _find_dataset(view, name, suggest=False)
    if not (folders := _folders(view, paths, name)):
        return find_dataset(view, name)
    if len(folders) > 1:
        raise ambiguous(name, "folders", folders)
    return folders.pop()


def find_to_edit(view: GraphView, paths: PathIndex, name: str) -> NamedNode:
    """Find a Dataset or a folder to change its notes. The name of a part does not stand for its feed here."""
    node = find_dataset_or_folder(view, paths, name)
    if names_part(view, name, node):
        feed = path_of(view, node) or node.value
        raise BadInput(
            f"{name!r} names files of the feed {feed}, and the edit would apply to all of that feed",
            f"To mean the whole feed, name it: {feed}. A partition takes a description or a Facet by its IRI.",
        )
    return node


def find_successor(view: GraphView, paths: PathIndex, name: str) -> NamedNode:
    """Find the Dataset or the folder to use in place of deprecated data."""
    node = find_dataset_or_folder(view, paths, name)
    if names_part(view, name, node):
        feed = path_of(view, node) or node.value
        cause = f"{name!r} names files of the feed {feed}, and a successor is a whole Dataset or a folder"
        raise BadInput(cause, f"To mean the whole feed, name it: {feed}.")
    return node


def names_part(view: GraphView, name: str, dataset: NamedNode) -> bool:
    """Tell whether a name gives a Dataset only by being that of a part file, a partition or a wildcard over them."""
    return dataset in _by_place(view, name) and dataset not in _by_place(view, name, parts=False)


def _folders(view: GraphView, paths: PathIndex, name: str) -> set[NamedNode]:
    if is_location(name):
        with suppress(ValueError):
            folder = view.forwarding().node(NamedNode(normalise(name)))
            return {folder} if any(view.has(node, RDF.type) for node in paths.under(folder.value)) else set()
        return set()
    start = name.removeprefix("./").rstrip("/") + "/"
    query = "SELECT * { ?dataset kg:path ?path FILTER (STRSTARTS(?path, $start) && !CONTAINS(STR(?dataset), '#')) }"
    inside = ((row["dataset"].value, row["path"].value) for row in view.select(query, start=Literal(start)))
    return {NamedNode(iri.rsplit("/", path.removeprefix(start).count("/") + 1)[0]) for iri, path in inside}


def as_iri(name: str) -> list[NamedNode]:
    """Read a name as an IRI. The list is empty if it is not one."""
    try:
        return [NamedNode(name)]
    except ValueError:
        return []


def is_location(name: str) -> bool:
    return name.startswith(("/", "file:")) or "://" in name


def ambiguous(name: str, plural: str, found: Collection[NamedNode]) -> Conflict:
    """Make the error for a name that several nodes have."""
    listed = sorted(node.value for node in found)[:_CANDIDATES_SHOWN]
    return Conflict(f"{len(found)} {plural} are called {name!r}", "\n    ".join(["Name one by its IRI:", *listed]))


def path_of(view: GraphView, node: NamedNode) -> str | None:
    return min((path.value for path in view.values(node, KG.path)), default=None)


def _by_place(view: GraphView, name: str, parts: bool = True) -> list[NamedNode]:
    path = name.removeprefix("./").rstrip("/")
    return _by_location(view, name, parts) or _by_path(view, path) or (feeds_by_path(view, path) if parts else [])


def _by_only_table(view: GraphView, name: str) -> list[NamedNode]:
    file, _, table = name.rpartition("#")
    return [node for node in _by_place(view, file) if is_only_table(view, node, table)] if file else []


def _by_location(view: GraphView, name: str, parts: bool) -> list[NamedNode]:
    spellings = as_iri(name)
    if is_location(name):
        file, _, table = name.rpartition("#")
        with suppress(ValueError):
            spellings.append(NamedNode(normalise(name)))
            if file:
                spellings.append(iris.table(NamedNode(normalise(file)), table))
    spellings = list(map(view.forwarding().node, spellings))
    for node in spellings:
        is_deleted = view.has(node, KG.path) and not view.has(node, KG.current)
        if parts and not is_deleted and (feeds := feeds_at(view, node)):
            return feeds
        if view.has(node, RDF.type, KG.Dataset):
            return [node]
    return list({dataset: None for node in spellings for dataset in view.subjects(KG.alias, node)})


def _by_path(view: GraphView, path: str) -> list[NamedNode]:
    def datasets(predicate: NamedNode, text: str) -> list[NamedNode]:
        nodes = dict.fromkeys(view.subjects(predicate, Literal(text)))
        return [node for node in nodes if view.has(node, RDF.type, KG.Dataset)]

    if exact := datasets(KG.path, path):
        return exact
    last = path.rpartition("/")[2]
    named = [node for label in {last, last.rpartition("#")[2]} for node in datasets(RDFS.label, label)]
    return [
        node
        for node in named
        if path == last == view.label(node)
        or any(f"/{whole.value}".endswith(f"/{path}") for whole in view.values(node, KG.path))
    ]


def _names_another_kind(view: GraphView, name: str) -> bool:
    """Tell whether a name is that of a version, of a Source, or of any other node by its IRI or id."""
    if "@" in name or any(view.has(node) for node in (*as_iri(name), *ids.named_by(name)[:1])):
        return True
    return any(view.has(source, RDFS.label, Literal(name)) for source in view.subjects(RDF.type, KG.Source))


def _by_dotted_name(view: GraphView, name: str) -> list[NamedNode]:
    """Find the tables whose name or alias ends so, in that letter case or else in any. `csv` does not name `a.csv`."""
    if not name or is_location(name):
        return []
    end, folded, names = f".{name}", f".{name}".casefold(), view.remembered(_Names)
    wholes = (whole for whole in names.all if f".{whole}".casefold().endswith(folded))
    found = [(whole, node) for whole in wholes for node in names.bearers(view, whole) if not _is_file(node, whole)]
    return list({node for whole, node in found if f".{whole}".endswith(end)} or {node for _, node in found})


def _is_file(dataset: NamedNode, name: str) -> bool:
    """Tell whether a name is that of the file where a Dataset lies, and not one that a database gives it."""
    return dataset.value.startswith(_FILE_SCHEMES) and decoded(dataset.value).endswith(f"/{name.lstrip('/')}")


def _suggestions(view: GraphView, name: str) -> list[str]:
    """List the names of the readable Datasets that are most like one, as each may be given."""
    wanted = name.rstrip("/").rpartition("/")[2].rpartition("#")[2].casefold()[:_LONGEST_COMPARED]
    names = view.remembered(_Names)
    letters = str.maketrans("", "", wanted)

    def may_be_like(spelling: str) -> bool:
        """Bound the likeness by the letters that it shares, at a twentieth of the cost of difflib's own bound."""
        shared = min(len(spelling) - len(spelling.translate(letters)), len(wanted))
        return 2 * shared >= _LIKENESS * (len(spelling) + len(wanted))

    near = get_close_matches(wanted, list(filter(may_be_like, names.by_spelling)), _SUGGESTED, _LIKENESS)
    wholes = (whole for spelling in near for whole in sorted(names.by_spelling[spelling])[:_SUGGESTED])
    nodes = list(dict.fromkeys(node for whole in wholes for node in names.bearers(view, whole)))
    return list(dict.fromkeys(path_of(view, node) or view.label(node) for node in nodes[:_SUGGESTED]))


class _Names:
    """Holds each label of a Dataset, and the last part of each alias. Only those that match are looked up."""

    def __init__(self, view: GraphView) -> None:
        self._labels, self._aliased = defaultdict[str, list[Term]](list), defaultdict[str, list[NamedNode]](list)
        for (label,) in view.select(_LABELS):
            self._labels[label.value].append(label)
        for dataset in set(view.subjects(KG.alias)):
            for alias in view.nodes(dataset, KG.alias):
                self._aliased[decoded(alias.value.rpartition("/")[2])].append(dataset)
        self.all = self._labels.keys() | self._aliased.keys()

    @cached_property
    def by_spelling(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for whole in self.all:
            last = whole.rpartition("/")[2].casefold()
            for spelling in {last, *last.rsplit(".", 1), ".".join(last.split(".")[-2:])}:
                found[spelling].append(whole)
        return dict(found)

    def bearers(self, view: GraphView, name: str) -> list[NamedNode]:
        labelled = {node for label in self._labels.get(name, ()) for node in view.subjects(RDFS.label, label)}
        datasets = (node for node in labelled if view.has(node, RDF.type, KG.Dataset))
        return [*sorted(datasets, key=str), *self._aliased.get(name, ())]
