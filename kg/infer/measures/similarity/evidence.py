"""Why two Datasets are linked."""

from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.infer.measures.similarity.columns import Columns
from kg.infer.measures.similarity.index import Index
from kg.infer.measures.similarity.links import LEAST_SCHEMA_SCORE, LEAST_SCORE, link_of
from kg.infer.measures.similarity.measure import DATASET_METRIC, SCHEMA_METRIC, compare
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG
from kg.store.graph.view import GraphView

_MEASURES = {
    KG.similarTo: (DATASET_METRIC, "Datasets", "column names, Domains and values", LEAST_SCORE),
    KG.similarSchema: (SCHEMA_METRIC, "Schemas", "column names and Domains", LEAST_SCHEMA_SCORE),
}


def explain(view: GraphView, subject: NamedNode, predicate: NamedNode, target: NamedNode) -> Explanation | None:
    ends = [iris.owner_of(subject), iris.owner_of(target)]
    entries = Index(view).named(ends)
    if len(entries) < 2:
        return None
    one, other = (entries[end] for end in ends)
    if predicate == KG.duplicateOf:
        checksum = one.signature.checksum
        if checksum is None or checksum != other.signature.checksum:
            return None
        evidence = [f"{end.value} has the checksum {checksum}" for end in ends]
        return Explanation(
            rule="same-checksum", summary="Datasets with the same bytes are duplicates.", evidence=evidence
        )
    link = view.describe(link_of(subject, predicate, target))
    if link.one(KG.score) is None:
        return None
    metric, things, basis, least = _MEASURES[predicate]
    now = compare(one.vector, [other.vector])[0]
    aligned = Columns(view, one.dataset).align(Columns(view, other.dataset))
    same = [repr(each.column) for each in aligned if each.column == each.other_column]
    return Explanation(
        rule=metric,
        summary=f"{things} are compared by their {basis}, and the best that score {least} or more are linked.",
        evidence=[
            f"the score was {link.text(KG.score)} at {link.text(DCT.created)}",
            f"the schemas now score {now.schema}"
            + (f" and the values {now.values}" if predicate == KG.similarTo else ""),
            *([f"both have the columns {', '.join(same)}"] if same else []),
            *(
                f"column {each.column!r} aligns with {each.other_column!r} ({each.score})"
                for each in aligned
                if each.column != each.other_column
            ),
        ],
    )
