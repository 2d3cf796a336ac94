"""Marking a column as personal or not, asking before values are published, and following copies."""

import csv
import io
import json
import uuid

import pytest

import kg

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]
PREFIXES = "@prefix kg: <https://w3id.org/lake-kg#> . @prefix domain: <https://w3id.org/lake-kg/domain/> .\n"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
PEOPLE = "n,contact\n1,secret@example.org\n2,secret@example.org\n3,other@example.org\n"
DOUBTFUL = "n,remark\n1,a@example.org\n2,b@example.org\n3,by post\n4,in person\n"


def table(name, word, rows=9):
    return f"n,{name}\n" + "".join(f"{n},{word}-{n % 3}\n" for n in range(rows))


def column(client, path, name):
    return next(each for each in client.show(path).columns if each.name == name)


def is_stored(client, text):
    return bool(list(client.query(f'SELECT ?s {{ ?s ?p ?o FILTER (isLiteral(?o) && CONTAINS(?o, "{text}")) }}')))


def personal(client):
    rows = client.query("SELECT ?p ?c { ?d kg:path ?p ; kg:column [ rdfs:label ?c ; kg:domain/kg:personal true ] }")
    return sorted(f"{row['p']} {row['c']}" for row in rows)


def run(client, source, target, sql=None, fields=None, job="job"):
    def named(path, **facets):
        return {"namespace": "file", "name": str(path), "facets": facets}

    lineage = {
        name: {"inputFields": [{"namespace": "file", "name": str(source), "field": field, "transformations": steps}]}
        for name, (field, steps) in (fields or {}).items()
    }
    event = {
        "eventTime": "2001-01-01T00:00:00Z",
        "eventType": "COMPLETE",
        "producer": "https://tools.example",
        "run": {"runId": str(uuid.uuid4())},
        "job": {"namespace": "jobs", "name": job, "facets": {"sql": {"query": sql}} if sql else {}},
        "inputs": [named(source)],
        "outputs": [named(target, **({"columnLineage": {"fields": lineage}} if fields else {}))],
    }
    client.push(json.dumps(event))


def link(client, root, *pairs):
    base = root.as_uri()
    lines = (f"<{base}/{copy}> kg:upstreamColumn <{base}/{source}> ." for copy, source in pairs)
    client.push(PREFIXES + "\n".join(lines), name="links")


def test_a_mark_takes_the_values_from_everywhere_at_once_and_spreads_to_no_namesake(client, write):
    client.crawl(write({"a.csv": table("desk", "quokka"), "b.csv": table("desk", "wombat")}))
    root = write({"a.csv": table("desk", "quokka", 12)})
    client.crawl(root)
    assert client.search("quokka").results
    for name in ("desk", "n"):
        client.tag("a.csv", column=name, personal=True)
    assert not is_stored(client, "quokka")
    assert not client.search("quokka").results
    assert not column(client, "a.csv", "n").histogram
    assert (column(client, "a.csv", "n").mean, column(client, "a.csv", "n").quartiles) == (None, [])
    assert personal(client) == ["a.csv desk", "a.csv n"]
    found = column(client, "a.csv", "desk").personal
    assert (found.notice, found.category) == ("personal, values withheld", "other")
    assert found.reason.endswith("marked it as personal")
    assert "marked it as personal" in str(client.why("a.csv", "kg:domain", column="desk"))
    client.crawl(write({"a.csv": table("desk", "quokka", 15)}))
    assert not is_stored(client, "quokka")


def test_a_mark_takes_the_values_of_partitions_and_of_earlier_places(client, write):
    root = write({f"t/desk=numbat{n}/part-0.csv": f"n\n{n}\n" for n in range(2)} | {"a.csv": table("desk", "quokka")})
    client.crawl(root)
    (root / "a.csv").rename(root / "b.csv")
    client.crawl(root)
    for path in ("t", "b.csv"):
        client.tag(path, column="desk", personal=True)
    assert not is_stored(client, "quokka")
    values = 'SELECT * { ?s kg:value|rdfs:label|kg:minimum|kg:preview ?o FILTER CONTAINS(STR(?o), "numbat") }'
    assert not list(client.query(values))
    client.crawl(write({"t/desk=numbat2/part-0.csv": "n\n2\n"}))
    assert not list(client.query(values))


