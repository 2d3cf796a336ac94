"""A group's parts are measured together, and must come out as if each had been measured alone."""

import json
import math
from datetime import date, timedelta
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from kg.ingest.crawl.storage import LocalStorage
from kg.ingest.crawl.task import Task, examine
from kg.ingest.profile.merge import merge_readings
from kg.ingest.profile.outlines import outline_arrays
from kg.ingest.profile.pooling import pool_values
from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.source import Source
from kg.model.reading import ReadOptions
from kg.rdf.locations import normalise


def columns_of(part):
    rows = range(part * 30, part * 30 + 30)
    columns = {
        "id": list(rows),
        "weight": [None if n % 7 == 0 else math.nan if n == 64 else n % 11 / 4 for n in rows],
        "kind": [("lorry", "van", "bike")[n % (2 + part % 2)] for n in rows],
        "day": [str(date(2031, 1, 1) + timedelta(n % 40)) for n in rows],
        "late": [n % 3 == 0 for n in rows],
        "drifts": [n if part < 2 else n + 0.5 if part < 4 else f"x{n}" for n in rows],
        "sparse": ["NA" if part in (1, 3) else str(date(2031, 5, n % 9 + 1)) for n in rows],
        "empty": [None] * 30,
    }
    return columns | ({"added": [n % 5 for n in rows]} if part > 2 else {})


def write_part(path, columns):
    if path.suffix == ".orc":  # no text that could be a date, so that its types need no working out
        del columns["day"], columns["sparse"]
        more = {
            "on": [date(2031, 1, n % 28 + 1) for n in columns["id"]],
            "tags": [[n % 4, None] for n in columns["id"]],
        }
        pyarrow.orc.write_table(pa.table(columns | more | {"empty": pa.nulls(30, pa.int32())}), path)
        return
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".parquet":
        more = {"price": [Decimal(n) / 4 for n in columns["id"]], "tags": [[n % 4, 9] for n in columns["id"]]}
        pq.write_table(pa.table(columns | more), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows))
    else:
        lines = (",".join("" if cell is None else str(cell) for cell in row) for row in (columns, *rows))
        path.write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("extension", ["parquet", "orc", "csv", "jsonl"])
def test_parts_that_are_measured_together_give_the_records_and_the_summary_of_single_ones(tmp_path, extension):
    storage, options, tasks = LocalStorage(), ReadOptions(), []
    for part in range(6):
        write_part(path := tmp_path / f"part-{part}.{extension}", columns_of(part))
        tasks.append(Task(storage.entry(normalise(path)), "as listed", options))

    together = examine(Task(tasks[0].file, "", options, feed="file:///trips", parts=tasks), storage)
    alone = [examine(Task(task.file, "", options, feed="file:///trips", parts=[task]), storage) for task in tasks]

    [ours], [theirs] = together.reading.tables, merge_readings(each.reading for each in alone).tables
    assert (ours.rows, ours.remarks) == (180, theirs.remarks)
    for one, other in zip(ours.columns, theirs.columns, strict=True):
        for field in ("name", "datatype", "nulls", "distinct", "minimum", "maximum", "sketch", "first", "row_hashes"):
            assert getattr(one, field) == getattr(other, field), (one.name, field)
        assert (one.spread and one.spread.quartiles) == (other.spread and other.spread.quartiles)
        assert one.unmeasured is None
    for record, single in zip(together.group.parts, alone, strict=True):
        wanted = single.group.parts[0].columns
        assert list(record.columns) == list(wanted)
        for name in wanted.keys() - {"drifts"}:  # it has no bounds in the whole, and so shows none in a part
            assert record.columns[name].mean == pytest.approx(wanted[name].mean)
            record.columns[name].mean = wanted[name].mean
            assert record.columns[name] == wanted[name]
    kinds = next(column for column in ours.columns if column.name == "kind")
    assert kinds.frequent == [("lorry", 75), ("van", 75), ("bike", 30)]


def test_a_few_large_parts_do_not_crowd_the_others_out_of_the_sample_that_tells_what_is_personal(tmp_path):
    options, readings = ReadOptions(pooled=True), []
    for part in range(20):
        owners = [f"depot-{part}-{n}" for n in range(2000)] if part < 2 else [f"{part}.{n}@example.org" for n in "abc"]
        pq.write_table(pa.table({"owner": owners}), path := tmp_path / f"{part}.parquet")
        readings.append(read_file(Source(path.name, partial(path.open, "rb"), options)))

    outline_arrays(tables := [each.tables[0] for each in readings], options)
    pool_values(tables, options)

    [column] = merge_readings(readings).tables[0].columns
    assert (column.distinct, len(column.sample)) == (4054, 50)
    assert sum("@" in value for value in column.sample) == 44
