import gzip
import io
import os
import shutil

import openpyxl
import pytest

import kg

pytestmark = pytest.mark.slow


def values(client, query):
    return sorted(tuple(row.values()) if len(row) > 1 else next(iter(row.values())) for row in client.query(query))


def events(client):
    rows = client.query("SELECT ?type { [] kg:eventType ?type ; kg:sequence ?n ; kg:subject [] } ORDER BY ?n")
    return [row["type"] for row in rows]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_every_file_gets_its_object_region(client, write):
    files = {"landing/farm/a.csv.gz": gzip.compress(b"n\n1\n"), "x.bin": b"\0\1\2", "bad.parquet": b"PAR1 torn"}
    summary = client.crawl(write(files))
    table, blob, bad = map(client.show, files)
    assert (table.area, table.projects, table.format, table.compression) == ("landing", ["farm"], "csv", "gzip")
    assert (blob.size, blob.storage, blob.structure.lower(), blob.columns) == (3, "file", "unstructured", [])
    assert blob.checksum.startswith("sha256:") and blob.modified
    assert bad.read_error == summary.unreadable[0].cause


def test_a_file_goes_through_versions_deletion_and_return(client, write):
    root = write({"a b.csv": "id,old\n1,x\n", "stays.txt": "-"})
    iri = (root / "a b.csv").as_uri()
    client.crawl(root)
    os.utime(root / "a b.csv", (1, 1))
    assert client.crawl(root).unchanged == 2
    assert client.crawl(write({"a b.csv": "id,new\n1,2.50\n2,3\n"})).updated == 1
    assert values(client, f"SELECT ?c {{ <{iri}> kg:column ?c }}") == [f"{iri}#column=id", f"{iri}#column=new"]
    frozen = f"""SELECT ?name ?distinct {{ <{iri}> kg:current/prov:wasRevisionOf/kg:schema/kg:attribute
        [ rdfs:label ?name ; kg:distinctCount ?distinct ] }}"""
    assert values(client, frozen) == [("id", 1), ("old", 1)]

    (root / "a b.csv").unlink()
    assert client.crawl(root).deleted == 1
    deleted = client.show("a b.csv")
    assert deleted.deleted and [column.name for column in deleted.columns] == ["id", "new"]
    assert not client.query(f"ASK {{ <{iri}> kg:current|kg:column [] }}")

    client.crawl(write({"a b.csv": "id,old\n1,x\n"}))
    back = client.show("a b.csv")
    assert not back.deleted and [version.rows for version in back.versions] == [1, 2, 1]
    assert not client.query("ASK { ?o kg:isVersionOf+ ?o }")
    told = [each for each in events(client)[2:] if not each.startswith("anomaly.")]
    assert told == ["dataset.updated", "schema.changed", "dataset.deleted", "dataset.created"]


def test_only_other_bytes_make_a_version_whatever_the_size_and_time(client, write, read_here):
    def deliver(price):
        root = write(dict.fromkeys(("a.csv", "t/part-0.csv"), f"price\n{price}\n"))
        for path in root.rglob("*.csv"):
            os.utime(path, (1000, 1000))
        return root

    client.crawl(deliver(10))
    root = deliver(99)
    assert client.crawl(root).updated == 2
    assert values(client, "SELECT ?most { [] kg:column/kg:maximum ?most }") == [99, 99]
    before = events(client)
    for path in root.rglob("*.csv"):
        path.chmod(0o600)
    assert (client.crawl(root).unchanged, client.crawl(root).files_read, events(client)) == (2, 0, before)


def test_a_deleted_file_that_returns_as_it_was_has_its_version_again(client, write, read_here):
    files = {"a.csv": "id,town\n1,Oslo\n2,Bern\n", "t/day=1/part-0.csv": "n\n1\n", "stays.txt": "-"}
    client.crawl(root := write(files))
    facts = 'SELECT ?s ?p ?o { ?s ?p ?o FILTER(STRSTARTS(STR(?s), "file:") && ?p != dct:created)'
    facts += " FILTER NOT EXISTS { ?s a kg:DataUnit ; dct:modified ?o } }"
    before = set(map(str, client.query(facts)))
    (root / "a.csv").unlink()
    shutil.rmtree(root / "t")
    assert client.crawl(root).deleted == 2
    assert client.crawl(write(files)).created == 2
    assert set(map(str, client.query(facts))) == before
    assert client.check().faults == 0


def test_tables_of_a_workbook_are_datasets_that_come_and_go(client, write):
    rows = [["k", "v"], ["a", 1]]
    client.crawl(write({"book.xlsx": workbook(One=rows, **{"Two & more": rows})}))
    assert [part.name for part in client.show("book.xlsx").parts] == ["One", "Two & more"]
    assert client.show("book.xlsx#Two & more").columns[0].iri.endswith("#table=Two%20%26%20more&column=k")
    client.crawl(write({"book.xlsx": workbook(One=rows)}))
    assert values(client, "SELECT ?path { [] kg:path ?path ; kg:current/kg:rowCount 1 }") == ["book.xlsx#One"]


def test_a_partitioned_folder_is_one_dataset_and_only_new_parts_are_read(client, write):
    root = write({f"trips/year={year}/part-0.csv": f"id\n{year}\n7\n" for year in (2023, 2024)})
    client.crawl(root)
    assert client.crawl(write({"trips/year=2025/part-0.csv": "id\n9\n"})).files_read == 1
    shutil.rmtree(root / "trips/year=2023")
    assert client.crawl(root).files_read == 2  # the rest of its group
    trips = client.show(root / "trips/year=2025")
    assert [(c.name, c.datatype, c.distinct) for c in trips.columns] == [("id", "integer", 3), ("year", "integer", 2)]
    assert [version.rows for version in trips.versions] == [3, 5, 4]
    units = "SELECT ?year ?rows { [] a kg:DataUnit ; kg:rowCount ?rows ; kg:facet/kg:value ?year }"
    assert values(client, units) == [("2024", 2), ("2025", 1)]


def test_turning_values_off_takes_them_from_every_version(client, write, folder):
    for word in ("aardvark", "aardwolf"):
        root = write({"hr/pay.csv": f"id,who\n1,{word}\n2,{word}\n3,x\n"})
        client.crawl(root)
    leak = 'ASK { ?s ?p ?o FILTER CONTAINS(STR(?o), "aard") }'
    assert client.query(leak)
    folder.settings.write_text('[[rule]]\nmatch = "hr"\nvalues = false\n')
    client.crawl(root)
    assert not client.query(leak)
    assert len(client.show("pay.csv").versions) == 2


def test_paths_follow_the_outermost_root_and_ambiguous_names_list_candidates(client, write):
    root = write({"one/a.csv": "n\n1\n", "two/a.csv": "n\n2\n"})
    client.crawl(root / "one")
    client.crawl(root / "two")
    with pytest.raises(kg.Conflict, match=r"(?s)one/a\.csv.*two/a\.csv"):
        client.show("a.csv")
    client.crawl(root)
    assert values(client, "SELECT ?path { [] kg:path ?path }") == ["one/a.csv", "two/a.csv"]
    assert len(client.show("one/a.csv").versions) == 1


def test_a_twelve_column_file_stays_within_the_budget_of_triples(client, write):
    def table(seed):
        return "\n".join([",".join(f"c{seed}_{n}" for n in range(12)), *(",".join([f"{seed}{n}"] * 12) for n in "112")])

    count = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
    client.crawl(write({"landing/p/a.csv": table(1)}))
    before = values(client, count)[0]
    client.crawl(write({"landing/p/b.csv": table(2)}))
    assert 150 < values(client, count)[0] - before <= 212
