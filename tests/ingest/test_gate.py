"""What passes from a file into the store."""

import io
import json
import re
import zipfile
from uuid import NAMESPACE_URL, uuid5

import msgspec
import pytest
from pyoxigraph import RdfFormat, parse

from kg.model.documentation import Passage
from kg.model.domains import PersonalOverride
from kg.model.reading import Column, GraphSummary, Member, Reading, ReadOptions, Remark, Shape, Table
from kg.values.gate import Gate, mask_quoted
from tests.ingest.planted import FILES, PLANTED

ADDRESS = "zq7@example.org"


def exported(client):
    client.export(export := io.BytesIO())
    return export.getvalue()


def columns(client, dataset):
    return {column.name: column for column in client.show(dataset).columns}


@pytest.mark.slow
def test_no_planted_value_reaches_the_store_or_any_output(folder, write, command):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in FILES.items():
            archive.writestr(name, text)
    parts = {f"parts/day={day}/part-0.csv": FILES["once.csv"] for day in (1, 2)}
    lake = write(FILES | parts | {"all.zip": packed.getvalue()})

    outputs = [command("crawl", lake), command("export"), command("events", "--json"), command("show", "once.csv")]

    assert [done.returncode for done in outputs] == [0] * 4
    text = "".join(done.stdout + done.stderr for done in outputs).lower()
    assert "gate closed" in text and "ferry" in text
    in_base64 = ("<urn:kg:system:domains>", "<urn:kg:system:files>")
    lines = [line for line in text.splitlines() if not line.startswith(in_base64)]
    assert [line for line in lines if "zq7" in line or "zqword" in line] == []
    files = {path: path.read_bytes().lower() for path in folder.path.rglob("*") if path.is_file()}
    assert any(b"the ferry is late" in content for content in files.values())
    assert [path for path, content in files.items() if PLANTED + b"@" in content or b"zq7text" in content] == []
    assert json.loads(command("search", "zq7", "--json").stdout)["results"] == []


def test_a_single_address_is_masked_and_the_rest_of_its_column_is_kept(client, write, read_here):
    client.crawl(write({name: FILES[name] for name in ("cut.csv", "keys.json", "pivot.csv")}))

    assert columns(client, "cut.csv")["state"].maximum == "the ferry is late, write to ***"
    assert columns(client, "cut.csv")["state"].minimum == "gate closed"
    assert list(columns(client, "keys.json")) == ["visits[].key", "visits[].value.pin"]
    assert list(columns(client, "pivot.csv")) == ["week", "***", "***_2"]


@pytest.mark.parametrize("key", ["email", "batch"])
def test_a_partition_keeps_no_address_but_in_its_location(client, write, read_here, key):
    values = [f"zq7.{n}@example.org" if key == "email" or not n else f"lot{n}" for n in range(12)]
    client.crawl(write({f"visits/{key}={value}/part-0.csv": "n\n1\n" for value in values}))

    quads = parse(exported(client), RdfFormat.N_QUADS)
    texts = [quad.object.value for quad in quads if hasattr(quad.object, "datatype")]
    assert f"{key}=***" in texts and ("lot7" in texts) == (key == "batch")
    assert [text for text in texts if "zq7" in text] == []


def filled(kind, **given):
    """Put an address in every field that takes text, so that a new field cannot pass the gate unnoticed."""
    samples = {
        "str": ADDRESS,
        "str | None": ADDRESS,
        "list[str]": [ADDRESS],
        "list[str | None]": [ADDRESS],
        "list[str | int | float]": [ADDRESS],
        "list[tuple[str, int]]": [(ADDRESS, 2)],
        "dict[str, str]": {ADDRESS: ADDRESS},
        "list[kg.model.reading.Remark]": [Remark(ADDRESS)],
        "list[kg.model.documentation.Passage]": [
            Passage(kind="readme", files=[ADDRESS], headings=[ADDRESS], text=f"By {ADDRESS}", read_from="plain"),
            Passage(kind="readme", columns={ADDRESS: "Visits", "to": f"As in {ADDRESS}"}, read_from=ADDRESS),
        ],
        "list[kg.model.reading.Shape]": [Shape((ADDRESS,), 1)],
    }
    types = {field.name: "str" if field.type is str else str(field.type) for field in msgspec.structs.fields(kind)}
    return kind(**{name: samples[shown] for name, shown in types.items() if shown in samples} | given)


def test_every_field_of_a_reading_is_screened():
    ours = {"format": "csv", "compression": None, "wrapper": None, "needs": []}
    table = filled(Table, proven=[], open=[], digest=None, columns=[filled(Column), filled(Column, name="plain")])
    ours["graph"] = filled(GraphSummary, triples=1)
    reading = Reading(format="zip", members=[Member("a", 1, None, filled(Reading, tables=[table], **ours))])
    assert msgspec.json.encode(reading).count(PLANTED) > 25

    Gate([]).screen(reading, ReadOptions())

    assert PLANTED not in msgspec.json.encode(reading)


def test_values_are_shortened_only_after_they_are_masked():
    long = "x" * 30 + " zq7.someone@example.org " + "y" * 200
    column = Column(name="a", minimum=long, first=[long], frequent=[(long, 3), ("z" * 200, 2)])

    Gate([]).screen_table(Table(columns=[column]), ReadOptions())

    assert column.first == ["x" * 30 + " *** yyyy…"]
    assert (len(column.minimum), column.frequent) == (120, [("z" * 119 + "…", 2)])


