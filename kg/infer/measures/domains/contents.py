"""Keeps the long texts and the row hashes of personal columns out of what is stored beside the graph."""

from collections import defaultdict

from pyoxigraph import NamedNode

from kg.infer.measures.domains.personal import is_withheld
from kg.model.change import Change, Contents
from kg.model.delta import Delta
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.vocabulary import PROV
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values import long_texts, row_hashes


def withhold_contents(view: GraphView, delta: Delta, change: Change, contents: ContentStore) -> None:
    """Erase those of the columns that a commit has made personal, and the texts that it brought for personal ones."""
    names: dict[NamedNode, list[str]] = defaultdict(list)
    for column, _, _ in delta.added_with(*GROUNDS):
        names[iris.owner_of(column)].append(iris.column_name(column) or "")
    versions = {each: names[dataset] for dataset in names for each in view.subjects(PROV.specializationOf, dataset)}
    left = Contents()
    for version, columns in versions.items():
        if (rest := row_hashes.withheld(sketches := contents.sketches(version), columns)) != sketches:
            left.sketches[version] = rest
    for version in versions.keys() | {node for node, text in change.contents.texts.items() if text}:
        texts = long_texts.unpacked(contents.text(version))
        if (kept := _shown(view, version, texts)) != texts:
            left.texts[version] = long_texts.repacked(kept)
    contents.save(left)
    contents.discard(left)


def _shown(view: GraphView, version: NamedNode, texts: dict[str | None, str]) -> dict[str | None, str]:
    dataset = iris.owner_of(version)
    return {
        name: text for name, text in texts.items() if name is None or not is_withheld(view, iris.column(dataset, name))
    }
