import io
import json
import zipfile

import openpyxl
import pytest

import kg
from kg.infer.measures.documentation import step

pytestmark = pytest.mark.usefixtures("read_here")

ORDERS, RETURNS = "id,day,total\n1,2024-01-02,9.5\n", "id,day,reason\n1,2024-01-03,torn\n"
README = (
    "Sales of the kiosk.\n\nColumn | Meaning\n--|--\n`id` | Receipt number\nDay | When it was paid\ntotal | Gross\n"
)
OF_ORDERS = {"": "Sales of the kiosk.", "id": "Receipt number", "day": "When it was paid", "total": "Gross"}


def described(client):
    """Map each path to the descriptions of its columns, and of itself under the empty name."""
    rows = client.query(
        """SELECT ?path ?name ?text { { ?node kg:path ?path } UNION { [] kg:path ?path ; kg:column ?node .
        ?node rdfs:label ?name } ?node dct:description ?text }"""
    )
    found = {}
    for row in rows:
        assert found.setdefault(row["path"], {}).setdefault(row["name"] or "", row["text"]) == row["text"]
    return found


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(packed := io.BytesIO())
    return packed.getvalue()


@pytest.mark.parametrize("first", ["README.md", "orders.csv"])
def test_descriptions_follow_both_files_in_either_order(client, write, first):
    files = {"README.md": README, "orders.csv": ORDERS}
    client.crawl(write({first: files[first]}))
    client.crawl(lake := write(files))
    assert described(client) == {"orders.csv": OF_ORDERS}
    assert "orders.csv" in [hit.path for hit in client.search("receipt")]
    [fact] = client.why("orders.csv", "dct:description", column="id")
    assert (fact.origin, fact.explanation.evidence) == ("extracted", ["it is read from README.md"])

    client.crawl(write({"README.md": README.replace("Gross", "Net"), "orders.csv": "id,total\n2,3\n"}))
    assert described(client) == {"orders.csv": {"": OF_ORDERS[""], "id": "Receipt number", "total": "Net"}}

    (lake / first).unlink()
    client.crawl(lake)
    assert described(client) == {}
    assert not list(client.query("SELECT * { ?node kg:describedIn ?source }"))


def test_a_person_outranks_a_readme_and_outlasts_it(client, write):
    client.crawl(lake := write({"README.md": README, "orders.csv": ORDERS}))
    client.tag("orders.csv", column="total", description="With tax")
    client.crawl(write({"README.md": README.replace("Gross", "Net"), "orders.csv": ORDERS + "2,2024-01-05,1\n"}))
    assert described(client)["orders.csv"] == OF_ORDERS | {"total": "With tax"}

    (lake / "README.md").unlink()
    client.crawl(lake)
    assert described(client) == {"orders.csv": {"total": "With tax"}}
    assert not list(client.query("SELECT * { ?node kg:outranked ?claim }"))


def test_each_list_goes_to_its_own_table(client, write):
    sold, back = "- `id`: Sale\n- day (date) - Paid on\n", "id: Claim\nday: Sent on\n"
    layouts = {
        "files": f"## orders.csv\n\n### Columns\n\n{sold}\n## returns.csv\n\n{back}",
        "names": f"# Kiosk\n\n## Orders\n\nIt joins `returns.csv` by id.\n\n{sold}\n## The returns table\n\n{back}",
        "prose": f"`orders.csv` precedes `returns.csv`:\n\n{sold}\nUnlike orders.csv, returns.csv has:\n\n{back}",
        "labels": f"**Orders**\n\n{sold}\nReturns:\n{back}",
        "nested": "- orders.csv\n  - id: Sale\n  - day: Paid on\n- returns.csv\n  - id: Claim\n  - day: Sent on\n",
        "headings": "# orders\n## Fields\n### id\nSale\n### day\nPaid on\n# returns\nid\n: Claim\n\nday\n: Sent on\n",
        "ruled": "orders\n======\n\n===  ===\nid   Sale\nday  Paid on\n===  ===\n\nreturns\n=======\n\n"
        "+--+--+\n|Field|Notes|\n+==+==+\n|id|Claim|\n+--+--+\n|day|Sent on|\n+--+--+\n",
        "grid": "Table|Field|Notes\n-|-|-\norders|id|Sale\n||day|Paid on\nreturns|id|Claim\nreturns|day|Sent on\n",
    }
    tables = {"orders.csv": ORDERS, "returns.csv": RETURNS, "visits.csv": "id,day\n1,2024-01-01\n"}
    files = {f"{key}/{name}": text for key in layouts for name, text in (tables | {"README.md": layouts[key]}).items()}
    client.crawl(write(files))

    found = {path: {name: texts[name] for name in texts if name} for path, texts in described(client).items()}
    for key in layouts:
        assert found[f"{key}/orders.csv"] == {"id": "Sale", "day": "Paid on"}, key
        assert found[f"{key}/returns.csv"] == {"id": "Claim", "day": "Sent on"}, key
        assert not found.get(f"{key}/visits.csv"), key