def test_a_cleared_column_stays_clear_of_crawls_domains_rules_and_suspicion(client, write, folder):
    root = write({"a.csv": PEOPLE, "b.csv": DOUBTFUL})
    client.crawl(root)
    assert "fit domain:email" in column(client, "a.csv", "contact").personal.reason
    client.tag("a.csv", column="contact", domain="phone")
    client.tag("a.csv", column="contact", personal=False)
    client.tag("b.csv", column="remark", personal=False)
    (rule := folder.path / "rules" / "mine.rq").parent.mkdir(exist_ok=True)
    rule.write_text('CONSTRUCT { ?c kg:domain domain:phone } WHERE { ?c rdfs:label "contact" }')
    client.crawl(root)
    client.crawl(write({"a.csv": PEOPLE + "4,third@example.org\n"}))
    assert (personal(client), list(client.personal_data())) == ([], [])
    assert column(client, "a.csv", "contact").maximum == "third@example.org"
    assert column(client, "b.csv", "remark").minimum == "a@example.org"
    client.tag("a.csv", column="contact", remove_personal=True)
    assert (personal(client), is_stored(client, "third@")) == (["a.csv contact"], False)


def test_no_rule_can_clear_a_column(client, write, folder):
    (rule := folder.path / "rules" / "mine.rq").parent.mkdir(parents=True, exist_ok=True)
    rule.write_text('CONSTRUCT { ?c kg:personal false } WHERE { ?c rdfs:label "contact" }')
    client.crawl(write({"a.csv": PEOPLE}))
    assert personal(client) == ["a.csv contact"]


def test_a_suspicion_is_shown_as_one_and_flows_as_one(client, write):
    client.crawl(
        root := write({"a.csv": "n,mail\n1,a@example.org\n2,post\n3,none yet\n", "b.csv": table("x", "quokka")})
    )
    link(client, root, ("b.csv#column=x", "a.csv#column=mail"))
    for path, name in (("a.csv", "mail"), ("b.csv", "x")):
        assert column(client, path, name).personal.notice == "possibly personal, values withheld"
    assert (personal(client), is_stored(client, "quokka"), len(client.query("personal-data"))) == ([], False, 0)
    assert [each.status for each in client.personal_data()] == ["suspected"] * 2
    with pytest.raises(kg.Conflict, match="--not-personal"):
        client.reject("a.csv", "kg:suspectedAs", column(client, "a.csv", "mail").personal.domains[0], column="mail")


def test_only_a_column_is_marked_and_not_against_the_domain_given_with_it(client, write):
    client.crawl(write({"a.csv": PEOPLE}))
    with pytest.raises(kg.BadInput, match="only a column"):
        client.tag("a.csv", personal=True)
    with pytest.raises(kg.BadInput, match="is personal"):
        client.tag("a.csv", column="contact", personal=False, domain="email")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "clear",
    [
        lambda lake, **more: lake.reject("a.csv", "kg:domain", "domain:email", column="contact", **more),
        lambda lake, **more: lake.tag("a.csv", column="contact", domain="url", **more),
        lambda lake, **more: lake.tag("b.csv", column="desk", remove_personal=True, **more),
        lambda lake, **more: lake.tag("b.csv", column="desk", domain="url", **more),
        lambda lake, **more: lake.push("", name="links", retract=True, **more),
        lambda lake, **more: lake.update("DELETE WHERE { ?column kg:personal true ; kg:markedBy ?by }", **more),
    ],
)
def test_a_write_that_would_publish_values_needs_confirming(client, write, clear):
    client.crawl(root := write({"a.csv": PEOPLE, "b.csv": table("desk", "quokka"), "c.csv": table("x", "wombat")}))
    client.tag("b.csv", column="desk", personal=True)
    link(client, root, ("c.csv#column=x", "b.csv#column=desk"))
    with pytest.raises(kg.WouldPublish, match=r"(?s)in [abc]\.csv.*--publish"):
        clear(client)
    assert len(personal(client)) == 3
    clear(client, publish=True)
    assert len(personal(client)) < 3
    assert client.crawl(root).files_read


def test_copies_are_personal_along_a_long_chain_and_a_cycle_does_not_sustain_itself(client, write):
    client.crawl(root := write({f"t{n}.csv": table(f"c{n}x", f"quokka{n}") for n in range(14)}))
    link(client, root, *((f"t{(n + 1) % 14}.csv#column=c{(n + 1) % 14}x", f"t{n}.csv#column=c{n}x") for n in range(14)))
    client.tag("t0.csv", column="c0x", personal=True)
    assert (len(personal(client)), is_stored(client, "quokka")) == (14, False)
    assert column(client, "t5.csv", "c5x").personal.reason == "it is copied from c4x in t4.csv"
    assert client.why("t5.csv", "kg:domain", column="c5x")[0].explanation.rule == "personal-copy"
    assert client.personal_data()[0].flows_to == [f"c{n}x in t{n}.csv" for n in range(1, 14)]
    client.tag("t9.csv", column="c9x", personal=False)
    assert len(personal(client)) == 9
    client.reject("t4.csv", "kg:domain", "domain:PersonalData", column="c4x", publish=True)
    assert len(personal(client)) == 4
    client.unreject("t4.csv", "kg:domain", "domain:PersonalData", column="c4x")
    client.tag("t9.csv", column="c9x", remove_personal=True)
    assert len(personal(client)) == 14
    client.tag("t0.csv", column="c0x", remove_personal=True, publish=True)
    client.crawl(root)
    assert (personal(client), column(client, "t5.csv", "c5x").minimum) == ([], "quokka5-0")
    assert client.check().faults == 0


