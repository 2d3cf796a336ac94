"""What is published is judged by its readers: pySHACL, MLCommons' loader, rdflib and an HTML parser."""

import gzip
import io
import json
import zipfile
from html.parser import HTMLParser
from types import SimpleNamespace

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyshacl import validate
from rdflib import DCAT, DCTERMS, FOAF, OWL, RDF, SDO, VOID, Graph, Literal, Namespace, URIRef

import kg
from kg.endpoint.server import ServerOptions, serving
from kg.model.errors import BadInput, NotFound
from kg.model.settings_file import load_settings
from kg.store.folder import StoreFolder

CC_BY = "https://creativecommons.org/licenses/by/4.0/"
HOSTILE = 'Who lives here </script><script>alert(1)</script> & "why"'
PUBLISH = '[publish]\ntitle = "Town"\npublisher = "Town hall"\n'
CSVW, VCARD = Namespace("http://www.w3.org/ns/csvw#"), Namespace("http://www.w3.org/2006/vcard/ns#")
PEOPLE = "id,e-mail address,member,joined\n" + "".join(
    f"{n},person{n}@example.org,{'yes' if n % 2 else 'no'},2024-03-{n + 1:02}\n" for n in range(20)
)
PLAIN = "n,town\n1,Oslo\n2,Bergen\n"
SHAPES = """
[] sh:targetClass dcat:Catalog ;
   sh:property [ sh:path dct:publisher ; sh:minCount 1 ; sh:maxCount 1 ; sh:class foaf:Agent ] .
[] sh:targetClass dcat:Catalog, dcat:Dataset ;
   sh:property [ sh:path dct:title ; sh:minCount 1 ], [ sh:path dct:description ; sh:minCount 1 ] .
[] sh:targetClass dcat:Dataset ; sh:property [ sh:path dcat:theme ; sh:class skos:Concept ],
   [ sh:path dct:creator ; sh:class foaf:Agent ], [ sh:path dct:spatial ; sh:class dct:Location ],
   [ sh:path dct:issued ; sh:maxCount 1 ; sh:datatype xsd:date ], [ sh:path dct:source ; sh:class dcat:Dataset ] .
[] sh:targetClass dcat:Distribution ; sh:property [ sh:path dcat:accessURL ; sh:minCount 1 ; sh:class rdfs:Resource ],
   [ sh:path dct:license ; sh:maxCount 1 ; sh:class dct:LicenseDocument ],
   [ sh:path dcat:mediaType ; sh:class dct:MediaType ] .
[] sh:targetClass foaf:Agent ; sh:property [ sh:path foaf:name ; sh:minCount 1 ] .
[] sh:targetClass skos:Concept ; sh:property [ sh:path skos:prefLabel ; sh:minCount 1 ] .
"""
"""Those constraints of DCAT-AP 3 that the plain export breaks."""


