"""Reads a few files of a candidate, to see whether their columns are alike and whether their keys repeat."""

from collections.abc import Callable
from itertools import pairwise

from msgspec.structs import replace

from kg.api.crawling import FileReport, Verdict
from kg.ingest.crawl.feeds.candidates import ENOUGH_DATES, Candidate, Member
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.task import TRY_AGAIN, Task
from kg.model.reading import Table
from kg.values.amounts import counted
from kg.values.repetition import in_words, keeps_rows, repetition

Read = Callable[[list[Task]], list[FileReport]]

_NEWEST, _SHARDS, _MOST_PARTS = 4, 6, 256
_ROWS_OF_FEW_COPIES = 20
"""With fewer than `ENOUGH_DATES` to go by, smaller tables may share their keys by chance."""
_ROWS_OF_MANY_COPIES = 5
"""A smaller partition, such as a day's status, may well be the same each day."""
_PROBED = "probed"


def samples_of(candidate: Candidate) -> list[list[Member]]:
    """Choose the oldest date and the newest few, or else some files from all over. Empty files say nothing."""
    if candidate.is_partitioned:  # the newest may still be arriving, so it serves only where there are just two
        return _pair_from(candidate, max(len(candidate.by_arrival) - 3, 0))
    if candidate.by_date and not candidate.is_mixed:
        dates = [full[:_MOST_PARTS] for each in candidate.by_date if (full := [one for one in each if one.file.size])]
        return [*dates[:-_NEWEST][:1], *dates[-_NEWEST:]]
    full = [member for member in candidate.members if member.file.size]
    if candidate.is_mixed:
        full = list({member.name.words: member for member in full}.values())
    return [
        [full[at]] for at in sorted({at * (len(full) - 1) // (_SHARDS - 1) for at in range(_SHARDS if full else 0)})
    ]


def _pair_from(candidate: Candidate, at: int) -> list[list[Member]]:
    pair = candidate.by_arrival[at : at + 2]
    return [full for each in pair if (full := [one for one in each if one.file.size][:_MOST_PARTS])]


def further_pairs(candidate: Candidate) -> list[list[list[Member]]]:
    """Choose other neighbouring partitions, to tell full copies from a day that came twice or two quiet days."""
    if not candidate.is_partitioned or candidate.copy_key or (recent := len(candidate.by_arrival) - 3) < 0:
        return []
    pairs = (_pair_from(candidate, at) for at in sorted({0, recent // 2} - {recent} or {1}))
    return [pair for pair in pairs if len(pair) == 2]


def probe(candidates: list[Candidate], rules: PathRules, read: Read) -> list[Verdict | None]:
    """Judge some candidates. There is no verdict on one whose files cannot be read just now."""

    def reports_of(samples: list[tuple[Candidate, list[list[Member]]]]) -> list[list[FileReport]]:
        tasks = [[_task(sample, candidate, rules) for sample in some] for candidate, some in samples]
        everything = list({task.file.location: task for some in tasks for task in some}.values())
        reports = {report.location: report for report in (read(everything) if everything else ())}
        return [[reports[task.file.location] for task in some] for some in tasks]

    first = dict(zip(candidates, reports_of([(each, samples_of(each)) for each in candidates]), strict=True))
    verdicts = {candidate: _judge(candidate, reports) for candidate, reports in first.items()}
    copied = {each: [first[each]] for each, verdict in verdicts.items() if verdict and _needs_proof(each, verdict)}
    pairs = [(candidate, pair) for candidate in copied for pair in further_pairs(candidate)]
    for (candidate, _), reports in zip(pairs, reports_of(pairs), strict=True):
        copied[candidate] += [reports] if all(map(_is_table, reports)) else []
    return list((verdicts | {candidate: _by_all(candidate, some) for candidate, some in copied.items()}).values())


def _needs_proof(candidate: Candidate, verdict: Verdict) -> bool:
    return verdict.kind in ("copies", "doubtful") and candidate.is_partitioned and not candidate.copy_key


def _by_all(candidate: Candidate, pairs: list[list[FileReport]]) -> Verdict:
    """Partitions are copies only if each pair says so. A table may have begun too small to tell by."""
    recent, *others = pairs
    least = _least_rows(candidate)
    telling = [recent, *(pair for pair in others if (_table(pair[0]).rows or 0) >= least)]
    verdicts = [_of_partitions(candidate, *pair) for pair in telling]
    weakest = min(verdicts, key=lambda verdict: ("feed", "doubtful", "copies").index(verdict.kind))
    if weakest.kind != "copies" or any(_bytes(old) != _bytes(new) for old, new in telling):
        return weakest
    # Nothing has changed so far, which later partitions may yet explain otherwise.
    return replace(weakest, kind="copies" if len(telling) > 1 else "doubtful", is_lasting=False)


def _task(sample: list[Member], candidate: Candidate, rules: PathRules) -> Task:
    # Nothing of a probe is stored, so it may measure what the catalog would not keep.
    options = replace(rules.for_part(sample[0].file.location, candidate.folder), statistics=True)
    parts = [Task(member.file, _PROBED, options) for member in sample]
    file = replace(sample[0].file, size=sum(member.file.size for member in sample))
    return Task(file, _PROBED, options, feed=candidate.folder, parts=parts)


def _judge(candidate: Candidate, reports: list[FileReport]) -> Verdict | None:
    tables = list(filter(_is_table, reports))
    if len(tables) < 2 or len(tables) * 2 <= len(reports):
        is_passing = any(part.fingerprint == TRY_AGAIN for each in reports if each.group for part in each.group.parts)
        return None if is_passing else Verdict("apart", "too few of them are tables")
    if candidate.is_partitioned:
        return _of_partitions(candidate, *tables)
    is_dated = bool(candidate.by_date) and not candidate.is_mixed
    alike = [pair for pair in pairwise(tables) if _are_alike(*pair, candidate, may_drift=is_dated)]
    if len(alike) < (len(tables) // 2 if is_dated else len(tables) - 1):
        return Verdict("apart", "their columns differ")
    if not is_dated:
        shape = "lie in key=value folders" if candidate.is_mixed else "are named as the shards of one table"
        return Verdict("feed", f"Its files {shape}, and the {len(tables)} that were compared have the same columns.")
    return _by_keys(candidate, alike[1:] if len(alike) == _NEWEST else alike)


def _of_partitions(candidate: Candidate, old: FileReport, new: FileReport) -> Verdict:
    found = repetition(_table(old), _table(new), same_bytes=_bytes(old) == _bytes(new))
    is_lasting = len(candidate.by_arrival) >= ENOUGH_DATES
    verdict = Verdict("feed", in_words(found, "a recent partition"), is_lasting=is_lasting)
    if found is None or not found.is_copy:
        return verdict
    rows = _table(old).rows or 0
    if candidate.copy_key or (rows >= _least_rows(candidate) and keeps_rows(_table(old), _table(new), found)):
        return replace(verdict, kind="copies")
    return replace(verdict, kind="doubtful") if rows >= _ROWS_OF_FEW_COPIES else verdict


def _least_rows(candidate: Candidate) -> int:
    return _ROWS_OF_MANY_COPIES if len(candidate.by_arrival) >= ENOUGH_DATES else _ROWS_OF_FEW_COPIES


def _by_keys(candidate: Candidate, pairs: list[tuple[FileReport, FileReport]]) -> Verdict:
    found = [repetition(_table(old), _table(new), same_bytes=_bytes(old) == _bytes(new)) for old, new in pairs]
    measured, dates = [each for each in found if each], len(candidate.by_date)
    copies = [each for each in measured if each.is_copy]
    is_small = dates < ENOUGH_DATES and (_table(pairs[-1][0]).rows or 0) < _ROWS_OF_FEW_COPIES
    if len(copies) * 2 > len(measured) and not is_small:
        return Verdict("copies", in_words(copies[-1], "a recent one"), is_lasting=dates >= ENOUGH_DATES)
    fresh = [each for each in measured if not each.is_copy]
    keys = "its files were too few and too small to be told from copies"
    if fresh or not measured:
        keys = in_words(fresh[-1] if fresh else None, "a recent one")
    start = f"Its files are taken for increments: when it had {counted(dates, 'date')}, those compared had like columns"
    return Verdict("feed", f"{start}, and {keys}.")


def _are_alike(one: FileReport, other: FileReport, candidate: Candidate, *, may_drift: bool) -> bool:
    ours, theirs = ({column.name.casefold() for column in _table(each).columns} for each in (one, other))
    shared = len(ours & theirs)
    if ours == theirs:
        return True
    # Columns come and go over time, and documents have optional fields.
    may_differ = (may_drift or one.reading.format.startswith("json")) and not candidate.is_mixed
    if may_differ and (shared * 2 > max(len(ours), len(theirs)) or shared == min(len(ours), len(theirs)) > 1):
        return True
    return len(ours) == len(theirs) and _may_lack_header(one, other, candidate)


def _may_lack_header(one: FileReport, other: FileReport, candidate: Candidate) -> bool:
    """Tell whether the names of two tables of one width may differ only because a first row is data."""
    evidence = [each.group.evidence for each in (one, other) if each.group]
    types = [[None if each.is_all_null else each.datatype for each in _table(it).columns] for it in (one, other)]
    if candidate.is_mixed or any(None not in pair and pair.count("string") == 1 for pair in zip(*types, strict=True)):
        return False
    # Among counted shards, a row of text that is not sure to be a header may be data.
    is_counted = candidate.is_sharded and not candidate.members[0].name.is_random
    is_unsure = any(not header.is_sure for each in evidence for header, _ in each.headers)
    return any(each.headerless for each in evidence) or (is_counted and is_unsure)


def _is_table(report: FileReport) -> bool:
    return bool(report.group and len(report.reading.tables) == 1 and _table(report).columns)


def _table(report: FileReport) -> Table:
    return report.reading.tables[0]


def _bytes(report: FileReport) -> list[str]:
    return sorted(part.checksum or part.location for part in report.group.parts) if report.group else []
