"""The profile of a group of Datasets, with the attributes and Domains that set it apart from the rest of the lake."""

from collections import Counter
from zlib import crc32

from pyoxigraph import NamedNode

from kg.api.profile import GroupMember, GroupProfile, Trait
from kg.explore.groupings import members_of, present_datasets
from kg.explore.names import path_of
from kg.rdf.vocabulary import DCAT, DCT, KG, RDFS
from kg.store.graph.view import GraphView

_COMPARED = 1000
_LISTED = 20


def profile_group(view: GraphView, by: str, value: str) -> GroupProfile:
    name, members = members_of(view, by, value)
    states = [view.describe(version) for member in members for version in view.nodes(member, KG.current)]
    times = sorted(time for state in states if (time := state.text(DCT.modified)))
    inside, outside = _TraitCounts(view, members), _TraitCounts(view, present_datasets(view) - members)
    listed = sorted(members, key=str)[:_LISTED]
    return GroupProfile(
        by=by,
        value=name,
        datasets=len(members),
        size=sum(state.integer(KG.size) or 0 for state in states),
        rows=sum(state.integer(KG.rowCount) or 0 for state in states),
        oldest=times[0] if times else None,
        newest=times[-1] if times else None,
        formats=_ranked(Counter(kind for state in states if (kind := state.text(KG.format)))),
        attributes=inside.traits("attributes", outside),
        domains=inside.traits("domains", outside),
        tags=inside.traits("tags", outside),
        sampled=inside.sampled or outside.sampled,
        members=[GroupMember(node.value, path_of(view, node)) for node in listed],
    )


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


class _TraitCounts:
    """How many Datasets have each trait, among all or among an even sample."""

    def __init__(self, view: GraphView, datasets: set[NamedNode]) -> None:
        chosen = sorted(datasets, key=lambda node: crc32(node.value.encode()))[:_COMPARED]
        self.size, self.sampled = len(chosen), len(chosen) < len(datasets)
        self._counts = {kind: Counter[str]() for kind in ("attributes", "domains", "tags")}
        for dataset in chosen:
            columns = view.nodes(dataset, KG.column)
            named = (column for column in columns if view.has(column, RDFS.label))
            self._counts["attributes"].update({view.label(column).lower() for column in named})
            self._counts["domains"].update({each.value for column in columns for each in view.nodes(column, KG.domain)})
            self._counts["tags"].update(
                {tag.value for by in (DCAT.keyword, KG.term) for tag in view.values(dataset, by)}
            )

    def traits(self, kind: str, rest: "_TraitCounts") -> list[Trait]:
        """Rank the traits of one kind, first those that are common here and rare elsewhere."""
        traits = [
            Trait(name, round(count / self.size, 3), round(rest._counts[kind][name] / (rest.size or 1), 3))
            for name, count in self._counts[kind].items()
        ]
        return sorted(traits, key=lambda trait: (-trait.share * (1 - trait.elsewhere), -trait.share, trait.name))[
            :_LISTED
        ]
