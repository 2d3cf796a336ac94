"""Works out what a move would do, and refuses one that makes no sense or would lose something."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from pyoxigraph import NamedNode

from kg.admin.moving.merging import differs, doubles
from kg.admin.moving.survey import surveyed
from kg.api.maintenance import Moved
from kg.index.paths import PathIndex
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.graphs import DEFAULT_CATALOG
from kg.model.notation import iri
from kg.rdf.locations import ancestry, base_among, holds, name_of, normalise, relative_path, shown
from kg.rdf.moves import Move
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs.exposure import Definitions, directories_of, owner
from kg.store.extensions import EXTENSIONS
from kg.store.folder import StoreFolder
from kg.store.graph.records import MOUNTS, ROOTS, read_record
from kg.store.graph.view import GraphView
from kg.store.state.crawl_state import CrawlState

_NAMED = 3


class MoveJob(Struct):
    """A move as it is noted in the graph until it is finished."""

    move: Move
    user: str
    roots: list[str]
    """The crawled roots as they will be."""
    directories: dict[str, str]
    """The Catalog of each directory to add."""
    merges: bool = False


class Planner:
    def __init__(self, view: GraphView, paths: PathIndex, crawls: CrawlState) -> None:
        self._view, self._paths, self._crawls = view, paths, crawls

    def plan(self, old: str, new: str, *, overwrite: bool) -> tuple[MoveJob, Moved]:
        view, old, new = self._view, self._known_spelling(_checked(old)), iri(normalise(_checked(new))).value
        self._refuse_nonsense(Move(old, new))
        before = read_record(view, ROOTS, list[str]) or []
        roots = list(dict.fromkeys(map(Move(old, new).place, before)))
        if base_among(before, old) and not base_among(roots, new):
            roots.append(new)
        catalogs = view.catalogs().definitions()
        left = {each: name for each, name in directories_of(catalogs).items() if holds(old, each)}
        mounts = [Move(old, new).place(each) for each in read_record(view, MOUNTS, list[str]) or () if holds(old, each)]
        move = Move(old, new, base_among(before, old), base_among(roots, new), left, tuple(mounts))
        job = MoveJob(move, view.caller.name, roots, _directories(catalogs, move))
        datasets = sum(view.has(node, RDF.type, KG.Dataset) for node in self.located(old))
        outcome = Moved(old=old, new=new, datasets=datasets, directories=job.directories)
        if any(not holds(old, node.value) for node in self.located(new)):
            outcome.merged = self._count_doubles(move, overwrite)
            job.merges = bool(outcome.merged)
        self._refuse_takeover(job)
        return job, outcome

    def located(self, top: str) -> Iterator[NamedNode]:
        """Yield the Datasets and Data Units at or under a location."""
        nodes = (node for some in ([NamedNode(top)], self._paths.under(top)) for node in some)
        return (node for node in nodes if self._view.has(node, RDF.type))

    def _known_spelling(self, old: str) -> str:
        """Find the old place by the name that it was crawled under, though a link to the new one may lie there now."""
        spellings = [old.rstrip("/")] if old.startswith("file:///") else []
        spellings += [
            f"{normalise(each.rpartition('/')[0] + '/').rstrip('/')}/{each.rpartition('/')[2]}" for each in spellings
        ]
        spellings = [iri(each).value for each in (*spellings, normalise(old))]
        for location in spellings:
            self._refuse_piece(location)
            if any(self.located(location)):
                return location
        for move in reversed(self._view.forwarding().moves):
            if holds(move.old, spellings[0]):
                raise NotFound(f"{shown(spellings[0])} has been moved to {shown(move.place(spellings[0]))} already")
        remedy = "Give the folder or file as it was crawled; `kg show` gives a Dataset's location."
        raise NotFound(f"the catalog knows nothing at {shown(spellings[0])}", remedy)

    def _refuse_piece(self, old: str) -> None:
        for feed, known in self._crawls.parts.feeds(old).items():
            if not holds(old, known.folder) and any(
                holds(old, each) for each in (feed, *self._crawls.parts.locations(feed))
            ):
                cause = f"{shown(old)} holds only a piece of the feed in {shown(known.folder)}"
                raise BadInput(
                    cause, "Move that whole folder. If only this piece has moved, crawl both places instead."
                )

    def _refuse_nonsense(self, move: Move) -> None:
        old, new = shown(move.old), shown(move.new)
        if holds(move.old, move.new):
            cause = f"{new} is the same place as {old}" if move.old == move.new else f"{new} lies inside {old}"
            raise BadInput(cause, "To move a folder into itself, move it to any other name first, and from there.")
        if holds(move.new, move.old) and any(self.located(move.reversed().place(move.old))):
            cause = f"{shown(move.reversed().place(move.old))} would take the place of {old} itself"
            raise BadInput(cause, "Move the folder to any other name first, and from there.")
        kinds = [self._is_file(each) for each in (move.old, move.new)]
        if kinds[0] and not kinds[1] and any(self.located(move.new)):
            raise BadInput(
                f"{old} is a file, and {new} a folder", f"Give its new name in full: {new}/{name_of(move.old)}"
            )
        if file := next(filter(self._is_file, ancestry(move.new)[kinds[0] :]), None):
            raise BadInput(f"{shown(file)} is a file, and cannot hold {old}", "Check the new location.")

    def _is_file(self, location: str) -> bool:
        return any(self._view.text(each, KG.category) == "file" for each in self._view.nodes(iri(location), KG.current))

    def _count_doubles(self, move: Move, overwrite: bool) -> int:
        count, changed, named = 0, 0, list[str]()
        with surveyed(self._view, move) as survey:
            for double in doubles(self._view, survey, move):
                count += 1
                if not overwrite and differs(self._view, double):
                    changed += 1
                    named += [relative_path(move.new, double.location)][: _NAMED - len(named)]
        if changed:
            listed = ", ".join(named) + (f" and {changed - _NAMED:,} more" if changed > _NAMED else "")
            raise Conflict(
                f"{shown(move.new)} was crawled already, and had other bytes than the old place: {listed}",
                "If it is the same data, add --overwrite. The versions seen only there are then forgotten, notes "
                "and runs are kept, and the next crawl adds what is there now as a new version.",
                page_remedy="If it is the same data, tick Forget versions. Notes and runs are kept, and the next crawl "
                "adds what is there now as a new version.",
            )
        return count

    def _refuse_takeover(self, job: MoveJob) -> None:
        """Refuse to claim a directory where another Catalog has data that stays."""
        resolver, move = self._view.catalogs(), job.move
        for directory, name in job.directories.items():
            around = resolver.of(NamedNode(directory))
            for node in self.located(directory) if around not in (name, DEFAULT_CATALOG) else ():
                stays = not (holds(move.old, node.value) or self._view.has(NamedNode(move.reversed().iri(node.value))))
                if stays and resolver.of(node) == around:
                    cause = f"{shown(directory)} would join the Catalog {name!r}, but holds data of {around!r}"
                    raise Conflict(cause, "Move to a folder of its own, or first give both places the same Catalog.")


def files_naming(folder: StoreFolder, move: Move) -> list[str]:
    """Warn of each query, rule, shape and domain that spells out the old location, where it would match nothing."""
    files = (each for kind in EXTENSIONS for each in folder.files(kind).items())
    found = (name for name, path in files if move.is_spelled_in(path.read_text("utf-8", "replace")))
    return [f"{name} names {move.old}; change it to {move.new}" for name in found]


def _checked(location: str) -> str:
    if not (location.startswith(("/", "file:/")) or "://" in location) or "\0" in location:
        raise BadInput(f"{location!r} is not a location", "Give an absolute path or a URL.")
    if normalise(location).startswith("postgres:"):
        raise BadInput(
            "a database on a server cannot be moved", "Only files and folders can, on disks and in object stores."
        )
    if not normalise(location).partition("://")[2].strip("/"):
        raise BadInput(f"{location!r} names no folder or bucket", "Name the one that holds the data.")
    return Path(os.path.normpath(location)).as_uri() if location.startswith("/") else location


def _directories(catalogs: Definitions, move: Move) -> dict[str, str]:
    """Find the directories that keep all that moves in its Catalog. What was in none may join one."""
    claims = directories_of(catalogs)
    wanted = {move.place(each): name for each, name in move.vacated.items()}
    if (around := owner(catalogs, move.old)) not in (DEFAULT_CATALOG, owner(catalogs, move.new)):
        wanted.setdefault(move.new, around)
    for directory, name in claims.items():
        if holds(move.new, directory) and not holds(move.old, directory):
            source = owner(catalogs, was := move.reversed().place(directory))
            if source not in (name, DEFAULT_CATALOG):
                cause = f"{shown(was)} would pass from the Catalog {source!r} to {name!r}, which has {shown(directory)}"
                command = shlex.join(["kg", "catalog", "change", name, "--dir", shown(was), "--from", source])
                raise Conflict(
                    cause,
                    f"Choose another place. If that is meant, first run: {command}",
                    page_remedy=f"Choose another place, or first have {name} take {shown(was)} from {source}.",
                )
    return {directory: name for directory, name in wanted.items() if directory not in claims}
