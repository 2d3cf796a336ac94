"""Lays out the hits of a search, similar Datasets, joins and a join path."""

from collections.abc import Iterator

from kg.api.blocks import Block, Code, Grid, Paragraph, blocks_of
from kg.api.related import Join, JoinChain, JoinPath, Joins, PathStep, SimilarDataset, SimilarDatasets
from kg.api.search import Hit, Hits, Reason
from kg.model.plain_text import clipped
from kg.values.amounts import counted

JOIN_HEADER = ("column", "dataset", "its column", "score", "key")
SIMILAR_HEADER = ("score", "dataset", "note", "aligned columns")
LISTED = 8
WITHOUT_SQL = "In Python, `lake.load(DATASET)` gives the rows of any table."
REASONS_SHOWN = 3
_HITS_SHOWN = 50
_DIRECTIONS = {True: "references it", False: "referenced by it"}


@blocks_of.register
def _hits(hits: Hits) -> Iterator[Block]:
    rows = [
        (at, hit.path or hit.name, ", ".join(hit_notes(hit)), "; ".join(map(_reason, hit.why[:REASONS_SHOWN])))
        for at, hit in enumerate(hits.results[:_HITS_SHOWN])
    ]
    if rows:
        yield Grid(("", "hit", "note", "matches"), rows)
    yield Paragraph(f"{len(rows):,} of {hits_counted(hits)}" if hits.total else "Nothing matches.")
    if hits.superseded:
        yield Paragraph(superseded_note(hits))
    if hits.notice:
        yield Paragraph(hits.notice)


def hits_counted(hits: Hits) -> str:
    return counted(hits.total, "hit") + ", with partial matches" * hits.partial


def hit_notes(hit: Hit) -> list[str]:
    notes = [hit.kind] * (hit.kind != "dataset") + ["deleted"] * hit.deleted + ["superseded"] * hit.superseded
    notes += hit.stewardship.remarks
    unmatched = "by meaning" if hit.by_meaning else "partial"
    notes += [f"partial: matches {', '.join(hit.matched)}" if hit.matched else unmatched] * hit.partial
    notes += [f"joins {hit.joins}"] if hit.joins else []
    notes += [f"and {_older(hit.older_copies)}"] if hit.older_copies else []
    return notes + ([f"and {hit.similar:,} like it"] if hit.similar else [])


def superseded_note(hits: Hits) -> str:
    return f"Add is:superseded for the {_older(hits.superseded)} left out."


def reason_place(reason: Reason) -> str:
    return reason.field + (f" of {reason.column}" if reason.column and reason.field != "column" else "")


def reason_way(reason: Reason) -> str:
    return "" if reason.way in ("word", "term") else f"  ({reason.way})"


def _reason(reason: Reason) -> str:
    return " ".join(f"{reason_place(reason)}: {clipped(reason.text, 200)}{reason_way(reason)}".split())


def _older(count: int) -> str:
    return counted(count, "older copy", "older copies")


@blocks_of.register
def _similar(found: SimilarDatasets) -> Iterator[Block]:
    yield Grid(SIMILAR_HEADER, list(map(similar_row, found))) if found else Paragraph("No dataset is like it.")


def similar_row(result: SimilarDataset) -> tuple[object, ...]:
    notes = [note for note, holds in (("duplicate", result.duplicate), ("pushed", result.pushed)) if holds]
    pairs = [
        each.column if each.column == each.other_column else f"{each.column} = {each.other_column}"
        for each in result.columns
    ]
    return f"{result.score:.3f}", result.path or result.iri, ", ".join(notes), some(pairs)


def some(names: list[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if len(names) > LISTED else "")


@blocks_of.register
def _joins(found: Joins) -> Iterator[Block]:
    rows = join_rows(found)
    yield Grid(JOIN_HEADER, rows) if rows else Paragraph("No column joins this dataset.")


@blocks_of.register
def _join_path(path: JoinPath) -> Iterator[Block]:
    yield Paragraph(f"from {path.path or path.iri}", is_heading=True)
    yield Grid((*JOIN_HEADER, "cardinality", "kept", "fan-out"), list(map(_step_row, path.steps)))
    yield Paragraph(_outcome(path))
    yield Code(f"{path.sql};" if path.sql else f"{path.no_sql}.\n{WITHOUT_SQL}")
    if path.alternatives:
        yield Paragraph("other paths", is_heading=True)
        yield Grid(("kept", "fan-out", "joins"), [(*_figures(each), _route(each)) for each in path.alternatives])


def _step_row(step: PathStep) -> tuple[object, ...]:
    return *_join_row(step), step.cardinality.replace("-", " "), *_figures(step)


def _figures(of: PathStep | JoinChain) -> tuple[str, str]:
    if of.kept is None:
        return "unknown", "unknown"
    return "at most " * of.kept_is_upper_bound + percent(of.kept), f"{of.fan_out:,.2f}"


def percent(share: float) -> str:
    """Format a share, without rounding some to 0% or most to 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _outcome(path: JoinPath) -> str:
    if path.kept is None or path.other_kept is None or path.rows is None or path.start_rows is None:
        return f"The rows kept and the fan-out cannot be estimated: {path.no_estimate}."
    if not path.kept:
        return f"Estimate: it keeps none of {counted(path.start_rows, 'row')}."
    first, last = "at most " * path.kept_is_upper_bound, "at most " * path.other_kept_is_upper_bound
    why = " The columns of a key were compared one by one, so their values may not occur together."
    return (
        f"Estimate: it keeps {first}{path.rows_kept:,} of {counted(path.start_rows, 'row')} ({percent(path.kept)}) "
        f"with a fan-out of {path.fan_out:,.2f}, which gives {counted(path.rows, 'row')}. "
        f"It keeps {last}{percent(path.other_kept)} of the last table.{why * bool(first or last)}"
    )


def _route(chain: JoinChain) -> str:
    return "; ".join(f"{step.column} = {step.other_column} of {step.path or step.iri}" for step in chain.steps)


def join_rows(found: Joins) -> list[tuple[object, ...]]:
    """Keys of several columns come first, since a join by one of their columns gives other rows."""
    keys: list[tuple[object, ...]] = [
        (
            ", ".join(key.columns),
            key.path or key.iri,
            ", ".join(key.other_columns),
            key.score,
            _DIRECTIONS[key.foreign_key],
        )
        for key in found.composite_keys
    ]
    return keys + list(map(_join_row, found))


def _join_row(join: Join) -> tuple[object, ...]:
    key = _DIRECTIONS[join.foreign_key] if join.foreign_key or join.referenced else ""
    return join.column, join.path or join.iri, join.other_column, join.score, key
