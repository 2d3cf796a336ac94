"""Of dated files that repeat each other, the newest stands for all."""

import pytest
from pyoxigraph import NamedNode

import kg
from kg.admin.restore import restore
from kg.infer.measures.versions.series import member_of
from kg.store.folder import StoreFolder

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]

ORDERS = "order_id,customer_id\n" + "".join(f"{5000 + n},{100 + n % 30}\n" for n in range(90))


def name(day: int) -> str:
    return f"customers_2024-03-{day:02}.csv"


def copies(*days: int) -> dict[str, str]:
    rows = [f"{100 + n},plan {n % 3},note {n}\n" for n in range(80)]
    return {name(day): "customer_id,plan,remark\n" + "".join(rows[: 40 + day]) for day in days}


def found(client, text: str) -> list[str]:
    hits = sorted(hit.path for hit in client.search(text, limit=100))
    assert len(client.query(client.search_sparql(text))) == len(hits)
    return hits


def column(client, day: int, label: str):
    return next(each for each in client.show(name(day)).columns if each.name == label)


@pytest.fixture
def lake(client, write):
    client.crawl(root := write({**copies(1, 2, 3, 4), "orders.csv": ORDERS}))
    return root


def test_search_and_counts_show_the_newest_with_a_way_to_the_older(client, lake):
    hits = client.search("column:plan")
    assert [(hit.path, hit.older_copies) for hit in hits] == [(name(4), 3)]
    assert (hits.total, hits.superseded, hits.facets["format"][0].count) == (1, 3, 1)
    assert found(client, "column:plan -is:deleted") == [name(4)]
    assert found(client, "column:plan is:superseded") == [name(1), name(2), name(3)]
    assert len(found(client, "column:plan is:present,superseded")) == len(client.versions(name(4))) == 4
    assert client.group("format").results[0].size == 2
    assert client.show(name(1)).newest_copy == (lake / name(4)).as_uri()
    assert client.show(name(4)).older_copies == 3


def test_stale_and_orphaned_data_leave_older_copies_out(client, lake):
    for rows in (client.query("orphans"), client.query("stale-data", age="PT0S")):
        assert sorted(row["path"] for row in rows) == [name(4), "orders.csv"]


def test_joins_and_similarity_move_to_each_new_copy(client, lake, write):
    client.crawl(write({**copies(5), "clients.csv": copies(9)[name(9)]}))
    assert {join.path for join in client.joins("orders.csv")} == {name(5), "clients.csv"}
    assert {each.path for each in client.similar("clients.csv")} <= {name(5), "orders.csv"}
    assert {member.path for each in client.clusters() for member in each.members} <= {
        name(5),
        "clients.csv",
        "orders.csv",
    }
    assert not client.query("ASK { ?old kg:supersededBy [] ; (kg:column/kg:joinsWith)|kg:similarTo|^kg:similarTo [] }")


def test_an_older_copy_can_still_be_named(client, lake):
    assert [join.path for join in client.joins(name(1))] == ["orders.csv"]
    assert client.similar(name(1)).results[0].path == name(4)
    for ends in (("orders.csv", name(1)), (name(1), "orders.csv")):
        assert name(1) in client.join_path(*ends).sql


def test_deleting_the_newest_brings_back_the_one_before(client, lake):
    (lake / name(4)).unlink()
    client.crawl(lake)
    assert found(client, "column:plan") == [name(3)]
    assert [join.path for join in client.joins("orders.csv")] == [name(3)]


@pytest.mark.parametrize("content", ["", "customer_id,plan,remark\n100,plan 0,note 0\n"])
def test_one_bad_day_does_not_end_the_run(client, lake, write, content):
    client.crawl(write({name(5): content}))
    assert name(4) in found(client, "column:plan")
    client.crawl(write(copies(6)))
    assert found(client, "column:plan") == [name(6)]


def test_a_rejection_overrules_the_rule(client, lake):
    client.reject(name(3), "kg:supersededBy", name(4))
    assert found(client, "column:plan") == [name(3), name(4)]


def test_increments_and_numbered_versions_all_stay(client, write):
    files = {f"visits_2024-03-0{day}.csv": "id\n" + "".join(f"{day}{n:02}\n" for n in range(20)) for day in (1, 2)}
    files |= {f"sales_v{day}.csv": copies(day)[name(day)] for day in (1, 2)}
    client.crawl(write(files))
    assert found(client, "kind:dataset") == sorted(files)
    (why,) = client.why("visits_2024-03-02.csv", "dcat:previousVersion")
    assert 'repeats none of the values of "id"' in " ".join(why.explanation.evidence)


