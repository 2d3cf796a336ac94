import random
import shutil
import sqlite3

import duckdb
import pytest
from click.testing import CliRunner
from pyoxigraph import NamedNode

import kg
from kg.cli import kg as command_line
from kg.explore.related.joins import joins_of
from kg.index import joins as index
from kg.infer.measures.joins import links
from kg.model.caller import Caller
from kg.rdf.vocabulary import KG
from kg.services import Services

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]

LINKS = "SELECT ?c ?k ?s ?f { ?c kg:joinsWith ?k ; kg:joinLink [ kg:target ?k ; kg:score ?s ; kg:foreignKey ?f ] }"


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


CLINIC = {
    "wards.csv": table("id,name,floor", [(n, f"ward {n}", n % 3 + 1) for n in range(1, 9)]),
    "staff.csv": table("id,supervisor,ward_id", [(n, n // 9 + 1, n % 8 + 1) for n in range(1, 31)]),
    "patients.csv": table("PatientNo,age,WardID", [(n, n % 20 + 1, n % 7 + 1) for n in range(1, 61)]),
    "visits.csv": table(
        "id,patientno,signed_by,quantity", [(n, n % 50 + 1, n % 9 + 1, n % 8 + 1) for n in range(1, 201)]
    ),
}
CLINIC_KEYS = {
    ("staff.csv", "supervisor", "staff.csv", "id"),
    ("staff.csv", "ward_id", "wards.csv", "id"),
    ("patients.csv", "WardID", "wards.csv", "id"),
    ("visits.csv", "patientno", "patients.csv", "PatientNo"),
    ("visits.csv", "signed_by", "staff.csv", "id"),
}


def foreign_keys(client, names):
    return {(n, j.column, j.path, j.other_column) for n in names for j in client.joins(n, limit=99) if j.foreign_key}


def stored(client):
    return {(row["c"], row["k"], row["s"], row["f"]) for row in client.query(LINKS)}


def test_foreign_keys_are_told_from_counters_and_quantities(client, write):
    client.crawl(write(CLINIC))
    assert foreign_keys(client, CLINIC) == CLINIC_KEYS
    assert len(stored(client)) == len(CLINIC_KEYS)
    assert {(j.path, j.other_column) for j in client.joins("wards.csv", limit=2) if j.referenced} == {
        ("staff.csv", "ward_id"),
        ("patients.csv", "WardID"),
    }


def test_tagged_abbreviated_and_one_to_one_keys(client, write):
    files = {
        "supplier.csv": table("s_suppkey,s_name", [(n, f"s{n}") for n in range(1, 21)]),
        "dim_departments.csv": table("deptno,name", [(n * 10, f"d{n}") for n in range(1, 6)]),
        "item.csv": table("i_itemkey,i_suppkey,i_dept_no", [(n, n % 15 + 1, n % 4 * 10 + 10) for n in range(1, 41)]),
        "item_notes.csv": table("item_id,num_suppliers", [(n, n % 5 + 1) for n in range(1, 41)]),
    }
    client.crawl(write(files))
    assert foreign_keys(client, files) == {
        ("item.csv", "i_suppkey", "supplier.csv", "s_suppkey"),
        ("item.csv", "i_dept_no", "dim_departments.csv", "deptno"),
        ("item_notes.csv", "item_id", "item.csv", "i_itemkey"),
    }


def test_a_few_codes_and_a_key_that_is_not_first_are_found(client, write):
    files = {
        "ports.csv": table("locode,depth", [(f"P{n}X", 1.5) for n in range(900)]),
        "people.csv": table("born,sailor_id", [(1990, n) for n in range(1, 41)]),
        "trips.csv": table("start,sailor_id", [(f"P{n % 3}X", n % 30 + 1) for n in range(90)]),
    }
    client.crawl(write(files))
    assert foreign_keys(client, files) == {
        ("trips.csv", "start", "ports.csv", "locode"),
        ("trips.csv", "sailor_id", "people.csv", "sailor_id"),
    }


def test_a_rejected_join_stays_away(client, write):
    root = write(CLINIC)
    client.crawl(root)
    lake = root.as_uri()
    refused = f'<{lake}/patients.csv#column=WardID> {KG.rejected} "{KG.joinsWith} <{lake}/wards.csv#column=id>" .'
    client.push(write({"../no.ttl": refused}).parent / "no.ttl")
    client.crawl(write({"wards.csv": CLINIC["wards.csv"] + "9,new,1\n"}))
    assert foreign_keys(client, ["patients.csv"]) == set()
    assert len(stored(client)) == len(CLINIC_KEYS) - 1


@pytest.mark.parametrize("step", [1, -1])
def test_a_small_column_is_found_in_a_far_larger_one_by_values_alone(client, write, step):
    files = [
        {"a/accounts.csv": table("code", [(f"AC-{n}",) for n in range(40_000)])},
        {"b/refunds.csv": table("buyer,sum", [(f"AC-{n % 45 * 700}", 1.5) for n in range(90)])},
    ]
    for file in files[::step]:
        client.crawl(write(file))
    assert foreign_keys(client, ["refunds.csv"]) == {("refunds.csv", "buyer", "a/accounts.csv", "code")}
    assert [(j.other_column, j.referenced) for j in client.joins("accounts.csv")] == [("buyer", True)]


@pytest.mark.thorough
def test_links_equal_those_of_a_fresh_crawl_after_any_changes(client, write, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MAX_POSTINGS", 3)
    draw = random.Random(4)
    choices = [
        *CLINIC.items(),
        *((f"{n}/wards.csv", CLINIC["wards.csv"]) for n in "abc"),
        ("wards.csv", "id\n77\n78\n"),
    ]
    root = write(CLINIC)
    for turn in range(12):
        name, content = draw.choice(choices)
        if draw.random() < 0.3:
            (root / name).unlink(missing_ok=True)
        else:
            write({name: content})
        client.crawl(root)
        if turn % 6 == 5:
            with kg.connect(tmp_path / f"fresh{turn}") as fresh:
                fresh.crawl(root)
                assert stored(client) == stored(fresh) != set()


def test_a_deleted_end_leaves_no_link_behind(client, write):
    root = write(CLINIC)
    client.crawl(root)
    for name in ("wards.csv", "staff.csv", "visits.csv"):
        (root / name).unlink()
    client.crawl(root)
    assert not client.query("ASK { { ?c kg:joinsWith ?k } UNION { ?l a kg:JoinLink } }")


def test_a_fault_after_the_index_is_written_loses_no_retraction(client, write, monkeypatch):
    root = write(CLINIC)
    client.crawl(root)
    (root / "wards.csv").unlink()
    with monkeypatch.context() as broken:
        broken.setattr(links, "best_keys", lambda *_: 1 / 0)
        client.crawl(root)
    assert len(stored(client)) == len(CLINIC_KEYS)
    client.crawl(root)
    assert len(stored(client)) == 3


def test_a_lost_index_is_rebuilt_and_shows_only_what_the_caller_may_read(folder, write):
    root = write(CLINIC)
    with kg.connect(folder.path) as client:
        client.crawl(root)
    shutil.rmtree(folder.index)
    store = Services(folder)
    store.writer.catch_up()
    patients = NamedNode((root / "patients.csv").as_uri())
    assert [j.containment for j in joins_of(store.view(), store.indexes, patients, 9) if j.foreign_key] == [1]
    assert joins_of(store.view(Caller("outsider")), store.indexes, patients, 9) == []
    link = store.view().quads(NamedNode(f"{patients.value}#column=WardID"), KG.joinsWith)[0]
    assert (
        store.explainer.explain(store.view(), (link.subject, link.predicate, link.object))
        .evidence[0]
        .startswith("100% of the 7")
    )
    store.close()


def test_a_declared_key_replaces_the_guess_until_it_is_retracted(client, write):
    root = write(CLINIC)
    client.crawl(root)
    lake = root.as_uri()
    said = write({"../key.ttl": f"<{lake}/visits.csv#column=signed_by> {KG.references} <{lake}/wards.csv#column=id> ."})
    client.push(said.parent / "key.ttl")
    assert {key[2] for key in foreign_keys(client, ["visits.csv"])} == {"wards.csv", "patients.csv"}
    client.push(said.parent / "key.ttl", retract=True)
    assert foreign_keys(client, CLINIC) == CLINIC_KEYS


def test_the_sql_of_a_path_runs_whatever_the_names(client, write, folder):
    root = write({
        "it's [a]/shelves.csv": table('"shelf ""id""",select', [(n, "x") for n in range(1, 6)]),
        "it's [a]/books.jsonl": "".join(f'{{"id": {n}, "at": {{"shelf_id": {n % 5 + 1}}}}}\n' for n in range(1, 21)),
        "it's [a]/loans/year=2024/part-0.csv": table("book id,days", [(n % 20 + 1, 7) for n in range(33)]),
        "alone.csv": "word\nq\n",
    })  # fmt: skip
    client.crawl(root)
    path = client.join_path("shelves.csv", "loans")
    assert len(path.steps) == 2
    assert len(duckdb.sql(path.sql).fetchall()) == 33
    printed = CliRunner().invoke(command_line, ["--store", str(folder.path), "joins", "shelves.csv", "loans", "--sql"])
    assert printed.output == path.sql + ";\n"
    with pytest.raises(kg.NotFound, match="no join path"):
        client.join_path("alone.csv", "loans")


def test_the_sql_for_tables_of_one_database_runs_in_it(client, write):
    root = write({"keep.txt": "x"})
    database = sqlite3.connect(root / "shop.db")
    database.executescript(
        'CREATE TABLE "order" (id); CREATE TABLE line (order_id);'
        'INSERT INTO "order" VALUES (1), (2), (3); INSERT INTO line VALUES (1), (1), (2), (3)'
    )
    client.crawl(root)
    assert len(database.execute(client.join_path("shop.db#line", "shop.db#order").sql).fetchall()) == 4
    database.close()


def test_joins_can_be_switched_off_at_either_end_and_on_again(client, write, folder):
    root = write(CLINIC)
    client.crawl(root)
    folder.settings.write_text('[[rule]]\nmatch = "staff.csv"\ninfer = { joins = false }')
    client.crawl(root)
    assert foreign_keys(client, CLINIC) == {key for key in CLINIC_KEYS if "staff.csv" not in key}
    assert "staff.csv" not in str(stored(client))
    folder.settings.write_text("")
    client.crawl(root)
    assert len(stored(client)) == len(CLINIC_KEYS)


def test_tables_of_figures_by_one_thing_join_but_only_its_own_table_is_referenced(client, write):
    rivers = [f"river {letter}{letter}" for letter in "abcdefghijklmnop"]
    files = {
        "fishing/permits.csv": table("river,fee", [(rivers[n % 12], n + 0.5) for n in range(40)]),
        "weather/floods.csv": table("river,depth", [(river, n + 0.5) for n, river in enumerate(rivers)]),
        "weather/droughts.csv": table("river,days", [(river, n + 0.5) for n, river in enumerate(rivers[:14])]),
    }
    client.crawl(write(files))
    assert not foreign_keys(client, files)
    assert len(client.join_path("permits.csv", "floods.csv").steps) == 1
    client.crawl(write({"maps/rivers.csv": table("river,km", [(river, 1.5) for river in rivers])}))
    assert foreign_keys(client, files) == {(name, "river", "maps/rivers.csv", "river") for name in files}


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "_c0"])
def test_row_numbers_without_a_name_join_nothing(client, write, name):
    files = {f"{n}.csv": table(f"{name},x{n}", [(row, row / 7) for row in range(1, n)]) for n in (20, 30)}
    client.crawl(write(files | {"more.csv": table(f"{name},y", [(row % 9 + 1, row / 7) for row in range(30)])}))
    assert not stored(client)


def test_the_sql_of_a_path_reads_parquet_partitions_and_nested_json(client, write):
    root = write(
        {
            "sales/day=1/part-0.csv": table("shop_id,total", [(n % 6 + 1, n + 0.5) for n in range(12)]),
            "sales/day=2/part-0.csv": table("shop_id,total", [(n % 6 + 1, n + 0.5) for n in range(6)]),
            "sales/_SUCCESS": "",
            "shops.jsonl": "".join(f'{{"id": {n}, "site": {{"town_id": "{n % 4 + 1}"}}}}\n' for n in range(1, 7)),
        }
    )
    duckdb.sql("SELECT range AS id, 'town ' || range AS name FROM range(1, 6)").to_parquet(str(root / "towns.parquet"))
    client.crawl(root)
    assert len(duckdb.sql(client.join_path("sales", "towns.parquet").sql).fetchall()) == 18


def test_keys_are_named_after_plurals_in_other_languages(client, write):
    names = {"id_ciudad": "ciudades.csv", "id_fornitore": "fornitori.csv", "lieferant_id": "lieferanten.csv"}
    files = {name: table("id,x", [(n, n / 7) for n in range(1, 30)]) for name in names.values()}
    client.crawl(write(files | {"f.csv": table(",".join(names), [[n % 9 + 1] * 3 for n in range(40)])}))
    assert foreign_keys(client, ["f.csv"]) == {("f.csv", column, name, "id") for column, name in names.items()}


def test_a_code_is_a_key_from_any_folder_but_summaries_and_copies_take_no_part(client, write):
    codes = [(f"x-{n * 37}", n + 0.5) for n in range(20)]
    files = {
        "a/books.csv": table("isbn,price", codes),
        "a/books_copy.csv": table("isbn,price", codes[:12]),
        "b/loans.csv": table("isbn,fee", codes[5:] * 2),
        "b/loans_per_isbn.csv": table("isbn,total", codes[5:]),
    }
    client.crawl(write(files))
    assert foreign_keys(client, ["b/loans.csv", "a/books_copy.csv"]) == {("b/loans.csv", "isbn", "a/books.csv", "isbn")}


def test_the_key_with_the_very_name_beats_a_near_copy(client, write):
    codes = [f"hv{n * 7}x" for n in range(40)]
    files = {
        "register.csv": table("oldHiveID,hiveID,kg", [(code, code, 1.5) for code in codes]),
        "harvests.csv": table("hiveID,kg", [(codes[n % 30], n + 0.5) for n in range(90)]),
    }
    client.crawl(write(files))
    assert foreign_keys(client, ["harvests.csv"]) == {("harvests.csv", "hiveID", "register.csv", "hiveID")}


def test_subtypes_and_calendars_are_referenced(client, write):
    parties = sorted(random.Random(2).sample(range(1, 900), 200))
    days = [f"2031-03-{day:02}" for day in range(1, 29)]
    files = {
        "party.csv": table("party_id,score", [(n, 0.5) for n in parties]),
        "pilot.csv": table("party_id,hours", [(n, 0.5) for n in parties[::5]]),
        "pilot_checks.csv": table("party_id,held_on", [(parties[n % 20 * 5], days[n % 9]) for n in range(70)]),
        "dim_date.csv": table("day,is_holiday", [(day, "false") for day in days]),
    }
    client.crawl(write(files))
    assert foreign_keys(client, files) == {
        ("pilot.csv", "party_id", "party.csv", "party_id"),
        ("pilot_checks.csv", "party_id", "pilot.csv", "party_id"),
        ("pilot_checks.csv", "held_on", "dim_date.csv", "day"),
    }


def test_one_row_tables_and_the_counters_of_another_database_make_no_key(client, write):
    files = CLINIC | {
        "Settings.csv": table("SettingsId,Theme", [(1, "dark")]),
        "Kiln.csv": table("KilnId,MaxHeat", [(n, 900.5) for n in range(1, 21)]),
        "Firing.csv": table(
            "FiringId,KilnId,BatchNo,SettingsId", [(n, n % 20 + 1, n % 30 + 1, 1) for n in range(1, 91)]
        ),
    }
    client.crawl(write(files))
    assert foreign_keys(client, files) == CLINIC_KEYS | {("Firing.csv", "KilnId", "Kiln.csv", "KilnId")}
