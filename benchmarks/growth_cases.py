"""The inputs that `growth.py` times. Each prepares a store for one size, and returns the work to time."""

import io
import json
import random
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import openpyxl

import kg
from kg.rdf.vocabulary import PREFIXES

Work = Callable[[], object]


@dataclass
class Bench:
    client: kg.Client
    http: httpx.Client
    lake: Path

    def crawl(self, files: dict[str, str | bytes]) -> Work:
        for name, content in files.items():
            (path := self.lake / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return partial(self.client.crawl, self.lake)

    def push(self, lines: Iterable[str]) -> Work:
        """Push Turtle as the one document, in place of what it said before."""
        head = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in {**PREFIXES, "": "urn:bench:"}.items())
        (path := self.lake.with_name("notes.ttl")).write_text(head + "\n".join(lines))
        return partial(self.client.push, path, replace=True)

    def report(self, hour: int, inputs: Iterable[Any], outputs: Iterable[Any], **job_facets: Any) -> Work:
        body = event(hour, inputs, outputs, **job_facets)
        return lambda: self.http.post("/api/v1/lineage", json=body).raise_for_status()


Prepare = Callable[[Bench, int], Work]


class Case(NamedTuple):
    prepare: Prepare
    size: int


CASES: dict[str, Case] = {}


def case(size: int) -> Callable[[Prepare], Prepare]:
    def register(prepare: Prepare) -> Prepare:
        CASES[prepare.__name__.replace("_", "-")] = Case(prepare, size)
        return prepare

    return register


def names(stem: str, count: int) -> list[str]:
    return [f"{stem}{at}" for at in range(count)]


def words(count: int) -> list[str]:
    """Make distinct names with no digits, since a number is dropped from a name before names are compared."""
    return ["q" + "".join("bcdfghjklm"[int(digit)] for digit in f"{at:05}") for at in range(count)]


def table(header: list[str], seed: int = 0, cell: Callable[[random.Random], object] | None = None) -> str:
    numbers = random.Random(seed)
    rows = [[str(cell(numbers) if cell else numbers.randrange(10**6)) for _ in header] for _ in range(20)]
    return "".join(",".join(row) + "\n" for row in (header, *rows))


def event(hour: int, inputs: Iterable[Any], outputs: Iterable[Any], **job_facets: Any) -> dict[str, Any]:
    """Make the OpenLineage event of a completed run. A Dataset is a name, or a name with its facets."""

    def datasets(given: Iterable[Any]) -> list[dict[str, Any]]:
        pairs = ((each, {}) if isinstance(each, str) else each for each in given)
        return [{"namespace": "postgres://db:5432", "name": f"shop.public.{n}", "facets": f} for n, f in pairs]

    return {
        "eventType": "COMPLETE",
        "eventTime": (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hour)).isoformat(),
        "run": {"runId": f"run{hour}"},
        "job": {"namespace": "etl", "name": "job", "facets": job_facets},
        "inputs": datasets(inputs),
        "outputs": datasets(outputs),
    }


def schema(fields: list[str]) -> dict[str, Any]:
    return {"schema": {"fields": [{"name": name, "type": "int"} for name in fields]}}


@case(1000)
def wide_table(bench: Bench, size: int) -> Work:
    return bench.crawl({"wide.csv": table(names("c", size))})


@case(300)
def wide_table_of_identifiers(bench: Bench, size: int) -> Work:
    header = ["id", *(f"{word}_id" for word in words(size))]
    return bench.crawl({"wide.csv": table(header, cell=lambda numbers: numbers.randrange(300))})


@case(300)
def two_wide_tables(bench: Bench, size: int) -> Work:
    return bench.crawl({"left.csv": table(words(size)), "right.csv": table(words(size)) + "1," * (size - 1) + "1\n"})


@case(300)
def renamed_columns(bench: Bench, size: int) -> Work:
    bench.crawl({"wide.csv": table(names("old", size))})()
    return bench.crawl({"wide.csv": table(names("new", size))})


@case(200)
def personal_columns(bench: Bench, size: int) -> Work:
    def content(seed: int) -> str:
        return table(names("email", size), seed, lambda numbers: f"user{numbers.randrange(10**6)}@example.org")

    bench.crawl({"wide.csv": content(0)})()
    return bench.crawl({"wide.csv": content(1)})


