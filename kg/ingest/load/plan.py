"""Lists the files of a Dataset that a caller may read, with all that decided how the crawler read them."""

from datetime import date
from fnmatch import fnmatchcase
from urllib.parse import unquote

from pyoxigraph import NamedNode

from kg.api.loading import LoadPlan, TableFile
from kg.ingest.describe.withholding import LakeRules, bases_of
from kg.model.change import Origin
from kg.model.errors import BadInput, NotFound
from kg.model.parts import NULL_PARTITION, date_of_key
from kg.model.reading import Datatype
from kg.model.settings import Settings
from kg.rdf import iris
from kg.rdf.globs import has_wildcard
from kg.rdf.locations import ancestry, decoded, relative_path
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.tables import crawled_columns, last_crawled
from kg.store.graph.view import GraphView
from kg.store.state.parts import PartStore
from kg.values.amounts import counted


def plan_load(
    view: GraphView, everything: GraphView, parts: PartStore, settings: Settings, dataset: NamedNode, since: date | None
) -> LoadPlan:
    """Plan the reading of a Dataset as it was last crawled. `everything` is asked only for the crawled roots."""
    name, version = view.label(dataset), loadable_version(view, dataset)
    state, columns = view.describe(version, Origin.EXTRACTED), crawled_columns(view, dataset)
    location, fragment = iris.fragment_of(dataset)
    plan = LoadPlan(
        iri=dataset.value,
        format=state.text(KG.format) or "",
        columns={column.name: column.datatype for column in columns},
        files=[],
        within=[inner for _, inner in fragment],
    )
    rules = LakeRules(settings, bases_of(everything)).at(location)
    if not view.has(dataset, RDF.type, KG.DataCollection):
        if since:
            raise _undated(name)
        plan.database = None if fragment else view.text(dataset, KG.partOf)
        is_folder = state.text(KG.category) == "folder"
        plan.files = [TableFile(location, rules.for_dataset(location, folder=is_folder, within=plan.database)[1])]
        return plan
    known, stored = parts.feeds(location).get(location), parts.parts(location)
    if known is None or not stored or any(part.group is None for part in stored.values()):
        raise NotFound(f"the files of {name} have not been read yet", "Crawl it again.")
    plan.conventions, partitions = known.conventions, _Partitions(view, dataset, known.folder)
    dated = sorted((partitions.moment_of(part), part) for part in stored)
    if since and not any(moment for moment, _ in dated):
        raise _undated(name)
    # A month counts if any of its days does.
    chosen = [part for moment, part in dated if not since or (moment and moment >= str(since)[: len(moment)])]
    catalogs = view.catalogs()
    shown = [part for part in chosen if catalogs.is_open(view.caller, catalogs.of(NamedNode(part)))]
    if len(shown) < len(chosen):
        plan.warnings.append(f"Some files of {name} are left out, since you may not read their Catalog.")
    if faulty := [part for part in shown if stored[part].error]:
        first = relative_path(known.folder, faulty[0])
        plan.warnings.append(f"{counted(len(faulty), 'file')} of {name} could not be read, such as {first}.")
    plan.files = [
        TableFile(part, rules.for_part(part, location), partitions.keys_of(part, plan.columns))
        for part in shown
        if stored[part].rows and not stored[part].error
    ]
    return plan


def loadable_version(view: GraphView, dataset: NamedNode) -> NamedNode:
    """Return the version whose rows would be read, or raise why the Dataset has no rows to load."""
    name = view.label(dataset)
    if (version := last_crawled(view, dataset)) is None:
        raise NotFound(f"{name} has not been crawled, or is deleted", "Crawl its location first.")
    state, columns = view.describe(version, Origin.EXTRACTED), crawled_columns(view, dataset)
    if not columns or state.text(KG.wrapper) == "xml" or any(view.has(each.node, KG.dimensions) for each in columns):
        raise _no_table(view, dataset, version)
    if view.has(dataset, RDF.type, KG.DataCollection) and state.integer(KG.rowCount) is None:
        raise BadInput(f"the rows of {name} are not those of its files", "`kg show` says why.")
    return version


class _Partitions:
    """Finds what a feed's Data Units say of each of its files."""

    def __init__(self, view: GraphView, feed: NamedNode, folder: str) -> None:
        self._folder, self._keys = folder, view.describe(feed).texts(KG.partitionKey)
        self._facets = {
            unit.value: {
                view.text(facet, KG.key) or "": view.text(facet, KG.value)
                for facet in view.describe(unit, Origin.EXTRACTED).nodes(KG.facet)
            }
            for unit in view.subjects(KG.partOf, feed)
        }
        self._globs: dict[str, list[str]] = {}
        for unit in self._facets:
            if has_wildcard(decoded(unit)):
                self._globs.setdefault(unit.partition("%2A")[0].rpartition("/")[0], []).append(unit)

    def moment_of(self, part: str) -> str:
        facets = self._facets_of(part)
        return "T".join(filter(None, (facets.get("date"), facets.get("time"))))

    def keys_of(self, part: str, types: dict[str, Datatype]) -> dict[str, str | None]:
        """Read `key=value` folders themselves, since the Facet of a personal key is masked."""
        pairs = (name.partition("=") for name in relative_path(self._folder, part).split("/")[:-1])
        spelt = {
            unquote(key): None if value == NULL_PARTITION else unquote(value) for key, sign, value in pairs if sign
        }
        facets = self._facets_of(part)
        keys = {key: spelt[key] if key in spelt else facets.get(key) for key in self._keys}
        dates = {key: date_of_key(value, facets.get("date")) for key, value in keys.items() if types.get(key) == "date"}
        return {key: dates.get(key) or value for key, value in keys.items()}

    def _facets_of(self, part: str) -> dict[str, str | None]:
        for place in ancestry(part):
            globs = (unit for unit in self._globs.get(place, ()) if fnmatchcase(decoded(part), decoded(unit)))
            if unit := next(globs, place if place in self._facets else None):
                return self._facets[unit]
        return {}


def _undated(name: str) -> BadInput:
    return BadInput(f"{name} has no dated partitions", "Leave out `since`, and filter the rows that you get.")


def _no_table(view: GraphView, dataset: NamedNode, version: NamedNode) -> BadInput:
    name = view.label(dataset)
    if error := view.text(version, KG.readError):
        return BadInput(f"{name} could not be read: {error}", "Mend it, and crawl it again.")
    inner = sorted(path for each in view.subjects(KG.partOf, dataset) if (path := view.text(each, KG.path)))
    if inner:
        return BadInput(f"{name} holds {counted(len(inner), 'dataset')}", f"Load one of them, such as {inner[0]}.")
    remedy = "`load` reads delimited text, sheets, JSON, columnar files, table formats and databases."
    return BadInput(f"{name} is no table: its format is {view.text(version, KG.format)}", remedy)
