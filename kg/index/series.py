"""Orders the files whose names differ only by a version or a date."""

from typing import NamedTuple

from kg.index.index import TableIndex


class SeriesMember(NamedTuple):
    dataset: str
    family: str
    branch: str
    rank: str
    """Sorts as the versions do. It is empty for a name without a version, such as `sales` beside `sales_v2`."""


class SeriesIndex(TableIndex[SeriesMember]):
    NAME = TABLE = "series"
    SCHEMA = """CREATE TABLE series (entity TEXT PRIMARY KEY, family TEXT, branch TEXT, rank TEXT) WITHOUT ROWID;
    CREATE INDEX series_in_order ON series (family, branch, rank, entity)"""

    def followers(self, members: list[SeriesMember]) -> set[SeriesMember]:
        """Find those whose predecessor may have changed: the next in a member's branch, and each branch's first."""
        firsts = "SELECT entity, family, branch, MIN(rank) FROM series WHERE family = ? AND branch > '' GROUP BY branch"
        following = """SELECT * FROM series WHERE family = ?1 AND branch = ?2
            AND rank = (SELECT MIN(rank) FROM series WHERE family = ?1 AND branch = ?2 AND rank > ?3)"""
        rows = [row for family in {each.family for each in members} for row in self._database.select(firsts, family)]
        rows += [row for member in members for row in self._database.select(following, *member[1:])]
        return set(map(SeriesMember._make, rows))

    def predecessor(self, member: SeriesMember) -> str | None:
        """A branch starts from the main line's version with its number, or the last before that."""
        query = """SELECT entity FROM series WHERE family = ? AND branch = ? AND rank {} ?
            ORDER BY rank DESC, entity DESC LIMIT 1"""
        found: str | None = self._database.value(query.format("<"), *member[1:])
        if found is None and member.branch:
            found = self._database.value(query.format("<="), member.family, "", member.rank)
        return found