@case(200)
def questions_on_wide_tables(bench: Bench, size: int) -> Work:
    bench.crawl({"left.csv": table(words(size), 1)})()
    two_wide_tables(bench, size)()
    client, left = bench.client, bench.lake / "left.csv"
    questions = (client.show, client.joins, client.similar, client.diff, client.impact)
    page = partial(bench.http.get, "/dataset", params={"iri": left.as_uri()})
    return lambda: ([ask(left) for ask in questions], page().raise_for_status())


@case(200)
def wide_feed(bench: Bench, size: int) -> Work:
    bench.crawl({f"feed/day=2024-01-0{day}/part.csv": table(names("old", size), day) for day in (1, 2, 3)})()
    return bench.crawl({"feed/day=2024-01-04/part.csv": table([*names("old", size // 2), *names("new", size // 2)])})


@case(200)
def moved_wide_table(bench: Bench, size: int) -> Work:
    work = bench.crawl({"wide.csv": table(names("c", size))})
    work()
    (bench.lake / "wide.csv").rename(bench.lake / "broad.csv")
    return work


@case(100)
def wide_json(bench: Bench, size: int) -> Work:
    return bench.crawl({"wide.jsonl": "".join(json.dumps(dict.fromkeys(words(size), at)) + "\n" for at in range(5))})


@case(50)
def sheets(bench: Bench, size: int) -> Work:
    book = openpyxl.Workbook(write_only=True)
    for seed, name in enumerate(words(size)):
        sheet = book.create_sheet(name)
        for line in table(["id", "amount", "code"], seed).splitlines():
            sheet.append(line.split(","))
    book.save(content := io.BytesIO())
    return bench.crawl({"book.xlsx": content.getvalue()})


@case(50)
def archive_members(bench: Bench, size: int) -> Work:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for seed, name in enumerate(words(size)):
            archive.writestr(f"{name}.csv", table(["id", name], seed))
    return bench.crawl({"all.zip": content.getvalue()})


@case(60)
def files_with_the_same_columns(bench: Bench, size: int) -> Work:
    return bench.crawl({f"{name}.csv": table(["id", "amount", "code"], at) for at, name in enumerate(words(size))})


@case(60)
def copies_of_one_file(bench: Bench, size: int) -> Work:
    return bench.crawl({f"{name}/orders.csv": table(["id", "amount", "code"]) for name in words(size)})


@case(40)
def numbered_versions(bench: Bench, size: int) -> Work:
    return bench.crawl({f"orders_v{at}.csv": table(["id", "amount", "code"], at) for at in range(size)})


@case(100)
def event_inputs(bench: Bench, size: int) -> Work:
    return bench.report(0, names("t", size), ["out"])


@case(100)
def event_outputs(bench: Bench, size: int) -> Work:
    return bench.report(0, ["in"], names("t", size))


@case(100)
def event_inputs_and_outputs(bench: Bench, size: int) -> Work:
    return bench.report(0, names("in", size), names("out", size))


@case(100)
def late_event(bench: Bench, size: int) -> Work:
    earlier = (json.dumps(event(hour, ["orders"], ["orders"])) for hour in range(1, size + 1))
    (path := bench.lake.with_name("events.jsonl")).write_text("\n".join(earlier))
    bench.client.push(path)
    return bench.report(0, ["orders"], ["orders"])


@case(100)
def event_with_snapshots(bench: Bench, size: int) -> Work:
    facets = {"version": {"datasetVersion": "7"}, **schema(["id"])}
    bench.report(0, ["in"], [(name, facets) for name in names("t", size)])()
    return bench.report(1, ["in"], [(name, facets) for name in names("t", size)])


@case(100)
def event_with_tests(bench: Bench, size: int) -> Work:
    tests = [{"assertion": "not_null", "column": name, "success": False} for name in names("c", size)]
    metrics = {"rowCount": 5, "columnMetrics": {name: {"nullCount": 1} for name in names("c", size)}}
    facets = {"dataQualityAssertions": {"assertions": tests}, "dataQualityMetrics": metrics}
    return bench.report(0, [("in", schema(names("c", size)) | facets)], ["out"])


@case(100)
def event_with_column_tags(bench: Bench, size: int) -> Work:
    tags = [{"key": "pii", "value": "true", "field": name} for name in names("c", size)]
    return bench.report(0, ["in"], [("out", schema(names("c", size)) | {"tags": {"tags": tags}})])


@case(100)
def questions_on_a_wide_run(bench: Bench, size: int) -> Work:
    bench.report(0, names("in", size), names("out", size))()
    client, table = bench.client, "postgres://db:5432/shop.public.{}".format
    return lambda: (client.impact(table("in0")), client.lineage(table("out0")), client.trust(table("out0")))


@case(200)
def column_lineage(bench: Bench, size: int) -> Work:
    fields, source = names("c", size), {"namespace": "postgres://db:5432", "name": "shop.public.in"}
    lineage = {"fields": {name: {"inputFields": [source | {"field": name}]} for name in fields}}
    return bench.report(0, [("in", schema(fields))], [("out", schema(fields) | {"columnLineage": lineage})])


@case(200)
def sql_columns(bench: Bench, size: int) -> Work:
    fields = names("c", size)
    query = f"INSERT INTO shop.public.b SELECT {', '.join(f'{c} + 1 AS {c}' for c in fields)} FROM shop.public.a"
    return bench.report(0, [("a", schema(fields))], [("b", schema(fields))], sql={"query": query})


@case(30)
def sql_statements(bench: Bench, size: int) -> Work:
    query = ";".join(f"CREATE TABLE shop.public.t{at + 1} AS SELECT a, b FROM shop.public.t{at}" for at in range(size))
    return bench.report(0, ["t0"], names("t", size + 1)[1:], sql={"query": query})


@case(30)
def sql_unions(bench: Bench, size: int) -> Work:
    query = " UNION ALL ".join(f"SELECT a, b FROM shop.public.t{at}" for at in range(size))
    return bench.report(0, names("t", size), ["b"], sql={"query": f"INSERT INTO shop.public.b {query}"})


def same_as(nodes: int) -> list[str]:
    return [f":n{at} owl:sameAs :n{at + 1} ." for at in range(nodes - 1)]


@case(20)
def same_as_chain(bench: Bench, size: int) -> Work:
    """The longer chain is past the limit, and is refused."""

    def push() -> None:
        with suppress(kg.BadInput):
            work()

    work = bench.push(same_as(size))
    return push


@case(1000)
def same_as_pairs(bench: Bench, size: int) -> Work:
    """Within the limit, the size is the number of pairs in the chain, since each is a fact to store."""
    return bench.push(same_as(max(3, isqrt(size))))


@case(1000)
def same_as_pairs_cut(bench: Bench, size: int) -> Work:
    bench.push(links := same_as(max(3, isqrt(size))))()
    return bench.push(links[1:])


@case(200)
def subclass_chain(bench: Bench, size: int) -> Work:
    return bench.push([":one a :C0 .", *(f":C{at} rdfs:subClassOf :C{at + 1} ." for at in range(size))])


@case(100)
def derivation_chain(bench: Bench, size: int) -> Work:
    run = ':run{0} a kg:Operation ; rdfs:label "run" ; kg:input <s3://lake/t{0}> ; kg:output <s3://lake/t{1}> .'
    return bench.push(run.format(at, at + 1) for at in range(size))


@case(100)
def runs_of_one_table(bench: Bench, size: int) -> Work:
    run = """:run{0} a kg:Operation ; rdfs:label "run" ; kg:input :t ; kg:output :t ;
        prov:endedAtTime "{1}"^^xsd:dateTime ."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    return bench.push(run.format(at, (start + timedelta(hours=at)).isoformat()) for at in range(size))


@case(100)
def runs_without_times(bench: Bench, size: int) -> Work:
    return bench.push(f':{run} a kg:Operation ; rdfs:label "run" ; kg:input :t ; kg:output :t .' for run in words(size))


@case(300)
def sparql_update(bench: Bench, size: int) -> Work:
    insert = 'INSERT DATA {{ <urn:bench:t{}> a kg:Dataset ; rdfs:label "t" }}'
    return partial(bench.client.update, ";".join(map(insert.format, range(size))))


@case(1000)
def keywords(bench: Bench, size: int) -> Work:
    return bench.push([':t a kg:Dataset ; rdfs:label "t" .', *(f':t dcat:keyword "{word}" .' for word in words(size))])


@case(300)
def facets(bench: Bench, size: int) -> Work:
    lines = (f':t kg:facet [ kg:key "{word}" ; kg:value "yes" ] .' for word in words(size))
    return bench.push([':t a kg:Dataset ; rdfs:label "t" .', *lines])


@case(300)
def retracted_document(bench: Bench, size: int) -> Work:
    bench.push(f':t{at} a kg:Dataset ; rdfs:label "t{at}" ; dcat:keyword "pushed" .' for at in range(size))()
    return bench.push([':t0 a kg:Dataset ; rdfs:label "t0" .'])