def files():
    pq.write_table(pa.table({"n": [1, 2], "ok": [True, False], "at": [{"x": 1}, {"x": 2}]}), parquet := io.BytesIO())
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("in/inner.csv", PLAIN)
    return {
        "open/people list.csv": PEOPLE,
        "open/packed.csv.gz": gzip.compress(PLAIN.encode()),
        "open/tabs.txt": PLAIN.replace(",", "\t"),
        "open/marked.csv": "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "open/lines.jsonl": '{"n": 1, "town": "Oslo"}\n{"n": 2, "town": "Bergen"}\n',
        "open/array.json": '[{"n": 1, "home town": "Oslo"}, {"n": 2, "home town": "Bergen"}]',
        "open/nested.parquet": parquet.getvalue(),
        "open/bundle.zip": archive.getvalue(),
        "open/spelled.csv": 'n,price,gap\n1,"1,234.50",-\n2,"2,000.00",3\n3,"2,100.00",4\n',
        "open/semicolons.csv": PLAIN.replace(",", ";"),
        "open/padded.csv": PLAIN.replace("n,town", "n , town"),
        "open/latin.csv": "n,town\n1,Tromsø\n2,Bodø\n".encode("cp1252"),
        "open/notes.md": "# Notes\n\nNothing here is a table.\n",
        **{f"open/sales/region={name}/part-0.csv": "n,total\n1,5\n" for name in ("north", "south")},
        "vault/salaries.csv": "grade,pay\na,1\n",
    }


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    home = tmp_path_factory.mktemp("publishing").resolve()
    root, folder = home / "lake", StoreFolder(home / "store")
    for name, content in files().items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    folder.create()
    with serving(folder, ServerOptions(port=0)) as url, kg.connect(folder.path) as client:
        client.create_catalog("open", root / "open", public=True)
        client.create_catalog("vault", root / "vault")
        client.crawl(root)
        people = (root / "open/people list.csv").as_uri()
        client.tag(people, description=HOSTILE, terms="dbo:Person")
        client.tag(people, column="joined", description="The first day")
        client.update(f"""INSERT DATA {{ <{people}> dct:creator "The registrar" ; dct:spatial "Oslo" ;
            dct:license <{CC_BY}> ; dct:issued "2024-03-01" ;
            dct:source <urn:x:elsewhere> ; kg:upstream <{root.as_uri()}/vault/salaries.csv> }}""")
        client.tag(root / "open", owners=["Records <records@example.org>", "Desk <#data desk>"])
        client.tag(people, owners="Registry <https://example.org/registry>")
        client.tag(root / "vault", owners="Payroll <payroll@example.org>")
        client.tag("packed.csv.gz", status="deprecated", successor="tabs.txt")
        client.tag("marked.csv", status="deprecated", successor="salaries.csv")
        token = client.create_token("root", admin=True)
        with httpx.Client(base_url=url, trust_env=False) as http:
            yield SimpleNamespace(client=client, root=root, folder=folder, http=http, people=people, token=token)


@pytest.fixture(autouse=True)
def settings(lake):
    lake.folder.settings.write_text(PUBLISH)


def exported(lake, format, **limits):
    lake.client.export(output := io.BytesIO(), format, **limits)
    return output.getvalue().decode()


def conforms(text):
    shapes = Graph(bind_namespaces="rdflib")
    shapes.bind("dct", DCTERMS, override=True)
    prefixes = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in shapes.namespaces())
    return validate(Graph().parse(data=text), shacl_graph=shapes.parse(data=prefixes + SHAPES))[0]


def test_dcat_ap_meets_constraints_that_plain_dcat_breaks(lake):
    text = exported(lake, "dcat-ap")
    assert conforms(text) and not conforms(exported(lake, "dcat"))
    graph, people = Graph().parse(data=text), URIRef(lake.people)
    assert graph.value(people, DCTERMS.description) == Literal(HOSTILE)
    assert graph.value(graph.value(people, DCTERMS.creator), FOAF.name) == Literal("The registrar")
    assert graph.value(graph.value(people, DCAT.distribution), DCTERMS.license) == URIRef(CC_BY)
    columns = list(graph.items(graph.value(graph.value(people, CSVW.tableSchema), CSVW.column)))
    assert [str(graph.value(each, CSVW.title)) for each in columns] == PEOPLE.split("\n")[0].split(",")
    assert graph.value(columns[-1], DCTERMS.description) == Literal("The first day")
    derived = graph.value(URIRef((lake.root / "open/tabs.txt").as_uri()), DCTERMS.description)
    assert "2 rows. Columns: n, town." in derived
    assert exported(lake, "dcat-ap") == text


def test_owners_are_published_with_their_contacts_and_the_nearest_ones_win(lake):
    graph = Graph().parse(data=exported(lake, "dcat-ap", catalog="open"))

    def cards(dataset):
        found = graph.objects(URIRef(dataset), DCAT.contactPoint)
        return {(p, str(o)) for card in found for p, o in graph.predicate_objects(card) if p != RDF.type}

    assert cards(lake.people) == {(VCARD.fn, "Registry"), (VCARD.hasURL, "https://example.org/registry")}
    assert cards((lake.root / "open/tabs.txt").as_uri()) == {
        *((VCARD.fn, "Records"), (VCARD.hasEmail, "mailto:records@example.org")),
        *((VCARD.fn, "Desk"), (VCARD.note, "#data desk")),
    }
    for format in ("croissant", "schema-org"):
        desk, records = json.loads(exported(lake, format, dataset="tabs.txt"))["maintainer"]
        assert (desk["contactPoint"]["name"], records["email"]) == ("#data desk", "records@example.org")
        text = exported(lake, format, catalog="open")
        assert "Registry" in text and "records@example.org" in text and "Payroll" not in text


