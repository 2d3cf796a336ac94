import re
from pathlib import Path

import pytest
from pyoxigraph import Literal, NamedNode, Quad

from kg.explore.related.similar import find_clusters, similar_datasets
from kg.infer.measures.similarity import search as index_module
from kg.infer.measures.similarity.step import measure_similarity
from kg.infer.rejections import rejection_of
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.model.errors import InferenceFailed
from kg.model.graphs import SYSTEM
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.values import term_hashes as tokens
from kg.values.words import stems

pytestmark = pytest.mark.slow
BIRDS = "species,habitat\nheron,marsh\nrobin,garden\npuffin,cliff\n"
MORE_BIRDS = "species,habitat\nheron,marsh\nrobin,hedge\nwren,garden\n"
ENGINES = "maker,fuel\nvolvo,diesel\ntesla,electric\n"


def node(name):
    return NamedNode(f"file:///lake/{name}")


def add(store, texts, columns=()):
    """Datasets with words, and with pushed columns if any are named."""
    change = Change()
    for name, text in texts.items():
        dataset, version = node(name), iris.version(node(name), "1")
        facts = [(dataset, RDF.type, KG.Dataset), (dataset, KG.current, version), (dataset, KG.path, Literal(name))]
        for column in columns:
            own = NamedNode(f"urn:column:{name}:{column}")
            facts += [(dataset, KG.column, own), (own, RDFS.label, Literal(column))]
        change.add += [Claim(Origin.EXTRACTED, fact) for fact in facts]
        change.contents.term_hashes[version] = {"": tokens.hashed(stems(text), tokens.PER_DOCUMENT)}
    store.writer.commit(SYSTEM_CALLER, lambda view: change, trusted=True)


def like(store, name, limit=10, caller=SYSTEM_CALLER):
    view = store.view(caller)
    return [result.path for result in similar_datasets(view, store.indexes, node(name), limit).results]


def links(client, predicate="similarTo"):
    rows = client.query(f"SELECT ?a ?b {{ ?x kg:{predicate} ?y . ?x kg:path ?a . ?y kg:path ?b }}")
    return {(row["a"], row["b"]) for row in rows}


def remains(client):
    plain = "?s kg:similarTo|kg:similarSchema|kg:duplicateOf|kg:similarityLink ?o"
    figures = '?s ?p ?o FILTER(REGEX(STR(?s), "link=(similar|schema)&"))'
    return bool(client.query(f"ASK {{ {{ {plain} }} UNION {{ {figures} }} }}"))


@pytest.fixture
def documents(store):
    add(store, {"a/tides": "the tide rises at the harbour wall", "b/port": "harbour wall and rising tides"})
    add(store, {"a/bread": "flour yeast oven"})
    return store


def test_an_older_dataset_learns_of_a_newcomer_and_the_documented_query_reads_the_score(client, write):
    client.crawl(write({"a.csv": BIRDS, "c.csv": ENGINES}))
    client.crawl(write({"b.csv": MORE_BIRDS}))
    assert links(client) == {("a.csv", "b.csv"), ("b.csv", "a.csv")}
    assert client.query(
        "ASK { [] kg:schema/kg:similarSchema ?to ; kg:schema/kg:similarityLink [ kg:target ?to ; kg:score 1.0 ] }"
    )
    manual = (Path(__file__).parents[2] / "docs/joins.md").read_text().partition("\n## In the graph\n")[2]
    row = next(iter(client.query(re.search(r"```sparql\n(.*?)```", manual, re.DOTALL)[1])))
    assert 0.5 < row["score"] < 1
    assert (row["metric"], row["date"].tzinfo is not None) == ("schema-and-values-cosine", True)


@pytest.mark.thorough
@pytest.mark.parametrize("fate", ["changed", "deleted", "switched off"])
def test_links_go_with_the_evidence_at_either_end(client, write, folder, fate):
    root = write({"one/a.csv": BIRDS, "two/b.csv": BIRDS})
    client.crawl(root)
    assert links(client, "duplicateOf") == {("one/a.csv", "two/b.csv"), ("two/b.csv", "one/a.csv")}
    if fate == "changed":
        write({"two/b.csv": ENGINES})
    elif fate == "deleted":
        (root / "two/b.csv").unlink()
    else:
        folder.settings.write_text('[[rule]]\nmatch = "two/**"\ninfer = { similarity = false }\n')
    client.crawl(root)
    assert not remains(client)
    assert client.similar("one/a.csv").results == []


def test_documents_without_columns_are_compared_by_their_words(documents):
    assert like(documents, "a/tides") == ["b/port"]
    assert documents.view().has(node("a/tides"), KG.similarTo, node("b/port"))


