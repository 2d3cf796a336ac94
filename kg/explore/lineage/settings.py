"""Reads what a run was given and what it measured."""

from pyoxigraph import NamedNode

from kg.explore.lineage.reader import GENERATED_BY, Reader
from kg.rdf.vocabulary import KG


def pairs(read: Reader, node: NamedNode, link: NamedNode) -> dict[str, str]:
    """Return the keys and values of the Facets that a property gives a node."""
    facets = read.out(node, link)
    return dict(sorted((read.text(facet, KG.key) or "", read.text(facet, KG.value) or "") for facet in facets))


def measures(read: Reader, run: NamedNode) -> dict[str, str]:
    """Return a run's measures with those of what it wrote. Where several outputs have some, each key names its own."""
    outputs = read.follow(run, GENERATED_BY, back=True)
    measured = {output: found for output in outputs if (found := pairs(read, output, KG.qualityMeasure))}
    of_outputs: dict[str, str] = {}
    for output, found in measured.items():
        dataset = read.dataset_of(output)
        whose = f" of {read.text(dataset, KG.path) or read.label(dataset)}" if len(measured) > 1 else ""
        of_outputs |= {key + whose: value for key, value in found.items()}
    return dict(sorted((of_outputs | pairs(read, run, KG.qualityMeasure)).items()))
