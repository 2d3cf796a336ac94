"""An answer is whole, or says what it does not know."""

import json
from datetime import UTC, datetime

import pytest

import kg


def names(found):
    return {each.removeprefix("urn:t:") for each in found}


def asked(client, query, dataset, column="iri", **parameters):
    return names(row[column] for row in client.query(query, dataset=f"urn:t:{dataset}", **parameters))


def affected(client, dataset, column=None):
    found = client.impact(f"urn:t:{dataset}", column=column)
    return {each.iri.removeprefix("urn:t:"): (each.columns, each.certain) for each in found}


def table(name, *columns):
    return f":{name} a kg:Dataset ." + "".join(
        f':{name} kg:column <urn:t:{name}#column={c}> . <urn:t:{name}#column={c}> a kg:Attribute ; rdfs:label "{c}" .'
        for c in columns
    )


def process(name, inputs, outputs):
    return f':{name} a kg:OperationType ; rdfs:label "{name}" ; kg:input {inputs} ; kg:output {outputs} .'


def test_no_number_of_specialisations_processes_or_inputs_hides_a_dependent(client, tell, run):
    many = range(40)
    tell(
        table("hub")
        + "".join(
            f":s{n} prov:specializationOf :hub . {table(f'd{n}')} :d{n} prov:wasDerivedFrom :s{n} ." for n in many
        )
        + "".join(table(f"p{n}") + process(f"make{n}", ":hub", f":p{n}") for n in many)
        + run("wide", 1, ":hub," + ",".join(f":i{n}" for n in many), ",".join(f":w{n}" for n in many))
    )
    expected = {f"{kind}{n}" for kind in "dpw" for n in many}
    assert set(affected(client, "hub")) == asked(client, "descendants", "hub", limit=500) == expected
    assert asked(client, "co-parents", "i0", limit=5000) == {"hub", *(f"i{n}" for n in many[1:])}
    assert [(each.iri, each.dependents) for each in client.canonical(limit=2)] == [("urn:t:hub", 120), ("urn:t:i0", 40)]
    assert not client.query("descendants", dataset="urn:t:hub", limit=500).truncated
    assert len(client.query("descendants", dataset="urn:t:hub")) == 120
    with pytest.warns(UserWarning, match="may be more"):
        assert len(client.query_as("descendants", "csv", dataset="urn:t:hub", limit=7).splitlines()) == 8
    with pytest.warns(UserWarning, match="limit"):
        assert b"Truncated" in client.lineage_as("urn:t:hub", "ttl", direction="down", limit=5)
    assert client.query("joinable-columns", dataset="urn:t:hub").truncated
    with pytest.raises(kg.BadInput, match="type dataset"):
        client.query("SELECT * { VALUES ?a { ancestors($name) } }", name="hub")


def test_a_link_keeps_its_process_however_often_another_job_writes(client, tell, run):
    tell(run("backfill", 1, ":old", ":t") + "".join(run(f"daily{day}", day, ":new", ":t") for day in range(2, 16)))
    labels = {edge.source: edge.process_label for edge in client.lineage("urn:t:t").edges}
    assert labels == {"urn:t:old": "backfill", "urn:t:new": "daily15"}


def test_what_reads_a_table_depends_on_its_file(client, tell, run):
    tell(table("db") + "<urn:t:db#table=t> a kg:Dataset ; kg:partOf :db .")
    tell(run("fill", 1, ":raw", ":db") + run("read", 2, "<urn:t:db#table=t>", ":out"))
    assert set(affected(client, "raw")) == {"db", "out"}
    assert asked(client, "ancestors", "out") == {"db#table=t", "raw"}


def test_a_filter_affects_every_column_and_unknown_lineage_is_never_safe(client, tell, command):
    tell(
        table("a", "flag", "x", "spare") + table("b", "x", "y") + table("c", "z") + table("d", "k") + table("e", "k")
        + table("alone")
        + """<urn:t:b#column=x> kg:upstreamColumn <urn:t:a#column=x> . :b kg:influencedBy <urn:t:a#column=flag> .
        <urn:t:c#column=z> kg:upstreamColumn <urn:t:b#column=y> .
        <urn:t:d#column=k> kg:upstreamColumn <urn:t:a#column=x> .
        <urn:t:e#column=k> kg:influencedBy <urn:t:d#column=k> ."""
    )  # fmt: skip
    assert affected(client, "a", "flag") == {"b": (["x", "y"], True), "c": (["z"], True)}
    assert affected(client, "a", "x") == {"b": (["x"], True), "d": (["k"], True), "e": (["k"], True)}
    assert affected(client, "a", "spare") == {}
    tell(process("odd", ":a", ":d") + ':odd kg:unknownLineage "it calls a procedure" .')
    assert affected(client, "a", "spare") == {"d": ([], False), "e": ([], False)}
    assert {name for name, (_, certain) in affected(client, "a").items() if not certain} == {"d", "e"}
    said = command("lineage", "urn:t:alone", "--impact").stderr
    assert "Nothing recorded" not in said and "odd is not known" in said and "it calls a procedure" in said
    assert [bool(client.query("is-trusted", dataset=f"urn:t:{name}")) for name in "ce"] == [True, False]
    assert [each.label for each in client.trust("urn:t:e").unknown] == ["odd"]
    assert [len(client.lineage(f"urn:t:{name}").unknown) for name in "ce"] == [0, 1]