@pytest.mark.parametrize("day", [1, 4])
def test_why_gives_the_key_and_the_rule(client, lake, day):
    (why,) = [fact.explanation for fact in client.why(name(day)) if fact.predicate == "kg:supersededBy"]
    assert why.rule == "full-copy"
    assert 'repeats all of the values of "customer_id"' in why.evidence[0]


def test_why_says_what_made_a_feed(client, write):
    client.crawl(write({f"visits/dt=2024-03-0{day}/part-0.csv": f"id\n{day}\n" for day in range(1, 9)}))
    (why,) = [fact.explanation for fact in client.why("visits") if fact.predicate == "kg:groupedBecause"]
    assert why.rule == "feed"
    assert why.evidence[0]


def test_a_rule_in_the_settings_overrules_the_evidence(client, folder, write):
    files = {f"stock_2024-03-0{day}.csv": f"shelf,units\na,{day}\na,{day}\n" for day in (1, 2, 3)}
    client.crawl(lake := write(files | copies(1, 2)))
    assert len(found(client, "column:shelf")) == 3
    rules = {"stock_*": "copies", "customers_*": "increments"}
    folder.settings.write_text(
        "".join(f'[[rule]]\nmatch = "{glob}"\nfeed = "{kind}"\n' for glob, kind in rules.items())
    )
    client.crawl(lake)
    assert found(client, "column:shelf") == ["stock_2024-03-03.csv"]
    assert not found(client, "column:plan is:superseded")
    (why,) = client.why("stock_2024-03-02.csv", "kg:supersededBy")
    assert "kg.toml" in why.explanation.evidence[0]


@pytest.mark.parametrize("layout", ["{}/crm/customers.csv", "export/{}/part-0.csv", "customers/{}.csv"])
def test_a_long_run_of_copies_is_one_hit_in_any_layout(client, write, layout):
    client.crawl(write({layout.format(f"2024-03-{day:02}"): copies(day)[name(day)] for day in range(1, 10)}))
    (hit,) = client.search("column:plan")
    assert ("2024-03-09" in hit.path, hit.older_copies) == (True, 8)


def test_notes_and_personal_marks_outlast_the_copy_that_they_were_put_on(client, lake, write):
    client.tag(name(3), description="All customers", keywords=["crm"], facets={"tier": "gold"})
    client.tag(name(3), column="remark", personal=True)
    assert column(client, 1, "remark").minimum is None
    for day in (1, 2, 3):
        (lake / name(day)).unlink()
    client.crawl(write(copies(*range(5, 20))))
    newest = client.show(name(19))
    assert (newest.description, newest.keywords, newest.facets) == ("All customers", ["crm"], [("tier", "gold")])
    assert column(client, 19, "plan").minimum == "plan 0"
    assert not client.query('ASK { ?s ?p ?text FILTER (CONTAINS(STR(?text), "note 1")) }')


def test_a_column_stays_personal_where_each_file_replaces_the_last(client, write):
    client.crawl(lake := write(copies(1)))
    client.tag(name(1), column="remark", personal=True)
    (lake / name(1)).unlink()
    client.crawl(write(copies(2)))
    (lake / name(2)).unlink()
    client.crawl(write(copies(3, 4)))
    assert not client.query('ASK { ?s ?p ?text FILTER (CONTAINS(STR(?text), "note 1")) }')
    assert not client.check().results


def test_a_column_that_was_cleared_is_clear_in_the_next_copy(client, write):
    def mails(day: int) -> dict[str, str]:
        return {name(day): "id,email\n" + "".join(f"{n},desk{n}@example.org\n" for n in range(20 + day))}

    client.crawl(write(mails(1)))
    client.tag(name(1), column="email", personal=False, publish=True)
    for _ in range(2):
        client.crawl(write(mails(2)))
    assert column(client, 2, "email").minimum == "desk0@example.org"


def test_a_restored_export_keeps_its_copies_and_takes_the_next(client, lake, write, tmp_path):
    with (tmp_path / "lake.nq").open("wb") as file:
        client.export(file)
    restore(tmp_path / "lake.nq", StoreFolder(tmp_path / "restored"))
    with kg.connect(tmp_path / "restored") as restored:
        assert found(restored, "column:plan") == [name(4)]
        restored.crawl(write(copies(5)))
        assert found(restored, "column:plan") == [name(5)]
        assert not restored.check().results


