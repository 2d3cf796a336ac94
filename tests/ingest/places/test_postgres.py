import glob
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

import kg
from kg.ingest.openlineage.events import location_of
from kg.model.errors import Unavailable

pytestmark = pytest.mark.slow
PASSWORD = "pass-w0rd-4711"
SHOP = """
CREATE SCHEMA "Sales Dept";
CREATE TABLE customers (id int PRIMARY KEY, zip text, born date, score float8, fine bool, photo bytea, tags int[]);
CREATE TABLE "Sales Dept"."order:s%" (
    id bigint, line int, "by %s" int REFERENCES customers, total numeric(8, 2), at timestamptz, took interval,
    PRIMARY KEY (id, line));
CREATE VIEW totals AS SELECT sum(total) AS total FROM "Sales Dept"."order:s%";
CREATE TABLE visits (day date) PARTITION BY RANGE (day);
CREATE TABLE visits_all PARTITION OF visits DEFAULT;
INSERT INTO customers VALUES (1, '01234', '1990-01-02', 1.5, true, 'x', '{1}'),
    (2, NULL, 'infinity', 'NaN', false, '', '{}');
INSERT INTO "Sales Dept"."order:s%" VALUES (1, 1, 1, 9.50, '2024-01-02 03:04:05+02', '1 day');
"""