@pytest.mark.parametrize("dialect", ["dcat", "dcat-ap"])
def test_deprecated_data_is_marked_and_names_only_a_published_successor(lake, dialect):
    graph = Graph().parse(data=exported(lake, dialect, catalog="open"))
    packed, marked, tabs = (
        URIRef((lake.root / "open" / name).as_uri()) for name in ("packed.csv.gz", "marked.csv", "tabs.txt")
    )
    assert set(graph.subjects(OWL.deprecated, Literal(True))) == {packed, marked}
    assert list(graph.subject_objects(DCTERMS.isReplacedBy)) == [(packed, tabs)]
    for format in ("croissant", "schema-org"):
        assert json.loads(exported(lake, format, dataset="marked.csv"))["creativeWorkStatus"] == "Deprecated"
        assert "creativeWorkStatus" not in json.loads(exported(lake, format, dataset="tabs.txt"))


def test_a_publisher_is_asked_for_and_never_made_up(lake):
    lake.folder.settings.write_text("")
    with pytest.raises(BadInput, match=r"(?s)publisher.*\[publish\]"):
        exported(lake, "dcat-ap")
    assert "publisher" not in exported(lake, "schema-org")


@pytest.mark.parametrize("format", ["dcat", "dcat-ap", "croissant", "schema-org"])
def test_a_limited_export_names_nothing_else_and_maps_every_location(lake, format):
    urls = {lake.root: "https://wrong.example.org", lake.root / "open": "https://files.example.org/open/"}
    lake.folder.settings.write_text(
        PUBLISH + "[publish.urls]\n" + "".join(f'"{a}/" = "{b}"\n' for a, b in urls.items())
    )
    assert "salaries" in exported(lake, format)
    for limit in ({"catalog": "open"}, {"dataset": "people list.csv"}):
        text = exported(lake, format, **limit)
        assert "https://files.example.org/open/people%20list.csv" in text and CC_BY in text
        assert "sha256" in text
        assert ("tabs.txt" in text) == ("catalog" in limit)
        assert ("The first day" in text) == (format != "dcat")
        assert not [each for each in ("salaries", str(lake.root), "wrong.example", "person1") if each in text]


def test_what_cannot_be_exported_is_named(lake):
    with pytest.raises(NotFound, match="no Catalog"):
        exported(lake, "croissant", catalog="absent")
    with pytest.raises(NotFound, match="not in the Catalog open"):
        exported(lake, "croissant", catalog="open", dataset="salaries.csv")
    with pytest.raises(BadInput, match="N-Quads"):
        exported(lake, "nquads", catalog="open")
    for limit in ({"catalog": "vault"}, {"dataset": "salaries.csv"}):
        assert lake.http.get("/api/export", params={"format": "dcat-ap"} | limit).status_code == 404
    assert "salaries" not in lake.http.get("/api/export?format=schema-org").raise_for_status().text


@pytest.mark.parametrize(
    "entry", ['"lake" = "https://a.example"', '"/a" = "a.example"', '"/a" = "https://u:p@a.example"']
)
def test_a_bad_address_is_refused(tmp_path, entry):
    (tmp_path / "kg.toml").write_text(f"[publish.urls]\n{entry}\n")
    with pytest.raises(BadInput, match="in urls must be"):
        load_settings(tmp_path / "kg.toml")


@pytest.fixture
def load(lake, tmp_path, monkeypatch):
    import mlcroissant

    monkeypatch.setattr("mlcroissant._src.operation_graph.operations.extract.EXTRACT_PATH", tmp_path)

    def records(folder=tmp_path, **limits):
        (folder / ".croissant.json").write_text(exported(lake, "croissant", **limits))
        dataset = mlcroissant.Dataset(folder / ".croissant.json")
        return {
            each.name: [tuple(r.values()) for r in dataset.records(each.id)] for each in dataset.metadata.record_sets
        }

    return records


