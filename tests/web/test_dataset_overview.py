"""What a Dataset's page answers at a glance, its columns, and its lists."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from kg.endpoint.web.formatting import url
from tests.web import snippets
from tests.web.navigation import follow

pytestmark = pytest.mark.thorough
ODD, SLANTED = 'it\'s "odd" [ü] 50%.csv', "back\\slash [1].csv"
BUOYS = "buoy_code,keeper\n" + "".join(f"BY-{n:03},k{n}@example.org\n" for n in range(40))
GAUGE = "level,fine,at\n1000.12,1000.120001,2031-05-06T07:15:00\n1000.17,1000.120009,2031-05-06T19:45:30\n"


@pytest.fixture(scope="module")
def lake(demo, tmp_path_factory):
    root = tmp_path_factory.mktemp("overview").resolve()
    files = {
        ODD: "berth;tons\nA 1;7\nB 2;9\n",
        SLANTED: "berth,tons\nA 1,7\nB 2,9\n",
        "buoys.csv": BUOYS,
        "pings.csv": "buoy_code,volts\n" + "".join(f"BY-{n % 40:03},{n}\n" for n in range(90)),
        "gauge.csv": GAUGE,
        "nets.jsonl": "".join(
            json.dumps({"net": n, "mesh": [None, 1, 2, 3, 4] if n else [5]}) + "\n" for n in range(3)
        ),
        "tariff_v1.csv": "zone,fee,rebate\n" + "".join(f"z{n},{n},1\n" for n in range(20)),
        "tariff_v2.csv": "zone,fee\n" + "".join(f"z{n},{n}\n" for n in range(20)),
        "log.txt": "The tide turned at noon.\n",
    }
    for name, text in files.items():
        (root / name).write_text(text)
    with zipfile.ZipFile(root / "packed.zip", "w") as archive:
        archive.writestr("berths.csv", "berth,tons\nA 1,7\nB 2,9\n")
    demo.client.crawl(root, jobs=1)
    return root


def test_a_glance_tells_what_whose_how_fresh_and_whether_personal(page, demo, lake):
    demo.client.tag("buoys.csv", owners=["Harbour office"])
    page.goto("/dataset?iri=buoys.csv")
    answers = page.get_by_role("region", name="At a glance").locator("dl > div")
    expect(answers).to_contain_text(["40 rows", "Harbour office", "No fault is known", "Last written", "Yes"])
    expect(answers.last).to_contain_text("keeper")
    for name, personal in (("gauge.csv", "None was found"), ("log.txt", "Not known")):
        page.goto(f"/dataset?iri={name}")
        expect(answers.last).to_contain_text(personal)


def test_only_what_was_said_or_inferred_is_marked(page, demo, lake):
    demo.client.tag("gauge.csv", description="Water levels")
    page.goto("/dataset?iri=gauge.csv")
    assert set(page.locator(".page-head .origin, .with-aside .origin").all_inner_texts()) == {"p", "why?"}


@pytest.mark.parametrize(("name", "language"), [(ODD, "sql"), (SLANTED, "python"), ("packed.zip", "python")])
def test_the_snippets_run_whatever_the_name(page, demo, lake, name, language):
    found = demo.client.show(lake / name)
    page.goto(url("/dataset", iri=(found.parts or [found])[0].iri))
    assert snippets.rows_by_pandas(page) == snippets.rows_by_duckdb(page) == [("A 1", 7), ("B 2", 9)]
    assert snippets.shown(page, "DuckDB")[1] == language
    assert snippets.columns_by_sparql(page, demo.client) == ["berth", "tons"]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == snippets.shown(page, "SPARQL")[0]


def test_what_is_no_table_offers_only_sparql_and_says_why(page, lake):
    page.goto("/dataset?iri=log.txt")
    expect(page.get_by_role("radio")).to_have_count(1)
    expect(page.locator("#load")).to_contain_text("log.txt is no table")
    page.get_by_role("link", name="Run it").click()
    expect(page.get_by_role("cell", name="log.txt").first).to_be_visible()


def describe(page, column, text):
    page.get_by_label(f"Describe {column}").click()
    page.get_by_label(f"What {column} holds").fill(text)
    return page.get_by_role("row", name=column).get_by_role("button", name="Save")


def test_a_description_is_saved_in_place_and_another_draft_stays(page, demo, lake):
    page.goto("/dataset?iri=pings.csv")
    other = describe(page, "buoy_code", "Which <i>buoy</i>")
    describe(page, "volts", "Of the battery").dblclick()
    expect(page.locator("#about-volts")).to_contain_text("Saved.")
    other.click()
    expect(page.locator("#about-buoy_code").locator(".text")).to_contain_text("Which <i>buoy</i>")
    describe(page, "volts", "At the mast").click()
    expect(page.locator("#about-volts").locator(".text")).to_contain_text("At the mast")
    assert [each.description for each in demo.client.show("pings.csv").columns] == ["Which <i>buoy</i>", "At the mast"]


def test_descriptions_that_cross_are_both_shown(page, demo, lake):
    page.goto("/dataset?iri=nets.jsonl")
    save = describe(page, "net", "Mine")
    demo.client.tag("nets.jsonl", column="net", description="Theirs")
    save.click()
    expect(page.get_by_label("Their description")).to_have_value("Theirs")
    expect(page.locator("textarea[name=description]")).to_have_value("Mine")
    assert demo.client.show("nets.jsonl").columns[0].description == "Theirs"
    page.errors.clear()  # a conflict comes with the status 409


def test_evidence_names_tables_and_columns(page, lake):
    page.goto("/dataset?iri=pings.csv&tab=related")
    page.locator("#joins").get_by_role("link", name="why?").first.click()
    evidence = page.get_by_role("dialog").get_by_role("list", name="Evidence")
    expect(evidence).to_contain_text("of pings.csv · buoy_code lie in buoys.csv · buoy_code")
    expect(evidence).not_to_contain_text("file:")


def test_a_narrow_range_keeps_its_ends_apart_and_times_keep_their_time(page, lake):
    page.goto("/dataset?iri=gauge.csv")
    ends = ["1000.12", "1000.17", "1000.120001", "1000.120009", "2031-05-06 07:15:00", "2031-05-06 19:45:30"]
    expect(page.locator(".range span")).to_have_text(ends)


def test_the_nulls_of_a_list_are_no_share_of_rows(page, lake):
    page.goto("/dataset?iri=nets.jsonl")
    expect(page.get_by_role("row", name="mesh[]").locator("[data-name=Nulls]")).to_have_text("2 items")


def test_a_member_of_a_series_has_one_number_and_a_phone_shows_its_changes(page, lake):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("/dataset?iri=tariff_v2.csv&tab=versions")
    expect(page.get_by_role("rowheader")).to_contain_text("2.0.0")
    expect(page.get_by_role("region", name="Difference").get_by_role("heading")).to_contain_text("tariff_v2.csv 2.0.0")
    expect(changes := page.get_by_role("cell").last).to_contain_text("breaking removed rebate")
    assert (box := changes.bounding_box())["x"] + box["width"] <= 375


def test_links_to_dbpedia_show_on_a_dataset_and_a_column(page, demo, lake):
    iri = demo.iri("tariff_v1.csv")
    demo.client.update(f"""INSERT DATA {{ <{iri}> rdfs:seeAlso dbr:Tariff ; dct:subject dbc:Ports, "harbour dues" ;
        owl:sameAs dbr:Port_dues . <{iri}#column=fee> rdfs:seeAlso dbr:Fee }}""")
    page.goto(url("/dataset", iri=iri))
    for text in ("see also: dbr:Tariff", "Ports", "subject: harbour dues", "same as: dbr:Port_dues"):
        expect(page.locator(".page-head")).to_contain_text(text)
    expect(page.get_by_role("row", name="fee").get_by_role("link", name="dbr:Fee")).to_be_visible()


def test_a_rejection_is_listed_at_both_ends_whichever_columns_are_shown(page, demo, lake):
    demo.client.reject("pings.csv", "kg:joinsWith", "buoys.csv#column=buoy_code", column="buoy_code")
    for address in ("pings.csv&find=volts", "buoys.csv", "buoys.csv&tab=related"):
        page.goto(f"/dataset?iri={address}")
        expect(page.locator("#rejected a")).to_have_text("pings.csv · buoy_code · kg:joinsWith · buoys.csv · buoy_code")
    page.locator("#rejected a").click()
    follow(page.get_by_role("button", name="Lift the rejection"))
    expect(page.get_by_role("status")).to_have_text("The rejection is lifted.")
    expect(page.get_by_role("heading", level=1)).to_have_text("buoys.csv")
    expect(page.locator("#rejected")).to_have_count(0)


def test_long_lists_go_on(tabs, serve, client, write, read_here):
    for n in range(23):
        client.crawl(write({"hub.csv": BUOYS + "".join(f"BX-{more},x@example.org\n" for more in range(n))}))
    codes = "".join(f"BY-{n:03}\n" for n in range(40))
    client.crawl(
        root := write({f"spokes/{name}.csv": f"buoy_code,{name}\n{codes}" for name in "abcdefghijklmnopqrstuvw"})
    )
    hub, server = (root / "hub.csv").as_uri(), str(serve().base_url)
    page = tabs(server + url("/dataset", iri=hub, tab="versions"))
    page.get_by_role("link", name="Next").click()
    expect(page.locator("[data-name=Rows]")).to_have_text(["42", "41", "40"])
    page.goto(server + url("/dataset", iri=hub, tab="related"))
    expect(page.locator("#joins tbody tr")).to_have_count(20)
    follow(page.locator("#joins").get_by_role("link", name="Show more"))
    expect(page.locator("#joins tbody tr")).to_have_count(23)
    expect(page.get_by_role("link", name="Show more")).to_have_count(0)

    made = " ".join(f"<urn:x:made{n}> a kg:Dataset ; kg:upstream <{hub}> ." for n in range(22))
    client.update(f"INSERT DATA {{ {made} }}")
    client.tag(hub, status="deprecated")
    page.goto(server + url("/dataset", iri=hub))
    page.locator("#readers").get_by_role("link", name="Show more").click()
    expect(page.locator("#readers a[title^='urn:x:made']")).to_have_count(22)

    client.crawl(write({f"heap/{a}{b}.txt": a for a in "abcdefghijk" for b in "lmnopqrstu"}))
    page.goto(server + url("/dataset", iri="heap"))
    page.get_by_role("link", name="All that it holds").click()
    expect(page.get_by_role("link", name="al.txt")).to_be_visible()