@pytest.fixture(scope="module")
def port(program):
    initdb = Path(program("initdb", *glob.glob("/usr/lib/postgresql/*/bin"))).resolve()  # noqa: PTH207
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        number = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)

        def run(name, *words):
            subprocess.run([initdb.with_name(name), "-D", "data", *words], cwd=home, user=user, check=True)

        run(
            "initdb",
            "-U",
            "owner",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "--no-sync",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {number} -k '' -F -c autovacuum=off", "start")
        yield number
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def shop(port):
    class Shop:
        name = f"shop{uuid.uuid4().hex[:6]}"
        url = f"postgresql://owner:{PASSWORD}@127.0.0.1:{port}/{name}"
        iri = f"postgres://127.0.0.1:{port}/{name}"

        def run(self, statements, url=url):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(statements)

    Shop().run(f"CREATE DATABASE {Shop.name}", Shop.url.replace(Shop.name, "postgres"))
    Shop().run(SHOP)
    return Shop()


def test_tables_views_and_keys_have_the_iris_of_openlineage(shop, port, client, ask, monkeypatch):
    monkeypatch.setenv("PGPORT", str(port))
    summary = client.crawl(shop.url.replace(f":{port}", ""))
    assert (summary.root, summary.unreadable) == (shop.iri, [])
    names = ("Sales Dept.order:s%", "public.customers", "public.totals", "public.visits")
    orders, customers, *_ = iris = [
        location_of(f"postgres://127.0.0.1:{port}", f"{shop.name}.{n}").value for n in names
    ]
    assert ask(f"SELECT ?t {{ ?t kg:partOf <{shop.iri}> }}") == [(iri,) for iri in iris]
    keys = [f"{orders}#column=id", f"{orders}#column=line", f"{customers}#column=id"]
    assert ask("SELECT ?c { ?c kg:primaryKey true }") == [(key,) for key in keys]
    assert ask("SELECT ?c ?k { ?c kg:references ?k }") == [(f"{orders}#column=by%20%25s", keys[2])]
    typed = 'SELECT ?n (STRAFTER(STR(?t), "#") AS ?type) { <%s> kg:column [ rdfs:label ?n ; kg:datatype ?t ] }'
    assert dict(ask(typed % customers)) == {
        "id": "integer",
        "zip": "string",
        "born": "date",
        "score": "double",
        "fine": "boolean",
        "photo": "base64Binary",
        "tags": "string",
    }
    least = dict(ask(f"SELECT ?n (STR(?v) AS ?s) {{ <{orders}> kg:column [ rdfs:label ?n ; kg:minimum ?v ] }}"))
    assert (least["total"], least["at"]) == ("9.5", "2024-01-02T01:04:05Z")
    assert client.check().faults == 0


def test_only_a_table_that_changed_gets_a_version_and_a_dropped_one_is_marked(shop, client, ask):
    client.crawl(shop.url)
    assert client.crawl(shop.url).files_read == 0
    shop.run("INSERT INTO customers (id) VALUES (3); DROP VIEW totals")
    summary = client.crawl(shop.url)
    assert (summary.updated, summary.unchanged, summary.deleted) == (2, 2, 1)
    assert ask("SELECT ?l ?n { ?d rdfs:label ?l ; kg:current [ kg:rowCount ?n ; kg:isVersionOf [] ] }") == [
        (f"{shop.name}.public.customers", "3")
    ]
    assert len(ask("SELECT ?d { ?d kg:current [] }")) == 4


def test_a_dropped_table_breaks_the_database(shop, client):
    client.crawl(shop.url)
    shop.run("DROP TABLE visits")
    client.crawl(shop.url)

    found = client.diff(shop.iri)
    assert (list(map(str, found.changes)), found.new.semantic_version) == (["removed table public.visits"], "2.0.0")
    assert [event.subject for event in client.events().results if event.type == "schema.changed"] == [shop.iri]


def test_a_rule_for_the_database_keeps_its_rows_unread(shop, client, folder, ask):
    (folder.path / "kg.toml").write_text(f'[[rule]]\nmatch = "{shop.name}"\nstatistics = false\n')
    client.crawl(shop.url)
    assert ask("SELECT ?n { ?d kg:current/kg:rowCount|kg:column/kg:minimum ?n }") == []
    assert len(ask("SELECT ?c { ?c kg:primaryKey true }")) == 3


def test_a_view_that_fails_keeps_its_columns_and_the_crawl_goes_on(shop, client, ask):
    shop.run("CREATE VIEW broken AS SELECT 1 / (id - 1) AS ratio FROM customers")
    summary = client.crawl(shop.url)
    assert (summary.created, ["division by zero" in fault.cause for fault in summary.unreadable]) == (6, [True])
    assert ask(f"SELECT ?n {{ <{shop.iri}.public.broken> kg:column/rdfs:label ?n }}") == [("ratio",)]


def test_the_password_is_neither_stored_nor_shown(shop, client, command, stored_bytes):
    done = command("crawl", shop.url.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}", shop.url, "--json")
    assert done.returncode == 0
    assert PASSWORD not in done.stdout + done.stderr
    assert shop.name.encode() in stored_bytes()
    assert PASSWORD.encode() not in stored_bytes()
    with pytest.raises(Unavailable, match="authentication failed") as refusal:
        client.crawl(shop.url.replace(PASSWORD, "wrong-4711"))
    assert "wrong-4711" not in str(refusal.value)


def test_a_table_is_loaded_with_the_callers_own_password(shop, client, monkeypatch):
    client.crawl(shop.url)
    monkeypatch.setenv("PGUSER", "owner")
    monkeypatch.setenv("PGPASSWORD", "another")
    with pytest.raises(kg.KgError, match="password"):
        client.load(f"{shop.iri}.public.customers")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)

    customers = client.load(f"{shop.iri}.public.customers")
    assert [column.null_count for column in customers] == [
        column.nulls for column in client.show(f"{shop.iri}.public.customers").columns
    ]
    assert list(customers.to_pylist()[0].values()) == [1, "01234", date(1990, 1, 2), 1.5, True, b"x", "{1}"]
    orders = f"{shop.iri}.Sales%20Dept.order%3As%25"
    assert client.load(orders, columns=["total", "at", "took"], limit=1).to_pylist() == [
        {"total": Decimal("9.50"), "at": datetime(2024, 1, 2, 1, 4, 5, tzinfo=UTC), "took": timedelta(days=1)}
    ]
    with psycopg.connect(shop.url) as connection:
        assert len(connection.execute(client.join_path(orders, f"{shop.iri}.public.customers").sql).fetchall()) == 1


ROWS = "SELECT ?n {{ <{}> kg:current/kg:rowCount ?n }}"
VERSIONS = "SELECT ?o {{ ?o prov:specializationOf <{}> }}"


