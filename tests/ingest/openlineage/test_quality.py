import itertools

import pytest

TABLE = "s3://lake/parcels"


def checked(*tests, name="parcels"):
    return {"name": name, "inputFacets": {"dataQualityAssertions": {"assertions": list(tests)}}}


def check(name, success, **more):
    return {"name": name, "assertion": "accepted_values", "column": "route", "success": success} | more


def outcomes(client, dataset=TABLE):
    return {each.name: each.outcome for each in client.show(dataset).tests.results}


def objections(client, dataset=TABLE, **limits):
    return {each.aspect: each.text for each in client.fitness(dataset, **limits).reasons if not each.holds}


def test_results_add_up_and_the_latest_of_each_test_stands(client, event, send):
    failure = check("known", False, severity="WARN", expected="0", actual="12")
    send(event("load", "COMPLETE", 0, [], ["parcels"]))
    send(event("a 1", "COMPLETE", 10, [checked(failure)]))
    send(event("b 1", "COMPLETE", 11, [checked(check("served", True), check("open", True), check("short", True))]))
    profile = client.show(TABLE)
    first = profile.tests.results[0]
    assert (profile.quality, profile.tests.counts) == (0.75, {"failed": 1, "passed": 3})
    assert (first.name, first.column, first.severity, first.actual, first.expected) == (
        "known",
        "route",
        "warn",
        "12",
        "0",
    )
    assert objections(client) == {"tests": "3 of 4 passed; failing: known on route"}
    send(event("a late", "COMPLETE", 9, [checked(check("known", True))]))
    send(event("a 2", "COMPLETE", 20, [checked(check("known", False, status="skip"))]))
    assert outcomes(client)["known"] == "failed"
    send(event("a 3", "COMPLETE", 30, [checked(check("known", True))]))
    assert (client.show(TABLE).quality, objections(client, min_quality=1)) == (1, {})


def test_tests_with_no_name_are_told_apart(client, event, send):
    def unnamed(success, **more):
        return check(None, success, **more)

    twins = event("a 1", "COMPLETE", 0, [checked(unnamed(False), unnamed(True))])
    send(twins, twins, event("b 1", "COMPLETE", 1, [checked(unnamed(True))]))
    send(event("b 1", "OTHER", 2, [checked(unnamed(False, params={"max": 3}))]))
    assert client.show(TABLE).tests.counts == {"failed": 2, "passed": 2}
    send(event("b 2", "COMPLETE", 9, [checked(unnamed(True, params={"max": 3}))]))
    assert client.show(TABLE).tests.counts == {"failed": 1, "passed": 3}


def test_results_reach_the_version_that_was_tested_in_any_order(client, event, send, ask):
    for number, order in enumerate(itertools.permutations(range(3))):
        name = f"t{number}"
        events = [
            event(f"load {name} 1", "COMPLETE", 0, [], [name]),
            event(f"load {name} 2", "COMPLETE", 20, [], [name]),
            event(f"test {name}", "COMPLETE", 30, [checked(check("known", False), check("open", True), name=name)]),
        ]
        for at in order:
            send(events[at])
    assert ask("SELECT ?q { [] kg:current/kg:quality ?q }") == [(0.5,)] * 6
    assert len(ask("SELECT ?o { ?o kg:quality [] }")) == 6
    assert len(ask("SELECT ?r { ?r kg:outcome [] }")) == len(ask("SELECT ?r { [] kg:current/kg:testResult ?r }")) == 12


def test_a_failure_is_not_cleared_by_writing_the_table_again(client, event, send):
    send(event("load 1", "COMPLETE", 0, [], ["parcels"]), event("a 1", "COMPLETE", 9, [checked(check("known", False))]))
    send(event("load 2", "COMPLETE", 20, [], ["parcels"]))
    profile = client.show(TABLE)
    assert (profile.quality, profile.tests.current) == (None, False)
    assert "not run on this one: known on route" in objections(client)["tests"]
    send(event("b 1", "COMPLETE", 30, [checked(check("open", True))]))
    assert (objections(client), list(objections(client, min_quality=0.5))) == ({}, ["tests"])


@pytest.mark.parametrize(("status", "by_default"), [("error", False), ("skip", True)])
def test_a_test_that_did_not_run_is_no_evidence(client, event, send, status, by_default):
    send(event("a", "COMPLETE", 0, [checked(check("known", True, status=status), check("open", True))]))
    assert client.fitness(TABLE).fit == by_default
    assert "known" in objections(client, min_quality=0.1)["tests"]


def test_a_run_s_own_tests_count_for_its_only_input(client, event, send):
    facets = {"test": {"tests": [{"name": "no_orphans", "status": "fail"}]}}
    send(event("one", "START", 0, ["parcels"]), event("one", "COMPLETE", 1, facets=facets))
    assert outcomes(client) == {"no_orphans": "failed"}
    (warning,) = send(event("two", "COMPLETE", 1, ["vans", "routes"], facets=facets)).warnings
    assert ("no_orphans" in warning, client.show("s3://lake/vans").tests) == (True, None)


def test_results_survive_the_crawl_of_their_file(client, event, send, write):
    file = write({"parcels.csv": "route\nnorth\n"}) / "parcels.csv"
    send(event("a", "COMPLETE", 10**7, [checked(check("known", False), name=str(file)) | {"namespace": "file"}]))
    client.crawl(file.parent)
    assert (outcomes(client, file), client.show(file).tests.current) == ({"known": "failed"}, True)


def test_the_page_shows_results_as_text_without_values_or_secrets(serve, event, send):
    http = serve()
    send(event("a", "COMPLETE", 0, [checked(
        check("<b>known</b>", False, actual="Ada Marsh", expected="not ada@example.org"),
        check("login", False, column="password", actual="77123456", expected="hunter2"),
    )]))  # fmt: skip
    page = http.get("/dataset", params={"iri": TABLE, "tab": "health"}).text
    assert "&lt;b&gt;known&lt;/b&gt;" in page
    assert "2 failed" in page
    stored = http.get("/sparql", params={"query": "CONSTRUCT WHERE { ?s ?p ?o }"}).text
    assert not [value for value in ("Ada Marsh", "ada@", "77123456", "hunter2") if value in stored]


def test_the_reported_extremes_of_a_personal_column_are_withheld(client, event, send):
    metrics = {"columnMetrics": {name: {"max": 91234, "nullCount": 2} for name in ("Badge", "weight")}}
    measured = {"name": "parcels", "inputFacets": {"dataQualityMetrics": metrics}}
    schema = {"schema": {"fields": [{"name": "badge"}, {"name": "weight"}]}}
    keys = "SELECT ?key { [] kg:qualityMeasure/kg:key ?key }"
    send(
        event("load", "COMPLETE", 0, [], [{"name": "parcels", "facets": schema}]), event("a", "COMPLETE", 1, [measured])
    )

    client.tag(TABLE, column="badge", personal=True)
    assert {row["key"] for row in client.query(keys)} == {"Badge: nullCount", "weight: max", "weight: nullCount"}
    send(event("b", "COMPLETE", 2, [measured]))
    assert "Badge: max" not in {row["key"] for row in client.query(keys)}
