"""Finds statements about locations where the catalog knows nothing: in a document, and in the whole store."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from pyoxigraph import NamedNode, Quad

from kg.explore.documents.corrector import NameCorrector
from kg.explore.documents.listing import DocumentLibrary
from kg.index.paths import PathIndex
from kg.infer.history.timeline import EARLIEST
from kg.model.change import Origin
from kg.model.errors import Violation
from kg.model.graphs import is_users, origin_of
from kg.model.notation import written
from kg.rdf import iris
from kg.rdf.data_classes import declared_as_no_data
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView
from kg.values.amounts import counted

_MOST_WARNINGS = 20
_MOST_CHECKED = 2000
_LOCATION = re.compile(r"(?!https?:)[\w+.-]++://|https://w3id\.org/lake-kg/document/|[^#]++#(?:column|table|member)=")
"""A web address is taken for a term, unless it names a part, or was relative in a document with no base."""
_MINTED = re.compile(r"[#&](?:version|facet|node|link|step|schema)=")
_INPUTS = frozenset((KG.input, KG.upstream, KG.upstreamColumn, PROV.used, PROV.wasDerivedFrom))
_LINEAGE = _INPUTS | {KG.influencedBy, KG.copies, KG.summarises, KG.outranked}


def near_misses(view: GraphView, paths: PathIndex, quads: Sequence[Quad]) -> list[str]:
    """Warn of each subject and input that is unknown and close to something known. A run's outputs may well be new."""
    named = dict.fromkeys(quad.subject for quad in quads)
    named |= dict.fromkeys(quad.object for quad in quads if quad.predicate in _INPUTS)  # type: ignore[misc]
    places = [node for node in named if isinstance(node, NamedNode) and _is_location(node)]
    if not (unknown := [node for node in places if not _is_known(view, node)]) or not view.has(None, KG.current):
        return []
    new = declared_as_no_data(quads) | {quad.object for quad in quads if quad.predicate == KG.output}
    corrector = NameCorrector(view, paths)
    pairs = ((node, corrector.meant_by(node)) for node in unknown if iris.owner_of(node) not in new and node not in new)
    found = (f"{node} is not in the catalog; did you mean {meant}?" for node, meant in pairs if meant)
    warnings = list(islice(found, _MOST_WARNINGS + 1))
    if len(warnings) > _MOST_WARNINGS:
        warnings[-1] = "there are more like these; `kg check` lists the notes that are attached to nothing"
    elif corrector.passed_over:
        more = counted(len(corrector.passed_over), "more unknown file")
        warnings.append(f"{more} went unchecked for slips; after the crawl, `kg check` lists notes attached to nothing")
    return warnings


def unreached(view: GraphView, paths: PathIndex, quads: Sequence[Quad]) -> list[str]:
    """Warn of the subjects that a document's notes do not reach, and that are like nothing known."""
    declared = {quad.subject for quad in quads if quad.predicate == RDF.type}
    declared |= {quad.object for quad in quads if quad.predicate == KG.output}  # type: ignore[misc]
    subjects = dict.fromkeys(statement_in(quad)[0] for quad in quads if _is_note(quad.predicate))
    unknown = [node for node in subjects if node not in declared and not view.has(node, RDF.type)]
    # Beside notes that do reach something, a web address is taken for a term.
    lost = unknown if len(unknown) == len(subjects) else filter(_is_location, unknown)
    corrector = NameCorrector(view, paths)
    found = (node for node in lost if not corrector.meant_by(node) and not _is_folder(view, corrector, node))
    warnings = [
        f"{node} is not in the catalog, so its notes reach no Dataset" for node in islice(found, _MOST_WARNINGS + 1)
    ]
    return warnings[:_MOST_WARNINGS] + ["there are more like these"] * (len(warnings) > _MOST_WARNINGS)


def unattached_notes(view: GraphView, paths: PathIndex) -> Iterator[Violation]:
    """Yield a warning for each location that has pushed notes, and is no Dataset, column or folder.

    A Dataset that only documents made may be yet to come, so it counts only if a crawled name is close to its own.
    """
    corrector, library = NameCorrector(view, paths, _MOST_CHECKED), DocumentLibrary(view)
    notes = _notes_on_unknown(view)
    unchecked: list[NamedNode] = []
    for is_declared, _, node in sorted((view.has(node, RDF.type), node.value, node) for node in notes):
        if _is_folder(view, corrector, node):
            continue
        if view.has(iris.owner_of(node), PROV.invalidatedAtTime):  # a deleted Dataset keeps its notes
            continue
        if not (meant := corrector.meant_by(node)) and is_declared:
            unchecked += [node] if iris.location_of(node) in corrector.passed_over else []
            continue
        quads = notes[node]
        properties = ", ".join(sorted({written(quad.predicate) for quad in quads}))
        names = sorted({each.name for quad in quads for each in library.sources_of(statement_in(quad))})
        message = f"is not in the catalog, so its notes ({properties}) are attached to nothing"
        if is_declared:
            message = f"is a Dataset that only a document names, so its notes ({properties}) reach no crawled data"
        message += f"\npushed in:  {', '.join(names)}" if names else ""
        message += f"\ndid you mean {meant}?" if meant else "\ncrawl it, or correct the name and push with --replace"
        yield Violation(str(node), message, severity="Warning", constraint="unattached")
    if unchecked:
        message = "went unchecked for slips in its name"
        if others := len(unchecked) - 1:
            message += f", with {counted(others, 'other Dataset')} that only documents name"
        message += f": a check compares {_MOST_CHECKED:,} unknown files"
        yield Violation(str(unchecked[0]), message, severity="Warning", constraint="unattached")


def _notes_on_unknown(view: GraphView) -> dict[NamedNode, list[Quad]]:
    found = defaultdict(list)
    is_unknown = cache(lambda node: not view.has(node, RDF.type) or _is_only_declared(view, node))
    for graph in [each for each in view.graph_names() if origin_of(each) == Origin.PUSHED or is_users(each)]:
        for quad in view.match(None, None, None, graph):
            node, predicate, _ = statement = statement_in(quad)
            is_note = _is_note(predicate) and _is_location(node)
            if is_note and is_unknown(node) and not view.was_copied(statement):
                found[node].append(quad)
    return found


def _is_only_declared(view: GraphView, node: NamedNode) -> bool:
    """Tell whether a node is a Dataset that no crawl has found and no run has written."""
    if view.has(node, KG.path) or not view.has(node, RDF.type, KG.Dataset):
        return False
    return set(view.nodes(node, KG.current)) <= {iris.version(node, EARLIEST)}


def _is_note(predicate: NamedNode) -> bool:
    return predicate not in _LINEAGE and not predicate.value.startswith(PROV.IRI)


def _is_folder(view: GraphView, corrector: NameCorrector, node: NamedNode) -> bool:
    """Tell whether a node is a folder with data in it, or lies in one of the files of a feed."""
    file = NamedNode(iris.location_of(node))
    return not view.has(file, RDF.type) and corrector.is_covered(file)


def _is_location(node: NamedNode) -> bool:
    return bool(_LOCATION.match(node.value)) and not _MINTED.search(node.value)


def _is_known(view: GraphView, node: NamedNode) -> bool:
    """Tell whether a node has a class. A Dataset that runs have only named as an input may be an earlier slip."""
    if not view.has(node, RDF.type):
        return False
    return view.has(node, KG.path) or not view.has(node, KG.current, iris.version(node, EARLIEST))