def test_row_security_gives_no_count_of_some_rows(shop, client, ask):
    shop.run(f"""CREATE ROLE {shop.name} LOGIN PASSWORD '{PASSWORD}';
        CREATE VIEW seen AS SELECT id FROM customers; ALTER VIEW seen OWNER TO {shop.name};
        GRANT USAGE ON SCHEMA "Sales Dept" TO PUBLIC;
        GRANT SELECT ON ALL TABLES IN SCHEMA public, "Sales Dept" TO PUBLIC;
        ALTER TABLE customers ENABLE ROW LEVEL SECURITY; CREATE POLICY first ON customers USING (id = 1)""")
    url = shop.url.replace("owner", shop.name)
    faults = {fault.path.rpartition(".")[2]: "BYPASSRLS" in fault.cause for fault in client.crawl(url).unreadable}
    assert (faults, ask(ROWS.format(f"{shop.iri}.public.customers"))) == ({"customers": True, "seen": True}, [])
    assert len(client.show(f"{shop.iri}.public.customers").columns) == 7
    shop.run(f"ALTER ROLE {shop.name} BYPASSRLS")
    assert (client.crawl(url).unreadable, ask(ROWS.format(f"{shop.iri}.public.customers"))) == ([], [("2",)])


def test_a_locked_table_times_out_and_gets_no_version_for_it(shop, client, folder, ask):
    (folder.path / "kg.toml").write_text("[crawl]\ntimeout = 1\n")
    shop.run("ALTER TABLE customers ALTER zip SET DEFAULT 'none'")
    customers = f"{shop.iri}.public.customers"

    def crawl_while_locked(table):
        shop.run("UPDATE customers SET id = id")
        with psycopg.connect(shop.url) as other:
            other.execute(f"LOCK TABLE {table}")
            (fault,) = client.crawl(shop.url).unreadable
        assert "crawl.timeout" in fault.cause

    def state():
        return len(ask(VERSIONS.format(customers))), ask(ROWS.format(customers))

    crawl_while_locked("customers")
    assert state() == (1, [])
    crawl_while_locked("visits_all")
    assert state() == (1, [("2",)])
    crawl_while_locked("customers")
    assert state() == (1, [("2",)])
    summary = client.crawl(shop.url)
    assert (summary.updated, summary.unreadable, ask("SELECT ?e { ?o kg:readError ?e }")) == (0, [], [])
    shop.run("ALTER TABLE customers DROP zip")
    crawl_while_locked("customers")
    assert (state(), len(client.show(customers).columns)) == ((2, []), 6)


def test_dots_and_commas_in_names_lose_nothing(shop, client, ask):
    shop.run("""CREATE SCHEMA "x.y"; CREATE SCHEMA x; CREATE SCHEMA pgq; CREATE TABLE pgq.jobs (id int);
        CREATE DOMAIN code AS int; CREATE DOMAIN short_code AS code;
        CREATE TABLE "x.y".z (gone int, "a, b" short_code, "c) d" int, PRIMARY KEY ("a, b", "c) d"));
        ALTER TABLE "x.y".z DROP gone;
        CREATE TABLE x."y.z" ("e, f" int, g int, FOREIGN KEY (g, "e, f") REFERENCES "x.y".z);
        INSERT INTO "x.y".z VALUES (1, 2), (3, 4); INSERT INTO x."y.z" VALUES (2, 1)""")
    client.crawl(shop.url)
    parent, child = f"{shop.iri}.%22x.y%22.z", f"{shop.iri}.x.y.z"
    assert [ask(ROWS.format(each)) for each in (parent, child, f"{shop.iri}.pgq.jobs")] == [[(n,)] for n in "210"]
    keys = f"SELECT ?a ?b {{ <{child}> kg:column [ rdfs:label ?a ; kg:references/rdfs:label ?b ] }}"
    assert ask(keys) == [("e, f", "c) d"), ("g", "a, b")]
    [key] = client.joins(child).composite_keys
    assert (key.columns, key.other_columns, key.reason) == (["g", "e, f"], ["a, b", "c) d"], "declared")
    assert len(ask(f"SELECT DISTINCT ?n {{ <{child}> kg:column/kg:keyNumber ?n }}")) == 1
    assert len(ask(f"SELECT ?c {{ <{parent}> kg:column ?c . ?c kg:datatype xsd:integer ; kg:primaryKey true }}")) == 2
    with psycopg.connect(shop.url) as connection:
        assert len(connection.execute(client.join_path(child, parent).sql).fetchall()) == 1