def test_a_low_source_is_found_behind_declared_processes_and_plain_prov(client, tell, run):
    tell(
        ':rumour a kg:Source ; rdfs:label "Rumour" ; kg:trust 0.1 .'
        + table("a") + table("b") + process("load", ":rumour", ":a") + ":b prov:wasDerivedFrom :a ."
        + run("last", 1, ":b", ":c")
    )  # fmt: skip
    for name in "abc":
        assert not client.query("is-trusted", dataset=f"urn:t:{name}")
        assert asked(client, "source-trust", name, "source") == {"rumour"}
        assert client.trust(f"urn:t:{name}").weakest.label == "Rumour"
    assert client.query("is-trusted", dataset="urn:t:c", min_trust=0.1)


def test_what_a_caller_may_not_read_is_not_trusted_suggested_or_called_safe(client, tell, serve):
    client.create_catalog("open", "s3://open")
    tell("""<s3://open/report> a kg:Dataset ; rdfs:label "shop.main.report" ; kg:upstream <s3://closed/salaries> .
        <s3://closed/salaries> a kg:Dataset ; rdfs:label "shop.main.salaries" . <s3://open/own> a kg:Dataset .""")
    token = client.create_token("reader", read=["open"])
    client.close()
    with kg.connect(str(serve().base_url), token=getattr(token, "token", token)) as reader:
        assert [bool(reader.query("is-trusted", dataset=name)) for name in ("report", "s3://open/own")] == [False, True]
        assert not reader.query("ancestors", dataset="report")
        assert reader.impact("report").restricted
        with pytest.raises(kg.NotFound) as refused:
            reader.show("salarie")
        assert "salaries" not in refused.value.remedy


def test_a_dataset_is_named_by_the_end_of_its_reported_name(client, tell):
    tell(""":a a kg:Dataset ; rdfs:label "shop.main.orders" . :b a kg:Dataset ; rdfs:label "shop.old.orders" .
        :c a kg:Dataset ; rdfs:label "SHOP.MAIN.REFUNDS" . <s3://b/x.csv> a kg:Dataset ; rdfs:label "x.csv" .""")
    assert [client.lineage(name).root for name in ("main.orders", "refunds")] == ["urn:t:a", "urn:t:c"]
    with pytest.raises(kg.Conflict, match="2 datasets"):
        client.lineage("orders")
    for name, near in (("main.ordrs", "shop.main.orders"), ("funds", "SHOP.MAIN.REFUNDS"), ("csv", "")):
        with pytest.raises(kg.NotFound) as refused:
            client.lineage(name)
        assert near in refused.value.remedy


def test_reported_runs_count_in_the_saved_queries(client):
    def report(namespace, run, kind, end, rows=0):
        output = {"namespace": "s3://b", "name": namespace, "outputFacets": {"outputStatistics": {"rowCount": rows}}}
        for event, time in (("START", "00:00"), (kind, end)):
            client.push(json.dumps({
                "eventType": event, "eventTime": f"2030-01-0{run}T{time}:00Z", "outputs": [output],
                "job": {"namespace": namespace, "name": "load"}, "run": {"runId": f"{namespace}{run}"},
            }))  # fmt: skip

    report("prod", 1, "COMPLETE", "01:00", rows=12)
    report("test", 1, "COMPLETE", "00:01")
    report("prod", 2, "ABORT", "00:05")
    assert [bool(client.query("has-rows", dataset="s3://b/prod", min_rows=n)) for n in (12, 13)] == [True, False]
    assert not client.query("has-rows", dataset="s3://b/test")
    assert [row["status"] for row in client.query("failed-runs")] == ["aborted"]
    assert [row["status"] for row in client.query("version-history", dataset="s3://b/prod")] == ["aborted", "completed"]
    with pytest.raises(kg.Conflict, match="2 processes"):
        client.query("run-durations", process="load")
    job = client.lineage("s3://b/prod@current").edges[0].process
    assert [row["duration"] for row in client.query("run-durations", process=job)] == ["PT1H"]