@pytest.mark.parametrize(
    ("options", "overrides"),
    [(ReadOptions(personal_values=True), []), (ReadOptions(), [PersonalOverride(None, "a", False)])],
)
def test_addresses_that_people_have_cleared_are_shown_but_secrets_never(options, overrides):
    column = Column(name="a", first=[ADDRESS, "ftp://u:Zq7@example.org"])

    Gate([]).screen_table(Table(columns=[column]), options, overrides)

    assert column.first == [ADDRESS, "ftp://u:***@example.org"]


@pytest.mark.parametrize(
    ("message", "masked"),
    [
        ("could not convert string to float: 'Ola Berg'", "could not convert string to float: '***'"),
        ('invalid input syntax for type integer: "12 O\'Hara St"', 'invalid input syntax for type integer: "***"'),
        ("'utf-8' codec can't decode byte 0xff", "'utf-8' codec can't decode byte 0xff"),
        ("No such file: '/lake/a b.csv' or 'b'", "No such file: '/lake/a b.csv' or 'b'"),
    ],
)
def test_a_cell_that_a_library_quotes_is_masked(message, masked):
    assert mask_quoted(message) == masked


def test_keys_and_product_codes_keep_their_values(client, write, read_here):
    rows = "".join(f"{n},{n * 7},41{n}-555-267{n},53{n}-90-439{n}\n" for n in range(1, 10))
    client.crawl(write({"facts.csv": "AccountKey,input_token,sku,part_no\n" + rows}))

    found = columns(client, "facts.csv").values()
    assert [(str(each.minimum), each.personal) for each in found] == [
        (least, None) for least in ("1", "7", "411-555-2671", "531-90-4391")
    ]


def test_secrets_under_unclear_names_and_a_card_among_numbers_are_not_kept(client, write, read_here):
    card = 4111111111111111
    rows = "".join(f"Zq7!{n}abc,oauth2,{731 + n},{n or card},{n}{n}5{n},{10**11 + n}\n" for n in range(9))
    files = {
        "logins.csv": "pass,auth,cvv,ref,password,api_key\n" + rows,
        "pairs.csv": "k,v\npassword,Zq7\nport,Bergen\n",
    }
    client.crawl(write(files))

    shown = {name: each.maximum for name, each in columns(client, "logins.csv").items() if each.maximum}
    assert shown == {"auth": "oauth2"}
    quads = parse(exported(client), RdfFormat.N_QUADS)
    texts = " ".join(quad.object.value for quad in quads if "system" not in quad.subject.value)
    assert "Zq7" not in texts and str(card) not in texts and '"***"' in texts


@pytest.mark.parametrize(
    ("first", "is_header"), [("Sigrid Halvorsen,Oslo", False), ("Nome Completo,Cidade Natal", True)]
)
def test_a_first_row_with_a_persons_name_is_no_header(client, write, read_here, first, is_header):
    rows = "Peter Smith,Leeds\nMaria Garcia,Madrid\nAnna Schmidt,Bonn\nLaura Wilson,Hull\nPaul Martin,Lyon\n"
    client.crawl(write({"guests.csv": f"{first}\n{rows}"}))

    assert (list(columns(client, "guests.csv")) == first.split(",")) == is_header
    assert b"Halvorsen" not in exported(client)


def test_a_document_keeps_no_known_full_name(client, write, read_here):
    said = "Mary Lindqvist met Pieter de Jong in New York. Mary Lindqvist wrote a summary for Travis CI."
    client.crawl(write({"minutes.md": f"# Minutes by Ingrid Halvorsen\n\n{said}\n"}))

    assert client.show("minutes.md").title == "Minutes by ***"
    for name in ("mary", "Lindqvist", "Jong", "Halvorsen"):
        assert not re.search(rf"(?i)\b{name}\b", exported(client).decode()) and client.search(name).total == 0
    assert client.search('"New York" Travis summary').total == 1


def test_a_document_keeps_no_street_address(client, write):
    said = "At 14 Alder Road nobody answered, so try 221B Quince Street or Lindenstraße 12. Section 3 covers Route 66."
    client.crawl(write({"visit.md": f"# Visit\n\n{said}\n"}))

    for street in ("Alder", "Quince", "Lindenstra"):
        assert street.lower() not in exported(client).decode().lower() and client.search(street).total == 0
    assert client.search('"Section 3" "Route 66"').total == 1


def test_random_ids_that_let_one_in_are_withheld_and_still_join(client, write, read_here):
    bearers = ("session_id", "JSESSIONID", "ASP.NET_SessionId", "sid", "invite_code", "csrf")
    names = (*bearers, "order_id")
    rows = [
        [*(str(uuid5(NAMESPACE_URL, f"{name}{n}")) for name in names), str(n), f"2031-term-{n}-mornings"]
        for n in range(30)
    ]
    sessions = "".join(",".join(row) + "\n" for row in ([*names, "login_session", "session"], *rows))
    clicks = "session_id\n" + "".join(f"{row[0]}\n" for row in rows * 2)
    client.crawl(write({"sessions.csv": sessions, "clicks.csv": clicks}))

    assert [name for name, each in columns(client, "sessions.csv").items() if each.minimum is None] == list(bearers)
    assert not any(cell.encode() in exported(client) for cell in rows[0][: len(bearers)])
    assert [each.column for each in client.joins("clicks.csv")] == ["session_id"]
