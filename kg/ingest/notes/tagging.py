"""Builds the Change that gives many Datasets the same notes."""

from collections.abc import Sequence

from pyoxigraph import NamedNode

from kg.api.writes import NoteEdit
from kg.ingest.rdf.tags import Tagger
from kg.model.change import Change
from kg.model.errors import Forbidden, TooLarge
from kg.rdf.vocabulary import KG
from kg.store.graph.glossary import name_key
from kg.store.graph.view import GraphView
from kg.values.amounts import counted

MOST_HITS = 10_000
_WARNINGS_SHOWN = 10


def tag_all(view: GraphView, datasets: Sequence[NamedNode], edit: NoteEdit) -> Change:
    """Tag each Dataset or, if the edit names a column, that column of each that has it, in any letter case."""
    if len(datasets) > MOST_HITS:
        remedy = "Narrow it, or tag their folder, from which they inherit owners, status and Facets."
        raise TooLarge(f"the search has {len(datasets):,} hits, and at most {MOST_HITS:,} are tagged at once", remedy)
    warnings, catalogs, lacking = list[str](), view.catalogs(), 0
    tagger = Tagger(view, warnings)
    for dataset in datasets:
        if dataset.value == edit.successor:
            warnings.append(f"the successor {dataset} is a hit itself, and was left as it is")
            continue
        targets = [dataset] if edit.column is None else _columns_named(view, dataset, edit.column)
        if targets and not view.caller.may_write(catalog := catalogs.of(dataset)):
            remedy = f"Nothing was changed. Add -catalog:{catalog} to the search."
            raise Forbidden(f"{view.caller.name} may not write to the hit {dataset}", remedy)
        lacking += not targets
        for target in targets:
            tagger.tag(target, edit)
    change, warnings = tagger.change(), list(dict.fromkeys(warnings))
    change.warnings += [f"left out {counted(lacking, 'hit')} with no column {edit.column!r}"] * bool(lacking)
    change.warnings += warnings[:_WARNINGS_SHOWN]
    change.warnings += [f"and {len(warnings) - _WARNINGS_SHOWN:,} more"] * (len(warnings) > _WARNINGS_SHOWN)
    return change


def _columns_named(view: GraphView, dataset: NamedNode, name: str) -> list[NamedNode]:
    return [column for column in view.nodes(dataset, KG.column) if name_key(view.label(column)) == name_key(name)]
