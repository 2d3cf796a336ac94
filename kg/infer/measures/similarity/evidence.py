"""Says in words what was measured of two similar Datasets."""

from pyoxigraph import NamedNode

from kg.index.indexes import Indexes
from kg.infer.measures.similarity.columns import Columns
from kg.infer.measures.similarity.links import link_of
from kg.infer.measures.similarity.measure import compare
from kg.infer.measures.similarity.search import SimilaritySearch
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG
from kg.store.graph.view import GraphView


def similarity_evidence(
    view: GraphView, indexes: Indexes, subject: NamedNode, predicate: NamedNode, target: NamedNode
) -> list[str]:
    ends = [iris.owner_of(subject), iris.owner_of(target)]
    entries = SimilaritySearch(view, indexes.similarity).named(ends)
    if len(entries) < 2:
        return []
    one, other = (entries[end] for end in ends)
    if predicate == KG.duplicateOf:
        checksum = one.signature.checksum
        is_same = checksum is not None and checksum == other.signature.checksum
        return [f"{end.value} has the checksum {checksum}" for end in ends if is_same]
    link = view.describe(link_of(subject, predicate, target))
    if link.one(KG.score) is None:
        return []
    now = compare(one.vector, [other.vector])[0]
    mine, theirs = (Columns(view, indexes.contents, end) for end in ends)
    aligned = mine.align(theirs)
    same = [repr(each.column) for each in aligned if each.column == each.other_column]
    return [
        f"the score was {link.text(KG.score)} at {link.text(DCT.created)}",
        f"the schemas now score {now.schema}" + (f" and the values {now.values}" if predicate == KG.similarTo else ""),
        *([f"both have the columns {', '.join(same)}"] if same else []),
        *(
            f"column {each.column!r} aligns with {each.other_column!r} ({each.score})"
            for each in aligned
            if each.column != each.other_column
        ),
    ]
