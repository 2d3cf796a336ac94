"""Creates, changes and removes a Catalog. The Writer then moves the metadata and assesses the Datasets again."""

from collections.abc import Iterable

from msgspec.structs import replace
from pyoxigraph import Literal, NamedNode, Quad

from kg.api.catalogs import Catalog, CatalogChange, check_name, check_requirement
from kg.api.writes import Tags
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.ingest.rdf.tags import tag_change
from kg.model.caller import Caller
from kg.model.change import Change, Claim, Event, Origin
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.graphs import DEFAULT_CATALOG
from kg.model.notation import iri
from kg.rdf import iris
from kg.rdf.locations import normalise
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.catalogs.definitions import FACETS, HOMES, catalog_node, statements_of
from kg.store.catalogs.exposure import Definitions, Transfer, new_readers, owner, transfers
from kg.store.catalogs.resolver import reanchoring
from kg.store.graph.view import GraphView
from kg.store.state.tokens import TokenStore
from kg.writer import Writer

_CHANGED = "catalog.changed"
_SAY_WHERE = "Say where the data goes: --into {target} if that is meant, or --into another Catalog."
_CHOOSE_WHERE = "Choose where the data goes: to {target} if that is meant, or to another Catalog."
_CHOOSE_ANOTHER = "Choose another Catalog for the data to go to."


def create_catalog(writer: Writer, tokens: TokenStore, caller: Caller, name: str, wanted: CatalogChange) -> None:
    check_name(name)
    with writer.lock:
        if name in writer.view().catalogs().definitions():
            raise Conflict(
                f"the Catalog {name!r} exists already",
                f"Use `kg catalog change {name}`.",
                page_remedy="Change that one, or choose another name.",
            )
        for token in tokens.listed(caller):
            if token.status == "active" and not token.subject and name in token.catalogs:
                cause = f"a token of {token.name} has rights on a removed Catalog called {name!r}, and would get these"
                raise Conflict(
                    cause,
                    f"Choose another name, or run `kg token revoke {token.id}`.",
                    page_remedy="Choose another name, or revoke that token.",
                )
        _define(writer, tokens, caller, Catalog(name), wanted, "catalog.created")


def change_catalog(writer: Writer, tokens: TokenStore, caller: Caller, name: str, wanted: CatalogChange) -> None:
    with writer.lock:
        _define(writer, tokens, caller, _existing(writer, name), wanted, _CHANGED)


def remove_catalog(writer: Writer, tokens: TokenStore, caller: Caller, name: str, into: str | None = None) -> None:
    """Remove a Catalog. Its data goes `into` another, or else to those around it, if that shows it to nobody new."""
    if name == DEFAULT_CATALOG:
        raise BadInput("the default Catalog cannot be removed", "It holds whatever no other claims.")
    if into == name:
        raise BadInput(
            f"the Catalog {name!r} cannot take its own data", "Name another with --into.", page_remedy=_CHOOSE_ANOTHER
        )

    def build(view: GraphView) -> Change:
        old, before = _existing(writer, name), view.catalogs().definitions()
        after = {other: each for other, each in before.items() if other != name}
        node, unlocated = catalog_node(name), reanchoring(view, name, into or DEFAULT_CATALOG)
        own = [node, *(facet for facet in view.nodes(node, KG.facet) if iris.owner_of(facet) == node)]
        change = pushed_change(
            view, [], [Quad(*statement) for each in own for statement in pushed_statements(view, each)]
        )
        change.remove += view.claims(node)
        change.events = [Event("catalog.removed", node)]
        change.edit = unlocated
        if into is None:
            rest = [Transfer("what has no location", old, after[DEFAULT_CATALOG])] if unlocated.delete else []
            for transfer in (*transfers(before, after), *rest):
                _refuse_exposure(tokens, transfer, _SAY_WHERE, _CHOOSE_WHERE)
        else:
            heir = _existing(writer, into)
            _bequeath(change, heir, _heir(after, heir, old.directories))
        _redefine(change, old, Catalog(name))
        change.add += _description(DEFAULT_CATALOG)
        return change

    # Its requirements go with it, so the loss of its Facets breaks none.
    with writer.lock:
        writer.commit(caller, build, trusted=True)
        writer.catch_up()


def _existing(writer: Writer, name: str) -> Catalog:
    if (found := writer.view().catalogs().definitions().get(name)) is None:
        raise NotFound(f"no Catalog is called {name!r}", "`kg catalog list` lists them.")
    return found


