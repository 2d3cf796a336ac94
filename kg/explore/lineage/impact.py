"""Works out what a change to a Dataset or to one column affects, whose that is, and what cannot be known."""

from collections import defaultdict
from collections.abc import Callable

from pyoxigraph import NamedNode

from kg.api.lineage import Affected, Impact
from kg.explore.lineage.datasets import COLUMN_LINKS, DatasetLinks
from kg.explore.lineage.reader import Reader, column_name, dataset_of_column, kind_of
from kg.explore.lineage.unknown import Gap, gaps
from kg.explore.lineage.walk import walk
from kg.explore.stewardship import owners_named
from kg.explore.traversal import reachable
from kg.infer.history.column_lineage import unreported_columns
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

Children = dict[NamedNode, list[NamedNode]]


def impact(view: GraphView, root: NamedNode, limit: int) -> Impact:
    """List what a change affects. Where no lineage says how, a Dataset is listed as not certain."""
    links = DatasetLinks(view)
    read, unknown = links.read, gaps(links)
    of_column = kind_of(read, root) == "column"
    start = dataset_of_column(read, root) if of_column else read.dataset_of(root)
    graph = walk(links, start, "down", None, limit)
    children: Children = defaultdict(list)
    makers: dict[str, list[NamedNode]] = defaultdict(list)
    writers: dict[NamedNode, list[Gap]] = defaultdict(list)
    for edge in graph.edges:
        children[NamedNode(edge.source)].append(NamedNode(edge.target))
        makers[edge.target] += [NamedNode(edge.process)] if edge.process else []
    for gap in unknown:
        for output in gap.outputs:
            writers[output].append(gap)

    def is_unknown(parent: NamedNode, child: NamedNode) -> bool:
        return any(parent in gap.inputs for gap in writers[child])

    columns: dict[NamedNode, set[NamedNode]] = {}
    if of_column:
        columns, doubted = _of_column(links, root, children, is_unknown)
        reached = {*columns, *doubted}
    else:
        reached = {NamedNode(node.iri) for node in graph.nodes} - {start}
        doubted = reached.difference(reachable([start], lambda p: (c for c in children[p] if not is_unknown(p, c))))
    depths = {node.iri: node.depth for node in graph.nodes}
    results = [
        Affected(
            iri=dataset.value,
            label=read.label(dataset),
            path=read.text(dataset, KG.path),
            columns=sorted(column_name(read, column) for column in columns.get(dataset, ())),
            certain=dataset not in doubted,
            owners=owners_of(read, dataset, *makers[dataset.value]),
        )
        for dataset in sorted(reached, key=lambda each: (depths.get(each.value, limit), each.value))[:limit]
    ]
    return Impact(
        results=results,
        owners=sorted({owner for each in results for owner in each.owners}),
        truncated=graph.truncated or len(reached) > limit,
        unknown=[gap.told for gap in unknown if gap.outputs != {start} or of_column],
        readers=_mere_readers(links, start),
        restricted=view.graphs is not None,
        unknown_filters=sorted(
            read.text(each, KG.path) or read.label(each)
            for each in ({child for parent in (start, *columns) for child in children[parent]} - doubted - {start})
            if of_column and set(read.out(each, KG.column)) - columns.get(each, set()) and _omits_filters(links, each)
        ),
    )


def _omits_filters(links: DatasetLinks, dataset: NamedNode) -> bool:
    """Tell whether a Dataset's lineage names no filter, with no SQL to show that there is none."""
    read = links.read
    if any(read.view.has(each, KG.influencedBy) for each in (dataset, *read.out(dataset, KG.column))):
        return False
    jobs = {next(iter(read.out(maker, KG.operationType)), maker) for maker in links.makers(dataset, up=True)}
    jobs = {job for job in jobs if {KG.Step, KG.Flow}.isdisjoint(read.out(job, RDF.type))}
    return not (jobs and all(read.view.has(job, KG.sql) for job in jobs))


def _mere_readers(links: DatasetLinks, dataset: NamedNode) -> list[str]:
    """Name the processes that read a Dataset and have no output, in any run, to stand for them."""
    read, writes = links.read, dict[NamedNode, bool]()
    for end in (dataset, *links.sharing_bytes(dataset)):
        for maker in links.makers(end, up=False):
            process = next(iter(read.out(maker, KG.operationType)), maker)
            if not writes.get(process) and {KG.Step, KG.Flow}.isdisjoint(read.out(maker, RDF.type)):
                writes[process] = bool(links.ends(maker, up=False))
    return sorted({read.label(process) for process, has_output in writes.items() if not has_output})


def _has_silent_job(links: DatasetLinks, parent: NamedNode, child: NamedNode) -> bool:
    """Tell whether a job makes the one from the other with no word of columns, where another job has traced its own."""
    read = links.read
    if not (tracing := set(read.out(child, KG.columnsTracedBy))):
        return False
    runs = (maker for maker in links.makers(child, up=True) if read.out(maker, KG.operationType))
    silent = (run for run in runs if tracing.isdisjoint(read.out(run, KG.operationType)))
    return any(parent in links.ends(run, up=True) for run in silent)


def owners_of(read: Reader, dataset: NamedNode, *processes: NamedNode) -> list[str]:
    wholes = [dataset, *read.out(dataset, KG.partOf)]
    holders = [*wholes, *(project for whole in wholes for project in read.out(whole, KG.project)), *processes]
    named = owners_named(read.view, (owner for holder in holders for owner in read.out(holder, KG.owner)))
    return sorted({owner.name for owner in (*named, *read.stewards.owners(dataset))})


def _of_column(
    links: DatasetLinks, root: NamedNode, children: Children, is_unknown: Callable[[NamedNode, NamedNode], bool]
) -> tuple[dict[NamedNode, set[NamedNode]], set[NamedNode]]:
    """Return the affected columns of each Dataset, and the Datasets in which any other may be affected too."""
    read, start = links.read, dataset_of_column(links.read, root)

    followed: set[tuple[NamedNode, NamedNode]] = set()

    def is_traced(parent: NamedNode, child: NamedNode) -> bool:
        if (parent, child) in followed:
            return True
        return parent in links.by_columns(child, up=True) or child in links.by_columns(parent, up=False)

    def changed_by(node: NamedNode) -> list[NamedNode]:
        """A Dataset stands for its rows: if those change, so may each of its columns, and the rows made from them."""
        if (parent := dataset_of_column(read, node)) != node:
            found = [other for link in COLUMN_LINKS for other in read.into(node, link)]
            followed.update((parent, dataset_of_column(read, other)) for other in found)
            return found
        made = [child for child in children[node] if is_traced(node, child)]
        return [*read.out(node, KG.column), *made]

    columns: dict[NamedNode, set[NamedNode]] = defaultdict(set)
    for node in reachable([root], changed_by)[1:]:
        dataset = dataset_of_column(read, node)
        columns[dataset] |= {node} - {dataset}
    untraced = [
        child
        for parent in dict.fromkeys((start, *columns))
        for child in children[parent]
        if is_unknown(parent, child)
        or not is_traced(parent, child)
        or _has_silent_job(links, parent, child)
        or unreported_columns(read.view, child) - columns.get(child, set())
    ]
    doubted = set(reachable(untraced, lambda dataset: children[dataset])) - {start}
    # Rows change in a Dataset whose columns nobody has listed.
    return columns, doubted | {dataset for dataset, named in columns.items() if not named}