def test_a_pushed_object_has_the_time_of_its_run(client, tell):
    tell(""":t a kg:Dataset . :v a kg:Object ; prov:specializationOf :t . :r a kg:Operation ; kg:writesTo :v ;
        kg:status "completed" ; prov:endedAtTime "2020-01-02T00:00:00Z"^^xsd:dateTime .""")
    ended = datetime(2020, 1, 2, tzinfo=UTC)
    assert [row["modified"] for row in client.query("stale-data")] == [ended]
    assert [len(client.query("written-since", since=f"2020-01-0{day}")) for day in (1, 3)] == [1, 0]
    assert [row["time"] for row in client.query("version-history", dataset="urn:t:t")] == [ended]


def test_a_column_is_traced_by_the_links_that_held_at_a_date(client):
    for day, source in ((1, "net"), (5, "gross")):
        fields = {"total": {"inputFields": [{"namespace": "s3://b", "name": "sales", "field": source}]}}
        event = {
            "eventType": "COMPLETE",
            "eventTime": f"2030-01-0{day}T00:00:00Z",
            "job": {"namespace": "etl", "name": "sum"},
            "run": {"runId": f"day{day}"},
            "inputs": [{"namespace": "s3://b", "name": "sales"}],
            "outputs": [{"namespace": "s3://b", "name": "sums", "facets": {"columnLineage": {"fields": fields}}}],
        }
        client.push(json.dumps(event))

    def traced(dataset, column, direction, as_of):
        graph = client.lineage(f"s3://b/{dataset}", column=column, direction=direction, as_of=as_of)
        return [node.iri.rpartition("=")[2] for node in graph.nodes[1:]]

    dates = ("2030-01-02", "2030-01-06", None)
    assert [traced("sums", "total", "up", date) for date in dates] == [["net"], ["gross"], ["gross"]]
    assert [traced("sales", "net", "down", date) for date in dates] == [["total"], [], []]


@pytest.mark.parametrize(("told", "is_doubted"), [("nothing", True), ("no inputs", False), ("sql", False)])
def test_a_column_that_a_job_leaves_out_of_its_lineage_may_be_affected(client, told, is_doubted):
    def table(name, *columns):
        schema = {"fields": [{"name": column, "type": "int"} for column in columns]}
        return {"namespace": "s3://t", "name": name, "facets": {"schema": schema}}

    fields = {"ship": {"inputFields": [{"namespace": "s3://t", "name": "calls", "field": "vessel"}]}}
    output = table("fees", "ship", "fee")
    output["facets"]["columnLineage"] = {
        "fields": fields | ({"fee": {"inputFields": []}} if told == "no inputs" else {})
    }
    facets = {"sql": {"query": "INSERT INTO fees SELECT vessel, 5 FROM calls"}} if told == "sql" else {}
    event = {"eventType": "COMPLETE", "eventTime": "2031-01-01T00:00:00Z", "run": {"runId": "1"}, "outputs": [output]}
    event |= {"job": {"namespace": "t", "name": "bill", "facets": facets}, "inputs": [table("calls", "vessel", "tons")]}
    client.push(json.dumps(event))
    for column, listed in (("tons", [([], False)] * is_doubted), ("vessel", [(["ship"], not is_doubted)])):
        assert [(each.columns, each.certain) for each in client.impact("s3://t/calls", column=column)] == listed


@pytest.mark.parametrize(("told", "is_doubted"), [("nothing", True), ("a filter", False), ("sql", False)])
def test_a_job_that_reports_no_filter_may_have_one(client, command, serve, told, is_doubted):
    def field(name):
        return {"namespace": "s3://t", "name": "calls", "field": name}

    def table(name, *columns, **facets):
        schema = {"fields": [{"name": column, "type": "int"} for column in columns]}
        return {"namespace": "s3://t", "name": name, "facets": {"schema": schema, **facets}}

    lineage = {"fields": {"ship": {"inputFields": [field("vessel")]}}, "dataset": [field("day")] * (told == "a filter")}
    facets = {"sql": {"query": "INSERT INTO fees SELECT vessel FROM calls"}} if told == "sql" else {}
    event = {"eventType": "COMPLETE", "eventTime": "2031-01-01T00:00:00Z", "run": {"runId": "1"}}
    event |= {
        "inputs": [table("calls", "vessel", "tons", "day")],
        "outputs": [table("fees", "ship", columnLineage=lineage)],
    }
    client.push(json.dumps(event | {"job": {"namespace": "t", "name": "bill", "facets": facets}}))
    assert client.impact("s3://t/calls", column="tons").unknown_filters == ["fees"] * is_doubted
    assert client.impact("s3://t/calls", column="vessel").unknown_filters == []
    assert client.impact("s3://t/calls").unknown_filters == []
    said = command("lineage", "s3://t/calls", "--impact", "--column", "tons").stderr
    page = serve().get("/impact", params={"iri": "s3://t/calls", "column": "tons"}).text
    for text in (said, page):
        assert ("names no filter" in text, "Nothing recorded" in text) == (is_doubted, not is_doubted)
