"""Sorts files by the shape of their names into candidates for feeds, and says what the names prove of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from kg.ingest.crawl.feeds.folders import Trail
from kg.ingest.crawl.feeds.names import Name, as_next_unit, parse_name
from kg.ingest.crawl.storage import FileInfo
from kg.rdf.locations import name_of
from kg.values.dated_names import DAY, MONTH, YEAR, When, in_one_order

ENOUGH_DATES = 7
"""Fewer dated names are a series of versions, unless an engine made them."""

_COPY_KEY = re.compile(r"snap|as_?of|version|backup|dump", re.IGNORECASE)

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


class Member(NamedTuple):
    file: FileInfo
    folder: str
    trail: Trail
    name: Name

    @property
    def is_dated_by_name(self) -> bool:
        """Tell whether its name says more than its folders. Under keys, an engine's name dates only its writing."""
        is_stamp = self.name.is_random and self.trail.is_keyed
        own, above = self.name.when, self.trail.when
        if own.date == above.date and own.time and not above.time:
            return not self.name.is_shard
        return len(own.date) > len(above.date) and not is_stamp

    @property
    def when(self) -> When:
        if not self.is_dated_by_name:
            return self.trail.when
        return self.name.when._replace(time=None) if self.name.is_shard else self.name.when


@dataclass(eq=False)
class Candidate:
    """Files that may be one table."""

    folder: str
    signature: str
    members: list[Member]
    reason: str = ""
    """Set once they are known to be one."""
    location: str | None = None
    """Set if the store has it already."""
    label: str | None = None
    uncounted: str | None = None
    doubt: str | None = None
    is_mixed: bool = False
    """Whether it joins names that have nothing in common, so that their columns must be the same."""

    @cached_property
    def whens(self) -> list[When]:
        return list(in_one_order([member.when for member in self.members]))

    @cached_property
    def by_date(self) -> list[list[Member]]:
        """List the members of each date and minute, from the oldest. A year alone is no date."""
        dated = defaultdict(list)
        for member, when in zip(self.members, self.whens, strict=True):
            if len(when.date) > YEAR:
                dated[when.date, (when.time or "")[:5]].append(member)
        return [dated[key] for key in sorted(dated)]

    @cached_property
    def copy_key(self) -> str | None:
        """Find a partition key, such as `snapshot_date`, whose name says that each value may hold a full copy."""
        return next((key for key, _ in self.members[0].trail.keys if _COPY_KEY.search(key)), None)

    @cached_property
    def by_arrival(self) -> list[list[Member]]:
        """List the members of each date or, failing that, of each value of the `copy_key`, from the oldest."""
        if self.by_date or not self.copy_key:
            return self.by_date
        values = grouped(self.members, lambda member: dict(member.trail.keys).get(self.copy_key or "") or "")
        return [values[value] for value in sorted(values, key=lambda value: (len(value), value))]

    @property
    def is_partitioned(self) -> bool:
        """Tell whether its folders make it one table, unless they hold full copies."""
        return not self.is_mixed and self.is_keyed

    @property
    def is_sharded(self) -> bool:
        return all(member.name.is_shard for member in self.members)

    @property
    def is_keyed(self) -> bool:
        return any(member.trail.is_keyed for member in self.members)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def shown_name(file: FileInfo) -> str:
    return file.name if file.name.isascii() else name_of(file.location)


def names_in(
    files: list[FileInfo], trails: list[Trail], known: Container[str], *, dates: bool = True
) -> list[tuple[FileInfo, Name]]:
    """Split the names of one folder's tables.

    A short counter makes a shard where the first one is there or was, and in a partition after a generic word.
    """
    named = [(file, name) for file in files if (name := parse_name(shown_name(file), dates=dates))]
    is_partition = len(trails) > 1 or trails[0].is_keyed
    started = {
        name.words
        for file, name in named
        if name.excess is not None
        and (name.excess <= 0 or (name.is_generic if is_partition or name.when.date else file.location in known))
    }
    above = next((trail for trail in reversed(trails) if trail.when.date), None)
    if above and above.is_keyed and len(above.when.date) == DAY:
        above = None
    for at, (file, name) in enumerate(named):
        if above and (unit := as_next_unit(shown_name(file), name.format, above.when)):
            named[at] = file, unit
        elif name.excess is not None and name.words not in started:
            named[at] = file, parse_name(shown_name(file), counters=False, dates=dates) or name
    return named


def candidates_at(folder: str, members: list[Member], signatures: Container[str]) -> Iterator[Candidate]:
    """Divide the files whose trails start at one folder. `signatures` are those of the feeds that it has already."""
    keyed = [member for member in members if member.trail.is_keyed]
    others = [member for member in members if not member.trail.is_keyed]
    if keyed:
        beside = [member for member in others if member.name.is_part and not member.trail.segments]
        others = [member for member in others if not member.name.is_part or member.trail.segments]
        keyed = _without_packed_twins([*keyed, *beside])
        yield from _under_keys(folder, _with_ids_as_tokens(keyed, signatures), signatures)
    varying = [each for each in others if each.trail.segments or each.name.is_shard or each.name.when.date]
    for alike in grouped(_with_ids_as_tokens(varying, signatures), _shape).values():
        for format, some in _by_format(alike).items():
            yield Candidate(folder, _signature(some[0], format), _without_packed_twins(some))


