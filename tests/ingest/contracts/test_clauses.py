"""Each kind of clause, in several formats. Stock pySHACL must agree with every verdict."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from importlib.resources import files

import jsonschema
import pyarrow as pa
import pyarrow.parquet as pq
import pyshacl
import pytest
import rdflib
import yaml

pytestmark = pytest.mark.usefixtures("count_here")
COLUMNS = {
    "id": [1, 2, 3, 4],
    "shop": [7, 7, 8, None],
    "price": [0.1, 0.3, 2.5, 10.0],
    "code": ["AB1", "AB2", "xx", None],
    "day": [date(2020, 1, n) for n in (1, 2, 3, 3)],
    "at": [datetime(2020, 1, n, 12, tzinfo=UTC) for n in (1, 2, 3, 4)],
    "paid": [True, False, True, True],
    "email": [f"buyer{n}@example.org" for n in (1, 2, 3, 3)],
}


def options(**given):
    return {"logicalTypeOptions": given}


def rule(metric, arguments=None, **limit):
    return {"quality": [{"metric": metric, **({"arguments": arguments} if arguments else {}), **limit}]}


CASES = [
    ("id", {"logicalType": "integer", "required": True, "unique": True}, None),
    ("id", options(minimum=1, maximum=4, format="u8") | rule("invalidValues", {"validValues": [1.0, 2, 3, 4]}), None),
    ("id", options(pattern="^[1-4]$", maxLength=1), None),
    ("id", options(exclusiveMinimum=1), "its minimum is 1"),
    ("id", options(maximum=4, exclusiveMaximum=True), "its maximum is 4"),
    ("id", options(multipleOf=2), "2 other values"),
    ("shop", {"required": True}, "1 null"),
    ("shop", {"unique": True}, "1 duplicate"),
    ("shop", rule("nullValues", mustBeLessOrEqualTo=25, unit="percent"), None),
    ("shop", rule("nullValues", mustBeLessThan=25, unit="percent"), "1 null (25.00%)"),
    ("shop", {"relationships": [{"to": "shops.no"}]}, "1 row without a match"),
    ("price", {"logicalType": "number"} | options(multipleOf=0.1, minimum=0.1), None),
    ("price", rule("invalidValues", {"validValues": [0.1, 0.3, 2.5, 10]}), None),
    ("price", {"logicalType": "integer"}, "d"),
    ("code", {"logicalType": "string", "unique": True} | options(pattern="^(?!q).{2,3}$"), None),
    ("code", options(pattern=r"^[A-Z]+\d$"), "1 value that does not match"),
    ("code", options(minLength=3), "1 value of another length"),
    ("code", {"enum": [{"value": "AB1"}]}, "2 other values"),
    ("code", rule("missingValues", {"missingValues": [None, "xx"]}, mustBe=0), "2 missing values"),
    ("code", rule("invalidValues", {"pattern": "^AB"}, mustBeBetween=[0, 2]), None),
    ("day", {"logicalType": "date"} | options(minimum="2020-01-01"), None),
    ("day", options(maximum="2020-01-02"), "its maximum is 2020-01-03"),
    ("at", {"logicalType": "timestamp", "unique": True} | options(maximum="2020-01-04"), None),
    ("at", options(maximum="2020-01-04T12:30:00+01:00"), "its maximum is 2020-01-04"),
    ("paid", {"logicalType": "boolean"} | rule("invalidValues", {"validValues": [True]}), "1 other value"),
    ("email", {"unique": True}, "1 duplicate"),
    ("Price", {}, "it is missing; there is price"),
]


def saved(extension):
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
    if extension == "parquet":
        pq.write_table(pa.table(COLUMNS), stream := io.BytesIO())
        return stream.getvalue()
    if extension == "jsonl":
        return "".join(json.dumps(row, default=lambda each: each.isoformat()) + "\n" for row in rows)
    lines = [COLUMNS, *(["" if each is None else str(each) for each in row.values()] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def faults(report):
    return [(each.outcome, each.clause, each.column, each.found) for each in report.clauses if each.outcome != "passed"]


@pytest.mark.parametrize(
    "extension", ["csv", *(pytest.param(each, marks=pytest.mark.thorough) for each in ("parquet", "jsonl"))]
)
def test_each_clause_is_judged_alike_in_every_format_and_by_pyshacl(serve, client, write, contract_file, extension):
    http = serve()
    client.crawl(write({f"t.{extension}": saved(extension), "shops.csv": "no,town\n7,Oslo\n9,Bodø\n"}))
    table = {
        "quality": [
            {"metric": "rowCount", "mustBeBetween": [3, 5]},
            {"metric": "rowCount", "mustNotBe": 4},
            {"metric": "duplicateValues", "arguments": {"properties": ["shop", "code"]}, "mustBe": 0},
            {"metric": "duplicateValues", "arguments": {"properties": ["day", "paid"]}, "mustBe": 0},
        ]
    }
    levels = [{"property": "latency", "value": 1, "unit": "d", **more} for more in ({}, {"element": "t.at"})]
    keys = [{"name": name, "primaryKey": True} for name in ("id", "shop")]
    file = contract_file(*({"name": n, **rest} for n, rest, _ in CASES), *keys, root={"slaProperties": levels}, **table)
    report = client.add_contract(f"t.{extension}", file).report

    expected = [(name, found) for name, _, found in CASES if found]
    expected += [
        ("id, shop", "1 duplicate or null key"),
        (None, "4 rows"),
        ("day, paid", "1 duplicate"),
        ("at", "it is"),
    ]
    assert not report.having("not checked"), faults(report)
    broken = report.having("broken")
    assert [each.column for each in broken] == [name for name, _ in expected], faults(report)
    assert [each.found[: len(found)] for each, (_, found) in zip(broken, expected, strict=True)] == [
        f for _, f in expected
    ]

    turtle = {"Accept": "text/turtle"}
    shapes = rdflib.Graph().parse(data=http.get("/shapes", headers=turtle).text)
    data = http.get("/sparql", params={"query": "CONSTRUCT WHERE { ?s ?p ?o }"}, headers=turtle).text
    own = list(shapes.subjects(rdflib.DCTERMS.subject, rdflib.URIRef(report.iri)))
    assert len(own) == len(report.clauses)
    _, results, _ = pyshacl.validate(rdflib.Graph().parse(data=data), shacl_graph=shapes)
    messages = sorted(map(str, results.objects(None, rdflib.SH.resultMessage)))
    subjects = (
        " of ".join(filter(None, (each.clause, each.column))) + f": expected {each.expected}" for each in broken
    )
    assert messages == sorted(f"deal: {each}" for each in subjects)


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl"])
def test_a_draft_is_valid_odcs_and_its_table_keeps_it(client, write, tmp_path, extension):
    many = "no,kind,mail\n" + "".join(f"{n},{('NO', 'on', 'a: b')[n % 3]},p{n % 2}@example.org\n" for n in range(60))
    client.crawl(write({f"t.{extension}": saved(extension), "many.csv": many}))
    schema = json.loads((files("open_data_contract_standard") / "schema.json").read_text())
    for name in (f"t.{extension}", "many.csv"):
        (file := tmp_path / "draft.yaml").write_text(text := client.draft_contract(name))
        jsonschema.validate(yaml.safe_load(text), schema)
        assert "example.org" not in text
        assert not faults(client.add_contract(name, file).report)
    no, kind, _ = yaml.safe_load(text)["schema"][0]["properties"]
    assert no["unique"]
    assert kind["quality"][0]["arguments"]["validValues"] == ["NO", "a: b", "on"]


def test_nested_fields_and_lists_are_tested(client, write, contract_file):
    rows = [{"who": {"town": "Oslo"}, "tags": ["a", "b"]}, {"who": {"town": None}, "tags": ["a", "C"]}]
    client.crawl(write({"t.jsonl": "\n".join(map(json.dumps, rows))}))
    who = {"name": "who", "logicalType": "object", "properties": [{"name": "town", **options(maxLength=3)}]}
    tags = {"name": "tags", "logicalType": "array", "items": {"logicalType": "string", **options(pattern="[a-z]")}}
    assert faults(client.add_contract("t.jsonl", contract_file(who, tags)).report) == [
        ("broken", "length", "who.town", "1 value of another length"),
        ("broken", "pattern", "tags[]", "1 value that does not match"),
    ]


def test_keys_are_compared_exactly(client, write, contract_file):
    pq.write_table(pa.table({"no": [Decimal("1.00"), Decimal("20.00")]}), stream := io.BytesIO())
    text = "a,b,wide,price,shop\nx:,y,9007199254740992,1.0,1\nx,:y,9007199254740993,1.00,20\n"
    client.crawl(write({"t.csv": text, "shops.parquet": stream.getvalue()}))
    file = contract_file(
        *({"name": name, "primaryKey": True} for name in "ab"),
        {"name": "wide", "unique": True},
        {"name": "price", "logicalType": "string", "unique": True},
        {"name": "price", "logicalType": "number", "unique": True},
        {"name": "shop", "relationships": [{"to": "shops.no"}]},
    )
    assert faults(client.add_contract("t.csv", file).report) == [("broken", "unique", "price", "1 duplicate")]


def test_what_cannot_be_tested_is_never_passed_and_sql_is_not_kept(client, write, contract_file):
    client.crawl(write({"t.csv": "a\nx\n"}))
    sql = {"type": "sql", "query": "SELECT count(*) FROM marker", "mustBe": 0}
    column = {"name": "a", "relationships": [{"to": "absent.a"}], **options(format="email", minimum=3)}
    added = client.add_contract("t.csv", contract_file(column, quality=[sql, {"type": "text", "description": "Tidy"}]))
    assert added.report.outcome == "not checked"
    assert [each.pending for each in added.report.having("not checked")] == [False, True, True, False, False]
    assert added.warnings == ["no table is called absent; crawl it, and add the contract again"]
    assert "marker" not in str(list(client.query("SELECT ?c { ?d kg:contract ?c }")))


def test_a_nan_breaks_a_range(client, write, contract_file):
    file = contract_file({"name": "share", **options(minimum=0)})
    for last, outcome in ((0.5, "passed"), (float("nan"), "broken")):
        pq.write_table(pa.table({"share": [0.1, last]}), written := io.BytesIO())
        client.crawl(write({"t.parquet": written.getvalue()}))
        assert client.add_contract("t.parquet", file).report.outcome == outcome
