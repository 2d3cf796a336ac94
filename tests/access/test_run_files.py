"""A writer's token lets `kg run` crawl a run's files, and only where that writer may write."""

from types import SimpleNamespace

import msgspec
import pytest

import kg
from kg.api.crawling import CrawlBatch, FeedDataset, FeedLayout, Partition, Placement
from kg.client.crawls import _Destination
from kg.model.errors import Forbidden

RULES = """
[[rule]]
match = "vault/**"
projects = ["merger"]
values = false

[[rule]]
match = "**/vault/*.txt"
projects = ["merger"]

[[rule]]
match = "sales/quiet*"
values = false
"""
PEOPLE = "n,email\n" + "".join(f"{n},person{n}@example.org\n" for n in range(20))


@pytest.fixture
def lake(serve, folder, write):
    folder.settings.write_text(RULES)
    root = write({"sales/in.csv": "n\n1\n", "vault/pay.csv": "pay\n1\n", "loose.csv": "a\n1\n"})
    http = serve()
    with kg.connect(folder.path) as admin:
        for name in ("sales", "vault"):
            admin.create_catalog(name, root / name)
        admin.crawl(root)
        token = admin.create_token("etl", write="sales")
        http.headers["Authorization"] = f"Bearer {token}"
        with kg.connect(str(http.base_url), token=token) as writer:
            yield SimpleNamespace(root=root, admin=admin, writer=writer, http=http, token=token)


def test_a_writers_run_catalogs_its_outputs_as_an_administrators_crawl_would(lake, command, write):
    write({"people.txt": PEOPLE})
    command.options["env"] |= {"KG_TOKEN": lake.token, "XDG_STATE_HOME": str(lake.root.parent / "state")}
    script = "cd lake/sales; mkdir -p feed/day=1 feed/day=2; mv ../people.txt out.csv; touch out.csv; "
    script += "printf 'n\\n7\\n' | tee quiet.csv feed/day=1/part-0.csv > feed/day=2/part-0.csv"
    named = ("--input", "lake/vault/pay.csv", "--output", "lake/sales")
    done = command("run", "--url", lake.http.base_url, *named, "--", "sh", "-c", script)
    assert (done.returncode, done.stderr) == (0, "")
    out = lake.writer.show("sales/out.csv")
    assert (out.rows, out.catalog, out.columns[1].minimum, out.last_run.status) == (20, "sales", None, "completed")
    assert lake.writer.show("sales/feed").rows == 2 and lake.writer.show("quiet.csv").columns[0].minimum is None
    assert [each.name for each in lake.admin.show("out.csv").upstream] == ["vault/pay.csv"]
    assert "sales/out.csv" in [hit.path for hit in lake.writer.search("email")]
    assert lake.admin.crawl(lake.root).files_read == 0


def test_a_writer_neither_learns_of_other_catalogs_nor_changes_them(lake, write):
    told = lake.http.get("/internal/run-files", params={"root": (lake.root / "sales").as_uri()}).text
    assert "in.csv" in told and "quiet" in told and not [each for each in ("vault", "merger", "loose") if each in told]
    write({"vault/new.csv": "a\n1\n", "sales/vault/own.csv": "a\n1\n"})
    for name, cause in (("vault/new.csv", "may not write"), ("loose.csv", "may not write")):
        assert cause in lake.writer._crawl_files([lake.root / name])[lake.root / name].cause
    with pytest.raises(Forbidden, match="a rule for another Catalog"):
        lake.writer._crawl_files([lake.root / "sales/vault/own.csv"])
    with pytest.raises(Forbidden):
        lake.writer.crawl(lake.root / "sales")

    pay = (lake.root / "vault/pay.csv").as_uri()
    for batch in (CrawlBatch(root="", gone=[pay]), CrawlBatch(root="", verdicts={f"{pay} x": None})):
        assert lake.http.post("/internal/run-files", json=msgspec.to_builtins(batch)).status_code == 403
    _Destination(lake.writer._transport, "/internal/run-files").post_batch(
        CrawlBatch(root="file:///", mounts={pay: True})
    )
    state = _Destination(lake.admin._transport).crawl_state(lake.root.as_uri())
    assert (len(state.datasets), state.base, pay in state.mounts) == (3, lake.root.as_uri(), False)


def test_a_personal_domain_is_kept_from_a_writer_and_its_values_from_the_store(lake, write):
    lake.admin.push("""@prefix kg: <https://w3id.org/lake-kg#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        <urn:x:witness> a kg:Domain ; rdfs:label "witness" ; kg:pattern "ZQ[0-9]{4}" ; kg:nameHint "code" ;
        kg:personal true .""")
    told = lake.http.get("/internal/run-files", params={"root": (lake.root / "sales").as_uri()}).text
    assert "ZQ" not in told and "witness" not in told
    table = "n,code\n" + "".join(f"{n},ZQ{1000 + n}\n" for n in range(20))
    names = ("sales/out.csv", "sales/feed/day=1/part-0.csv", "sales/feed/day=2/part-0.csv")
    write(dict.fromkeys(names, table))
    assert lake.writer._crawl_files([lake.root / name for name in (*names, "sales/in.csv")]) == {}
    leaked = 'ASK { ?s ?p ?o FILTER CONTAINS(STR(?o), "ZQ10") }'
    assert not lake.admin.query(leaked) and lake.writer.show("sales/feed").rows == 40
    assert lake.writer.show("in.csv").columns[0].minimum is not None
    assert lake.admin.crawl(lake.root).files_read == 3 and not lake.admin.query(leaked)
    assert all(lake.writer.show(name).columns[0].maximum is not None for name in ("out.csv", "sales/feed"))


def test_a_writer_cannot_reach_another_catalog_by_a_spelling_a_pattern_or_a_move(lake, write, folder):
    token = lake.admin.create_token("wide", write="default")
    lake.http.headers["Authorization"] = f"Bearer {token}"
    root = lake.root.as_uri()

    def post(**batch):
        return lake.http.post("/internal/run-files", json=msgspec.to_builtins(CrawlBatch(root="", **batch)))

    assert post(gone=[f"{root}/%76ault/pay.csv"]).status_code == 403
    layout = FeedLayout("all", root, patterns=("*/pay*.csv",))
    feed = FeedDataset(layout, Placement(path="all"), f"{root}/all", "", [Partition(f"{root}/all", [], [f"{root}/a"])])
    assert "reach into another Catalog" in post(feeds=[feed]).text

    folder.settings.write_text("")
    (lake.root / "vault").rename(lake.root / "takeover")
    lake.admin.move(lake.root / "vault", lake.root / "takeover")
    write({"vault/late.csv": "a\n1\n"})
    with kg.connect(str(lake.http.base_url), token=token) as writer, pytest.raises(Forbidden) as refused:
        writer._crawl_files([lake.root / "vault/late.csv"])
    assert "takeover" not in str(refused.value)