def test_pages_lead_from_the_newest_to_the_older_and_back(client, lake, serve):
    http = serve()
    assert "Include 3 older copies" in http.get("/search", params={"q": "column:plan"}).text
    assert "This is an older copy" in http.get("/dataset", params={"iri": (lake / name(1)).as_uri()}).text


def test_a_later_note_takes_the_place_of_an_inherited_one(client, lake, write):
    client.tag(name(1), description="First")
    client.tag(name(4), description="Second")
    client.crawl(write(copies(5)))
    assert [client.show(name(day)).description for day in (3, 4, 5)] == ["First", "Second", "Second"]


@pytest.mark.parametrize(
    "layout",
    [
        "crm/{y}/{m}/{d}/customers.csv",
        "crm/year={y}/month={m}/day={d}/customers.csv",
        "{y}-{m}-{d}/crm/customers.csv",
        "{y}/{m}/customers_{y}{m}{d}.csv",
        "dt={y}-{m}-{d}/part-0-{d}3e4567-e89b-12d3-a456-426614174000.parquet",
    ],
)
def test_dates_in_folders_and_random_suffixes_make_one_series(layout):
    old, new = (
        member_of(NamedNode("file:///lake/" + layout.format(y=y, m=m, d=d)))
        for y, m, d in [(2023, 12, 31), (2024, "01", "01")]
    )
    assert old.family == new.family
    assert old.rank < new.rank


@pytest.mark.parametrize(
    "dates",
    [("28.02.2031", "01.03.2031"), ("28Feb2031", "1Mar2031"), ("2031-9-30", "2031-10-1"), ("1930003200", "1930089600")],
)
def test_a_series_knows_the_dates_that_the_crawler_does(dates):
    earlier, later = (member_of(NamedNode(f"file:///lake/members_{each}.csv")) for each in dates)

    assert earlier.family == later.family and "" < earlier.rank < later.rank


@pytest.mark.parametrize("shards", [1, 2])
def test_copies_under_date_keys_are_not_summed(client, write, shards):
    for day in (1, 2, 3):  # the first day alone is a feed
        header, *rows = copies(day)[name(day)].splitlines(keepends=True)
        files = {f"crm/dt=2024-03-0{day}/part-{n}.csv": header + "".join(rows[n::shards]) for n in range(shards)}
        assert not client.crawl(write(files)).warnings
    (hit,) = client.search("column:plan")
    assert ("2024-03-03" in hit.path, hit.older_copies, client.show(hit.iri).rows) == (True, 2, 43)


@pytest.mark.parametrize(("days", "twice"), [(2, 2), (3, 2), (4, 3), (9, 8)])
def test_a_day_that_is_delivered_twice_leaves_a_feed_whole(client, write, days, twice):
    def orders(day):
        return "order_id,units\n" + "".join(f"{day}{n:02},{(n * day) % 11}\n" for n in range(40))

    files = {f"sales/dt=2024-03-0{day}/part.csv": orders(day - (day == twice)) for day in range(1, days + 1)}
    client.crawl(write(files))
    assert [hit.path for hit in client.search("column:units is:present,superseded")] == ["sales"]


def test_quiet_days_are_no_copies(client, write):
    dry = "gauge,mm\n" + "".join(f"g{n},0\n" for n in range(30))
    client.crawl(write({f"rain/dt=2024-03-0{day}/part.csv": dry for day in range(1, 9)}))
    assert client.show("rain").rows == 240


def test_the_profile_of_partitions_that_may_be_copies_says_so_until_a_rule_decides(client, write, folder):
    def members(day):
        return "member_id,name,visits\n" + "".join(f"{n},member {n},{(n * n + n * day + day) % 7}\n" for n in range(40))

    client.crawl(root := write({f"members/dt=2024-03-0{day}/part.csv": members(day) for day in range(1, 8)}))
    assert ["may be full copies" in each for each in client.show("members").ambiguities] == [True]
    with folder.settings.open("a") as settings:
        settings.write('[[rule]]\nmatch = "members"\nfeed = "increments"\n')
    client.crawl(root)
    assert client.show("members").ambiguities == []