def _with_ids_as_tokens(members: list[Member], signatures: Container[str]) -> list[Member]:
    """Take a word for a random token, such as the id of a run, where many dated names each have one of their own."""
    shapes = grouped(members, _shape)
    loose = {
        member.file.location: member._replace(name=name)
        for member, *rest in shapes.values()
        if not rest and member.when.date and (name := parse_name(shown_name(member.file), loose=True))
        if name.is_random and name.words != member.name.words
    }
    counts = Counter(map(_shape, loose.values()))

    def is_usual(member: Member) -> bool:
        like = shapes.get(shape := _shape(member))
        if like:
            return like[0].name.is_random
        return counts[shape] >= ENOUGH_DATES or _signature(member, member.name.format) in signatures

    return [found if (found := loose.get(each.file.location)) and is_usual(found) else each for each in members]


def by_name(candidate: Candidate) -> Iterator[Candidate]:
    """Divide the files of `key=value` folders into a table for each name."""
    format = candidate.signature.rpartition("|")[2]
    for words, some in grouped(candidate.members, lambda each: each.name.words).items():
        yield Candidate(candidate.folder, f"=|{' '.join(words)}|{format}", some)


def proof_in_names(candidate: Candidate) -> str | None:
    """Say why the names alone make it a table, if they do."""
    if candidate.is_keyed:
        return None if candidate.is_mixed else "Its files lie in key=value folders, which engines read as one table."
    if all(member.name.is_part and not member.trail.segments for member in candidate.members):
        return "Its files are named as an engine names the parts of one table."
    return None


def is_plausible(candidate: Candidate) -> bool:
    """Tell whether the names would make it a table, if its content agrees."""
    members, first = candidate.members, candidate.members[0]
    if candidate.is_keyed:
        return True
    if first.trail.words and len({member.trail.segments[:1] for member in members}) < 2:
        return False  # a single folder such as `migration_2024-01-15` holds tables, and is no partition
    if not candidate.by_date:
        if first.trail.segments:
            return candidate.is_sharded and not first.trail.words and len({each.folder for each in members}) > 1
        return len(members) > 1
    months = {when.date for when in candidate.whens if len(when.date) == MONTH}
    if months and len({month[:YEAR] for month in months}) == len(months) and not first.trail.when.date:
        return False  # seasons, such as 2003-04 and 2004-05
    is_machine_made = candidate.is_sharded or (first.trail.keys and len(first.trail.when.date) == DAY)
    return len(candidate.by_date) >= (2 if is_machine_made else ENOUGH_DATES)


def _under_keys(folder: str, members: list[Member], signatures: Container[str]) -> Iterator[Candidate]:
    """Take all names for one table, as engines do, unless several stand side by side in partition after partition."""
    formats = _by_format(members)
    main = max(formats, key=lambda format: (any(each.name.is_part for each in formats[format]), len(formats[format])))
    folders = len({member.folder for member in members})
    has_parts = any(member.name.is_part for member in members)
    for format, some in formats.items():
        whole = Candidate(folder, f"=|*|{format}", some)
        tables = list(by_name(whole))
        places = [{member.folder for member in table.members} for table in tables]
        spread, names = list(map(len, places)), Counter(each for held in places for each in held)
        shares_folders = max(names.values()) > 1
        is_split = any(
            table.signature in signatures and any(names[each] > 1 for each in held)
            for table, held in zip(tables, places, strict=True)
        )
        kept = [
            table
            for table, count in zip(tables, spread, strict=True)
            if table.is_sharded or table.signature in signatures or count > 1 or (folders == 1 and not has_parts)
        ]
        if format != main:
            yield from (table for table in kept if folders > 1 or table.is_sharded or table.signature in signatures)
        elif len(tables) == 1:
            yield tables[0]
        elif not shares_folders and sum(count > 1 for count in spread) < 2:
            yield whole
        elif has_parts or is_split:
            yield from kept
        elif whole.signature in signatures or (folders > 1 and len(kept) * 2 < len(tables) and len(kept) < 2):
            yield whole
        elif folders == 1 or "" in signatures:
            whole.is_mixed = True
            yield whole
        else:
            yield from kept


def _by_format(members: list[Member]) -> dict[str, list[Member]]:
    """Divide files by format. Those with no extension go with the most usual."""
    usual = Counter(member.name.format for member in members if member.name.format).most_common(1)
    return grouped(members, lambda member: member.name.format or (usual[0][0] if usual else ""))


def _without_packed_twins(members: list[Member]) -> list[Member]:
    """Leave out `a.csv.gz` where `a.csv` is there too, since their rows would count twice."""
    locations = {member.file.location for member in members}
    return [each for each in members if each.name.is_shard or each.file.location.rpartition(".")[0] not in locations]


def _shape(member: Member) -> tuple[tuple[str, ...], tuple[str, ...], int]:
    return member.trail.words, member.name.words, len(member.when.date)


def _signature(member: Member, format: str) -> str:
    folders, words, precision = _shape(member)
    return f"{'/'.join(folders)}|{' '.join(words)}|{precision}|{format}"
