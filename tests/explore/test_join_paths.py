"""Join paths: their ranking, their estimates against DuckDB's counts, and rejections."""

import random
from datetime import date, timedelta
from itertools import permutations

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner

import kg
from benchmarks.join_paths import true_counts
from kg.cli import kg as command_line
from kg.explore.related.estimates import Counts, End, NoEstimate, estimate
from kg.values.sketch import SPACE, Sketch

pytestmark = pytest.mark.slow
chance = random.Random(5)
LANDS = [f"Land of {a}{b}{c}" for a in "bdgk" for b in "aeiou" for c in "lmnrs"]
PORTS = [f"Port {a}{b}" for a in "BDGKM" for b in "aeiouy"]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


ATLAS = {
    "health/diet.csv": table("country,fruit", [(land, n + 0.5) for n, land in enumerate(LANDS[:80])]),
    "trade/output.csv": table("Country Name,year", [(land, year) for land in LANDS[15:] for year in (2001, 2002)]),
    "club/members.csv": table("nick,country", [(f"m-{n}", LANDS[20 + n % 12]) for n in range(50)]),
}
SHOP = {
    "shop/regions.csv": table("region_id,area", [(n, n + 0.5) for n in range(1, 13)]),
    "shop/buyers.csv": table("buyer_id,region_id", [(n, n % 9 + 1 if n % 5 else "") for n in range(1, 3001)]),
    "shop/goods.csv": table("good_id,weight", [(n, n + 0.5) for n in range(1, 201)]),
    "shop/sales.csv": table(
        "sale_id,buyer_id,good_id", [(n, chance.randint(1, 3100), chance.randint(1, 150)) for n in range(1, 6001)]
    ),
}
SEA = {
    # Most calls are at one port that the list lacks.
    "sea/ports.csv": table("port,depth", [(port, n + 0.5) for n, port in enumerate(PORTS)]),
    "sea/calls.csv": table("port,tons", [(port, 1.5) for port in [*PORTS, *["At anchor"] * 270]]),
}
SCHOOL = {
    "school/classes.csv": table("course,term,room", [(f"c-{c}", t, c + 0.5) for c in range(12) for t in range(1, 5)]),
    "school/marks.csv": table("course,term,mark", [(f"c-{n % 12}", n // 12 % 3 + 1, n + 0.5) for n in range(144)]),
}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("paths").resolve()


@pytest.fixture(scope="module")
def lake(place):
    for name, text in (ATLAS | SHOP | SEA | SCHOOL).items():
        (place / "lake" / name).parent.mkdir(parents=True, exist_ok=True)
        (place / "lake" / name).write_text(text)
    with kg.connect(place / "store") as client:
        client.crawl(place / "lake", jobs=1)
        yield client


@pytest.fixture
def run(lake, place):
    return lambda *words: CliRunner().invoke(command_line, ["--store", str(place / "store"), *words])


def tables_of(chain):
    return [step.path for step in chain.steps]


def test_a_direct_join_that_keeps_most_rows_beats_a_detour_that_keeps_few(lake, run):
    path = lake.join_path("diet.csv", "output.csv")
    assert tables_of(path) == ["trade/output.csv"] and path.steps[0].cardinality == "one-to-many"
    assert (path.rows, path.rows_kept) == true_counts(path.sql) == (130, 65)
    assert (path.kept, path.fan_out, path.other_kept) == (65 / 80, 2, pytest.approx(65 / 85, abs=1e-4))
    [detour] = path.alternatives
    assert [step.cardinality for step in detour.steps] == ["one-to-many", "many-to-many"]
    assert (detour.rows, detour.rows_kept) == true_counts(detour.sql) == (100, 12)
    printed = run("joins", "diet.csv", "output.csv").output
    assert "one to many" in printed and "keeps 65 of 80 rows (81%) with a fan-out of 2.00" in printed


def test_a_longer_path_wins_where_the_short_one_loses_or_repeats_rows(client, write, read_here):
    files = {
        "depots.csv": table("depot_id,port", [(n, PORTS[n % 10]) for n in range(1, 41)]),
        "vans.csv": table("van_id,depot_id", [(n, n % 40 + 1) for n in range(1, 81)]),
        "trips.csv": table(
            "van_id,port,depot_id", [(n % 80 + 1, PORTS[n % 10], n if n < 9 else "") for n in range(1, 200)]
        ),
    }
    client.crawl(write(files))
    path = client.join_path("trips.csv", "depots.csv")
    assert tables_of(path) == ["vans.csv", "depots.csv"] and true_counts(path.sql) == (199, 199)
    direct = {each.steps[0].column: each for each in path.alternatives if len(each.steps) == 1}
    assert direct["depot_id"].rows_kept == 8 and direct["port"].fan_out == 4


@pytest.mark.parametrize("ends", list(permutations(SHOP, 2)), ids="-".join)
def test_estimates_are_near_the_counts_of_the_sql(lake, ends):
    path = lake.join_path(*ends)
    rows, kept = true_counts(path.sql)
    assert path.rows == pytest.approx(rows, rel=0.03) and path.rows_kept == pytest.approx(kept, rel=0.03)
    assert path.fan_out == pytest.approx(rows / kept, rel=0.04)


def test_a_frequent_value_that_finds_no_partner_counts_with_all_its_rows(lake):
    path = lake.join_path("calls.csv", "ports.csv")
    assert (path.rows, path.rows_kept) == true_counts(path.sql) == (30, 30) and path.kept == 0.1
    assert any("about 270 of its 300 rows" in each.message for each in lake.sql_context("port tons depth").warnings)


def test_one_repeat_among_many_days_is_many_and_a_day_joins_its_midnight(client, write, read_here):
    days = [date(2001, 1, 1) + timedelta(n) for n in range(1500)]
    files = {
        "tides.csv": table("day,height", [(day, 1.5) for day in [*days, days[7]]]),
        "moons.csv": table("day,phase", [(f"{day}T00:00:00", 0.5) for day in days]),
    }
    client.crawl(write(files))
    tides, moons = (f"<{client.show(name).iri}#column=day>" for name in files)
    client.push(f"{tides} <https://w3id.org/lake-kg#joinsWith> {moons} .")
    path = client.join_path("tides.csv", "moons.csv")
    assert path.steps[0].cardinality == "many-to-one"
    assert (path.rows, path.rows_kept) == true_counts(path.sql) == (1501, 1501)


def test_a_key_of_several_columns_is_one_step_in_either_direction(lake):
    there, back = lake.join_path("marks.csv", "classes.csv"), lake.join_path("classes.csv", "marks.csv")
    assert [(step.columns, step.cardinality) for step in (*there.steps, *back.steps)] == [
        (["course", "term"], "many-to-one"),
        (["course", "term"], "one-to-many"),
    ]
    assert (there.rows, there.rows_kept) == true_counts(there.sql) == (144, 144)
    assert (back.rows, back.rows_kept) == true_counts(back.sql) == (144, 36)
    assert not there.alternatives


def test_rows_whose_values_occur_but_not_together_are_not_counted_as_kept(client, write, read_here):
    seats = [(f"h-{hall}", seat, seat + 0.5) for hall in range(10) for seat in range(1, 11)]
    tickets = [(f"h-{n % 10}", (n + n // 10 % 3) % 10 + 1, n + 0.25) for n in range(90)]
    files = {"seats.csv": table("hall,seat,width", seats), "tickets.csv": table("hall,seat,price", tickets)}
    client.crawl(write(files))
    path = client.join_path("seats.csv", "tickets.csv")
    assert path.steps[0].columns == ["hall", "seat"] and path.steps[0].cardinality == "one-to-many"
    assert (path.rows, path.rows_kept) == true_counts(path.sql) == (90, 30)
    assert not path.kept_is_upper_bound and not path.other_kept_is_upper_bound


def test_a_share_is_called_an_upper_bound_where_a_table_is_too_large_to_compare_rows(client, write, read_here):
    berths = [(f"q-{quay}", quay % 2 * 150 + berth, 0.5) for quay in range(140) for berth in range(1, 151)]
    calls = [(f"q-{n % 140}", n // 7 % 300 + 1, n + 0.25) for n in range(3000)]
    client.crawl(write({"berths.csv": table("quay,berth,depth", berths), "calls.csv": table("quay,berth,fee", calls)}))
    path = client.join_path("calls.csv", "berths.csv")
    assert path.steps[0].columns == ["quay", "berth"] and true_counts(path.sql)[1] < 0.6 * path.rows_kept
    assert path.kept_is_upper_bound and path.steps[0].kept_is_upper_bound
    assert "it keeps at most 3,000 of 3,000 rows" in repr(path)
    assert client.join_path("berths.csv", "calls.csv").other_kept_is_upper_bound
    assert client.sql_context("quay").joins[0].kept_is_upper_bound


def test_a_detour_by_a_key_of_several_columns_keeps_no_value_that_the_last_table_lacks(client, write, read_here):
    halls = [(f"h-{hall}", hall + 0.5) for hall in range(20)]
    seats = [(f"h-{hall}", seat, seat + 0.5) for hall in range(20) for seat in range(1, 11)]
    tickets = [(f"h-{n % 10}", n // 10 % 10 + 1, n + 0.25) for n in range(300)]
    files = {"halls.csv": table("hall,area", halls), "seats.csv": table("hall,seat,width", seats)}
    client.crawl(write(files | {"tickets.csv": table("hall,seat,price", tickets)}))
    path = client.join_path("halls.csv", "tickets.csv")
    assert [len(each.steps) for each in (path, *path.alternatives)] == [1, 2]
    for each in (path, *path.alternatives):
        assert (each.rows, each.rows_kept) == true_counts(each.sql) == (300, 10)


def test_agents_get_a_key_of_several_columns_as_one_condition(lake):
    context = lake.sql_context("under:school")
    [join], tables = context.joins, {each.alias: each for each in context.tables}
    assert (join.table, join.cardinality, join.kept, join.fan_out) == ("marks", "many-to-one", 1, 1)
    assert ["course", "term"] in [key.columns for key in tables["classes"].keys]
    sql = f"FROM {tables['marks'].source} AS marks JOIN {tables['classes'].source} AS classes ON {join.condition}"
    assert len(duckdb.sql(sql).fetchall()) == 144


def test_a_path_to_a_table_that_was_never_counted_says_that_it_has_no_estimate(lake, run):
    goods = lake.show("goods.csv").iri
    lake.push(
        "@prefix kg: <https://w3id.org/lake-kg#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
        '<urn:x:stock> a kg:Dataset ; rdfs:label "stock" ; kg:column <urn:x:stock#column=good> .'
        f'<urn:x:stock#column=good> a kg:Attribute ; rdfs:label "good" ; kg:joinsWith <{goods}#column=good_id> .'
    )
    path = lake.join_path("sales.csv", "urn:x:stock")
    assert [(step.cardinality, step.kept) for step in path.steps] == [("many-to-one", 1), ("unknown", None)]
    assert (path.kept, path.fan_out, path.rows) == (None, None, None) and "good in stock" in path.no_estimate
    assert "cannot be estimated: no crawl has counted" in run("joins", "sales.csv", "urn:x:stock").output


def end(hashes, distinct, ceiling=SPACE):
    sketch = None if hashes is None else Sketch(np.array(hashes, np.uint32), ceiling)
    return End((Counts("c", distinct, distinct, distinct, sketch),), True)


def test_subtypes_that_share_a_key_and_no_value_give_no_rows():
    people = end(range(100), 100)
    assert estimate([(end(range(50), 50), people), (people, end(range(50, 100), 50))]).rows == 0


@pytest.mark.parametrize(("other", "why"), [(end(range(9), 10**6, 9), "too few values"), (end(None, 9), "not known")])
def test_no_estimate_is_made_without_values_to_compare(other, why):
    with pytest.raises(NoEstimate, match=why):
        estimate([(end(range(100, 130), 30), other)])


def test_a_join_measured_on_request_is_rejected_for_good(lake, run, place):
    def uses_it(*ends):
        path = lake.join_path(*ends)
        return any(len(chain.steps) == 1 for chain in (path, *path.alternatives))

    linked = 'ASK { ?a kg:joinsWith|^kg:joinsWith [ rdfs:label "Country Name" ] FILTER CONTAINS(STR(?a), "/club/") }'
    assert not lake.query(linked) and uses_it("members.csv", "output.csv")
    assert run("reject", "members.csv", "country", "kg:joinsWith", "output.csv#column=Country Name").exit_code == 0
    with (place / "lake/club/members.csv").open("a") as file:
        file.write("m-x,Land of deal\n")
    lake.crawl(place / "lake", jobs=1)
    lake.rules(rebuild=True)
    assert not uses_it("members.csv", "output.csv") and not uses_it("output.csv", "members.csv")
    assert "club/members.csv" not in [join.path for join in lake.joins("output.csv")]
    assert not [
        join for join in lake.sql_context("nick year").joins if {join.table, join.other_table} == {"members", "output"}
    ]
    assert "rejected" in [fact.origin for fact in lake.why("members.csv", column="country")]
    lake.unreject("output.csv", "kg:joinsWith", "members.csv#column=country", column="Country Name")
    assert uses_it("members.csv", "output.csv")
    (place / "lake/club/members.csv").write_text(ATLAS["club/members.csv"])
    lake.crawl(place / "lake", jobs=1)


def test_a_stored_join_is_rejected_from_either_end_and_a_wrong_name_is_refused(lake):
    lake.reject("regions.csv", "kg:joinsWith", "buyers.csv#column=region_id", column="region_id")
    with pytest.raises(kg.NotFound, match="no join path"):
        lake.join_path("regions.csv", "buyers.csv")
    lake.unreject("buyers.csv", "kg:joinsWith", "regions.csv#column=region_id", column="region_id")
    assert lake.join_path("regions.csv", "buyers.csv").steps[0].referenced
    for wrong in ("buyers.csv#column=region", "buyers.csv", "regions.csv#column=region_id"):
        with pytest.raises(kg.NotFound):
            lake.reject("regions.csv", "kg:joinsWith", wrong, column="region_id")


def test_the_rejection_of_a_measured_join_follows_a_file_that_moves(client, write, read_here):
    root = write({name: ATLAS[name] for name in ("club/members.csv", "trade/output.csv")})
    client.crawl(root)
    client.reject("members.csv", "kg:joinsWith", "output.csv#column=Country Name", column="country")
    for old, new in (("trade/output.csv", "trade/gross.csv"), ("club/members.csv", "club/people.csv")):
        (root / old).rename(root / new)
        client.crawl(root)
    with pytest.raises(kg.NotFound, match="no join path"):
        client.join_path("people.csv", "gross.csv")
    client.unreject("people.csv", "kg:joinsWith", "gross.csv#column=Country Name", column="country")
    assert client.join_path("people.csv", "gross.csv").rows == 100


@pytest.mark.parametrize("buyers", [40, 55])
def test_a_counter_of_like_length_is_no_short_cut_past_the_keys(client, write, read_here, buyers):
    files = {
        "buyers.csv": table("buyer_id,credit", [(n, n + 0.5) for n in range(1, buyers + 1)]),
        "sales.csv": table("sale_id,buyer_id", [(n, n % buyers + 1) for n in range(1, 401)]),
        "items.csv": table("sale_id,good_id", [(n % 400 + 1, n % 30 + 1) for n in range(900)]),
        "goods.csv": table("id,weight", [(n, n + 0.5) for n in range(1, 41)]),
    }
    client.crawl(write(files))
    steps = client.join_path("buyers.csv", "goods.csv").steps
    assert [step.path for step in steps] == ["sales.csv", "items.csv", "goods.csv"]