SHOWING = ["contact", "upper(contact)", "max(contact)", "first(contact)", "n || contact", "md5(contact)"]
SHOWING += ["count(contact) || min(contact)", "lag(contact) over (order by n)"]
HIDING = ["count(contact)", "count(distinct upper(contact))", "sum(case when contact is null then 1 else 0 end)"]
HIDING += ["row_number() over (partition by contact)", "max(n) filter (where contact like 'a%')"]


@pytest.mark.parametrize("pushed", [False, True])
def test_sql_that_shows_values_makes_a_copy_and_sql_that_counts_them_does_not(client, write, pushed):
    names = [f"f{chr(97 + n)}" for n in range(len(SHOWING + HIDING))]
    root = write({"people.csv": PEOPLE, "out.csv": f"{','.join(names)}\n{','.join('z' * len(names))}\n"})
    client.crawl(root)
    inner = ", ".join(f"{each} as {name}" for each, name in zip(SHOWING + HIDING, names, strict=True))
    sql = f"with t as (select {inner} from people) select * from t"
    if pushed:
        ends = f"kg:input <{root.as_uri()}/people.csv> ; kg:output <{root.as_uri()}/out.csv>"
        client.push(f'{PREFIXES}<urn:x:p> a kg:OperationType ; kg:sql "{sql}" ; {ends} ; <{LABEL}> "p" .')
    else:
        run(client, root / "people.csv", root / "out.csv", sql.replace("people", "people.csv"))
    assert personal(client) == [*(f"out.csv {name}" for name in names[: len(SHOWING)]), "people.csv contact"]


def test_reported_transformations_decide_and_doubt_withholds_before_the_first_crawl(client, write, folder):
    client.crawl(root := write({"people.csv": PEOPLE}))
    steps = {
        "same": [{"type": "DIRECT", "subtype": "IDENTITY"}],
        "unsaid": [],
        "most": [{"type": "DIRECT", "subtype": "AGGREGATION"}],
        "both": [{"type": "INDIRECT", "subtype": "SORT"}, {"type": "DIRECT", "subtype": "TRANSFORMATION"}],
        "counted": [{"type": "DIRECT", "subtype": "AGGREGATION", "description": "COUNT(contact)"}],
        "masked": [{"type": "DIRECT", "subtype": "TRANSFORMATION", "masking": True}],
        "filtered": [{"type": "INDIRECT", "subtype": "FILTER"}],
    }
    ends = root / "people.csv", root / "out.csv"
    run(client, *ends, fields={name: ("contact", each) for name, each in steps.items()})
    run(client, *ends, fields={"same": ("contact", steps["masked"])}, job="other")
    client.crawl(write({"out.csv": f"{','.join(steps)}\n{'quokka,' * 4}x,x,x\n"}))
    assert personal(client) == ["out.csv both", "out.csv most", "out.csv same", "out.csv unsaid", "people.csv contact"]
    assert not any(b"quokka" in path.read_bytes() for path in folder.path.rglob("*") if path.is_file())
    (root / "people.csv").unlink()
    client.crawl(root)
    assert len(personal(client)) == 4


def test_without_column_lineage_a_namesake_downstream_or_in_a_duplicate_is_a_copy(client, write):
    files = {
        "a.csv": table("desk", "quokka"),
        "same.csv": table("desk", "quokka"),
        "few.csv": table("Desk", "quokka", 4),
    }
    client.crawl(root := write(files | {"counts.csv": "desk\n3\n4\n"}))
    for name in ("few.csv", "counts.csv"):
        run(client, root / "a.csv", root / name, job=name)
    client.tag("a.csv", column="desk", personal=True)
    assert (personal(client), is_stored(client, "quokka")) == (["a.csv desk", "few.csv Desk", "same.csv desk"], False)
    assert "kg:upstream" in str(client.why("few.csv", "kg:copies", column="Desk"))


def test_the_report_has_no_cap_and_keeps_formulas_as_text(client, write):
    names = ["=mail", *(f"mail {n}" for n in range(120))]
    client.crawl(write({"wide.csv": f"{','.join(names)}\n{','.join(['a@example.org'] * len(names))}\n"}))
    rows = list(csv.DictReader(io.StringIO(client.personal_data().to_csv().decode("utf-8-sig"))))
    assert len(rows) == len(client.query("personal-data")) == 121
    assert [rows[0][key] for key in ("catalog", "column", "category")] == ["default", "'=mail", "contact"]
    with pytest.raises(kg.NotFound, match="no Catalog"):
        client.personal_data(catalog="none")
