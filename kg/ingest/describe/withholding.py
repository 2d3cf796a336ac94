"""Holds the store to the rules that withhold values, where a reader cannot: within a file, and in what is stored."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from pyoxigraph import NamedNode

from kg.index.index import batches
from kg.ingest.crawl.rules import Limits, PathRules
from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder
from kg.model.caller import SYSTEM_CALLER
from kg.model.change import STATED, Change
from kg.model.parts import decode_records, encode_records, without_values
from kg.model.reading import Reading, Remark, Table
from kg.model.settings import CrawlSettings, RuleSettings, Settings
from kg.rdf import iris
from kg.rdf.locations import ancestry, folders_above
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF, SPROV
from kg.store.graph.records import ROOTS, read_record
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.store.state.crawl_state import CrawlState
from kg.values import row_hashes
from kg.writer import Writer

_ENFORCED = iris.named("system", "withholding")
_REMARK = "What was assumed in reading this is withheld with its values."


class _Enforced(Struct, frozen=True):
    """The part of the settings that the stored values are known to follow."""

    rules: tuple[RuleSettings, ...] = ()
    ignore: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "_Enforced":
        rules = (each for each in settings.rule if (each.values, each.statistics) != (None, None))
        kept = tuple(RuleSettings(match=each.match, values=each.values, statistics=each.statistics) for each in rules)
        return cls(kept, settings.crawl.ignore)

    def settings(self) -> Settings:
        return Settings(rule=self.rules, crawl=CrawlSettings(ignore=self.ignore))


class LakeRules:
    """Applies the settings to a location under any crawled root."""

    def __init__(self, settings: Settings, bases: list[str]) -> None:
        self._settings, self._bases = settings, bases
        self._known = set(bases)
        self._by_base: dict[str, PathRules] = {}

    def at(self, location: str) -> PathRules:
        above = ancestry(location)
        base = next((each for each in reversed(above) if each in self._known), location)
        rules = self._by_base.get(base) or PathRules(self._settings, base, bases=self._bases)
        if base in self._known:
            self._by_base[base] = rules
        return rules

    def withholds(self, dataset: NamedNode) -> bool:
        """Tell whether a rule withholds the values of a file or folder that need not have been crawled."""
        location = iris.location_of(dataset)
        if "://" not in location or all(rule.values is not False for rule in self._settings.rule):
            return False
        return not self.at(location).for_dataset(location)[1].values


class _Stored(Struct):
    """A crawled Dataset, as the rules see it."""

    location: str
    inner: list[str]
    """The names of the members and the table that lead to it within its file."""
    is_folder: bool
    database: str | None
    parts: list[str]

    @classmethod
    def of(cls, view: GraphView, crawls: CrawlState, node: NamedNode) -> "_Stored":
        location, fragment = iris.fragment_of(node)
        versions = view.subjects(PROV.specializationOf, node)
        kinds = {kind for each in versions if (kind := view.text(each, KG.category))}
        is_on_server = "table" in kinds and not fragment
        database = next((whole.value for whole in view.nodes(node, KG.partOf) if is_on_server), None)
        parts = crawls.parts.locations(location) if "folder" in kinds else []
        return cls(location, [name for _, name in fragment], "folder" in kinds, database, parts)

    def limits(self, lake: LakeRules) -> Limits:
        """Work out what it may keep. What is ignored, or has an ignored part, keeps no values."""
        rules = lake.at(self.location)
        own = rules.for_dataset(self.location, folder=self.is_folder, within=self.database)[1]
        options = [rules.for_part(part, self.location) for part in self.parts] or [own]
        inner = rules.within_file(self.location, self.inner)
        ignored = rules.ignores(self.location, folder=self.is_folder, follow_links=True)
        ignored = ignored or any(rules.ignores(part, folder=False, follow_links=True) for part in self.parts)
        return Limits(
            statistics=inner.statistics and all(each.statistics for each in options),
            values=inner.values and all(each.values for each in options) and not ignored,
        )


def bases_of(view: GraphView) -> list[str]:
    """List the crawled roots that no earlier one holds."""
    bases = set[str]()
    for root in filter(None, read_record(view, ROOTS, list[str]) or ()):
        if bases.isdisjoint(folders_above(root)):
            bases.add(root)
    return sorted(bases)


def enforce_rules(writer: Writer, crawls: CrawlState, contents: ContentStore) -> None:
    """Once the rules have changed, take what they now withhold from every Dataset, deleted or out of reach or not.

    Each Dataset that they now treat otherwise is read again by its next crawl. The record goes last, so a kill is safe.
    """
    wanted = _Enforced.of(writer.settings())
    if wanted == _enforced(writer.view()):
        return
    with crawls.lock:
        bases = bases_of(writer.view())
        before, after = (LakeRules(each.settings(), bases) for each in (_enforced(writer.view()), wanted))
        for nodes in batches(_crawled(writer.view())):
            view, changed = writer.view().cached(), dict[NamedNode, Limits]()
            for node in nodes:
                stored = _Stored.of(view, crawls, node)
                if not _is_server_database(view, node) and (limits := stored.limits(after)) != stored.limits(before):
                    changed[node] = limits
            if changed:
                writer.commit(SYSTEM_CALLER, partial(_withdrawal, changed, contents), trusted=True)
                crawls.forget({iris.location_of(node) for node in changed})
        for nodes in batches(set(writer.view().subjects(PROV.atLocation))):
            writer.commit(SYSTEM_CALLER, partial(_without_granules, after, nodes), trusted=True)
        writer.commit(SYSTEM_CALLER, lambda _: Change(records={_ENFORCED: wanted}), trusted=True)


def unmatched_rules(view: GraphView, crawls: CrawlState, settings: Settings) -> list[str]:
    """List the patterns of the rules that cover nothing which was ever crawled."""
    lake, unmatched = LakeRules(settings, bases_of(view)), set(range(len(settings.rule)))
    # Most rules are settled by names alone, and at once.
    for is_exact in (False, True):
        for node in _crawled(view) if unmatched else ():
            location, fragment = iris.fragment_of(node)
            each = _Stored(location, [name for _, name in fragment], False, None, [])
            if is_exact:
                if fragment or (view.has(node, KG.current) and _is_plain_file(view, node)):
                    continue
                each = _Stored.of(view, crawls, node)
            rules = lake.at(location)
            unmatched -= rules.covering(location, each.inner, folder=each.is_folder, within=each.database)
            unmatched -= {number for part in each.parts for number in rules.covering(part, [])}
            if not unmatched:
                break
    return list(dict.fromkeys(settings.rule[number].match for number in sorted(unmatched)))


def limit_within(rules: PathRules, location: str, reading: Reading) -> dict[NamedNode, tuple[NamedNode, ...]]:
    """Empty the members and tables of a file that a rule names. Return the properties that each goes without."""
    withheld = {}
    for node, names, each, table in _within(NamedNode(location), [], reading):
        if (limits := rules.within_file(location, names)) == Limits():
            continue
        withheld[node] = schemas.withheld_by(*limits)
        if table:
            _empty(table, limits)
        if table is None or len(each.tables) == 1:
            each.remarks, each.facets = _withheld_remarks(each.remarks), {}
    return withheld


def _within(
    node: NamedNode, names: list[str], reading: Reading
) -> Iterator[tuple[NamedNode, list[str], Reading, Table | None]]:
    yield node, names, reading, None
    for number, table in enumerate(reading.tables, 1):
        if len(reading.tables) > 1:
            yield iris.table(node, table.name or str(number)), [*names, table.name or str(number)], reading, table
        else:
            yield node, [*names, table.name] if table.name else names, reading, table
    for member in reading.members:
        yield from _within(iris.member(node, member.name), [*names, member.name], member.reading)


def _empty(table: Table, limits: Limits) -> None:
    table.remarks = _withheld_remarks(table.remarks)
    for column in table.columns:
        column.withhold()
        if not limits.statistics:
            column.nulls, column.distinct, column.sketch, column.tokens = None, None, b"", b""
            column.row_hashes = b""


def _withheld_remarks(remarks: list[Remark]) -> list[Remark]:
    """The reader knew of no rule, so its remarks may quote cells."""
    return [Remark(_REMARK, any(remark.ambiguous for remark in remarks))] if remarks else []


def _withdrawal(datasets: dict[NamedNode, Limits], contents: ContentStore, view: GraphView) -> Change:
    builder = ChangeBuilder(view, contents.sketches)
    for node, limits in datasets.items():
        if withheld := schemas.withheld_by(*limits):
            _withdraw(builder, node, withheld)
    return builder.change


def _withdraw(builder: ChangeBuilder, dataset: NamedNode, withheld: tuple[NamedNode, ...]) -> None:
    view, facts = builder.view, builder.extracted(dataset)
    versions = [each for each in view.subjects(PROV.specializationOf, dataset) if view.has(each, KG.storage)]
    schemas.withhold(builder, dataset, withheld)
    for column in facts.nodes(KG.column):
        builder.restate(column, (), only=withheld)
    for unit in view.subjects(KG.partOf, dataset):
        if records := decode_records(builder.extracted(unit).text(KG.columnSummary)):
            builder.restate(unit, [(KG.columnSummary, encode_records(without_values(records)))], [KG.columnSummary])
    for version in versions:
        builder.restate(version, (), only=(KG.assumption, KG.ambiguity))
        builder.restate(version, (), only=[] if version in facts[KG.current] else [KG.readError])
        builder.change.contents.texts[version] = ""
        if sketches := builder.sketches(version):
            builder.change.contents.sketches[version] = row_hashes.withheld(
                sketches, schemas.columns_of(builder, version)
            )
    if any(view.has(version, KG.bagOfWords) for version in versions) or view.has(iris.stated_facet(dataset, "title")):
        builder.restate(dataset, (), only=(DCT.title, DCAT.keyword))
    stated = [facet for facet in facts.nodes(KG.facet) if facet.value.startswith(iris.stated_facet(dataset).value)]
    builder.restate(dataset, [(KG.facet, each) for each in facts[KG.facet] if each not in stated], only=[KG.facet])
    for facet in stated:
        builder.erase(facet)
    builder.change.always_logged = True


def _without_granules(lake: LakeRules, nodes: list[NamedNode], view: GraphView) -> Change:
    """Remove what workflows recorded of the contents of files whose values are withheld."""
    change = Change(has_history=True)
    for data in nodes:
        if view.has(data, RDF.type, SPROV.Data) and any(map(lake.withholds, view.nodes(data, PROV.atLocation))):
            for granule in view.nodes(data, PROV.hadMember):
                change.remove += [claim for claim in view.claims(granule) if claim.origin in STATED]
            change.remove += [claim for claim in view.claims(data, PROV.hadMember) if claim.origin in STATED]
    return change


def _is_server_database(view: GraphView, dataset: NamedNode) -> bool:
    """Such a Dataset has no values of its own, and its fingerprint tells it from a table."""
    return dataset.value.startswith("postgres://") and not view.has(dataset, KG.partOf)


def _is_plain_file(view: GraphView, dataset: NamedNode) -> bool:
    return all(view.text(version, KG.category) == "file" for version in view.nodes(dataset, KG.current))


def _crawled(view: GraphView) -> list[NamedNode]:
    return view.subjects(KG.path)


def _enforced(view: GraphView) -> _Enforced:
    return read_record(view, _ENFORCED, _Enforced) or _Enforced()