def _define(
    writer: Writer, tokens: TokenStore, caller: Caller, old: Catalog, wanted: CatalogChange, event: str
) -> None:
    new, before = _changed(writer, old, wanted), writer.view().catalogs().definitions()
    after, dropped = before | {new.name: new}, set(old.directories).difference(new.directories)
    if wanted.into is not None:
        if not dropped:
            raise BadInput(
                "no directory is given up",
                "Name one with --remove-dir, or leave --into out.",
                page_remedy="Tick one to remove, or choose no Catalog for it to go to.",
            )
        after[wanted.into] = _heir(after, _existing(writer, wanted.into), dropped)
    # To claim what no Catalog has claimed is what a Catalog is for.
    agreed = {DEFAULT_CATALOG, *(_existing(writer, name).name for name in wanted.take_from)}
    for transfer in transfers(before, after):
        if transfer.source.name != old.name:
            if transfer.source.name not in agreed:
                _refuse_exposure(
                    tokens,
                    transfer,
                    "If that is meant, add --from {source}.",
                    "If that is meant, choose to take them from {source}.",
                )
        elif wanted.into is None:
            _refuse_exposure(tokens, transfer, _SAY_WHERE, _CHOOSE_WHERE)
    # It opens to the public only once whatever leaves it has left.
    closed = replace(new, public=old.public and new.public)

    def build(view: GraphView) -> Change:
        missing: list[str] = []
        tags = Tags(dataset=old.name, facets={**wanted.facets}, remove_facets=wanted.remove_facets)
        change = tag_change(view, catalog_node(old.name), tags, missing)
        if missing:
            raise NotFound(missing[0], "`kg catalog list` shows its Facets.")
        change.events = [Event(event, catalog_node(old.name))]
        change.add += _description(old.name)
        if wanted.remove_directories:
            change.add += _description(DEFAULT_CATALOG)
        if wanted.into is not None:
            _bequeath(change, before[wanted.into], after[wanted.into])
        return _redefine(change, old, closed)

    writer.commit(caller, build)
    writer.catch_up()
    if closed != new:
        writer.commit(
            caller, lambda _: _redefine(Change(events=[Event(_CHANGED, catalog_node(old.name))]), closed, new)
        )
        writer.catch_up()


def _heir(catalogs: Definitions, heir: Catalog, directories: Iterable[str]) -> Catalog:
    """Return a Catalog with those of some given-up directories that would not fall to it anyway."""
    claimed = [each for each in sorted(directories) if owner(catalogs, each) != heir.name]
    if claimed and heir.name == DEFAULT_CATALOG:
        around = owner(catalogs, claimed[0])
        cause = f"{claimed[0]} lies within the Catalog {around!r}, and `default` has no directories of its own"
        raise BadInput(
            cause,
            f"Use --into {around}, or name another Catalog.",
            page_remedy=f"Let it go to {around}, or to another Catalog.",
        )
    return replace(heir, directories=sorted([*heir.directories, *claimed]))


def _bequeath(change: Change, old: Catalog, heir: Catalog) -> None:
    if heir != old:
        _redefine(change, old, heir).events.append(Event(_CHANGED, catalog_node(heir.name)))


def _refuse_exposure(tokens: TokenStore, transfer: Transfer, remedy: str, page_remedy: str) -> None:
    if readers := new_readers(transfer, tokens.readers()):
        what, source, target = transfer
        cause = f"{what} would pass from the Catalog {source.name!r} to {target.name!r}, and be shown to {readers}"
        names = {"source": source.name, "target": target.name}
        raise Conflict(
            f"refused, nothing changed: {cause}", remedy.format(**names), page_remedy=page_remedy.format(**names)
        )


def _changed(writer: Writer, old: Catalog, wanted: CatalogChange) -> Catalog:
    added, dropped = set(map(_directory, wanted.directories)), set(map(_directory, wanted.remove_directories))
    required = {each.key: each for each in old.requires}
    for absent in (*dropped.difference(old.directories), *set(wanted.remove_requires).difference(required)):
        raise NotFound(f"the Catalog {old.name!r} has no {absent!r} to remove", "`kg catalog list` shows what it has.")
    for other in writer.view().catalogs().definitions().values():
        for taken in added.intersection(other.directories) if other.name != old.name else ():
            remedy = f"Choose one within it, or run `kg catalog change {other.name}` with --remove-dir and --into."
            raise Conflict(
                f"{taken} belongs to the Catalog {other.name!r}",
                remedy,
                page_remedy=f"Choose one within it, or change {other.name}: remove it there, and say where it goes.",
            )
    directories = sorted(set(old.directories) - dropped | added)
    if wanted.into == old.name:
        raise BadInput(
            f"a directory cannot leave the Catalog {old.name!r} for itself",
            "Name another with --into.",
            page_remedy=_CHOOSE_ANOTHER,
        )
    if old.name == DEFAULT_CATALOG and directories:
        raise BadInput("the default Catalog has no directories", "It holds whatever no other claims.")
    if old.name != DEFAULT_CATALOG and not directories:
        raise BadInput(
            f"the Catalog {old.name!r} needs a directory",
            "Give one with --dir, or remove the Catalog.",
            page_remedy="Add one, or remove the Catalog.",
        )
    given = {each.key: each for each in wanted.requires}
    if len(given) < len(set(wanted.requires)):
        raise BadInput("a Facet is required twice, in different ways", "Give each key once.")
    for each in given.values():
        check_requirement(each)
    kept = {key: each for key, each in required.items() if key not in wanted.remove_requires} | given
    return Catalog(old.name, directories, list(kept.values()), old.public if wanted.public is None else wanted.public)


def _directory(text: str) -> str:
    if not (text.startswith(("/", "file:/")) or "://" in text) or "\0" in text:
        raise BadInput(f"{text!r} is not the location of a directory", "Give an absolute path or a URL.")
    return iri(normalise(text)).value


def _description(name: str) -> list[Claim]:
    facts: list[tuple[NamedNode, NamedNode | Literal]] = [(RDF.type, KG.Catalog), (RDFS.label, Literal(name))]
    return [Claim(Origin.EXTRACTED, (catalog_node(name), *fact)) for fact in facts]


def _redefine(change: Change, old: Catalog, new: Catalog) -> Change:
    before, after = set(statements_of(old)), set(statements_of(new))
    change.define += after - before
    change.undefine += before - after
    if old.directories != new.directories:
        change.define.append((catalog_node(old.name), KG.pending, HOMES))
    elif old.requires != new.requires or old.public != new.public:
        change.define.append((catalog_node(old.name), KG.pending, FACETS))
    return change