def test_the_loader_reads_the_rows_of_every_record_set(lake, load):
    read = load(lake.root / "open/sales", catalog="open")
    people = read.pop("people list.csv")
    assert (len(people), people[0][:3], people[0][3].day) == (20, (0, b"person0@example.org", b"no"), 1)
    assert read.pop("nested.parquet") == [(1, True), (2, False)]
    assert read.pop("spelled.csv")[0] == (1, b"1,234.50", b"-")
    assert read.pop("sales") == [(1, 5, b"north"), (1, 5, b"south")]
    plain = ("packed.csv.gz", "tabs.txt", "marked.csv", "lines.jsonl", "array.json", "inner.csv")
    assert read == {name: [(1, b"Oslo"), (2, b"Bergen")] for name in plain}


def test_the_loader_opens_a_workbook_whose_sheets_inherit_an_owner(client, write, read_here, tmp_path):
    import mlcroissant
    import openpyxl

    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Later")):
        for row in (("n", "town"), (1, "Oslo"), (2, "Bergen")):
            sheet.append(row)
    book.save(content := io.BytesIO())
    client.crawl(root := write({"desk/towns.xlsx": content.getvalue()}))
    client.tag(root / "desk", owners="Records <records@example.org>")
    (path := tmp_path / "book.json").write_text(
        exported(SimpleNamespace(client=client), "croissant", dataset="towns.xlsx")
    )

    assert len(json.loads(path.read_text())["hasPart"]) == 2
    assert mlcroissant.Dataset(path).metadata.name == "towns.xlsx"


def test_a_table_that_the_loader_would_misread_has_no_record_set_and_says_why(lake, load):
    assert load(dataset="semicolons.csv") == {}
    described = json.loads(exported(lake, "croissant", dataset="semicolons.csv"))
    assert "delimiter" in described["distribution"][0]["description"]
    assert [each["name"] for each in described["variableMeasured"]] == ["n", "town"]
    assert list(load(dataset="bundle.zip")) == ["inner.csv"]


class Scripts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self.type = [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.type = dict(attributes).get("type", "code") if tag == "script" else None

    def handle_data(self, data):
        self.found += [(self.type, data)] if self.type and data.strip() else []

    def handle_endtag(self, tag):
        self.type = None


def test_only_the_page_of_a_public_dataset_holds_schema_org_and_text_stays_text(lake):
    admin = {"Authorization": f"Bearer {lake.token}"}
    ((kind, text),) = Scripts(lake.http.get("/dataset", params={"iri": lake.people}, headers=admin).text).found
    graph, people = Graph().parse(data=text, format="json-ld"), URIRef(lake.people)
    assert kind == "application/ld+json" and (people, RDF.type, SDO.Dataset) in graph
    assert graph.value(people, SDO.description) == Literal(HOSTILE) and "salaries" not in text
    assert graph.value(graph.value(people, SDO.distribution), SDO.encodingFormat) == Literal("text/csv")
    page = lake.http.get("/dataset", params={"iri": "salaries.csv"}, headers=admin).raise_for_status()
    assert not Scripts(page.text).found


def test_void_counts_what_the_caller_may_read(lake):
    counts = []
    for headers in ({}, {"Authorization": f"Bearer {lake.token}"}):
        graph = Graph().parse(data=lake.http.get("/.well-known/void", headers=headers | {"Accept": "text/turtle"}).text)
        ((described, endpoint),) = graph.subject_objects(VOID.sparqlEndpoint)
        answer = lake.http.get(str(endpoint), params={"query": "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"}, headers=headers)
        assert str(graph.value(described, VOID.triples)) == answer.json()["results"]["bindings"][0]["n"]["value"]
        datasets = graph.value(None, VOID["class"], URIRef("https://w3id.org/lake-kg#Dataset"))
        counts.append(graph.value(datasets, VOID.entities).toPython())
    assert counts[1] == counts[0] + 1
