"""The index follows the graph through writes and crashes, and shows each caller their own part."""

import io
import shutil
from datetime import UTC, datetime

import pytest
from pyoxigraph import Literal, NamedNode, Quad

from kg.api.crawling import CrawlBatch, FileDataset, FileReport, Placement
from kg.api.filters import parse_search
from kg.backend.query import Query
from kg.explore.search.hits import find
from kg.index.text.function import answer
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Change, Claim, Origin
from kg.model.graphs import SYSTEM
from kg.model.reading import Column, Reading, Table
from kg.rdf import iris
from kg.rdf.vocabulary import DCAT, KG, PREFIXES
from kg.services import Services

pytestmark = pytest.mark.slow
A = NamedNode("s3://lake/open/a")


def crawled(store, path, text="", values=True, columns=()):
    reading = Reading(format="txt", text=text, tables=[Table(columns=list(columns))] if columns else [])
    file = FileReport(
        location=f"s3://lake/{path}", fingerprint="", size=1, modified=datetime.now(UTC), checksum=text, reading=reading
    )
    found = FileDataset(Placement(path=path), file, values=values)
    store.crawls.receive(SYSTEM_CALLER, CrawlBatch(root="s3://lake", files=[found]))


def pushed(store, *statements, quads=()):
    change = Change(add=[Claim(Origin.PUSHED, each) for each in statements], add_quads=list(quads))
    store.writer.commit(SYSTEM_CALLER, lambda _: change, trusted=True)


def paths(store, text, caller=SYSTEM_CALLER):
    return [hit.path for hit in find(store.view(caller), store.indexes, parse_search(text))]


def test_the_text_of_the_current_version_is_found_until_values_are_turned_off(store):
    crawled(store, "open/a", "About herons.")
    assert paths(store, "heron") == ["open/a"]
    crawled(store, "open/a", "Filler. " * 100 + "About storks.")
    why = find(store.view(), store.indexes, parse_search("stork")).results[0].why[0]
    assert (why.field, why.text[slice(*why.ranges[0])], paths(store, "heron")) == ("text", "storks", [])
    crawled(store, "open/a", "Filler. " * 100 + "About storks.", values=False)
    assert paths(store, "stork") == store.indexes.text.check(store.view()) == []


def test_values_go_when_their_column_turns_personal_and_cannot_be_pushed_back(store):
    crawled(store, "open/a", "1", columns=[Column(name="who", frequent=[("wombat", 3)])])
    assert paths(store, "wombat") == ["open/a"]
    pushed(store, (iris.column(A, "who"), KG.domain, NamedNode(PREFIXES["domain"] + "email")))
    assert paths(store, "wombat") == []
    pushed(store, (iris.column(A, "who"), KG.frequentValues, Literal('[["wombat",3]]')))
    assert paths(store, "wombat") == []


def test_a_changed_facet_reaches_the_parts_that_inherit_it(store):
    whole, facet = NamedNode("urn:x:whole"), NamedNode("urn:x:facet")
    crawled(store, "open/a")
    pushed(store, (A, KG.partOf, whole), (whole, KG.facet, facet), (facet, KG.key, Literal("tier")))
    assert paths(store, "facet:tier=gold") == []
    pushed(store, (facet, KG.value, Literal("gold")))
    assert paths(store, "facet:tier=gold") == ["open/a"]


@pytest.mark.parametrize("lost", ["nothing", "search/HELD", "search/index", "search/index/meta.json", "search"])
def test_the_index_catches_up_whatever_a_crash_has_lost(folder, lost):
    store = Services(folder)
    crawled(store, "open/a")
    store.indexes.text.refresh()
    pushed(store, (A, DCAT.keyword, Literal("heron")))
    store.close()
    if lost.endswith(("json", "HELD")):
        (folder.path / lost).write_text("{")
    elif lost.startswith("search"):
        shutil.rmtree(folder.path / lost)
    store = Services(folder)
    store.writer.catch_up()
    assert paths(store, "heron") == ["open/a"]
    assert store.indexes.text.held == store.log.last_commit
    store.close()


@pytest.mark.parametrize("then", ["a search", "a rebuild", "a restart"])
def test_entries_that_are_staged_twice_are_found_once(folder, then):
    store = Services(folder)
    for text in ("About herons.", "About storks."):
        crawled(store, "open/a", text)
        store.indexes.text.catch_up(store.view(), store.log, store.log.last_commit)
    if then == "a rebuild":
        store.writer.rebuild(indexes=True)
    elif then == "a restart":
        store.close()
        store = Services(folder)
    assert (paths(store, "about"), paths(store, "heron"), store.indexes.text.check(store.view())) == (
        ["open/a"],
        [],
        [],
    )
    store.close()


def test_a_difference_from_the_graph_is_reported_and_mended_by_a_rebuild(store):
    crawled(store, "open/a")
    store.indexes.text.refresh()
    store.indexes.text.update(store.view(Caller("nobody")), {A: False}, store.log.last_commit)
    assert store.indexes.text.check(store.view()) == [A.value]
    store.writer.rebuild(indexes=True)
    assert store.indexes.text.check(store.view()) == []


def test_a_reader_finds_nothing_of_other_catalogs(store):
    for name in ("open", "secret"):
        store.write([Quad(iris.named("catalog", name), KG.directory, NamedNode(f"s3://lake/{name}"), SYSTEM)], [])
    reader = Caller("reader", reads=frozenset({"open"}))
    crawled(store, "open/a", "heron plans")
    score = find(store.view(reader), store.indexes, parse_search("heron")).results[0].score
    crawled(store, "secret/b", "heron plant merger")
    aside = Quad(A, DCAT.keyword, Literal("aside"), NamedNode("urn:x:graph"))
    pushed(store, (A, KG.term, NamedNode("s3://lake/secret/b")), quads=[aside])

    hits = find(store.view(reader), store.indexes, parse_search("heron"))
    assert (hits.total, hits.results[0].score, hits.facets["format"][0].count) == (1, score, 1)
    assert paths(store, "merger", reader) == paths(store, "aside", reader) == paths(store, "b", reader) == []
    assert paths(store, "plant", reader) == ["open/a"], "a hidden word must not stop it being taken for a typo"
    assert (paths(store, "aside"), paths(store, "b")) == (["open/a"], ["secret/b"])

    text, output = (
        'SELECT ?e { VALUES ?e { <s3://lake/secret/b> $a } FILTER (kg:textScore(?e, "heron")) }',
        io.BytesIO(),
    )
    graphs = [graph.value for graph in store.view(reader).graphs]
    asked = Query(text=text.replace("$a", str(A)), readable=graphs, table_type="text/csv", graph_type=None)
    asked.text_index = store.indexes.text.folder_for(text)
    answer(store.quads, asked, output)
    assert output.getvalue().decode().split() == ["e", A.value]
