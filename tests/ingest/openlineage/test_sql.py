import pytest

TWO = "INSERT INTO sales SELECT net FROM orders WHERE paid; INSERT INTO towns SELECT town FROM buyers"
PAIRS = [("sales", "orders"), ("towns", "buyers")]


def table(name, *columns):
    return {"name": name, "facets": {"schema": {"fields": [{"name": column} for column in columns]}}}


READS = [table("orders", "net", "paid", "note"), table("buyers", "town")]
WRITES = [table("sales", "amount"), table("towns", "name")]


def sql(query):
    return {"sql": {"query": query}}


@pytest.fixture
def linked(ask):
    def short(iri):
        return str(iri).removeprefix("s3://lake/").replace("#column=", ".").partition("#")[0]

    return lambda link: sorted((short(a), short(b)) for a, b in ask(f"SELECT ?a ?b {{ ?a {link} ?b }}"))


def test_each_output_of_a_run_is_linked_to_its_own_inputs(client, event, send, linked):
    assert not send(event("load", "COMPLETE", 1, READS, WRITES, job=sql(TWO))).warnings
    assert linked("kg:upstream") == linked("a kg:Object ; prov:wasDerivedFrom") == PAIRS
    assert linked("kg:coParent") == []
    assert linked("kg:upstreamColumn") == [("sales.amount", "orders.net"), ("towns.name", "buyers.town")]
    assert linked("kg:influencedBy") == [("sales", "orders.paid")]
    assert [each.iri for each in client.impact("s3://lake/buyers").results] == ["s3://lake/towns"]
    assert client.impact("s3://lake/orders", column="note").results == []


def test_an_input_that_the_sql_does_not_name_feeds_every_output(event, send, linked):
    send(event("load", "START", 0, READS, WRITES, job=sql(TWO)))
    send(event("load", "COMPLETE", 1, ["rates"]))
    assert linked("kg:upstream") == sorted([*PAIRS, ("sales", "rates"), ("towns", "rates")])


def test_a_job_event_links_each_output_to_its_own_inputs_until_its_sql_changes(event, send, linked):
    def declare(minutes, query):
        told = event("load", None, minutes, READS, WRITES, job=sql(query))
        send({key: value for key, value in told.items() if key not in ("run", "eventType")})

    declare(0, TWO)
    assert linked("kg:upstream") == PAIRS
    declare(1, "INSERT INTO sales SELECT town FROM buyers; INSERT INTO towns SELECT note FROM orders")
    assert linked("kg:upstream") == [("sales", "buyers"), ("towns", "orders")]


def test_a_pushed_script_links_each_output_to_its_own_inputs(client, event, send, linked):
    send(event("read", "COMPLETE", 0, [*READS, *WRITES]))
    process = f'<urn:p> a <https://w3id.org/lake-kg#OperationType> ; <https://w3id.org/lake-kg#sql> "{TWO}" .'
    assert not client.push(process).warnings
    assert [each.dependents for each in client.canonical().results] == [1, 1]
    assert [each.iri for each in client.impact("s3://lake/buyers").results] == ["s3://lake/towns"]
    assert linked("kg:influencedBy") == [("sales", "orders.paid")]


def test_a_table_that_the_run_does_not_report_is_seen_through(event, send, linked):
    script = "CREATE TABLE stage AS SELECT net FROM orders; INSERT INTO sales SELECT * FROM stage"
    assert not send(event("load", "COMPLETE", 1, READS[:1], WRITES[:1], job=sql(script))).warnings
    assert linked("kg:upstreamColumn") == [("sales.amount", "orders.net")]


@pytest.mark.parametrize("path", ["s3://lake/raw/orders", "s3://lake/raw/orders/*/*.csv", "./raw/orders/1.csv"])
def test_a_file_read_by_path_is_the_input_that_holds_it(event, send, linked, path):
    script = f"INSERT INTO sales SELECT net FROM read_csv('{path}')"
    assert not send(event("load", "COMPLETE", 1, [table("raw/orders", "net")], WRITES[:1], job=sql(script))).warnings
    assert linked("kg:upstreamColumn") == [("sales.amount", "raw/orders.net")]


@pytest.mark.parametrize("more", ["CALL fill_sales()", "INSERT INTO sales SELECT rate FROM rates"])
def test_what_cannot_be_analysed_is_unknown_until_the_sql_is_mended(client, event, send, ask, more):
    assert send(event("load 1", "COMPLETE", 1, READS, WRITES, job=sql(f"{TWO}; {more}"))).warnings
    impact = client.impact("s3://lake/orders", column="note")
    assert ("s3://lake/sales", False) in [(each.iri, each.certain) for each in impact.results]
    send(event("load 2", "COMPLETE", 2, READS, WRITES, job=sql(TWO)))
    assert ask("SELECT ?cause { ?job kg:unknownLineage ?cause }") == []


@pytest.mark.parametrize("order", [1, -1])
def test_lineage_stays_unknown_until_a_run_has_written_the_table_again(client, event, send, ask, order):
    sales, towns = TWO.split("; ")
    for told in [
        event("load 1", "COMPLETE", 1, READS[:1], WRITES[:1], job=sql(f"{sales}; CALL more()")),
        event("load 2", "FAIL", 2, READS[:1], WRITES[:1], job=sql(sales)),
        event("load 3", "COMPLETE", 3, READS[1:], WRITES[1:], job=sql(towns)),
    ][::order]:
        send(told)
    assert [each.certain for each in client.impact("s3://lake/orders", column="note").results] == [False]
    send(event("load 4", "COMPLETE", 4, READS[:1], WRITES[:1], job=sql(sales)))
    send(event("load 0", "COMPLETE", 0, READS[:1], WRITES[:1], job=sql(f"{sales}; CALL more()")))
    assert ask("SELECT ?cause { ?run kg:unknownLineage ?cause }") == []


def test_a_run_that_names_no_output_is_not_passed_over(client, event, send):
    send(event("train", "COMPLETE", 0, READS))
    assert client.impact("s3://lake/orders").readers == ["train"]
    assert send(event("load", "COMPLETE", 1, job=sql(TWO))).warnings
    assert [each.label for each in client.impact("s3://lake/orders").unknown] == ["load"]


def test_dbt_ol_makes_no_dataset_of_a_test_or_an_ephemeral_model(event, send, linked):
    def model(name, kind):
        return {"name": name, "facets": {"dbt_model": {"config": {"materialized": kind}}}}

    dbt, query = {"jobType": {"integration": "DBT"}}, "WITH e AS (SELECT n FROM d.s.raw) SELECT n FROM e"
    send(
        event("build", "COMPLETE", 0, [model("d.s.e", "ephemeral")], ["d.s.mart"], job=dbt | sql(query)),
        event("test", "COMPLETE", 1, ["d.s.mart"], [model("d.s_dbt_test__audit.unique_n", "test")], job=dbt),
    )
    assert linked("kg:upstream") == [("d.s.mart", "d.s.raw")]
    assert linked("kg:upstreamColumn") == [("d.s.mart.n", "d.s.raw.n")]