@pytest.mark.parametrize(
    "text",
    [
        "## Orders\n\nOne row per sale.\n\n## Returns\n\nOne row per claim.\n",
        "## Tables\n\n- orders: One row per sale.\n- returns: One row per claim.\n",
        "File|Contents\n-|-\norders.csv|One row per sale.\n`ret*.csv`|One row per claim.\n",
    ],
)
def test_what_is_said_of_one_table_describes_no_other(client, write, text):
    client.crawl(write({"README.md": text, "orders.csv": ORDERS, "returns.csv": RETURNS, "visits.csv": "a,b\n1,2\n"}))
    assert described(client) == {"orders.csv": {"": "One row per sale."}, "returns.csv": {"": "One row per claim."}}


def test_a_description_from_a_run_takes_the_place_of_a_readmes(folder, serve, write):
    http, client = serve(), kg.connect(folder.path)
    client.crawl(lake := write({"README.md": README, "orders.csv": ORDERS}))
    dataset = {"namespace": "file", "name": str(lake / "orders.csv")}
    facets = {"documentation": {"description": "Loaded nightly"}}
    event = {"eventTime": "2024-01-01T00:00:00Z", "producer": "urn:test", "dataset": dataset | {"facets": facets}}
    http.post("/api/v1/lineage", json=event).raise_for_status()
    client.crawl(write({"README.md": README.replace("kiosk", "shop")}))
    assert described(client) == {"orders.csv": OF_ORDERS | {"": "Loaded nightly"}}
    client.close()


def test_a_list_without_a_name_passes_to_the_table_that_fits_it_better(client, write):
    client.crawl(write({"README.md": README, "returns.csv": RETURNS, "old/orders.csv": ORDERS}))
    client.crawl(write({"orders.csv": ORDERS}))
    assert described(client) == {"orders.csv": OF_ORDERS, "returns.csv": {"": OF_ORDERS[""]}}


def test_in_a_crowded_folder_a_table_must_have_the_whole_list(client, write, monkeypatch):
    monkeypatch.setattr(step, "MOST_COMPARED", 1)
    client.crawl(write({"README.md": README, "returns.csv": RETURNS}))
    client.crawl(write({"orders.csv": ORDERS}))
    assert described(client) == {"orders.csv": OF_ORDERS, "returns.csv": {"": OF_ORDERS[""]}}


