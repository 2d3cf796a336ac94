from pyoxigraph import Literal, NamedNode, Quad

from kg.model.change import Origin
from kg.model.graphs import SYSTEM, graph
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF

SALES, STAFF = NamedNode("file:///lake/sales/a%20b.csv"), NamedNode("file:///lake/staff/book.xlsx#table=T")


def test_the_name_of_a_link_gives_both_ends():
    far = iris.column(STAFF, "a&target=b")
    link = iris.link(iris.column(SALES, "id"), "join", far)
    assert (iris.owner_of(link), iris.link_target(link)) == (SALES, far)
    assert iris.owner_of(iris.link(STAFF, "similar", SALES)) == STAFF
    assert iris.link_target(far) is None


def test_a_link_between_two_catalogs_lies_whole_in_their_graph(store):
    for name in ("sales", "staff"):
        store.write([Quad(iris.named("catalog", name), KG.directory, Literal(f"file:///lake/{name}"), SYSTEM)], [])
    link, homes = iris.link(SALES, "similar", STAFF), store.view().catalogs()
    statements = [(SALES, KG.similarityLink, link), (link, RDF.type, KG.SimilarityLink), (link, KG.score, Literal(1))]
    assert {homes.graph_for(Origin.INFERRED, each) for each in statements} == {graph("inferred", "sales", "staff")}