def test_a_link_is_explained_and_its_rejection_holds_both_ways_until_lifted(documents):
    view, link = documents.view(), (node("a/tides"), KG.similarTo, node("b/port"))
    assert (why := documents.explainer.explain(view, link)).rule == "similarity"
    assert "schema-and-values-cosine" in str(why.evidence) and why.evidence[-1] == "FILTER (?score >= 0.2)"
    assert documents.explainer.explain(view, (node("a/tides"), KG.similarTo, node("a/bread"))) is None
    rejection = [Claim(Origin.PUSHED, rejection_of(link))]
    documents.writer.commit(SYSTEM_CALLER, lambda view: Change(add=rejection), trusted=True)
    assert not view.has(None, KG.similarTo)
    assert not view.has(None, KG.score)
    assert like(documents, "b/port") == []
    documents.writer.commit(SYSTEM_CALLER, lambda view: Change(remove=rejection), trusted=True)
    assert view.has(*link)


def test_running_the_step_again_changes_nothing(store):
    add(store, {"a": "tide harbour", "b": "tide harbour wall"})
    view = store.view()
    assert view.has(None, KG.similarTo)
    assert (
        measure_similarity(view, Delta([*view.statements(node("a")), *view.statements(node("b"))]), store.indexes)
        == Change()
    )


def test_a_commit_that_fails_after_the_index_was_written_leaves_it_as_it_was(store, monkeypatch, with_steps):
    with monkeypatch.context() as patch, pytest.raises(InferenceFailed):
        with_steps(lambda steps: [*steps, ("fault", lambda *_: 1 / 0)], patch)
        add(store, {"a": "tide harbour", "b": "tide harbour wall"})
    assert not store.indexes.similarity.named([node("a").value])
    add(store, {"a": "tide harbour", "b": "tide harbour wall"})
    assert store.view().has(node("a"), KG.similarTo, node("b"))


def test_a_rebuilt_index_finds_the_same_and_one_ahead_of_the_graph_is_not_believed(documents):
    documents.writer.rebuild(indexes=True)
    assert like(documents, "a/tides") == ["b/port"]
    documents.write([], documents.view().quads(node("b/port")))
    assert like(documents, "a/tides") == []


def test_a_caller_sees_only_the_catalogs_that_they_may_read(store):
    for name in "ab":
        store.write([Quad(iris.named("catalog", name), KG.directory, Literal(node(name).value), SYSTEM)], [])
    add(store, {"a/1": "tide harbour", "a/2": "tide", **{f"b/{n}": "tide harbour" for n in range(250)}})
    view = store.view(Caller("reader", reads=frozenset("a")))
    assert like(store, "a/1", 1, view.caller) == ["a/2"]
    assert not view.has(None, KG.score)
    assert all(
        member.path.startswith("a/")
        for each in find_clusters(view, store.indexes, 0.2, 9).results
        for member in each.members
    )


def test_many_datasets_with_one_schema_cost_the_same_each(store, monkeypatch):
    compared, compare = [], index_module.compare
    monkeypatch.setattr(index_module, "compare", lambda one, others: compared.extend(others) or compare(one, others))
    costs = []
    for batch in range(6):
        add(store, {f"{batch}-{n}": f"shared w{batch}{n}" for n in range(50)}, columns=("day", "amount"))
        costs.append(len(compared) - sum(costs))
    view = store.view()
    assert max(costs) <= 50 * 10
    assert len(view.quads(None, KG.similarTo)) == len(view.quads(None, KG.score)) == 2 * 300
    assert len(like(store, "0-0", 299)) == 299
    assert [cluster.size for cluster in find_clusters(view, store.indexes, 0.4, 10).results] == [300]


def test_a_pushed_link_between_schemas_shows_from_both_ends(client, write, tmp_path, read_here):
    client.crawl(write({"birds.csv": BIRDS, "engines.csv": ENGINES}))
    one, other = (row["s"] for row in client.query("SELECT ?s { ?d kg:current/kg:schema ?s }"))
    (tmp_path / "link.nt").write_text(f"<{one}> {KG.similarSchema} <{other}> .")
    client.push(tmp_path / "link.nt")
    for here, there in (("birds.csv", "engines.csv"), ("engines.csv", "birds.csv")):
        assert [(each.path, each.score, each.pushed) for each in client.similar(here).results] == [(there, 1, True)]


def test_one_common_word_does_not_align_two_columns(store):
    add(store, {"a": "tide"}, ["port", "ship_name", "draught"])
    add(store, {"b": "tide"}, ["port", "pilot_name", "max_draught"])
    aligned = similar_datasets(store.view(), store.indexes, node("a"), 1).results[0].columns
    assert {each.other_column for each in aligned} == {"port", "max_draught"}