def test_sidecars_and_dictionaries_describe_what_they_name(client, write):
    fields = [{"name": "id", "description": "Sale"}, {"name": "day", "title": "Day"}, 7]
    resources = [
        {"path": "raw/orders.csv", "title": "Sales", "schema": {"fields": fields}},
        {"path": "../b/returns.csv"},
    ]
    columns = [{"name": "why", "titles": {"en": ["reason"]}, "dc:description": {"@value": "Fault"}}]
    csvw = {"@context": "http://www.w3.org/ns/csvw", "url": "orders.csv", "tableSchema": {"columns": columns}}
    sheets = {"Sales": [["id", "total"], [1, 2]], "Codebook": [["Name", "Label"], ["id", "Sale"], ["total", "Gross"]]}
    files = {
        "a/datapackage.json": json.dumps({"description": "Kiosk", "resources": resources}),
        "a/README.md": "The kiosk's files.\n\n## raw/orders.csv\n\n- id: Older words\n- total: Gross\n",
        "a/raw/orders.csv": ORDERS,
        "b/orders.csv-metadata.json": json.dumps(csvw),
        "b/orders.csv": RETURNS,
        "b/returns.csv": RETURNS,
        "c/about.csv": "table,column,type,description\norders,id,int,Sale\nreturns,id,int,Claim\n",
        "c/orders.csv": ORDERS,
        "c/returns.csv": RETURNS,
        "d/book.xlsx": workbook(**sheets),
        "d/orders.csv": ORDERS,
        "d/products.csv": "name,description\nid,A perfume\nday,A cream\ntotal,A soap\n",
        "e/datapackage.json": '{"resources": 3}',
    }
    client.crawl(write(files))

    assert described(client) == {
        "a/raw/orders.csv": {"": "Sales", "id": "Sale", "total": "Gross"},
        "b/orders.csv": {"reason": "Fault"},
        "c/orders.csv": {"id": "Sale"},
        "c/returns.csv": {"id": "Claim"},
        "d/book.xlsx#Sales": {"id": "Sale", "total": "Gross"},
    }
    client.tag("c/about.csv", column="description", personal=True)
    assert "c/orders.csv" not in described(client)


def test_feeds_and_members_of_archives_are_described(client, write):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in {"in/README": README, "in/orders.csv": ORDERS, "out/orders.csv": ORDERS}.items():
            archive.writestr(name, text)
    parts = {f"sales/shop={n}/part-0.csv": ORDERS for n in (1, 2)}
    client.crawl(write({"all.zip": packed.getvalue(), "sales/README.md": README, **parts}))
    assert described(client) == {"all.zip#in/orders.csv": OF_ORDERS, "sales": OF_ORDERS}


def test_text_leaves_a_table_that_passes_to_another_catalog_or_folder(client, write):
    client.crawl(lake := write({"a/README.md": README, "a/data/orders.csv": ORDERS}))
    client.create_catalog("open", [lake / "a/data"])
    assert described(client) == {}

    client.remove_catalog("open")
    (lake / "a").rename(lake / "b")
    client.move(lake / "a", lake / "b")
    assert described(client) == {"b/data/orders.csv": OF_ORDERS}

    (lake / "b/data").rename(lake / "c")
    client.move(lake / "b/data", lake / "c")
    assert described(client) == {}


def test_no_secret_or_person_is_taken_into_a_description(client, write, folder):
    listed = "- login: As in zq7@example.org\n- password: Zq7hunter\n- holder: Full name, e.g. Maria Garcia\n"
    client.crawl(lake := write({"README.md": listed, "users.csv": "login,password,holder\na,b,c\n"}))
    assert described(client) == {"users.csv": {"login": "As in ***", "holder": "Full name, e.g. ***"}}

    (folder.path / "kg.toml").write_text('[[rule]]\nmatch = "README.md"\nvalues = false\n')
    client.crawl(lake)
    assert described(client) == {}
    assert not list(client.query("SELECT * { ?version kg:documentation ?text }"))


def test_a_readmes_own_citation_describes_no_column(client, write):
    readme = (
        "# Shelf\n\n## How to cite\n\n- title: The Shelf Survey\n- year: 2021\n\n## Authors\n\n- born: Year of birth\n"
    )
    tables = {"books.csv": "title,year\nEmma,1815\n", "authors.csv": "pen,born\nAusten,1775\n"}
    client.crawl(write({"README.md": readme, **tables}))
    assert described(client) == {"authors.csv": {"born": "Year of birth"}}
